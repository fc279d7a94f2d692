//! Runs the `git` program in one specific repository, for `diff --rev`.
//!
//! A [`Repository`] passes its own `GIT_DIR` and `GIT_WORK_TREE` to every command. It thus works
//! the same when the environment points at another repository, as it can inside a git hook. Older
//! revisions are read through a temporary index, so the user's index and work tree are never
//! changed.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use crate::config::{Argv, Timeout};
use crate::diagnostic::{Error, Result};
use crate::fs;
use crate::process::{Interrupt, Process};

/// The mode of a symlink in git's index.
pub const SYMLINK: &str = "120000";
/// The mode of a submodule in git's index.
pub const SUBMODULE: &str = "160000";

const TIMEOUT: Timeout = Timeout(Duration::from_secs(600));
/// Config overrides that make git write nothing but our own index, and see every file.
const SETTINGS: [&str; 3] = [
    "core.splitIndex=false",
    "core.sparseCheckout=false",
    "core.fsmonitor=false",
];
/// The variables that tell git where a repository is, which git exports to hooks. They may be
/// relative, and are valid only in the folder where the hook starts: with `GIT_DIR` alone, git
/// takes any working folder for the top of the work tree.
const LOCATING_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
];

/// A git repository, and the index to use with it.
#[derive(Clone)]
pub struct Repository {
    /// The canonical path of the work tree's top folder.
    pub top: PathBuf,
    git_dir: PathBuf,
    /// A temporary index file, or `None` for the user's own index.
    index: Option<PathBuf>,
    interrupt: Interrupt,
}

impl Repository {
    /// Finds the repository whose work tree contains `folder`, which must be a canonical path.
    ///
    /// A repository that `GIT_DIR` or `GIT_WORK_TREE` names counts too, as it may have no `.git` to
    /// find it by. It takes priority, unless the search from `folder` finds the same repository or
    /// one nested inside it.
    pub fn around(folder: &Path, interrupt: Interrupt) -> Result<Self> {
        let discovered = Self::discover(folder, interrupt);
        let is_set_in_environment =
            ["GIT_DIR", "GIT_WORK_TREE"].map(std::env::var_os) != [None, None];
        let from_environment = is_set_in_environment
            .then(|| Self::locate(Path::new("."), &[], interrupt).ok())
            .flatten()
            .filter(|from_environment| folder.starts_with(&from_environment.top));
        match (discovered, from_environment) {
            (discovered, None) => discovered,
            (Ok(discovered), Some(from_environment)) => {
                let is_inside = discovered.top != from_environment.top
                    && discovered.top.starts_with(&from_environment.top);
                let prefers_discovered =
                    discovered.git_dir == from_environment.git_dir || is_inside;
                Ok(if prefers_discovered {
                    discovered
                } else {
                    from_environment
                })
            }
            (Err(_), Some(from_environment)) => Ok(from_environment),
        }
    }

    /// Finds the repository by searching upwards from `folder`, ignoring the environment.
    fn discover(folder: &Path, interrupt: Interrupt) -> Result<Self> {
        Self::locate(folder, &LOCATING_VARIABLES, interrupt)
    }

