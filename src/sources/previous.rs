//! The output of the previous run, in which the `preserve` step looks for old values.
//!
//! `preserve` keeps a value such as a password that a chart generates anew on every render, by
//! copying it from the files that this run will replace. [`PreviousOutput`] finds a resource in
//! those files. In a plan, where each artifact has its own output file or folder, a resource can
//! also move between artifacts. [`OtherOutputs`] follows such moves.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use krm_yaml::parallel::lock;

use super::saved::{SavedFiles, SavedResource};
use crate::diagnostic::{Result, Sink};
use crate::stream::Resource;

/// The previous output of a run, or of one artifact of a plan.
pub struct PreviousOutput {
    /// The files that this run or artifact writes to.
    own: SavedFiles,
    /// The outputs of the whole plan. `None` outside a plan.
    others: Option<Arc<OtherOutputs>>,
    /// Whether this run writes the output. If it only reads it, a newly generated value is not
    /// saved, and will differ again next time.
    pub is_replaced: bool,
    /// The Secrets given to [`Self::guard`].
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

    /// Makes this the output of one artifact in a plan, whose other outputs can be searched too.
    pub fn in_plan(self, others: Arc<OtherOutputs>) -> Self {
        Self {
            others: Some(others),
            ..self
        }
    }

    /// Returns the resources of this output that have the identity of `resource`. If there are
    /// none, an unreadable file in the output is an error, since it may hold the resource.
    pub fn old_versions(&self, resource: &Resource, sink: &Sink) -> Result<Vec<SavedResource>> {
        let own = self.own.with_identity_of(resource, sink);
        if own.is_empty() {
            self.own.check_all_readable(sink)?;
        }
        Ok(own)
    }

    /// Looks for `resource` in the rest of a plan's output, in case it has moved to this artifact,
    /// and records the versions that it returns as moved. Finds nothing outside a plan.
    pub fn take_over(&self, resource: &Resource, sink: &Sink) -> MovedResource {
        match &self.others {
            Some(others) => others.take_over(resource, sink),
            None => MovedResource::default(),
        }
    }

    /// Returns the Secrets of this output, and those in a plan's `owns` folders that belong to no
    /// artifact.
    pub fn own_and_orphaned_secrets(&self, sink: &Sink) -> Vec<SavedResource> {
        let mut secrets = self.own.secrets(sink);
        if let Some(others) = &self.others {
            secrets.extend_from_slice(others.orphaned_secrets(sink));
        }
        secrets
    }

    /// Returns the Secrets in all of a plan's output, for the caller to guard. Guarding them once
    /// for each `path` of `preserve` is enough, so later calls with the same `path` return none.
    pub fn secrets_of_other_artifacts(&self, path: &str, sink: &Sink) -> Vec<SavedResource> {
        match &self.others {
            Some(others) if lock(&others.moves).guarded_paths.insert(path.to_owned()) => {
                others.files.secrets(sink)
            }
            _ => Vec::new(),
        }
    }

    /// Makes it an error for the run to remove these Secrets from the output.
    pub fn guard(&self, secrets: Vec<SavedResource>) {
        lock(&self.guarded).extend(secrets);
    }

    /// Returns the Secrets that the run must not remove, from all calls to [`Self::guard`].
    pub fn guarded_secrets(&self) -> Vec<SavedResource> {
        lock(&self.guarded).clone()
    }
}

/// The result of looking for a resource outside its own artifact's output.
#[derive(Clone, Default)]
pub struct MovedResource {
    /// The old versions whose values may be copied.
    pub versions: Vec<SavedResource>,
    /// Whether other artifacts still have a resource of that identity, as environments often do.
    pub is_also_in_other_artifacts: bool,
}

