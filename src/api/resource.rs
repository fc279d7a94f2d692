//! The public view of one Kubernetes resource, which a library user's custom step reads and edits.
//!
//! The step works on a copy, which is written back to the stream when the step ends.

use std::marker::PhantomData;

use krm_yaml::{Path, Segment, SourceText};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::config;
use crate::diagnostic::{Diagnostic, Error, Result, Sink};
use crate::stream::{self, ResourceId, Stream};

/// One resource. Edits change only the text of the values that differ.
///
/// A path is a list of keys; in a list, a number is an index.
pub struct Resource<'a> {
    id: ResourceId,
    /// A copy-on-write clone of the stream's resource.
    copy: stream::Resource,
    state: State,
    warnings: Vec<Diagnostic>,
    /// Keeps a step from storing the resource beyond the call to `apply`.
    step: PhantomData<&'a ()>,
}

/// What the step has done to the resource. The order matters: an edit does not undo a discard.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Untouched,
    Edited,
    Discarded,
}

impl Resource<'_> {
    pub(super) fn new(id: ResourceId, stream: &Stream) -> Self {
        Self {
            id,
            copy: stream[id].clone(),
            state: State::Untouched,
            warnings: Vec::new(),
            step: PhantomData,
        }
    }

    /// Writes the step's edits back to the stream, and reports its warnings.
    pub(super) fn commit(self, stream: &mut Stream, sink: &mut Sink) {
        sink.report_all(self.warnings);
        if self.state != State::Untouched {
            stream.edit(self.id, |resource| *resource = self.copy);
        }
        if self.state == State::Discarded {
            stream.remove(self.id);
        }
    }

    /// Its `apiVersion`.
    pub fn api_version(&self) -> &str {
        self.copy.identity().api_version()
    }

    /// Its kind.
    pub fn kind(&self) -> &str {
        self.copy.identity().kind()
    }

    /// Its name.
    pub fn name(&self) -> &str {
        self.copy.identity().name()
    }

    /// Its namespace, if it has one.
    pub fn namespace(&self) -> Option<&str> {
        Some(self.copy.identity().namespace()).filter(|namespace| !namespace.is_empty())
    }

    /// The value at a path; `None` if it is missing or null.
    pub fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<Option<T>, Error> {
        let path = self.path(path);
        config::read(self.copy.root().at(&path))
            .map_err(|error| self.copy.error(&path, error.to_string()))
    }

    /// Sets the value at a path, making missing maps on the way.
    pub fn set(&mut self, path: &[&str], value: impl Serialize) -> Result<(), Error> {
        let path = self.path(path);
        // The value is wrapped in a list, since the parser applies JSON's rules only to a document
        // that starts with a bracket.
        let json = serde_json::to_string(&[value])
            .map_err(|error| self.copy.error(&path, error.to_string()))?;
        self.state = self.state.max(State::Edited);
        for document in krm_yaml::parse(&SourceText::new("(a step's value)", json))? {
            self.copy.set(&path, &document.root().index(0).to_node())?;
        }
        Ok(())
    }

    /// Removes the value at a path, if there is one.
    pub fn remove(&mut self, path: &[&str]) {
        self.state = self.state.max(State::Edited);
        self.copy.remove(&self.path(path));
    }

    /// Drops the whole resource from the stream, when the step ends.
    pub fn discard(&mut self) {
        self.state = State::Discarded;
    }

    /// Gives a warning with the file and line of a field.
    pub fn warn(&mut self, path: &[&str], message: impl Into<String>) {
        self.warnings
            .push(self.copy.warning(&self.path(path), message.into()));
    }

    /// An error with the file and line of a field.
    pub fn error(&self, path: &[&str], message: impl Into<String>) -> Error {
        self.copy.error(&self.path(path), message.into())
    }

    /// Converts the keys to a path. A key is an index if it is a number and the value there is a
    /// list.
    fn path(&self, keys: &[&str]) -> Path {
        let mut path = Path::default();
        let mut value = self.copy.root();
        for &key in keys {
            let segment = match key.parse() {
                Ok(index) if value.is_seq() => Segment::Index(index),
                _ => Segment::from(key.to_owned()),
            };
            value = value.child(&segment);
            path.push(segment);
        }
        path
    }
}
