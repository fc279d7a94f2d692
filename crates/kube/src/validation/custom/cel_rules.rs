//! Evaluates the CEL rules of a CRD, its `x-kubernetes-validations`, on a custom resource. An
//! example is `rule: self.minReplicas <= self.maxReplicas`.
//!
//! A later API server may have functions that we lack. A rule that we cannot evaluate is skipped and
//! counted, so that we never refuse a resource that the API server would accept.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use krm_yaml::Value;
use krm_yaml::parallel::lock;

use crate::cel::{
    Answer, Arena, Budget, CelParseError, CelValue, Conversion, Evaluation, EvaluationError,
    Expression, FailureKind, FieldNames, Nulls, property_name,
};
use crate::crd_schema::{INT_OR_STRING, VALIDATIONS, child_schema, is_on};
use crate::message::Message;
use crate::validation::cursor::Cursor;
use crate::validation::error::Cause;

/// The variable for the value whose schema holds the rule.
pub const SELF: &str = "self";
/// The variable for the same value before an update.
pub const OLD_SELF: &str = "oldSelf";

type ParsedRule = Arc<Result<Expression, CelParseError>>;

/// A cache of the rules seen in a run. Each is parsed once, when it is first needed.
#[derive(Default)]
pub struct CelRuleCache {
    parsed: Mutex<HashMap<String, ParsedRule>>,
    /// The text of each rule or pattern that could not be evaluated.
    skipped: Mutex<HashSet<String>>,
}

impl CelRuleCache {
    /// Parses a `rule` or `messageExpression`, or returns the cached result.
    pub fn parse(&self, text: &str) -> ParsedRule {
        let mut parsed = lock(&self.parsed);
        if let Some(known) = parsed.get(text) {
            return known.clone();
        }
        let new = Arc::new(Expression::parse(text, FieldNames::Escaped));
        parsed.insert(text.to_owned(), new.clone());
        new
    }

    /// Records a rule or a pattern that we cannot evaluate.
    pub fn record_skipped(&self, text: &str) {
        lock(&self.skipped).insert(text.to_owned());
    }

    pub fn skipped_count(&self) -> usize {
        lock(&self.skipped).len()
    }

    /// Evaluates the rules in `schema` on the value at `cursor`, and then those of every value
    /// below it.
    pub fn check<'a>(&self, cursor: Cursor<'a>, schema: Value<'a>, budget: &mut Budget) {
        if !schema.is_map() || cursor.is_unset() {
            return;
        }
        let rules = schema.get(VALIDATIONS);
        if rules.has_children() {
            let arena = Arena::new();
            let value = Conversion::new(&arena, Nulls::Absent).with_schema(cursor.value, schema);
            // A new resource has no old value.
            let variables = [(SELF, value), (OLD_SELF, CelValue::Optional(None))];
            for rule in rules.items() {
                // The rule that used up the budget has already been reported.
                if budget.is_spent() {
                    return;
                }
                if let Some((cause, message)) = self.evaluate_rule(rule, schema, &variables, budget)
                {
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

    /// Evaluates one entry of `x-kubernetes-validations`, and returns the error to report. Returns
    /// `None` if the rule holds or is skipped.
    fn evaluate_rule(
        &self,
        rule: Value<'_>,
        schema: Value<'_>,
        variables: &[(&str, CelValue<'_>)],
        budget: &mut Budget,
    ) -> Option<(Cause, Message)> {
        let text = rule.get("rule").raw_text();
        let parsed = self.parse(text);
        let Ok(expression) = parsed.as_ref() else {
            self.record_skipped(text);
            return None;
        };
        // A rule that uses `oldSelf` runs only on updates, unless it sets `optionalOldSelf`. We
        // validate every resource as if it were being created.
        if expression.uses_of(OLD_SELF).next().is_some() && !is_on(rule, "optionalOldSelf") {
            return None;
        }
        let one_line = || text.split_whitespace().collect::<Vec<_>>().join(" ");
        let about_rule = || {
            Message::from("the CRD's rule `")
                .value(&one_line())
                .words("` ")
        };
        let arena = Arena::new();
        let message = match Evaluation::new(&arena, variables).answer(expression, budget) {
            Ok(Answer::Bool(true)) => return None,
            Ok(Answer::Bool(false)) => self
                .custom_message(rule, variables, budget)
                .unwrap_or_else(|| about_rule().words("fails")),
            // Only a warning: the API server counts costs differently, and may stay within its
            // limit.
            Err(EvaluationError::TooCostly(_)) => {
                let message = about_rule().words(
                    "is over the cost limit here, so it and the later rules were not checked; \
                    shorten the lists that it loops over",
                );
                return Some((Cause::Uncertain, message));
            }
            // The API server may have the function that we lack. If that returns true in `a || b`,
            // an error in the other operand does not count.
            Err(_) if expression.unknown_function().is_some() => {
                self.record_skipped(text);
                return None;
            }
            Err(EvaluationError::NoSuchField(field)) => about_rule()
                .words("needs the field `")
                .value(&property_name(&field))
                .words("`"),
            Err(EvaluationError::NoSuchItem(index)) => about_rule()
                .words("cannot be evaluated: the list has no item ")
                .value(&index),
            Err(EvaluationError::Other(failure, why))
                if failure == FailureKind::BadValue
                    || (failure == FailureKind::WrongType
                        && reads_mixed_types(expression, schema)) =>
            {
                about_rule().words("cannot be evaluated: ").value(&why)
            }
            Ok(_) | Err(_) => {
                self.record_skipped(text);
                return None;
            }
        };
        Some((Cause::Subtree, message))
    }

    /// The message that the CRD's author wrote for a failed rule: the result of
    /// `messageExpression`, or else `message`.
    fn custom_message(
        &self,
        rule: Value<'_>,
        variables: &[(&str, CelValue<'_>)],
        budget: &mut Budget,
    ) -> Option<Message> {
        let arena = Arena::new();
        if let Some(text) = rule.get("messageExpression").text()
            && let Ok(expression) = self.parse(text).as_ref()
            && let Ok(Answer::String(message)) =
                Evaluation::new(&arena, variables).answer(expression, budget)
            && !message.trim().is_empty()
        {
            return Some(Message::default().value(message.trim()));
        }
        let message = rule.get("message").raw_text().trim();
        (!message.is_empty()).then(|| message.into())
    }
}

/// Whether the rule reads a value whose type the schema leaves open: one that is `nullable` or
/// `x-kubernetes-int-or-string`.
///
/// Only then can a type error be the resource's. The API server checks all other types when it
/// accepts the CRD, so a type error elsewhere means that our CEL lacks an overload.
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

/// The field at which to report a failed rule. The rule's `fieldPath`, such as `.limits.cpu`, may
/// point below `cursor`; one with brackets is ignored.
fn reported_field<'a>(cursor: Cursor<'a>, rule: Value<'a>) -> Cursor<'a> {
    match rule.get("fieldPath").raw_text().strip_prefix('.') {
        Some(dotted) if !dotted.contains('[') => dotted.split('.').fold(cursor, Cursor::get),
        _ => cursor,
    }
}
