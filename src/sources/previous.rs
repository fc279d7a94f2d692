//! The output that a run replaces, in which `preserve` looks for old values.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use krm_yaml::parallel::lock;

use super::saved::{SavedFiles, SavedResource};
use crate::diagnostic::{Result, Sink};
use crate::stream::Resource;

/// The previous output of a run, or of one artifact of a plan.
pub struct PreviousOutput {
    own: SavedFiles,
    others: Option<Arc<OtherOutputs>>,
    /// False if the run only looks at it, so that a new value would be lost again.
    pub is_replaced: bool,
    guarded: Mutex<Vec<SavedResource>>,
}

impl PreviousOutput {
    pub fn new(paths: Vec<PathBuf>) -> Self {
        Self {
            own: SavedFiles::new(paths),
            others: None,
            is_replaced: true,
            guarded: Mutex::default(),
        }
    }

    pub fn among(self, others: Arc<OtherOutputs>) -> Self {
        Self {
            others: Some(others),
            ..self
        }
    }

    /// The old versions of a resource. If there is none, an unreadable file of the output is an
    /// error, as it may be the one that was looked for.
    pub fn old_versions(&self, resource: &Resource, sink: &Sink) -> Result<Vec<SavedResource>> {
        let own = self.own.with_identity_of(resource, sink);
        if own.is_empty() {
            self.own.check_all_readable(sink)?;
        }
        Ok(own)
    }

    /// The old versions of a resource that has moved here from elsewhere in a plan's folders.
    pub fn take_over(&self, resource: &Resource, sink: &Sink) -> Vec<SavedResource> {
        match &self.others {
            Some(others) => others.take_over(resource, sink),
            None => Vec::new(),
        }
    }

    pub fn own_secrets(&self, sink: &Sink) -> Vec<SavedResource> {
        self.own.secrets(sink)
    }

    /// The Secrets in all outputs and owned folders of the plan.
    pub fn all_secrets(&self, sink: &Sink) -> Vec<SavedResource> {
        self.others
            .as_ref()
            .map_or(&self.own, |others| &others.files)
            .secrets(sink)
    }

    /// Makes it an error for the run to remove these Secrets from the output.
    pub fn guard(&self, secrets: Vec<SavedResource>) {
        lock(&self.guarded).extend(secrets);
    }

    pub fn guarded_secrets(&self) -> Vec<SavedResource> {
        lock(&self.guarded).clone()
    }
}

/// All that a plan writes or owns, shared by its artifacts.
///
/// A resource in a file that belongs to no artifact may be taken over at once. One in another
/// artifact's output is usually that of another environment, whose password must not be copied.
/// It may be taken over only after that artifact has been built without it.
pub struct OtherOutputs {
    files: SavedFiles,
    /// The real paths of the artifacts' outputs.
    in_use: HashSet<PathBuf>,
    moves: Mutex<Moves>,
}

#[derive(Default)]
struct Moves {
    /// Looked for, and found in the output of another artifact.
    wanted: Vec<SavedResource>,
    released: HashSet<(PathBuf, String)>,
    taken_over: HashSet<(PathBuf, String)>,
}

impl OtherOutputs {
    /// Both are real paths.
    pub fn new(outputs: HashSet<PathBuf>, owned_folders: Vec<PathBuf>) -> Self {
        let mut paths: Vec<_> = outputs.iter().cloned().chain(owned_folders).collect();
        paths.sort();
        paths.dedup_by(|inner, outer| inner.starts_with(outer));
        Self {
            files: SavedFiles::new(paths),
            in_use: outputs,
            moves: Mutex::default(),
        }
    }

    fn take_over(&self, resource: &Resource, sink: &Sink) -> Vec<SavedResource> {
        let candidates = self.files.with_identity_of(resource, sink);
        let mut moves = lock(&self.moves);
        let mut free = Vec::new();
        for old in candidates {
            let is_in_use = old.file.ancestors().any(|path| self.in_use.contains(path));
            if is_in_use && !moves.released.contains(&old.key()) {
                moves.wanted.push(old);
            } else {
                moves.taken_over.insert(old.key());
                free.push(old);
            }
        }
        free
    }

    /// Frees the wanted resources that their artifacts no longer have. Returns whether there are
    /// any, in which case building again will find them.
    pub fn release(&self, is_given_up: impl Fn(&SavedResource) -> bool) -> bool {
        let mut moves = lock(&self.moves);
        moves.released = moves
            .wanted
            .iter()
            .filter(|old| is_given_up(old))
            .map(SavedResource::key)
            .collect();
        !moves.released.is_empty()
    }

    pub fn is_taken_over(&self, old: &SavedResource) -> bool {
        lock(&self.moves).taken_over.contains(&old.key())
    }
}
