//! Text to trees. The scanner, or else the full parser, feeds one builder.

pub mod builder;
mod documents;
mod hints;
mod keys;
pub mod parser;
pub mod scanner;
pub mod split;

pub use documents::parse;
