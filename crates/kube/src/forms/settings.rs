//! Flags, variables, labels and config files that are for a namespace or a name.

use krm_yaml::Trail;

use super::meaning::{Evidence, Meaning, Site};
use crate::mentions::{
    Mention, ends_value, ends_with_any_case, head, is_name_char, is_namespace_variable, tail,
};
use crate::text_fields::is_naming_field;

/// Whether a label always holds the name of a namespace. Cilium puts a prefix before these.
pub fn is_namespace_label(key: &str) -> bool {
    key.ends_with("kubernetes.io/metadata.name") || key.ends_with("io.kubernetes.pod.namespace")
}

/// The key of the label whose value this is, in a map or in an expression.
fn label_key<'a>(trail: &Trail<'a>) -> &'a str {
    match (trail.key(0), trail.key(1)) {
        ("", "values") => trail.parent(1).get("key").raw_text(),
        (key, _) => key,
    }
}

pub fn pod_name_label<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let is_label = label_key(site.trail) == "statefulset.kubernetes.io/pod-name";
    (is_label && site.mention.after.starts_with('-')).then_some(Meaning::Name {
        kinds: &["StatefulSet"],
        namespace: None,
        evidence: Evidence::Certain,
    })
}

/// The value of a flag, variable or label matcher whose name ends in `namespace`, or an item of
/// such a list.
pub fn namespace<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let Site { trail, mention, .. } = site;
    let value = site.at_start_of_list();
    let is_for_namespace = match value.setting()? {
        "-n" => {
            mention.line_before().contains("kubectl")
                || trail.parent(0).index(0).raw_text().ends_with("kubectl")
        }
        name => ends_with_any_case(name, "namespace") || ends_with_any_case(name, "namespaces"),
    };
    // As in "the namespace: shop is gone".
    let is_prose = value.mention.before.ends_with(": ")
        && mention
            .after
            .strip_prefix(' ')
            .is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    (is_for_namespace && ends_value(mention.after) && !is_prose && !is_naming_field(trail))
        .then(|| Meaning::namespace(Evidence::Certain))
}

/// Calico writes selectors as text.
pub fn selector_expression<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let key = site.trail.key(0);
    let before = site.mention.line_before();
    if !ends_with_any_case(key, "selector") || !before.ends_with(['"', '\'']) {
        return None;
    }
    let term = before.rsplit(['&', '|', '(']).next()?;
    let label = term.split_whitespace().next()?.split(['=', '!']).next()?;
    let is_for_namespaces = ends_with_any_case(key, "namespaceSelector");
    let holds_name = is_namespace_label(label)
        || label == "projectcalico.org/namespace"
        || (label == "projectcalico.org/name" && is_for_namespaces);
    let is_comparison = ["==", "!=", " in "].iter().any(|sign| term.contains(sign));
    if holds_name && is_comparison {
        Some(Meaning::namespace(Evidence::Certain))
    } else {
        (holds_name || is_for_namespaces).then(|| Meaning::namespace(Evidence::Weak))
    }
}

pub fn about_namespaces<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let trail = site.trail;
    let key = label_key(trail);
    let mut rbac_resources = trail.parent(1).get("resources").items();
    let is_about_namespaces = (trail.key(1) == "resourceNames"
        && rbac_resources.any(|resource| resource.raw_text() == "namespaces"))
        || ends_with_any_case(key, "namespace")
        || key.ends_with("-ns")
        || key.contains(".namespace.labels.")
        || is_namespace_label(key)
        || (key.is_empty() && ends_with_any_case(trail.key(1), "namespaces"))
        || trail
            .keys()
            .any(|key| ends_with_any_case(key, "namespaceSelector"));
    (is_about_namespaces && site.mention.is_whole_value())
        .then(|| Meaning::namespace(Evidence::Weak))
}

pub fn qualified_flag<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let rest = site.mention.after.strip_prefix('/')?;
    let name = head(rest, is_name_char);
    let is_flag = site.setting()?.starts_with('-');
    (is_flag && ends_value(&rest[name.len()..]) && !is_naming_field(site.trail))
        .then(|| Meaning::namespace_of(&[], name, Evidence::IfPresent))
}

/// In a YAML file held in a string: an item of `namespaces`, or the regex of a rule on the
/// namespace label.
pub fn embedded_namespace<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    (is_in_embedded_config(&site.mention) && !is_naming_field(site.trail))
        .then(|| Meaning::namespace(Evidence::Certain))
}

