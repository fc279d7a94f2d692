//! JSON patch (RFC 6902), for the `patch` step's `json` and `file`.
//!
//! A patch is a list of operations such as `{op: add, path: /spec/replicas, value: 2}`. It is
//! parsed once into a [`JsonPatch`], and then applied to each target. There are two additions to
//! the RFC: `createParents: true` lets `add` create missing maps and lists, and a value that is
//! copied, moved or taken from a parameter is converted to the type of its new field.

use krm_kube::schema::{Expected, Schema};
use krm_yaml::{Growth, MAX_DEPTH, Node, Path, SetError, Value};

use super::error::PatchError;
use super::pointer::{self, Pointer};
use crate::diagnostic::{Error, Result, suggestion};
use crate::functions::shared::typing::{self, MapForList, Retype};

const OPERATIONS: [&str; 6] = ["add", "remove", "replace", "move", "copy", "test"];
/// The pointer token for the position after a list's last item, as in `/spec/args/-`.
const END_OF_LIST: &str = "-";

/// An operation's `op`, with its `value` or `from`.
enum JsonPatchOp {
    Add(Node),
    Remove,
    Replace(Node),
    Move { from: Pointer },
    Copy { from: Pointer },
    Test(Node),
}

struct Operation {
    action: JsonPatchOp,
    path: Pointer,
    /// The operation as the user wrote it, for error messages.
    source: Node,
}

impl Operation {
    fn read(source: Value<'_>) -> Result<Self> {
        let value = || {
            let value = source.get("value");
            if value.exists() {
                Ok(value.to_node())
            } else {
                Err(Error::at(source, "this operation needs `value`"))
            }
        };
        let action = match source.get("op").raw_text() {
            "add" => JsonPatchOp::Add(value()?),
            "remove" => JsonPatchOp::Remove,
            "replace" => JsonPatchOp::Replace(value()?),
            "move" => JsonPatchOp::Move {
                from: Pointer::read(source, "from")?,
            },
            "copy" => JsonPatchOp::Copy {
                from: Pointer::read(source, "from")?,
            },
            "test" => JsonPatchOp::Test(value()?),
            other => {
                let message = format!(
                    "`op` is missing or unknown; {}",
                    suggestion(other, OPERATIONS)
                );
                return Err(Error::at(source, message));
            }
        };
        Ok(Self {
            action,
            path: Pointer::read(source, "path")?,
            source: source.to_node(),
        })
    }

    /// Adds this operation and its position to an error: "cannot add /spec/x: ...".
    fn add_context(&self, error: PatchError) -> PatchError {
        let source = self.source.value();
        let message = format!(
            "cannot {} {}: {}",
            source.get("op").raw_text(),
            self.path.text,
            error.message
        );
        PatchError {
            message,
            position: source.position(),
            ..error
        }
    }
}

/// What `add` does if a map or list in its path is missing. Set by `createParents`.
#[derive(Clone, Copy, PartialEq)]
pub enum MissingParents {
    Fail,
    Create,
}

/// A parsed JSON patch, which can be applied to any number of values.
pub struct JsonPatch {
    operations: Vec<Operation>,
    missing_parents: MissingParents,
}

impl JsonPatch {
    pub fn read(patch: Value<'_>, missing_parents: MissingParents) -> Result<Self> {
        if !patch.is_seq() {
            let example = "[{op: add, path: /spec/replicas, value: 2}]";
            return Err(Error::at(
                patch,
                format!("a JSON patch is a list of operations, such as {example}"),
            ));
        }
        let operations = patch.items().map(Operation::read).collect::<Result<_>>()?;
        Ok(Self {
            operations,
            missing_parents,
        })
    }

    pub fn has_copy_or_move(&self) -> bool {
        self.operations.iter().any(|operation| {
            matches!(
                operation.action,
                JsonPatchOp::Copy { .. } | JsonPatchOp::Move { .. }
            )
        })
    }

    /// Returns a copy of `old` with the operations applied in order. `schema` describes `old`.
    pub fn apply(&self, old: Value<'_>, schema: Schema<'_>) -> Result<Node, PatchError> {
        let mut target = PatchedValue {
            root: old.to_node(),
            schema,
            missing_parents: self.missing_parents,
            copied: Growth::default(),
        };
        for operation in &self.operations {
            target
                .apply(operation)
                .map_err(|error| operation.add_context(error))?;
        }
        Ok(target.root)
    }
}

/// A value that is being patched.
struct PatchedValue<'a> {
    root: Node,
    schema: Schema<'a>,
    missing_parents: MissingParents,
    /// The total size of the values copied so far. It is limited, because each `copy` can double
    /// the size of the resource.
    copied: Growth,
}

