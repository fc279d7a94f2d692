//! What any generator makes, and how its `behavior` joins that to a layer.

use krm_kube::annotations;
use krm_yaml::{Node, Path, Value};

use super::id::KustomizeId;
use super::origins;
use super::settings::Settings;
use super::target::near_misses;
use super::tracking::Tracking;
use super::workspace::Workspace;
use crate::diagnostic::{Diagnostic, Error, Result};
use crate::stream::{Resource, ResourceId, secrets};

#[derive(Clone, Copy, PartialEq)]
pub enum Behavior {
    Create,
    Merge,
    Replace,
}

impl Behavior {
    /// kustomize takes any other word for `create`.
    pub fn named(word: &str) -> Self {
        match word {
            "merge" => Self::Merge,
            "replace" => Self::Replace,
            _ => Self::Create,
        }
    }
}

pub fn behavior_warning(entry: Settings<'_>) -> Option<Diagnostic> {
    let word = entry.get("behavior");
    if matches!(
        word.text(),
        None | Some("" | "create" | "merge" | "replace")
    ) {
        return None;
    }
    let message = "kustomize takes this for `create`; write `create`, `merge` or `replace`";
    Some(Diagnostic::warning(message).at(word.position()))
}

pub struct Generated {
    pub resource: Resource,
    pub behavior: Behavior,
    pub needs_hash: bool,
}

/// Adds a generated resource to a layer, or puts it in place of the one that has or had its id.
pub fn absorb(
    generated: Generated,
    ids: &mut Vec<ResourceId>,
    work: &mut Workspace<'_>,
) -> Result<()> {
    let Generated {
        mut resource,
        behavior,
        needs_hash,
    } = generated;
    if let Some(origin) = &work.origin_of_plugin
        && !origins::of_resource(resource.root()).exists()
    {
        resource.set_text(&annotations::path(origins::ANNOTATION), origin)?;
    }
    secrets::note_new(std::slice::from_ref(&resource), work.sink);
    let wanted = KustomizeId::of(resource.identity());
    let problem = match (&work.with_id(ids, wanted)[..], behavior) {
        ([], Behavior::Create) => {
            let mut tracking = Tracking::default();
            tracking.history.needs_hash = needs_hash;
            ids.push(work.add(resource, tracking)?);
            return Ok(());
        }
        (&[old], Behavior::Merge | Behavior::Replace) => {
            let joined = joined(
                work.root(old),
                work.tracking(old),
                resource.root(),
                behavior,
            )?;
            let tracking = work.tracking_mut(old);
            tracking.note_rewrite();
            tracking.history.needs_hash &= needs_hash;
            work.stream
                .edit(old, |existing| existing.note_later_generator(&resource));
            return work.set(old, &[], &joined);
        }
        ([], _) => format!(
            "there is no {wanted} to merge with or replace; \
            correct its `name` or `namespace`, or remove `behavior`; {}",
            near_misses(wanted.gvk.kind, wanted.name, ids, work)
        ),
        ([_], _) => format!("{wanted} is there already; set `behavior` to `merge` or `replace`"),
        _ => format!("several resources were once {wanted}; name one by its present name"),
    };
    Err(Error::new(problem))
}

/// Of the old resource, only its id, labels, annotations and, in a merge, its data are left.
fn joined(old: Value<'_>, tracking: &Tracking, new: Value<'_>, behavior: Behavior) -> Result<Node> {
    let mut maps = vec![
        Path::of(&["metadata", "labels"]),
        Path::of(&["metadata", "annotations"]),
    ];
    if behavior == Behavior::Merge {
        maps.extend([Path::of(&["data"]), Path::of(&["binaryData"])]);
    }
    let mut fields = Vec::new();
    for path in maps {
        let entries = old.at(&path).entries().chain(new.at(&path).entries());
        let map =
            Node::map(entries.map(|(key, value)| (key, Node::string(tracking.text_of(value)))));
        fields.push((path, Some(map).filter(|map| map.value().has_children())));
    }
    if behavior == Behavior::Merge
        && let Some(origin) = origins::of_resource(old).text()
    {
        let path = annotations::path(origins::ANNOTATION);
        fields.push((path, Some(Node::string(origin))));
    }
    for key in ["name", "namespace"] {
        let text = old
            .get("metadata")
            .get(key)
            .text()
            .filter(|text| !text.is_empty());
        fields.push((Path::of(&["metadata", key]), text.map(Node::string)));
    }

    let mut joined = new.to_node();
    for (path, value) in fields {
        match value {
            Some(value) => joined
                .set(&path, &value)
                .map_err(|why| Error::new(why.to_string()))?,
            None => _ = joined.remove(&path),
        }
    }
    Ok(joined)
}
