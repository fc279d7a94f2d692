//! `validate: {schema}`.

use krm_kube::Catalog;
use krm_kube::validation::Validator;
use krm_yaml::Path;
use krm_yaml::parallel::Workers;

use super::size;
use crate::diagnostic::{Diagnostic, Message, Severity, Sink, counted};
use crate::stream::{Resource, Stream};

/// What an API server would refuse. What could not be judged gets a note.
pub fn errors<'a>(
    resources: impl Iterator<Item = &'a Resource>,
    stream: &Stream,
    catalog: &Catalog,
    sink: &mut Sink,
) -> Vec<Diagnostic> {
    let validator = Validator::new(catalog);
    let mut offences = broken_schemas(stream, catalog, &validator);
    let resources: Vec<_> = resources.collect();
    let faults = Workers::for_resources(resources.len()).map(&resources, |resource| {
        (validator.errors(resource.object()), size::check(resource))
    });
    for (resource, (faults, about_size)) in resources.into_iter().zip(faults) {
        let first = offences.len();
        for fault in faults {
            if fault.is_certain() {
                offences.push(resource.validation_diagnostic(Severity::Error, &fault));
            } else {
                sink.report(resource.validation_diagnostic(Severity::Warning, &fault));
            }
        }
        match about_size {
            Some(error) if error.severity() == Severity::Error => offences.push(error),
            note => sink.report_all(note),
        }
        offences[first..].sort_by_key(Diagnostic::line);
    }

    let kinds = validator.kinds_without_schema();
    if !kinds.is_empty() {
        let message = Message::from(format!(
            "only the metadata of {} was judged, as there is no schema for: ",
            counted(kinds.len(), "kind")
        ));
        let message = message
            .value(&kinds.join(", "))
            .words("; give CRDs with --schemas or `spec.schemas`");
        sink.report(Diagnostic::new(Severity::Info, message));
    }
    if validator.rules_passed_over() > 0 {
        let rules = counted(validator.rules_passed_over(), "rule");
        sink.report(Diagnostic::new(
            Severity::Info,
            format!("passed over {rules} of CRDs that could not be evaluated"),
        ));
    }
    offences
}

/// The faults in the schemas of those CRDs that are not themselves among the resources.
fn broken_schemas(
    stream: &Stream,
    catalog: &Catalog,
    validator: &Validator<'_>,
) -> Vec<Diagnostic> {
    let schemas = Path::of(&["spec", "versions"]);
    let mut offences = Vec::new();
    for crd in catalog.crds().map(|crd| Resource::generated(crd.to_node())) {
        let mut namesakes = stream.named(crd.identity().name(), None);
        if !namesakes.any(|(_, resource)| resource.root().is(crd.root())) {
            let faults = validator.errors(crd.object());
            let in_schemas = faults
                .iter()
                .filter(|fault| fault.is_certain() && fault.field.starts_with(&schemas));
            offences
                .extend(in_schemas.map(|fault| crd.validation_diagnostic(Severity::Error, fault)));
        }
    }
    offences
}
