//! Makes the recipe for a Flux Kustomization.
//!
//! Flux takes the kustomization in `spec.path`, or makes one that lists the files there. It adds
//! the settings of its own spec to that, builds it, and then substitutes variables.

use std::path::{Path, PathBuf};

use krm_yaml::{Node, Value};

use super::sources::{self, BOOTSTRAP_SOURCE};
use crate::diagnostic::{Error, Result, Sink};
use crate::kustomize::{KustomizationEdit, kustomization_files};
use crate::repo::cluster::{self, Cluster, ObjectName};
use crate::repo::recipe::{Obstacle, Planned, Recipe, RecipePart};
use crate::repo::repository::{Repository, SourceTree};
use crate::repo::variables::Variables;
use crate::repo::{directory, pinned};
use crate::stream::{Resource, secrets};

/// The resources that the Kustomization refers to, and that another unit may still deploy.
pub fn references(kustomization: &Resource) -> Vec<ObjectName> {
    let spec = kustomization.root().get("spec");
    let source = Some(spec.get("sourceRef"))
        .filter(|source| source.get("name").raw_text() != BOOTSTRAP_SOURCE);
    let references = spec
        .get("postBuild")
        .get("substituteFrom")
        .items()
        .chain(source);
    references
        .map(|reference| sources::name_in(reference, kustomization))
        .collect()
}

pub fn plan(
    kustomization: &Resource,
    cluster: &Cluster,
    repository: &Repository<'_>,
    sink: &Sink,
) -> Result<Planned, Obstacle> {
    let spec = kustomization.root().get("spec");
    let path = spec.get("path").raw_text();
    if path.contains("${") {
        return Err(Obstacle::not_followed(
            "the path has a variable whose value is not known",
        ));
    }
    let source = sources::name_in(spec.get("sourceRef"), kustomization);
    let tree = sources::tree_with(path, &source, cluster, repository)?;
    let note = pinned::check(
        sources::revision_of(&source, cluster),
        path,
        &tree,
        repository,
    )?;
    let folder = tree
        .resolve(path)
        .map_err(|error| error.or_at(spec.get("path").position()))?;
    if !folder.is_dir() {
        return Err(Error::at(spec.get("path"), "this is a file; give its folder").into());
    }
    let (content, file) = found_or_made(&folder, &tree, repository)?;
    let recipe = Recipe {
        parts: vec![RecipePart::Kustomization {
            content: with_settings_of(spec, content, &folder),
            folder: tree.real_name(path)?,
            tree,
        }],
        variables: variables(kustomization, cluster, sink),
        common_metadata: spec
            .get("commonMetadata")
            .exists()
            .then(|| spec.get("commonMetadata").to_node()),
        ..Recipe::default()
    };
    Ok(Planned {
        recipe,
        left_out: Vec::from_iter(note),
        inputs: Vec::from_iter(file),
    })
}

/// The kustomization for a folder, and its file if it has one.
pub fn found_or_made(
    folder: &Path,
    tree: &SourceTree,
    repository: &Repository<'_>,
) -> Result<(Node, Option<PathBuf>)> {
    if let Some(file) = kustomization_files(folder).next() {
        let file = tree.resolve(&crate::fs::names::below(&tree.top, &file))?;
        let content = directory::first_value(&file, tree, repository)?;
        return Ok((content, Some(tree.original(&file).to_owned())));
    }
    let resources = directory::flux_resources(folder, tree)
        .into_iter()
        .map(Node::string);
    Ok((Node::map([("resources", Node::seq(resources))]), None))
}

fn with_settings_of(spec: Value<'_>, content: Node, folder: &Path) -> Node {
    let mut edit = KustomizationEdit::new(content);
    edit.set("namespace", spec.get("targetNamespace"));
    for key in ["namePrefix", "nameSuffix", "buildMetadata"] {
        edit.set(key, spec.get(key));
    }
    edit.append("patches", spec.get("patches").items().map(Value::to_node));
    let may_be_missing = spec.get("ignoreMissingComponents").as_bool() == Some(true);
    let components = spec.get("components").items();
    let components =
        components.filter(|name| !may_be_missing || folder.join(name.raw_text()).exists());
    edit.append("components", components.map(Value::to_node));
    for image in spec.get("images").items() {
        edit.replace_named("images", image.to_node());
    }
    edit.finish()
}

fn variables(kustomization: &Resource, cluster: &Cluster, sink: &Sink) -> Option<Variables> {
    let post_build = kustomization.root().get("spec").get("postBuild");
    let mut variables = post_build.is_map().then(Variables::default)?;
    let mut set = |name: &str, value: Option<&str>| {
        let known = value.map(|value| value.replace('\n', ""));
        variables.values.insert(name.to_owned(), known);
    };
    let (mut are_incomplete, mut secret_names) = (false, Vec::new());
    for reference in post_build.get("substituteFrom").items() {
        let Some(holder) = cluster.get(&sources::name_in(reference, kustomization)) else {
            are_incomplete = true;
            continue;
        };
        for (name, value) in cluster::data_of(holder) {
            if let Some(value) = value.as_deref().filter(|_| holder.is_secret()) {
                secrets::note_copy(Node::string(value).value(), sink);
                secret_names.push(name.to_owned());
            }
            set(name, value.as_deref());
        }
    }
    for (name, value) in post_build.get("substitute").entries() {
        set(name, Some(value.raw_text()));
    }
    (variables.are_incomplete, variables.secret_names) = (are_incomplete, secret_names);
    Some(variables)
}
