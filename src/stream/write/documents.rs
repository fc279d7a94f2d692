//! Regroups resources into the documents of an output, the step before the YAML or JSON writer.
//!
//! Reading splits a `kind: List` into its members. This module puts neighbouring members back into
//! their List, unless they are being written to files of their own.

use std::borrow::Cow;
use std::sync::Arc;

use krm_kube::{annotations, lists};
use krm_yaml::{Document, Node, write};

use crate::stream::container::{self, Container, List};
use crate::stream::resource::Resource;

/// Whether resources stay in the Lists that they were read from.
#[derive(Clone, Copy, PartialEq)]
pub enum Grouping {
    /// For a single stream, or a file edited in place: every resource stays in its List.
    AsRead,
    /// For output to files: sliced resources and ResourceList items leave their Lists, and lose the
    /// tracking annotations of the orchestrator (kustomize or kpt).
    Files,
}

/// One document of the output: a resource, or a List with its members put back.
pub struct OutputDocument<'a> {
    /// What surrounded `root` in the input.
    pub container: &'a Container,
    pub root: Cow<'a, Node>,
    /// Whether a step such as `slice` has sent the resource to another file, away from its
    /// neighbours in the input.
    pub is_sliced: bool,
    /// Whether the input was JSON.
    pub is_json: bool,
}

impl OutputDocument<'_> {
    /// Whether this is an empty or comment-only document.
    pub fn is_blank(&self) -> bool {
        self.container
            .document()
            .is_some_and(|document| !document.root().exists())
    }

    /// The input document that this one was read from. `None` for List members and generated
    /// resources.
    pub fn input_document(&self) -> Option<&Document> {
        self.container.document()
    }

    /// Appends the document's source text with its edits applied, or new YAML if it has no source
    /// text.
    pub fn write_source_text(&self, out: &mut String) {
        match self.container {
            Container::Document(document) if self.is_blank() => out.push_str(document.text()),
            Container::Document(document) => write::document(document, self.root.value(), out),
            Container::List(_) | Container::Item => write::extracted(self.root.value(), out),
            Container::None => out.push_str(&write::yaml(self.root.value())),
        }
    }
}

fn is_resource_list(list: &List) -> bool {
    lists::is_resource_list(list.root.value())
}

fn from_resource(resource: &Resource, grouping: Grouping) -> OutputDocument<'_> {
    let container = &resource.container;
    let is_sliced = grouping == Grouping::Files && resource.sliced.is_some();
    let is_from_orchestrator =
        || resource.is_item() || container.lists().any(|list| is_resource_list(list));
    let mut root = if is_sliced {
        Cow::Owned(resource.standalone())
    } else {
        Cow::Borrowed(resource.root_node())
    };
    if is_sliced || (grouping == Grouping::Files && is_from_orchestrator()) {
        root = Cow::Owned(annotations::without(root.value(), annotations::is_tracking));
    }
    OutputDocument {
        container,
        root,
        is_sliced,
        is_json: resource.origin.is_json,
    }
}

/// Groups `resources` into documents. Nested Lists are rebuilt from the innermost outwards.
pub fn of<'a>(resources: &[&'a Resource], grouping: Grouping) -> Vec<OutputDocument<'a>> {
    let mut docs: Vec<_> = resources
        .iter()
        .map(|resource| from_resource(resource, grouping))
        .collect();
    let deepest = docs
        .iter()
        .map(|doc| doc.container.lists().count())
        .max()
        .unwrap_or(0);
    for depth in (1..=deepest).rev() {
        docs = join_members(docs, depth, grouping);
    }
    docs
}

/// The values for the `items` of a ResourceList.
pub fn as_items(resources: &[&Resource]) -> Vec<Node> {
    of(resources, Grouping::AsRead)
        .into_iter()
        .map(|doc| doc.root.into_owned())
        .collect()
}

/// The List that `doc` goes back into, if it stays in its List and is nested `depth` Lists deep.
fn list_to_join<'a>(
    doc: &OutputDocument<'a>,
    depth: usize,
    grouping: Grouping,
) -> Option<&'a Arc<List>> {
    let list = doc.container.list()?;
    let leaves_list = doc.is_sliced || (grouping == Grouping::Files && is_resource_list(list));
    (!leaves_list && doc.container.lists().count() == depth).then_some(list)
}

/// Replaces each run of neighbours from the same List, at this `depth`, by one document: that List.
fn join_members(
    docs: Vec<OutputDocument<'_>>,
    depth: usize,
    grouping: Grouping,
) -> Vec<OutputDocument<'_>> {
    let mut joined = Vec::new();
    let mut rest = docs.into_iter().peekable();
    while let Some(first) = rest.next() {
        let Some(list) = list_to_join(&first, depth, grouping) else {
            joined.push(first);
            continue;
        };
        let is_member = |doc: &OutputDocument<'_>| {
            list_to_join(doc, depth, grouping).is_some_and(|other| Arc::ptr_eq(other, list))
        };
        let mut members = vec![first.root.into_owned()];
        while let Some(next) = rest.next_if(is_member) {
            members.push(next.root.into_owned());
        }
        joined.push(OutputDocument {
            container: &list.container,
            root: Cow::Owned(container::with_items(list.root.value(), members)),
            ..first
        });
    }
    joined
}