/// All files that a plan writes or lists in `owns`. The plan's artifacts share one instance.
///
/// Values may be copied at once from a resource in a file that belongs to no artifact. But a
/// resource in another artifact's output usually belongs to another environment, whose password
/// must not be copied. It counts as moved only once that artifact has been built without it; see
/// [`Self::release`].
pub struct OtherOutputs {
    files: SavedFiles,
    /// The canonical paths of the artifacts' outputs.
    artifact_outputs: HashSet<PathBuf>,
    /// A cache of the Secrets in files that belong to no artifact.
    orphaned_secrets: OnceLock<Vec<SavedResource>>,
    moves: Mutex<SecretMoves>,
}

/// What is known about resources that move between artifacts. The sets of resources hold the
/// results of [`SavedResource::key`].
#[derive(Default)]
struct SecretMoves {
    /// Resources that one artifact looked for, and that are in another artifact's old output.
    wanted: Vec<SavedResource>,
    /// The wanted resources that their old artifact no longer produces.
    released: HashSet<(PathBuf, String)>,
    /// The resources that an artifact has received as its old versions.
    taken_over: HashSet<(PathBuf, String)>,
    /// A cache of lookups by API group and identity, as every environment may look for the same
    /// resource.
    lookups: HashMap<(String, String), MovedResource>,
    /// The `path`s of `preserve` for which the plan's Secrets have been returned already.
    guarded_paths: HashSet<String>,
}

impl OtherOutputs {
    /// Takes the canonical paths of the artifacts' outputs and of the folders in `owns`.
    pub fn new(outputs: HashSet<PathBuf>, owned_folders: Vec<PathBuf>) -> Self {
        let mut paths: Vec<_> = outputs.iter().cloned().chain(owned_folders).collect();
        paths.sort();
        paths.dedup_by(|inner, outer| inner.starts_with(outer));
        Self {
            files: SavedFiles::new(paths),
            artifact_outputs: outputs,
            orphaned_secrets: OnceLock::new(),
            moves: Mutex::default(),
        }
    }

    fn belongs_to_artifact(&self, old: &SavedResource) -> bool {
        old.file
            .ancestors()
            .any(|path| self.artifact_outputs.contains(path))
    }

    fn orphaned_secrets(&self, sink: &Sink) -> &[SavedResource] {
        self.orphaned_secrets.get_or_init(|| {
            let mut secrets = self.files.secrets(sink);
            secrets.retain(|old| !self.belongs_to_artifact(old));
            secrets
        })
    }

    /// Finds the old versions of `resource` in all of the plan's files. A version that another
    /// artifact may still produce is not returned, but remembered for [`Self::release`].
    fn take_over(&self, resource: &Resource, sink: &Sink) -> MovedResource {
        let identity = resource.identity();
        let lookup_key = (identity.group().to_owned(), identity.with_namespace());
        let mut moves = lock(&self.moves);
        if let Some(cached) = moves.lookups.get(&lookup_key) {
            return cached.clone();
        }
        let mut moved = MovedResource::default();
        for old in self.files.with_identity_of(resource, sink) {
            if self.belongs_to_artifact(&old) && !moves.released.contains(&old.key()) {
                moved.is_also_in_other_artifacts = true;
                moves.wanted.push(old);
            } else {
                moves.taken_over.insert(old.key());
                moved.versions.push(old);
            }
        }
        moves.lookups.insert(lookup_key, moved.clone());
        moved
    }

    /// Lets other artifacts take over the wanted resources for which `is_given_up` is true, that
    /// is, which their old artifact no longer produces. Returns whether there are any. If so, the
    /// caller must build the artifacts again for them to find the old values.
    pub fn release(&self, is_given_up: impl Fn(&SavedResource) -> bool) -> bool {
        let mut moves = lock(&self.moves);
        moves.released = moves
            .wanted
            .iter()
            .filter(|old| is_given_up(old))
            .map(SavedResource::key)
            .collect();
        moves.lookups.clear();
        moves.guarded_paths.clear();
        !moves.released.is_empty()
    }

    /// Whether `old` has moved to another artifact, so that removing it from its file loses
    /// nothing.
    pub fn is_taken_over(&self, old: &SavedResource) -> bool {
        lock(&self.moves).taken_over.contains(&old.key())
    }
}
