//! Recognises the parts of an in-cluster address: `[POD.]SERVICE[.NAMESPACE[.svc]][:PORT]`.
//!
//! A full address has `.svc`. A short one, such as `db.shop`, could also be a public domain or a
//! file name, so it needs more evidence.
//!
//! The functions that return a [`Meaning`] are forms that `list.rs` tries on a name found in a
//! string. They return `None` if the text does not have their form. The examples put the name in
//! angle brackets.

use super::meaning::{Evidence, Meaning, Site};
use super::non_references::is_under_image_key;
use crate::kinds::is_built_in;
use crate::mentions::{
    Mention, ends_value, ends_with_any_case, head, is_digits, is_name_char, is_namespace_variable,
    is_word_char, tail, variable_at_start,
};
use crate::pods::stateful_set_of;

const SERVICE: &[&str] = &["Service"];

/// The dot-separated labels that follow a name in a host name: `shop` and `svc` in
/// `<db>.shop.svc:80`.
struct DnsLabels<'a> {
    /// Each label is literal text, or a variable such as `$(POD_NAMESPACE)`.
    labels: Vec<&'a str>,
    /// The text after the last label: `:80` in the example.
    rest: &'a str,
}

impl<'a> DnsLabels<'a> {
    fn at_start(text: &'a str) -> Self {
        const MAX_LABELS: usize = 8;
        let mut labels = Vec::new();
        let mut rest = text;
        while labels.len() < MAX_LABELS
            && let Some(after_dot) = rest.strip_prefix('.')
        {
            let label = variable_at_start(after_dot).unwrap_or(head(after_dot, is_word_char));
            if label.is_empty() {
                break;
            }
            labels.push(label);
            rest = &after_dot[label.len()..];
        }
        Self { labels, rest }
    }
}

/// Returns the label unless it is a variable, which usually holds the pod's own namespace.
fn literal(label: &str) -> Option<&str> {
    label.starts_with(is_word_char).then_some(label)
}

/// The label before the name: `db` in `db.<shop>`. `None` if no dot precedes the name.
fn label_before<'a>(mention: &Mention<'a>) -> Option<&'a str> {
    Some(tail(mention.before.strip_suffix('.')?, is_word_char))
}

/// Whether the name comes after a `/` in a file path or in a URL's path, and so cannot be a host.
fn is_in_path(mention: &Mention<'_>) -> bool {
    let token = tail(mention.before, |character| {
        !character.is_whitespace() && !"\"',;=".contains(character)
    });
    token
        .rsplit("//")
        .next()
        .is_some_and(|rest| rest.contains('/'))
}

/// Whether `text` ends with a label that can precede a Service in an address: a pod such as `db-0`,
/// a variable, `*`, or `_tcp`.
fn ends_with_pod(text: &str) -> bool {
    let label = tail(text, is_word_char);
    stateful_set_of(label).is_some()
        || label.starts_with('_')
        || text.ends_with([')', '}', '*'])
        || text[..text.len() - label.len()].ends_with(['$', '%'])
}

/// Whether what looks like `SERVICE.NAMESPACE` is more likely a public domain, such as `web.shop`
/// in an Ingress host, an email address or `www.web.shop`. `before` is the text before the supposed
/// Service.
fn is_public_domain(site: &Site<'_>, before: &str) -> bool {
    let is_external_host = matches!(
        site.identity.kind(),
        "Ingress" | "Route" | "HTTPRoute" | "Gateway"
    ) && site
        .trail
        .keys()
        .next_back()
        .is_some_and(|key| key.starts_with("host"));
    let is_mail = before.ends_with('@') && !tail(before, |next| next != ' ').contains(':');
    is_external_host
        || is_mail
        || before
            .strip_suffix('.')
            .is_some_and(|rest| !ends_with_pod(rest))
}

/// Whether a host name can start here, unlike after `/` in a path or `.` in a longer name.
fn starts_host(mention: &Mention<'_>) -> bool {
    mention.before.ends_with("//") || !mention.before.ends_with(['/', '.', '-'])
}

