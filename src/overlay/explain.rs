//! Makes the notes that `--explain` prints: one for each change that a step has made.
//!
//! A changed field gets a note such as `1 -> 3`. Resources that were added, removed or moved to
//! another file get one too. The notes come from the stream's record of edits, so steps need no
//! code for this. The values of Secrets are masked.

use krm_kube::{Catalog, Identity, ObjectRole, secrets};
use krm_yaml::Value;

use crate::diagnostic::{Diagnostic, MASK, Message, Severity};
use crate::diff::{self, Sameness};
use crate::stream::{EditKind, RecordedEdit, Resource, ResourceId, Stream};

/// Whether to report each change as a note, for `--explain`.
#[derive(Clone, Copy, PartialEq)]
pub enum Explain {
    On,
    Off,
}

/// The notes for the step that has just been applied, before `Stream::end_step` is called.
/// `selected` must be in the order that the stream had before the step, to detect reordering.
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
            // Other edits to a resource that the step went on to remove are not worth a note.
            _ if stream.position(edit.resource).is_none() => {}
            EditKind::Added => notes.push(note("added".to_owned())),
            EditKind::Fields { before } => {
                notes.extend(field_notes(resource, before.value(), catalog));
            }
            EditKind::File { before } if **before == *resource.file().as_str() => {}
            EditKind::File { before } => {
                notes.push(note(format!(
                    "file {before} -> {}",
                    masked_file_name(resource)
                )));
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

/// An `old -> new` note for each field that differs between `before` and the resource.
fn field_notes(resource: &Resource, before: Value<'_>, catalog: &Catalog) -> Vec<Diagnostic> {
    // Check both versions: a step may have changed the kind, and an item of a List may get its kind
    // from the List.
    let is_secret = resource.is_secret() || Identity::of(before).is_secret();
    let mut notes = Vec::new();
    let schema = catalog.schema(resource.identity());
    for difference in diff::differences(before, resource.root(), schema, Sameness::Exact) {
        let path = difference.field.path();
        let is_secret_field = difference.secret_field(is_secret).is_some();
        let append_value = |message: Message, value: Value<'_>| {
            if !value.exists() {
                message.words("(none)")
            } else if is_secret_field {
                message.words(MASK)
            } else {
                message.value(&format!("{:?}", diff::masked_value(value, &path).value()))
            }
        };
        let message = append_value(Message::default(), difference.old()).words(" -> ");
        notes.push(resource.diagnostic(
            Severity::Info,
            &path,
            append_value(message, difference.new()),
        ));
    }
    notes
}

/// The resource's file name, masked if it might reveal a Secret. A `slice` template can build the
/// name from the Secret's values, transformed so that the masking of messages would miss them.
fn masked_file_name(resource: &Resource) -> &str {
    let file = resource.file().as_str();
    if secrets::holds_values(resource.object()) && !file.contains(resource.identity().name()) {
        MASK
    } else {
        file
    }
}
