//! Names that join a namespace to a name: those of service accounts, and Traefik's.

use super::meaning::{Evidence, Meaning, Site};
use crate::mentions::{Mention, head, is_name_char, is_word_char, tail};
use crate::names::is_dns_label;

const ACCOUNT: &[&str] = &["ServiceAccount"];
const USER_PREFIX: &str = "system:serviceaccount:";
const MESH_SUFFIX: &str = ".serviceaccount.identity.";

pub const TRAEFIK_SUFFIX: &str = "@kubernetescrd";
const TRAEFIK_KINDS: &[&str] = &[
    "Middleware",
    "MiddlewareTCP",
    "ServersTransport",
    "ServersTransportTCP",
    "TLSOption",
    "TraefikService",
];

/// In a user name, a group, a SPIFFE identity or a mesh identity.
pub fn namespace<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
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
    Some(Meaning::namespace_of(ACCOUNT, account, Evidence::Certain))
}

pub fn name<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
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
    // `web-0` and `web.blue` are other accounts than `web`.
    let goes_on = after.starts_with('-')
        || (before.ends_with(['/', ':']) && !site.mention.next_label().is_empty());
    (is_one_part && !goes_on).then(|| Meaning::Name {
        kinds: ACCOUNT,
        namespace: is_dns_label(namespace).then_some(namespace),
        evidence: Evidence::Certain,
    })
}

pub fn traefik_namespace<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let after_hyphen = site.mention.after.strip_prefix('-')?;
    let name = head(after_hyphen, is_name_char);
    if !after_hyphen[name.len()..].starts_with(TRAEFIK_SUFFIX) {
        return None;
    }
    Some(Meaning::namespace_of(
        TRAEFIK_KINDS,
        name,
        evidence_beside(name),
    ))
}

/// `shop-eu-auth` is `eu-auth` in `shop`, or `auth` in `shop-eu`.
fn evidence_beside(other_part: &str) -> Evidence {
    if other_part.contains('-') {
        Evidence::Likely
    } else {
        Evidence::Certain
    }
}

pub fn traefik_name<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let Mention { before, after, .. } = site.mention;
    let namespace = tail(before.strip_suffix('-')?, is_word_char);
    after.starts_with(TRAEFIK_SUFFIX).then_some(Meaning::Name {
        kinds: TRAEFIK_KINDS,
        namespace: Some(namespace),
        evidence: evidence_beside(namespace),
    })
}