/// The namespace in `db.<shop>.svc`, or before `.pod.cluster.local`.
pub fn namespace_in_full_address<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let mention = &site.mention;
    if mention.next_label() != "svc" && !mention.after.starts_with(".pod.cluster.local") {
        return None;
    }
    let service = label_before(mention).unwrap_or_default();
    Some(Meaning::namespace_of(SERVICE, service, Evidence::Certain))
}

/// The namespace in `db.<shop>:5432`, provided that the Service exists.
pub fn namespace_in_short_address<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let mention = &site.mention;
    let service = label_before(mention)?;
    let is_last = mention.next_label().is_empty() && !mention.after.starts_with('-');
    let before_service = &mention.before[..mention.before.len() - service.len() - 1];
    let is_file = is_in_path(mention) && mention.is_in_path_or_domain();
    (is_last && !is_file && !is_public_domain(site, before_service))
        .then(|| Meaning::namespace_of(SERVICE, service, Evidence::IfPresent))
}

/// The Service in `<db>.shop.svc`.
pub fn service_in_full_address<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let DnsLabels { labels, .. } = DnsLabels::at_start(site.mention.after);
    let [namespace, "svc", ref domain @ ..] = labels[..] else {
        return None;
    };
    // `hook.shop.svc.tls` is probably the name of a Secret or a file, not an address.
    let is_other_name = matches!(domain, [only] if *only != "cluster" && literal(only).is_some());
    Some(Meaning::Host {
        namespace: literal(namespace),
        port: None,
        evidence: if is_other_name || is_under_image_key(site) {
            Evidence::Weak
        } else {
            Evidence::Certain
        },
    })
}

/// The Service in `<db>.shop:5432` or `<db>.$(POD_NAMESPACE)`.
pub fn service_in_short_address<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let DnsLabels { labels, .. } = DnsLabels::at_start(site.mention.after);
    let (namespace, domain) = labels.split_first()?;
    // Only variables may follow the namespace, since one may hold the cluster's domain.
    let is_last = domain.iter().all(|label| literal(label).is_none());
    if !is_last || is_in_path(&site.mention) || is_public_domain(site, site.mention.before) {
        return None;
    }
    Some(match literal(namespace) {
        Some(namespace) => Meaning::Host {
            namespace: Some(namespace),
            port: None,
            evidence: Evidence::IfPresent,
        },
        None if is_namespace_variable(namespace) => Meaning::local_host(Evidence::Certain),
        None => Meaning::local_host(Evidence::Weak),
    })
}

/// The StatefulSet in `<db>-0.db-peers`. The caller has already checked that a number or a
/// placeholder follows the hyphen.
pub fn stateful_set_pod<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let after_hyphen = site.mention.after.strip_prefix('-')?;
    let ordinal = variable_at_start(after_hyphen).unwrap_or(head(after_hyphen, is_word_char));
    let DnsLabels { labels, .. } = DnsLabels::at_start(&after_hyphen[ordinal.len()..]);
    Some(Meaning::Pod {
        service: labels.first().copied().and_then(literal),
        namespace: labels.get(1).copied().and_then(literal),
    })
}

/// The Service in `db-0.<db-peers>`.
pub fn service_after_pod<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let Mention { before, after, .. } = site.mention;
    let before_dot = before.strip_suffix('.')?;
    if !ends_with_pod(before_dot)
        || !site.mention.next_label().is_empty()
        || is_in_path(&site.mention)
    {
        return None;
    }
    // Only a port, a URL or a `dnsNames` field distinguishes `*.db` and `$NAME.db` from file names.
    let is_host = after.starts_with(':')
        || tail(before, |character| !character.is_whitespace()).contains("//")
        || site.trail.key(1) == "dnsNames";
    Some(match stateful_set_of(tail(before_dot, is_word_char)) {
        _ if is_host => Meaning::local_host(Evidence::Certain),
        Some(stateful_set) => Meaning::HostAfterPodOf(stateful_set),
        None => Meaning::local_host(Evidence::Weak),
    })
}

