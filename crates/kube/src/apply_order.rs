//! Ranks resources so that they can be applied to an empty cluster in order.
//!
//! `--apply` sorts by this rank, so that a Namespace, for example, is created before the resources
//! in it. The finer order that Helm uses, by kind, is in [`crate::order`].

use super::object::Object;

/// When to apply a resource. Earlier variants are applied first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ApplyRank {
    /// Namespaces and CRDs. The API server rejects resources whose namespace or CRD is missing.
    Foundation,
    Ordinary,
    /// A bare Pod, which is rejected if its ServiceAccount or PriorityClass does not exist yet.
    Pod,
    /// An admission webhook that intercepts only Pods. It must not be delayed, or the Pods of a
    /// workload would start without passing through it.
    PodWebhook,
    /// Any other admission webhook. It comes last because, until its server is running, the
    /// resources that it intercepts are rejected.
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
