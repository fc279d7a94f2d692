//! Mentions of a namespace in fields that are meant for one.

use krm_kube::forms::{Site, is_namespace_label};
use krm_kube::mentions::{self, Mention, ends_with_any_case, is_name_char};
use krm_kube::{is_built_in, references};
use krm_yaml::{Trail, Value};

use super::moves::NamespaceMoves;
use super::old_namespaces;
use crate::functions::shared::reference_updater::{Doubt, RewriteDecision};
use crate::stream::Resource;

/// None unless the mention in `text` is in such a field.
pub fn verdict(
    resource: &Resource,
    site: &Site<'_>,
    text: &str,
    moves: &NamespaceMoves<'_>,
) -> Option<RewriteDecision> {
    let Site {
        identity,
        trail,
        mention,
    } = site;
    let is_custom = !is_built_in(identity);
    let is_whole = mention.is_whole_value();
    if is_whole && is_custom && trail.key(1) == "matchNames" && trail.key(2) == "namespaceSelector"
    {
        let may_watch_others =
            old_namespaces::is_shared(mention.word) && !moves.is_watched_by(resource);
        return Some(if may_watch_others {
            RewriteDecision::Warn(Doubt::Reference)
        } else {
            RewriteDecision::Follow
        });
    }
    if is_whole && is_of_another_system(site) {
        return Some(RewriteDecision::Unlikely);
    }
    let has_shape = is_whole
        && (has_common_shape(trail)
            || (is_custom && has_custom_shape(trail))
            || is_relabelling(trail));
    if !has_shape && !references::is_namespace_field(identity, trail, text, mention) {
        return None;
    }
    Some(if target_stays(trail.parent(0), mention, moves) {
        RewriteDecision::Stay
    } else {
        RewriteDecision::Follow
    })
}

/// The namespace in a KEDA trigger is that of Temporal, Service Bus or the like.
fn is_of_another_system(site: &Site<'_>) -> bool {
    let trigger_type = site.trail.parent(1).get("type").raw_text();
    site.identity.group() == "keda.sh"
        && site.trail.key(3) == "triggers"
        && ends_with_any_case(site.trail.key(0), "namespace")
        && !matches!(trigger_type, "prometheus" | "kubernetes-workload")
}

/// The target is named after a slash, or by the `kind` and `name` beside the field.
fn target_stays(holder: Value<'_>, mention: &Mention<'_>, moves: &NamespaceMoves<'_>) -> bool {
    let (kind, name) = match mention.after.strip_prefix('/') {
        Some(rest) => (None, mentions::head(rest, is_name_char)),
        None => (
            holder.get("kind").text().filter(|kind| !kind.is_empty()),
            holder.get("name").raw_text(),
        ),
    };
    let is_api_server = mention.word == "default" && name == "kubernetes";
    is_api_server || moves.is_left_behind(kind.as_slice(), name, mention.word)
}

/// In a resource of any kind. An empty key is a list's item.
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

/// For the built-in kinds, the tables are complete.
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

/// A Prometheus rule that matches on the namespace label alone.
fn is_relabelling(trail: &Trail<'_>) -> bool {
    if trail.key(0) != "regex" {
        return false;
    }
    let labels = trail.parent(0).get("sourceLabels");
    labels.items().count() == 1 && labels.index(0).raw_text().ends_with("namespace")
}
