//! The files that a tree may read, found without building it, so that no run removes them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use krm_yaml::SourceText;

use super::files::kustomization_files;
use crate::fs::read;

/// The keys whose entries are configs that name files in turn.
const PLUGIN_KEYS: [&str; 3] = ["generators", "transformers", "validators"];

/// Where kustomize looks for charts, unless the kustomization says otherwise.
const CHART_HOME: &str = "charts";

/// The real path of each file and folder that any string of the tree's kustomizations names, but
/// for the bases themselves. It needs no field to be known, and takes too much rather than too little.
pub fn named_files(folder: &Path) -> BTreeSet<PathBuf> {
    let mut search = NamedFileSearch::default();
    search.add(folder, None);
    while let Some(KustomizeConfigFile { file, root }) = search.unread.pop() {
        search.read(&file, &root);
    }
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
    found: BTreeSet<PathBuf>,
    unread: Vec<KustomizeConfigFile>,
}

impl NamedFileSearch {
    /// With a `plugin_root`, a file is the config of a plugin of the kustomization there.
    fn add(&mut self, path: &Path, plugin_root: Option<&Path>) {
        let Ok(real) = path.canonicalize() else {
            return;
        };
        let kustomization = kustomization_files(&real).next();
        match kustomization {
            Some(kustomization) => self.add(&kustomization, Some(&real)),
            // A string such as `/` or `..` happens to name a folder, but means none.
            None if path.file_name().is_none() => {}
            None => {
                if self.found.insert(real.clone())
                    && let Some(root) = plugin_root
                {
                    let root = root.to_owned();
                    self.unread.push(KustomizeConfigFile { file: real, root });
                }
            }
        }
    }

    /// What cannot be read is for the build to report.
    fn read(&mut self, file: &Path, root: &Path) {
        let documents = read::text(file).and_then(|text| Ok(krm_yaml::parse(&text)?));
        let mut texts = Vec::new();
        for document in documents.iter().flatten() {
            if document.root().get("helmCharts").exists() {
                self.add(&root.join(CHART_HOME), None);
            }
            document.root().walk_scalars(|trail, scalar| {
                let is_plugin = trail.keys().any(|key| PLUGIN_KEYS.contains(&key));
                texts.push((scalar.raw_text().to_owned(), is_plugin));
            });
        }
        while let Some((text, is_plugin)) = texts.pop() {
            if is_plugin && text.contains('\n') {
                let inline = krm_yaml::parse(&SourceText::new("", text));
                for document in inline.iter().flatten() {
                    document.root().walk_scalars(|_, scalar| {
                        texts.push((scalar.raw_text().to_owned(), false));
                    });
                }
                continue;
            }
            // A generator's file may follow `KEY=`.
            let after_key = text.split_once('=').map(|(_, name)| name);
            for name in [text.as_str()].into_iter().chain(after_key) {
                self.add(&root.join(name), is_plugin.then_some(root));
            }
        }
    }
}
