//! Turns the differences that no broad step (such as `namespace` or `rename`) explains into patch
//! steps of the derived overlay.
//!
//! Each resource's edits are found separately. Edits that several resources need are then grouped
//! into one step, as a person would write them.

use indexmap::IndexMap;
use krm_kube::pods::CONTAINER_LISTS;
use krm_yaml::jsonpath::JsonPath;
use krm_yaml::{Node, Path, Value};

use super::action::DerivedAction;
use super::edits::{Editor, Edits};
use super::fallbacks;
use super::key_path::{Fragment, ItemKey, KeyPath};
use super::progress::{DeriveProgress, ResourcePair};
use crate::diff::FieldPathPart;
use crate::stream::Resource;

/// How a resource is patched, from most to least readable. If the overlay gives a wrong result for
/// a resource, `proof.rs` moves that resource to the next method.
#[derive(Clone, Copy, PartialEq)]
pub enum PatchMethod {
    /// By steps that it shares with other resources that need the same edits.
    Shared,
    /// By steps of its own.
    Alone,
    /// By a JSON patch that replaces whole fields.
    Whole,
    /// By dropping it and adding the target. This covers changes that every patch refuses as a
    /// likely mistake, such as a map in place of a list.
    Replaced,
}

impl PatchMethod {
    pub fn next(self) -> Option<Self> {
        match self {
            Self::Shared => Some(Self::Alone),
            Self::Alone => Some(Self::Whole),
            Self::Whole => Some(Self::Replaced),
            Self::Replaced => None,
        }
    }
}

/// The fields that a strategic merge patch does not change.
const IDENTITY_FIELDS: [&[&str]; 4] = [
    &["apiVersion"],
    &["metadata", "name"],
    &["metadata", "generateName"],
    &["metadata", "namespace"],
];

/// Tries JSON merge patches for the [`IDENTITY_FIELDS`] that still differ.
pub fn change_identities(progress: &mut DeriveProgress<'_>) {
    let mut by_patch: IndexMap<Node, Vec<usize>> = IndexMap::new();
    for (index, pair) in progress
        .pairs
        .iter()
        .enumerate()
        .filter(|(_, pair)| !pair.differences.is_empty())
    {
        let (now, target) = (pair.current.standalone(), pair.target.standalone());
        let mut patch = Node::empty_map();
        for path in IDENTITY_FIELDS.map(Path::of) {
            let wanted = target.value().at(&path);
            let is_different = now.value().at(&path).text() != wanted.text();
            if is_different && patch.set(&path, &wanted.to_node()).is_err() {
                return;
            }
        }
        if patch.value().has_children() {
            by_patch.entry(patch).or_default().push(index);
        }
    }
    if by_patch.is_empty() {
        return;
    }
    let selectors = progress.selectors();
    let step = |(patch, chosen): (Node, Vec<usize>)| {
        let DerivedAction { key, body } = DerivedAction::patch("jsonMerge", patch);
        selectors.step(&chosen, key, body)
    };
    progress.take_best([by_patch.into_iter().map(step).collect()]);
}

/// The edits of one resource.
pub struct ResourceEdits {
    /// The resource's index in [`DeriveProgress::pairs`].
    pub pair_index: usize,
    pub method: PatchMethod,
    edits: Edits,
}

/// The edits of each resource that still differs from its target.
pub fn find_edits(progress: &DeriveProgress<'_>) -> Vec<ResourceEdits> {
    let changed = progress.indexes(|pair| !pair.differences.is_empty());
    let patched = |index: usize| {
        let edits = exact_edits(&progress.pairs[index], progress);
        ResourceEdits {
            pair_index: index,
            method: if edits.is_some() {
                PatchMethod::Shared
            } else {
                PatchMethod::Whole
            },
            edits: edits.unwrap_or_default(),
        }
    };
    changed.into_iter().map(patched).collect()
}

/// Finds a resource's edits, runs them, and adds `set` and `delete` steps for whatever still
/// differs. Returns `None` if running them fails.
fn exact_edits(pair: &ResourcePair<'_>, progress: &DeriveProgress<'_>) -> Option<Edits> {
    let schema = progress.catalog.schema(pair.current.identity());
    let (now, target) = (pair.current.standalone(), pair.target.standalone());
    let check_string = |action: &DerivedAction, key_path: &KeyPath, text: &str| {
        let result = apply_actions(std::slice::from_ref(action), pair, progress);
        let path = JsonPath::try_from(key_path.json_path()).ok();
        result.zip(path).is_some_and(|(root, path)| {
            path.find(root.value())
                .first()
                .is_some_and(|found| found.value.as_str() == Some(text))
        })
    };
    let mut editor = Editor {
        edits: Edits::default(),
        check_string: Some(&check_string),
        is_secret: pair.current.is_secret(),
    };
    editor.edit(&KeyPath::default(), now.value(), target.value(), schema);
    let mut edits = editor.edits;
    // A null in a merge patch removes the field, so explicit nulls are left to `set` steps.
    edits
        .fragments
        .retain(|fragment| !is_null_in(target.value(), fragment));
    let result = apply_actions(&edits.actions(), pair, progress)?;
    fallbacks::set_and_delete(
        &KeyPath::default(),
        result.value(),
        target.value(),
        schema,
        &mut edits.after,
    );
    Some(edits)
}

/// Whether the fragment stands for an explicit null in the target, rather than for a removal.
fn is_null_in(target: Value<'_>, fragment: &Fragment) -> bool {
    fragment.value.value().is_unset()
        && JsonPath::try_from(fragment.key_path.json_path())
            .is_ok_and(|path| !path.find(target).is_empty())
}

