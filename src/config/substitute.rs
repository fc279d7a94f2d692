//! Replaces each `${{ … }}` in a config with the value of its expression.
//!
//! This works on parsed YAML, not on its text, so a parameter cannot inject YAML syntax. A string
//! that is one whole expression takes the value's type: `replicas: ${{ params.count }}` becomes a
//! number. `$${{` stands for a literal `${{`.
//!
//! In a step, a string whose expression names `object` or `resource` is left for `computed.rs`.

use std::sync::Arc;

use krm_kube::cel::Budget;
use krm_yaml::{Growth, MAX_DEPTH, Node, Path, Segment, Size, Value, ValueKind};

use super::braces::{CLOSE, OPEN, path_segments, split_at_close, whole_expression};
use super::computed::{self, ComputedField, ComputedForm, StringPiece, Substituted};
use super::evaluate::{ESCAPE_ADVICE, Params};
use super::expression::{ResourceExpression, names_resource};
use crate::diagnostic::{Error, ErrorKind, Result};

/// What to do when an expression reads a parameter or field that does not exist.
#[derive(Clone, Copy, PartialEq)]
enum IfMissing {
    Fail,
    /// Keep the expression as text.
    Leave,
}

/// What to do with an expression that names `object` or `resource`.
#[derive(Clone, Copy, PartialEq)]
enum IfComputed {
    Fail,
    /// Record it, to be evaluated for each resource.
    SetAside,
}

impl Params {
    /// A copy of the value with every `${{ … }}` replaced. A `${{` inside a parameter's own value
    /// is not expanded.
    pub fn substitute(&self, value: Value<'_>) -> Result<Node> {
        Ok(self
            .substitute_with(value, IfMissing::Fail, IfComputed::Fail)?
            .node)
    }

    /// Like [`Self::substitute`], for a value in which expressions may read a resource.
    pub fn substitute_with_computed(&self, value: Value<'_>) -> Result<Substituted> {
        self.substitute_with(value, IfMissing::Fail, IfComputed::SetAside)
    }

    /// Evaluates the `when` of a step or an artifact.
    pub fn condition(&self, when: Value<'_>) -> Result<Node> {
        if when
            .as_str()
            .is_some_and(|text| text.contains("params.") && !text.contains(OPEN))
        {
            return Err(Error::at(
                when,
                "write this condition between `${{` and `}}`",
            ));
        }
        let substituted = self.substitute_with_computed(when)?;
        if !substituted.computed.is_empty() {
            return Err(Error::at(
                when,
                "`when` is decided before any resource is read; \
                to choose resources, use `select: {cel: …}`",
            ));
        }
        Ok(substituted.node)
    }

    /// Like [`Self::substitute_with_computed`], for a step or an artifact, which may have a `when`.
    /// If that is false, missing values are not errors: `when: ${{ has(params.db.host) }}` exists
    /// to guard against them.
    pub fn substitute_step(&self, map: Value<'_>) -> Result<Substituted> {
        let is_off = self.condition(map.get("when"))?.value().as_bool() == Some(false);
        let if_missing = if is_off {
            IfMissing::Leave
        } else {
            IfMissing::Fail
        };
        self.substitute_with(map, if_missing, IfComputed::SetAside)
    }

