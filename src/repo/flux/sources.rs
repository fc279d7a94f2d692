//! Finds the files behind a `sourceRef`.

use krm_yaml::Value;

use super::artifacts;
use crate::repo::cluster::{Cluster, EXTERNAL_ARTIFACT, ObjectName};
use crate::repo::recipe::Obstacle;
use crate::repo::repository::{Repository, SourceTree};
use crate::stream::Resource;

/// The source that `flux bootstrap` makes for the repository itself.
pub const BOOTSTRAP_SOURCE: &str = "flux-system";

/// The resource that a reference in `owner` names.
pub fn name_in(reference: Value<'_>, owner: &Resource) -> ObjectName {
    let namespace = reference
        .get("namespace")
        .text()
        .filter(|text| !text.is_empty());
    ObjectName::new(
        reference.get("kind").raw_text(),
        namespace.unwrap_or(owner.identity().namespace()),
        reference.get("name").raw_text(),
    )
}

/// The tree in which to find `path`.
pub fn tree_with(
    path: &str,
    source: &ObjectName,
    cluster: &Cluster,
    repository: &Repository<'_>,
) -> Result<SourceTree, Obstacle> {
    let tree = match cluster.get(source) {
        Some(generator)
            if source.kind == EXTERNAL_ARTIFACT
                && generator.identity().kind() != EXTERNAL_ARTIFACT =>
        {
            let of_input = |reference: Value<'_>| {
                plain_tree(&name_in(reference, generator), cluster, repository)
            };
            let made = cluster.artifact(source);
            match made.get() {
                Some(tree) => tree.clone(),
                None => {
                    let tree = artifacts::assemble(generator, &source.name, &of_input)?;
                    made.get_or_init(|| tree).clone()
                }
            }
        }
        _ => plain_tree(source, cluster, repository)?,
    };
    // A source that is defined elsewhere is only assumed to be this repository.
    let is_guess =
        cluster.get(source).is_none() && source.name != BOOTSTRAP_SOURCE && tree == repository.tree;
    if is_guess && !tree.has(path) {
        return Err(elsewhere(source));
    }
    Ok(tree)
}

/// The branch, tag or commit that a GitRepository is at. Empty if it is not known.
pub fn revision_of<'c>(source: &ObjectName, cluster: &'c Cluster) -> &'c str {
    let Some(defined) = cluster.get(source) else {
        return "";
    };
    let reference = defined.root().get("spec").get("ref");
    let by_precedence = ["commit", "name", "semver", "tag", "branch"];
    let mut given = by_precedence
        .iter()
        .filter_map(|key| reference.get(key).text());
    given.next().unwrap_or_default()
}

/// The tree of a source that no ArtifactGenerator makes.
fn plain_tree(
    source: &ObjectName,
    cluster: &Cluster,
    repository: &Repository<'_>,
) -> Result<SourceTree, Obstacle> {
    let ObjectName {
        kind,
        namespace,
        name,
    } = source;
    let url = cluster
        .get(source)
        .map(|defined| defined.root().get("spec").get("url").raw_text());
    let names = [
        &format!("{kind}/{namespace}/{name}"),
        &format!("{kind}/{name}"),
        url.unwrap_or_default(),
    ];
    match repository.mapped(&names)? {
        Some(tree) => Ok(tree),
        None if url.is_none_or(|url| repository.has_remote(url)) => Ok(repository.tree.clone()),
        None => Err(elsewhere(source)),
    }
}

fn elsewhere(ObjectName { kind, name, .. }: &ObjectName) -> Obstacle {
    Obstacle::not_followed(format!(
        "the source is not this repository; give its files with --source {kind}/{name}=DIR"
    ))
}
