//! The rules of CRDs and APIServices that compare fields. A CRD's schemas are judged in `custom/`.

use crate::validation::cursor::Cursor;

fn check_name(resource: Cursor<'_>, first: Cursor<'_>) {
    let name = resource.get("metadata").get("name");
    let wanted = format!(
        "{}.{}",
        first.string(),
        resource.get("spec").get("group").string()
    );
    if name.is_given() && first.is_given() && name.string() != wanted {
        name.invalid(&format!("must be `{wanted}`, as the `spec` says"));
    }
}

pub fn crd(crd: Cursor<'_>) {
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
        approval.refuse("a group of Kubernetes' own needs this annotation");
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

pub fn api_service(service: Cursor<'_>) {
    check_name(service, service.get("spec").get("version"));
}
