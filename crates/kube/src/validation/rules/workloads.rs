//! The API server's rules for Deployments, Jobs and the other workloads that compare several
//! fields. For example, `selector` must match the labels in `template`.
//!
//! `by_type.rs` registers each function for its API type, and the rules on single fields are in
//! `tables/workloads.txt`.

use krm_yaml::Value;

use super::checks::percent;
use super::pods;
use crate::cron;
use crate::label_query::LabelQuery;
use crate::label_selectors::labels_in;
use crate::validation::cursor::Cursor;

/// The rules that Deployments, ReplicaSets, DaemonSets and StatefulSets share: `selector` may not
/// be empty and must match the template, and the template's mounts must name volumes.
pub fn check_controller(spec: Cursor<'_>) {
    let (selector, template) = (spec.get("selector"), spec.get("template"));
    let claims = spec.get("volumeClaimTemplates");
    if selector.is_unchanged() && template.is_unchanged() && claims.is_unchanged() {
        return;
    }
    pods::check_mounts(template.get("spec"), claims.value);
    if !selector.is_map() {
        return;
    }
    if !selector.get("matchLabels").has_children()
        && !selector.get("matchExpressions").has_children()
    {
        selector.refuse(
            "give `matchLabels` or `matchExpressions`; an empty selector would select every pod",
        );
    }
    check_selector(selector, template);
}

/// Refuses a `selector` that does not match `template.metadata.labels`.
fn check_selector<'a>(selector: Cursor<'a>, template: Cursor<'a>) {
    if !template.is_map() {
        return;
    }
    let labels = template.get("metadata").get("labels");
    let has_all_labels = check_has_labels(labels, selector.get("matchLabels"));
    let expressions = selector.get("matchExpressions");
    if has_all_labels
        && expressions.has_children()
        && !LabelQuery::new(Value::MISSING, expressions.value).matches(&labels_in(labels.value))
    {
        expressions.refuse(
            "the template's labels do not match these expressions; change the \
            labels or the selector",
        );
    }
}

/// Reports each of the `wanted` labels that is missing from `labels` or has another value there.
/// Returns true if all match.
fn check_has_labels<'a>(labels: Cursor<'a>, wanted: Cursor<'a>) -> bool {
    let mut has_all = true;
    for (key, value) in wanted.entries() {
        let label = labels.get(key);
        if !label.exists() {
            label.refuse("the selector asks for this label, so the template needs it");
        } else if label.string() != value.string() {
            label.invalid("is not the value that the selector asks for; make the two agree");
        } else {
            continue;
        }
        has_all = false;
    }
    has_all
}

/// A ReplicationController's `selector` is a plain map of labels. It may be left out if the
/// template has labels.
pub fn check_replication_controller(spec: Cursor<'_>) {
    let (selector, template) = (spec.get("selector"), spec.get("template"));
    let labels = template.get("metadata").get("labels");
    pods::check_mounts(template.get("spec"), Value::MISSING);
    check_has_labels(labels, selector);
    if !selector.has_children() && !labels.has_children() {
        selector.refuse("give a selector, or labels in the template");
    }
}

/// Whether a `maxSurge` or `maxUnavailable` is `0` or `0%`. Returns `None` if it is not set.
fn is_zero(amount: Cursor<'_>) -> Option<bool> {
    (!amount.is_unset()).then(|| amount.integer() == Some(0) || percent(amount) == Some(0))
}

/// Besides the shared rules, refuses `maxSurge` and `maxUnavailable` that are both 0, and a
/// `progressDeadlineSeconds` (600 by default) that is not above `minReadySeconds`.
pub fn check_deployment(spec: Cursor<'_>) {
    check_controller(spec);
    let update = spec.get("strategy").get("rollingUpdate");
    if update.exists()
        && is_zero(update.get("maxSurge")) == Some(true)
        && is_zero(update.get("maxUnavailable")) == Some(true)
    {
        update
            .get("maxUnavailable")
            .invalid("may not be 0 when `maxSurge` is 0");
    }
    let (deadline, min_ready) = (
        spec.get("progressDeadlineSeconds"),
        spec.get("minReadySeconds"),
    );
    if deadline.integer().unwrap_or(600) <= min_ready.integer().unwrap_or(0) {
        if deadline.is_given() {
            deadline.invalid("must be more than `minReadySeconds`");
        } else {
            min_ready.invalid("must be less than `progressDeadlineSeconds`, which is 600");
        }
    }
}

