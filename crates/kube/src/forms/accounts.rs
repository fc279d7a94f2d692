//! Recognises strings that combine a namespace with a name: service account identities such as
//! `system:serviceaccount:shop:web`, and Traefik references such as `shop-auth@kubernetescrd`.
//!
//! Each public function is a form that `list.rs` tries on a name found in a string. It returns what
//! the name refers to, or `None` if the text does not have that form. The examples put the name in
//! angle brackets.

use super::meaning::{Evidence, Meaning, Site};
use crate::mentions::{Mention, head, is_name_char, is_word_char, tail};
use crate::names::is_dns_label;

const SERVICE_ACCOUNT: &[&str] = &["ServiceAccount"];
const USER_PREFIX: &str = "system:serviceaccount:";
const MESH_SUFFIX: &str = ".serviceaccount.identity.";

/// Ends Traefik's references to its custom resources: `NAMESPACE-NAME@kubernetescrd`.
pub const TRAEFIK_SUFFIX: &str = "@kubernetescrd";
const TRAEFIK_KINDS: &[&str] = &[
    "Middleware",
    "MiddlewareTCP",
    "ServersTransport",
    "ServersTransportTCP",
    "TLSOption",
    "TraefikService",
];

/// The namespace of a service account, in any of these:
///
/// - a user name: `system:serviceaccount:<shop>:web`
/// - a group: `system:serviceaccounts:<shop>`
/// - a SPIFFE identity: `cluster.local/ns/<shop>/sa/web`
/// - a mesh identity: `web.<shop>.serviceaccount.identity.…`
pub fn account_namespace<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let Mention { before, after, .. } = site.mention;
    let account = if before.ends_with(USER_PREFIX) {
        head(after.strip_prefix(':')?, is_name_char)
    } else if before.ends_with("/ns/") && !after.starts_with("/*") {
        head(after.strip_prefix("/sa/")?, is_name_char)
    } else if before.ends_with("/ns/") || before.ends_with("system:serviceaccounts:") {
        ""
    } else if after.starts_with(MESH_SUFFIX) {
        tail(before.strip_suffix('.')?, is_word_char)
    } else {
        return None;
    };
    Some(Meaning::namespace_of(
        SERVICE_ACCOUNT,
        account,
        Evidence::Certain,
    ))
}

/// The name of a service account, in `cluster.local/ns/shop/sa/<web>`,
/// `system:serviceaccount:shop:<web>` or `<web>.shop.serviceaccount.identity.…`.
pub fn account_name<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let Mention { before, after, .. } = site.mention;
    let namespace = if let Some(before_name) = before.strip_suffix("/sa/") {
        let identity = tail(before_name, |character| !character.is_whitespace());
        identity.rsplit_once("/ns/")?.1
    } else if let Some(before_name) = before.strip_suffix(':') {
        let user = tail(before_name, |character| !character.is_whitespace());
        user.rsplit_once(USER_PREFIX)?.1
    } else {
        let labels = head(after.strip_prefix('.')?, |character| {
            !character.is_whitespace()
        });
        let (namespace, _) = labels.split_once(MESH_SUFFIX)?;
        namespace
    };
    let is_one_part = !namespace.contains([':', ',', '.', '/']);
    // `web-0` and `web.blue` are different accounts from `web`.
    let name_continues = after.starts_with('-')
        || (before.ends_with(['/', ':']) && !site.mention.next_label().is_empty());
    (is_one_part && !name_continues).then(|| Meaning::Name {
        kinds: SERVICE_ACCOUNT,
        namespace: is_dns_label(namespace).then_some(namespace),
        evidence: Evidence::Certain,
    })
}

/// The namespace in `<shop>-auth@kubernetescrd`.
pub fn traefik_namespace<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let after_hyphen = site.mention.after.strip_prefix('-')?;
    let name = head(after_hyphen, is_name_char);
    if !after_hyphen[name.len()..].starts_with(TRAEFIK_SUFFIX) {
        return None;
    }
    Some(Meaning::namespace_of(
        TRAEFIK_KINDS,
        name,
        traefik_evidence(name),
    ))
}

/// A hyphen in the other half of a Traefik reference makes the split ambiguous: `shop-eu-auth` is
/// either `eu-auth` in `shop`, or `auth` in `shop-eu`.
fn traefik_evidence(other_part: &str) -> Evidence {
    if other_part.contains('-') {
        Evidence::Likely
    } else {
        Evidence::Certain
    }
}

/// The resource name in `shop-<auth>@kubernetescrd`.
pub fn traefik_name<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let Mention { before, after, .. } = site.mention;
    let namespace = tail(before.strip_suffix('-')?, is_word_char);
    after.starts_with(TRAEFIK_SUFFIX).then_some(Meaning::Name {
        kinds: TRAEFIK_KINDS,
        namespace: Some(namespace),
        evidence: traefik_evidence(namespace),
    })
}
