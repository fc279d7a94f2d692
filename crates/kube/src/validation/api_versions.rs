//! Checks that the target Kubernetes version, or a CRD, serves a resource's `apiVersion` and
//! `kind`. The validator does this first, as the answer decides which schema applies.
//!
//! An error says what to use instead: a PodDisruptionBudget in `policy/v1beta1`, which Kubernetes
//! 1.25 removed, is pointed to `policy/v1`.

use krm_yaml::Value;
use krm_yaml::wording::{close_match, suggestion};

use super::cursor::Cursor;
use super::error::Cause;
use crate::kinds::{self, BuiltInKind};
use crate::{GroupKind, Identity, KubeVersion};

/// Finds the resource's API version among `versions`, the known versions of its built-in kind. If
/// the target Kubernetes version does not serve it, reports an error and returns `None`.
pub fn served_built_in(
    root: Cursor<'_>,
    identity: &Identity,
    versions: &'static [BuiltInKind],
) -> Option<&'static BuiltInKind> {
    let version = root.version();
    let kind = identity.kind();
    let own_version = identity.version();
    let problem = match versions.iter().find(|known| known.version == own_version) {
        Some(known) if known.is_served(version) => return Some(known),
        Some(BuiltInKind {
            removed: Some(removed),
            ..
        }) if *removed <= version => {
            format!("lost the kind {kind} in Kubernetes {removed}")
        }
        Some(BuiltInKind {
            since: Some(since), ..
        }) => format!("has the kind {kind} only from Kubernetes {since}"),
        _ => format!("has no kind {kind}"),
    };
    let advice = match successor(kind, version) {
        Some(successor) => format!("use `{successor}`"),
        None => format!("no other API of Kubernetes {version} has it"),
    };
    root.get("apiVersion")
        .invalid(&format!("{problem}; {advice}"));
    None
}

/// An `apiVersion` in which Kubernetes `version` serves a built-in kind of this name, if any.
pub fn successor(kind: &str, version: KubeVersion) -> Option<String> {
    let mut served =
        kinds::all().filter(|(name, known)| name.kind == kind && known.is_served(version));
    served.next().map(|(name, known)| match name.group {
        "" => known.version.to_owned(),
        group => format!("{group}/{}", known.version),
    })
}

/// Whether a CRD could define this resource: its group must contain a dot, and must not be a
/// built-in group.
pub fn can_be_custom(identity: &Identity) -> bool {
    identity.group().contains('.') && !kinds::is_built_in_group(identity.group())
}

/// Warns if a built-in kind is in a group that looks like a typo of its real group, such as
/// `rbac.authorisation.k8s.io`. It is only a warning, as the cluster could have such a CRD.
pub fn warn_about_misspelt_group(root: Cursor<'_>, identity: &Identity) {
    let mut of_kind = kinds::all()
        .filter(|(name, known)| name.kind == identity.kind() && known.is_served(root.version()));
    let meant = of_kind.find(|(name, _)| is_misspelling(identity.group(), name.group));
    // The table of scopes lists well-known CRDs, so a kind in it is not a typo.
    if let Some((name, known)) = meant.filter(|_| kinds::scope(identity).is_none()) {
        let complaint = format!(
            "is not a Kubernetes API, and no CRD was given for it; did you mean `{}/{}`?",
            name.group, known.version
        );
        let api_version = root.get("apiVersion");
        api_version.report(Cause::Uncertain, api_version.subject().words(&complaint));
    }
}

/// Whether `group` differs from `built_in` by a typo or two, or has missing or extra parts, as
/// `rbac.k8s.io` and `apps.k8s.io` do. Groups under `x-k8s.io` never count, as that is the domain
/// of Kubernetes' own subprojects.
fn is_misspelling(group: &str, built_in: &str) -> bool {
    const MAX_TYPOS: usize = 2;
    if built_in.is_empty() || group.ends_with(".x-k8s.io") {
        return false;
    }
    let group = group.to_lowercase();
    let has_typos = group.len().abs_diff(built_in.len()) <= MAX_TYPOS
        && strsim::osa_distance(&group, built_in) <= MAX_TYPOS;
    let is_usual_part = |part| {
        matches!(part, "k8s" | "kubernetes" | "io") || built_in.split('.').any(|own| own == part)
    };
    let has_wrong_parts = group.split('.').next() == built_in.split('.').next()
        && group.split('.').all(is_usual_part);
    has_typos || has_wrong_parts
}

/// Reports a resource that is not built in and cannot be custom, and suggests what was meant.
pub fn report_unknown_kind(root: Cursor<'_>, identity: &Identity) {
    let kind = identity.kind();
    if let Some(successor) = successor(kind, root.version()) {
        return root
            .get("apiVersion")
            .invalid(&format!("has no kind {kind}; use `{successor}`"));
    }
    let in_group = |name: &GroupKind<'_>| name.group == identity.group();
    let kinds: Vec<_> = kinds::all()
        .map(|(name, _)| name)
        .filter(in_group)
        .map(|name| name.kind)
        .collect();
    match close_match(kind, &kinds) {
        Some(similar) => root.get("kind").invalid(&format!(
            "is not a kind of this API; did you mean `{similar}`?"
        )),
        None => root.get("apiVersion").invalid(&format!(
            "has no kind {kind}; a custom resource needs its CRD's group, as in `example.com/v1`"
        )),
    }
}

/// Finds the entry of the CRD's `spec.versions` that the resource uses. If the CRD does not serve
/// that version, reports an error and returns `None`.
pub fn served_custom<'a>(
    root: Cursor<'_>,
    identity: &Identity,
    crd_spec: Value<'a>,
) -> Option<Value<'a>> {
    let served = || {
        crd_spec
            .get("versions")
            .items()
            .filter(|version| version.get("served").as_bool() == Some(true))
    };
    let name_of = |version: Value<'a>| version.get("name").raw_text();
    let own = served().find(|version| name_of(*version) == identity.version());
    if own.is_none() {
        let hint = suggestion(identity.version(), served().map(name_of));
        root.get("apiVersion")
            .invalid(&format!("is not a version that the CRD serves; {hint}"));
    }
    own
}
