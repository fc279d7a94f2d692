//! A CEL expression that is evaluated for each resource, such as `object.spec.replicas > 1`.
//!
//! It may be a `${{ … }}` in a step, a selector's `cel`, a `where`, or the `cel` of `validate`. All
//! of them see the same variables: `params`, `object` and `resource`. An expression is parsed and
//! checked once, when the config is compiled.

use std::sync::Arc;

use krm_kube::cel::{Budget, EvaluationError, Expression, Nulls, YamlResult};
use krm_yaml::{Node, Path, Value};

use super::cel_text::{OBJECT, PARAMS, RESOURCE, parse, uses_resource};
use super::evaluate::Params;
use crate::diagnostic::{Error, Result};

/// What an expression is evaluated for.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// The variable `resource`.
    pub resource: Value<'a>,
    /// The path in `resource` of the variable `object`. It is empty unless the step has `at`.
    pub place: &'a Path,
}

/// A field that an expression reads.
struct FieldRead {
    /// Whether `path` starts at `object`, and not at `resource`.
    is_in_object: bool,
    path: Path,
}

impl FieldRead {
    /// Reads a text that is only a chain of field names, such as `object.metadata.name`.
    fn of_lookup(text: &str) -> Option<Self> {
        let is_name = |word: &str| {
            word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
                && word
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        let mut words = text.split('.');
        let variable = words
            .next()
            .filter(|&word| word == OBJECT || word == RESOURCE)?;
        words.clone().all(is_name).then(|| Self {
            is_in_object: variable == OBJECT,
            path: words.map(|word| word.to_owned().into()).collect(),
        })
    }

    fn start<'a>(&self, subject: Subject<'a>) -> Value<'a> {
        if self.is_in_object {
            subject.resource.at(subject.place)
        } else {
            subject.resource
        }
    }
}

/// Why an expression gave no value for a subject.
pub enum ExpressionFailure {
    /// The resource lacks this key or list item.
    MissingField(String),
    /// The config's own mistake, such as a field that a parameter lacks.
    InConfig(Error),
    TooCostly,
    /// The result is a duration, say, or a URL.
    NotYaml,
    /// Any other error of CEL, with its description.
    Other(String),
}

/// An expression with the parameters that it sees.
pub struct ResourceExpression {
    text: String,
    /// `None` for a plain lookup such as `object.spec.selector`, which is then the only entry of
    /// `reads`. Without CEL it is faster, and keeps the order of keys and the spelling of numbers.
    cel: Option<Arc<Expression>>,
    reads: Vec<FieldRead>,
    params: Params,
    /// The parameters that the expression uses, as a map.
    used_params: Node,
}

impl ResourceExpression {
    /// Parses `text`, and refuses unknown variables, functions and parameters.
    pub fn new(text: &str, params: &Params) -> Result<Self> {
        let text = text.trim();
        let mut expression = Self {
            text: text.split_whitespace().collect::<Vec<_>>().join(" "),
            cel: None,
            reads: Vec::from_iter(FieldRead::of_lookup(text)),
            params: Params::default(),
            used_params: Node::empty_map(),
        };
        if !expression.reads.is_empty() {
            return Ok(expression);
        }
        let cel = parse(text).map_err(Error::new)?;
        for variable in [OBJECT, RESOURCE] {
            let reads = cel.paths_read(variable).into_iter().map(|path| FieldRead {
                is_in_object: variable == OBJECT,
                path,
            });
            expression.reads.extend(reads);
        }
        if cel.uses_of(PARAMS).next().is_some() {
            params.check_names(&cel)?;
            expression.params = params.clone();
            expression.used_params = params.used_by(&cel);
        }
        expression.cel = Some(cel);
        Ok(expression)
    }

    /// The expression on one line, for messages.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The paths, from the root of the resource, of the fields whose values may end up in the
    /// result.
    pub fn fields_read(&self, place: &Path) -> impl Iterator<Item = Path> {
        self.reads.iter().map(move |read| {
            if read.is_in_object {
                place.concat(&read.path)
            } else {
                read.path.clone()
            }
        })
    }

    /// Returns `None` for an optional without a value, such as `object.metadata.?namespace`.
    pub fn evaluate(
        &self,
        subject: Subject<'_>,
        budget: &mut Budget,
    ) -> Result<Option<Node>, ExpressionFailure> {
        let Some(cel) = &self.cel else {
            return look_up(&self.reads[0], subject).map(Some);
        };
        let variables = cel.variables([
            (PARAMS, self.used_params.value(), Nulls::Present),
            (OBJECT, subject.resource.at(subject.place), Nulls::Absent),
            (RESOURCE, subject.resource, Nulls::Absent),
        ]);
        match cel.evaluate_to_yaml(&variables, budget) {
            Ok(YamlResult::Value(value)) => Ok(Some(value)),
            Ok(YamlResult::Absent) => Ok(None),
            Ok(YamlResult::NotYaml) => Err(ExpressionFailure::NotYaml),
            Err(EvaluationError::NoSuchField(key)) => Err(self.missing_field(cel, key)),
            Err(EvaluationError::NoSuchItem(index)) => Err(ExpressionFailure::MissingField(index)),
            Err(EvaluationError::TooCostly) => Err(ExpressionFailure::TooCostly),
            Err(EvaluationError::Other(_, why)) => Err(ExpressionFailure::Other(why)),
        }
    }

    /// Decides whether the missing `key` is the resource's or a parameter's. A misspelt field of a
    /// parameter must not pass for a resource that does not match.
    fn missing_field(&self, cel: &Expression, key: String) -> ExpressionFailure {
        let mut resource_uses = cel.uses_of(OBJECT).chain(cel.uses_of(RESOURCE));
        if !resource_uses.any(|fields| fields.contains(&key))
            && let Some(error) = self.params.missing_field(&key, cel)
        {
            return ExpressionFailure::InConfig(error);
        }
        ExpressionFailure::MissingField(key)
    }
}

/// Follows a chain of field names. As in CEL, a field that is null counts as missing.
fn look_up(read: &FieldRead, subject: Subject<'_>) -> Result<Node, ExpressionFailure> {
    let mut value = read.start(subject);
    for key in read.path.iter().filter_map(|segment| segment.key()) {
        value = value.get(key);
        if value.is_unset() {
            return Err(ExpressionFailure::MissingField(key.to_owned()));
        }
    }
    Ok(value.to_node())
}

/// Whether an expression names `object` or `resource`. One that does not parse names neither.
pub(super) fn names_resource(text: &str) -> bool {
    if !text.contains(OBJECT) && !text.contains(RESOURCE) {
        return false;
    }
    FieldRead::of_lookup(text).is_some() || parse(text).is_ok_and(|cel| uses_resource(&cel))
}