/// A Service without a namespace, before a port or as the host of a URL: `<cart>:8080` or
/// `http://<cart>/items`.
pub fn host_and_port<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let Mention { before, after, .. } = site.mention;
    let DnsLabels { labels, rest } = DnsLabels::at_start(after);
    if !starts_host(&site.mention) || !labels.is_empty() {
        return None;
    }
    let port = match rest.strip_prefix(':') {
        Some(after_colon) => {
            let port = head(after_colon, is_name_char).trim_end_matches('.');
            let is_number = is_digits(port);
            if !is_number && variable_at_start(after_colon).is_none() {
                return None;
            }
            // The port is a variable, or the digits are a password, as in `redis://user:1234@host`.
            if !is_number || after_colon[port.len()..].starts_with('@') {
                return Some(Meaning::local_host(Evidence::Weak));
            }
            port
        }
        None if rest.starts_with('@') => return None,
        // After `proxy_pass` and the like, the name may be an nginx `upstream` instead.
        None if site.mention.line_before().contains("_pass ") => {
            return Some(Meaning::local_host(Evidence::Weak));
        }
        None => scheme_before_host(before)?,
    };
    Some(Meaning::Host {
        namespace: None,
        port: Some(port),
        evidence: Evidence::Certain,
    })
}

/// The URL scheme, if a host comes right after `before`: `redis` for `redis://` and for
/// `redis://user:password@`.
fn scheme_before_host(before: &str) -> Option<&str> {
    let url = tail(before, |character| !character.is_whitespace());
    let (up_to_scheme, user) = url.rsplit_once("://")?;
    let is_at_host = user.is_empty() || (user.ends_with('@') && !user.contains('/'));
    is_at_host.then(|| tail(up_to_scheme, |character| character.is_ascii_alphanumeric()))
}

/// The port that a URL with this scheme uses if it has no explicit port.
pub fn default_port(scheme: &str) -> Option<&'static str> {
    Some(match scheme {
        "http" | "ws" => "80",
        "https" | "wss" => "443",
        "amqp" => "5672",
        "amqps" => "5671",
        "ldap" => "389",
        "ldaps" => "636",
        "mongodb" => "27017",
        "mysql" | "mariadb" => "3306",
        "nats" => "4222",
        "postgres" | "postgresql" => "5432",
        "redis" | "rediss" => "6379",
        _ => return None,
    })
}

/// A Service as the value of a setting whose name ends in `host`, `hosts` or `hostname`, such as
/// `DATABASE_HOST: <db>`. In a custom resource, the setting may also be an ordinary field.
pub fn host_setting<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let is_custom_field = site.mention.is_whole_value() && !is_built_in(site.identity);
    let setting = match site.at_start_of_list().setting() {
        None if is_custom_field => site.trail.keys().next_back()?,
        setting => setting?,
    };
    let name = setting.to_ascii_lowercase().replace(['_', '-'], "");
    let stem = ["host", "hosts", "hostname"]
        .iter()
        .find_map(|ending| name.strip_suffix(ending))?;
    // RabbitMQ's virtual hosts are not addresses, and Ghost is the name of a program.
    let is_false_match = stem.ends_with("virtual")
        || ends_with_any_case(setting, "vhost")
        || tail(setting, char::is_alphabetic).eq_ignore_ascii_case("ghost");
    let is_label = site.trail.key(1) == "labels" || site.trail.key(1) == "matchLabels";
    (!is_false_match && !is_label && ends_value(site.mention.after))
        .then(|| Meaning::local_host(Evidence::Certain))
}

/// A Service in the `dnsNames` or `commonName` of a Certificate: `dnsNames: [<hook>]`.
pub fn certificate_name<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    if site.identity.kind() != "Certificate" || !site.mention.is_whole_value() {
        return None;
    }
    let is_host = match (site.trail.key(0), site.trail.key(1)) {
        ("", "dnsNames") => true,
        // The common name of a client certificate is a user, so it only counts as a host if
        // `dnsNames` lists it too.
        ("commonName", _) => {
            let mut hosts = site.trail.parent(0).get("dnsNames").items();
            hosts.any(|host| host.raw_text() == site.mention.word)
        }
        _ => false,
    };
    is_host.then(|| Meaning::local_host(Evidence::Certain))
}
