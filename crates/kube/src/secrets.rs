//! Decides which fields are secret. Messages, reports, diffs and file permissions all use this
//! rule.
//!
//! Everything in a Secret is secret except its name, namespace, labels and type. A Secret can be
//! the resource itself, a map nested in another resource (as in a Template's `objects`), or a
//! manifest inside a string (as in a ConfigMap that seeds another cluster). [`SecretScope`] is the
//! entry point for searching a resource.

use std::borrow::Cow;
use std::sync::LazyLock;

use krm_yaml::{Document, Segment, SourceText, Value};
use regex::Regex;

use super::object::Object;
use super::{annotations, base64};

/// The keys of a Secret that hold its values.
pub const CONTENT_KEYS: [&str; 2] = ["data", "stringData"];

/// A string may hold a manifest whose strings hold more manifests. This many levels are parsed.
const MAX_STRING_DEPTH: usize = 4;

/// Whether a resource holds Secret values: its own, or those of a Secret that is nested in it or
/// written inside one of its strings. For most resources this is one search of their text.
pub fn holds_values(object: Object<'_>) -> bool {
    SecretScope::from(object).holds_values()
}

/// A resource, or any other value, to be searched for Secrets.
#[derive(Clone, Copy)]
pub struct SecretScope<'a> {
    root: Value<'a>,
    /// Whether `root` is itself a Secret. An item of a `SecretList` is one without having a `kind`.
    is_secret: bool,
    /// How many strings `root` is nested in. Zero for an ordinary resource.
    depth: usize,
}

/// A part of a resource that holds Secret values.
pub enum SecretPlace<'a> {
    /// The map of a Secret, which may be the resource itself.
    Secret(Value<'a>),
    /// A string with a Secret's manifest in it.
    String(EmbeddedText<'a>),
}

/// A string that contains the manifest of a Secret.
pub struct EmbeddedText<'a> {
    /// The YAML scalar that holds the text.
    pub string: Value<'a>,
    /// The string's text, decoded if it is under `binaryData`.
    pub text: Cow<'a, str>,
    /// The parsed text. `None` if it is nested too deeply or is not plain YAML or JSON, as with a
    /// template or a shell script. The whole text is then secret.
    pub documents: Option<Vec<Document>>,
    /// How many strings the documents are nested in, including this one.
    depth: usize,
}

impl<'a> From<Object<'a>> for SecretScope<'a> {
    fn from(object: Object<'a>) -> Self {
        Self::new(object.root, object.identity.is_secret())
    }
}

impl<'a> SecretScope<'a> {
    /// `is_secret` says that the root is known to be a Secret, whatever fields it has.
    pub fn new(root: Value<'a>, is_secret: bool) -> Self {
        Self {
            root,
            is_secret,
            depth: 0,
        }
    }

    /// For a whole document, which is a Secret if its own `kind` and `apiVersion` say so.
    pub fn of_document(root: Value<'a>) -> Self {
        let is_core = matches!(root.get("apiVersion").raw_text(), "" | "v1");
        Self::new(root, is_core && has_kind(root, "Secret"))
    }

    /// Whether any Secret in this scope has values. An empty Secret has nothing to hide.
    pub fn holds_values(self) -> bool {
        self.places().iter().any(|place| match place {
            SecretPlace::Secret(secret) => has_values(*secret),
            SecretPlace::String(_) => true,
        })
    }

    /// Whether the value at `field`, or a part of that value, is secret.
    pub fn is_secret_field(self, field: &[Segment]) -> bool {
        let (mut value, mut is_secret) = (self.root, self.is_secret);
        let mut grandparent = Value::MISSING;
        for (depth, segment) in field.iter().enumerate() {
            if is_secret || is_nested_secret(value) {
                return !is_public(&field[depth..]);
            }
            is_secret = value.is_seq() && is_secret_list(grandparent);
            (grandparent, value) = (value, value.child(segment));
        }
        let key_above = field.iter().rev().nth(1).and_then(Segment::key);
        let mut search = SecretSearch::at_depth(self.depth);
        if key_above == Some("binaryData") {
            search.visit_encoded(value);
        } else {
            search.visit(value, Value::MISSING);
        }
        is_secret || !search.found.is_empty()
    }

    /// The outermost Secrets, and the strings that contain Secrets.
    pub fn places(self) -> Vec<SecretPlace<'a>> {
        self.places_changed_since(Value::MISSING)
    }

    /// Like [`Self::places`], but skips the parts that are still shared with `before`, the same
    /// value before an edit.
    pub fn places_changed_since(self, before: Value<'a>) -> Vec<SecretPlace<'a>> {
        if self.is_secret {
            return vec![SecretPlace::Secret(self.root)];
        }
        let mut search = SecretSearch::at_depth(self.depth);
        search.visit(self.root, before);
        search.found
    }
}

