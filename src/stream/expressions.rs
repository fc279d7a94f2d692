//! Evaluates a config's expressions on a resource: the [`Condition`] of a selector, of `where` or
//! of `validate`, and the [`ComputedValues`] of a step.
//!
//! Errors name the resource, the expression and its line. A result that was read from a Secret is
//! registered for masking, whatever the expression has made of it.

use std::collections::BTreeSet;

use krm_kube::annotations;
use krm_kube::cel::Budget;
use krm_yaml::{Growth, MAX_DEPTH, Node, Path, Position, Size, Value};

use super::resource::Resource;
use super::secrets;
use crate::config::{
    ComputedField, ComputedForm, ExpressionFailure, Located, Params, ResourceExpression, Subject,
};
use crate::diagnostic::{Error, Message, Result, Severity, Sink};

/// A resource as expressions see it. The annotations that kustomize, kpt and Helm add for
/// themselves are left out, so that an expression gives the same result under each of them.
fn visible_root(resource: &Resource) -> Node {
    annotations::without(resource.standalone().value(), |key| {
        annotations::is_orchestrator_annotation(key) || key.starts_with(annotations::HELM_PREFIX)
    })
}

fn reads_secret(expression: &ResourceExpression, resource: &Resource, place: &Path) -> bool {
    let mut fields = expression.fields_read(place);
    fields.any(|field| resource.is_secret_or_copy(&field))
}

/// Says why an expression failed, and what to do. CEL's own words can quote a part of a value, so
/// they are left out for a Secret.
fn explanation(failure: ExpressionFailure, is_secret: bool) -> Message {
    match failure {
        ExpressionFailure::TooCostly => {
            "the expression is over the cost limit; nest fewer loops".into()
        }
        ExpressionFailure::NotYaml => {
            "its result is not a YAML value; convert it, as with string()".into()
        }
        ExpressionFailure::InConfig(error) => {
            let first = error.into_diagnostics().into_iter().next();
            first.map(|error| error.message).unwrap_or_default()
        }
        _ if is_secret => {
            "the expression cannot be evaluated; test optional fields with has()".into()
        }
        ExpressionFailure::MissingField(key) => Message::from("there is no field `")
            .value(&key)
            .words("`; test optional fields with has()"),
        ExpressionFailure::Other(why) => Message::default().value(&why),
    }
}

/// An error about a resource that points at an expression in the config.
fn error_at(position: Option<Position>, resource: &Resource, place: &Path, why: Message) -> Error {
    resource
        .diagnostic(Severity::Error, place, why)
        .at(position)
        .into()
}

fn failed(expression: &ResourceExpression, why: Message) -> Message {
    Message::from(format!("`{}` fails: ", expression.text())).then(why)
}

/// A CEL expression that gives true or false.
pub struct Condition {
    expression: ResourceExpression,
    position: Option<Position>,
}

impl Condition {
    pub fn new(text: &Located<String>, params: &Params) -> Result<Self> {
        Ok(Self {
            expression: ResourceExpression::new(text, params)
                .map_err(|error| text.locate(error))?,
            position: text.position.clone(),
        })
    }

    pub fn text(&self) -> &str {
        self.expression.text()
    }

    /// Whether a selector's `cel` or a `where` holds. A missing field means that it does not.
    pub fn matches(&self, resource: &Resource, place: &Path) -> Result<bool> {
        match self.evaluate(resource, place) {
            Ok(answer) => Ok(answer),
            Err(ExpressionFailure::MissingField(_)) => Ok(false),
            Err(failure) => {
                let why = failed(&self.expression, self.explain(failure, resource, place));
                Err(error_at(self.position.clone(), resource, place, why))
            }
        }
    }

    /// The answer for `validate`, or the reason why there is none, which may be a missing field.
    pub fn check(&self, resource: &Resource, place: &Path) -> Result<bool, Message> {
        self.evaluate(resource, place)
            .map_err(|failure| self.explain(failure, resource, place))
    }

    fn evaluate(&self, resource: &Resource, place: &Path) -> Result<bool, ExpressionFailure> {
        let root = visible_root(resource);
        let subject = Subject {
            resource: root.value(),
            place,
        };
        let result = match self
            .expression
            .evaluate(subject, &mut Budget::for_resource())
        {
            Err(ExpressionFailure::NotYaml) => None,
            Ok(None) => Some(false),
            result => result?.and_then(|result| result.value().as_bool()),
        };
        result.ok_or_else(|| {
            ExpressionFailure::InConfig(Error::new(
                "the expression does not return a boolean; \
                write a condition, such as a comparison or has()",
            ))
        })
    }

    fn explain(&self, failure: ExpressionFailure, resource: &Resource, place: &Path) -> Message {
        explanation(failure, reads_secret(&self.expression, resource, place))
    }
}

/// The values of a step's computed fields, for one resource or place.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ComputedValues {
    /// One for each field. `None` leaves the field out.
    pub values: Vec<Option<Node>>,
    /// The results of the expressions that have read a Secret.
    secrets: Vec<SecretResult>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct SecretResult {
    value: Node,
    /// Whether it becomes a key, a name, a path or a message, which would otherwise be printed as
    /// public text.
    is_name: bool,
}

