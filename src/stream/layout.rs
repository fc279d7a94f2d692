//! Prepares a stream to be written as several files, as after a `slice` step.
//!
//! `slice` assigns a file to each resource (a "sliced" resource), but not to the comments between
//! resources. This module sends those comments to the file of a neighbouring resource so that none
//! is lost. For `kustomization: true` it also creates or updates a `kustomization.yaml` that lists
//! the files.

use std::collections::{BTreeSet, HashMap};
use std::path::Path as FilePath;
use std::sync::Arc;

use krm_yaml::{Node, Path, SourceText, Value, write};

use super::container::{self, Container, List};
use super::origin::ResourceOrigin;
use super::resource::Resource;
use super::store::Stream;
use crate::diagnostic::Result;
use crate::fs::names;

pub const KUSTOMIZATION: &str = "kustomization.yaml";

/// Returns everything to write: the stream's resources, comment documents and, if wanted, the
/// kustomization. Each goes to its `file()`.
pub fn arrange(stream: &Stream, wants_kustomization: bool) -> Result<Vec<Resource>> {
    let mut resources: Vec<_> = stream.resources().cloned().collect();
    attach_comments(&mut resources);
    let mut resources = with_list_comments(resources);
    if wants_kustomization {
        list_in_kustomization(&mut resources)?;
    }
    Ok(resources)
}

/// Sends each comment-only document to the file of the next resource from the same input, or to the
/// file of the last resource if none follows.
fn attach_comments(resources: &mut [Resource]) {
    for same_input in resources.chunk_by_mut(|a, b| Arc::ptr_eq(&a.origin, &b.origin)) {
        let last = same_input.iter().rfind(|resource| !resource.is_blank());
        let mut file = last.and_then(|resource| resource.sliced.clone());
        for resource in same_input.iter_mut().rev() {
            if resource.is_blank() {
                resource.sliced.clone_from(&file);
            } else {
                file.clone_from(&resource.sliced);
            }
        }
    }
}

/// Where a List's first and last members are among the resources, and whether every member has been
/// assigned a file of its own.
struct ListExtent {
    first: usize,
    last: usize,
    are_all_sliced: bool,
}

fn outermost_list(resource: &Resource) -> Option<&Arc<List>> {
    resource.container.lists().last()
}

/// Keeps the comments of each List whose members are all sliced. Such a List is not written, so the
/// comments above its items go with its first member, and those below with its last.
fn with_list_comments(resources: Vec<Resource>) -> Vec<Resource> {
    let mut lists = HashMap::new();
    for (index, resource) in resources.iter().enumerate() {
        let Some(list) = outermost_list(resource) else {
            continue;
        };
        let members = lists.entry(Arc::as_ptr(list)).or_insert(ListExtent {
            first: index,
            last: index,
            are_all_sliced: true,
        });
        members.last = index;
        members.are_all_sliced &= resource.sliced.is_some();
    }
    lists.retain(|_, members| members.are_all_sliced);
    if lists.is_empty() {
        return resources;
    }

    let mut arranged = Vec::with_capacity(resources.len());
    for (index, resource) in resources.into_iter().enumerate() {
        let mut below = None;
        if let Some(list) = outermost_list(&resource)
            && let Some(members) = lists.get(&Arc::as_ptr(list))
            && (index == members.first || index == members.last)
            && let Some(document) = list.container.document()
        {
            let comments = write::outer_comments(document, container::items_of(list.root.value()));
            if index == members.first {
                arranged.extend(comment_document(&resource, comments.above));
            }
            if index == members.last {
                below = comment_document(&resource, comments.below);
            }
        }
        arranged.push(resource);
        arranged.extend(below);
    }
    arranged
}

/// Makes a comment-only document that goes to the same file as `resource`. `None` if `comments`
/// does not parse as a document.
fn comment_document(resource: &Resource, comments: String) -> Option<Resource> {
    let document = krm_yaml::parse(&SourceText::new("", comments))
        .ok()?
        .pop()?;
    let mut blank = Resource::new(
        Node::null(),
        Container::Document(document),
        resource.origin.clone(),
    );
    blank.sliced.clone_from(&resource.sliced);
    Some(blank)
}

/// Lists the file of every manifest under `resources` in `kustomization.yaml`, adding that file if
/// the stream has none. Entries for manifest files that are no longer written are dropped.
fn list_in_kustomization(resources: &mut Vec<Resource>) -> Result<()> {
    let mut files = BTreeSet::new();
    for manifest in resources.iter().filter(|resource| resource.is_manifest()) {
        if manifest.file().as_str() == KUSTOMIZATION {
            let message = "this resource would be written to kustomization.yaml, \
                which `kustomization: true` needs; change the template";
            return Err(manifest.error(&[], message));
        }
        files.insert(manifest.file().as_str().to_owned());
    }
    let is_kustomization =
        |resource: &Resource| resource.file().as_str() == KUSTOMIZATION && resource.root().is_map();
    let Some(existing) = resources
        .iter_mut()
        .find(|resource| is_kustomization(resource))
    else {
        let origin = Arc::new(ResourceOrigin::named(KUSTOMIZATION));
        resources.push(Resource::new(
            new_kustomization(&files),
            Container::None,
            origin,
        ));
        return Ok(());
    };
    let entries = existing.root().get("resources").items();
    let kept = entries
        .filter(|entry| is_user_entry(entry.raw_text()) && !files.contains(entry.raw_text()));
    let listed = Node::seq(
        kept.map(Value::to_node)
            .chain(files.iter().map(|file| Node::string(file.as_str()))),
    );
    existing.set(&Path::of(&["resources"]), &listed)
}

/// Whether an entry under `resources` is a base, a URL or a file outside this folder. `slice` never
/// adds or removes such entries.
fn is_user_entry(entry: &str) -> bool {
    entry.starts_with("../")
        || entry.contains("://")
        || !names::has_extension(FilePath::new(entry), &names::MANIFEST_EXTENSIONS)
}

fn new_kustomization(files: &BTreeSet<String>) -> Node {
    Node::map([
        (
            "apiVersion",
            Node::string("kustomize.config.k8s.io/v1beta1"),
        ),
        ("kind", Node::string("Kustomization")),
        (
            "resources",
            Node::seq(files.iter().map(|file| Node::string(file.as_str()))),
        ),
    ])
}

/// Whether the resource is a kustomization that `arrange` created, rather than one from the input.
pub fn is_new_kustomization(resource: &Resource) -> bool {
    matches!(resource.container, Container::None) && resource.origin.file.as_str() == KUSTOMIZATION
}

/// Whether a `kustomization.yaml` is exactly as `slice` would write it. If so it holds no manual
/// edits, and is safe to overwrite or prune.
pub fn is_generated_kustomization(source: &Arc<SourceText>) -> bool {
    let documents = krm_yaml::parse(source).unwrap_or_default();
    let [document] = &documents[..] else {
        return false;
    };
    let files: BTreeSet<_> = document
        .root()
        .get("resources")
        .items()
        .map(|entry| entry.raw_text().to_owned())
        .collect();
    let generated = write::yaml(new_kustomization(&files).value());
    !files.iter().any(|file| is_user_entry(file))
        && source.text == generated.replace('\n', source.newline)
}
