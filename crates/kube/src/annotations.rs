//! The annotations that hosts use for their own bookkeeping.

use krm_yaml::{Node, Path, Value};

/// Each in its current and its older spelling. kpt reads both.
pub const PATH: [&str; 2] = [
    "internal.config.kubernetes.io/path",
    "config.kubernetes.io/path",
];
pub const INDEX: [&str; 2] = [
    "internal.config.kubernetes.io/index",
    "config.kubernetes.io/index",
];
pub const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// Helm sends these to a post-renderer, and needs them back.
pub const HELM_PREFIX: &str = "postrenderer.helm.sh/";
/// kustomize puts this on every resource that it sends to a function.
pub const KUSTOMIZE_ID: &str = "kustomize.config.k8s.io/id";
pub const PREVIOUS_NAMES: &str = "internal.config.kubernetes.io/previousNames";

/// The limit on the keys and values of all annotations of a resource together.
pub const MAX_TOTAL_BYTES: usize = 256 << 10;

pub fn of(root: Value<'_>) -> Value<'_> {
    root.get("metadata").get("annotations")
}

pub fn map_path() -> Path {
    Path::of(&["metadata", "annotations"])
}

pub fn path(key: &str) -> Path {
    map_path().join(key.to_owned())
}

pub fn first<'a>(root: Value<'a>, keys: [&str; 2]) -> Option<&'a str> {
    keys.iter().find_map(|key| of(root).get(key).text())
}

/// Whether a host added this annotation on the way in, and takes it off on the way out.
pub fn is_tracking(key: &str) -> bool {
    key.starts_with("internal.config.kubernetes.io/")
        || [PATH[1], INDEX[1], "config.k8s.io/id", KUSTOMIZE_ID].contains(&key)
}

/// Whether it is a tracking annotation, or one of kpt's own.
pub fn is_orchestrator_annotation(key: &str) -> bool {
    is_tracking(key) || key.starts_with("internal.kpt.dev/")
}

/// Whether the text of this annotation is a tool's record, which no step should read or rewrite.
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

/// The resource without the annotations that `is_unwanted` picks, and without the map if that
/// empties it.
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
