//! Mentions of a namespace inside text: addresses, account names, flags and variables.

use super::Verdict;
use super::moving::Move;
use crate::kube::mentions::{self, Mention, ends_with_any_case, head, is_word_char, tail};
use crate::yaml::Trail;

/// The verdict, if the text around the mention settles what it is.
pub fn certain(trail: &Trail<'_>, mention: &Mention<'_>, moving: &Move<'_>) -> Option<Verdict> {
    address(mention, moving).or_else(|| account(mention, moving)).or_else(|| {
        let is_reference =
            is_setting(trail, mention) || is_qualified_name(trail, mention, moving) || is_in_embedded_config(mention);
        (is_reference && !mentions::is_naming_field(trail)).then_some(Verdict::Follow)
    })
}

pub fn uncertain(trail: &Trail<'_>, mention: &Mention<'_>, moving: &Move<'_>) -> Verdict {
    if mentions::is_naming_field(trail) {
        let names_namespaces = trail.key(1) == "resourceNames"
            && trail.parent(1).get("resources").items().any(|kind| kind.raw_text() == "namespaces");
        // A label stays, but one that is about the namespace is worth a look.
        let is_about_namespace = ends_with_any_case(trail.key(0), "namespace")
            || trail.keys().any(|key| ends_with_any_case(key, "namespaceSelector"));
        return if (is_about_namespace || names_namespaces) && mention.is_whole_value() {
            Verdict::Warn
        } else {
            Verdict::Stay
        };
    }
    let assigned_to = mention.assigned_to().or_else(|| mentions::setting_name(trail));
    let is_account_name = || mention.before.ends_with("/sa/") || mention.token().0.contains("system:serviceaccount:");
    if assigned_to.is_some_and(|name| ends_with_any_case(name, "image"))
        || mention.is_in_path_or_domain()
        || is_account_name()
    {
        return Verdict::Stay;
    }
    let is_incidental = || {
        let (before, after) = mention.token();
        let path_before = before.split_once("//").map_or(before, |(_, rest)| rest);
        let is_in_path = path_before.contains('/') && !before.ends_with("namespaces/")
            || after.matches('/').count() > 1 && before.is_empty();
        let is_name_or_label = mention
            .assigned_to()
            .is_some_and(|name| ends_with_any_case(name, "name") && !name.starts_with('-') || name == "job");
        is_in_path || is_name_or_label || mention.line_before().trim_start().starts_with('#')
    };
    if is_incidental() && moving.is_common_word(mention.word) { Verdict::Unlikely } else { Verdict::Warn }
}

/// `X.OLD.svc`, and `SERVICE.OLD` where the host name ends there.
fn address(mention: &Mention<'_>, moving: &Move<'_>) -> Option<Verdict> {
    let service = mention.before.strip_suffix('.').map(|before| tail(before, is_word_char));
    let next_label = mention.after.strip_prefix('.').map(|after| head(after, is_word_char)).unwrap_or_default();
    let old = mention.word;
    if old == "default" && (service == Some("kubernetes") || mention.after.starts_with(";kubernetes")) {
        return Some(Verdict::Stay);
    }
    let is_ours = service.is_some_and(|service| moving.is_moved("Service", service, old));
    let is_pod = next_label == "pod" && mention.after.starts_with(".pod.cluster.local");
    if next_label == "svc" || is_pod {
        let is_left = service.is_some_and(|service| moving.is_left_behind("Service", service, old));
        return Some(if is_left {
            Verdict::Stay
        } else if is_ours || !Move::is_shared(old) {
            Verdict::Follow
        } else {
            Verdict::Warn
        });
    }
    let is_file = mention.token().0.starts_with('/') && !mention.token().0.starts_with("//");
    (is_ours && next_label.is_empty() && !is_file).then_some(Verdict::Follow)
}

