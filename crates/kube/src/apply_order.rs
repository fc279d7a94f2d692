//! The order in which resources can be sent to an empty cluster.

use super::object::Object;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ApplyRank {
    /// Namespaces and CRDs, without which others are refused.
    Foundation,
    Ordinary,
    /// A Pod is refused without its ServiceAccount and its PriorityClass.
    Pod,
    /// A webhook for Pods alone. It must not wait, or a workload's Pods would start without it.
    PodWebhook,
    /// Any other refuses what it guards until its server runs.
    Webhook,
}

pub fn apply_rank(object: Object<'_>) -> ApplyRank {
    const ADMISSION: &str = "admissionregistration.k8s.io";
    let identity = object.identity;
    if identity.is_namespace() || identity.is_crd() {
        return ApplyRank::Foundation;
    }
    if identity.is("Pod", "") {
        return ApplyRank::Pod;
    }
    if !identity.is("MutatingWebhookConfiguration", ADMISSION)
        && !identity.is("ValidatingWebhookConfiguration", ADMISSION)
    {
        return ApplyRank::Ordinary;
    }
    let webhooks = object.root.get("webhooks").items();
    let rules = webhooks.flat_map(|webhook| webhook.get("rules").items());
    let mut resources = rules.flat_map(|rule| rule.get("resources").items());
    if resources.all(|resource| resource.raw_text().split('/').next() == Some("pods")) {
        ApplyRank::PodWebhook
    } else {
        ApplyRank::Webhook
    }
}
