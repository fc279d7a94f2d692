//! Registers the values of Secrets with the [`Sink`], which masks them in every error, warning and
//! diff.
//!
//! These functions are called when resources are read, after each step, and when a step copies a
//! value out of a Secret. They only queue a search: the sink runs it when there is something to
//! show, so a run without messages pays almost nothing.

use krm_kube::Identity;
use krm_kube::env_file::{EnvLine, LineRole};
use krm_kube::secret_values::SecretValues;
use krm_kube::secrets::{SecretPlace, SecretScope};
use krm_yaml::{Node, Value};

use super::history::EditKind;
use super::resource::Resource;
use super::store::Stream;
use crate::diagnostic::{Diagnostic, Error, Secrets, Sink};

/// A resource's value at one moment, kept so that it can be searched for Secrets later.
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

    /// Registers the Secret values that differ from `before`, an earlier version that is already
    /// registered. Pass `Value::MISSING` to register all of them.
    fn add_values(&self, before: Value<'_>, known: &mut Secrets) {
        let scope = SecretScope::new(self.root.value(), self.is_secret);
        add_values_of(&scope.places_changed_since(before), known);
    }
}

/// Registers the Secrets inside a value that is not a resource, such as the text of a file that is
/// about to be overwritten.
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

/// Registers resources as they enter the run: their Secret values are to be masked, and their
/// kinds, namespaces and names are public.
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

/// Registers the Secret values in the resources that the running step has added or edited.
pub fn note_edits(stream: &Stream, sink: &Sink) {
    let mut edited = Vec::new();
    for edit in stream.edits_of_step() {
        let resource = &stream[edit.resource];
        match &edit.change {
            EditKind::Added => edited.push((Snapshot::of(resource), None)),
            // Skip a non-Secret whose namespace alone has changed: it has no new values.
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

/// Registers the env file of a Secret, so that none of its lines is quoted in a message. Keys that
/// may really be part of a multi-line value are masked too.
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

/// Stops messages from quoting any line of the files that `error` points at. For errors that arise
/// while reading a Secret's content.
pub fn note_files_of(error: &Error, sink: &Sink) {
    let files = error.diagnostics().iter().filter_map(Diagnostic::file);
    let files: Vec<_> = files.map(str::to_owned).collect();
    sink.hide(move |known| {
        for file in &files {
            known.add_secret_file(file);
        }
    });
}

/// Registers a value that a step has copied out of a Secret. It is masked however short it is.
pub fn note_copy(value: Value<'_>, sink: &Sink) {
    let copy = value.to_node();
    sink.hide(move |known| {
        copy.value()
            .walk_scalars(|_, scalar| known.add_copied_value(scalar.raw_text()));
    });
}

/// Registers a copied value that becomes a key or a name, and so must not count as public.
pub fn note_copy_as_name(value: Value<'_>, sink: &Sink) {
    let name = value.raw_text().to_owned();
    sink.hide(move |known| known.add_secret_key(&name));
}

/// Treats all of a resource's Secret values as copied. For an edit, such as a patch, that may copy
/// any of them to another field.
pub fn note_all_as_copied(resource: &Resource, sink: &Sink) {
    let snapshot = Snapshot::of(resource);
    sink.hide(move |known| {
        let scope = SecretScope::new(snapshot.root.value(), snapshot.is_secret);
        for value in SecretValues::of(&scope.places()).values {
            known.add_copied_value(&value);
        }
    });
}

/// Like `note_new`, but does not make the resources' names public, because they may have been
/// derived from a Secret.
pub fn note_values<'a>(resources: impl IntoIterator<Item = &'a Resource>, sink: &Sink) {
    let snapshots: Vec<_> = resources.into_iter().map(Snapshot::of).collect();
    sink.hide(move |known| {
        for snapshot in &snapshots {
            snapshot.add_values(Value::MISSING, known);
        }
    });
}
