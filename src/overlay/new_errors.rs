//! Finds what an API server would refuse in the result but not in the input, and blames each error
//! on the line of the config that caused it.

use indexmap::IndexMap;
use krm_kube::validation::{
    Cause, Judged, ValidationError, Validator, are_new, is_in_placeholder, misspelt_containers,
};
use krm_kube::{Catalog, Object, names};
use krm_yaml::parallel::Workers;
use krm_yaml::{Segment, Value};

use super::config_line::LineFinder;
use crate::diagnostic::{Diagnostic, Severity, counted};
use crate::stream::{ResourceAuthor, ResourceId, StepRecord, Stream};

/// One slip in a patch for many resources is named in only so many of them.
const MOST_NAMED: usize = 5;

/// What a server is certain to refuse is an error, and what it may accept is a warning.
pub fn introduced_errors(stream: &Stream, catalog: &Catalog) -> Vec<Diagnostic> {
    let validator = Validator::new(catalog);
    let mut by_slip: IndexMap<Slip, Vec<Diagnostic>> = IndexMap::new();
    let suspects: Vec<_> = stream
        .manifests()
        .map(|(id, _)| id)
        .filter(|&id| is_suspect(stream, id))
        .collect();
    let new_faults = Workers::for_resources(suspects.len()).map(&suspects, |&id| {
        if may_have_new_errors(stream, id, &validator) {
            blame(stream, id, &validator)
        } else {
            Vec::new()
        }
    });
    let mut lines = LineFinder::default();
    for (&id, faults) in suspects.iter().zip(new_faults) {
        let resource = &stream[id];
        for NewError { fault, culprit } in faults {
            let position = culprit.and_then(|step| lines.find(step, resource.root(), &fault));
            let severity = if fault.is_certain() {
                Severity::Error
            } else {
                Severity::Warning
            };
            let report = resource
                .validation_diagnostic(severity, &fault)
                .at(position);
            by_slip
                .entry(Slip::of(&report, &fault))
                .or_default()
                .push(report);
        }
    }
    for reports in by_slip.values_mut() {
        if reports.len() > MOST_NAMED + 1 {
            let more = format!(
                "; the same in {}",
                counted(reports.len() - MOST_NAMED, "more place")
            );
            reports.truncate(MOST_NAMED);
            let last = &mut reports[MOST_NAMED - 1].message;
            *last = std::mem::take(last).words(&more);
        }
    }
    by_slip.into_values().flatten().collect()
}

/// Whether the config has written anything of a resource that a rule reads.
fn is_suspect(stream: &Stream, id: ResourceId) -> bool {
    let resource = &stream[id];
    // No rule reads the namespace but its own.
    let has_only_moved =
        resource.has_at_most_moved() && names::is_dns_label(resource.identity().namespace());
    resource.author == ResourceAuthor::Config
        || (!has_only_moved && stream.root_as_given(id).is_some())
}

/// A quick look, which clears nearly every suspect.
fn may_have_new_errors(stream: &Stream, id: ResourceId, validator: &Validator<'_>) -> bool {
    let resource = &stream[id];
    match stream.root_as_given(id) {
        Some(before) if resource.author == ResourceAuthor::Input => {
            validator.may_have_new_errors(resource.object(), before)
                || !misspelt_containers(resource.object(), before).is_empty()
        }
        _ => true,
    }
}

/// What the reports about one mistake in a config have in common.
#[derive(PartialEq, Eq, Hash)]
struct Slip {
    line: Option<String>,
    last_key: Option<Segment>,
    message: String,
}

impl Slip {
    fn of(report: &Diagnostic, fault: &ValidationError) -> Self {
        Self {
            line: report.position.as_ref().map(ToString::to_string),
            last_key: fault
                .field
                .iter()
                .rfind(|segment| segment.key().is_some())
                .cloned(),
            message: fault.message.unmasked().to_owned(),
        }
    }
}

struct NewError<'a> {
    fault: ValidationError,
    /// The step since which it has been there. There is none for a fault that a resource of the
    /// config's own began with.
    culprit: Option<&'a StepRecord>,
}

/// The server's, and misspelt containers. `given` is the resource before any step.
fn all_faults(
    object: Object<'_>,
    given: Value<'_>,
    validator: &Validator<'_>,
) -> Vec<ValidationError> {
    let mut faults = validator.errors(object);
    for mut misspelt in misspelt_containers(object, given) {
        // A server refuses a container without an image, but to say that would only mislead.
        let image = misspelt.field.parent().join("image");
        if faults.extract_if(.., |fault| fault.field == image).count() > 0 {
            misspelt.cause = Cause::Value;
        }
        faults.push(misspelt);
    }
    faults
}

/// The faults of a resource that are the config's.
fn blame<'a>(stream: &'a Stream, id: ResourceId, validator: &Validator<'_>) -> Vec<NewError<'a>> {
    let resource = &stream[id];
    let root = resource.root();
    let given = stream.root_as_given(id).unwrap_or(root);
    let faults = all_faults(resource.object(), given, validator);
    let are_missing_from = |earlier: Value<'_>| {
        let identity = resource.identity_of(earlier);
        let object = Object {
            identity: &identity,
            root: earlier,
        };
        let earlier_faults = all_faults(object, given, validator);
        are_new(
            Judged {
                root,
                faults: &faults,
            },
            Judged {
                root: earlier,
                faults: &earlier_faults,
            },
        )
    };

    let is_new = match stream.root_as_given(id) {
        Some(input) if resource.author == ResourceAuthor::Input && !faults.is_empty() => {
            are_missing_from(input)
        }
        _ => vec![true; faults.len()],
    };
    // By the index of the fault.
    let mut culprits: IndexMap<usize, Option<&StepRecord>> = (0..faults.len())
        .filter(|&index| is_new[index] && !is_in_placeholder(&faults[index], root))
        .map(|index| (index, None))
        .collect();
    for revision in stream.revisions(id) {
        if culprits.values().all(Option::is_some) {
            break;
        }
        let is_missing = are_missing_from(revision.before);
        for (&index, culprit) in &mut culprits {
            if is_missing[index] {
                culprit.get_or_insert(revision.step);
            }
        }
    }
    let new_fault = |(index, fault)| {
        let culprit = *culprits.get(&index)?;
        Some(NewError { fault, culprit })
    };
    faults
        .into_iter()
        .enumerate()
        .filter_map(new_fault)
        .collect()
}
