//! The command line. Only this layer knows about flags, exit codes and the terminal.
//!
//! - `dispatch.rs` is the entry point, and `args.rs` lists the commands.
//! - Commands: `run.rs`, `one_step.rs`, `build.rs`, `render.rs`, `diff.rs`, `derive.rs`, `show.rs`,
//!   `explain.rs`, `completion.rs`, `slice/`, and `validate.rs` with its reports in `findings.rs`
//!   and `repository_files.rs`.
//! - The KRM function: `function.rs`, with `shorthand.rs`.
//! - Shared flags: `flags.rs`, `values.rs`, `select.rs`, `kustomization.rs`, `delivery.rs` (`-o`)
//!   and `preview.rs` (`--diff`, `--check`).
//! - Output: `stdout.rs` for results, `terminal.rs` for messages, and `exit.rs`.
//!
//! clap turns doc comments into `--help` text, so its structs have plain `//` comments.

mod args;
mod build;
mod completion;
mod delivery;
mod derive;
mod diff;
mod diff_filter;
mod dispatch;
mod exit;
mod explain;
mod findings;
mod flags;
mod folders;
mod function;
mod kustomization;
mod one_step;
mod preview;
mod progress;
mod render;
mod repository_files;
mod run;
mod select;
mod shorthand;
mod show;
mod sides;
mod slice;
mod stdout;
mod terminal;
mod validate;
mod values;

pub use dispatch::main;
