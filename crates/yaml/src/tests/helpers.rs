//! Shorthands that let a test parse, edit and write YAML in one line.
//!
//! For example, `set("a: 1\n", "a", "2")` returns `"a: 2\n"`. They panic on any unexpected error.

use crate::{Document, Node, Path, Segment, SourceText, Value, parse, write};

/// Parses `text` and returns its first document.
pub fn document(text: &str) -> Document {
    parse(&SourceText::new("input", text.into()))
        .unwrap()
        .remove(0)
}

pub fn node(text: &str) -> Node {
    document(text).root().to_node()
}

/// Parses a path such as `a.0.b`, in which a number is a list index.
pub fn path(dotted: &str) -> Path {
    dotted
        .split('.')
        .map(|part| {
            part.parse()
                .map_or_else(|_| part.to_owned().into(), Segment::Index)
        })
        .collect()
}

/// Applies `edit` to the root of `text`, and returns the rewritten text.
pub fn edited(text: &str, edit: impl FnOnce(&mut Node)) -> String {
    let document = document(text);
    let mut root = document.root().to_node();
    edit(&mut root);
    let mut out = String::new();
    write::document(&document, root.value(), &mut out);
    out
}

/// Sets the dotted path `at` to `value`, which is YAML, and returns the rewritten text.
pub fn set(text: &str, at: &str, value: &str) -> String {
    edited(text, |root| root.set(&path(at), &node(value)).unwrap())
}

pub fn remove(text: &str, at: &str) -> String {
    edited(text, |root| assert!(root.remove(&path(at)).is_some()))
}

/// The error that parsing `text` must fail with, as `input:LINE: message`.
pub fn parse_error(text: &str) -> String {
    let error = parse(&SourceText::new("input", text.into()))
        .err()
        .expect("it should be refused");
    format!("{}: {}", error.position, error.message)
}

pub fn extracted(item: Value<'_>) -> String {
    let mut out = String::new();
    write::extracted(item, &mut out);
    out
}