    /// Asks git which repository `folder` is in, with the environment variables `unset` removed.
    fn locate(folder: &Path, unset: &'static [&'static str], interrupt: Interrupt) -> Result<Self> {
        let path = |option| {
            let process = Process {
                unset_variables: unset,
                ..git_process(&["rev-parse", option], folder)
            };
            fs::real_path(Path::new(&trimmed_text(&stdout_of(
                &process,
                Vec::new(),
                interrupt,
            )?)))
        };
        Ok(Self {
            top: path("--show-toplevel")?,
            git_dir: path("--absolute-git-dir")?,
            index: None,
            interrupt,
        })
    }

    /// Finds the repository of the submodule that `tree` has at `path`. `None` unless it has
    /// `commit`.
    ///
    /// If the submodule has since been moved or removed, git still keeps its repository under
    /// `modules/NAME` in the git folder, so that is tried next.
    pub fn submodule(&self, tree: &str, path: &Path, commit: &str) -> Option<Self> {
        let has_commit = |submodule: &Self| submodule.tree_of(commit).is_ok();
        let folder = self.top.join(path);
        if let Ok(found) = Self::discover(&folder, self.interrupt)
            && found.top == folder
            && has_commit(&found)
        {
            return Some(found);
        }
        let name = self.submodule_name(tree, path)?;
        let common_dir = self
            .top
            .join(self.run_for_line(&["rev-parse", "--git-common-dir"]).ok()?);
        // A linked work tree has submodules of its own, beside those of the main one.
        [&self.git_dir, &common_dir]
            .into_iter()
            .map(|parent| parent.join("modules").join(&name))
            .filter(|git_dir| git_dir.is_dir())
            .map(|git_dir| Self {
                // This repository has no work tree, but git needs a folder to run in.
                top: git_dir.clone(),
                git_dir,
                index: None,
                interrupt: self.interrupt,
            })
            .find(has_commit)
    }

    /// The name that `.gitmodules` in `tree` gives to the submodule at `path`. Like git, this
    /// ignores a name that would lead out of `modules/`.
    fn submodule_name(&self, tree: &str, path: &Path) -> Option<PathBuf> {
        let blob = format!("{tree}:.gitmodules");
        let arguments = [
            "config",
            "-z",
            "--blob",
            &blob,
            "--get-regexp",
            r"^submodule\..*\.path$",
        ];
        let settings = self.run_for_line(&arguments).ok()?;
        let mut pairs = settings
            .split('\0')
            .filter_map(|setting| setting.split_once('\n'));
        let (key, _) = pairs.find(|(_, value)| Path::new(value) == path)?;
        let name = Path::new(key.strip_prefix("submodule.")?.strip_suffix(".path")?);
        let stays_inside = name
            .components()
            .all(|part| matches!(part, Component::Normal(_)));
        stays_inside.then(|| name.to_owned())
    }

    /// The URLs of its remotes.
    pub fn remote_urls(&self) -> Vec<String> {
        let settings = self.run_for_line(&["config", "--get-regexp", r"^remote\..*\.(push)?url$"]);
        let settings = settings.unwrap_or_default();
        let pairs = settings.lines().filter_map(|line| line.split_once(' '));
        pairs.map(|(_, url)| url.to_owned()).collect()
    }

    /// The commit at which two revisions have parted.
    pub fn merge_base(&self, left: &str, right: &str) -> Result<String> {
        self.tree_of(left)?;
        self.tree_of(right)?;
        self.run_for_line(&["merge-base", "--end-of-options", left, right])
            .map_err(|_| {
                Error::new(format!(
                    "`{left}` and `{right}` have no commit in common here; \
                    in a shallow clone, run `git fetch --unshallow` first"
                ))
            })
    }

    /// The repository that has this one as a submodule, if any.
    pub fn superproject(&self) -> Option<Self> {
        let top = self.run_for_line(&["rev-parse", "--show-superproject-working-tree"]);
        let top = top.ok().filter(|top| !top.is_empty())?;
        Self::discover(Path::new(&top), self.interrupt).ok()
    }

    /// Reads `tree` into a new index file at `index`, and returns the repository set to use that
    /// index.
    pub fn with_index_of(&self, tree: &str, index: PathBuf) -> Result<Self> {
        let repository = Self {
            index: Some(index),
            ..self.clone()
        };
        repository.run(&["read-tree", tree], Vec::new())?;
        Ok(repository)
    }

    /// Runs git with `arguments` in the top folder, and returns its stdout. Fails if git does.
    pub fn run(&self, arguments: &[&str], stdin: Vec<u8>) -> Result<Vec<u8>> {
        let mut variables: Vec<(_, OsString)> = vec![
            ("GIT_DIR".into(), self.git_dir.clone().into()),
            ("GIT_WORK_TREE".into(), self.top.clone().into()),
        ];
        variables.extend(
            self.index
                .clone()
                .map(|index| ("GIT_INDEX_FILE".into(), index.into())),
        );
        let process = Process {
            variables,
            unset_variables: &LOCATING_VARIABLES,
            ..git_process(arguments, &self.top)
        };
        stdout_of(&process, stdin, self.interrupt)
    }

    fn run_for_line(&self, arguments: &[&str]) -> Result<String> {
        Ok(trimmed_text(&self.run(arguments, Vec::new())?))
    }

    /// The hash of a revision's tree. The error explains the usual mistakes in a `--rev` argument.
    pub fn tree_of(&self, revision: &str) -> Result<String> {
        let verify = |name: &str| {
            self.run_for_line(&["rev-parse", "--verify", "--quiet", "--end-of-options", name])
        };
        // Resolve the revision before appending `^{tree}`: in the form `:/text`, which searches
        // commit messages, the suffix would become part of the text.
        let found =
            verify(revision).and_then(|hash| Ok((verify(&format!("{hash}^{{tree}}"))?, hash)));
        let problem = match found {
            Ok((tree, hash)) if tree == hash && revision.contains(':') => {
                format!("`{revision}` is a folder of a revision; give --rev the revision alone")
            }
            Ok((tree, _)) => return Ok(tree),
            Err(_) => format!(
                "git knows no revision `{revision}` in {}; in a shallow clone, fetch it first",
                self.top.display()
            ),
        };
        Err(Error::new(problem))
    }
}

fn git_process(arguments: &[&str], folder: &Path) -> Process {
    let settings = SETTINGS.into_iter().flat_map(|setting| ["-c", setting]);
    let words = settings
        .chain(["--literal-pathspecs"])
        .chain(arguments.iter().copied());
    Process::new(Argv::new("git", words.map(str::to_owned)), folder, TIMEOUT)
}

fn stdout_of(process: &Process, stdin: Vec<u8>, interrupt: Interrupt) -> Result<Vec<u8>> {
    let finished = process.run(stdin, interrupt)?;
    process.check_success(&finished)?;
    Ok(finished.stdout)
}

/// git's output as text, without the final line break.
fn trimmed_text(output: &[u8]) -> String {
    let text = String::from_utf8_lossy(output);
    text.trim_end_matches(['\r', '\n']).to_owned()
}
