//! Lists the files that a kustomization and its bases may read, without building them.
//!
//! Writing and `--prune` use the list to avoid overwriting or deleting a kustomization's inputs,
//! and `build` uses it after a fallback to the kustomize program. Every string in a kustomization
//! is tried as a path, so the files of any plugin are covered too.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use krm_yaml::SourceText;

use super::files::kustomization_files;
use super::parsed_files::ParsedFiles;

/// The keys that list plugin configs, which can name further files.
const PLUGIN_KEYS: [&str; 3] = ["generators", "transformers", "validators"];

/// The keys of a kustomization or a plugin config that hold no paths.
const NOT_PATHS: [&str; 10] = [
    "apiVersion",
    "kind",
    "commonAnnotations",
    "namespace",
    "namePrefix",
    "nameSuffix",
    "labels",
    "commonLabels",
    "images",
    "replicas",
];

/// kustomize's default folder for Helm charts.
const CHART_HOME: &str = "charts";

/// The canonical path of every existing file and folder that a string in the kustomization in
/// `folder`, or in its bases, names. A base's folder is searched instead of being listed. The
/// result may include files that the build does not read.
pub fn named_files(folder: &Path) -> BTreeSet<PathBuf> {
    named_files_with(folder, &ParsedFiles::default())
}

pub fn named_files_with(folder: &Path, parsed: &ParsedFiles) -> BTreeSet<PathBuf> {
    let mut search = NamedFileSearch::default();
    search.add(folder, None);
    while let Some(KustomizeConfigFile { file, root }) = search.unread.pop() {
        search.read(&file, &root, parsed);
    }
    search.found
}

/// Like [`named_files`], for the kustomization `file` in `root` alone. Of a base, it gives only the
/// kustomization file.
pub fn directly_named_files(file: &Path, root: &Path, parsed: &ParsedFiles) -> BTreeSet<PathBuf> {
    let mut search = NamedFileSearch::default();
    search.read(file, root, parsed);
    while let Some(plugin) = search.unread.pop() {
        if plugin.root == root && plugin.file != file {
            search.read(&plugin.file, root, parsed);
        }
    }
    search.found.remove(file);
    search.found
}

/// A kustomization, or the config of one of its plugins.
struct KustomizeConfigFile {
    file: PathBuf,
    /// The kustomization's folder.
    root: PathBuf,
}

#[derive(Default)]
struct NamedFileSearch {
    /// The result so far. It also prevents a file from being searched twice.
    found: BTreeSet<PathBuf>,
    /// The configs that have yet to be searched.
    unread: Vec<KustomizeConfigFile>,
}

impl NamedFileSearch {
    /// Records `path` if it exists; for a base, records its kustomization file. With `config_root`,
    /// the file is a config, and is queued to be searched for paths relative to that folder.
    fn add(&mut self, path: &Path, config_root: Option<&Path>) {
        let Ok(canonical) = path.canonicalize() else {
            return;
        };
        let kustomization = kustomization_files(&canonical).next();
        match kustomization {
            Some(kustomization) => self.add(&kustomization, Some(&canonical)),
            // A string such as `/` or `..` is a valid folder by accident, and is not an input.
            None if path.file_name().is_none() => {}
            None => {
                if self.found.insert(canonical.clone())
                    && let Some(root) = config_root
                {
                    let root = root.to_owned();
                    self.unread.push(KustomizeConfigFile {
                        file: canonical,
                        root,
                    });
                }
            }
        }
    }

    /// Tries every string in a config as a path. Read and parse errors are ignored, because the
    /// build reports them.
    fn read(&mut self, file: &Path, root: &Path, parsed: &ParsedFiles) {
        let documents = parsed.documents(file);
        let mut texts = Vec::new();
        for document in documents.iter().flatten() {
            if document.root().get("helmCharts").exists() {
                self.add(&root.join(CHART_HOME), None);
            }
            document.root().walk_scalars(|trail, scalar| {
                // A namespace or a label often has the name of a folder.
                if trail
                    .keys()
                    .next()
                    .is_some_and(|key| NOT_PATHS.contains(&key))
                {
                    return;
                }
                let is_plugin = trail.keys().any(|key| PLUGIN_KEYS.contains(&key));
                texts.push((scalar.raw_text().to_owned(), is_plugin));
            });
        }
        while let Some((text, is_plugin)) = texts.pop() {
            // An inline plugin config is YAML within a string, so search its strings too.
            if is_plugin && text.contains('\n') {
                let inline = krm_yaml::parse(&SourceText::new("", text));
                for document in inline.iter().flatten() {
                    document.root().walk_scalars(|_, scalar| {
                        texts.push((scalar.raw_text().to_owned(), false));
                    });
                }
                continue;
            }
            // A generator's `files` entry may have the form `KEY=PATH`.
            let after_key = text.split_once('=').map(|(_, name)| name);
            for name in [text.as_str()].into_iter().chain(after_key) {
                self.add(&root.join(name), is_plugin.then_some(root));
            }
        }
    }
}
