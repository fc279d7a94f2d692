//! Walks the strings of a resource that may mention another resource, and classifies their fields.
//!
//! The `namespace`, `rename` and `images` steps use [`visit`] to search values such as
//! `--server=db.shop.svc`. The other functions look at a value's `Trail` (its path from the root,
//! with the parent values) to tell, for example, that the `name` of a container is not a reference.

use aho_corasick::AhoCorasick;
use krm_yaml::{SegmentRef, Trail, Value};

use super::mentions::ends_with_any_case;
use super::object::Object;
use super::{annotations, base64, certificates};

/// Which scalars to visit.
#[derive(Clone, Copy)]
pub enum Texts<'f> {
    All,
    /// Only those that contain one of the searcher's patterns. Whole subtrees are ruled out by
    /// searching their source text, without walking them.
    Containing(&'f AhoCorasick),
}

/// Visits the scalars that a person or a chart wrote. It skips the top-level `apiVersion` and
/// `kind`, `managedFields`, the bookkeeping annotations of tools, and a CRD's `spec` apart from
/// `conversion`.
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

/// Like [`visit`], but for a base64 value the callback also receives the decoded text. Base64
/// values that do not decode to UTF-8 are skipped.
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

/// Whether a resource may hold names that a search of its source text would miss, because they are
/// in base64 or in a certificate.
pub fn has_encoded_text(object: Object<'_>) -> bool {
    let is_certificate = |(_, value): (_, Value<'_>)| certificates::is_in(value.raw_text());
    object.identity.is_secret()
        || (object.identity.kind() == "ConfigMap"
            && (object.root.get("binaryData").exists()
                || object.root.get("data").entries().any(is_certificate)))
}

/// The name of the variable or flag whose whole value is the string at `trail`. That is the `name`
/// of an `env` entry, the key in a ConfigMap or Secret, or a flag in the previous item of `args`.
pub fn setting_name<'a>(trail: &Trail<'a>) -> Option<&'a str> {
    let link = trail.crumbs().last()?;
    match link.segment {
        SegmentRef::Key("value") => link.parent.get("name").text(),
        SegmentRef::Key(key)
            if trail.crumbs().len() == 2 && matches!(trail.key(1), "data" | "stringData") =>
        {
            Some(key)
        }
        SegmentRef::Index(index) if matches!(trail.key(1), "args" | "command" | "extraArgs") => {
            let previous = link.parent.index(index.checked_sub(1)?).text()?;
            (previous.starts_with('-') && !previous.contains('=')).then_some(previous)
        }
        _ => None,
    }
}

/// Whether the field at `trail` holds a name, a label, a selector, an image or an API group. Such a
/// value is an identifier, not free text in which to look for references.
pub fn is_naming_field(trail: &Trail<'_>) -> bool {
    let mut keys = trail.keys().rev();
    let own_key = keys.next().unwrap_or_default();
    // Users choose the keys of these maps, so a key says nothing about its value.
    let is_free_form = matches!(trail.key(1), "data" | "stringData" | "annotations");
    (!is_free_form && (holds_name(own_key) || holds_labels(own_key)))
        || own_key.starts_with("kubectl.kubernetes.io/default-")
        || keys.any(holds_labels)
}

/// Whether a naming field (see [`is_naming_field`]) of a custom resource may hold the name of
/// another resource, rather than a label or the name of one of its own parts, such as a port.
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
    let [own_key, parent_key, grandparent_key] = [(); 3].map(|()| keys.next().unwrap_or_default());
    let is_own_part = match own_key {
        "name" if parent_key == "metadata" => matches!(grandparent_key, "" | "template"),
        "name" => LISTS_OF_PARTS
            .iter()
            .any(|list| ends_with_any_case(parent_key, list)),
        _ => KEYS_FOR_PARTS.contains(&own_key),
    };
    !is_own_part && !trail.keys().any(holds_labels)
}

fn holds_labels(key: &str) -> bool {
    ends_with_any_case(key, "labels") || ends_with_any_case(key, "selector")
}

/// Whether a field with this key holds an identifier. Host names are excluded, because they can
/// contain the name of a Service or a namespace.
fn holds_name(key: &str) -> bool {
    const HOST_NAME_KEYS: [&str; 5] = [
        "dnsNames",
        "commonName",
        "serverName",
        "externalName",
        "hostnames",
    ];
    const ENDINGS: [&str; 5] = ["name", "names", "image", "group", "groups"];
    const OTHER_NAME_KEYS: [&str; 14] = [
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
    !HOST_NAME_KEYS.contains(&key)
        && (ENDINGS.iter().any(|ending| ends_with_any_case(key, ending))
            || OTHER_NAME_KEYS.contains(&key))
}