/// Besides the shared rules, a rolling update needs exactly one of `maxSurge` and `maxUnavailable`
/// to be 0. By default, `maxSurge` is 0 and `maxUnavailable` is not.
pub fn check_daemon_set(spec: Cursor<'_>) {
    check_controller(spec);
    let strategy = spec.get("updateStrategy");
    if strategy.get("type").string() == "OnDelete" {
        return;
    }
    let update = strategy.get("rollingUpdate");
    let (surge, unavailable) = (update.get("maxSurge"), update.get("maxUnavailable"));
    match (
        is_zero(surge).unwrap_or(true),
        is_zero(unavailable).unwrap_or(false),
    ) {
        (true, true) => unavailable.invalid("may not be 0 when `maxSurge` is 0"),
        (false, false) => surge.invalid("needs `maxUnavailable: 0`"),
        _ => {}
    }
}

/// The rules of a Job that do not apply to a CronJob's `jobTemplate`: an indexed Job's name may
/// have no dot, and a custom `selector` needs `manualSelector: true`.
pub fn check_job(job: Cursor<'_>) {
    let spec = job.get("spec");
    let (name, selector) = (job.get("metadata").get("name"), spec.get("selector"));
    if spec.get("completionMode").string() == "Indexed" && name.string().contains('.') {
        name.invalid(
            "may not contain a dot, as an indexed Job's name is part of its pods' host names",
        );
    }
    if spec.get("manualSelector").is_true() {
        return check_selector(selector, spec.get("template"));
    }
    let is_generated = |key: &str| key.ends_with("job-name") || key.ends_with("controller-uid");
    if selector
        .get("matchLabels")
        .entries()
        .any(|(key, _)| !is_generated(key))
    {
        selector.refuse(
            "the API server generates a Job's selector; leave it out, or set `manualSelector: true`",
        );
    }
}

/// Checks the `spec` of a Job or a `jobTemplate`: its mounts, the `onExitCodes` in
/// `podFailurePolicy`, and that `succeededCount` and `maxFailedIndexes` do not exceed
/// `completions`.
pub fn check_job_spec(spec: Cursor<'_>) {
    let pod = spec.get("template").get("spec");
    pods::check_mounts(pod, Value::MISSING);
    for rule in spec.get("podFailurePolicy").get("rules").items() {
        let exit_codes = rule.get("onExitCodes");
        let name = exit_codes.get("containerName");
        let mut containers = pod
            .get("containers")
            .items()
            .chain(pod.get("initContainers").items());
        if !name.is_unset()
            && !containers.any(|container| container.get("name").value == name.value)
        {
            name.invalid("is not a container of the pod");
        }
        let codes: Vec<_> = exit_codes.get("values").items().collect();
        for [previous, code] in codes.array_windows() {
            if previous.integer() > code.integer() {
                code.invalid("is out of order; sort the exit codes");
            }
        }
    }
    let completions = spec.get("completions").integer();
    let succeeded_counts = spec
        .get("successPolicy")
        .get("rules")
        .items()
        .map(|rule| rule.get("succeededCount"));
    for count in succeeded_counts.chain([spec.get("maxFailedIndexes")]) {
        if completions.is_some() && count.integer() > completions {
            count.invalid("is more than `completions`");
        }
    }
}

/// Refuses a `schedule` that is not a valid cron expression.
pub fn check_cron_job(spec: Cursor<'_>) {
    let schedule = spec.get("schedule");
    if schedule.is_given()
        && let Some(error) = cron::syntax_error(schedule.string())
    {
        schedule.invalid(&format!("is not a valid schedule; {error}"));
    }
}
