//! Reads annotations, and lists those that tools add for their own bookkeeping.
//!
//! An orchestrator (kpt or kustomize, running us as a KRM function) tracks each resource with
//! annotations such as `config.kubernetes.io/path`. Helm and kubectl add others. They are not part
//! of the user's manifest, so steps must be able to recognise them and leave them alone.

use krm_yaml::{Node, Path, Value};

/// The file that a resource came from: the current key, then the legacy key. kpt reads both.
pub const PATH: [&str; 2] = [
    "internal.config.kubernetes.io/path",
    "config.kubernetes.io/path",
];
/// The resource's position in its file: the current key, then the legacy key.
pub const INDEX: [&str; 2] = [
    "internal.config.kubernetes.io/index",
    "config.kubernetes.io/index",
];
/// Marks a resource as config for a tool, which is not meant for a cluster.
pub const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";
/// Holds the copy of the whole resource that `kubectl apply` saves.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// Helm sends annotations with this prefix to a post-renderer, and needs them back.
pub const HELM_PREFIX: &str = "postrenderer.helm.sh/";
/// kustomize puts this on every resource that it sends to a function.
pub const KUSTOMIZE_ID: &str = "kustomize.config.k8s.io/id";
/// kustomize's comma-separated list of the names that a resource had before.
pub const PREVIOUS_NAMES: &str = "internal.config.kubernetes.io/previousNames";

/// The limit on the keys and values of all annotations of a resource together.
pub const MAX_TOTAL_BYTES: usize = 256 << 10;

/// The `metadata.annotations` map of a resource.
pub fn of(root: Value<'_>) -> Value<'_> {
    root.get("metadata").get("annotations")
}

pub fn map_path() -> Path {
    Path::of(&["metadata", "annotations"])
}

/// The path of one annotation, from the root of a resource.
pub fn path(key: &str) -> Path {
    map_path().join(key.to_owned())
}

/// The value of the first of `keys` that the resource has. Meant for [`PATH`] and [`INDEX`].
pub fn first<'a>(root: Value<'a>, keys: [&str; 2]) -> Option<&'a str> {
    keys.iter().find_map(|key| of(root).get(key).text())
}

/// Whether an orchestrator adds this annotation before it calls a function, and removes it after.
pub fn is_tracking(key: &str) -> bool {
    key.starts_with("internal.config.kubernetes.io/")
        || [PATH[1], INDEX[1], "config.k8s.io/id", KUSTOMIZE_ID].contains(&key)
}

/// Whether this is a tracking annotation (see [`is_tracking`]) or one of kpt's internal ones.
pub fn is_orchestrator_annotation(key: &str) -> bool {
    is_tracking(key) || key.starts_with("internal.kpt.dev/")
}

/// Whether this annotation is a tool's own record, whose text no step should search or rewrite.
pub fn is_bookkeeping(key: &str) -> bool {
    is_orchestrator_annotation(key)
        || key.starts_with(HELM_PREFIX)
        || [
            "config.kubernetes.io/origin",
            "alpha.config.kubernetes.io/transformations",
            LAST_APPLIED,
        ]
        .contains(&key)
}

/// A copy of the resource without the annotations whose key `is_unwanted` accepts. If that leaves
/// the `annotations` map empty, the map is removed too.
pub fn without(root: Value<'_>, is_unwanted: impl Fn(&str) -> bool) -> Node {
    let mut node = root.to_node();
    for (key, _) in of(root).entries().filter(|(key, _)| is_unwanted(key)) {
        node.remove(&path(key));
        if !of(node.value()).has_children() {
            node.remove(&map_path());
        }
    }
    node
}

/// The names that a resource had before kustomize changed them.
pub fn previous_names(root: Value<'_>) -> impl Iterator<Item = &str> {
    let list = of(root).get(PREVIOUS_NAMES).text();
    list.into_iter().flat_map(|list| list.split(','))
}
