//! Warns about a resource whose API the target Kubernetes version, or its CRD, still serves but has
//! deprecated, and names the replacement.

use std::sync::LazyLock;

use krm_yaml::{Path, Value};

use super::api_versions::successor;
use super::error::{Cause, ValidationError};
use crate::crd_schema::is_on;
use crate::message::Message;
use crate::table::Table;
use crate::{Catalog, Identity, KubeVersion, kinds};

/// An API version of a kind, and the Kubernetes version that deprecates it.
static DEPRECATED: LazyLock<Table<(&str, KubeVersion)>> = LazyLock::new(|| {
    let files = [include_str!("../tables/generated-deprecations.txt")];
    Table::new(&files, |row| match *row {
        [version, since] => Some((version, since.parse().ok()?)),
        _ => None,
    })
});

/// The core kinds that are deprecated as a whole, each with its version and advice.
const DEPRECATED_KINDS: [(&str, u16, &str); 2] = [
    (
        "Endpoints",
        33,
        "use an EndpointSlice of `discovery.k8s.io/v1`",
    ),
    ("ComponentStatus", 19, "it has no replacement"),
];

pub fn deprecation(identity: &Identity, catalog: &Catalog) -> Option<ValidationError> {
    let message = if kinds::is_built_in(identity) {
        of_built_in(identity, catalog.kube_version)?.into()
    } else {
        of_custom(identity, catalog)?
    };
    Some(ValidationError {
        field: Path::of(&["apiVersion"]),
        cause: Cause::Uncertain,
        message,
    })
}

fn of_built_in(identity: &Identity, target: KubeVersion) -> Option<String> {
    let (kind, api_version) = (identity.kind(), identity.api_version());
    for (deprecated, minor, advice) in DEPRECATED_KINDS {
        let since = KubeVersion::v1(minor);
        if identity.is(deprecated, "") && since <= target {
            return Some(format!(
                "{kind} is deprecated since Kubernetes {since}; {advice}"
            ));
        }
    }
    // Only alpha and beta versions, such as `v1beta1`, are deprecated by themselves.
    if !identity.version().contains('a') {
        return None;
    }
    let mut versions = kinds::versions(identity).iter();
    let own = versions.find(|own| own.version == identity.version() && own.is_served(target))?;
    let mut rows = DEPRECATED.for_kind(identity).iter();
    let row = rows.find(|(version, _)| *version == own.version);
    // The Go types of some old APIs are gone. Kubernetes deprecates three releases before it removes.
    let since = match row {
        Some(&(_, since)) => since,
        None => own.removed?.minus(3),
    };
    if target < since {
        return None;
    }
    let removal = own
        .removed
        .map(|removed| format!(", and is removed in {removed}"));
    let advice = match successor(kind, target).filter(|other| other != api_version) {
        Some(other) => format!("use `{other}`"),
        None => format!("no other API of Kubernetes {target} has it"),
    };
    Some(format!(
        "{kind} in `{api_version}` is deprecated in Kubernetes {target}{}; {advice}",
        removal.unwrap_or_default()
    ))
}

fn of_custom(identity: &Identity, catalog: &Catalog) -> Option<Message> {
    let own = catalog.crd_version(identity);
    if !is_on(own, "deprecated") || !is_on(own, "served") {
        return None;
    }
    let start = Message::from("the CRD deprecates this version");
    if let Some(warning) = own.get("deprecationWarning").text() {
        return Some(start.words(": ").foreign(warning));
    }
    let is_current =
        |version: &Value<'_>| is_on(*version, "served") && !is_on(*version, "deprecated");
    let current = catalog
        .crd_spec(identity)?
        .get("versions")
        .items()
        .filter(is_current);
    Some(
        match current.max_by_key(|version| is_on(*version, "storage")) {
            Some(version) => {
                let name = format!("{}/{}", identity.group(), version.get("name").raw_text());
                start.words("; use `").value(&name).words("`")
            }
            None => start,
        },
    )
}