impl ComputedValues {
    pub fn new(fields: &[ComputedField], resource: &Resource, place: &Path) -> Result<Self> {
        let root = visible_root(resource);
        let subject = Subject {
            resource: root.value(),
            place,
        };
        let mut budget = Budget::for_resource();
        let mut growth = Growth::default();
        let mut values = Vec::with_capacity(fields.len());
        let mut secrets = Vec::new();
        for field in fields {
            let fail = |why: Message| error_at(field.position(), resource, place, why);
            let secrets_before = secrets.len();
            let evaluate = |expression: &ResourceExpression| {
                let is_secret = reads_secret(expression, resource, place);
                let result = expression
                    .evaluate(subject, &mut budget)
                    .map_err(|failure| fail(failed(expression, explanation(failure, is_secret))))?;
                let Some(result) = result else {
                    return Ok(None);
                };
                growth.add(result.value().size()).map_err(|limit| {
                    fail(format!("the expressions give more than {limit}").into())
                })?;
                if result
                    .value()
                    .is_deeper_than(MAX_DEPTH - field.path.len().min(MAX_DEPTH))
                {
                    let why = format!("this is nested deeper than the limit of {MAX_DEPTH} levels");
                    return Err(fail(why.into()));
                }
                if is_secret {
                    secrets.extend(secret_keys(&result, field, subject.resource));
                    secrets.push(SecretResult {
                        value: result.clone(),
                        is_name: becomes_name(field),
                    });
                }
                Ok(Some(result))
            };
            let value = field.value(evaluate, |why| fail(why.into()))?;
            // Escaping changes how a result is spelt, so the finished code is masked as a whole.
            if field.escape.is_some() && secrets.len() > secrets_before {
                secrets.extend(value.clone().map(|value| SecretResult {
                    value,
                    is_name: true,
                }));
            }
            values.push(value);
        }
        Ok(Self { values, secrets })
    }

    pub fn size(&self) -> Size {
        let sizes = self
            .values
            .iter()
            .flatten()
            .map(|value| value.value().size());
        sizes.fold(Size::default(), |total, size| total + size)
    }

    pub fn has_secrets(&self) -> bool {
        !self.secrets.is_empty()
    }

    /// Has the values that came from a Secret masked in all messages. Call this before using them.
    pub fn hide_secrets(&self, sink: &Sink) {
        for SecretResult { value, is_name } in &self.secrets {
            secrets::note_copy(value.value(), sink);
            if *is_name {
                secrets::note_copy_as_name(value.value(), sink);
            }
        }
    }

    /// Marks the fields of `resource` that have gained a value from a Secret since `before`, so
    /// that they stay masked however later steps edit them.
    pub fn mark_secret_copies(&self, resource: &mut Resource, before: Value<'_>) {
        let results = self.secrets.iter();
        let mut texts: Vec<_> = results
            .flat_map(|result| result.value.value().scalar_texts())
            .collect();
        texts.retain(|text| !text.is_empty());
        if texts.is_empty() {
            return;
        }
        let mut copies = Vec::new();
        resource.root().walk_scalars(|trail, scalar| {
            if texts.iter().any(|text| holds_copy(scalar.raw_text(), text)) {
                let path = trail.path();
                if before.at(&path) != scalar {
                    copies.push(path);
                }
            }
        });
        resource.marks_mut().secret_copies.extend(copies);
    }
}

/// Whether `text` seems to hold `secret`. A result such as `1` is also a part of `apps/v1`.
fn holds_copy(text: &str, secret: &str) -> bool {
    if secret.len() > 1 {
        text.contains(secret)
    } else {
        text.split(|character: char| !character.is_alphanumeric())
            .any(|word| word == secret)
            || text == secret
    }
}

/// The keys in a `result` that were made from a Secret's values: all that are neither keys of the
/// resource nor written in the config.
fn secret_keys(result: &Node, field: &ComputedField, resource: Value<'_>) -> Vec<SecretResult> {
    let keys_in = |root: Value<'_>| {
        let mut keys = BTreeSet::new();
        root.walk(|_, value| {
            keys.extend(value.entries().map(|(key, _)| key.to_owned()));
            true
        });
        keys
    };
    let mut keys = keys_in(result.value());
    keys.retain(|key| !field.spells_out(key));
    if keys.is_empty() {
        return Vec::new();
    }
    let public = keys_in(resource);
    let secret_key = |key: &String| SecretResult {
        value: Node::string(key.as_str()),
        is_name: true,
    };
    keys.difference(&public).map(secret_key).collect()
}

fn becomes_name(field: &ComputedField) -> bool {
    let last_key = field.path.last().and_then(|segment| segment.key());
    field.form == ComputedForm::Key
        || matches!(
            last_key,
            Some("name" | "namespace" | "prefix" | "suffix" | "message")
        )
}
