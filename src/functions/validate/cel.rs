//! The `cel` check of the `validate` step: a CEL expression that must be true for each resource.
//!
//! An example is `validate: {cel: "object.spec.replicas >= 2"}`. An expression that cannot be
//! evaluated counts as false, with the reason in the message.

use krm_yaml::Path;

use crate::diagnostic::{Diagnostic, Message};
use crate::stream::{Condition, Resource};

pub struct CelCheck {
    pub condition: Condition,
    /// The user's own text, which is shown instead of the expression.
    pub message: Option<String>,
}

impl CelCheck {
    /// Evaluates the expression with the value at `place` as `object`. Returns `None` if it is true.
    pub fn problem(&self, resource: &Resource, place: &Path) -> Option<Diagnostic> {
        let outcome = self.condition.check(resource, place);
        if matches!(outcome, Ok(true)) {
            return None;
        }
        let failed = match &self.message {
            Some(message) => Message::from(message.as_str()),
            None => Message::from(format!("fails `{}`", self.condition.text())),
        };
        let message = match outcome {
            Ok(_) => failed,
            Err(why) => failed.words(" (").then(why).words(")"),
        };
        Some(resource.warning(place, message))
    }
}
