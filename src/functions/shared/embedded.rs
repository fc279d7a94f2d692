//! The `in` option of `set`, `delete` and `patch`, which edits a YAML or JSON document that is
//! stored in a string, such as the `config.yaml` key of a ConfigMap.
//!
//! The string is decoded if it is base64, parsed, edited like a resource and written back. Its
//! comments and formatting are kept.

use std::sync::Arc;

use krm_kube::schema::Schema;
use krm_kube::{Catalog, Identity, base64};
use krm_yaml::jsonpath::JsonPath;
use krm_yaml::{Document, Node, Path, Segment, SourceText, Value, write};

use super::paths;
use crate::config::Located;
use crate::diagnostic::{Diagnostic, Error, Hint, Result, Severity};
use crate::functions::step::Run;
use crate::stream::{Resource, ResourceId, Stream};

/// A YAML or JSON document that was parsed from a string field of a resource.
pub struct Embedded {
    /// The resource that contains the string.
    pub id: ResourceId,
    /// The path of the string in that resource.
    pub path: Path,
    /// The document's value before any edit.
    pub root: Node,
    /// Whether the string is secret. If so, messages must not show even the document's keys.
    pub is_secret: bool,
    /// Whether the string is base64, as in a Secret's `data`.
    is_encoded: bool,
    source: Arc<SourceText>,
    /// All YAML documents in the string. At most one has a value; the rest are empty or comments.
    documents: Vec<Document>,
}

/// Parses the strings that `string_path` matches in the selected resources. If it matches none,
/// that is reported with `severity`.
pub fn open_all(
    string_path: &Located<JsonPath>,
    severity: Severity,
    stream: &Stream,
    selected: &[ResourceId],
    run: &mut Run<'_>,
) -> Result<Vec<Embedded>> {
    let mut all = Vec::new();
    for &id in selected {
        for found in string_path.find(stream[id].root()) {
            all.push(Embedded::open(stream, id, found.path)?);
        }
    }
    if all.is_empty() {
        run.no_match(severity, |hint| {
            paths::no_match(string_path, stream, selected, hint)
        })?;
    }
    Ok(all)
}

/// Builds the diagnostic for a path that matches nothing in any of `documents`. Near misses are not
/// suggested for secret documents, as they would reveal keys.
pub fn no_match(path: &Located<JsonPath>, documents: &[Embedded], hint: Hint) -> Diagnostic {
    let mut message = format!("`{}` matches nothing in the string", path.value);
    if !documents.iter().any(|document| document.is_secret) {
        let near = || path.near_miss(documents.iter().map(|document| document.root.value()));
        message = hint.add_to(message, ": ", near);
    }
    Diagnostic::warning(message).at(path.position.clone())
}

impl Embedded {
    /// Parses the string at `path` in a resource. Fails unless it holds a single map or list, or no
    /// value at all.
    pub fn open(stream: &Stream, id: ResourceId, path: Path) -> Result<Self> {
        let resource = &stream[id];
        let fail = |message: &str| resource.error(&path, message);
        let string = resource.root().at(&path);
        let Some(raw) = string.as_str() else {
            return Err(fail(&format!(
                "`in` needs a string, but this is {}",
                string.kind()
            )));
        };
        let is_encoded = is_in_base64(resource, &path);
        let text = if is_encoded {
            base64::decode(raw)
        } else {
            Some(raw.to_owned())
        };
        let source = SourceText::new(
            "",
            text.ok_or_else(|| fail("this is not base64 of UTF-8 text"))?,
        );
        let documents = krm_yaml::parse(&source).map_err(|error| {
            fail(&format!(
                "line {} of this string: {}",
                error.position.line(),
                error.message
            ))
        })?;
        let root = only_collection(&documents)
            .ok_or_else(|| fail("`in` needs a string that holds one YAML or JSON map or list"))?;
        Ok(Self {
            id,
            is_secret: resource.is_secret_or_copy(&path),
            path,
            root,
            is_encoded,
            source,
            documents,
        })
    }

    /// Returns the schema of the document's `kind`, if it is itself a Kubernetes resource.
    pub fn schema<'a>(&self, catalog: &'a Catalog) -> Schema<'a> {
        let identity = Identity::of(self.root.value());
        if identity.kind().is_empty() {
            Schema::UNKNOWN
        } else {
            catalog.schema(&identity)
        }
    }

    /// Builds an error that points at the string field.
    pub fn error(&self, stream: &Stream, message: impl ToString) -> Error {
        stream[self.id].error(&self.path, message.to_string())
    }

    /// Writes `value` back into the string. Only the text of the values that differ is changed.
    pub fn write(&self, value: &Node, stream: &mut Stream) -> Result<()> {
        let mut new = self.root.clone();
        new.set(&[], value).map_err(|why| self.error(stream, why))?;
        if new.value() == self.root.value() {
            return Ok(());
        }
        let text = text_with_root(&self.source, &self.documents, new.value());
        let string = Node::string(if self.is_encoded {
            base64::encode(text)
        } else {
            text
        });
        stream.set_within_limits(self.id, &self.path, &string)
    }
}

fn is_in_base64(resource: &Resource, path: &Path) -> bool {
    let field = path.first().and_then(Segment::key);
    field.is_some_and(|field| resource.object().is_base64_field(field))
}

/// Returns the single map or list in `documents`, or `None` if they hold anything else. Text
/// without any value counts as an empty map.
fn only_collection(documents: &[Document]) -> Option<Node> {
    let roots: Vec<_> = documents
        .iter()
        .map(Document::root)
        .filter(|root| root.exists())
        .collect();
    match roots[..] {
        [] => Some(Node::empty_map()),
        [root] if root.is_collection() => Some(root.to_node()),
        _ => None,
    }
}

/// Renders `documents` with `root` as their value. If none of them had a value, `root` is appended.
fn text_with_root(source: &SourceText, documents: &[Document], root: Value<'_>) -> String {
    let mut text = String::from(if source.has_bom { "\u{feff}" } else { "" });
    for document in documents {
        let value = if document.root().exists() {
            root
        } else {
            Value::MISSING
        };
        write::document(document, value, &mut text);
    }
    if !documents.iter().any(|document| document.root().exists()) {
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text.push_str(&write::yaml(root));
    }
    text
}