fn is_in_embedded_config(mention: &Mention<'_>) -> bool {
    let rest_of_line = head(mention.after, |character| character != '\n');
    if !rest_of_line.trim_matches(['"', '\'', ' ', '\r']).is_empty() {
        return false;
    }
    let mut lines_above = tail(mention.before, |_| true)
        .lines()
        .rev()
        .skip(1)
        .map(str::trim);
    let line_below = head(mention.after, |_| true).lines().nth(1).map(str::trim);
    // A key of the same rule is on the line below, unless that starts the next rule.
    let has_label_below =
        line_below.is_some_and(|line| !line.starts_with("- ") && is_on_namespace_label(line));
    match mention
        .line_before()
        .trim_start()
        .trim_end_matches(['"', '\''])
    {
        "- " => is_in_namespaces_list(lines_above),
        "regex: " => has_label_below || lines_above.next().is_some_and(is_on_namespace_label),
        "- regex: " => has_label_below,
        _ => false,
    }
}

/// `namespaces: [OLD]` or `namespaces: {names: [OLD]}`, in block style.
fn is_in_namespaces_list<'a>(lines_above: impl Iterator<Item = &'a str>) -> bool {
    let is_other_item = |line: &&str| line.starts_with("- ") && !line.contains(':');
    let mut keys = lines_above
        .skip_while(is_other_item)
        .map(|line| line.trim_start_matches("- "));
    match keys.next() {
        Some("names:") => keys.take(2).any(|key| key == "namespaces:"),
        Some(key) => ends_with_any_case(key, "namespaces:"),
        None => false,
    }
}

/// `source_labels: [__meta_kubernetes_namespace]`
fn is_on_namespace_label(line: &str) -> bool {
    line.trim_start_matches("- ").starts_with("source_labels:")
        && line
            .trim_end_matches([']', '"', '\'', ' '])
            .ends_with("namespace")
        && !line.contains(',')
}

/// `CACHE` in `CACHE_SERVICE_HOST`, `CACHE_SERVICE_PORT_HTTP` and `CACHE_PORT_6379_TCP`.
pub fn service_of_variable(variable: &str) -> Option<&str> {
    let has_port_number = |rest: &str| rest.starts_with(|next: char| next.is_ascii_digit());
    match (
        variable.rsplit_once("_SERVICE_"),
        variable.split_once("_PORT_"),
    ) {
        (Some((service, rest)), _) if rest == "HOST" || rest.starts_with("PORT") => Some(service),
        (_, Some((service, rest))) if has_port_number(rest) => Some(service),
        _ => None,
    }
}

pub fn service_variable<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    // The pod may set a variable of that name itself.
    site.mention
        .after
        .starts_with('_')
        .then_some(Meaning::Name {
            kinds: &["Service"],
            namespace: None,
            evidence: Evidence::Weak,
        })
}

const ANY_NAME: Meaning<'static> = Meaning::Name {
    kinds: &[],
    namespace: None,
    evidence: Evidence::Weak,
};

pub fn name_after_namespace<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let before_slash = site.mention.before.strip_suffix('/')?;
    let word = tail(before_slash, |character| {
        !matches!(character, ' ' | '=' | '/')
    });
    is_namespace_variable(&word[word.rfind('$')?..]).then_some(ANY_NAME)
}

pub fn name_in_api_path<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let before = site.mention.before.strip_suffix('/')?;
    let resource = tail(before, |character| character != '/');
    let is_in_api = tail(before, |character| character != '\n').contains("/namespaces/");
    (resource.ends_with('s') && is_in_api).then_some(ANY_NAME)
}

pub fn name_after_kind<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let before = site.mention.in_token().before.strip_suffix('/')?;
    let (_, group) = before.split_once('.').filter(|_| !before.contains('/'))?;
    let is_kind =
        matches!(group, "apps" | "batch") || site.mention.line_before().contains("kubectl");
    is_kind.then_some(ANY_NAME)
}

/// Operators mount the Secrets and ConfigMaps that they are given in folders of those names.
pub fn mounted_name<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let folder = site.mention.before.strip_suffix('/')?;
    let is_for_mounts = ["/secrets", "/configmaps", "/userconfig"]
        .iter()
        .any(|name| folder.ends_with(name));
    (is_for_mounts && site.mention.next_label().is_empty()).then_some(Meaning::Name {
        kinds: &["Secret", "ConfigMap"],
        namespace: None,
        evidence: Evidence::Weak,
    })
}
