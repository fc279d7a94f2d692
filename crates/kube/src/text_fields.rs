//! The fields of a resource in which text may mention another resource, and what such a field is
//! for.

use aho_corasick::AhoCorasick;
use krm_yaml::{SegmentRef, Trail, Value};

use super::mentions::ends_with_any_case;
use super::object::Object;
use super::{annotations, base64, certificates};

/// The scalars to visit.
#[derive(Clone, Copy)]
pub enum Texts<'f> {
    All,
    /// Those in which this finds something. It rules out whole subtrees without a walk.
    Containing(&'f AhoCorasick),
}

/// Visits each scalar that a person or a chart wrote: not CRD schemas, nor tools' bookkeeping.
pub fn visit<'a>(
    object: Object<'a>,
    texts: Texts<'_>,
    mut visit: impl FnMut(&Trail<'a>, Value<'a>),
) {
    let is_crd = object.identity.is_crd();
    object.root.walk(|trail, value| {
        let is_skipped = match trail.crumbs().len() {
            1 => matches!(trail.key(0), "apiVersion" | "kind"),
            2 if is_crd && trail.key(1) == "spec" => trail.key(0) != "conversion",
            2 => trail.key(0) == "managedFields",
            _ => trail.key(1) == "annotations" && annotations::is_bookkeeping(trail.key(0)),
        };
        if is_skipped {
            return false;
        }
        let is_collection = value.is_collection();
        let may_matter = match texts {
            Texts::All => true,
            Texts::Containing(finder) if is_collection => value
                .verbatim_text()
                .is_none_or(|text| finder.is_match(text)),
            Texts::Containing(finder) => finder.is_match(value.raw_text()),
        };
        if may_matter && !is_collection {
            visit(trail, value);
            return false;
        }
        may_matter
    });
}

/// Like `visit`, and gives the text of a value that is in base64. Other bytes are passed over.
pub fn visit_decoded<'a>(
    object: Object<'a>,
    texts: Texts<'_>,
    mut visit_text: impl FnMut(&Trail<'a>, Value<'a>, Option<&str>),
) {
    visit(object, texts, |trail, value| {
        if trail.crumbs().len() != 2 || !object.is_base64_field(trail.key(1)) {
            visit_text(trail, value, None);
        } else if let Some(decoded) = base64::decode(value.raw_text()) {
            visit_text(trail, value, Some(&decoded));
        }
    });
}

/// Whether a resource may hold words that a search of its text would miss: in base64, or in a
/// certificate.
pub fn has_opaque_text(object: Object<'_>) -> bool {
    let is_certificate = |(_, value): (_, Value<'_>)| certificates::is_in(value.raw_text());
    object.identity.is_secret()
        || (object.identity.kind() == "ConfigMap"
            && (object.root.get("binaryData").exists()
                || object.root.get("data").entries().any(is_certificate)))
}

/// The variable or flag whose value is this whole string: an `env` entry, a key of a ConfigMap, or
/// the argument before.
pub fn setting_name<'a>(trail: &Trail<'a>) -> Option<&'a str> {
    let crumb = trail.crumbs().last()?;
    match crumb.segment {
        SegmentRef::Key("value") => crumb.parent.get("name").text(),
        SegmentRef::Key(key)
            if trail.crumbs().len() == 2 && matches!(trail.key(1), "data" | "stringData") =>
        {
            Some(key)
        }
        SegmentRef::Index(index) if matches!(trail.key(1), "args" | "command" | "extraArgs") => {
            let previous = crumb.parent.index(index.checked_sub(1)?).text()?;
            (previous.starts_with('-') && !previous.contains('=')).then_some(previous)
        }
        _ => None,
    }
}

/// Whether a field holds a name, a label, a selector, an image or an API group, where a word is no
/// reference.
pub fn is_naming_field(trail: &Trail<'_>) -> bool {
    let mut keys = trail.keys().rev();
    let own_key = keys.next().unwrap_or_default();
    // The keys of these maps are the user's own, and say nothing.
    let is_free_form = matches!(trail.key(1), "data" | "stringData" | "annotations");
    (!is_free_form && (holds_name(own_key) || holds_labels(own_key)))
        || own_key.starts_with("kubectl.kubernetes.io/default-")
        || keys.any(holds_labels)
}

/// Whether a naming field of a custom resource may hold the name of another resource, rather than a
/// label or the name of a part of its own.
pub fn may_name_a_resource(trail: &Trail<'_>) -> bool {
    const LISTS_OF_PARTS: [&str; 10] = [
        "containers",
        "env",
        "groups",
        "params",
        "ports",
        "sidecars",
        "steps",
        "templates",
        "volumeMounts",
        "volumes",
    ];
    const KEYS_FOR_PARTS: [&str; 8] = [
        "container",
        "containerName",
        "jobLabel",
        "mountPath",
        "port",
        "portName",
        "protocol",
        "targetPort",
    ];
    let mut keys = trail.keys().rev();
    let [own_key, holder, outer] = [(); 3].map(|()| keys.next().unwrap_or_default());
    let is_own_part = match own_key {
        "name" if holder == "metadata" => matches!(outer, "" | "template"),
        "name" => LISTS_OF_PARTS
            .iter()
            .any(|list| ends_with_any_case(holder, list)),
        _ => KEYS_FOR_PARTS.contains(&own_key),
    };
    !is_own_part && !trail.keys().any(holds_labels)
}

fn holds_labels(key: &str) -> bool {
    ends_with_any_case(key, "labels") || ends_with_any_case(key, "selector")
}

fn holds_name(key: &str) -> bool {
    const HOSTS: [&str; 5] = [
        "dnsNames",
        "commonName",
        "serverName",
        "externalName",
        "hostnames",
    ];
    const ENDINGS: [&str; 5] = ["name", "names", "image", "group", "groups"];
    const OTHERS: [&str; 14] = [
        "appProtocol",
        "protocol",
        "apiVersion",
        "kind",
        "resources",
        "serviceAccount",
        "port",
        "targetPort",
        "key",
        "container",
        "jobLabel",
        "repository",
        "subPath",
        "mountPath",
    ];
    !HOSTS.contains(&key)
        && (ENDINGS.iter().any(|ending| ends_with_any_case(key, ending)) || OTHERS.contains(&key))
}
