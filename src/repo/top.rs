//! Finds the *top* of the repository that holds a folder, where the paths of its deployers start.
//!
//! That is the top of the git work tree, unless the folder is itself a copy of a whole repository,
//! as an example or an unpacked archive is.

use std::path::Path;

use krm_yaml::{Document, Value};

use super::deployer::API_GROUP_ENDINGS;
use super::directory;
use crate::fs::{self, names};

/// The top for the canonical path `folder`. Outside git, `fallback` stands in for the work tree.
pub fn top_of<'p>(folder: &'p Path, fallback: &'p Path) -> &'p Path {
    top_within(folder, work_tree_of(folder).unwrap_or(fallback))
}

/// The top for `folder`, in the work tree or the copy of a revision at `top`.
pub fn top_within<'p>(folder: &'p Path, top: &'p Path) -> &'p Path {
    let is_only_inside = |path: &str| folder.join(path).is_dir() && !top.join(path).exists();
    if folder != top && is_whole_repository(folder, top, &is_only_inside) {
        folder
    } else {
        top
    }
}

/// The tops for two folders that are compared. Copies of the repository that they are in count as
/// repositories too, although their paths also exist at its top.
pub fn tops_of(folders: [&Path; 2]) -> [&Path; 2] {
    let [old, new] = folders.map(work_tree_of);
    let is_copy =
        |folder: &Path, top| is_whole_repository(folder, top, &|path| folder.join(path).is_dir());
    if old.is_some_and(|top| old == new && folders.iter().all(|folder| is_copy(folder, top))) {
        return folders;
    }
    folders.map(|folder| top_of(folder, folder))
}

fn work_tree_of(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|top| top.join(".git").exists())
}

/// Whether the deployers in `folder` name some path that `is_inside`, and no other that is at `top`.
fn is_whole_repository(folder: &Path, top: &Path, is_inside: &dyn Fn(&str) -> bool) -> bool {
    let mut paths = directory::walk(folder, |_| true)
        .filter(|file| names::has_extension(file, &names::MANIFEST_EXTENSIONS))
        .flat_map(|file| deployed_paths(&file))
        .filter(|path| is_inside(path) || top.join(path).exists())
        .peekable();
    paths.peek().is_some() && paths.all(|path| is_inside(&path))
}

/// The `path` of each Flux Kustomization and Argo CD Application in a file, but for the top itself.
fn deployed_paths(file: &Path) -> Vec<String> {
    let has_deployer = |text: &str| API_GROUP_ENDINGS.iter().any(|ending| text.contains(ending));
    if !std::fs::read_to_string(file).is_ok_and(|text| has_deployer(&text)) {
        return Vec::new();
    }
    let documents = fs::read::text(file)
        .ok()
        .and_then(|text| krm_yaml::parse(&text).ok());
    let path_in = |root: Value<'_>| {
        let spec = root.get("spec");
        let path = spec
            .get("path")
            .text()
            .or(spec.get("source").get("path").text())?;
        let path = names::clean(path.trim_start_matches('/'));
        let is_below = !matches!(path.as_str(), "" | ".") && !names::leaves_folder(path.as_ref());
        (is_below && has_deployer(root.get("apiVersion").raw_text())).then_some(path)
    };
    documents
        .iter()
        .flatten()
        .map(Document::root)
        .filter_map(path_in)
        .collect()
}
