//! The `schema` check of the `validate` step and command: would an API server accept the resources?
//!
//! The rules themselves are in [`Validator`]. This module runs it on the resources in parallel,
//! adds the size check of `size.rs`, and tells the user what could not be validated, such as a
//! custom resource whose CRD is unknown.

use std::collections::BTreeSet;

use krm_kube::Catalog;
use krm_kube::validation::{Cause, ValidationError, Validator, deprecation, is_in_placeholder};
use krm_yaml::Path;
use krm_yaml::parallel::Workers;

use super::size;
use crate::diagnostic::{Diagnostic, Message, Severity, Sink, counted};
use crate::stream::{Resource, Stream};

/// Returns the errors for which an API server would certainly reject `resources`. Possible errors
/// are reported to `sink` as warnings. The kinds that have no schema are added to `kinds`.
pub fn errors<'a>(
    resources: impl Iterator<Item = &'a Resource>,
    stream: &Stream,
    catalog: &Catalog,
    kinds: &mut BTreeSet<String>,
    sink: &mut Sink,
) -> Vec<Diagnostic> {
    let validator = Validator::new(catalog);
    let mut diagnostics = errors_in_external_crds(stream, catalog, &validator);
    let resources: Vec<_> = resources.collect();
    let results = Workers::for_resources(resources.len()).map(&resources, |resource| {
        let mut errors = validator.errors(resource.object());
        errors.extend(deprecation(resource.identity(), catalog));
        (errors, size::check(resource))
    });
    for (resource, (errors, size_diagnostic)) in resources.into_iter().zip(results) {
        let first_of_resource = diagnostics.len();
        for error in errors
            .into_iter()
            .filter(|error| !is_excused(error, resource))
        {
            if error.is_certain() {
                diagnostics.push(resource.validation_diagnostic(Severity::Error, &error));
            } else {
                sink.report(resource.validation_diagnostic(Severity::Warning, &error));
            }
        }
        match size_diagnostic {
            Some(error) if error.severity() == Severity::Error => diagnostics.push(error),
            note => sink.report_all(note),
        }
        diagnostics[first_of_resource..].sort_by_key(Diagnostic::line);
    }

    kinds.extend(validator.kinds_without_schema());
    if validator.rules_passed_over() > 0 {
        let rules = counted(validator.rules_passed_over(), "rule");
        sink.report(Diagnostic::new(
            Severity::Info,
            format!("passed over {rules} of CRDs that could not be evaluated"),
        ));
    }
    diagnostics
}

/// The note about the `kinds` that have no schema, if there are any.
pub fn note_about_kinds(kinds: &BTreeSet<String>) -> Option<Diagnostic> {
    let message = Message::from(format!(
        "only the metadata of {} was validated, as there is no schema for: ",
        counted(kinds.len(), "kind")
    ));
    let message = message
        .value(&Vec::from_iter(kinds.iter().map(String::as_str)).join(", "))
        .words("; give CRDs with --schemas or `spec.schemas`");
    (!kinds.is_empty()).then(|| Diagnostic::new(Severity::Info, message))
}

/// Whether a fault may be gone by the time that the resource reaches a cluster.
pub fn is_excused(error: &ValidationError, resource: &Resource) -> bool {
    let (marks, root) = (resource.marks(), resource.root());
    let is_in_name = error.field.starts_with(&Path::of(&["metadata", "name"]));
    let is_directive = error
        .field
        .iter()
        .filter_map(|segment| segment.key())
        .any(|key| key.starts_with('$'));
    (marks.may_have_placeholders && is_in_placeholder(error, root))
        || (marks.may_be_encrypted && root.get("sops").is_map() && !is_in_name)
        || (marks.may_be_patch && (error.cause == Cause::Presence || is_directive))
}

/// Returns the errors in the schemas of CRDs that are in the catalog but not in the stream, such as
/// those from `--schemas`. A CRD in the stream is validated like any other resource.
fn errors_in_external_crds(
    stream: &Stream,
    catalog: &Catalog,
    validator: &Validator<'_>,
) -> Vec<Diagnostic> {
    let schemas = Path::of(&["spec", "versions"]);
    let mut diagnostics = Vec::new();
    for crd in catalog.crds().map(|crd| Resource::generated(crd.to_node())) {
        let mut same_name = stream.named(crd.identity().name(), None);
        // One without a name is made from a JSON Schema, or is validated with another root.
        if !crd.identity().name().is_empty()
            && !same_name.any(|(_, resource)| resource.root().is(crd.root()))
        {
            let errors = validator.errors(crd.object());
            let in_schemas = errors
                .iter()
                .filter(|error| error.is_certain() && error.field.starts_with(&schemas));
            diagnostics
                .extend(in_schemas.map(|error| crd.validation_diagnostic(Severity::Error, error)));
        }
    }
    diagnostics
}
