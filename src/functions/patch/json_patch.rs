//! JSON patch (RFC 6902).

use krm_kube::schema::{Expected, Schema};
use krm_yaml::{Growth, MAX_DEPTH, Node, Path, SetError, Value};

use super::error::PatchError;
use super::pointer::{self, Pointer};
use crate::diagnostic::{Error, Result, suggestion};
use crate::functions::shared::typing::{self, MapForList, Retype};

const OPERATIONS: [&str; 6] = ["add", "remove", "replace", "move", "copy", "test"];
/// The token that means the end of a list.
const END: &str = "-";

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
    written: Node,
}

impl Operation {
    fn read(written: Value<'_>) -> Result<Self> {
        let value = || {
            let value = written.get("value");
            if value.exists() {
                Ok(value.to_node())
            } else {
                Err(Error::at(written, "this operation needs `value`"))
            }
        };
        let action = match written.get("op").raw_text() {
            "add" => JsonPatchOp::Add(value()?),
            "remove" => JsonPatchOp::Remove,
            "replace" => JsonPatchOp::Replace(value()?),
            "move" => JsonPatchOp::Move {
                from: Pointer::read(written, "from")?,
            },
            "copy" => JsonPatchOp::Copy {
                from: Pointer::read(written, "from")?,
            },
            "test" => JsonPatchOp::Test(value()?),
            other => {
                let message = format!(
                    "`op` is missing or unknown; {}",
                    suggestion(other, OPERATIONS)
                );
                return Err(Error::at(written, message));
            }
        };
        Ok(Self {
            action,
            path: Pointer::read(written, "path")?,
            written: written.to_node(),
        })
    }

    /// Says in an error which operation it is about.
    fn locate(&self, error: PatchError) -> PatchError {
        let written = self.written.value();
        let message = format!(
            "cannot {} {}: {}",
            written.get("op").raw_text(),
            self.path.text,
            error.message
        );
        PatchError {
            message,
            position: written.position(),
            ..error
        }
    }
}

/// What `add` does if the maps on its way are missing.
#[derive(Clone, Copy, PartialEq)]
pub enum MissingParents {
    Fail,
    Create,
}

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
                .map_err(|error| operation.locate(error))?;
        }
        Ok(target.root)
    }
}

/// A value that is being patched.
struct PatchedValue<'a> {
    root: Node,
    schema: Schema<'a>,
    missing_parents: MissingParents,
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
                self.set(&path, &self.fitted(&path, value, Retype::Parameters)?)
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
                // A parameter is compared as it would have been written.
                let found = self.root.value().at(&path);
                let fitted = self
                    .fitted(&path, value, Retype::Parameters)
                    .unwrap_or_else(|_| value.clone());
                if found != value.value() && found != fitted.value() {
                    return Err(PatchError::in_value(path, "the value is a different one"));
                }
                Ok(())
            }
        }
    }

    fn resolve(&self, pointer: &Pointer) -> Result<Path, PatchError> {
        pointer.resolve(self.root.value())
    }

    fn fitted(&self, path: &Path, value: &Node, retype: Retype) -> Result<Node, PatchError> {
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

    fn add(&mut self, pointer: &Pointer, value: &Node, retype: Retype) -> Result<(), PatchError> {
        let Some((last, parents)) = pointer.tokens.split_last() else {
            self.root = self.fitted(&Path::default(), value, retype)?;
            return Ok(());
        };
        if self.missing_parents == MissingParents::Create {
            self.create_parents(pointer)?;
        }
        let parent = pointer
            .resolve_prefix(self.root.value(), parents.len())
            .map_err(|error| {
                let hint = error
                    .hint
                    .map(|hint| format!("{hint} (`createParents: true` makes missing maps)"));
                PatchError { hint, ..error }
            })?;
        let found = self.root.value().at(&parent);
        if found.is_map() {
            let path = parent.join(last.clone());
            return self.set(&path, &self.fitted(&path, value, retype)?);
        }
        let value = self.fitted(&parent.join(0), value, retype)?;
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
            None if last == END => items.push(value),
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

    /// For `/a/b/-` or `/a/b/0`, makes the map `a` and the list `b`.
    fn create_parents(&mut self, pointer: &Pointer) -> Result<(), PatchError> {
        for (depth, (token, next)) in pointer.tokens.iter().zip(&pointer.tokens[1..]).enumerate() {
            let parent = pointer.resolve_prefix(self.root.value(), depth)?;
            let holder = self.root.value().at(&parent);
            if holder.is_map() && holder.get(token).is_unset() {
                let path = parent.join(token.clone());
                self.set(&path, &self.empty_for(&path, next))?;
            } else if holder.is_seq() && !holder.has_children() && token == "0" {
                self.set(&parent, &Node::seq([self.empty_for(&parent.join(0), next)]))?;
            }
        }
        Ok(())
    }

    /// What to make at `path`, so that the token `next` can go into it.
    fn empty_for(&self, path: &Path, next: &str) -> Node {
        let is_known_map = self.schema.at(self.root.value(), path).expected() == Expected::Map;
        if next == END || (next == "0" && !is_known_map) {
            Node::seq([])
        } else {
            Node::empty_map()
        }
    }
}
