//! The command line: flags and the terminal.

mod args;
mod build;
mod compare;
mod completion;
mod delivery;
mod dispatch;
mod exit;
mod findings;
mod flags;
mod function;
mod kustomization;
mod one_step;
mod preview;
mod render;
mod repository_files;
mod run;
mod shorthand;
mod slice;
mod stdout;
mod terminal;
mod validate;
mod values;

pub use dispatch::main;
