//! Makes the recipe for an Argo CD Application, from each of its sources.
//!
//! A source is a chart, a kustomization or a folder of manifests. If the Application does not say
//! which, the files in its `path` do.

use std::path::Path;

use krm_yaml::{Node, Value};

use super::{helm, kustomize, sources};
use crate::config::Glob;
use crate::diagnostic::{Error, Result};
use crate::fs::names;
use crate::kustomize::kustomization_files;
use crate::repo::recipe::{Obstacle, Planned, Recipe, RecipePart};
use crate::repo::repository::{Repository, SourceTree};
use crate::repo::{charts, directory, pinned};
use crate::stream::Resource;

/// A comment that keeps a file from being read as a manifest.
const SKIP_MARKER: &str = "+argocd:skip-file-rendering";

/// The cluster that an Application deploys to. Empty for the one that Argo CD runs in.
pub fn destination_of(application: &Resource) -> &str {
    let destination = application.root().get("spec").get("destination");
    match destination
        .get("name")
        .text()
        .or(destination.get("server").text())
    {
        None | Some("in-cluster" | "https://kubernetes.default.svc") => "",
        Some(other) => other,
    }
}

pub fn plan(application: &Resource, repository: &Repository<'_>) -> Result<Planned, Obstacle> {
    let spec = application.root().get("spec");
    let mut sources: Vec<_> = spec.get("sources").items().collect();
    if sources.is_empty() {
        let hydrated_from = spec.get("sourceHydrator").get("drySource");
        sources.extend(
            [spec.get("source"), hydrated_from]
                .into_iter()
                .find(|source| source.is_map()),
        );
    }
    let mut planned = Planned::from(Recipe {
        default_namespace: spec
            .get("destination")
            .get("namespace")
            .raw_text()
            .to_owned(),
        ..Recipe::default()
    });
    for &source in &sources {
        // Such a source only lends its files to the others.
        if source.get("ref").exists() && !source.get("path").exists() {
            continue;
        }
        match part(source, application, repository, &mut planned) {
            Ok(part) => planned.recipe.parts.push(part),
            Err(Obstacle::NotFollowed(why)) => planned.left_out.push(why),
            Err(Obstacle::Failed(error)) => return Err(error.or_at(source.position()).into()),
        }
    }
    Ok(planned)
}

fn part(
    source: Value<'_>,
    application: &Resource,
    repository: &Repository<'_>,
    planned: &mut Planned,
) -> Result<RecipePart, Obstacle> {
    if source.get("chart").exists() {
        return helm::part(source, None, application, repository, &mut planned.inputs);
    }
    let tree = sources::tree_of(source.get("repoURL").raw_text(), repository)?;
    let path = source.get("path").raw_text();
    let revision = source.get("targetRevision").raw_text();
    planned
        .left_out
        .extend(pinned::check(revision, path, &tree, repository)?);
    let folder = tree
        .resolve(path)
        .map_err(|error| error.or_at(source.get("path").position()))?;
    let source = with_overrides(source, &folder, application, &tree, repository, planned)?;
    let source = source.value();
    let is_given = |key| source.get(key).is_map();
    if is_given("plugin") {
        return Err(
            Obstacle::not_followed("a config management plugin builds it").with_files([folder]),
        );
    }
    let has_kustomization = kustomization_files(&folder).next().is_some();
    let is_chart = folder.join("Chart.yaml").is_file() && !is_given("kustomize");
    if is_given("directory") && source.get("directory").has_children() {
        files(source, &folder, tree, planned)
    } else if is_given("helm") || is_chart {
        helm::part(
            source,
            Some(tree),
            application,
            repository,
            &mut planned.inputs,
        )
    } else if has_kustomization {
        Ok(kustomize::part(
            source,
            &folder,
            tree,
            repository,
            &mut planned.inputs,
        )?)
    } else {
        files(source, &folder, tree, planned)
    }
}

/// The source with the settings of the `.argocd-source` files in its folder, which tools such as
/// the image updater write.
fn with_overrides(
    source: Value<'_>,
    folder: &Path,
    application: &Resource,
    tree: &SourceTree,
    repository: &Repository<'_>,
    planned: &mut Planned,
) -> Result<Node> {
    let mut merged = source.to_node();
    let own_file = format!(".argocd-source-{}.yaml", application.identity().name());
    for file in [folder.join(".argocd-source.yaml"), folder.join(own_file)] {
        if file.is_file() {
            let file = tree.resolve(&names::below(&tree.top, &file))?;
            let overrides = directory::first_value(&file, tree, repository)?;
            merged = charts::merged(merged.value(), overrides.value());
            planned.inputs.push(file);
        }
    }
    Ok(merged)
}

/// The manifests in a folder, as far as `directory` includes them.
fn files(
    source: Value<'_>,
    folder: &Path,
    tree: SourceTree,
    planned: &mut Planned,
) -> Result<RecipePart, Obstacle> {
    let settings = source.get("directory");
    let glob = |key| {
        let pattern = settings
            .get(key)
            .text()
            .filter(|pattern| !pattern.is_empty());
        let glob = pattern.map(|pattern| Glob::try_from(pattern.to_owned()));
        glob.transpose()
            .map_err(|why| Error::at(settings.get(key), why))
    };
    let (include, exclude) = (glob("include")?, glob("exclude")?);
    let is_recursive = settings.get("recurse").as_bool() == Some(true);
    let mut files = Vec::new();
    for file in directory::walk(folder, move |entry| {
        is_recursive || !entry.file_type().is_dir()
    }) {
        let name = names::below(folder, &file);
        let is_included = include.as_ref().is_none_or(|glob| glob.matches(&name))
            && exclude.as_ref().is_none_or(|glob| !glob.matches(&name))
            && !name.starts_with(".argocd-source");
        if !is_included || !file.is_file() {
            continue;
        }
        if names::has_extension(&file, &[".jsonnet"]) {
            let libraries = settings.get("jsonnet").get("libs").items();
            let libraries = libraries.filter_map(|path| tree.resolve(path.raw_text()).ok());
            let files = libraries.chain([folder.to_owned()]);
            return Err(Obstacle::not_followed("it has Jsonnet files").with_files(files));
        }
        if !names::has_extension(&file, &names::MANIFEST_EXTENSIONS) {
            continue;
        }
        if std::fs::read_to_string(&file).is_ok_and(|text| text.contains(SKIP_MARKER)) {
            planned.inputs.push(file);
        } else {
            files.push(names::below(&tree.top, &file));
        }
    }
    Ok(RecipePart::Files { tree, files })
}
