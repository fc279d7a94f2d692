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
use super::lookup::Lookup;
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

/// How an expression is answered.
enum Evaluator {
    Lookup(Lookup),
    Cel(Arc<Expression>),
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
    source: String,
    text: String,
    evaluator: Evaluator,
    reads: Vec<FieldRead>,
    params: Params,
    /// The parameters that the expression uses, as a map.
    used_params: Node,
}

impl ResourceExpression {
    /// Parses `text`, and refuses unknown variables, functions and parameters.
    pub fn new(text: &str, params: &Params) -> Result<Self> {
        let text = text.trim();
        let evaluator = match Lookup::parse(text) {
            Some(lookup) => Evaluator::Lookup(lookup),
            None => Evaluator::Cel(parse(text).map_err(Error::new)?),
        };
        let (params, used_params) = match &evaluator {
            Evaluator::Cel(cel) if cel.uses_of(PARAMS).next().is_some() => {
                params.check_names(cel)?;
                (params.clone(), params.used_by(cel))
            }
            _ => (Params::default(), Node::empty_map()),
        };
        Ok(Self {
            text: text.split_whitespace().collect::<Vec<_>>().join(" "),
            source: text.to_owned(),
            reads: evaluator.reads(),
            evaluator,
            params,
            used_params,
        })
    }

    /// The expression as it was written.
    pub fn source(&self) -> &str {
        &self.source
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
        let cel = match &self.evaluator {
            Evaluator::Lookup(lookup) => return look_up(lookup, subject),
            Evaluator::Cel(cel) => cel,
        };
        let variables = [
            (PARAMS, self.used_params.value(), Nulls::Present),
            (OBJECT, subject.resource.at(subject.place), Nulls::Absent),
            (RESOURCE, subject.resource, Nulls::Absent),
        ];
        match cel.evaluate_to_yaml(&variables, budget) {
            Ok(YamlResult::Value(value)) => Ok(Some(value)),
            Ok(YamlResult::Absent) => Ok(None),
            Ok(YamlResult::NotYaml) => Err(ExpressionFailure::NotYaml),
            Err(EvaluationError::NoSuchField(key)) => Err(self.missing_field(cel, key)),
            Err(EvaluationError::NoSuchItem(index)) => Err(ExpressionFailure::MissingField(index)),
            Err(EvaluationError::TooCostly(_)) => Err(ExpressionFailure::TooCostly),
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

impl Evaluator {
    fn reads(&self) -> Vec<FieldRead> {
        match self {
            Self::Lookup(lookup) => vec![FieldRead {
                is_in_object: lookup.is_in_object,
                path: lookup.path.clone(),
            }],
            Self::Cel(cel) => {
                let reads_of = |variable| {
                    cel.paths_read(variable)
                        .into_iter()
                        .map(move |path| FieldRead {
                            is_in_object: variable == OBJECT,
                            path,
                        })
                };
                [OBJECT, RESOURCE].into_iter().flat_map(reads_of).collect()
            }
        }
    }
}

fn look_up(lookup: &Lookup, subject: Subject<'_>) -> Result<Option<Node>, ExpressionFailure> {
    let start = if lookup.is_in_object {
        subject.resource.at(subject.place)
    } else {
        subject.resource
    };
    let found = lookup
        .follow(start)
        .map_err(ExpressionFailure::MissingField)?;
    Ok(found.map(Value::to_node))
}

/// Whether an expression names `object` or `resource`. One that does not parse names neither.
pub(super) fn names_resource(text: &str) -> bool {
    if !text.contains(OBJECT) && !text.contains(RESOURCE) {
        return false;
    }
    Lookup::parse(text).is_some() || parse(text).is_ok_and(|cel| uses_resource(&cel))
}
