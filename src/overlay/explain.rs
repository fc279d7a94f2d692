//! `--explain`: what the running step has changed.

use krm_kube::{Catalog, Identity, ObjectRole, secrets};
use krm_yaml::Value;

use crate::diagnostic::{Diagnostic, MASK, Message, Severity};
use crate::diff::{self, Sameness};
use crate::stream::{EditKind, RecordedEdit, Resource, ResourceId, Stream};

/// `selected` is in the order that the stream had before the step.
pub fn notes_on_step(
    stream: &Stream,
    selected: &[ResourceId],
    catalog: &Catalog,
) -> Vec<Diagnostic> {
    let mut edits: Vec<&RecordedEdit> = stream.edits_of_step().iter().collect();
    edits.retain(|edit| stream[edit.resource].role != ObjectRole::PassThrough);
    edits.sort_by_key(|edit| stream.position(edit.resource).unwrap_or(u32::MAX));

    let mut notes = Vec::new();
    for edit in edits {
        let resource = &stream[edit.resource];
        let note = |message: String| resource.diagnostic(Severity::Info, &[], message);
        match &edit.change {
            EditKind::Removed => notes.push(note("removed".to_owned())),
            _ if stream.position(edit.resource).is_none() => {}
            EditKind::Added => notes.push(note("added".to_owned())),
            EditKind::Fields { before } => {
                notes.extend(field_notes(resource, before.value(), catalog));
            }
            EditKind::File { before } if **before == *resource.file().as_str() => {}
            EditKind::File { before } => {
                notes.push(note(format!("file {before} -> {}", shown_file(resource))));
            }
        }
    }
    if notes.is_empty() && !selected.is_sorted_by_key(|&id| stream.position(id)) {
        notes.push(Diagnostic::new(
            Severity::Info,
            "changed the order of the resources",
        ));
    }
    notes
}

fn field_notes(resource: &Resource, before: Value<'_>, catalog: &Catalog) -> Vec<Diagnostic> {
    // A step may have changed the kind, or a List may give it.
    let is_secret = resource.is_secret() || Identity::of(before).is_secret();
    let mut notes = Vec::new();
    let schema = catalog.schema(resource.identity());
    for difference in diff::differences(before, resource.root(), schema, Sameness::Exact) {
        let path = difference.field.path();
        let is_secret_field = difference.secret_field(is_secret).is_some();
        let shown = |message: Message, value: Value<'_>| {
            if !value.exists() {
                message.words("(none)")
            } else if is_secret_field {
                message.words(MASK)
            } else {
                message.value(&format!("{:?}", diff::masked_value(value, &path).value()))
            }
        };
        let message = shown(Message::default(), difference.old()).words(" -> ");
        notes.push(resource.diagnostic(Severity::Info, &path, shown(message, difference.new())));
    }
    notes
}

/// A template can make a Secret's file from its content in ways that the sink would not know again.
fn shown_file(resource: &Resource) -> &str {
    let file = resource.file().as_str();
    if secrets::holds_values(resource.object()) && !file.contains(resource.identity().name()) {
        MASK
    } else {
        file
    }
}
