//! Whole documents for values that have no text to keep.

use super::emit::Emitter;
use super::style::{FlowStyle, Layout};
use crate::node::Node;
use crate::value::Value;

fn emitted(write: impl FnOnce(&mut Emitter<'_>)) -> String {
    let mut out = String::new();
    write(&mut Emitter::new(&mut out, "\n", Layout::default()));
    out
}

/// A new block-style document. Scalars keep their spelling.
pub fn yaml(value: Value<'_>) -> String {
    emitted(|emitter| emitter.document(value)) + "\n"
}

/// A new block-style document whose scalars every YAML reader takes as Kubernetes does.
pub fn portable_yaml(value: Value<'_>) -> String {
    emitted(|emitter| {
        emitter.is_portable = true;
        emitter.document(value);
    }) + "\n"
}

/// A new, indented JSON document.
pub fn json(value: Value<'_>) -> String {
    let style = FlowStyle {
        is_json: true,
        indent: Some(String::new()),
        ..FlowStyle::default()
    };
    emitted(|emitter| emitter.flow(value, &style)) + "\n"
}

fn json_line(value: Value<'_>) -> String {
    let style = FlowStyle {
        is_json: true,
        ..FlowStyle::default()
    };
    emitted(|emitter| emitter.flow(value, &style))
}

/// One line of JSON.
impl std::fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&json_line(*self))
    }
}

impl std::fmt::Debug for Node {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.value().fmt(f)
    }
}
