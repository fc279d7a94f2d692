//! The resources of a run, in order.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Home, Identity, List, Origin, Resource, Role, annotations};
use crate::diagnostic::{Diagnostic, Error, Result};
use crate::yaml::{Document, Value};

#[derive(Clone, Default)]
pub struct Stream {
    pub resources: Vec<Resource>,
    /// Whether a step asked for a `kustomization.yaml`. It is made last, when the files are known.
    pub wants_kustomization: bool,
}

pub fn is_resource_list(root: Value<'_>) -> bool {
    root.get("kind").text() == Some("ResourceList")
        && root.get("apiVersion").raw_text().starts_with("config.kubernetes.io/")
}

/// The members of a value that is a list of resources. A custom resource may also be called `SomethingList`.
pub(super) fn members(root: Value<'_>) -> Option<Value<'_>> {
    let is_resource = |item: Value<'_>| item.get("kind").exists() && item.get("apiVersion").exists();
    if root.is_seq() {
        return root.items().any(is_resource).then_some(root);
    }
    let kind = root.get("kind").raw_text();
    let items = if kind.ends_with("List") { root.get("items") } else { return None };
    let is_list = kind == "List"
        || !root.get("metadata").get("name").exists()
        || items.has_children() && items.items().all(is_resource);
    (is_list && (items.is_seq() || items.is_unset())).then_some(items)
}

impl Stream {
    /// Adds the documents of one input. What is doubtful in them goes to `warnings`.
    pub fn read(&mut self, documents: Vec<Document>, origin: Origin, warnings: &mut Vec<Diagnostic>) -> Arc<Origin> {
        let origin =
            Arc::new(Origin { is_json: !documents.is_empty() && documents.iter().all(Document::is_json), ..origin });
        self.resources.reserve(documents.len());
        for document in documents {
            let (first, doubts) = (self.resources.len(), document.doubtful_keys());
            let root = document.root().to_node();
            self.add(root.value(), Home::Document(document), &origin, warnings);
            for (position, path, message) in doubts {
                let starts_before = |resource: &Resource| {
                    resource.root().position().is_some_and(|start| start.offset <= position.offset)
                };
                let added = &self.resources[first..];
                let holder = added[..added.partition_point(starts_before)].last();
                let warning = match holder.filter(|holder| holder.role != Role::Bystander) {
                    Some(holder) if path.first().and_then(|first| first.key()) != Some("functionConfig") => {
                        holder.warning(&holder.root().path_to(position.offset), message)
                    }
                    _ => Diagnostic { field: Some(path), ..Diagnostic::warning(message) },
                };
                warnings.push(warning.at(Some(position)));
            }
        }
        origin
    }

    fn add(&mut self, root: Value<'_>, home: Home, origin: &Arc<Origin>, warnings: &mut Vec<Diagnostic>) {
        let Some(items) = members(root) else {
            let resource = Resource::new(root.to_node(), home, origin.clone());
            if resource.role == Role::Bystander && !resource.id().name().is_empty() {
                let missing = if resource.id().kind().is_empty() { "kind" } else { "apiVersion" };
                warnings.push(
                    resource
                        .warning(&[], format!("this has no `{missing}`, so it is not a resource and is left alone")),
                );
            }
            return self.resources.push(resource);
        };
        if !items.has_children() {
            let mut empty = Resource::new(root.to_node(), home, origin.clone());
            empty.role = Role::Bystander;
            return self.resources.push(empty);
        }
        let list = Arc::new(List { node: root.to_node(), home });
        items.items().for_each(|item| self.add(item, Home::Member(list.clone()), origin, warnings));
    }

    /// Gives each item of a ResourceList the file that its host names.
    pub fn adopt_host_files(&mut self) {
        let is_json = self.resources.first().is_some_and(|first| first.origin.is_json);
        let mut origin = Arc::new(Origin { is_json, ..Origin::unnamed() });
        for resource in &mut self.resources {
            let name = annotations::first(resource.root(), annotations::PATH).unwrap_or("resources.yaml");
            if origin.name != name {
                origin = Arc::new(Origin { is_json, ..Origin::named(name) });
            }
            resource.origin = origin.clone();
        }
    }

    /// The resources that go to a cluster, with their places in the stream.
    pub fn manifests(&self) -> impl Iterator<Item = (usize, &Resource)> {
        self.resources.iter().enumerate().filter(|(_, resource)| resource.is_manifest())
    }

    /// Removes the resources at these places.
    pub fn remove(&mut self, places: impl IntoIterator<Item = usize>) {
        let mut is_removed = vec![false; self.resources.len()];
        places.into_iter().for_each(|at| is_removed[at] = true);
        let mut is_removed = is_removed.into_iter();
        self.resources.retain(|_| is_removed.next() != Some(true));
    }

    /// Checks the identities that a step changed: each must still be a resource's, and none may newly clash.
    pub fn settle_identities(&mut self) -> Result<()> {
        if self.resources.iter().all(|resource| resource.former_id().is_none()) {
            return Ok(());
        }
        let before = |resource: &'_ Resource| resource.former_id().unwrap_or(resource.id()).clone();
        let mut holders: HashMap<[&str; 4], &Resource> = HashMap::with_capacity(self.resources.len());
        let mut errors = Vec::new();
        for (_, resource) in self.manifests() {
            let id = resource.id();
            if id.kind().is_empty() {
                errors.extend(resource.error(&[], format!("{} would lose its kind", before(resource))).0);
            } else if !id.name().is_empty() {
                let first = *holders.entry(id.key()).or_insert(resource);
                if !std::ptr::eq(first, resource) && before(first).key() != before(resource).key() {
                    let message = format!(
                        "{} and {} would both become {}; rename, drop or leave out one of them",
                        described(&before(first)),
                        described(&before(resource)),
                        described(id)
                    );
                    errors.extend(resource.error(&[], message).0);
                }
            }
        }
        self.resources.iter_mut().for_each(Resource::forget_former_id);
        Error::if_any(errors)
    }
}

fn described(id: &Identity) -> String {
    if id.namespace().is_empty() { id.to_string() } else { format!("{id} in {}", id.namespace()) }
}
