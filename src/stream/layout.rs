//! What a stream needs before it is written as files: a file for each comment, and its
//! `kustomization.yaml`.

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

/// The stream's resources, each of which goes to its `file()`.
pub fn arrange(stream: &Stream, wants_kustomization: bool) -> Result<Vec<Resource>> {
    let mut resources: Vec<_> = stream.resources().cloned().collect();
    attach_comments(&mut resources);
    let mut resources = with_list_comments(resources);
    if wants_kustomization {
        list_in_kustomization(&mut resources)?;
    }
    Ok(resources)
}

/// A document of comments alone goes where the next resource of its input goes, or else the last.
fn attach_comments(resources: &mut [Resource]) {
    for of_one_input in resources.chunk_by_mut(|a, b| Arc::ptr_eq(&a.origin, &b.origin)) {
        let last = of_one_input.iter().rfind(|resource| !resource.is_blank());
        let mut file = last.and_then(|resource| resource.sliced.clone());
        for resource in of_one_input.iter_mut().rev() {
            if resource.is_blank() {
                resource.sliced.clone_from(&file);
            } else {
                file.clone_from(&resource.sliced);
            }
        }
    }
}

/// The indexes of the first and the last member of a List.
struct Members {
    first: usize,
    last: usize,
    are_all_sliced: bool,
}

fn outermost_list(resource: &Resource) -> Option<&Arc<List>> {
    resource.container.lists().last()
}

/// A List whose members are all sliced is not written, so its own comments go with its first and
/// last member.
fn with_list_comments(resources: Vec<Resource>) -> Vec<Resource> {
    let mut lists = HashMap::new();
    for (index, resource) in resources.iter().enumerate() {
        let Some(list) = outermost_list(resource) else {
            continue;
        };
        let members = lists.entry(Arc::as_ptr(list)).or_insert(Members {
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
                arranged.extend(comments_beside(&resource, comments.above));
            }
            if index == members.last {
                below = comments_beside(&resource, comments.below);
            }
        }
        arranged.push(resource);
        arranged.extend(below);
    }
    arranged
}

/// A document of these comments, for the file of a resource.
fn comments_beside(resource: &Resource, comments: String) -> Option<Resource> {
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

fn list_in_kustomization(resources: &mut Vec<Resource>) -> Result<()> {
    let mut files = BTreeSet::new();
    for manifest in resources.iter().filter(|resource| resource.is_manifest()) {
        if manifest.file().as_str() == KUSTOMIZATION {
            let message = "its file would be kustomization.yaml, \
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
    let kept =
        entries.filter(|entry| is_foreign(entry.raw_text()) && !files.contains(entry.raw_text()));
    let listed = Node::seq(
        kept.map(Value::to_node)
            .chain(files.iter().map(|file| Node::string(file.as_str()))),
    );
    existing.set(&Path::of(&["resources"]), &listed)
}

/// Bases, and files outside this folder, are not ours to list or to drop.
fn is_foreign(entry: &str) -> bool {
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

/// Whether `arrange` has made it.
pub fn is_new_kustomization(resource: &Resource) -> bool {
    matches!(resource.container, Container::None) && resource.origin.file.as_str() == KUSTOMIZATION
}

/// Whether a `kustomization.yaml` is just as `slice` writes one, so that no one has put work into
/// it.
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
    !files.iter().any(|file| is_foreign(file))
        && source.text == generated.replace('\n', source.newline)
}
