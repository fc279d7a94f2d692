//! The `x-kubernetes-validations` of CRDs.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use crate::diagnostic::Message;
use crate::expression::{
    Answer, Budget, EvaluationError, Expression, FieldNames, ParseError, Variables,
};
use crate::kube::crd_schema::{VALIDATIONS, child_schema, is_on};
use crate::parallel::lock;
use crate::validation::cursor::Cursor;
use crate::validation::fault::Cause;
use crate::yaml::Value;

pub const SELF: &str = "self";
pub const OLD_SELF: &str = "oldSelf";

type Parsed = Arc<Result<Expression, ParseError>>;

/// The rules that a run has met. Each is parsed once, when it is first needed.
#[derive(Default)]
pub struct CelRules {
    parsed: Mutex<HashMap<String, Parsed>>,
    passed_over: Mutex<HashSet<String>>,
}

impl CelRules {
    pub fn parse(&self, text: &str) -> Parsed {
        let mut parsed = lock(&self.parsed);
        if let Some(known) = parsed.get(text) {
            return known.clone();
        }
        let new = Arc::new(Expression::parse(text, FieldNames::Escaped));
        parsed.insert(text.to_owned(), new.clone());
        new
    }

    /// Notes a rule or a pattern that we cannot evaluate.
    pub fn pass_over(&self, text: &str) {
        lock(&self.passed_over).insert(text.to_owned());
    }

    pub fn passed_over(&self) -> usize {
        lock(&self.passed_over).len()
    }

    /// Evaluates the rules of a value, and those of all that is below it.
    pub fn check<'a>(&self, cursor: Cursor<'a>, schema: Value<'a>, budget: &mut Budget) {
        if !schema.is_map() || cursor.is_unset() {
            return;
        }
        let rules = schema.get(VALIDATIONS);
        if rules.has_children() {
            let variables = Variables::with_schema(SELF, cursor.value, schema).with_none(OLD_SELF);
            for rule in rules.items() {
                // One message about the limit is enough.
                if budget.is_spent() {
                    return;
                }
                if let Some(message) = self.offence(rule, &variables, budget) {
                    reported_field(cursor, rule).report(Cause::Subtree, message);
                }
            }
        }
        for (key, child) in cursor.entries() {
            self.check(child, child_schema(schema, key), budget);
        }
        for item in cursor.items() {
            self.check(item, schema.get("items"), budget);
        }
    }

    fn offence(
        &self,
        rule: Value<'_>,
        variables: &Variables<'_>,
        budget: &mut Budget,
    ) -> Option<Message> {
        let text = rule.get("rule").raw_text();
        let parsed = self.parse(text);
        let Ok(expression) = parsed.as_ref() else {
            self.pass_over(text);
            return None;
        };
        // Such a rule is about updates, and we judge a resource as if it were new.
        if expression.uses_of(OLD_SELF).next().is_some() && !is_on(rule, "optionalOldSelf") {
            return None;
        }
        let one_line = || text.split_whitespace().collect::<Vec<_>>().join(" ");
        let about_rule = || {
            Message::from("the CRD's rule `")
                .value(&one_line())
                .words("` ")
        };
        match expression.evaluate(variables, budget) {
            Ok(Answer::Bool(true)) => None,
            Ok(Answer::Bool(false)) => Some(
                self.own_message(rule, variables, budget)
                    .unwrap_or_else(|| about_rule().words("fails")),
            ),
            Err(EvaluationError::NoSuchField(field)) => Some(
                about_rule()
                    .words("needs the field `")
                    .value(&field)
                    .words("`"),
            ),
            Err(EvaluationError::TooCostly) => Some(
                about_rule()
                    .words("is over the cost limit here; shorten the lists that it loops over"),
            ),
            Ok(_) | Err(EvaluationError::Other(_)) => {
                self.pass_over(text);
                None
            }
        }
    }

    fn own_message(
        &self,
        rule: Value<'_>,
        variables: &Variables<'_>,
        budget: &mut Budget,
    ) -> Option<Message> {
        if let Some(text) = rule.get("messageExpression").text()
            && let Ok(expression) = self.parse(text).as_ref()
            && let Ok(Answer::String(message)) = expression.evaluate(variables, budget)
            && !message.trim().is_empty()
        {
            return Some(Message::default().value(message.trim()));
        }
        let message = rule.get("message").raw_text().trim();
        (!message.is_empty()).then(|| message.into())
    }
}

/// A rule's `fieldPath` may point below the value, as `.limits.cpu` does.
fn reported_field<'a>(cursor: Cursor<'a>, rule: Value<'a>) -> Cursor<'a> {
    match rule.get("fieldPath").raw_text().strip_prefix('.') {
        Some(dotted) if !dotted.contains('[') => dotted.split('.').fold(cursor, Cursor::get),
        _ => cursor,
    }
}
