//! The strings of a step that can only be finished once a resource is known, because a `${{ … }}`
//! in them names `object` or `resource`.
//!
//! `substitute.rs` leaves such a string as it is, and records it as a [`ComputedField`]. For each
//! resource, [`ComputedField::text_or_value`] turns the results of its expressions into a value,
//! and [`Substituted::filled`] puts that in place. Nothing is searched for `${{` a second time, so
//! text from a parameter or a resource is never evaluated.

use std::sync::Arc;

use krm_yaml::{Node, Path, Position, Value};

use super::braces::{CLOSE, OPEN, escape_parameters, escape_text};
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
    /// Set if the field holds code, such as a regex.
    pub escape: Option<Escape>,
    pub refuse: Option<Refuse>,
    /// Whether the map that holds the field is useless without it, and so is left out with it.
    pub is_required: bool,
}

/// Makes a `result` plain text in code, where it follows the code `before`. The error says why it
/// cannot stand there.
pub type Escape = fn(before: &str, result: &str) -> Result<String, &'static str>;

/// Says why the finished `value` of a field would not be taken for data, if it would not.
pub type Refuse = fn(field: &ComputedField, value: Value<'_>) -> Option<String>;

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

    /// Whether the config's author wrote `text` into the field, so that it is not a resource's.
    pub fn spells_out(&self, text: &str) -> bool {
        let quoted = |quote| format!("{quote}{text}{quote}");
        let written = self.original.value().raw_text();
        written.contains(&quoted('\'')) || written.contains(&quoted('"'))
    }

    /// The field as a config has it, with the parameters put in that stand on their own.
    fn to_config(&self) -> String {
        let piece_as_config = |piece: &StringPiece| match piece {
            // A `$` at the end would escape the `${{` that follows.
            StringPiece::Text(text) => match text.strip_suffix('$') {
                Some(start) => format!("{}{OPEN} '$' {CLOSE}", escape_text(start)),
                None => escape_text(text),
            },
            StringPiece::Expression(expression) => {
                format!("{OPEN} {} {CLOSE}", expression.source())
            }
        };
        self.pieces.iter().map(piece_as_config).collect()
    }

    /// The field's value. `evaluate` gives the result of each of its expressions. If one of them
    /// has none, as an optional may, neither has the field.
    pub fn value(
        &self,
        evaluate: impl FnMut(&ResourceExpression) -> Result<Option<Node>>,
        fail: impl Fn(String) -> Error,
    ) -> Result<Option<Node>> {
        let value = self.text_or_value(evaluate, &fail)?;
        let refusal = self.refuse.zip(value.as_ref());
        match refusal.and_then(|(refuse, value)| refuse(self, value.value())) {
            Some(why) => Err(fail(why)),
            None => Ok(value),
        }
    }

    fn text_or_value(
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
            let escaped = |escape: Escape, before: &str, result: &str| {
                escape(before, result).map_err(|why| fail(format!("`{}` {why}", expression.text())))
            };
            if self.form == ComputedForm::WholeValue {
                match self.escape {
                    None if result.value().as_str().is_none() => {
                        return Ok(Some(result.in_place_of(original)));
                    }
                    // A list of globs, say.
                    Some(escape) if result.value().is_seq() => {
                        let items = result.value().items();
                        let items = items.map(|item| escaped(escape, "", item.raw_text()));
                        let items: Vec<_> = items.collect::<Result<_>>()?;
                        let list = Node::seq(items.into_iter().map(Node::string));
                        return Ok(Some(list.in_place_of(original)));
                    }
                    _ => {}
                }
            }
            match (result.value().text(), self.escape) {
                (Some(result), Some(escape)) => text += &escaped(escape, &text, result)?,
                (Some(result), None) => text.push_str(result),
                (None, _) => {
                    let (expression, kind) = (expression.text(), result.value().kind());
                    return Err(fail(format!(
                        "`{expression}` is {kind}, so it can only be a whole value; remove \
                        the text around the expression"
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
    /// `None`, the field's entry or item is left out, and so is a nested map that had no other.
    pub fn filled(&self, values: &[Option<Node>]) -> Result<Node> {
        let mut fields: Vec<_> = self.computed.iter().zip(values).collect();
        let useless_maps: Vec<_> = fields
            .iter()
            .filter(|(field, value)| field.is_required && value.is_none())
            .map(|(field, _)| field.path.parent())
            .collect();
        if values.contains(&None) {
            // Last first, so that removing an item does not shift the paths of the others.
            fields.sort_by(|(left, _), (right, _)| right.path.cmp(&left.path));
        }
        let mut node = self.node.clone();
        let mut last_useless = None;
        for (field, value) in fields {
            if let Some(map) = useless_maps.iter().find(|map| field.path.starts_with(map)) {
                if last_useless.replace(map) != Some(map) {
                    node.remove(map);
                }
                continue;
            }
            match value {
                None => remove_with_emptied_maps(&mut node, &field.path),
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
        let field_at = |path: &Path, is_key: bool| {
            let mut fields = self.computed.iter();
            fields.find(|field| field.path == *path && (field.form == ComputedForm::Key) == is_key)
        };
        if !self
            .computed
            .iter()
            .any(|field| field.path.starts_with(path))
        {
            escape_parameters(value)
        } else if let Some(field) = field_at(path, false) {
            Node::respelled(value, field.to_config())
        } else if value.is_seq() {
            let items = value.items().enumerate();
            Node::seq(items.map(|(index, item)| self.escaped(item, &path.join(index))))
        } else if value.is_map() {
            Node::map(value.entries().map(|(key, child)| {
                let path = path.join(key.to_owned());
                let key = field_at(&path, true)
                    .map_or_else(|| escape_text(key), ComputedField::to_config);
                (key, self.escaped(child, &path))
            }))
        } else {
            escape_parameters(value)
        }
    }
}

/// Removes the value at `path`. `{labels: {team: ABSENT}}` must not leave `labels: {}` to be written
/// into a resource, so maps that this empties go too, except for list items and the outermost keys.
fn remove_with_emptied_maps(root: &mut Node, path: &Path) {
    root.remove(path);
    let parent = path.parent();
    let holder = root.value().at(&parent);
    let is_nested_entry =
        parent.len() > 1 && parent.last().is_some_and(|last| last.key().is_some());
    if is_nested_entry && holder.is_map() && !holder.has_children() {
        remove_with_emptied_maps(root, &parent);
    }
}

/// Replaces the entry `old_key` of a map with `new_key: child`, in the same position.
pub(super) fn rename_key(map: &mut Node, old_key: &str, new_key: &str, child: Node) -> Result<()> {
    if map.value().get(new_key).exists() {
        return Err(Error::new(format!(
            "with its expressions, this key repeats `{new_key}`; make the two keys differ"
        )));
    }
    map.insert(new_key, child);
    map.move_key_after(new_key, old_key);
    map.remove_key(old_key);
    Ok(())
}
