//! The strings of a step that can only be finished once a resource is known, because a `${{ … }}`
//! in them names `object` or `resource`.
//!
//! `substitute.rs` leaves such a string as it is, and records it as a [`ComputedField`]. For each
//! resource, [`ComputedField::text_or_value`] turns the results of its expressions into a value,
//! and [`Substituted::filled`] puts that in place. Nothing is searched for `${{` a second time, so
//! text from a parameter or a resource is never evaluated.

use std::sync::Arc;

use krm_yaml::{Node, Path, Position, Value};

use super::braces::{escape_parameters, escape_text};
use super::expression::ResourceExpression;
use crate::diagnostic::{Error, Result};

/// A part of a config with its parameters put in.
#[derive(Clone)]
pub struct Substituted {
    /// The value. Its computed fields still have their original text.
    pub node: Node,
    /// A computed key comes after all the fields below it.
    pub computed: Vec<ComputedField>,
}

/// A string, or a map's key, that is computed for each resource.
#[derive(Clone)]
pub struct ComputedField {
    /// Where it is in [`Substituted::node`].
    pub path: Path,
    pub form: ComputedForm,
    /// The string or key as the user wrote it.
    pub original: Node,
    pub pieces: Vec<StringPiece>,
    /// Makes a result plain text where the field holds code, such as a regex.
    pub escape: Option<fn(&str) -> String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ComputedForm {
    /// One expression and nothing else. The result keeps its type.
    WholeValue,
    /// Text with expressions in it.
    Text,
    /// The last key of the field's path.
    Key,
}

#[derive(Clone)]
pub enum StringPiece {
    Text(String),
    Expression(Arc<ResourceExpression>),
}

impl ComputedField {
    pub fn position(&self) -> Option<Position> {
        self.original.value().position()
    }

    /// The field's value. `evaluate` gives the result of each of its expressions. If one of them
    /// has none, as an optional may, neither has the field.
    pub fn text_or_value(
        &self,
        mut evaluate: impl FnMut(&ResourceExpression) -> Result<Option<Node>>,
        fail: impl Fn(String) -> Error,
    ) -> Result<Option<Node>> {
        let original = self.original.value();
        let mut text = String::new();
        for piece in &self.pieces {
            let expression = match piece {
                StringPiece::Text(piece) => {
                    text.push_str(piece);
                    continue;
                }
                StringPiece::Expression(expression) => expression,
            };
            let Some(result) = evaluate(expression)? else {
                return Ok(None);
            };
            let keeps_type = self.form == ComputedForm::WholeValue && self.escape.is_none();
            if keeps_type && result.value().as_str().is_none() {
                return Ok(Some(result.in_place_of(original)));
            }
            match (result.value().text(), self.escape) {
                (Some(result), Some(escape)) => text.push_str(&escape(result)),
                (Some(result), None) => text.push_str(result),
                (None, _) => {
                    let (expression, kind) = (expression.text(), result.value().kind());
                    return Err(fail(format!(
                        "`{expression}` is {kind}, so it can only be a whole value"
                    )));
                }
            }
        }
        // Quotes in the config were there for the `${{`, so the result does not inherit them.
        Ok(Some(Node::string(text).in_place_of(original)))
    }
}

impl Substituted {
    /// A value that has no computed field.
    pub fn constant(node: Node) -> Self {
        Self {
            node,
            computed: Vec::new(),
        }
    }

    /// The value with each computed field replaced by the entry of `values` that has its index. For
    /// `None`, the field's entry or item is left out.
    pub fn filled(&self, values: &[Option<Node>]) -> Result<Node> {
        let mut fields: Vec<_> = self.computed.iter().zip(values).collect();
        if values.contains(&None) {
            // Last first, so that removing an item does not shift the paths of the others.
            fields.sort_by(|(left, _), (right, _)| right.path.cmp(&left.path));
        }
        let mut node = self.node.clone();
        for (field, value) in fields {
            match value {
                None => _ = node.remove(&field.path),
                Some(key) if field.form == ComputedForm::Key => {
                    let child = node.value().at(&field.path);
                    let child = child.exists().then(|| child.to_node());
                    if let Some((map, child)) = node.at_mut(&field.path.parent()).zip(child) {
                        let old_key = field.original.value().raw_text();
                        rename_key(map, old_key, key.value().raw_text(), child)
                            .map_err(|error| error.or_at(field.position()))?;
                    }
                }
                Some(value) => {
                    if let Some(slot) = node.at_mut(&field.path) {
                        *slot = value.clone();
                    }
                }
            }
        }
        Ok(node)
    }

    /// The value as a config that means the same: computed fields keep their `${{`, and every other
    /// one is escaped.
    pub fn to_config(&self) -> Node {
        self.escaped(self.node.value(), &Path::default())
    }

    fn escaped(&self, value: Value<'_>, path: &Path) -> Node {
        let has_field = |path: &Path, is_key: bool| {
            let mut fields = self.computed.iter();
            fields.any(|field| field.path == *path && (field.form == ComputedForm::Key) == is_key)
        };
        if !self
            .computed
            .iter()
            .any(|field| field.path.starts_with(path))
        {
            escape_parameters(value)
        } else if has_field(path, false) {
            value.to_node()
        } else if value.is_seq() {
            let items = value.items().enumerate();
            Node::seq(items.map(|(index, item)| self.escaped(item, &path.join(index))))
        } else if value.is_map() {
            Node::map(value.entries().map(|(key, child)| {
                let path = path.join(key.to_owned());
                let key = if has_field(&path, true) {
                    key.to_owned()
                } else {
                    escape_text(key)
                };
                (key, self.escaped(child, &path))
            }))
        } else {
            escape_parameters(value)
        }
    }
}

/// Replaces the entry `old_key` of a map with `new_key: child`, in the same position.
pub(super) fn rename_key(map: &mut Node, old_key: &str, new_key: &str, child: Node) -> Result<()> {
    if map.value().get(new_key).exists() {
        return Err(Error::new(format!(
            "with its expressions, this key repeats `{new_key}`"
        )));
    }
    map.insert(new_key, child);
    map.move_key_after(new_key, old_key);
    map.remove_key(old_key);
    Ok(())
}