    /// The first segment of a path template that comes out empty, such as `${{ params.env }}` in
    /// `deploy/${{ params.env }}/` when `env` is `""` or `.`. The path would then name the parent
    /// folder, which holds other files.
    pub fn empty_path_segment<'t>(&self, template: &'t str) -> Option<&'t str> {
        let empty_params: Vec<_> = self
            .values
            .iter()
            .filter(|(_, value)| value.value().as_str() == Some(""))
            .map(|(name, _)| format!("params.{name}"))
            .collect();
        let segments = path_segments(template);
        for (index, segment) in segments.iter().enumerate() {
            if !segment.contains(OPEN) {
                continue;
            }
            let filled = self.substitute(Node::string(*segment).value());
            let Some(text) = filled.as_ref().ok().and_then(|node| node.value().text()) else {
                continue;
            };
            // One expression may give several segments, as `'deploy/' + params.env` does, or an
            // entry of `each` that was made from an empty parameter.
            let is_last = index + 1 == segments.len();
            let has_empty_end = text.ends_with('/')
                && empty_params
                    .iter()
                    .any(|param| !is_last || segment.contains(param));
            if has_empty_end
                || text.contains("//")
                || text.split('/').all(|part| matches!(part, "" | "."))
            {
                return Some(segment);
            }
        }
        None
    }

    fn substitute_with(
        &self,
        value: Value<'_>,
        if_missing: IfMissing,
        if_computed: IfComputed,
    ) -> Result<Substituted> {
        let mut substitution = Substitution {
            params: self,
            if_missing,
            if_computed,
            computed: Vec::new(),
            growth: Growth::default(),
            budget: Budget::for_resource(),
        };
        let node = substitution.in_value(value)?;
        if node.value().is_deeper_than(MAX_DEPTH) {
            return Err(Error::at(
                value,
                format!("parameters nest this deeper than the limit of {MAX_DEPTH} levels"),
            ));
        }
        Ok(Substituted {
            node,
            computed: substitution.computed,
        })
    }
}

/// The state of substituting one value.
struct Substitution<'a> {
    params: &'a Params,
    if_missing: IfMissing,
    if_computed: IfComputed,
    /// The fields set aside so far. Their paths are completed on the way back up.
    computed: Vec<ComputedField>,
    /// Limits how much the parameters may add, since they can be repeated without bound.
    growth: Growth,
    /// Limits the CEL cost of all the expressions together.
    budget: Budget,
}