/// Runs the actions on one resource, with its CRD if it has one. Returns `None` if they fail.
fn apply_actions(
    actions: &[DerivedAction],
    pair: &ResourcePair<'_>,
    progress: &DeriveProgress<'_>,
) -> Option<Node> {
    let select = Node::map([("kind", Node::string(pair.current.identity().kind()))]);
    let step = |action: &DerivedAction| {
        Node::map([
            ("select", select.clone()),
            (action.key, action.body.clone()),
        ])
    };
    let mut resources = vec![pair.current.clone()];
    let crd = progress.catalog.crd(pair.current.identity());
    resources.extend(crd.map(|crd| Resource::generated(crd.to_node())));
    let stream = progress
        .trial
        .run(&actions.iter().map(step).collect::<Vec<_>>(), resources)
        .ok()?;
    stream.resources().next().map(Resource::standalone)
}

/// An action, and the indexes of the pairs that get it.
struct TargetedAction {
    action: DerivedAction,
    pairs: Vec<usize>,
}

/// The overlay steps for the edits of all resources.
pub fn steps(all: &[ResourceEdits], progress: &DeriveProgress<'_>) -> Vec<Node> {
    let (shared, others): (Vec<_>, Vec<_>) = all
        .iter()
        .partition(|patched| patched.method == PatchMethod::Shared);
    let mut actions = grouped(&shared, |edits| &edits.before);
    actions.extend(merges(&shared, progress));
    actions.extend(grouped(&shared, |edits| &edits.after));
    let mut replaced = Vec::new();
    for patched in others {
        let ResourcePair {
            current, target, ..
        } = &progress.pairs[patched.pair_index];
        let own = match patched.method {
            PatchMethod::Replaced => {
                replaced.push(target.standalone());
                vec![DerivedAction {
                    key: "drop",
                    body: Node::empty_map(),
                }]
            }
            PatchMethod::Whole => vec![fallbacks::json_patch(current.root(), target.root())],
            PatchMethod::Shared | PatchMethod::Alone => patched.edits.actions(),
        };
        for action in own {
            let pairs = vec![patched.pair_index];
            actions.push(TargetedAction { action, pairs });
        }
    }
    // A CRD's schema decides how the lists of its custom resources merge, so CRDs are patched last.
    let is_crd = |&index: &usize| progress.pairs[index].current.identity().is_crd();
    actions.sort_by_key(|targeted| targeted.pairs.iter().all(is_crd));

    let selectors = progress.selectors();
    let mut steps = Vec::new();
    for TargetedAction { action, pairs } in actions {
        steps.push(selectors.step(&pairs, action.key, action.body));
    }
    steps.extend(add_step(replaced));
    steps
}

/// An `add` step for these resources, if there are any.
pub fn add_step(resources: Vec<Node>) -> Option<Node> {
    (!resources.is_empty())
        .then(|| Node::map([("add", Node::map([("resources", Node::seq(resources))]))]))
}

/// Each distinct action once, with all the resources that need it.
fn grouped(
    all: &[&ResourceEdits],
    actions_of: fn(&Edits) -> &[DerivedAction],
) -> Vec<TargetedAction> {
    let mut by_action: IndexMap<DerivedAction, Vec<usize>> = IndexMap::new();
    for patched in all {
        for action in actions_of(&patched.edits) {
            by_action
                .entry(action.clone())
                .or_default()
                .push(patched.pair_index);
        }
    }
    by_action
        .into_iter()
        .map(|(action, pairs)| TargetedAction { action, pairs })
        .collect()
}

/// One merge patch for each set of resources that have fragments in common, the largest set first.
fn merges(all: &[&ResourceEdits], progress: &DeriveProgress<'_>) -> Vec<TargetedAction> {
    // Containers of different names share a fragment if each is the only one of its pod.
    let mut by_shape: IndexMap<Fragment, Vec<(&Fragment, usize)>> = IndexMap::new();
    for patched in all {
        for fragment in &patched.edits.fragments {
            let shape =
                for_any_container(fragment, progress.pairs[patched.pair_index].target.root());
            by_shape
                .entry(shape.unwrap_or_else(|| fragment.clone()))
                .or_default()
                .push((fragment, patched.pair_index));
        }
    }
    let mut by_holders: IndexMap<Vec<usize>, Vec<&Fragment>> = IndexMap::new();
    for (shape, members) in &by_shape {
        let first = members[0].0;
        let fragment = if members.iter().all(|(fragment, _)| *fragment == first) {
            first
        } else {
            shape
        };
        by_holders
            .entry(members.iter().map(|(_, pair)| *pair).collect())
            .or_default()
            .push(fragment);
    }
    by_holders.sort_by(|a, _, b, _| b.len().cmp(&a.len()));
    by_holders
        .into_iter()
        .map(|(pairs, fragments)| TargetedAction {
            action: DerivedAction::merge(&fragments),
            pairs,
        })
        .collect()
}

/// The fragment with its container's name replaced by `"*"`. Returns `None` unless the fragment is
/// inside a container that is the only one in its list.
fn for_any_container(fragment: &Fragment, root: Value<'_>) -> Option<Fragment> {
    let segments = &fragment.key_path.0;
    let (mut list, mut list_key) = (root, "");
    for (depth, segment) in segments.iter().enumerate() {
        match segment {
            FieldPathPart::Key(key) => (list, list_key) = (list.get(key), key),
            FieldPathPart::Item(item)
                if CONTAINER_LISTS.contains(&list_key) && list.items().count() == 1 =>
            {
                let mut general = fragment.clone();
                general.key_path.0[depth] = FieldPathPart::Item(ItemKey {
                    fields: Node::map([("name", Node::string("*"))]),
                    directive: item.directive.clone(),
                });
                return Some(general);
            }
            FieldPathPart::Item(_) | FieldPathPart::Inside => break,
        }
    }
    None
}
