//! Runs `git` in one repository, whatever repository the caller's environment points at.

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
/// With these off, git writes nothing but our own index, and knows every file.
const SETTINGS: [&str; 3] = [
    "core.splitIndex=false",
    "core.sparseCheckout=false",
    "core.fsmonitor=false",
];
/// git exports these to hooks. They may be relative, and hold only in the folder where it starts the
/// hook: with `GIT_DIR` alone, git takes any working folder for the top of the work tree.
const LOCATING_VARIABLES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
];

#[derive(Clone)]
pub struct Repository {
    /// The real path of its work tree.
    pub top: PathBuf,
    git_dir: PathBuf,
    /// None for the user's own index.
    index: Option<PathBuf>,
    interrupt: Interrupt,
}

impl Repository {
    /// The repository whose work tree holds a real folder. One that `GIT_DIR` names counts too, as
    /// it may have no `.git` by which to find it.
    pub fn around(folder: &Path, interrupt: Interrupt) -> Result<Self> {
        let discovered = Self::discover(folder, interrupt);
        let is_named = ["GIT_DIR", "GIT_WORK_TREE"].map(std::env::var_os) != [None, None];
        let named = is_named
            .then(|| Self::ask(Path::new("."), &[], interrupt).ok())
            .flatten()
            .filter(|named| folder.starts_with(&named.top));
        match (discovered, named) {
            (discovered, None) => discovered,
            (Ok(discovered), Some(named)) => {
                let is_inside =
                    discovered.top != named.top && discovered.top.starts_with(&named.top);
                let is_better = discovered.git_dir == named.git_dir || is_inside;
                Ok(if is_better { discovered } else { named })
            }
            (Err(_), Some(named)) => Ok(named),
        }
    }

    fn discover(folder: &Path, interrupt: Interrupt) -> Result<Self> {
        Self::ask(folder, &LOCATING_VARIABLES, interrupt)
    }

    fn ask(folder: &Path, unset: &'static [&'static str], interrupt: Interrupt) -> Result<Self> {
        let path = |option| {
            let process = Process {
                unset_variables: unset,
                ..process(&["rev-parse", option], folder)
            };
            fs::real_path(Path::new(&line(&output(&process, Vec::new(), interrupt)?)))
        };
        Ok(Self {
            top: path("--show-toplevel")?,
            git_dir: path("--absolute-git-dir")?,
            index: None,
            interrupt,
        })
    }

    /// The repository of the submodule that `tree` has at `path`, if it has this commit. git keeps
    /// the repository of a submodule that has since been moved or removed, under `modules/NAME`.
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
            .join(self.line(&["rev-parse", "--git-common-dir"]).ok()?);
        // A linked work tree has submodules of its own, beside those of the main one.
        [&self.git_dir, &common_dir]
            .into_iter()
            .map(|parent| parent.join("modules").join(&name))
            .filter(|git_dir| git_dir.is_dir())
            .map(|git_dir| Self {
                // It has no work tree, but git needs a folder to run in.
                top: git_dir.clone(),
                git_dir,
                index: None,
                interrupt: self.interrupt,
            })
            .find(has_commit)
    }

    /// The name that the `.gitmodules` of a tree gives to the submodule at a path. Like git, this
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
        let settings = self.line(&arguments).ok()?;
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

    /// The repository of which this is a submodule.
    pub fn superproject(&self) -> Option<Self> {
        let top = self.line(&["rev-parse", "--show-superproject-working-tree"]);
        let top = top.ok().filter(|top| !top.is_empty())?;
        Self::discover(Path::new(&top), self.interrupt).ok()
    }

    /// The same repository, with a new index in this file that holds a tree.
    pub fn with_index_of(&self, tree: &str, index: PathBuf) -> Result<Self> {
        let repository = Self {
            index: Some(index),
            ..self.clone()
        };
        repository.run(&["read-tree", tree], Vec::new())?;
        Ok(repository)
    }

    pub fn run(&self, arguments: &[&str], stdin: Vec<u8>) -> Result<Vec<u8>> {
        let mut variables: Vec<(_, OsString)> = vec![
            ("GIT_DIR", self.git_dir.clone().into()),
            ("GIT_WORK_TREE", self.top.clone().into()),
        ];
        variables.extend(
            self.index
                .clone()
                .map(|index| ("GIT_INDEX_FILE", index.into())),
        );
        let process = Process {
            variables,
            unset_variables: &LOCATING_VARIABLES,
            ..process(arguments, &self.top)
        };
        output(&process, stdin, self.interrupt)
    }

    fn line(&self, arguments: &[&str]) -> Result<String> {
        Ok(line(&self.run(arguments, Vec::new())?))
    }

    /// The hash of a revision's tree.
    pub fn tree_of(&self, revision: &str) -> Result<String> {
        let verify =
            |name: &str| self.line(&["rev-parse", "--verify", "--quiet", "--end-of-options", name]);
        // In `:/text`, a suffix would become part of the text.
        let found =
            verify(revision).and_then(|hash| Ok((verify(&format!("{hash}^{{tree}}"))?, hash)));
        let problem = match found {
            Ok((tree, hash)) if tree == hash && revision.contains(':') => {
                format!("`{revision}` is a folder of a revision; give --rev the revision alone")
            }
            Ok((tree, _)) => return Ok(tree),
            Err(_) if revision.contains("..") && !revision.contains(':') => format!(
                "`{revision}` is a range, and --rev takes one revision; \
                for the changes of a branch, give it \"$(git merge-base main HEAD)\""
            ),
            Err(_) => format!(
                "git knows no revision `{revision}` in {}; in a shallow clone, fetch it first",
                self.top.display()
            ),
        };
        Err(Error::new(problem))
    }
}

fn process(arguments: &[&str], folder: &Path) -> Process {
    let settings = SETTINGS.into_iter().flat_map(|setting| ["-c", setting]);
    let words = settings
        .chain(["--literal-pathspecs"])
        .chain(arguments.iter().copied());
    Process::new(Argv::new("git", words.map(str::to_owned)), folder, TIMEOUT)
}

fn output(process: &Process, stdin: Vec<u8>, interrupt: Interrupt) -> Result<Vec<u8>> {
    let finished = process.run(stdin, interrupt)?;
    process.check_success(&finished)?;
    Ok(finished.stdout)
}

fn line(output: &[u8]) -> String {
    let text = String::from_utf8_lossy(output);
    text.trim_end_matches(['\r', '\n']).to_owned()
}
