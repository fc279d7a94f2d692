//! Runs other programs, such as helm, kubectl and the commands of `exec` steps, and handles Ctrl-C.
//!
//! `child` runs one program with a timeout, `pipe` reads its output, and `interrupt` tells
//! long-running work that the user wants it to stop.

mod child;
mod interrupt;
mod pipe;

pub use child::{Finished, Process, Terminal};
pub use interrupt::Interrupt;