impl Substitution<'_> {
    fn in_value(&mut self, value: Value<'_>) -> Result<Node> {
        if value
            .verbatim_text()
            .is_some_and(|text| !text.contains(OPEN))
        {
            return Ok(value.to_node());
        }
        match value.as_str() {
            Some(text) if text.contains(OPEN) => self
                .in_string(value, text)
                .map_err(|error| error.or_at(value.position())),
            _ if value.is_seq() => self.in_list(value),
            _ if value.is_map() => self.in_map(value),
            _ => Ok(value.to_node()),
        }
    }

    fn in_list(&mut self, list: Value<'_>) -> Result<Node> {
        let mut node = list.to_node();
        for (index, item) in list.items().enumerate() {
            let first_computed = self.computed.len();
            let new = self.in_value(item)?;
            self.prefix_paths(first_computed, || index.into());
            if !new.value().is(item)
                && let Some(items) = node.items_mut()
            {
                items[index] = new;
            }
        }
        Ok(node)
    }

    fn in_map(&mut self, map: Value<'_>) -> Result<Node> {
        let mut node = map.to_node();
        for (key, child) in map.pairs() {
            let old_name = key.raw_text();
            let first_computed = self.computed.len();
            let new = self.in_value(child)?;
            let new_name = self
                .in_key(key)
                .map_err(|error| error.or_at(key.position()))?;
            self.prefix_paths(first_computed, || {
                new_name.as_deref().unwrap_or(old_name).to_owned().into()
            });
            if let Some(new_name) = new_name {
                computed::rename_key(&mut node, old_name, &new_name, new)
                    .map_err(|error| error.or_at(key.position()))?;
            } else if !new.value().is(child) {
                node.insert(old_name, new);
            }
        }
        Ok(node)
    }

    /// Puts `segment` before the paths of the computed fields from index `first` on.
    fn prefix_paths(&mut self, first: usize, segment: impl Fn() -> Segment) {
        for field in &mut self.computed[first..] {
            field.path = Path::default().join(segment()).concat(&field.path);
        }
    }

    /// The new text of a key, or `None` if it stays as it is for now.
    fn in_key(&mut self, key: Value<'_>) -> Result<Option<String>> {
        if !key.raw_text().contains(OPEN) {
            return Ok(None);
        }
        let pieces = self.pieces(key.raw_text())?;
        Ok(self.text_or_set_aside(pieces, ComputedForm::Key, key))
    }

    /// Substitutes in a string. If it is one whole expression, the result keeps its own type.
    fn in_string(&mut self, string: Value<'_>, text: &str) -> Result<Node> {
        let form = match whole_expression(text) {
            Some(expression) if !self.is_computed(expression) => {
                return self.in_whole_expression(string, expression);
            }
            Some(_) => ComputedForm::WholeValue,
            None => ComputedForm::Text,
        };
        let pieces = self.pieces(text)?;
        Ok(match self.text_or_set_aside(pieces, form, string) {
            Some(text) => Node::respelled(string, text),
            None => string.to_node(),
        })
    }

    fn in_whole_expression(&mut self, string: Value<'_>, expression: &str) -> Result<Node> {
        let node = self.evaluate(expression)?;
        let value = node.value();
        if value.kind() == ValueKind::String {
            self.grow(Size::of_text(value.raw_text().len()))?;
            return Ok(Node::respelled(string, value.raw_text().to_owned()));
        }
        self.grow(value.size())?;
        Ok(node.in_place_of(string))
    }

    /// Returns the finished text if `pieces` hold no expression. Otherwise records a computed field.
    fn text_or_set_aside(
        &mut self,
        mut pieces: Vec<StringPiece>,
        form: ComputedForm,
        original: Value<'_>,
    ) -> Option<String> {
        if let [StringPiece::Text(text)] = &mut pieces[..] {
            return Some(std::mem::take(text));
        }
        self.computed.push(ComputedField {
            path: Path::default(),
            form,
            original: original.to_node(),
            pieces,
            escape: None,
            refuse: None,
            is_required: false,
        });
        None
    }

    fn is_computed(&self, expression: &str) -> bool {
        let expression = expression.trim();
        self.if_computed == IfComputed::SetAside
            && names_resource(expression)
            && !self.params.is_lookup(expression)
    }

    /// Splits `text` at the expressions that need a resource, and replaces each other one with its
    /// value, which must be a scalar. The last piece is always text.
    fn pieces(&mut self, mut text: &str) -> Result<Vec<StringPiece>> {
        let mut pieces = Vec::new();
        let mut out = String::new();
        while let Some((before, after)) = text.split_once(OPEN) {
            if let Some(before) = before.strip_suffix('$') {
                out.extend([before, OPEN]);
                text = after;
                continue;
            }
            let Some((expression, after)) = split_at_close(after) else {
                return Err(Error::new(format!(
                    "`{OPEN}` has no `{CLOSE}`; {ESCAPE_ADVICE}"
                )));
            };
            out.push_str(before);
            text = after;
            if !self.is_computed(expression) {
                out.push_str(&self.text_of(expression)?);
                continue;
            }
            match ResourceExpression::new(expression, self.params) {
                Ok(expression) => pieces.extend([
                    StringPiece::Text(std::mem::take(&mut out)),
                    StringPiece::Expression(Arc::new(expression)),
                ]),
                Err(error) if self.tolerates(&error) => out.extend([OPEN, expression, CLOSE]),
                Err(error) => return Err(error),
            }
        }
        pieces.push(StringPiece::Text(out + text));
        Ok(pieces)
    }

    /// The value of an expression that stands inside a longer text.
    fn text_of(&mut self, expression: &str) -> Result<String> {
        let node = self.evaluate(expression)?;
        let Some(text) = node.value().text() else {
            return Err(Error::new(format!(
                "`{}` is {}, so it can only be a whole value; remove the text around the \
                expression",
                expression.trim(),
                node.value().kind()
            )));
        };
        self.grow(Size::of_text(text.len()))?;
        Ok(text.to_owned())
    }

    fn tolerates(&self, error: &Error) -> bool {
        self.if_missing == IfMissing::Leave && error.has_kind(ErrorKind::MissingValue)
    }

    fn evaluate(&mut self, expression: &str) -> Result<Node> {
        match self.params.evaluate(expression, &mut self.budget) {
            Err(error) if self.tolerates(&error) => {
                Ok(Node::string([OPEN, expression, CLOSE].concat()))
            }
            outcome => outcome,
        }
    }

    fn grow(&mut self, size: Size) -> Result<()> {
        self.growth
            .add(size)
            .map_err(|limit| Error::new(format!("parameters grow this value past {limit}")))
    }
}
