//! Puts together the files of an artifact of an ArtifactGenerator, in a temporary folder.
//!
//! Each entry of `copy` works like `cp`: `{from: "@repo/apps/**", to: "@artifact/base/"}`.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use krm_yaml::Value;

use crate::diagnostic::{Error, Result};
use crate::fs::{self, names};
use crate::repo::directory::{path_glob, walk};
use crate::repo::recipe::Obstacle;
use crate::repo::repository::SourceTree;
use crate::stream::Resource;

/// `tree_of` gives the files for an entry of the generator's `sources`.
pub fn assemble(
    generator: &Resource,
    name: &str,
    tree_of: &dyn Fn(Value<'_>) -> Result<SourceTree, Obstacle>,
) -> Result<SourceTree, Obstacle> {
    let spec = generator.root().get("spec");
    let artifacts = spec
        .get("artifacts")
        .items()
        .filter(|artifact| artifact.get("name").raw_text() == name);
    let mut files = BTreeMap::new();
    for copy in artifacts.flat_map(|artifact| artifact.get("copy").items()) {
        if !matches!(copy.get("strategy").raw_text(), "" | "Overwrite") {
            return Err(Obstacle::not_followed(
                "an ArtifactGenerator merges or extracts files for it",
            ));
        }
        let from = copy.get("from").raw_text().trim_start_matches('@');
        let (alias, pattern) = from.split_once('/').unwrap_or((from, ""));
        let source = spec
            .get("sources")
            .items()
            .find(|source| source.get("alias").raw_text() == alias);
        let source = source
            .ok_or_else(|| Error::at(copy.get("from"), "no entry of `sources` has this alias"))?;
        let copied = copied_files(copy, pattern, &tree_of(source)?);
        files.extend(copied.map_err(|error| error.or_at(copy.position()))?);
    }
    Ok(in_temporary_folder(&files)?)
}

/// The files of one entry of `copy`, by their names in the artifact.
fn copied_files(
    copy: Value<'_>,
    pattern: &str,
    tree: &SourceTree,
) -> Result<Vec<(String, PathBuf)>> {
    let to = copy.get("to").raw_text().trim_start_matches("@artifact");
    let wildcard = pattern.find(['*', '?', '[', '{']);
    let start_name = wildcard.map_or(pattern, |offset| names::folder_of(&pattern[..offset]));
    let start = tree.resolve(start_name)?;
    // A file or a folder that is named without a wildcard keeps its own name, as with `cp -r`.
    let keeps_name = wildcard.is_none() && (start.is_dir() || to.ends_with('/'));
    let own_name = if keeps_name {
        names::last_part(start_name.trim_end_matches('/'))
    } else {
        ""
    };
    let glob = wildcard.map(|_| path_glob(pattern)).transpose()?;
    let excluded = copy
        .get("exclude")
        .items()
        .map(|exclude| path_glob(exclude.raw_text()));
    let excluded: Vec<_> = excluded.collect::<Result<_>>()?;

    let mut files = Vec::new();
    for file in walk(&start, |_| true)
        .chain([start.clone()])
        .filter(|file| file.is_file())
    {
        let (whole, inside) = (names::below(&tree.top, &file), names::below(&start, &file));
        let forms = [&whole, &inside, names::last_part(&whole)];
        let is_excluded = excluded
            .iter()
            .any(|glob| forms.iter().any(|form| glob.is_match(form)));
        if is_excluded || glob.as_ref().is_some_and(|glob| !glob.is_match(&whole)) {
            continue;
        }
        let name = names::clean(format!("{to}/{own_name}/{inside}").trim_start_matches('/'));
        if let Some(problem) = names::problem(&name) {
            return Err(Error::new(format!(
                "`{name}` cannot be in an artifact: {problem}"
            )));
        }
        files.push((name, tree.resolve(&whole)?));
    }
    Ok(files)
}

fn in_temporary_folder(files: &BTreeMap<String, PathBuf>) -> Result<SourceTree> {
    let failed = |error| Error::io("copy files there", &std::env::temp_dir(), &error);
    let folder = tempfile::Builder::new()
        .prefix("krm-overlay-artifact-")
        .tempdir()
        .map_err(failed)?;
    let top = fs::real_path(folder.path())?;
    let mut originals = HashMap::new();
    for (name, original) in files {
        let copy = top.join(name);
        std::fs::create_dir_all(copy.parent().unwrap_or(Path::new(""))).map_err(failed)?;
        std::fs::copy(original, &copy).map_err(failed)?;
        originals.insert(copy, original.clone());
    }
    Ok(SourceTree::of_copies(folder, top, originals))
}
