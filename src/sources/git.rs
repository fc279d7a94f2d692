//! The `git` source, which reads manifests from a commit of a git repository:
//!
//! ```yaml
//! git: {url: https://example.com/vendor.git, ref: v1.2.0, files: [deploy/*.yaml]}
//! ```
//!
//! The commit's files are mounted in the sandbox, and then read as the `files` source reads any.

use krm_yaml::{Position, Value};
use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;

use super::files::FilesSource;
use super::inputs::{Declarer, Usage, one_or_many};
use super::setup::{Environment, Setup};
use super::source::{ResourceSource, SourceConfig, SourceType};
use crate::config::{Located, OneOrMany, Timeout};
use crate::diagnostic::{Error, Result, Sink};
use crate::fetch::{Checkout, Fetcher, GitRequest, is_commit_id};
use crate::fs::{RemoteTree, Sandbox, names};
use crate::stream::Resource;

pub const GIT: SourceType = SourceType {
    key: "git",
    beside: &["timeout"],
    declare: |body, declarer| declare_git_files(body, "files", declarer),
    build,
    schema: SchemaGenerator::subschema_for::<GitFiles>,
};

/// Manifests from a git repository, fetched with the `git` on the PATH.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct GitFiles {
    /// The repository, as `git clone` takes it.
    url: Located<String>,
    /// A branch, a tag or a whole commit id. Default: the default branch.
    r#ref: Option<Located<String>>,
    /// Files or globs, relative to the top of the repository.
    files: OneOrMany<Located<String>>,
}

/// A commit that a config names, for `add: {git: …}` or `use: {git: …}`.
#[derive(Clone)]
pub struct ConfigCommit {
    pub request: GitRequest,
    /// Where the config names it.
    pub position: Option<Position>,
}

impl ConfigCommit {
    pub fn new(url: &Located<String>, reference: Option<&Located<String>>) -> Result<Self> {
        let request = GitRequest::new(url, reference.map_or("", |reference| reference));
        Ok(Self {
            request: request.map_err(|error| url.locate(error))?,
            position: url.position.clone(),
        })
    }

    /// Fails if a file from a remote repository, in `folder`, names a repository on this machine.
    pub fn check_allowed_in(&self, folder: &str, sandbox: &Sandbox) -> Result<()> {
        let is_remote = |tree: RemoteTree| tree.is_from_another_machine();
        if self.request.is_on_this_machine()
            && sandbox.remote_tree_of(folder).is_some_and(is_remote)
        {
            let message = "a remote module may not read a repository on this machine; name that \
                repository by its remote URL";
            return Err(Error::new(message).or_at(self.position.clone()));
        }
        Ok(())
    }

    /// Makes the commit's files readable, and returns their folder in the sandbox. Nothing is
    /// fetched if a bundle holds them.
    pub fn mount(&self, fetcher: &Fetcher, sandbox: &Sandbox) -> Result<String> {
        let bundled = self.request.pinned_commit().map(names::of_commit);
        match bundled.filter(|folder| sandbox.has_embedded_below(folder)) {
            Some(folder) => Ok(folder),
            None => self.fetch_and_mount(fetcher, sandbox),
        }
    }

    fn fetch_and_mount(&self, fetcher: &Fetcher, sandbox: &Sandbox) -> Result<String> {
        let checkout = fetcher
            .checkout(&self.request)
            .map_err(|error| error.or_at(self.position.clone()))?;
        let folder = names::of_commit(&checkout.commit);
        let tree = RemoteTree {
            top: checkout.folder,
            url: self.request.public_url(),
        };
        sandbox.mount(&folder, tree);
        Ok(folder)
    }

    /// Fails unless the ref is a commit id. `why` says why it must be one, and the error gives the
    /// id that the ref has now.
    pub fn require_pinned(&self, why: &str, fetcher: &Fetcher) -> Result<()> {
        if self.request.pinned_commit().is_some() {
            return Ok(());
        }
        let (advice, mut cause) = match fetcher.checkout(&self.request) {
            Ok(Checkout { commit, .. }) => (
                format!("for {}, write `ref: {commit}`", self.request.describe()),
                Vec::new(),
            ),
            Err(error) => (
                "`git ls-remote` gives the id of a branch or a tag".to_owned(),
                error.into_diagnostics(),
            ),
        };
        cause.splice(
            ..0,
            Error::new(format!("{why}; {advice}")).into_diagnostics(),
        );
        Err(Error::from_diagnostics(cause).or_at(self.position.clone()))
    }
}

/// Declares the files under `key` in the body of a `git`, if its ref is a commit id. `bundle` then
/// takes them in.
pub fn declare_git_files(body: Value<'_>, key: &str, declarer: &mut Declarer<'_>) {
    let commit = body.get("ref").raw_text();
    if !is_commit_id(commit) {
        return;
    }
    for file in one_or_many(body.get(key)) {
        let name = names::join(&names::of_commit(commit), file.raw_text());
        declarer.declare_name(&name, Usage::Content, file.position());
    }
}

struct GitSource {
    commit: ConfigCommit,
    files: OneOrMany<Located<String>>,
    fetcher: Fetcher,
}

fn build(config: SourceConfig<'_>, setup: &Setup<'_>) -> Result<Box<dyn ResourceSource>> {
    let GitFiles { url, r#ref, files } = setup.read(config.body)?;
    let mut commit = ConfigCommit::new(&url, r#ref.as_ref())?;
    commit.check_allowed_in(setup.folder, setup.sandbox)?;
    let timeout: Option<Timeout> = setup.read(config.map.get("timeout"))?;
    commit.request.timeout = timeout.map(|timeout| timeout.0);
    if setup.is_for_bundle {
        let why = "a bundle can hold only the files of a whole commit id";
        commit.require_pinned(why, setup.fetcher)?;
        commit.mount(setup.fetcher, setup.sandbox)?;
    }
    Ok(Box::new(GitSource {
        commit,
        files,
        fetcher: setup.fetcher.clone(),
    }))
}

impl ResourceSource for GitSource {
    fn load(&self, environment: &Environment<'_>, sink: &mut Sink) -> Result<Vec<Resource>> {
        let folder = self.commit.mount(&self.fetcher, environment.sandbox)?;
        FilesSource::new(&folder, self.files.clone()).load(environment, sink)
    }
}