/// Whether a field of a Secret reveals nothing about its values. Annotations are not public,
/// because tools keep copies of the whole Secret there.
pub fn is_public(field: &[Segment]) -> bool {
    match field {
        [first, second, ..] if first.key() == Some("metadata") => {
            matches!(second.key(), Some("name" | "namespace" | "labels"))
        }
        [only] => matches!(
            only.key(),
            Some("type" | "immutable" | "kind" | "apiVersion")
        ),
        _ => false,
    }
}

/// Whether a map is a Secret, and not just a reference to one such as `{kind: Secret, name: db}`.
pub fn is_nested_secret(map: Value<'_>) -> bool {
    has_kind(map, "Secret") && CONTENT_KEYS.iter().any(|key| map.get(key).exists())
}

pub fn is_secret_list(map: Value<'_>) -> bool {
    has_kind(map, "SecretList")
}

/// The `literals` from which a config generates Secrets: those of a kustomization's
/// `secretGenerator`, of kustomize's `SecretGenerator` plugin, and of an overlay's `secret`.
pub fn generator_literals(root: Value<'_>) -> Vec<Value<'_>> {
    if root
        .verbatim_text()
        .is_some_and(|text| !text.contains("literals"))
    {
        return Vec::new();
    }
    let mut generators = Vec::new();
    root.walk(|_, value| {
        generators.extend(value.get("secretGenerator").items());
        generators.push(value.get("secret"));
        if has_kind(value, "SecretGenerator") {
            generators.push(value);
        }
        true
    });
    let mut literals = Vec::new();
    for generator in generators {
        generator
            .get("literals")
            .walk_scalars(|_, literal| literals.push(literal));
    }
    literals
}

/// Whether a text that cannot be parsed may hold [`generator_literals`].
pub fn looks_like_secret_generator(text: &str) -> bool {
    let words = ["secretGenerator", "SecretGenerator", "secret:"];
    text.contains("literals") && words.iter().any(|word| text.contains(word))
}

fn has_kind(map: Value<'_>, kind: &str) -> bool {
    map.get("kind").text() == Some(kind)
}

fn has_values(secret: Value<'_>) -> bool {
    let is_filled = |content: Value<'_>| content.has_children() || content.text().is_some();
    CONTENT_KEYS.iter().any(|key| is_filled(secret.get(key)))
        || annotations::of(secret)
            .get(annotations::LAST_APPLIED)
            .exists()
}

/// Whether a text has both `kind: Secret` and a `data` or `stringData` key, in YAML or in JSON that
/// may be escaped.
pub fn looks_like_secret_manifest(text: &str) -> bool {
    static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        // White space, quotes, and their escapes.
        let gap = r#"(?:[\s"'\\]|\\[nrt])*"#;
        let kind = format!(r"(?-u)kind{gap}:{gap}Secret(List)?\b");
        let content = format!(r"(?-u)(\b|\\[nrt])(data|stringData){gap}:");
        [kind, content]
            .iter()
            .flat_map(|text| Regex::new(text))
            .collect()
    });
    text.contains("Secret") && PATTERNS.iter().all(|pattern| pattern.is_match(text))
}

/// A recursive search for the Secrets below one value.
struct SecretSearch<'a> {
    found: Vec<SecretPlace<'a>>,
    /// How many strings the searched value is nested in.
    depth: usize,
}

impl<'a> SecretSearch<'a> {
    fn at_depth(depth: usize) -> Self {
        Self {
            found: Vec::new(),
            depth,
        }
    }

    /// Searches `value`, unless it is unchanged or a quick look at its source text rules out a
    /// Secret. `before` is the value at the same path before an edit, or missing to search
    /// everything.
    fn visit(&mut self, value: Value<'a>, before: Value<'a>) {
        let cannot_hold_secret =
            |text: &str| !text.contains("Secret") && !text.contains("binaryData");
        if !value.is(before) && !value.verbatim_text().is_some_and(cannot_hold_secret) {
            self.descend(value, before);
        }
    }

    /// Searches `value` without the shortcuts of `visit`.
    fn descend(&mut self, value: Value<'a>, before: Value<'a>) {
        if is_nested_secret(value) {
            return self.found.push(SecretPlace::Secret(value));
        }
        if is_secret_list(value) {
            return self
                .found
                .extend(value.get("items").items().map(SecretPlace::Secret));
        }
        if !value.is_collection() {
            return self.visit_text(value, value.raw_text().into());
        }
        // The source text of an unedited value was checked as a whole, so its children need no
        // second check.
        let visit_child = if value.is_parsed() {
            Self::descend
        } else {
            Self::visit
        };
        for (key, child) in value.entries() {
            if key == "binaryData" {
                for (_, encoded) in child.entries() {
                    self.visit_encoded(encoded);
                }
            } else {
                visit_child(self, child, before.get(key));
            }
        }
        let mut items_before = before.items();
        for item in value.items() {
            visit_child(self, item, items_before.next().unwrap_or(Value::MISSING));
        }
    }

