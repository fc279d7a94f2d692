//! The `metadata` of a resource of any kind.

use super::{checks, string_formats};
use crate::validation::cursor::Cursor;
use crate::{Identity, Object, Scope, is_built_in, names};

pub fn check_metadata(root: Cursor<'_>, object: Object<'_>, scope: Scope) {
    let metadata = root.get("metadata");
    // The rule for a Job's name depends on its `spec`.
    let mut is_name_due = metadata.is_new() || object.identity.is("Job", "batch");
    metadata.for_each_change(|key, field| match key {
        "name" | "generateName" => is_name_due = true,
        // The server drops it from a resource that has none.
        "namespace" if scope == Scope::Namespaced && field.is_given() => {
            field.check(&names::NAMESPACE);
        }
        "labels" => checks::labels(field),
        "annotations" => checks::annotations(field),
        "finalizers" => check_finalizers(field, object),
        "ownerReferences" => check_owners(field),
        _ => {}
    });
    if is_name_due {
        check_name(metadata, object);
    }
}

fn check_name(metadata: Cursor<'_>, object: Object<'_>) {
    /// The server cuts a `generateName` to this length, and adds five characters.
    const LONGEST_STEM: usize = 58;
    let rule = names::rule_for(object, metadata.version());
    let (name, stem) = (metadata.get("name"), metadata.get("generateName"));
    if name.is_given() {
        name.check(rule);
    } else if !stem.is_given() && !may_be_unnamed(object.identity) {
        name.refuse("give a `name` or a `generateName`");
    }
    if stem.is_given() {
        let kept = &stem.string()[..stem.string().floor_char_boundary(LONGEST_STEM)];
        if !(rule.is_valid)(&format!("{kept}xxxxx")) {
            stem.invalid(&rule.complaint());
        }
    }
}

/// A review is never stored, and the server makes up a name for a LimitRange.
fn may_be_unnamed(identity: &Identity) -> bool {
    identity.is("LimitRange", "") || (identity.kind().ends_with("Review") && is_built_in(identity))
}

fn check_finalizers(finalizers: Cursor<'_>, object: Object<'_>) {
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
        finalizer.check(if is_strict {
            &string_formats::FINALIZER
        } else {
            &names::METADATA_KEY
        });
    }
}

fn check_owners(owners: Cursor<'_>) {
    for owner in owners.items() {
        for field in ["apiVersion", "kind", "name", "uid"].map(|key| owner.get(key)) {
            if !field.is_given() {
                field.refuse("this field is required");
            }
        }
    }
    // The server drops an owner that is listed twice.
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
