//! Recognises namespaces and resource names in flags, environment variables, labels and embedded
//! config files, such as `--watch-namespaces=a,shop`.
//!
//! The functions that return a [`Meaning`] are forms that `list.rs` tries on a name found in a
//! string. They return `None` if the text does not have their form. The examples put the name in
//! angle brackets.

use krm_yaml::Trail;

use super::meaning::{Evidence, Meaning, Site};
use crate::mentions::{
    Mention, ends_value, ends_with_any_case, head, is_name_char, is_namespace_variable, tail,
};
use crate::text_fields::is_naming_field;

/// Whether the label with this key always holds the name of a namespace. Only the end of the key is
/// compared, because Cilium adds a prefix.
pub fn is_namespace_label(key: &str) -> bool {
    key.ends_with("kubernetes.io/metadata.name") || key.ends_with("io.kubernetes.pod.namespace")
}

/// The key of the label whose value is at `trail`, in a map of labels or in `matchExpressions`.
fn label_key<'a>(trail: &Trail<'a>) -> &'a str {
    match (trail.key(0), trail.key(1)) {
        ("", "values") => trail.parent(1).get("key").raw_text(),
        (key, _) => key,
    }
}

/// The StatefulSet in `statefulset.kubernetes.io/pod-name: <db>-0`.
pub fn pod_name_label<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let is_label = label_key(site.trail) == "statefulset.kubernetes.io/pod-name";
    (is_label && site.mention.after.starts_with('-')).then_some(Meaning::Name {
        kinds: &["StatefulSet"],
        namespace: None,
        evidence: Evidence::Certain,
    })
}

/// A namespace as the value of kubectl's `-n`, or of a flag, variable or label matcher whose name
/// ends in `namespace` or `namespaces`. It may be a list item: `--watch-namespaces=a,<shop>`.
pub fn namespace_setting<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let Site { trail, mention, .. } = site;
    let value = site.at_start_of_list();
    let is_for_namespace = match value.setting()? {
        "-n" => {
            mention.line_before().contains("kubectl")
                || trail.parent(0).index(0).raw_text().ends_with("kubectl")
        }
        name => ends_with_any_case(name, "namespace") || ends_with_any_case(name, "namespaces"),
    };
    // Rule out sentences such as "the namespace: shop is gone".
    let is_prose = value.mention.before.ends_with(": ")
        && mention
            .after
            .strip_prefix(' ')
            .is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    (is_for_namespace && ends_value(mention.after) && !is_prose && !is_naming_field(trail))
        .then(|| Meaning::namespace(Evidence::Certain))
}

/// A namespace in one of Calico's selectors, which are strings:
/// `namespaceSelector: projectcalico.org/name == '<shop>'`.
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

/// A possible namespace: the whole value of a field or label whose key suggests namespaces, such as
/// `control-plane-ns: <shop>`, or one of the `resourceNames` in an RBAC rule for namespaces.
pub fn namespace_related_field<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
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

/// The namespace in a flag whose value is `NAMESPACE/NAME`, such as `--publish=<shop>/edge`,
/// provided that the named resource exists.
pub fn qualified_flag<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let rest = site.mention.after.strip_prefix('/')?;
    let name = head(rest, is_name_char);
    let is_flag = site.setting()?.starts_with('-');
    (is_flag && ends_value(&rest[name.len()..]) && !is_naming_field(site.trail))
        .then(|| Meaning::namespace_of(&[], name, Evidence::IfPresent))
}

/// A namespace in a YAML file held in a string, such as a Prometheus config: an item of
/// `namespaces`, or the `regex` of a relabelling rule on the namespace label.
pub fn embedded_namespace<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    (is_in_embedded_config(&site.mention) && !is_naming_field(site.trail))
        .then(|| Meaning::namespace(Evidence::Certain))
}

/// The check behind [`embedded_namespace`]. It looks at nearby lines, and does not parse the YAML.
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
    // The line below belongs to the same rule, unless it starts a new list item.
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

/// Whether a block list item is under `namespaces:`, or under `names:` within `namespaces:`.
/// `lines_above` are trimmed, with the nearest line first.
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

/// Whether a line selects only the namespace label: `source_labels: [__meta_kubernetes_namespace]`.
fn is_on_namespace_label(line: &str) -> bool {
    line.trim_start_matches("- ").starts_with("source_labels:")
        && line
            .trim_end_matches([']', '"', '\'', ' '])
            .ends_with("namespace")
        && !line.contains(',')
}

/// The Service part of a variable that the kubelet sets: `CACHE` in `CACHE_SERVICE_HOST`,
/// `CACHE_SERVICE_PORT_HTTP` and `CACHE_PORT_6379_TCP`.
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

/// The Service in `$(<CACHE>_SERVICE_HOST)`. This only checks for the `_`, and relies on the caller
/// to find such variables with [`service_of_variable`].
pub fn service_variable<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    // The evidence is weak, because the pod may define a variable of that name itself.
    site.mention
        .after
        .starts_with('_')
        .then_some(Meaning::Name {
            kinds: &["Service"],
            namespace: None,
            evidence: Evidence::Weak,
        })
}

/// Possibly the name of a resource, whose kind is not known.
const ANY_NAME: Meaning<'static> = Meaning::Name {
    kinds: &[],
    namespace: None,
    evidence: Evidence::Weak,
};

/// The name in `$(POD_NAMESPACE)/<edge>`.
pub fn name_after_namespace<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let before_slash = site.mention.before.strip_suffix('/')?;
    let word = tail(before_slash, |character| {
        !matches!(character, ' ' | '=' | '/')
    });
    is_namespace_variable(&word[word.rfind('$')?..]).then_some(ANY_NAME)
}

/// The name in `/api/v1/namespaces/shop/secrets/<login>`.
pub fn name_in_api_path<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let before = site.mention.before.strip_suffix('/')?;
    let resource = tail(before, |character| character != '/');
    let is_in_api = tail(before, |character| character != '\n').contains("/namespaces/");
    (resource.ends_with('s') && is_in_api).then_some(ANY_NAME)
}

/// The name in `deployment.apps/<web>`.
pub fn name_after_kind<'a>(site: &Site<'a>) -> Option<Meaning<'a>> {
    let before = site.mention.in_token().before.strip_suffix('/')?;
    let (_, group) = before.split_once('.').filter(|_| !before.contains('/'))?;
    let is_kind =
        matches!(group, "apps" | "batch") || site.mention.line_before().contains("kubectl");
    is_kind.then_some(ANY_NAME)
}

/// The name in `/etc/prometheus/secrets/<etcd>/ca.crt`. Operators mount each Secret or ConfigMap
/// that they are given in a folder named after it.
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
