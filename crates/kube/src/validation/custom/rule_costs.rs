//! The API server's limits on the estimated cost of a CRD's rules: one for each rule, counting every
//! place in a resource where it may run, and one for all the rules of a version.

use super::cel_rules::{CelRules, OLD_SELF, SELF};
use crate::crd_schema::VALIDATIONS;
use crate::schema_sizes::{declared_max_children, max_occurrences};
use crate::validation::cursor::Cursor;
use crate::validation::error::Cause;

const LIMIT_FOR_RULE: u64 = 10_000_000;
const LIMIT_FOR_SCHEMA: u64 = 100_000_000;

const ADVICE: &str = "give `maxItems`, `maxProperties` and `maxLength` to the lists, maps and strings in and around it";

/// `schema` is the `openAPIV3Schema` of one version.
pub fn check_rule_costs(schema: Cursor<'_>, cel_rules: &CelRules) {
    if !schema.is_unchanged() && check_below(schema.whole(), Some(1), cel_rules) > LIMIT_FOR_SCHEMA
    {
        let message = format!(
            "the estimated cost of all rules together is over the API server's limit; for the costly ones, {ADVICE}"
        );
        schema.report(Cause::Subtree, message);
    }
}

/// Returns the cost of the rules that are each within their limit. `occurrences` is how often a
/// resource may hold this value, or None inside a list or map with no limit.
fn check_below(schema: Cursor<'_>, occurrences: Option<u64>, cel_rules: &CelRules) -> u64 {
    if !schema.is_map() {
        return 0;
    }
    let mut total = 0;
    for rule in schema.get(VALIDATIONS).items() {
        let runs = occurrences.unwrap_or_else(|| max_occurrences(schema.value));
        // The server prices a message once, however often its rule runs.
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
    let of_children = occurrences
        .zip(declared_max_children(schema.value))
        .map(|(occurrences, children)| occurrences.saturating_mul(children));
    for keyword in ["items", "additionalProperties"] {
        total += check_below(schema.get(keyword), of_children, cel_rules);
    }
    total
}
