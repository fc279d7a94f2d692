//! Telling the sink what the resources of a run hold that no message may show.

use krm_kube::Identity;
use krm_kube::env_file::{EnvLine, LineRole};
use krm_kube::secret_values::SecretValues;
use krm_kube::secrets::{SecretPlace, SecretScope};
use krm_yaml::{Node, Value};

use super::history::EditKind;
use super::resource::Resource;
use super::store::Stream;
use crate::diagnostic::{Diagnostic, Error, Secrets, Sink};

/// A resource as it was at one moment. It is searched for Secrets only if a message is shown.
struct Snapshot {
    root: Node,
    is_secret: bool,
}

impl Snapshot {
    fn of(resource: &Resource) -> Self {
        Self {
            root: resource.root().to_node(),
            is_secret: resource.is_secret(),
        }
    }

    /// `before` is an earlier value of the resource whose Secrets are known already, or missing.
    fn add_values(&self, before: Value<'_>, known: &mut Secrets) {
        let holder = SecretScope::new(self.root.value(), self.is_secret);
        add_values_of(&holder.places_changed_since(before), known);
    }
}

/// For a value that is no resource, such as the text of a file that is about to be replaced.
pub fn add_values_in(value: Value<'_>, known: &mut Secrets) {
    add_values_of(&SecretScope::new(value, false).places(), known);
}

fn add_values_of(places: &[SecretPlace<'_>], known: &mut Secrets) {
    let found = SecretValues::of(places);
    for key in &found.keys {
        known.add_public_name(key);
    }
    for key in &found.secret_keys {
        known.add_secret_key(key);
    }
    for value in &found.values {
        known.add_value(value);
    }
}

/// For resources as they enter the run: their names are public, and their Secrets' values are not.
pub fn note_new(resources: &[Resource], sink: &Sink) {
    let snapshots: Vec<_> = resources.iter().map(Snapshot::of).collect();
    sink.hide(move |known| {
        for snapshot in &snapshots {
            let identity = Identity::of(snapshot.root.value());
            for name in [identity.kind(), identity.namespace(), identity.name()] {
                known.add_public_name(name);
            }
            snapshot.add_values(Value::MISSING, known);
        }
    });
}

/// For what the running step has changed or made.
pub fn note_edits(stream: &Stream, sink: &Sink) {
    let mut edited = Vec::new();
    for edit in stream.edits_of_step() {
        let resource = &stream[edit.resource];
        match &edit.change {
            EditKind::Added => edited.push((Snapshot::of(resource), None)),
            // A new namespace brings no new values.
            EditKind::Fields { before }
                if resource.is_secret() || !resource.has_at_most_moved() =>
            {
                edited.push((Snapshot::of(resource), Some(before.clone())));
            }
            _ => {}
        }
        for path in &stream[edit.resource].marks().secret_copies {
            note_copy(resource.root().at(path), sink);
        }
    }
    if edited.is_empty() {
        return;
    }
    sink.hide(move |known| {
        for (snapshot, before) in &edited {
            snapshot.add_values(before.as_ref().map_or(Value::MISSING, Node::value), known);
        }
    });
}

/// For the env file of a Secret, in which a line that is read as a key may be part of a value.
/// No line of the file is shown.
pub fn note_env_file(name: &str, lines: &[EnvLine<'_>], sink: &Sink) {
    let keys: Vec<_> = lines
        .iter()
        .filter(|line| line.role == LineRole::MayContinueValue)
        .flat_map(|line| [line.key.to_owned(), line.key.trim_end().to_owned()])
        .collect();
    let name = name.to_owned();
    sink.hide(move |known| {
        known.add_secret_file(&name);
        for key in &keys {
            known.add_secret_key(key);
        }
    });
}

/// For an error that has come from reading the content of a Secret: no line of its file is shown.
pub fn note_files_of(error: &Error, sink: &Sink) {
    let files = error.diagnostics().iter().filter_map(Diagnostic::file);
    let files: Vec<_> = files.map(str::to_owned).collect();
    sink.hide(move |known| {
        for file in &files {
            known.add_secret_file(file);
        }
    });
}

/// A value that has been copied out of a Secret is masked however short it is.
pub fn note_copy(value: Value<'_>, sink: &Sink) {
    let copy = value.to_node();
    sink.hide(move |known| {
        copy.value()
            .walk_scalars(|_, scalar| known.add_copied_value(scalar.raw_text()));
    });
}

/// For a resource in which an edit may copy any of its Secret values to another field.
pub fn note_all_as_copied(resource: &Resource, sink: &Sink) {
    let snapshot = Snapshot::of(resource);
    sink.hide(move |known| {
        let holder = SecretScope::new(snapshot.root.value(), snapshot.is_secret);
        for value in SecretValues::of(&holder.places()).values {
            known.add_copied_value(&value);
        }
    });
}

/// For resources whose names may come from a Secret.
pub fn note_values<'a>(resources: impl IntoIterator<Item = &'a Resource>, sink: &Sink) {
    let snapshots: Vec<_> = resources.into_iter().map(Snapshot::of).collect();
    sink.hide(move |known| {
        for snapshot in &snapshots {
            snapshot.add_values(Value::MISSING, known);
        }
    });
}
