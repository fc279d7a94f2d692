//! Putting resources back into their Lists, to make the documents of an output.

use std::sync::Arc;

use krm_kube::{annotations, lists};
use krm_yaml::{Document, Node, write};

use crate::stream::container::{self, Container, List};
use crate::stream::resource::Resource;

#[derive(Clone, Copy, PartialEq)]
pub enum Grouping {
    /// One stream, or a file edited where it is: everything stays in its List.
    AsRead,
    /// Files: slices and a host's items leave their Lists, and hosts' annotations stay behind.
    Files,
}

/// One document of the output.
pub struct Unit<'a> {
    pub container: &'a Container,
    pub root: Node,
    /// Whether it is cut out of its surroundings.
    pub is_sliced: bool,
    pub is_json: bool,
}

impl Unit<'_> {
    /// Whether it is a document of comments alone, or an empty one.
    pub fn is_blank(&self) -> bool {
        self.container
            .document()
            .is_some_and(|document| !document.root().exists())
    }

    pub fn document(&self) -> Option<&Document> {
        self.container.document()
    }

    /// Appends the text that it came in, with its edits.
    pub fn write_own_text(&self, out: &mut String) {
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

fn unit(resource: &Resource, grouping: Grouping) -> Unit<'_> {
    let container = &resource.container;
    let is_sliced = grouping == Grouping::Files && resource.sliced.is_some();
    let is_from_orchestrator =
        || resource.is_item() || container.lists().any(|list| is_resource_list(list));
    let mut root = if is_sliced {
        resource.standalone()
    } else {
        resource.root().to_node()
    };
    if is_sliced || (grouping == Grouping::Files && is_from_orchestrator()) {
        root = annotations::without(root.value(), annotations::is_tracking);
    }
    Unit {
        container,
        root,
        is_sliced,
        is_json: resource.origin.is_json,
    }
}

pub fn of<'a>(resources: &[&'a Resource], grouping: Grouping) -> Vec<Unit<'a>> {
    let mut units: Vec<_> = resources
        .iter()
        .map(|resource| unit(resource, grouping))
        .collect();
    let deepest = units
        .iter()
        .map(|unit| unit.container.lists().count())
        .max()
        .unwrap_or(0);
    for depth in (1..=deepest).rev() {
        units = join_members(units, depth, grouping);
    }
    units
}

/// The values for the `items` of a ResourceList.
pub fn as_items(resources: &[&Resource]) -> Vec<Node> {
    of(resources, Grouping::AsRead)
        .into_iter()
        .map(|unit| unit.root)
        .collect()
}

/// The List that a unit goes back into, if that is this many Lists deep.
fn list_to_join<'a>(unit: &Unit<'a>, depth: usize, grouping: Grouping) -> Option<&'a Arc<List>> {
    let list = unit.container.list()?;
    let leaves = unit.is_sliced || (grouping == Grouping::Files && is_resource_list(list));
    (!leaves && unit.container.lists().count() == depth).then_some(list)
}

/// Makes one unit of each run of neighbours from the same List.
fn join_members(units: Vec<Unit<'_>>, depth: usize, grouping: Grouping) -> Vec<Unit<'_>> {
    let mut joined = Vec::new();
    let mut rest = units.into_iter().peekable();
    while let Some(first) = rest.next() {
        let Some(list) = list_to_join(&first, depth, grouping) else {
            joined.push(first);
            continue;
        };
        let is_member = |unit: &Unit<'_>| {
            list_to_join(unit, depth, grouping).is_some_and(|other| Arc::ptr_eq(other, list))
        };
        let mut members = vec![first.root];
        while let Some(next) = rest.next_if(is_member) {
            members.push(next.root);
        }
        joined.push(Unit {
            container: &list.container,
            root: container::with_items(list.root.value(), members),
            ..first
        });
    }
    joined
}
