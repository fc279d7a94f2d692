//! Evaluates the expressions of one policy for one request and one parameter resource.

use krm_yaml::{Path, Segment};

use super::parameters::Parameter;
use super::policy::{Policy, PolicyExpression, PolicyReads, PolicyValidation};
use super::request::Request;
use crate::admission::namespaces::MISSING_CRD;
use crate::cel::{
    Answer, Arena, Budget, CelValue, CostLimit, Evaluation, EvaluationError, FailureKind,
};
use crate::message::Message;
use crate::secrets;

/// The values of the variables that depend on the resource.
#[derive(Clone, Copy)]
pub struct RequestVariables<'a> {
    pub object: CelValue<'a>,
    pub request: CelValue<'a>,
    pub namespace: CelValue<'a>,
}

/// What one expression has against a resource.
pub enum Objection {
    /// A validation is false.
    Violation(Path, Message),
    /// An expression fails, so the policy's `failurePolicy` decides.
    Failure(Path, Message),
    /// The same for an audit annotation. The API server then denies, whatever the binding's action.
    AuditFailure(Message),
    /// We cannot tell what the API server would say. The text says what is lacking.
    PassedOver(String),
}

pub struct PolicyEvaluation<'a> {
    pub policy: &'a Policy,
    pub request: &'a Request<'a>,
    pub variables: RequestVariables<'a>,
    pub parameter: Parameter<'a>,
}

impl PolicyEvaluation<'_> {
    /// `arena` is for the values that the expressions compute.
    pub fn objections(&self, arena: &Arena) -> Vec<Objection> {
        let mut objections = Vec::new();
        let variables = self.variables_with(self.variables.namespace);
        // The API server gives `matchConditions` no Namespace.
        let without_namespace = self.variables_with(CelValue::Null);
        if !self.meets_conditions(&without_namespace, arena, &mut objections) {
            return objections;
        }

        let mut evaluation = Evaluation::new(arena, &variables);
        for (name, expression) in &self.policy.variables {
            evaluation.define(name, expression);
        }
        let budget = &mut Budget::for_resource();
        for validation in &self.policy.validations {
            let condition = &validation.condition;
            let field = || {
                condition
                    .reads
                    .common_field(self.request.subject.object.root)
            };
            match evaluation.answer(&condition.expression, budget) {
                Ok(Answer::Bool(true)) => {}
                Ok(_) => {
                    let message = self.message(validation, &mut evaluation, budget);
                    objections.push(Objection::Violation(field(), message));
                }
                Err(error) => objections.push(match self.describe(condition, error) {
                    Ok(message) => Objection::Failure(field(), message),
                    Err(lacking) => Objection::PassedOver(lacking),
                }),
            }
            if budget.is_spent() {
                return objections;
            }
        }

        let budget = &mut Budget::for_resource();
        for annotation in &self.policy.audit_annotations {
            if let Err(error) = evaluation.answer(&annotation.expression, budget) {
                objections.extend(
                    self.describe(annotation, error)
                        .map(Objection::AuditFailure),
                );
            }
        }
        objections
    }

    fn variables_with<'v>(&'v self, namespace: CelValue<'v>) -> [(&'v str, CelValue<'v>); 6] {
        [
            ("object", self.variables.object),
            ("params", self.parameter.value),
            ("request", self.variables.request),
            ("namespaceObject", namespace),
            ("oldObject", CelValue::Null),
            ("authorizer", CelValue::Unknown("the authorizer")),
        ]
    }

    /// Whether all `matchConditions` are true. If none is false but one fails, adds an objection.
    fn meets_conditions(
        &self,
        variables: &[(&str, CelValue<'_>)],
        arena: &Arena,
        objections: &mut Vec<Objection>,
    ) -> bool {
        if self.policy.match_conditions.is_empty() {
            return true;
        }
        let mut evaluation = Evaluation::new(arena, variables);
        let budget = &mut Budget::for_match_conditions();
        let (mut failure, mut lacking) = (None, None);
        for condition in &self.policy.match_conditions {
            match evaluation.answer(&condition.expression, budget) {
                Ok(Answer::Bool(false)) => return false,
                Ok(_) => {}
                Err(error) => match self.describe(condition, error) {
                    Ok(message) => failure = failure.or(Some(message)),
                    Err(what) => lacking = Some(what),
                },
            }
        }
        // A condition that we cannot evaluate might be false, which would hide a failure.
        let failure = failure.map(|message| Objection::Failure(Path::default(), message));
        let objection = lacking.map(Objection::PassedOver).or(failure);
        let is_met = objection.is_none();
        objections.extend(objection);
        is_met
    }

    /// Like the API server, this falls back to `message` if `messageExpression` gives no line of text.
    fn message<'v>(
        &self,
        validation: &'v PolicyValidation,
        evaluation: &mut Evaluation<'v>,
        budget: &mut Budget,
    ) -> Message {
        const MAX_BYTES: usize = 5 << 10;
        let plain = || Message::from(validation.message.as_str());
        let Some(computed) = &validation.message_expression else {
            return plain();
        };
        if self.may_read_secrets(&computed.reads) {
            return plain().words(" (its messageExpression is not shown, as it may read a Secret)");
        }
        if let Ok(Answer::String(text)) = evaluation.answer(&computed.expression, budget)
            && (1..=MAX_BYTES).contains(&text.trim().len())
            && !text.trim().contains('\n')
        {
            return Message::default().foreign(text.trim());
        }
        plain()
    }

    /// An expression can cut up or encode a Secret's value, so that masking would not find it. What
    /// such an expression computes is never printed.
    fn may_read_secrets(&self, reads: &PolicyReads) -> bool {
        let is_public = |field: &Vec<String>| {
            let keys = field.iter().take(2).cloned();
            secrets::is_public(&Vec::from_iter(keys.map(Segment::from)))
        };
        (reads.has_params && self.parameter.holds_secrets)
            || (!reads.fields.iter().all(is_public) && self.request.subject.holds_secrets())
    }

    /// The message for an expression that fails on an API server too. The error says what we lack
    /// to evaluate it.
    fn describe(
        &self,
        failed: &PolicyExpression,
        error: EvaluationError,
    ) -> Result<Message, String> {
        let start = Message::from(format!("its {} ", failed.place));
        Ok(match error {
            EvaluationError::Other(FailureKind::NeedsCluster, what) => {
                return Err(format!("it needs {what}"));
            }
            EvaluationError::Other(FailureKind::Unsupported, why) => return Err(why),
            EvaluationError::TooCostly(CostLimit::OfBytes) => {
                return Err("it copies or compares more than 100 MB".to_owned());
            }
            EvaluationError::TooCostly(CostLimit::OfServer) => {
                start.words("is over the API server's cost limit")
            }
            EvaluationError::Other(_, why) => start.words("cannot be evaluated: ").words(&why),
            // The CRD may give the field a default.
            _ if self.request.lacks_crd => return Err(format!("it needs {MISSING_CRD}")),
            _ if self.may_read_secrets(&failed.reads) => {
                start.words("reads a field or an item that is missing")
            }
            EvaluationError::NoSuchField(name) => start
                .words("reads the field `")
                .value(&failed.expression.path_to(&name).unwrap_or(name))
                .words("`, which is missing"),
            EvaluationError::NoSuchItem(index) => start
                .words("reads the item ")
                .value(&index)
                .words(", which is missing"),
        })
    }
}
