//! The crate's unit tests.
//!
//! `reading.rs`, `editing.rs` and `comments.rs` check hand-written examples, using `helpers.rs`.
//! `random.rs` runs the checks of `properties.rs` on YAML from `generate.rs`, and on the inputs in
//! `findings.txt` that a fuzzer once failed on.

mod comments;
mod editing;
mod generate;
mod helpers;
mod random;
mod reading;
