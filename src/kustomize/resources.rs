//! Turns the YAML documents of a file into resources as kustomize reads them. It is used for
//! `resources`, strategic merge patches and plugin configs.
//!
//! Lists such as `kind: List` are flattened, empty documents are skipped, and scalars are
//! normalised (see `scalars`). Keys that kustomize can read but not write, such as the number in
//! `80: http`, are only errors if they are still present at the end of the build.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use krm_kube::annotations;
use krm_yaml::{Document, Path, SourceText, Value, ValueKind};

use super::scalars;
use crate::diagnostic::{Diagnostic, Error, Result, Severity};
use crate::stream::{Resource, ResourceOrigin};

/// A resource as read from its file, before any transformer.
#[derive(Clone)]
pub struct LoadedResource {
    pub resource: Resource,
    /// An error for each field that kustomize cannot serialise, reported only if the field reaches
    /// the output.
    pub output_errors: Vec<Diagnostic>,
}

/// Reads the resources of one file. As in kustomize, the items of Lists come after the file's other
/// documents.
pub fn read(documents: &[Document]) -> Result<Vec<LoadedResource>> {
    // For each document, its non-string keys. `None` if a quick check shows that kustomize reads
    // the document as Kubernetes does.
    let non_string_keys: Vec<_> = documents
        .iter()
        .map(|document| {
            scalars::may_differ_in(document).then(|| find_non_string_keys(document.root()))
        })
        .collect();
    if let Some(quoted) = with_boolean_keys_quoted(documents, &non_string_keys) {
        return read(&krm_yaml::parse(&quoted)?);
    }
    let origin = Arc::new(ResourceOrigin {
        is_json: documents.iter().all(Document::is_json),
        ..ResourceOrigin::unnamed()
    });
    let mut loaded = Vec::with_capacity(documents.len());
    let mut members = VecDeque::new();
    for (index, (document, non_string_keys)) in documents.iter().zip(non_string_keys).enumerate() {
        let root = scalars::root_of(document);
        if let Some(items) = items_of_list(root.value())? {
            members.extend(items.items().map(Value::to_node));
        } else if !is_empty(root.value()) {
            let as_read = match non_string_keys {
                Some(_) => scalars::of_resource(root.value()),
                None => scalars::with_annotations_of(root.value(), root.clone()),
            };
            // Comments above the file's first `---`, such as a licence, stay with the first
            // resource.
            let text = match index {
                1 => document.with_header(&documents[0]),
                _ => document.clone(),
            };
            let resource = Resource::of_document(text, as_read, origin.clone());
            let mut output_errors = key_errors(&resource, non_string_keys.unwrap_or_default());
            output_errors.extend(repeated_keys(document, &resource));
            loaded.push(checked(resource, output_errors)?);
        }
    }
    while let Some(member) = members.pop_front() {
        let member = member.value();
        if let Some(items) = items_of_list(member)? {
            members.extend(items.items().map(Value::to_node));
        } else if !is_empty(member) {
            let resource = Resource::out_of_list(scalars::of_resource(member), origin.clone());
            let output_errors = key_errors(&resource, find_non_string_keys(member));
            loaded.push(checked(resource, output_errors)?);
        }
    }
    Ok(loaded)
}

fn is_empty(root: Value<'_>) -> bool {
    root.is_unset() || (root.is_collection() && !root.has_children())
}

