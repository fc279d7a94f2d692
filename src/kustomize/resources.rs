//! The resources in the documents of a file.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use krm_kube::annotations;
use krm_yaml::{Document, Path, SourceText, Value, ValueKind};

use super::scalars;
use crate::diagnostic::{Diagnostic, Error, Result, Severity};
use crate::stream::{Resource, ResourceOrigin};

/// A resource as it was read.
#[derive(Clone)]
pub struct Loaded {
    pub resource: Resource,
    /// The fields that kustomize cannot write out, each with its error.
    pub unwritable: Vec<Diagnostic>,
}

/// The members of Lists come after the other documents of their file.
pub fn read(documents: &[Document]) -> Result<Vec<Loaded>> {
    // None for a document that needs no closer look.
    let odd_keys: Vec<_> = documents
        .iter()
        .map(|document| {
            scalars::may_differ_in(document).then(|| keys_that_are_no_strings(document.root()))
        })
        .collect();
    if let Some(quoted) = with_words_quoted(documents, &odd_keys) {
        return read(&krm_yaml::parse(&quoted)?);
    }
    let origin = Arc::new(ResourceOrigin {
        is_json: documents.iter().all(Document::is_json),
        ..ResourceOrigin::unnamed()
    });
    let mut loaded = Vec::with_capacity(documents.len());
    let mut members = VecDeque::new();
    for (index, (document, odd_keys)) in documents.iter().zip(odd_keys).enumerate() {
        let root = scalars::root_of(document);
        if let Some(items) = items_of_list(root.value())? {
            members.extend(items.items().map(Value::to_node));
        } else if !is_empty(root.value()) {
            let as_read = match odd_keys {
                Some(_) => scalars::of_resource(root.value()),
                None => scalars::with_annotations_of(root.value(), root.clone()),
            };
            let text = match index {
                1 => document.with_header(&documents[0]),
                _ => document.clone(),
            };
            let resource = Resource::of_document(text, as_read, origin.clone());
            let mut unwritable = key_errors(&resource, odd_keys.unwrap_or_default());
            unwritable.extend(repeated_keys(document, &resource));
            loaded.push(checked(resource, unwritable)?);
        }
    }
    while let Some(member) = members.pop_front() {
        let member = member.value();
        if let Some(items) = items_of_list(member)? {
            members.extend(items.items().map(Value::to_node));
        } else if !is_empty(member) {
            let resource = Resource::out_of_list(scalars::of_resource(member), origin.clone());
            let unwritable = key_errors(&resource, keys_that_are_no_strings(member));
            loaded.push(checked(resource, unwritable)?);
        }
    }
    Ok(loaded)
}

fn is_empty(root: Value<'_>) -> bool {
    root.is_unset() || (root.is_collection() && !root.has_children())
}

/// Any kind that ends in `List` is one, if it has `items`.
fn items_of_list(root: Value<'_>) -> Result<Option<Value<'_>>> {
    let items = root.get("items");
    if !root.get("kind").raw_text().ends_with("List") || !items.exists() {
        Ok(None)
    } else if items.is_seq() || items.is_unset() {
        Ok(Some(items))
    } else {
        Err(Error::at(
            items,
            format!("the `items` of a List are a list, not {}", items.kind()),
        ))
    }
}

fn checked(resource: Resource, unwritable: Vec<Diagnostic>) -> Result<Loaded> {
    check_identity(&resource)?;
    Ok(Loaded {
        resource,
        unwritable,
    })
}

pub fn check_identity(resource: &Resource) -> Result<()> {
    let identity = resource.identity();
    let missing = if !resource.root().is_map() {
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
    Err(resource.error(&[], missing))
}

fn repeated_keys(document: &Document, resource: &Resource) -> Vec<Diagnostic> {
    let keys = document
        .ambiguous_keys()
        .into_iter()
        // kustomize makes that map anew, from the last of each key.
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
struct OddKey<'a> {
    key: Value<'a>,
    map: Path,
}

fn keys_that_are_no_strings(root: Value<'_>) -> Vec<OddKey<'_>> {
    let mut odd_keys = Vec::new();
    root.walk(|trail, value| {
        let keys = value.pairs().map(|(key, _)| key);
        let odd = keys.filter(|key| key.kind() != ValueKind::String);
        odd_keys.extend(odd.map(|key| OddKey {
            key,
            map: trail.path(),
        }));
        value.is_collection()
    });
    odd_keys
}

/// The documents' text with quotes around keys such as `on` and `y`, which to kustomize are
/// strings. None if it has no such key.
fn with_words_quoted(
    documents: &[Document],
    odd_keys: &[Option<Vec<OddKey<'_>>>],
) -> Option<Arc<SourceText>> {
    let source = &documents.first()?.source;
    let words = odd_keys
        .iter()
        .flatten()
        .flatten()
        .filter(|odd| scalars::is_word_for_boolean(odd.key));
    let by_offset: BTreeMap<_, _> = words
        .filter_map(|odd| Some((odd.key.position()?.offset, odd.key.raw_text())))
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

/// At the top of a resource they become strings.
fn key_errors(resource: &Resource, odd_keys: Vec<OddKey<'_>>) -> Vec<Diagnostic> {
    const MOST_NAMED: usize = 20;
    let nested = odd_keys.into_iter().filter(|odd| !odd.map.is_empty());
    let error = |OddKey { key, map }: OddKey<'_>| {
        let message = format!(
            "this key is {}, which kustomize refuses; put it in quotes",
            key.kind()
        );
        let path = map.join(key.raw_text().to_owned());
        resource
            .diagnostic(Severity::Error, &path, message)
            .at(key.position())
    };
    nested.take(MOST_NAMED).map(error).collect()
}
