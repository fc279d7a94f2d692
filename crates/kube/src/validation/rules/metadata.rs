//! The API server's rules for `metadata`: the name, namespace, labels, annotations, finalizers and
//! owner references. The validator runs them on every resource, even one whose kind has no known
//! schema.

use super::{checks, string_formats};
use crate::validation::cursor::Cursor;
use crate::{Identity, Object, Scope, is_built_in, names};

/// Checks the fields of `metadata` that are new or have changed. `scope` says whether the kind is
/// namespaced.
pub fn check_metadata(root: Cursor<'_>, object: Object<'_>, scope: Scope) {
    let metadata = root.get("metadata");
    // Which names a Job may have depends on its `spec`, so check even an unchanged name.
    let mut must_check_name = metadata.is_new() || object.identity.is("Job", "batch");
    metadata.for_each_change(|key, field| match key {
        "name" | "generateName" => must_check_name = true,
        // The API server drops the `namespace` of a cluster-scoped resource, so any value passes.
        "namespace" if scope == Scope::Namespaced && field.is_given() => {
            field.check_format(&names::NAMESPACE);
        }
        "labels" => checks::check_labels(field),
        "annotations" => checks::check_annotations(field),
        "finalizers" => check_finalizers(field, object),
        "ownerReferences" => check_owners(field),
        _ => {}
    });
    if must_check_name {
        check_name(metadata, object);
    }
}

/// Checks `name` and `generateName` against the name format of the resource's kind.
fn check_name(metadata: Cursor<'_>, object: Object<'_>) {
    /// The API server cuts a `generateName` to this length, and adds five characters.
    const MAX_PREFIX_LENGTH: usize = 58;
    let format = names::rule_for(object, metadata.version());
    let (name, generate_name) = (metadata.get("name"), metadata.get("generateName"));
    if name.is_given() {
        name.check_format(format);
    } else if !generate_name.is_given() && !may_be_unnamed(object.identity) {
        name.refuse("give a `name` or a `generateName`");
    }
    if generate_name.is_given() {
        let kept = &generate_name.string()[..generate_name
            .string()
            .floor_char_boundary(MAX_PREFIX_LENGTH)];
        if !(format.is_valid)(&format!("{kept}xxxxx")) {
            generate_name.invalid(&format.complaint());
        }
    }
}

/// Whether the kind needs no name. A review, such as a TokenReview, is never stored, and the API
/// server generates a name for a LimitRange.
fn may_be_unnamed(identity: &Identity) -> bool {
    identity.is("LimitRange", "") || (identity.kind().ends_with("Review") && is_built_in(identity))
}

fn check_finalizers(finalizers: Cursor<'_>, object: Object<'_>) {
    /// In these API groups, a finalizer that is not built in needs a domain prefix.
    const STRICT_GROUPS: [&str; 7] = [
        "networking.k8s.io",
        "scheduling.k8s.io",
        "",
        "apps",
        "batch",
        "rbac.authorization.k8s.io",
        "storage.k8s.io",
    ];
    let is_strict = STRICT_GROUPS.contains(&object.identity.group());
    for finalizer in finalizers.items() {
        finalizer.check_format(if is_strict {
            &string_formats::FINALIZER
        } else {
            &names::METADATA_KEY
        });
    }
}

/// Refuses `ownerReferences` that lack a required field, or have `controller: true` twice.
fn check_owners(owners: Cursor<'_>) {
    for owner in owners.items() {
        for field in ["apiVersion", "kind", "name", "uid"].map(|key| owner.get(key)) {
            if !field.is_given() {
                field.refuse("this field is required");
            }
        }
    }
    // The API server drops an exact duplicate, so only a different owner is a second controller.
    let mut controllers = owners
        .items()
        .filter(|owner| owner.get("controller").is_true());
    if let Some(first) = controllers.next()
        && let Some(second) = controllers.find(|other| other.value != first.value)
    {
        second
            .get("controller")
            .refuse("only one owner can be the controller");
    }
}
