//! Refuses a CRD whose CEL rules the API server would estimate as too costly. This typically
//! happens when a rule loops over a list that has no `maxItems`.
//!
//! There are two limits: one for each rule, multiplied by the number of values in a resource that
//! it may run on, and one for all the rules of a version together. `cel/estimate.rs` estimates a
//! single evaluation.

use super::cel_rules::{CelRuleCache, OLD_SELF, SELF};
use crate::crd_schema::VALIDATIONS;
use crate::schema_sizes::{declared_max_children, max_occurrences};
use crate::validation::cursor::Cursor;
use crate::validation::error::Cause;

const LIMIT_FOR_RULE: u64 = 10_000_000;
const LIMIT_FOR_SCHEMA: u64 = 100_000_000;

const ADVICE: &str = "give `maxItems`, `maxProperties` and `maxLength` to the lists, maps and strings in and around it";

/// `schema` is the `openAPIV3Schema` of one version.
pub fn check_rule_costs(schema: Cursor<'_>, cel_rules: &CelRuleCache) {
    if !schema.is_unchanged()
        && check_below(schema.treat_as_new(), Some(1), cel_rules) > LIMIT_FOR_SCHEMA
    {
        let message = format!(
            "the estimated cost of all rules together is over the API server's limit; for the costly ones, {ADVICE}"
        );
        schema.report(Cause::Subtree, message);
    }
}

/// Reports each rule in or below `schema` that is over its own limit, and returns the total cost of
/// the others. `occurrences` is how many values with this schema a resource can hold, or `None`
/// inside a list or map with no size limit.
fn check_below(schema: Cursor<'_>, occurrences: Option<u64>, cel_rules: &CelRuleCache) -> u64 {
    if !schema.is_map() {
        return 0;
    }
    let mut total = 0;
    for rule in schema.get(VALIDATIONS).items() {
        let runs = occurrences.unwrap_or_else(|| max_occurrences(schema.value));
        // The API server counts a `messageExpression` once, however often its rule runs.
        for (text, runs) in [(rule.get("rule"), runs), (rule.get("messageExpression"), 1)] {
            if !text.is_given() {
                continue;
            }
            let cost = match cel_rules.parse(text.string()).as_ref() {
                Ok(expression) => expression.least_estimated_cost(&[SELF, OLD_SELF], schema.value),
                Err(_) => 0,
            };
            if cost.saturating_mul(runs) > LIMIT_FOR_RULE {
                let message = format!(
                    "the estimated cost of this expression is over the API server's limit; {ADVICE}"
                );
                text.report(Cause::Value, message);
            } else {
                total += cost * runs;
            }
        }
    }
    for (_, property) in schema.get("properties").entries() {
        total += check_below(property, occurrences, cel_rules);
    }
    let child_occurrences = occurrences
        .zip(declared_max_children(schema.value))
        .map(|(occurrences, children)| occurrences.saturating_mul(children));
    for keyword in ["items", "additionalProperties"] {
        total += check_below(schema.get(keyword), child_occurrences, cel_rules);
    }
    total
}
