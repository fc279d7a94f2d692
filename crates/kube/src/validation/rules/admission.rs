//! The API server's rules for admission webhooks and ValidatingAdmissionPolicies that compare
//! several values. `by_type.rs` registers each function for its API type, and the rules on single
//! fields are in `tables/admission.txt`.

use krm_yaml::wording::suggestion;

use crate::KubeVersion;
use crate::cel::{Expression, FieldNames};
use crate::validation::cursor::Cursor;
use crate::validation::error::Cause;

fn contains(list: Cursor<'_>, wanted: &str) -> bool {
    list.items().any(|item| item.string() == wanted)
}

/// Refuses a wildcard next to other entries in the `apiGroups`, `apiVersions`, `operations` or
/// `resources` of a webhook's or policy's rule.
pub fn check_rule(rule: Cursor<'_>) {
    let lists_with_wildcard = [
        ("apiGroups", "*"),
        ("apiVersions", "*"),
        ("operations", "*"),
        ("resources", "*/*"),
    ];
    for (key, wildcard) in lists_with_wildcard {
        let list = rule.get(key);
        if list.index(1).exists() && contains(list, wildcard) {
            list.refuse(format!("`{wildcard}` must be the only item"));
        }
    }
    // In `resources`, `*` covers every resource but no subresource, so `[*, pods/log]` is valid.
    let top_level: Vec<_> = rule
        .get("resources")
        .items()
        .filter(|name| !name.string().contains('/'))
        .collect();
    if let [others @ .., last] = &top_level[..]
        && last.string() != "*"
        && others.iter().any(|name| name.string() == "*")
    {
        last.invalid("is covered by `*`; leave it out");
    }
}

/// Refuses `admissionReviewVersions` that include neither `v1` nor `v1beta1`.
pub fn check_webhook(webhook: Cursor<'_>) {
    let versions = webhook.get("admissionReviewVersions");
    if versions.is_given() && !contains(versions, "v1") && !contains(versions, "v1beta1") {
        versions.refuse("list `v1` or `v1beta1`");
    }
}

/// Refuses a policy with neither `validations` nor `auditAnnotations`, and expressions that the API
/// server cannot compile. `tables/admission.txt` has already checked their syntax.
pub fn check_policy(spec: Cursor<'_>) {
    if !spec.get("validations").is_given() && !spec.get("auditAnnotations").is_given() {
        spec.refuse("give `validations` or `auditAnnotations`");
    }
    let mut scope = PolicyScope {
        variables: Vec::new(),
        has_params: spec.get("paramKind").value.is_map(),
    };
    // These are evaluated before the variables exist.
    for condition in spec.get("matchConditions").items() {
        scope.check(condition.get("expression"), Some("== true"));
    }
    for variable in spec.get("variables").items() {
        scope.check(variable.get("expression"), None);
        scope.variables.push(variable.get("name").string());
    }
    for (list, key, result) in [
        ("validations", "expression", "== true"),
        ("validations", "messageExpression", "string()"),
        ("auditAnnotations", "valueExpression", "string()"),
    ] {
        for item in spec.get(list).items() {
            scope.check(item.get(key), Some(result));
        }
    }
}

/// What an expression of a policy may use.
struct PolicyScope<'a> {
    /// The policy's variables that are defined before the expression.
    variables: Vec<&'a str>,
    has_params: bool,
}

impl PolicyScope<'_> {
    /// `conversion` is how to give the result the type that it needs, if it needs one.
    fn check(&self, text: Cursor<'_>, conversion: Option<&str>) {
        if let Ok(expression) = Expression::parse(text.string(), FieldNames::Plain)
            && let Some(problem) = self.problem(&expression, conversion, text.version())
        {
            text.report(Cause::Value, problem);
        }
    }

    fn problem(
        &self,
        expression: &Expression,
        conversion: Option<&str>,
        version: KubeVersion,
    ) -> Option<String> {
        if let Some(name) = expression.function_unknown_to_server(version) {
            return Some(format!("the CEL of Kubernetes {version} lacks `{name}`"));
        }
        if let Some(reason) = expression.regex_error() {
            return Some(format!("a regex is not valid in Go's syntax: {reason}"));
        }
        if !self.has_params && expression.uses_of("params").next().is_some() {
            return Some("`params` is unknown, as the policy has no `paramKind`".to_owned());
        }
        let mut names = expression.uses_of("variables").filter_map(<[_]>::first);
        if let Some(name) = names.find(|name| !self.variables.contains(&name.as_str())) {
            let hint = match self.variables[..] {
                [] => "only validations, messages and later variables can use one".to_owned(),
                _ => suggestion(name, &self.variables),
            };
            return Some(format!(
                "`variables.{name}` is not defined before this expression; {hint}"
            ));
        }
        let is_untyped = matches!(
            expression.only_reads(),
            Some("object" | "oldObject" | "params")
        );
        conversion.filter(|_| is_untyped).map(|conversion| {
            format!("the API server cannot tell the type of this field; use `{conversion}` on it")
        })
    }
}

/// Refuses a policy binding whose `validationActions` has both `Deny` and `Warn`.
pub fn check_policy_binding(spec: Cursor<'_>) {
    let actions = spec.get("validationActions");
    if contains(actions, "Deny") && contains(actions, "Warn") {
        actions.refuse("give Deny or Warn, not both");
    }
}