    /// Searches the decoded text of a `binaryData` value.
    fn visit_encoded(&mut self, string: Value<'a>) {
        if let Some(text) = base64::decode(string.raw_text()) {
            self.visit_text(string, text.into());
        }
    }

    /// Records a string if it holds a Secret with values, or looks like it but cannot be parsed.
    fn visit_text(&mut self, string: Value<'a>, text: Cow<'a, str>) {
        if !looks_like_secret_manifest(&text) {
            return;
        }
        let embedded = EmbeddedText {
            string,
            documents: documents_in(&text).filter(|_| self.depth < MAX_STRING_DEPTH),
            text,
            depth: self.depth + 1,
        };
        let has_secret = |document: &Document| embedded.holder(document).holds_values();
        let documents = embedded.documents.as_ref();
        if documents.is_none_or(|documents| documents.iter().any(has_secret)) {
            self.found.push(SecretPlace::String(embedded));
        }
    }
}

/// Parses an embedded text. `None` if it is invalid, if a document is a bare scalar, or if a map
/// has a duplicate key.
fn documents_in(text: &str) -> Option<Vec<Document>> {
    let documents = krm_yaml::parse(&SourceText::new("", text.to_owned())).ok()?;
    let is_plain = |document: &Document| {
        let root = document.root();
        (root.is_unset() || root.is_collection()) && document.ambiguous_keys().is_empty()
    };
    documents.iter().all(is_plain).then_some(documents)
}

impl EmbeddedText<'_> {
    /// The scope in which to search one of this text's `documents`.
    pub fn holder<'d>(&self, document: &'d Document) -> SecretScope<'d> {
        SecretScope {
            depth: self.depth,
            ..SecretScope::of_document(document.root())
        }
    }
}

/// Whether `text` is a value that SOPS has encrypted.
pub fn is_sops_ciphertext(text: &str) -> bool {
    text.starts_with("ENC[")
}

#[cfg(test)]
mod tests {
    use krm_yaml::Path;

    use super::*;

    fn has_secret_values(text: &str) -> bool {
        SecretScope::of_document(documents_in(text).unwrap()[0].root()).holds_values()
    }

    #[test]
    fn values_are_found_in_a_secret_below_a_resource_and_in_a_string() {
        let encoded = base64::encode("kind: Secret\ndata: {a: Yg==}");
        for text in [
            "{kind: Secret, data: {a: Yg==}}",
            "{kind: SecretList, items: [{data: {a: Yg==}}]}",
            "{kind: Template, objects: [{kind: Secret, stringData: {a: b}}]}",
            r#"{data: {seed: "kind: Pod\n---\nkind: Secret\ndata: {a: Yg==}"}}"#,
            r#"{data: {seed: '{"manifest": "{\"kind\":\"Secret\",\"data\":{\"a\":\"Yg==\"}}"}'}}"#,
            r#"{args: ["kubectl apply -f - <<EOF\nkind: Secret\nstringData:\n  a: b\nEOF"]}"#,
            r#"{seed: 'inner: "{kind:\n  Secret,\tdata: {a: Yg==}}"'}"#,
            &format!("{{binaryData: {{seed: {encoded}}}}}"),
        ] {
            assert!(has_secret_values(text), "{text}");
        }
    }

    #[test]
    fn an_empty_secret_and_a_reference_to_one_hold_no_values() {
        for text in [
            "{kind: Secret, metadata: {name: token}, data: {}}",
            "{kind: Gateway, certificateRefs: [{kind: Secret, name: tls}], data: {a: b}}",
            r#"{data: {values: "from: {kind: Secret, name: a}\ndata: {a: b}"}}"#,
        ] {
            assert!(!has_secret_values(text), "{text}");
        }
    }

    #[test]
    fn a_nested_secret_has_the_same_public_fields_as_any_other() {
        let text = "{spec: {size: 1, seed: {kind: Secret, metadata: {name: a}, data: {a: Yg==}}}}";
        let documents = documents_in(text).unwrap();
        let holder = SecretScope::of_document(documents[0].root());
        let is_secret = |keys| holder.is_secret_field(&Path::of(keys));
        assert!(is_secret(&["spec"]));
        assert!(is_secret(&["spec", "seed", "data", "a"]));
        assert!(!is_secret(&["spec", "seed", "metadata", "name"]));
        assert!(!is_secret(&["spec", "size"]));
    }
}
