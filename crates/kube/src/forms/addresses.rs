//! The parts of `[POD.]SERVICE[.NAMESPACE[.svc]][:PORT]`.

use super::meaning::{Evidence, Meaning, Site};
use super::non_references::is_under_image_key;
use crate::kinds::is_built_in;
use crate::mentions::{
    Mention, ends_value, ends_with_any_case, head, is_digits, is_name_char, is_namespace_variable,
    is_word_char, tail, variable_at_start,
};
use crate::pods::stateful_set_of;

const SERVICE: &[&str] = &["Service"];

/// The labels of a host name that follow a word, and the text after them.
struct DnsLabels<'a> {
    /// Each is a word or a variable.
    labels: Vec<&'a str>,
    rest: &'a str,
}

impl<'a> DnsLabels<'a> {
    fn at_start(text: &'a str) -> Self {
        const MOST_LABELS: usize = 8;
        let mut labels = Vec::new();
        let mut rest = text;
        while labels.len() < MOST_LABELS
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

/// None for a variable, which mostly holds the pod's own namespace.
fn literal(label: &str) -> Option<&str> {
    label.starts_with(is_word_char).then_some(label)
}

fn label_before<'a>(mention: &Mention<'a>) -> Option<&'a str> {
    Some(tail(mention.before.strip_suffix('.')?, is_word_char))
}

/// Whether a `/` stands before the word in its path or URL, so that no host can be there.
fn is_in_path(mention: &Mention<'_>) -> bool {
    let token = tail(mention.before, |character| {
        !character.is_whitespace() && !"\"',;=".contains(character)
    });
    token
        .rsplit("//")
        .next()
        .is_some_and(|rest| rest.contains('/'))
}

/// Whether the end of a text may stand for a pod: `db-0`, a variable, `*`, or `_tcp`.
fn ends_with_pod(text: &str) -> bool {
    let label = tail(text, is_word_char);
    stateful_set_of(label).is_some()
        || label.starts_with('_')
        || text.ends_with([')', '}', '*'])
        || text[..text.len() - label.len()].ends_with(['$', '%'])
}

/// Whether `SERVICE.NAMESPACE` here is more likely a public domain, such as `web.shop`. `before`
/// is the text before the Service.
fn is_public(site: &Site<'_>, before: &str) -> bool {
    let is_for_clients = matches!(
        site.identity.kind(),
        "Ingress" | "Route" | "HTTPRoute" | "Gateway"
    ) && site
        .trail
        .keys()
        .next_back()
        .is_some_and(|key| key.starts_with("host"));
    let is_mail = before.ends_with('@') && !tail(before, |next| next != ' ').contains(':');
    is_for_clients
        || is_mail
        || before
            .strip_suffix('.')
            .is_some_and(|rest| !ends_with_pod(rest))
}

/// Whether a host name can start here, unlike after `/` in a path or `.` in a longer name.
fn starts_host(mention: &Mention<'_>) -> bool {
    mention.before.ends_with("//") || !mention.before.ends_with(['/', '.', '-'])
}

pub fn namespace_of_full<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let mention = &site.mention;
    if mention.next_label() != "svc" && !mention.after.starts_with(".pod.cluster.local") {
        return None;
    }
    let service = label_before(mention).unwrap_or_default();
    Some(Meaning::namespace_of(SERVICE, service, Evidence::Certain))
}

pub fn namespace_of_short<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let mention = &site.mention;
    let service = label_before(mention)?;
    let is_last = mention.next_label().is_empty() && !mention.after.starts_with('-');
    let before_service = &mention.before[..mention.before.len() - service.len() - 1];
    let is_file = is_in_path(mention) && mention.is_in_path_or_domain();
    (is_last && !is_file && !is_public(site, before_service))
        .then(|| Meaning::namespace_of(SERVICE, service, Evidence::IfPresent))
}

pub fn service_of_full<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let DnsLabels { labels, .. } = DnsLabels::at_start(site.mention.after);
    let [namespace, "svc", ref domain @ ..] = labels[..] else {
        return None;
    };
    // `hook.shop.svc.tls` is the name of a Secret or a file.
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

pub fn service_of_short<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let DnsLabels { labels, .. } = DnsLabels::at_start(site.mention.after);
    let (namespace, domain) = labels.split_first()?;
    // The cluster's domain may come from a variable.
    let is_last = domain.iter().all(|label| literal(label).is_none());
    if !is_last || is_in_path(&site.mention) || is_public(site, site.mention.before) {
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

/// The word is what stands before `-0`, or before `-` and a placeholder for the number.
pub fn pod<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let after_hyphen = site.mention.after.strip_prefix('-')?;
    let ordinal = variable_at_start(after_hyphen).unwrap_or(head(after_hyphen, is_word_char));
    let DnsLabels { labels, .. } = DnsLabels::at_start(&after_hyphen[ordinal.len()..]);
    Some(Meaning::Pod {
        service: labels.first().copied().and_then(literal),
        namespace: labels.get(1).copied().and_then(literal),
    })
}

pub fn service_after_pod<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let Mention { before, after, .. } = site.mention;
    let before_dot = before.strip_suffix('.')?;
    if !ends_with_pod(before_dot)
        || !site.mention.next_label().is_empty()
        || is_in_path(&site.mention)
    {
        return None;
    }
    // Nothing else tells `*.db` and `$NAME.db` from files.
    let is_host = after.starts_with(':')
        || tail(before, |character| !character.is_whitespace()).contains("//")
        || site.trail.key(1) == "dnsNames";
    Some(match stateful_set_of(tail(before_dot, is_word_char)) {
        _ if is_host => Meaning::local_host(Evidence::Certain),
        Some(stateful_set) => Meaning::HostAfterPodOf(stateful_set),
        None => Meaning::local_host(Evidence::Weak),
    })
}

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
            // In `redis://user:1234@host` it is a password.
            if !is_number || after_colon[port.len()..].starts_with('@') {
                return Some(Meaning::local_host(Evidence::Weak));
            }
            port
        }
        None if rest.starts_with('@') => return None,
        // nginx may have an `upstream` of that name.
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

/// `redis` in `redis://` and in `redis://user:password@`.
fn scheme_before_host(before: &str) -> Option<&str> {
    let url = tail(before, |character| !character.is_whitespace());
    let (up_to_scheme, user) = url.rsplit_once("://")?;
    let is_at_host = user.is_empty() || (user.ends_with('@') && !user.contains('/'));
    is_at_host.then(|| tail(up_to_scheme, |character| character.is_ascii_alphanumeric()))
}

/// The port that a URL with this scheme and no port goes to.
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
    // RabbitMQ's virtual hosts are no addresses, and Ghost is a program.
    let is_other = stem.ends_with("virtual")
        || ends_with_any_case(setting, "vhost")
        || tail(setting, char::is_alphabetic).eq_ignore_ascii_case("ghost");
    let is_label = site.trail.key(1) == "labels" || site.trail.key(1) == "matchLabels";
    (!is_other && !is_label && ends_value(site.mention.after))
        .then(|| Meaning::local_host(Evidence::Certain))
}

pub fn certificate_name<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    if site.identity.kind() != "Certificate" || !site.mention.is_whole_value() {
        return None;
    }
    let is_host = match (site.trail.key(0), site.trail.key(1)) {
        ("", "dnsNames") => true,
        // In a client's certificate it is a user.
        ("commonName", _) => {
            let mut hosts = site.trail.parent(0).get("dnsNames").items();
            hosts.any(|host| host.raw_text() == site.mention.word)
        }
        _ => false,
    };
    is_host.then(|| Meaning::local_host(Evidence::Certain))
}
