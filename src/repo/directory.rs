//! Reads folders and single files of a source, for a deployer whose path has no kustomization.

use std::path::{Path, PathBuf};

use krm_yaml::{Document, Node, SourceText, Value};
use walkdir::WalkDir;

use super::repository::{Repository, SourceTree};
use crate::diagnostic::{Error, Result};
use crate::fs::names;
use crate::kustomize::kustomization_files;

/// What Flux leaves out of every source, besides files that cannot be manifests.
const NOT_IN_FLUX_SOURCES: [&str; 13] = [
    ".git",
    ".github",
    ".circleci",
    ".travis.yml",
    ".gitlab-ci.yml",
    "appveyor.yml",
    ".drone.yml",
    "cloudbuild.yaml",
    "codeship-services.yml",
    "codeship-steps.yml",
    ".goreleaser.yml",
    ".sops.yaml",
    ".flux.yaml",
];

/// The entries below `folder` that `is_entered` lets through, in order, without following symlinks.
pub fn walk<'a>(
    folder: &Path,
    mut is_entered: impl FnMut(&walkdir::DirEntry) -> bool + 'a,
) -> impl Iterator<Item = PathBuf> + 'a {
    let entries = WalkDir::new(folder)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter();
    entries
        .filter_entry(move |entry| entry.file_name() != ".git" && is_entered(entry))
        .flatten()
        .map(walkdir::DirEntry::into_path)
}

/// The `resources` of the kustomization that Flux makes for a folder that has none: each YAML file,
/// and each folder that has a kustomization in place of its files.
pub fn flux_resources(folder: &Path, tree: &SourceTree) -> Vec<String> {
    let ignored = source_ignore(folder, &tree.top);
    let mut resources = Vec::new();
    let mut entries = WalkDir::new(folder)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter();
    while let Some(entry) = entries.next() {
        let Ok(entry) = entry else { continue };
        let (path, is_folder) = (entry.path(), entry.file_type().is_dir());
        let is_left_out = NOT_IN_FLUX_SOURCES
            .iter()
            .any(|name| entry.file_name() == *name);
        let is_base = is_folder && kustomization_files(path).next().is_some();
        if is_folder && (is_left_out || is_base) {
            entries.skip_current_dir();
        }
        let is_yaml = !is_folder
            && path
                .extension()
                .is_some_and(|end| end == "yaml" || end == "yml");
        let is_ignored = |file: &Path| ignored.is_ignored(file);
        let kustomization = || kustomization_files(path).all(|file| !is_ignored(&file));
        if !is_left_out && ((is_yaml && !is_ignored(path)) || (is_base && kustomization())) {
            resources.push(format!("./{}", names::below(folder, path)));
        }
    }
    resources
}

/// The patterns of `.sourceignore` files, which have the syntax of `.gitignore`.
struct SourceIgnore {
    /// Each with whether it starts with `!`. The last match decides.
    patterns: Vec<(globset::GlobMatcher, bool)>,
}

/// Reads the `.sourceignore` files from `top` down to `folder`, and those below it.
fn source_ignore(folder: &Path, top: &Path) -> SourceIgnore {
    let mut folders: Vec<_> = folder
        .ancestors()
        .filter(|above| above.starts_with(top))
        .map(Path::to_owned)
        .collect();
    folders.reverse();
    folders.extend(walk(folder, |entry| entry.file_type().is_dir()));
    let mut patterns = Vec::new();
    for folder in folders {
        let text = std::fs::read_to_string(folder.join(".sourceignore")).unwrap_or_default();
        let start = globset::escape(&names::of_path(&folder));
        for line in text
            .lines()
            .map(str::trim_end)
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
        {
            let pattern = line.trim_start_matches('!').trim_end_matches('/');
            let depth = if pattern.contains('/') { "" } else { "**/" };
            // A pattern for a folder covers all that is in it.
            for below in ["", "/**"] {
                let glob = format!("{start}/{depth}{}{below}", pattern.trim_start_matches('/'));
                patterns.extend(path_glob(&glob).map(|glob| (glob, line.starts_with('!'))));
            }
        }
    }
    SourceIgnore { patterns }
}

impl SourceIgnore {
    fn is_ignored(&self, file: &Path) -> bool {
        let last = self.patterns.iter().rfind(|(glob, _)| glob.is_match(file));
        last.is_some_and(|(_, is_exception)| !is_exception)
    }
}

/// A glob in which `*` stops at a `/`.
pub fn path_glob(pattern: &str) -> Result<globset::GlobMatcher> {
    let glob = globset::GlobBuilder::new(pattern)
        .literal_separator(true)
        .build();
    // `compile_matcher` panics on a pattern too large to compile; a set reports it.
    glob.and_then(|glob| globset::GlobSet::new([&glob]).map(|_| glob.compile_matcher()))
        .map_err(|error| Error::new(format!("`{pattern}` is not a valid glob: {}", error.kind())))
}

/// Parses the file at a canonical path in `tree`.
pub fn documents(
    canonical: &Path,
    tree: &SourceTree,
    repository: &Repository<'_>,
) -> Result<Vec<Document>> {
    repository.parsed.documents(tree.original(canonical))
}

/// The first document of a file, such as one of values. An empty file gives an empty map.
pub fn first_value(
    canonical: &Path,
    tree: &SourceTree,
    repository: &Repository<'_>,
) -> Result<Node> {
    Ok(first_in(&documents(canonical, tree, repository)?))
}

/// Parses YAML that a field gives as text. `what` names it in the error, which is at `field` and
/// quotes nothing, as the text may come from a Secret.
pub fn embedded_yaml(text: String, what: &str, field: Value<'_>) -> Result<Node> {
    let documents = krm_yaml::parse(&SourceText::new("", text)).map_err(|error| {
        let line = error.position.line();
        Error::at(
            field,
            format!("line {line} of {what} is not valid YAML; correct it"),
        )
    })?;
    Ok(first_in(&documents))
}

pub fn first_in(documents: &[Document]) -> Node {
    let first = documents
        .iter()
        .map(Document::root)
        .find(|root| !root.is_unset());
    first.map_or_else(Node::empty_map, Value::to_node)
}
