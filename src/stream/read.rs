//! Turns parsed YAML documents into [`Resource`]s, for both the run's inputs and its sources.
//!
//! A `kind: List` becomes one resource for each member. A document that is not a Kubernetes object,
//! such as one with only comments, is kept as a pass-through resource, which steps do not select
//! and which is written out unchanged.

use std::sync::Arc;

use krm_kube::{ObjectRole, annotations, lists};
use krm_yaml::parallel::{Workers, joined};
use krm_yaml::{AmbiguousKey, Document, Node, Segment, Value};

use super::container::{Container, List};
use super::origin::ResourceOrigin;
use super::resource::Resource;
use super::secrets;
use crate::diagnostic::{Diagnostic, Error, Result, Sink};

/// What to do with a `kind: ResourceList` document (the KRM function wrapper) in the input.
#[derive(Clone, Copy, PartialEq)]
pub enum ResourceLists {
    /// Write the ResourceList again around its items, like any other List.
    Keep,
    /// Read only the items, and drop the wrapper.
    TakeApart,
}

/// Returns the resources of one input, including pass-through documents. Warns of ambiguous keys
/// and of documents that look like mistakes, and registers Secret values with `sink` for masking.
pub fn resources(
    documents: Vec<Document>,
    origin: ResourceOrigin,
    resource_lists: ResourceLists,
    sink: &mut Sink,
) -> Vec<Resource> {
    let is_json = !documents.is_empty() && documents.iter().all(Document::is_json);
    let origin = Arc::new(ResourceOrigin { is_json, ..origin });
    let readers = Workers::for_resources(documents.len()).map_owned_batches(documents, |batch| {
        let mut reader = ResourceReader {
            origin: &origin,
            resource_lists,
            resources: Vec::with_capacity(batch.len()),
            warnings: Vec::new(),
        };
        for document in batch {
            reader.add_document(document);
        }
        reader
    });
    let mut batches = Vec::new();
    for reader in readers {
        sink.report_all(reader.warnings);
        batches.push(reader.resources);
    }
    let resources = joined(batches);
    secrets::note_new(&resources, sink);
    resources
}

/// Reads the documents that a source has loaded. Their resources join those of other files, so any
/// ResourceList wrapper and the orchestrator's tracking annotations are dropped.
pub fn of_source(
    documents: Vec<Document>,
    origin: ResourceOrigin,
    sink: &mut Sink,
) -> Vec<Resource> {
    let mut resources = resources(documents, origin, ResourceLists::TakeApart, sink);
    adopt_orchestrator_files(&mut resources);
    for resource in resources.iter_mut().filter(|resource| resource.is_item()) {
        *resource = resource.with_root(annotations::without(
            resource.root(),
            annotations::is_tracking,
        ));
    }
    resources
}

/// Returns the CRDs among `resources`, which were read from a `path` given in `--schemas` or
/// `spec.schemas`. Fails if there are none.
pub fn crds(resources: &[Resource], path: &str) -> Result<Vec<Node>> {
    let crds = resources
        .iter()
        .filter(|resource| resource.identity().is_crd());
    let crds: Vec<_> = crds.map(Resource::standalone).collect();
    if crds.is_empty() {
        return Err(Error::new(format!(
            "{path} holds no CustomResourceDefinition; name a file or folder that has CRDs"
        )));
    }
    Ok(crds)
}

/// Sets the output file of each ResourceList item to the path that the orchestrator (kustomize or
/// kpt) put in its annotations. Consecutive items with the same path share one origin.
pub fn adopt_orchestrator_files(resources: &mut [Resource]) {
    let mut previous: Option<Arc<ResourceOrigin>> = None;
    for resource in resources.iter_mut().filter(|resource| resource.is_item()) {
        let Some(file) = annotations::first(resource.root(), annotations::PATH) else {
            continue;
        };
        let origin = previous
            .filter(|previous| previous.file.as_str() == file)
            .unwrap_or_else(|| {
                let ResourceOrigin { input, is_json, .. } = *resource.origin;
                Arc::new(ResourceOrigin {
                    input,
                    is_json,
                    is_named_by_orchestrator: true,
                    ..ResourceOrigin::named(file)
                })
            });
        resource.origin = origin.clone();
        previous = Some(origin);
    }
}

/// Collects the resources of consecutive documents of one input.
struct ResourceReader<'a> {
    origin: &'a Arc<ResourceOrigin>,
    resource_lists: ResourceLists,
    resources: Vec<Resource>,
    warnings: Vec<Diagnostic>,
}

impl ResourceReader<'_> {
    fn add_document(&mut self, document: Document) {
        let first = self.resources.len();
        let ambiguous_keys = document.ambiguous_keys();
        let root = document.root().to_node();
        self.add(root.value(), Container::Document(document));
        for key in ambiguous_keys {
            self.warnings
                .push(ambiguity_warning(key, &self.resources[first..]));
        }
    }

    /// Adds `root` as a resource or, if it is a list, adds its members recursively. An empty list
    /// passes through, so that it stays in the output.
    fn add(&mut self, root: Value<'_>, container: Container) {
        let Some(members) = lists::members(root) else {
            let resource = Resource::new(root.to_node(), container, self.origin.clone());
            if resource.role == ObjectRole::PassThrough {
                self.warnings.extend(pass_through_warning(&resource));
            }
            return self.resources.push(resource);
        };
        if self.resource_lists == ResourceLists::TakeApart && lists::is_resource_list(root) {
            for item in members.items() {
                self.add(item, Container::Item);
            }
        } else if members.has_children() {
            let list = Arc::new(List {
                root: root.to_node(),
                container,
            });
            for member in members.items() {
                self.add(member, Container::List(list.clone()));
            }
        } else {
            let mut empty = Resource::new(root.to_node(), container, self.origin.clone());
            empty.role = ObjectRole::PassThrough;
            self.resources.push(empty);
        }
    }
}

/// Warns of a non-resource that is probably a mistake: a named object without `kind` or
/// `apiVersion`, or Helm's status output.
fn pass_through_warning(document: &Resource) -> Option<Diagnostic> {
    let identity = document.identity();
    if !identity.name().is_empty() {
        let missing = if identity.kind().is_empty() {
            "kind"
        } else {
            "apiVersion"
        };
        return Some(document.warning(
            &[],
            format!("this has no `{missing}`, so it is not a resource and is left alone"),
        ));
    }
    if ["Pulled", "LAST DEPLOYED", "NOTES"]
        .iter()
        .any(|key| document.root().get(key).exists())
    {
        let message = "this looks like Helm's messages, not a manifest; it is passed on, but \
            kubectl will refuse it, so remove it from the input";
        return Some(document.warning(&[], message));
    }
    None
}

/// Warns of an ambiguous key, such as a repeated one, and names the resource that contains it if
/// there is one. `resources` are those read from the key's document.
fn ambiguity_warning(key: AmbiguousKey, resources: &[Resource]) -> Diagnostic {
    let AmbiguousKey {
        position,
        path,
        message,
        ..
    } = key;
    let starts_before = |resource: &Resource| {
        resource
            .root()
            .position()
            .is_some_and(|start| start.offset <= position.offset)
    };
    let containing = resources[..resources.partition_point(starts_before)].last();
    let is_in_config = path.first().and_then(Segment::key) == Some("functionConfig");
    let warning = match containing {
        Some(containing) if containing.role != ObjectRole::PassThrough && !is_in_config => {
            containing.warning(&containing.root().path_to(position.offset), message)
        }
        _ => Diagnostic {
            field: Some(path),
            ..Diagnostic::warning(message)
        },
    };
    warning.at(Some(position))
}
