//! Finds the pod specs, pod templates and containers in a resource of any kind.
//!
//! Steps such as `images` and `checksum` use this so that they need not know each workload's
//! layout. The tables `generated-pod-specs.txt` and `pod-specs.txt` give the path for known kinds,
//! such as `spec.template.spec` for a Deployment. Other custom resources are searched for maps that
//! look like a pod spec.

use std::sync::LazyLock;

use krm_yaml::{Path, Segment, Value};

use super::identity::Identity;
use super::kinds::is_built_in;
use super::object::Object;
use super::pattern::{PathPattern, PatternFinder};
use super::table::Table;

/// The keys of a pod spec that hold containers.
pub const CONTAINER_LISTS: [&str; 3] = ["initContainers", "containers", "ephemeralContainers"];

/// The start of the annotation that gives the container named by its end an AppArmor profile.
pub const APP_ARMOR_PREFIX: &str = "container.apparmor.security.beta.kubernetes.io/";
/// The same for a seccomp profile, and the annotation that gives one to the whole pod.
pub const SECCOMP_PREFIX: &str = "container.seccomp.security.alpha.kubernetes.io/";
pub const SECCOMP_OF_POD: &str = "seccomp.security.alpha.kubernetes.io/pod";

/// A pod spec or a container, with its path in the resource.
pub struct PodPart<'a> {
    pub path: Path,
    pub value: Value<'a>,
}

/// What a row of the tables says about a kind.
enum PodSpecRow {
    /// The kind has a pod spec at this path.
    SpecAt(PathPattern),
    /// The kind is a policy, such as Kyverno's, whose patterns look like pod specs but are not.
    NoPods,
}

static ROWS: LazyLock<Table<PodSpecRow>> = LazyLock::new(|| {
    let files = [
        include_str!("tables/generated-pod-specs.txt"),
        include_str!("tables/pod-specs.txt"),
    ];
    Table::new(&files, |row| match *row {
        ["none"] => Some(PodSpecRow::NoPods),
        [path] => Some(PodSpecRow::SpecAt(PathPattern::new(path))),
        _ => None,
    })
});

fn listed_specs(identity: &Identity) -> impl Iterator<Item = &'static PathPattern> {
    ROWS.for_kind(identity).iter().filter_map(|row| match row {
        PodSpecRow::SpecAt(pattern) => Some(pattern),
        PodSpecRow::NoPods => None,
    })
}

/// Whether the tables say where the kind has its pod spec, so that it need not be guessed.
pub fn has_listed_specs(identity: &Identity) -> bool {
    listed_specs(identity).next().is_some()
}

/// False only for the kinds that the tables exclude from the search for pod specs.
pub fn may_hold_pods(identity: &Identity) -> bool {
    let mut rows = ROWS
        .for_kind(identity)
        .iter()
        .chain(ROWS.for_group(identity));
    !rows.any(|row| matches!(row, PodSpecRow::NoPods))
}

/// Whether a map has a list of containers, in which an item has a `name` or an `image`.
pub fn looks_like_pod_spec(value: Value<'_>) -> bool {
    let is_container = |item: Value<'_>| item.get("name").exists() || item.get("image").exists();
    CONTAINER_LISTS
        .iter()
        .any(|list| value.get(list).items().any(is_container))
}

/// Every pod spec in a resource.
pub fn specs(object: Object<'_>) -> Vec<PodPart<'_>> {
    let mut specs = Vec::new();
    let top = Path::default();
    let mut finder = PatternFinder::new(&top, object.root);
    for pattern in listed_specs(object.identity) {
        finder.find(pattern, &mut |found| {
            if found.value.is_map() {
                specs.push(PodPart {
                    path: found.path,
                    value: found.value,
                });
            }
        });
    }
    if specs.is_empty() && !is_built_in(object.identity) && may_hold_pods(object.identity) {
        return specs_by_shape(object.root);
    }
    specs
}

/// Searches a custom resource, apart from `status` and `metadata`, for anything like a pod spec.
fn specs_by_shape(root: Value<'_>) -> Vec<PodPart<'_>> {
    let mut specs = Vec::new();
    root.walk(|trail, value| {
        if value.is_map() && looks_like_pod_spec(value) {
            specs.push(PodPart {
                path: trail.path(),
                value,
            });
            return false;
        }
        trail.crumbs().len() != 1 || !matches!(trail.key(0), "status" | "metadata")
    });
    specs
}

/// The path of the pod template around a pod spec, if there is one. A Pod is not a template.
pub fn template_of(spec: &Path) -> Option<Path> {
    let is_in_template = spec.len() > 1 && spec.last().and_then(Segment::key) == Some("spec");
    is_in_template.then(|| spec.parent())
}

/// The paths of a resource's pod templates. For a kind that the tables list, a template is included
/// even if it has no `spec` yet.
pub fn templates(object: Object<'_>) -> Vec<Path> {
    let listed: Vec<_> = listed_specs(object.identity)
        .filter_map(|pattern| template_of(&pattern.as_path()?))
        .filter(|template| object.root.at(template).is_map())
        .collect();
    if !listed.is_empty() {
        return listed;
    }
    specs(object)
        .iter()
        .filter_map(|spec| template_of(&spec.path))
        .collect()
}

/// Every container of a pod spec, including init and ephemeral containers.
pub fn containers<'a>(spec: &PodPart<'a>) -> Vec<PodPart<'a>> {
    let mut containers = Vec::new();
    for list in CONTAINER_LISTS {
        for (index, value) in spec.value.get(list).items().enumerate() {
            if value.is_map() {
                containers.push(PodPart {
                    path: spec.path.concat(&[list.into(), index.into()]),
                    value,
                });
            }
        }
    }
    containers
}

/// The StatefulSet that a pod of this name would belong to: `db` for `db-0`.
pub fn stateful_set_of(pod: &str) -> Option<&str> {
    // Check the digits first, so that a name with no ordinal needs no search for a hyphen.
    let is_digit = |character: char| character.is_ascii_digit();
    let before_ordinal = pod.strip_suffix(is_digit)?.trim_end_matches(is_digit);
    before_ordinal.strip_suffix('-')
}
