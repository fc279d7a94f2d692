//! The check of what the steps wrote: a fault that the input did not have gets a warning, at the
//! line of the config that caused it.

use indexmap::IndexMap;

use super::config_line::LineFinder;
use crate::diagnostic::{Diagnostic, Severity, Sink, counted};
use crate::kube::{Catalog, Object, names};
use crate::parallel::Workers;
use crate::stream::{Author, ResourceId, StepRecord, Stream};
use crate::validation::{
    Fault, Judged, Validator, are_new, is_in_placeholder, misspelt_containers,
};
use crate::yaml::{Segment, Value};

/// One slip in a patch for many resources is named in only so many of them.
const MOST_NAMED: usize = 5;

pub fn warn_about_new_faults(stream: &Stream, catalog: &Catalog, sink: &mut Sink) {
    let validator = Validator::new(catalog);
    let mut by_slip: IndexMap<Slip, Vec<Diagnostic>> = IndexMap::new();
    let suspects: Vec<_> = stream
        .manifests()
        .map(|(id, _)| id)
        .filter(|&id| is_suspect(stream, id))
        .collect();
    let new_faults = Workers::for_resources(suspects.len()).map(&suspects, |&id| {
        if may_have_new_faults(stream, id, &validator) {
            blame(stream, id, &validator)
        } else {
            Vec::new()
        }
    });
    let mut lines = LineFinder::default();
    for (&id, faults) in suspects.iter().zip(new_faults) {
        let resource = &stream[id];
        for NewFault { fault, culprit } in faults {
            let position = culprit.and_then(|step| lines.find(step, resource.root(), &fault));
            let warning = resource.fault(Severity::Warning, &fault).at(position);
            by_slip
                .entry(Slip::of(&warning, &fault))
                .or_default()
                .push(warning);
        }
    }
    for mut warnings in by_slip.into_values() {
        if warnings.len() > MOST_NAMED + 1 {
            let more = format!(
                "; the same in {}",
                counted(warnings.len() - MOST_NAMED, "more place")
            );
            warnings.truncate(MOST_NAMED);
            let last = &mut warnings[MOST_NAMED - 1].message;
            *last = std::mem::take(last).words(&more);
        }
        sink.report_all(warnings);
    }
}

/// Whether the config has written anything of a resource that a rule reads.
fn is_suspect(stream: &Stream, id: ResourceId) -> bool {
    let resource = &stream[id];
    // No rule reads the namespace but its own.
    let has_only_moved =
        resource.has_at_most_moved() && names::is_dns_label(resource.identity().namespace());
    resource.author == Author::Config || (!has_only_moved && stream.root_as_given(id).is_some())
}

/// A quick look, which clears nearly every suspect.
fn may_have_new_faults(stream: &Stream, id: ResourceId, validator: &Validator<'_>) -> bool {
    let resource = &stream[id];
    match stream.root_as_given(id) {
        Some(before) if resource.author == Author::Input => {
            validator.may_have_new_faults(resource.object(), before)
                || !misspelt_containers(resource.object(), before).is_empty()
        }
        _ => true,
    }
}

/// What the warnings about one mistake in a config have in common.
#[derive(PartialEq, Eq, Hash)]
struct Slip {
    line: Option<String>,
    last_key: Option<Segment>,
    message: String,
}

impl Slip {
    fn of(warning: &Diagnostic, fault: &Fault) -> Self {
        Self {
            line: warning.position.as_ref().map(ToString::to_string),
            last_key: fault
                .field
                .iter()
                .rfind(|segment| segment.key().is_some())
                .cloned(),
            message: fault.message.unmasked().to_owned(),
        }
    }
}

struct NewFault<'a> {
    fault: Fault,
    /// The step since which it has been there. There is none for a fault that a resource of the
    /// config's own began with.
    culprit: Option<&'a StepRecord>,
}

/// The server's, and misspelt containers. `given` is the resource before any step.
fn all_faults(object: Object<'_>, given: Value<'_>, validator: &Validator<'_>) -> Vec<Fault> {
    let mut faults = validator.faults(object);
    for misspelt in misspelt_containers(object, given) {
        // That the container lacks an image would only mislead.
        let image = misspelt.field.parent().join("image");
        faults.retain(|fault| fault.field != image);
        faults.push(misspelt);
    }
    faults
}

/// The faults of a resource that are the config's.
fn blame<'a>(stream: &'a Stream, id: ResourceId, validator: &Validator<'_>) -> Vec<NewFault<'a>> {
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
        Some(input) if resource.author == Author::Input && !faults.is_empty() => {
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
        Some(NewFault { fault, culprit })
    };
    faults
        .into_iter()
        .enumerate()
        .filter_map(new_fault)
        .collect()
}