impl PatchedValue<'_> {
    fn apply(&mut self, operation: &Operation) -> Result<(), PatchError> {
        let pointer = &operation.path;
        match &operation.action {
            JsonPatchOp::Add(value) => self.add(pointer, value, Retype::Parameters),
            JsonPatchOp::Remove => match self.root.remove(&self.resolve(pointer)?) {
                Some(_) => Ok(()),
                None => Err(PatchError::in_value(
                    Path::default(),
                    "use the `drop` step to remove a resource",
                )),
            },
            JsonPatchOp::Replace(value) => {
                let path = self.resolve(pointer)?;
                self.set(&path, &self.retyped(&path, value, Retype::Parameters)?)
            }
            JsonPatchOp::Move { from } => self.move_value(from, pointer),
            JsonPatchOp::Copy { from } => {
                let value = self.root.value().at(&self.resolve(from)?).to_node();
                if let Err(limit) = self.copied.add(value.value().size()) {
                    return Err(PatchError::in_value(
                        Path::default(),
                        format!("the copies are over {limit}"),
                    ));
                }
                self.add(pointer, &value, Retype::Everything)
            }
            JsonPatchOp::Test(value) => {
                let path = self.resolve(pointer)?;
                // A value from a parameter also matches after conversion to the field's type, which
                // is how `add` would have written it.
                let found = self.root.value().at(&path);
                let retyped = self
                    .retyped(&path, value, Retype::Parameters)
                    .unwrap_or_else(|_| value.clone());
                if found != value.value() && found != retyped.value() {
                    return Err(PatchError::in_value(
                        path,
                        "the value differs from the operation's `value`",
                    ));
                }
                Ok(())
            }
        }
    }

    fn resolve(&self, pointer: &Pointer) -> Result<Path, PatchError> {
        pointer.resolve(self.root.value())
    }

    /// Converts the scalars of `value` that `retype` selects to the types of the field at `path`.
    /// Fails if `value` has a map where a list is expected.
    fn retyped(&self, path: &Path, value: &Node, retype: Retype) -> Result<Node, PatchError> {
        let root = self.root.value();
        typing::fitted(
            value.value(),
            root.at(path),
            self.schema.at(root, path),
            retype,
        )
        .map_err(|error| {
            MapForList {
                field: path.concat(&error.field),
                ..error
            }
            .into()
        })
    }

    fn set(&mut self, path: &Path, value: &Node) -> Result<(), PatchError> {
        self.root
            .set(path, value)
            .map_err(|why| PatchError::in_value(path.clone(), why.to_string()))
    }

    fn move_value(&mut self, from: &Pointer, to: &Pointer) -> Result<(), PatchError> {
        let source = self.resolve(from)?;
        if from.tokens == to.tokens {
            return Ok(());
        }
        match self.root.remove(&source) {
            Some(value) if !to.tokens.starts_with(&from.tokens) => {
                self.add(to, &value, Retype::Everything)
            }
            _ => Err(PatchError::in_value(
                source,
                "a value cannot move into itself",
            )),
        }
    }

    /// Sets a key of a map, or inserts an item into a list. The empty pointer replaces the root.
    fn add(&mut self, pointer: &Pointer, value: &Node, retype: Retype) -> Result<(), PatchError> {
        let Some((last, parents)) = pointer.tokens.split_last() else {
            self.root = self.retyped(&Path::default(), value, retype)?;
            return Ok(());
        };
        if self.missing_parents == MissingParents::Create {
            self.create_parents(pointer)?;
        }
        let parent = pointer
            .resolve_prefix(self.root.value(), parents.len())
            .map_err(|error| {
                let hint = error.hint.map(|hint| match self.missing_parents {
                    MissingParents::Fail => {
                        format!("{hint} (`createParents: true` makes missing maps)")
                    }
                    MissingParents::Create => hint,
                });
                PatchError { hint, ..error }
            })?;
        let found = self.root.value().at(&parent);
        if found.is_map() {
            let path = parent.join(last.clone());
            return self.set(&path, &self.retyped(&path, value, retype)?);
        }
        let value = self.retyped(&parent.join(0), value, retype)?;
        if value
            .value()
            .is_deeper_than(MAX_DEPTH.saturating_sub(parent.len() + 1))
        {
            return Err(PatchError::in_value(parent, SetError::TooDeep.to_string()));
        }

        let kind = found.kind();
        let Some(items) = self.root.at_mut(&parent).and_then(Node::items_mut) else {
            let prefix = pointer.prefix(parents.len());
            let message = format!(
                "{prefix} is {kind}, not a map or a list (`createParents: true` fills in a null)"
            );
            return Err(PatchError::in_value(parent, message));
        };
        match pointer::index(last) {
            Some(index) if index <= items.len() => items.insert(index, value),
            None if last == END_OF_LIST => items.push(value),
            _ => {
                let message = format!(
                    "the list has {} items; use `-` to add one at its end",
                    items.len()
                );
                return Err(PatchError::in_value(parent, message));
            }
        }
        Ok(())
    }

    /// Creates the missing parents of `pointer`: for `/a/b/-` or `/a/b/0`, the map `a` and the list
    /// `b`.
    fn create_parents(&mut self, pointer: &Pointer) -> Result<(), PatchError> {
        for (depth, (token, next)) in pointer.tokens.iter().zip(&pointer.tokens[1..]).enumerate() {
            let parent = pointer.resolve_prefix(self.root.value(), depth)?;
            let parent_value = self.root.value().at(&parent);
            if parent_value.is_map() && parent_value.get(token).is_unset() {
                let path = parent.join(token.clone());
                self.set(&path, &self.empty_parent(&path, next))?;
            } else if parent_value.is_seq() && !parent_value.has_children() && token == "0" {
                self.set(
                    &parent,
                    &Node::seq([self.empty_parent(&parent.join(0), next)]),
                )?;
            }
        }
        Ok(())
    }

    /// Returns the empty map or list to create at `path`, based on the pointer's `next` token.
    /// `-` needs a list, and so do `0` and `-1` unless the schema says that the field is a map. Some
    /// tools take `-1` for the last index, so it must get an error and not become a key.
    fn empty_parent(&self, path: &Path, next: &str) -> Node {
        let is_known_map = self.schema.at(self.root.value(), path).expected() == Expected::Map;
        if next == END_OF_LIST || (matches!(next, "0" | "-1") && !is_known_map) {
            Node::seq([])
        } else {
            Node::empty_map()
        }
    }
}
