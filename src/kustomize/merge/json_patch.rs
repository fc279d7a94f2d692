//! kustomize's JSON patch, which allows more than RFC 6902 does.

use krm_yaml::{Growth, MAX_DEPTH, Node, Path, Segment, SetError, Value};

use crate::diagnostic::{Error, Result, counted, suggestion};
use crate::kustomize::scalars;
use crate::stream::Resource;

const OPERATIONS: [&str; 6] = ["add", "remove", "replace", "move", "copy", "test"];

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
            let needs_from = matches!(name, "move" | "copy");
            for key in ["path", "from"]
                .into_iter()
                .take(1 + usize::from(needs_from))
            {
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

    /// `root` is the resource's value as kustomize sees it.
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

/// Whatever stands before the first `/` is passed over.
fn tokens(pointer: &str) -> Vec<String> {
    let tokens = pointer.split('/').skip(1);
    tokens
        .map(|token| token.replace("~1", "/").replace("~0", "~"))
        .collect()
}

/// A negative index counts from the end of `length` places.
fn index(token: &str, length: usize) -> Option<usize> {
    let number: isize = token.parse().ok()?;
    let index = usize::try_from(number)
        .ok()
        .or_else(|| length.checked_add_signed(number))?;
    (index < length).then_some(index)
}

#[derive(Clone, Copy, PartialEq)]
enum PointerTarget {
    /// An item that is there, or any key.
    Existing,
    /// A place between items, or any key.
    New,
}

struct PatchedDocument {
    root: Node,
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
            _ if self.get(pointer)?.value() == value.value() => Ok(()),
            _ => Err("the value is a different one".to_owned()),
        }
    }

    /// All but the last key must exist.
    fn resolve(&self, pointer: &str, place: PointerTarget) -> Result<Path, String> {
        let tokens = tokens(pointer);
        if tokens.is_empty() && !pointer.is_empty() {
            return Err("a path starts with `/`".to_owned());
        }
        let mut path = Path::default();
        let mut parent = self.root.value();
        for (depth, token) in tokens.iter().enumerate() {
            let is_last = depth + 1 == tokens.len();
            let is_new = is_last && place == PointerTarget::New;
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

    /// A missing key reads as null.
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
