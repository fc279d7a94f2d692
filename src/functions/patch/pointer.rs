//! JSON pointers (RFC 6901), the `path` and `from` of a JSON patch operation.
//!
//! A pointer such as `/spec/containers/0/image` does not say whether `0` is a list index or a map
//! key. So `json_patch.rs` resolves it against each patched value, to get a [`Path`].

use krm_yaml::{Path, Segment, Value, ValueKind};

use super::error::PatchError;
use crate::diagnostic::{Error, Result, suggestion};

pub struct Pointer {
    /// The pointer as the user wrote it, for error messages.
    pub text: String,
    /// The parts between the slashes, with the escapes `~0` and `~1` decoded.
    pub tokens: Vec<String>,
}

impl Pointer {
    /// Parses the pointer in an operation's `key`, which is `path` or `from`.
    pub fn read(operation: Value<'_>, key: &str) -> Result<Self> {
        let value = operation.get(key);
        let Some(text) = value.as_str() else {
            return Err(Error::at(
                operation,
                format!("this operation needs `{key}`, as a string"),
            ));
        };
        let Ok(pointer) = jsonptr::Pointer::parse(text) else {
            let example = "/metadata/labels/example.com~1team";
            return Err(Error::at(
                value,
                format!("`{text}` is not a JSON pointer; write it like {example}"),
            ));
        };
        let tokens = pointer.tokens().map(|token| token.decoded().into_owned());
        Ok(Self {
            text: text.to_owned(),
            tokens: tokens.collect(),
        })
    }

    /// Returns the source text of the first `count` tokens: `/a/b` for two tokens of `/a/b/c`.
    pub fn prefix(&self, count: usize) -> String {
        self.text
            .split('/')
            .take(count + 1)
            .collect::<Vec<_>>()
            .join("/")
    }

    /// Returns the path of the value that the pointer refers to. Fails if `root` has no such value.
    pub fn resolve(&self, root: Value<'_>) -> Result<Path, PatchError> {
        self.resolve_prefix(root, self.tokens.len())
    }

    /// Like [`Self::resolve`], but follows only the first `count` tokens.
    pub fn resolve_prefix(&self, root: Value<'_>, count: usize) -> Result<Path, PatchError> {
        let mut path = Path::default();
        let mut value = root;
        for (depth, token) in self.tokens[..count].iter().enumerate() {
            let segment = match index(token) {
                Some(index) if value.is_seq() => Segment::Index(index),
                _ => Segment::from(token.clone()),
            };
            let child = value.child(&segment);
            if !child.exists() {
                let error = PatchError::in_value(
                    path,
                    format!("{} does not exist", self.prefix(depth + 1)),
                );
                return Err(PatchError {
                    hint: Some(missing_child_hint(value, token)),
                    ..error
                });
            }
            path.push(segment);
            value = child;
        }
        Ok(path)
    }
}

/// Parses a token as a list index, which may have no sign and no leading zero.
pub fn index(token: &str) -> Option<usize> {
    token
        .parse()
        .ok()
        .filter(|index: &usize| index.to_string() == token)
}

/// Describes what `parent` holds, as a hint for the error that its child `missing` does not exist.
fn missing_child_hint(parent: Value<'_>, missing: &str) -> String {
    match parent.kind() {
        ValueKind::Map if parent.has_children() => {
            suggestion(missing, parent.entries().map(|(key, _)| key))
        }
        ValueKind::Map => "the map is empty".to_owned(),
        ValueKind::Seq => format!("the list has {} items", parent.items().count()),
        kind => format!("its parent is {kind}"),
    }
}
