//! JSON pointers (RFC 6901).

use krm_yaml::{Path, Segment, Value, ValueKind};

use super::error::PatchError;
use crate::diagnostic::{Error, Result, suggestion};

pub struct Pointer {
    pub text: String,
    pub tokens: Vec<String>,
}

impl Pointer {
    /// The pointer that an operation holds under `key`.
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

    /// The text of its first `count` tokens.
    pub fn prefix(&self, count: usize) -> String {
        self.text
            .split('/')
            .take(count + 1)
            .collect::<Vec<_>>()
            .join("/")
    }

    /// The path that it leads to, which must exist.
    pub fn resolve(&self, root: Value<'_>) -> Result<Path, PatchError> {
        self.resolve_prefix(root, self.tokens.len())
    }

    /// The path that its first `count` tokens lead to, which must exist.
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
                    hint: Some(what_is_there(value, token)),
                    ..error
                });
            }
            path.push(segment);
            value = child;
        }
        Ok(path)
    }
}

/// An index has no sign and no leading zero.
pub fn index(token: &str) -> Option<usize> {
    token
        .parse()
        .ok()
        .filter(|index: &usize| index.to_string() == token)
}

fn what_is_there(parent: Value<'_>, missing: &str) -> String {
    match parent.kind() {
        ValueKind::Map if parent.has_children() => {
            suggestion(missing, parent.entries().map(|(key, _)| key))
        }
        ValueKind::Map => "the map is empty".to_owned(),
        ValueKind::Seq => format!("the list has {} items", parent.items().count()),
        kind => format!("its parent is {kind}"),
    }
}
