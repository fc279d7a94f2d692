//! Recognises fields that are meant to hold a namespace, for the `namespace` step.
//!
//! Some are listed in the table of references, such as a RoleBinding's `subjects[].namespace`.
//! Others are recognised by their shape, such as a `namespace` beside a `name` in a custom
//! resource. Below, `trail.key(0)` is a field's own key, `key(1)` is its parent's, and so on; the
//! key of a list item is empty.

use krm_kube::forms::{Site, is_namespace_label};
use krm_kube::mentions::{self, Mention, ends_with_any_case, is_name_char};
use krm_kube::{is_built_in, references};
use krm_yaml::{Trail, Value};

use super::moves::NamespaceMoves;
use super::old_namespaces;
use crate::functions::shared::reference_updater::{MentionAction, Uncertainty};
use crate::stream::Resource;

/// Chooses the action for a mention of an old namespace in the string `text`. Returns `None` if the
/// field is not one that is meant for a namespace.
pub fn decide(
    resource: &Resource,
    site: &Site<'_>,
    text: &str,
    moves: &NamespaceMoves<'_>,
) -> Option<MentionAction> {
    let Site {
        identity,
        trail,
        mention,
    } = site;
    let is_custom = !is_built_in(identity);
    let is_whole = mention.is_whole_value();
    if is_whole && is_custom && trail.key(1) == "matchNames" && trail.key(2) == "namespaceSelector"
    {
        // A monitor that looks in `default` or a system namespace may be watching the cluster's own
        // components, unless its selector matches something that moves.
        let may_watch_others =
            old_namespaces::is_shared(mention.word) && !moves.is_watched_by(resource);
        return Some(if may_watch_others {
            MentionAction::Warn(Uncertainty::Reference)
        } else {
            MentionAction::Update
        });
    }
    if is_whole && is_non_kubernetes_namespace(site) {
        return Some(MentionAction::Unlikely);
    }
    let has_shape = is_whole
        && (has_common_shape(trail)
            || (is_custom && has_custom_shape(trail))
            || is_relabelling(trail));
    if !has_shape && !references::is_namespace_field(identity, trail, text, mention) {
        return None;
    }
    Some(if target_stays(trail.parent(0), mention, moves) {
        MentionAction::Leave
    } else {
        MentionAction::Update
    })
}

/// Whether the field is a namespace in a KEDA trigger for another system, such as Temporal or
/// Service Bus, and so not a Kubernetes namespace.
fn is_non_kubernetes_namespace(site: &Site<'_>) -> bool {
    let trigger_type = site.trail.parent(1).get("type").raw_text();
    site.identity.group() == "keda.sh"
        && site.trail.key(3) == "triggers"
        && ends_with_any_case(site.trail.key(0), "namespace")
        && !matches!(trigger_type, "prometheus" | "kubernetes-workload")
}

/// Whether the resource that the field refers to stays in the old namespace. That resource is named
/// after a slash (`NAMESPACE/NAME`), or by the `kind` and `name` in `parent`, the map that holds
/// the field. The API server's Service, `default/kubernetes`, always stays.
fn target_stays(parent: Value<'_>, mention: &Mention<'_>, moves: &NamespaceMoves<'_>) -> bool {
    let (kind, name) = match mention.after.strip_prefix('/') {
        Some(rest) => (None, mentions::head(rest, is_name_char)),
        None => (
            parent.get("kind").text().filter(|kind| !kind.is_empty()),
            parent.get("name").raw_text(),
        ),
    };
    let is_api_server = mention.word == "default" && name == "kubernetes";
    is_api_server || moves.is_left_behind(kind.as_slice(), name, mention.word)
}

/// Whether the field holds a namespace in a resource of any kind: a nested `metadata.namespace`,
/// the value of a label that holds a namespace's name, or the `resourceNames` of an RBAC rule for
/// namespaces.
fn has_common_shape(trail: &Trail<'_>) -> bool {
    match (trail.key(0), trail.key(1)) {
        ("namespace", "metadata") => true,
        ("", "values") => is_namespace_label(trail.parent(1).get("key").raw_text()),
        ("", "resourceNames") => trail
            .parent(1)
            .get("resources")
            .items()
            .map(Value::raw_text)
            .eq(["namespaces"]),
        (key, _) => is_namespace_label(key),
    }
}

/// Whether the field is a `namespace` beside a name, or an item of `namespaces`. This guess is only
/// for custom resources, because the table lists every such field of the built-in kinds.
fn has_custom_shape(trail: &Trail<'_>) -> bool {
    match (trail.key(0), trail.key(1)) {
        ("namespace", parent) => {
            let is_beside_name = trail
                .parent(0)
                .entries()
                .any(|(key, _)| key == "name" || key.ends_with("Name"));
            is_beside_name && !ends_with_any_case(parent, "labels")
        }
        ("", "namespaces") => true,
        _ => false,
    }
}

/// Whether the field is the `regex` of a Prometheus relabelling rule whose only source label is the
/// namespace.
fn is_relabelling(trail: &Trail<'_>) -> bool {
    if trail.key(0) != "regex" {
        return false;
    }
    let labels = trail.parent(0).get("sourceLabels");
    labels.items().count() == 1 && labels.index(0).raw_text().ends_with("namespace")
}
