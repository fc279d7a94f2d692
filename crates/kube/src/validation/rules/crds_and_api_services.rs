//! The API server's rules that compare several fields of a CustomResourceDefinition or an
//! APIService. `by_type.rs` registers each function for its kind.
//!
//! The rules on single fields are in `tables/admission.txt`, and a CRD's schemas are checked in
//! `custom/definition.rs`.

use crate::validation::cursor::Cursor;

/// Refuses a `metadata.name` that is not the value of `prefix`, a dot, and `spec.group`.
fn check_name(resource: Cursor<'_>, prefix: Cursor<'_>) {
    let name = resource.get("metadata").get("name");
    let wanted = format!(
        "{}.{}",
        prefix.string(),
        resource.get("spec").get("group").string()
    );
    if name.is_given() && prefix.is_given() && name.string() != wanted {
        name.invalid(&format!("must be `{wanted}`, to match the `spec`"));
    }
}

/// Checks a CRD's name, `spec.group` and `spec.names.listKind`, and that exactly one of its
/// `versions` has `storage: true`.
pub fn check_crd(crd: Cursor<'_>) {
    let spec = crd.get("spec");
    let (group, names) = (spec.get("group"), spec.get("names"));
    check_name(crd, names.get("plural"));
    if group.is_given() && !group.string().contains('.') {
        group.invalid("needs a dot, as in `example.com`");
    }
    let dotted = format!(".{}", group.string());
    let approval = crd
        .get("metadata")
        .get("annotations")
        .get("api-approved.kubernetes.io");
    if (dotted.ends_with(".k8s.io") || dotted.ends_with(".kubernetes.io")) && !approval.is_given() {
        approval.refuse("a group under `k8s.io` or `kubernetes.io` needs this annotation");
    }
    if names.get("kind").is_given() && names.get("listKind").value == names.get("kind").value {
        names.get("listKind").invalid("must differ from `kind`");
    }
    let versions = spec.get("versions");
    if versions.is_given()
        && versions
            .items()
            .filter(|version| version.get("storage").is_true())
            .count()
            != 1
    {
        versions.refuse("exactly one version must have `storage: true`");
    }
}

/// Refuses an APIService that is not named after its version and group, as `v1.example.com` is.
pub fn check_api_service(service: Cursor<'_>) {
    check_name(service, service.get("spec").get("version"));
}
