//! Adds a generator's output to the resources that a kustomization has accumulated (its layer),
//! according to the generator's `behavior`.
//!
//! For example, a `configMapGenerator` entry with `behavior: merge` adds its keys to the ConfigMap
//! of the same name from a base. `layers` calls this for built-in generators and Overlays alike.

use krm_kube::annotations;
use krm_yaml::{Node, Path, Value};

use super::origins;
use super::resources::check_identity;
use super::settings::Settings;
use super::target::near_misses;
use super::tracking::Tracking;
use super::workspace::Workspace;
use crate::diagnostic::{Diagnostic, Error, Result};
use crate::stream::{Resource, ResourceId, secrets};

/// A generator's `behavior`: what to do about an existing resource with the same id.
#[derive(Clone, Copy, PartialEq)]
pub enum Behavior {
    /// Adds a new resource. An existing one is an error.
    Create,
    /// Combines the existing resource's data with the generated data.
    Merge,
    /// Discards the existing resource's data.
    Replace,
}

impl Behavior {
    /// Parses a `behavior`. Like kustomize, it treats any unknown value as `create`.
    pub fn named(behavior: &str) -> Self {
        match behavior {
            "merge" => Self::Merge,
            "replace" => Self::Replace,
            _ => Self::Create,
        }
    }
}

/// A warning if a generator's `behavior` is misspelt, which kustomize silently accepts.
pub fn behavior_warning(entry: Settings<'_>) -> Option<Diagnostic> {
    let behavior = entry.get("behavior");
    if matches!(
        behavior.text(),
        None | Some("" | "create" | "merge" | "replace")
    ) {
        return None;
    }
    let message = "unknown `behavior`, so kustomize takes this for `create`; write `create`, \
        `merge` or `replace`";
    Some(Diagnostic::warning(message).at(behavior.position()))
}

/// A resource that a generator has made, before it is added to a layer.
pub struct GeneratedResource {
    pub resource: Resource,
    pub behavior: Behavior,
    /// Whether its name gets a content hash as a suffix at the end of the build.
    pub needs_hash: bool,
    pub is_from_helm: bool,
}

/// The annotations with which a generator plugin asks for a name hash and, below, sets its
/// `behavior`.
const NEEDS_HASH: &str = "kustomize.config.k8s.io/needs-hash";
const BEHAVIOR: &str = "kustomize.config.k8s.io/behavior";

impl GeneratedResource {
    pub fn new(resource: Resource) -> Self {
        Self {
            resource,
            behavior: Behavior::Create,
            needs_hash: false,
            is_from_helm: false,
        }
    }

    /// Takes a resource that a plugin has printed, with the requests in its annotations.
    pub fn of_plugin(resource: &Resource) -> Result<Self> {
        check_identity(resource)?;
        let requests = annotations::of(resource.root());
        let root =
            annotations::without(resource.root(), |key| key == NEEDS_HASH || key == BEHAVIOR);
        Ok(Self {
            behavior: Behavior::named(requests.get(BEHAVIOR).raw_text()),
            needs_hash: requests.get(NEEDS_HASH).raw_text() == "true",
            ..Self::new(resource.with_root(root))
        })
    }
}

pub fn add_all(
    generated: Vec<GeneratedResource>,
    ids: &mut Vec<ResourceId>,
    workspace: &mut Workspace<'_>,
) -> Result<()> {
    generated
        .into_iter()
        .try_for_each(|each| add_generated(each, ids, workspace))
}

/// Adds a generated resource to the layer's `ids`, or merges it with or replaces the resource whose
/// current or previous id matches.
pub fn add_generated(
    generated: GeneratedResource,
    ids: &mut Vec<ResourceId>,
    workspace: &mut Workspace<'_>,
) -> Result<()> {
    let GeneratedResource {
        mut resource,
        behavior,
        needs_hash,
        is_from_helm,
    } = generated;
    if let Some(origin) = &workspace.origin_of_plugin
        && !origins::of_resource(resource.root()).exists()
    {
        resource.set_text(&annotations::path(origins::ANNOTATION), origin)?;
    }
    secrets::note_new(std::slice::from_ref(&resource), workspace.sink);
    let wanted = workspace.id_of(resource.identity());
    let problem = match (&workspace.find_by_id(ids, wanted)[..], behavior) {
        ([], Behavior::Create) => {
            let mut tracking = Tracking {
                is_from_helm,
                ..Tracking::default()
            };
            tracking.history.needs_hash = needs_hash;
            ids.push(workspace.add(resource, tracking)?);
            return Ok(());
        }
        (&[old], Behavior::Merge | Behavior::Replace) => {
            let combined = combined(
                workspace.root(old),
                workspace.tracking(old),
                resource.root(),
                behavior,
            )?;
            let tracking = workspace.tracking_mut(old);
            tracking.mark_reserialised();
            tracking.history.needs_hash &= needs_hash;
            workspace
                .stream
                .edit(old, |existing| existing.note_later_generator(&resource));
            return workspace.set(old, &[], &combined);
        }
        ([], _) => format!(
            "there is no {wanted} to merge with or replace; \
            correct its `name` or `namespace`, or remove `behavior`; {}",
            near_misses(wanted.gvk.kind, wanted.name, ids, workspace)
        ),
        ([_], _) => format!("{wanted} already exists; set `behavior` to `merge` or `replace`"),
        _ => format!("several resources are or were {wanted}; use the current name of one"),
    };
    Err(Error::new(problem))
}

/// The result of a merge or replace. It keeps the old resource's name, namespace, labels and
/// annotations, and in a merge also its `data` and `binaryData`. The new resource's entries win.
fn combined(
    old: Value<'_>,
    tracking: &Tracking,
    new: Value<'_>,
    behavior: Behavior,
) -> Result<Node> {
    let mut maps = vec![
        Path::of(&["metadata", "labels"]),
        Path::of(&["metadata", "annotations"]),
    ];
    if behavior == Behavior::Merge {
        maps.extend([Path::of(&["data"]), Path::of(&["binaryData"])]);
    }
    // The fields to overwrite in the new resource. `None` removes the field.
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

    let mut combined = new.to_node();
    for (path, value) in fields {
        match value {
            Some(value) => combined
                .set(&path, &value)
                .map_err(|why| Error::new(why.to_string()))?,
            None => _ = combined.remove(&path),
        }
    }
    Ok(combined)
}
