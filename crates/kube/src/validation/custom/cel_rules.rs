//! The `x-kubernetes-validations` of CRDs.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use krm_yaml::Value;
use krm_yaml::parallel::lock;

use crate::cel::{
    Answer, Budget, CelParseError, EvaluationError, Expression, Failure, FieldNames, Variables,
    property_name,
};
use crate::crd_schema::{INT_OR_STRING, VALIDATIONS, child_schema, is_on};
use crate::message::Message;
use crate::validation::cursor::Cursor;
use crate::validation::error::Cause;

pub const SELF: &str = "self";
pub const OLD_SELF: &str = "oldSelf";

type ParsedRule = Arc<Result<Expression, CelParseError>>;

/// The rules that a run has met. Each is parsed once, when it is first needed.
#[derive(Default)]
pub struct CelRules {
    parsed: Mutex<HashMap<String, ParsedRule>>,
    passed_over: Mutex<HashSet<String>>,
}

impl CelRules {
    pub fn parse(&self, text: &str) -> ParsedRule {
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
                if let Some((cause, message)) = self.offence(rule, schema, &variables, budget) {
                    reported_field(cursor, rule).report(cause, message);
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
        schema: Value<'_>,
        variables: &Variables<'_>,
        budget: &mut Budget,
    ) -> Option<(Cause, Message)> {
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
        let message = match expression.evaluate(variables, budget) {
            Ok(Answer::Bool(true)) => return None,
            Ok(Answer::Bool(false)) => self
                .own_message(rule, variables, budget)
                .unwrap_or_else(|| about_rule().words("fails")),
            // The server counts costs in its own way, and may stay within its limit.
            Err(EvaluationError::TooCostly) => {
                let message = about_rule().words(
                    "is over the cost limit here, so it and the later rules were not checked; \
                    shorten the lists that it loops over",
                );
                return Some((Cause::Doubtful, message));
            }
            // On the server, such a function may give the `true` that outweighs an error in `a || b`.
            Err(_) if expression.unknown_function().is_some() => {
                self.pass_over(text);
                return None;
            }
            Err(EvaluationError::NoSuchField(field)) => about_rule()
                .words("needs the field `")
                .value(&property_name(&field))
                .words("`"),
            Err(EvaluationError::Other(failure, why))
                if failure == Failure::BadValue
                    || (failure == Failure::WrongType && reads_mixed_types(expression, schema)) =>
            {
                about_rule().words("cannot be evaluated: ").value(&why)
            }
            Ok(_) | Err(_) => {
                self.pass_over(text);
                return None;
            }
        };
        Some((Cause::Subtree, message))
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

/// Whether the rule reads a value whose type the schema leaves open. The server checks all other
/// types when it takes the CRD, so a wrong one there means that our CEL lacks an overload.
fn reads_mixed_types(expression: &Expression, schema: Value<'_>) -> bool {
    fn has_mixed_type(schema: Value<'_>) -> bool {
        let properties = schema.get("properties").entries().map(|(_, child)| child);
        let mut children =
            properties.chain([schema.get("items"), schema.get("additionalProperties")]);
        is_on(schema, INT_OR_STRING)
            || is_on(schema, "nullable")
            || (schema.is_map() && children.any(has_mixed_type))
    }
    expression.uses_of(SELF).any(|fields| {
        let select = |schema, field: &String| child_schema(schema, &property_name(field));
        has_mixed_type(fields.iter().fold(schema, select))
    })
}

/// A rule's `fieldPath` may point below the value, as `.limits.cpu` does.
fn reported_field<'a>(cursor: Cursor<'a>, rule: Value<'a>) -> Cursor<'a> {
    match rule.get("fieldPath").raw_text().strip_prefix('.') {
        Some(dotted) if !dotted.contains('[') => dotted.split('.').fold(cursor, Cursor::get),
        _ => cursor,
    }
}
