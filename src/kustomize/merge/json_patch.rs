//! Applies JSON patches, such as `[{op: replace, path: /spec/replicas, value: 3}]`, for `patches`
//! and `patchesJson6902`.
//!
//! kustomize accepts more than RFC 6902 does, and so does this module: a negative index counts from
//! the end, `replace` may add a missing key, a missing key reads as null, and text before the first
//! `/` of a path is ignored.

use krm_yaml::{Growth, MAX_DEPTH, Node, Path, Segment, SetError, Value};

use crate::diagnostic::{Error, Result, counted, suggestion};
use crate::kustomize::scalars;
use crate::stream::Resource;

const OPERATIONS: [&str; 6] = ["add", "remove", "replace", "move", "copy", "test"];

/// A list of operations, each checked to have a known `op` and the paths that it needs.
pub struct KustomizeJsonPatch {
    operations: Vec<Node>,
}

impl KustomizeJsonPatch {
    pub fn read(list: Value<'_>) -> Result<Self> {
        for operation in list.items() {
            let name = operation.get("op").raw_text();
            if !OPERATIONS.contains(&name) {
                let message = format!(
                    "`op` is missing or unknown; {}",
                    suggestion(name, OPERATIONS)
                );
                return Err(Error::at(operation, message));
            }
            let required: &[&str] = match name {
                "move" | "copy" => &["path", "from"],
                _ => &["path"],
            };
            for key in required {
                if operation.get(key).as_str().is_none() {
                    return Err(Error::at(
                        operation,
                        format!("this operation needs `{key}`, as a string"),
                    ));
                }
            }
        }
        Ok(Self {
            operations: list.items().map(Value::to_node).collect(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.operations.is_empty()
    }

    /// Returns `root` with the patch applied. `root` is the resource's value as kustomize sees it;
    /// `resource` itself is only used for errors.
    pub fn apply(&self, resource: &Resource, root: Node) -> Result<Node> {
        let mut document = PatchedDocument {
            root,
            copied: Growth::default(),
        };
        for operation in self.operations.iter().map(Node::value) {
            document.apply(operation).map_err(|why| {
                let (name, path) = (
                    operation.get("op").raw_text(),
                    operation.get("path").raw_text(),
                );
                let advice = if path.starts_with('/') {
                    ""
                } else {
                    "; a path starts with `/`"
                };
                resource
                    .error(&[], format!("cannot {name} {path}: {why}{advice}"))
                    .moved_to(operation.position())
            })?;
        }
        Ok(document.root)
    }
}

/// Splits a JSON pointer into unescaped keys. Anything before the first `/` is ignored.
fn tokens(pointer: &str) -> Vec<String> {
    let tokens = pointer.split('/').skip(1);
    tokens
        .map(|token| token.replace("~1", "/").replace("~0", "~"))
        .collect()
}

/// Parses a list index below `length`. A negative one counts from the end. `None` if the token is
/// not a number or is out of range.
fn index(token: &str, length: usize) -> Option<usize> {
    let number: isize = token.parse().ok()?;
    let index = usize::try_from(number)
        .ok()
        .or_else(|| length.checked_add_signed(number))?;
    (index < length).then_some(index)
}

/// What the last token of a pointer may name in a list. In a map it may always be any key.
#[derive(Clone, Copy, PartialEq)]
enum PointerTarget {
    /// An existing item.
    Existing,
    /// A position to insert at, including the end of the list (`-`).
    New,
}

/// The resource while operations are applied to it. Its errors are bare reasons, to which the
/// caller adds the operation and the resource.
struct PatchedDocument {
    root: Node,
    /// The total size of the `copy` operations, limited because each can double the document.
    copied: Growth,
}

impl PatchedDocument {
    fn apply(&mut self, operation: Value<'_>) -> Result<(), String> {
        let (pointer, from) = (
            operation.get("path").raw_text(),
            operation.get("from").raw_text(),
        );
        let value = scalars::of_json_patch(operation.get("value"));
        match operation.get("op").raw_text() {
            "add" => self.add(pointer, value),
            "remove" => self.remove(pointer).map(drop),
            "replace" => self.set(&self.resolve(pointer, PointerTarget::Existing)?, &value),
            "move" => {
                let moved = self.remove(from)?;
                self.add(pointer, moved)
            }
            "copy" => {
                let copy = self.get(from)?;
                self.copied
                    .add(copy.value().size())
                    .map_err(|limit| format!("the copies are over {limit}"))?;
                self.add(pointer, copy)
            }
            // The only operation left is `test`.
            _ if self.get(pointer)?.value() == value.value() => Ok(()),
            _ => Err("the value differs from the operation's `value`".to_owned()),
        }
    }

    /// Converts a JSON pointer to a path. Every key but the last must exist.
    fn resolve(&self, pointer: &str, target: PointerTarget) -> Result<Path, String> {
        let tokens = tokens(pointer);
        if tokens.is_empty() && !pointer.is_empty() {
            return Err("a path starts with `/`".to_owned());
        }
        let mut path = Path::default();
        let mut parent = self.root.value();
        for (depth, token) in tokens.iter().enumerate() {
            let is_last = depth + 1 == tokens.len();
            let is_new = is_last && target == PointerTarget::New;
            let count = parent.items().count();
            let segment = match token.as_str() {
                key if parent.is_map() && (is_last || parent.get(key).exists()) => {
                    token.clone().into()
                }
                key if parent.is_map() => {
                    let known = suggestion(key, parent.entries().map(|(key, _)| key));
                    return Err(format!(
                        "`{}` does not exist; {known}",
                        path.join(token.clone())
                    ));
                }
                _ if !parent.is_seq() => {
                    return Err(format!(
                        "`{path}` is {}, not a map or a list",
                        parent.kind()
                    ));
                }
                "-" if is_new => Segment::Index(count),
                _ => index(token, count + usize::from(is_new))
                    .ok_or_else(|| format!("`{path}` has {}", counted(count, "item")))?
                    .into(),
            };
            parent = parent.child(&segment);
            path.push(segment);
        }
        Ok(path)
    }

    /// Copies the value at `pointer`. A missing last key reads as null.
    fn get(&self, pointer: &str) -> Result<Node, String> {
        Ok(self
            .root
            .value()
            .at(&self.resolve(pointer, PointerTarget::Existing)?)
            .to_node())
    }

    fn set(&mut self, path: &Path, value: &Node) -> Result<(), String> {
        self.root.set(path, value).map_err(|why| why.to_string())
    }

    fn remove(&mut self, pointer: &str) -> Result<Node, String> {
        let path = self.resolve(pointer, PointerTarget::Existing)?;
        self.root
            .remove(&path)
            .ok_or_else(|| format!("`{path}` does not exist"))
    }

    fn add(&mut self, pointer: &str, value: Node) -> Result<(), String> {
        let path = self.resolve(pointer, PointerTarget::New)?;
        let Some(&Segment::Index(index)) = path.last() else {
            return self.set(&path, &value);
        };
        if value
            .value()
            .is_deeper_than(MAX_DEPTH.saturating_sub(path.len()))
        {
            return Err(SetError::TooDeep.to_string());
        }
        if let Some(items) = self.root.at_mut(&path.parent()).and_then(Node::items_mut) {
            items.insert(index, value);
        }
        Ok(())
    }
}
