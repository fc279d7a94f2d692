//! Converts file paths to the form that GitHub needs in `validate`'s SARIF and Actions reports.
//!
//! GitHub annotates a file only if its path is relative to the repository's root, with no `..` and
//! no symlink. So `../app.yaml`, given in the folder `deploy/prod`, must become `deploy/app.yaml`.

use std::path::{Path, PathBuf};

use crate::fs::names;
use crate::fs::read::STDIN_NAME;

/// Names files relative to the root of their repository.
pub struct RepositoryFiles {
    /// The canonical path of `GITHUB_WORKSPACE`, which counts as a root even without a `.git`.
    workspace: Option<PathBuf>,
    working_folder: PathBuf,
}

impl RepositoryFiles {
    pub fn new() -> Self {
        let workspace = std::env::var_os("GITHUB_WORKSPACE");
        Self {
            workspace: workspace.and_then(|folder| Path::new(&folder).canonicalize().ok()),
            working_folder: Path::new(".").canonicalize().unwrap_or_default(),
        }
    }

    /// The file's path from the repository's root. Outside a repository, a relative path is given
    /// from the working folder, and an absolute one stays absolute. Stdin keeps its name.
    pub fn name_of(&self, file: &Path) -> String {
        if file == Path::new(STDIN_NAME) && !file.is_file() {
            return STDIN_NAME.to_owned();
        }
        let Ok(real) = crate::fs::real_path(file) else {
            return names::clean(&names::of_path(file));
        };
        let name = match self.root_of(&real) {
            Some(root) => pathdiff::diff_paths(&real, root),
            None if file.is_relative() => pathdiff::diff_paths(&real, &self.working_folder),
            None => None,
        };
        match names::of_path(&name.unwrap_or(real)) {
            name if name.is_empty() => ".".to_owned(),
            name => name,
        }
    }

    /// The root to name a file from. The working folder's repository is tried first, so that a file
    /// in a submodule keeps its full path, and then the file's own repository. The workspace comes
    /// last, as a job may check the repository out into a subfolder of it.
    fn root_of<'a>(&'a self, real: &'a Path) -> Option<&'a Path> {
        let workspace = self.workspace.as_deref();
        let git_root = |path: &'a Path| {
            let is_above_workspace = |folder: &Path| {
                workspace.is_some_and(|inner| inner != folder && inner.starts_with(folder))
            };
            let mut folders = path
                .ancestors()
                .take_while(|folder| !is_above_workspace(folder));
            folders.find(|folder| folder.join(".git").exists())
        };
        let roots = [git_root(&self.working_folder), git_root(real), workspace];
        roots
            .into_iter()
            .flatten()
            .find(|root| real.starts_with(root))
    }
}
