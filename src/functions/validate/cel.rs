//! The `cel` check of the `validate` step: a CEL expression that must be true for each resource.
//!
//! An example is `validate: {cel: "object.spec.replicas >= 2"}`. The expression is parsed when the
//! config is read, so unknown functions and variables are reported before any step runs.

use krm_kube::cel::{Answer, Budget, EvaluationError, Expression, FieldNames, Nulls};
use krm_yaml::Path;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::diagnostic::{Diagnostic, Message};
use crate::stream::Resource;

/// The name of the CEL variable that holds the value being checked.
const OBJECT: &str = "object";

/// A CEL expression in which the resource is `object`.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", rename = "Expression")]
pub struct CelCondition {
    text: String,
    expression: Expression,
}

impl TryFrom<String> for CelCondition {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let expression =
            Expression::parse(&text, FieldNames::Plain).map_err(|why| why.to_string())?;
        if let Some(name) = expression.unknown_function() {
            return Err(format!("there is no function `{name}` in this CEL"));
        }
        if let Some(name) = expression.unknown_variable(&[OBJECT]) {
            return Err(format!(
                "`{name}` is unknown in this CEL expression; the resource is `{OBJECT}`"
            ));
        }
        Ok(Self { text, expression })
    }
}

impl CelCondition {
    /// Evaluates the expression with the value at `path` as `object`. Returns `None` if it is true,
    /// and a diagnostic if it is false or cannot be evaluated. `message` is the user's own text,
    /// which is shown instead of the expression.
    pub fn check(
        &self,
        resource: &Resource,
        path: &Path,
        message: Option<&str>,
    ) -> Option<Diagnostic> {
        let root = resource.standalone();
        let variables = self
            .expression
            .variable(OBJECT, root.value().at(path), Nulls::Absent);
        let outcome = self
            .expression
            .evaluate(&variables, &mut Budget::for_resource());
        if outcome == Ok(Answer::Bool(true)) {
            return None;
        }
        let failed = Message::from(match message {
            Some(message) => message.to_owned(),
            None => format!(
                "fails `{}`",
                self.text.split_whitespace().collect::<Vec<_>>().join(" ")
            ),
        });
        let message = match outcome {
            Ok(Answer::Bool(_)) => failed,
            Ok(_) => failed.words(" (the expression does not return a boolean)"),
            Err(EvaluationError::TooCostly) => {
                failed.words(" (the expression is over the cost limit; nest fewer loops)")
            }
            // The CEL library's messages quote values and parts of values, so omit them for a
            // Secret.
            Err(_) if resource.is_secret_field(&[]) => failed
                .words(" (the expression cannot be evaluated; test optional fields with has())"),
            Err(EvaluationError::NoSuchField(key)) => failed
                .words(" (there is no field `")
                .value(&key)
                .words("`; test optional fields with has())"),
            Err(EvaluationError::Other(_, why)) => failed.words(" (").value(&why).words(")"),
        };
        Some(resource.warning(path, message))
    }
}
