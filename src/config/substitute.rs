//! Replaces each `${{ … }}` in a config with the value of its expression.
//!
//! This works on parsed YAML, not on its text, so a parameter cannot inject YAML syntax. A string
//! that is one whole expression takes the value's type: `replicas: ${{ params.count }}` becomes a
//! number. `$${{` stands for a literal `${{`.

use krm_kube::cel::Budget;
use krm_yaml::{Growth, MAX_DEPTH, Node, Size, Value, ValueKind};

use super::evaluate::{ESCAPE_ADVICE, Params};
use crate::diagnostic::{Error, ErrorKind, Result};

const OPEN: &str = "${{";
const CLOSE: &str = "}}";

/// What to do when an expression reads a parameter or field that does not exist.
#[derive(Clone, Copy, PartialEq)]
enum IfMissing {
    Fail,
    /// Keep the expression as text.
    Leave,
}

impl Params {
    /// A copy of the value with every `${{ … }}` replaced. A `${{` inside a parameter's own value
    /// is not expanded.
    pub fn substitute(&self, value: Value<'_>) -> Result<Node> {
        self.substitute_with(value, IfMissing::Fail)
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
        self.substitute(when)
    }

    /// Like [`Self::substitute`], for a step or an artifact, which may have a `when`. If that is
    /// false, missing values are not errors: `when: ${{ has(params.db.host) }}` exists to guard
    /// against them.
    pub fn substitute_switchable(&self, map: Value<'_>) -> Result<Node> {
        if self.condition(map.get("when"))?.value().as_bool() == Some(false) {
            self.substitute_with(map, IfMissing::Leave)
        } else {
            self.substitute(map)
        }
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

    fn substitute_with(&self, value: Value<'_>, if_missing: IfMissing) -> Result<Node> {
        let mut substitution = Substitution {
            params: self,
            if_missing,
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
        Ok(node)
    }
}

/// Splits the text after a `${{` into the expression and what follows its `}}`. A `}}` inside a CEL
/// string or map literal does not end the expression.
fn split_at_close(text: &str) -> Option<(&str, &str)> {
    let mut depth = 0_usize;
    let mut open_quote = None;
    let mut is_escaped = false;
    for (at, character) in text.char_indices() {
        match (open_quote, character) {
            (Some(quote), _) if character == quote && !is_escaped => open_quote = None,
            (Some(_), _) => {}
            (None, '\'' | '"') => open_quote = Some(character),
            (None, '{') => depth += 1,
            (None, '}') if depth == 0 && text[at..].starts_with(CLOSE) => {
                return Some((&text[..at], &text[at + CLOSE.len()..]));
            }
            (None, '}') => depth = depth.saturating_sub(1),
            (None, _) => {}
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    // With a quote or a brace left open, CEL's parser has the better message.
    text.split_once(CLOSE)
}

/// Splits a template at each `/` that is outside its expressions.
fn path_segments(template: &str) -> Vec<&str> {
    let mut segments = Vec::new();
    let mut start = 0;
    let mut end_of_expression = 0;
    for (at, character) in template.char_indices() {
        if at < end_of_expression {
            continue;
        }
        if character == '/' {
            segments.push(&template[start..at]);
            start = at + 1;
        } else if let Some((_, after)) = template[at..].strip_prefix(OPEN).and_then(split_at_close)
        {
            end_of_expression = template.len() - after.len();
        }
    }
    segments.push(&template[start..]);
    segments
}

/// The expression inside `text`, if `text` is one `${{ … }}` and nothing else.
fn whole_expression(text: &str) -> Option<&str> {
    let (expression, after) = split_at_close(text.strip_prefix(OPEN)?)?;
    after.is_empty().then_some(expression)
}

/// Whether this value is the result of a string that was one whole `${{ … }}`.
pub fn is_parameter(value: Value<'_>) -> bool {
    value.replaced_text().and_then(whole_expression).is_some()
}

/// Escapes each `${{`, so that substitution gives the original text back.
pub fn escape_text(text: &str) -> String {
    text.replace(OPEN, "$${{")
}

/// Applies [`escape_text`] to every string and key of a value.
pub fn escape_parameters(value: Value<'_>) -> Node {
    match value.as_str() {
        Some(text) if text.contains(OPEN) => Node::respelled(value, escape_text(text)),
        _ if value.is_seq() => Node::seq(value.items().map(escape_parameters)),
        _ if value.is_map() => Node::map(
            value
                .entries()
                .map(|(key, child)| (escape_text(key), escape_parameters(child))),
        ),
        _ => value.to_node(),
    }
}

/// The state of substituting one value.
struct Substitution<'a> {
    params: &'a Params,
    if_missing: IfMissing,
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
            let new = self.in_value(item)?;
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
            let name = key.raw_text();
            let new = self.in_value(child)?;
            if name.contains(OPEN) {
                let new_name = self
                    .interpolate(name)
                    .map_err(|error| error.or_at(key.position()))?;
                if node.value().get(&new_name).exists() {
                    return Err(Error::at(
                        key,
                        format!("with its parameters, this key repeats `{new_name}`"),
                    ));
                }
                node.insert(&new_name, new);
                node.move_key_after(&new_name, name);
                node.remove_key(name);
            } else if !new.value().is(child) {
                node.insert(name, new);
            }
        }
        Ok(node)
    }

    /// Substitutes in a string. If it is one whole expression, the result keeps its own type.
    fn in_string(&mut self, string: Value<'_>, text: &str) -> Result<Node> {
        let Some(expression) = whole_expression(text) else {
            return Ok(Node::respelled(string, self.interpolate(text)?));
        };
        let node = self.evaluate(expression)?;
        let value = node.value();
        if value.kind() == ValueKind::String {
            self.grow(Size::of_text(value.raw_text().len()))?;
            return Ok(Node::respelled(string, value.raw_text().to_owned()));
        }
        self.grow(value.size())?;
        Ok(node.in_place_of(string))
    }

    /// Replaces each expression in `text` with its value, which must be a scalar.
    fn interpolate(&mut self, mut text: &str) -> Result<String> {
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
            let node = self.evaluate(expression)?;
            let Some(inserted) = node.value().text() else {
                return Err(Error::new(format!(
                    "`{}` is {}, so it can only be a whole value",
                    expression.trim(),
                    node.value().kind()
                )));
            };
            self.grow(Size::of_text(inserted.len()))?;
            out.extend([before, inserted]);
            text = after;
        }
        Ok(out + text)
    }

    fn evaluate(&mut self, expression: &str) -> Result<Node> {
        match self.params.evaluate(expression, &mut self.budget) {
            Err(error)
                if self.if_missing == IfMissing::Leave
                    && error.has_kind(ErrorKind::MissingValue) =>
            {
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