/// The `items` of a List, or `None` for another resource. Any kind that ends in `List` and has
/// `items` counts.
fn items_of_list(root: Value<'_>) -> Result<Option<Value<'_>>> {
    let items = root.get("items");
    if !root.get("kind").raw_text().ends_with("List") || !items.exists() {
        Ok(None)
    } else if items.is_seq() || items.is_unset() {
        Ok(Some(items))
    } else {
        Err(Error::at(
            items,
            format!("the `items` of a List must be a list, not {}", items.kind()),
        ))
    }
}

fn checked(resource: Resource, output_errors: Vec<Diagnostic>) -> Result<LoadedResource> {
    check_identity(&resource)?;
    Ok(LoadedResource {
        resource,
        output_errors,
    })
}

/// Fails unless the resource is a map with a `kind` and a `metadata.name`.
pub fn check_identity(resource: &Resource) -> Result<()> {
    let identity = resource.identity();
    let problem = if !resource.root().is_map() {
        format!("expected a resource, found {}", resource.root().kind())
    } else if identity.kind().is_empty() {
        "a resource needs a `kind`".to_owned()
    } else if identity.name().is_empty() && identity.kind() == "Kustomization" {
        "this is a kustomization; name its folder, not its file".to_owned()
    } else if identity.name().is_empty() {
        "kustomize needs a `metadata.name` in every resource and merge patch".to_owned()
    } else {
        return Ok(());
    };
    Err(resource.error(&[], problem))
}

/// An error for each repeated map key, except in the annotations.
fn repeated_keys(document: &Document, resource: &Resource) -> Vec<Diagnostic> {
    let keys = document
        .ambiguous_keys()
        .into_iter()
        // kustomize rebuilds the annotations, keeping the last value of a repeated key.
        .filter(|key| key.is_repeated && !is_annotation(&key.path));
    keys.map(|key| {
        let message = "this key is repeated, which kustomize refuses; remove one";
        resource
            .diagnostic(Severity::Error, &key.path, message)
            .at(Some(key.position))
    })
    .collect()
}

fn is_annotation(path: &Path) -> bool {
    path.split_last()
        .is_some_and(|(_, map)| *map == annotations::map_path()[..])
}

/// A key that Kubernetes reads as a number, a boolean or null.
struct NonStringKey<'a> {
    key: Value<'a>,
    /// The path of the map that holds the key.
    map: Path,
}

fn find_non_string_keys(root: Value<'_>) -> Vec<NonStringKey<'_>> {
    let mut non_string_keys = Vec::new();
    root.walk(|trail, value| {
        let keys = value.pairs().map(|(key, _)| key);
        let found = keys.filter(|key| key.kind() != ValueKind::String);
        non_string_keys.extend(found.map(|key| NonStringKey {
            key,
            map: trail.path(),
        }));
        value.is_collection()
    });
    non_string_keys
}

/// The file's text with quotes around keys such as `on` and `y`, which are booleans to Kubernetes
/// but strings to kustomize. `None` if there is no such key.
fn with_boolean_keys_quoted(
    documents: &[Document],
    non_string_keys: &[Option<Vec<NonStringKey<'_>>>],
) -> Option<Arc<SourceText>> {
    let source = &documents.first()?.source;
    let boolean_keys = non_string_keys
        .iter()
        .flatten()
        .flatten()
        .filter(|found| scalars::is_yaml_1_1_boolean(found.key));
    let by_offset: BTreeMap<_, _> = boolean_keys
        .filter_map(|found| Some((found.key.position()?.offset, found.key.raw_text())))
        .filter(|&(offset, word)| source.text[offset..].starts_with(word))
        .collect();
    let mut text = String::new();
    let mut copied = 0;
    for (offset, word) in by_offset {
        text.extend([&source.text[copied..offset], "\"", word, "\""]);
        copied = offset + word.len();
    }
    (copied > 0).then(|| source.with_text(text + &source.text[copied..]))
}

/// Errors for the first few non-string keys. Top-level keys are exempt, because kustomize converts
/// them to strings.
fn key_errors(resource: &Resource, non_string_keys: Vec<NonStringKey<'_>>) -> Vec<Diagnostic> {
    const MAX_ERRORS: usize = 20;
    let nested = non_string_keys
        .into_iter()
        .filter(|found| !found.map.is_empty());
    let error = |NonStringKey { key, map }: NonStringKey<'_>| {
        let message = format!(
            "this key is {}, which kustomize refuses; put it in quotes",
            key.kind()
        );
        let path = map.join(key.raw_text().to_owned());
        resource
            .diagnostic(Severity::Error, &path, message)
            .at(key.position())
    };
    nested.take(MAX_ERRORS).map(error).collect()
}
