//! Parses the CEL of a config, and finds the mistakes that show without evaluating it.

use std::sync::Arc;

use krm_kube::cel::{Expression, FieldNames};
use krm_yaml::memo::Memo;

pub(super) const PARAMS: &str = "params";
pub(super) const OBJECT: &str = "object";
pub(super) const RESOURCE: &str = "resource";
const VARIABLES: [&str; 3] = [PARAMS, OBJECT, RESOURCE];

/// Parses an expression, and refuses unknown variables and functions, and invalid regexes.
pub(super) fn parse(text: &str) -> Result<Arc<Expression>, String> {
    thread_local! {
        static PARSED: Memo<Expression> = Memo::new(4096);
    }
    PARSED.with(|parsed| parsed.get_or_parse(text, parse_and_check))
}

fn parse_and_check(text: &str) -> Result<Expression, String> {
    let expression = Expression::parse(text, FieldNames::Plain).map_err(|why| why.to_string())?;
    // First, because the variables of an unknown macro, such as `cel.bind`, are unknown as well.
    if let Some(name) = expression.unknown_function() {
        return Err(format!(
            "there is no function `{name}` in krm-overlay's CEL; check its \
            spelling"
        ));
    }
    if let Some(name) = expression.unknown_variable(&VARIABLES) {
        let hint = if text.contains(&format!("-{name}")) {
            "a key with `-` needs brackets, as in object.metadata.labels['pod-name']"
        } else {
            "write `params.NAME` for a parameter, or `object` for the resource"
        };
        return Err(format!("`{name}` is unknown; {hint}"));
    }
    if let Some(why) = expression.regex_error() {
        return Err(format!(
            "a regex in this expression is not valid in Go's syntax: {why}"
        ));
    }
    Ok(expression)
}

pub(super) fn uses_resource(expression: &Expression) -> bool {
    let mut uses = expression
        .uses_of(OBJECT)
        .chain(expression.uses_of(RESOURCE));
    uses.next().is_some()
}
