//! Finds the validation errors that the steps introduced, and blames each on a line of the config.
//!
//! An error that was already in the input is not reported: the user of an overlay cannot fix the
//! vendor's manifests. But if a patch sets `replicas: many`, the run fails and points at that
//! patch. To find the step, the resource's earlier versions are validated, newest first, until the
//! error is gone. `config_line.rs` then finds the line within the step.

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

/// How many reports to keep for one mistake, such as a bad patch that applies to many resources.
const MAX_REPORTS_PER_MISTAKE: usize = 5;

/// Reports what an API server would reject in the result, but not in the input. A certain rejection
/// is an error, and a possible one is a warning.
pub fn introduced_errors(stream: &Stream, catalog: &Catalog) -> Vec<Diagnostic> {
    let validator = Validator::new(catalog);
    let mut by_mistake: IndexMap<MistakeKey, Vec<Diagnostic>> = IndexMap::new();
    let manifests: Vec<_> = stream.manifests().map(|(id, _)| id).collect();
    let edited = Workers::for_resources(manifests.len())
        .flat_map(&manifests, |&id| needs_validation(stream, id).then_some(id));
    let new_errors = Workers::for_resources(edited.len()).flat_map(&edited, |&id| {
        may_have_new_errors(stream, id, &validator)
            .then(|| (id, find_new_errors(stream, id, &validator)))
    });
    let mut lines = LineFinder::default();
    for (id, errors) in new_errors {
        let resource = &stream[id];
        for NewError { error, culprit } in errors {
            let position = culprit.and_then(|step| lines.find(step, resource.root(), &error));
            let severity = if error.is_certain() {
                Severity::Error
            } else {
                Severity::Warning
            };
            let report = resource
                .validation_diagnostic(severity, &error)
                .at(position);
            by_mistake
                .entry(MistakeKey::of(&report, &error))
                .or_default()
                .push(report);
        }
    }
    // Keep the first few reports of each mistake, and have the last one count the rest.
    for reports in by_mistake.values_mut() {
        if reports.len() > MAX_REPORTS_PER_MISTAKE + 1 {
            let more = format!(
                "; the same in {}",
                counted(reports.len() - MAX_REPORTS_PER_MISTAKE, "more place")
            );
            reports.truncate(MAX_REPORTS_PER_MISTAKE);
            let last = &mut reports[MAX_REPORTS_PER_MISTAKE - 1].message;
            *last = std::mem::take(last).words(&more);
        }
    }
    by_mistake.into_values().flatten().collect()
}

/// Whether a resource needs validating: the config defines it, or a step has edited it.
fn needs_validation(stream: &Stream, id: ResourceId) -> bool {
    let resource = &stream[id];
    // Only the rule for `metadata.namespace` reads the namespace, so moving a resource to a valid
    // namespace cannot introduce an error.
    let has_only_moved =
        resource.has_at_most_moved() && names::is_dns_label(resource.identity().namespace());
    resource.author == ResourceAuthor::Config
        || (!has_only_moved && stream.root_as_given(id).is_some())
}

/// A cheap check that rules out nearly every edited resource before the costly `find_new_errors`.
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

/// Groups the reports that stem from one mistake in a config.
#[derive(PartialEq, Eq, Hash)]
struct MistakeKey {
    line: Option<String>,
    /// The last key of the invalid field's path. The rest of the path may differ between resources.
    last_key: Option<Segment>,
    message: String,
}

impl MistakeKey {
    fn of(report: &Diagnostic, error: &ValidationError) -> Self {
        Self {
            line: report.position.as_ref().map(ToString::to_string),
            last_key: error
                .field
                .iter()
                .rfind(|segment| segment.key().is_some())
                .cloned(),
            message: error.message.unmasked().to_owned(),
        }
    }
}

/// A validation error that the config is responsible for.
struct NewError<'a> {
    error: ValidationError,
    /// The step that introduced the error. `None` if a resource that the config itself defines had
    /// the error from the start.
    culprit: Option<&'a StepRecord>,
}

/// The API server's validation errors, and one for each container whose name looks like a
/// misspelling of a container in `original`, the resource before any step.
fn all_errors(
    object: Object<'_>,
    original: Value<'_>,
    validator: &Validator<'_>,
) -> Vec<ValidationError> {
    let mut errors = validator.errors(object);
    for mut misspelt in misspelt_containers(object, original) {
        // A patch with a misspelt name adds a container without an image. The API server would
        // reject the missing image, but the name is the real mistake, so report that instead.
        let image = misspelt.field.parent().join("image");
        if errors.extract_if(.., |error| error.field == image).count() > 0 {
            misspelt.cause = Cause::Value;
        }
        errors.push(misspelt);
    }
    errors
}

/// The validation errors of a resource that the config introduced, each with the step to blame.
/// Errors in placeholders such as `${PORT}` are left out, as a later tool will replace those.
fn find_new_errors<'a>(
    stream: &'a Stream,
    id: ResourceId,
    validator: &Validator<'_>,
) -> Vec<NewError<'a>> {
    let resource = &stream[id];
    let root = resource.root();
    let original = stream.root_as_given(id).unwrap_or(root);
    let errors = all_errors(resource.object(), original, validator);
    // For each current error, whether an earlier version of the resource was free of it.
    let are_missing_from = |earlier: Value<'_>| {
        let identity = resource.identity_of(earlier);
        let object = Object {
            identity: &identity,
            root: earlier,
        };
        let earlier_errors = all_errors(object, original, validator);
        are_new(
            Judged {
                root,
                faults: &errors,
            },
            Judged {
                root: earlier,
                faults: &earlier_errors,
            },
        )
    };

    let is_new = match stream.root_as_given(id) {
        Some(input) if resource.author == ResourceAuthor::Input && !errors.is_empty() => {
            are_missing_from(input)
        }
        _ => vec![true; errors.len()],
    };
    // The step to blame for each new error, keyed by the index into `errors`.
    let mut culprits: IndexMap<usize, Option<&StepRecord>> = (0..errors.len())
        .filter(|&index| is_new[index] && !is_in_placeholder(&errors[index], root))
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
    let to_new_error = |(index, error)| {
        let culprit = *culprits.get(&index)?;
        Some(NewError { error, culprit })
    };
    errors
        .into_iter()
        .enumerate()
        .filter_map(to_new_error)
        .collect()
}
