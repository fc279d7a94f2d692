//! The output that a run replaces, in which `preserve` looks for old values.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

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
    pub fn take_over(&self, resource: &Resource, sink: &Sink) -> MovedResource {
        match &self.others {
            Some(others) => others.take_over(resource, sink),
            None => MovedResource::default(),
        }
    }

    /// The Secrets of this output, and those in a plan's owned folders that belong to no artifact.
    pub fn own_and_orphaned_secrets(&self, sink: &Sink) -> Vec<SavedResource> {
        let mut secrets = self.own.secrets(sink);
        if let Some(others) = &self.others {
            secrets.extend_from_slice(others.orphaned_secrets(sink));
        }
        secrets
    }

    /// The Secrets in the outputs of a plan's artifacts. Guarding them once for each `path` of
    /// `preserve` is enough, so only the first artifact that asks gets them.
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

    pub fn guarded_secrets(&self) -> Vec<SavedResource> {
        lock(&self.guarded).clone()
    }
}

/// What was found of a resource outside its own artifact's output.
#[derive(Clone, Default)]
pub struct MovedResource {
    pub versions: Vec<SavedResource>,
    /// Whether other artifacts still have a resource of that identity, as environments often do.
    pub is_also_in_other_artifacts: bool,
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
    orphaned_secrets: OnceLock<Vec<SavedResource>>,
    moves: Mutex<SecretMoves>,
}

#[derive(Default)]
struct SecretMoves {
    /// Looked for, and found in the output of another artifact.
    wanted: Vec<SavedResource>,
    released: HashSet<(PathBuf, String)>,
    taken_over: HashSet<(PathBuf, String)>,
    /// By group and identity, as every environment may ask for the same resource.
    answers: HashMap<(String, String), MovedResource>,
    guarded_paths: HashSet<String>,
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
            orphaned_secrets: OnceLock::new(),
            moves: Mutex::default(),
        }
    }

    fn belongs_to_artifact(&self, old: &SavedResource) -> bool {
        old.file.ancestors().any(|path| self.in_use.contains(path))
    }

    fn orphaned_secrets(&self, sink: &Sink) -> &[SavedResource] {
        self.orphaned_secrets.get_or_init(|| {
            let mut secrets = self.files.secrets(sink);
            secrets.retain(|old| !self.belongs_to_artifact(old));
            secrets
        })
    }

    fn take_over(&self, resource: &Resource, sink: &Sink) -> MovedResource {
        let identity = resource.identity();
        let question = (identity.group().to_owned(), identity.with_namespace());
        let mut moves = lock(&self.moves);
        if let Some(answer) = moves.answers.get(&question) {
            return answer.clone();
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
        moves.answers.insert(question, moved.clone());
        moved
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
        moves.answers.clear();
        moves.guarded_paths.clear();
        !moves.released.is_empty()
    }

    pub fn is_taken_over(&self, old: &SavedResource) -> bool {
        lock(&self.moves).taken_over.contains(&old.key())
    }
}