/// A service account as a user name, a group, or a SPIFFE identity.
fn account(mention: &Mention<'_>, moving: &Move<'_>) -> Option<Verdict> {
    let name = [("system:serviceaccount:", ":"), ("/ns/", "/sa/"), ("system:serviceaccounts:", "")]
        .into_iter()
        .find_map(|(before, after)| mention.after.strip_prefix(after).filter(|_| mention.before.ends_with(before)))?;
    let is_left = moving.is_left_behind("ServiceAccount", head(name, |c| is_word_char(c) || c == '.'), mention.word);
    Some(if is_left { Verdict::Stay } else { Verdict::Follow })
}

fn ends_value(after: &str) -> bool {
    after.chars().next().is_none_or(|next| next.is_whitespace() || "\"'\\,;)]}&|".contains(next))
}

/// The value of a flag, variable or label matcher whose name ends in `namespace`, or an item of such a list.
fn is_setting(trail: &Trail<'_>, mention: &Mention<'_>) -> bool {
    let earlier_items = if mention.before.ends_with([',', '|']) {
        tail(mention.before, |c| is_word_char(c) || matches!(c, ',' | '|'))
    } else {
        ""
    };
    let value = Mention { before: &mention.before[..mention.before.len() - earlier_items.len()], ..*mention };
    let name = if value.before.is_empty() { mentions::setting_name(trail) } else { value.assigned_to() };
    let is_kubectl =
        || mention.line_before().contains("kubectl") || trail.parent(0).index(0).raw_text().ends_with("kubectl");
    let is_prose = || {
        value.before.ends_with(": ")
            && mention.after.strip_prefix(' ').is_some_and(|rest| rest.starts_with(char::is_alphabetic))
    };
    name.is_some_and(|name| {
        ends_with_any_case(name, "namespace") || ends_with_any_case(name, "namespaces") || name == "-n" && is_kubectl()
    }) && ends_value(mention.after)
        && !is_prose()
}

/// `--flag=OLD/NAME`, for a resource that moved.
fn is_qualified_name(trail: &Trail<'_>, mention: &Mention<'_>, moving: &Move<'_>) -> bool {
    let Some(rest) = mention.after.strip_prefix('/') else { return false };
    let name = head(rest, |c| is_word_char(c) || c == '.');
    let flag = if mention.before.is_empty() { mentions::setting_name(trail) } else { mention.assigned_to() };
    flag.is_some_and(|flag| flag.starts_with('-') && !ends_with_any_case(flag, "image"))
        && ends_value(&rest[name.len()..])
        && moving.is_moved("", name, mention.word)
}

/// In a YAML file held in a string: an item of `namespaces`, or the regex of a rule on the namespace label.
fn is_in_embedded_config(mention: &Mention<'_>) -> bool {
    let lead = mention.line_before().trim_start().trim_end_matches(['"', '\'']);
    let rest_of_line = head(mention.after, |c| c != '\n');
    if !rest_of_line.trim_matches(['"', '\'', ' ', '\r']).is_empty() {
        return false;
    }
    let mut above = tail(mention.before, |_| true).lines().rev().skip(1).map(str::trim);
    if lead == "- " {
        let mut keys = above
            .skip_while(|line| line.starts_with("- ") && !line.contains(':'))
            .map(|line| line.trim_start_matches("- "));
        return keys.next().is_some_and(|key| {
            ends_with_any_case(key, "namespaces:") || key == "names:" && keys.take(2).any(|key| key == "namespaces:")
        });
    }
    let is_namespace_label = |line: &str| {
        line.trim_start_matches("- ").starts_with("source_labels:")
            && line.trim_end_matches([']', '"', '\'', ' ']).ends_with("namespace")
            && !line.contains(',')
    };
    // A key of the same rule is on the line above, unless this one starts the rule, or on the line below.
    let below = head(mention.after, |_| true).lines().nth(1).map(str::trim).filter(|line| !line.starts_with("- "));
    lead == "regex: " && above.next().is_some_and(is_namespace_label)
        || lead.trim_start_matches("- ") == "regex: " && below.is_some_and(is_namespace_label)
}
