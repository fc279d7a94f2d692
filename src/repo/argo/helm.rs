//! Reads the `helm` settings of an Application's source.

use std::path::PathBuf;

use krm_yaml::{Node, Value};

use super::sources;
use crate::diagnostic::Error;
use crate::fs::names;
use crate::repo::recipe::{ChartRecipe, ChartSource, Obstacle, RecipePart};
use crate::repo::repository::{Repository, SourceTree};
use crate::repo::{charts, directory};
use crate::stream::Resource;

/// `tree` holds the chart, unless it comes from a Helm repository. The files that it uses there are
/// added to `inputs`.
pub fn part(
    source: Value<'_>,
    tree: Option<SourceTree>,
    application: &Resource,
    repository: &Repository<'_>,
    inputs: &mut Vec<PathBuf>,
) -> Result<RecipePart, Obstacle> {
    let (settings, folder) = (source.get("helm"), source.get("path").raw_text());
    let mut files = Vec::from_iter(tree.as_ref().map(|tree| tree.resolve(folder)).transpose()?);
    let found = values_files(source, tree.as_ref(), application, repository);
    files.extend(found.iter().flatten().map(|(file, _)| file.clone()));
    if !repository.options.helm.is_enabled {
        return Err(Obstacle::not_followed(charts::NEEDS_FLAG).with_files(files));
    }
    let found = found.map_err(|obstacle| obstacle.with_files(files.clone()))?;
    if settings.get("fileParameters").has_children() {
        return Err(Obstacle::not_followed("it has `fileParameters`").with_files(files));
    }
    inputs.extend(files);
    let mut values = Vec::new();
    for (file, tree) in found {
        values.push(directory::first_value(&file, &tree, repository)?);
    }
    values.push(inline_values(settings)?);

    let text_or = |value: Value<'_>, default: &str| {
        value
            .text()
            .filter(|text| !text.is_empty())
            .unwrap_or(default)
            .to_owned()
    };
    let destination = application
        .root()
        .get("spec")
        .get("destination")
        .get("namespace");
    let chart = match tree {
        Some(tree) => ChartSource::Folder {
            folder: tree.real_name(folder)?,
            tree,
        },
        None => {
            let url = source.get("repoURL").raw_text();
            // Argo CD takes a URL without a scheme for an OCI registry.
            let url = if url.contains("://") {
                url.to_owned()
            } else {
                format!("oci://{url}")
            };
            charts::remote_chart(
                &url,
                source.get("chart").raw_text(),
                source.get("targetRevision").raw_text(),
                repository,
            )
        }
    };
    Ok(RecipePart::Chart(Box::new(ChartRecipe {
        chart,
        release: text_or(settings.get("releaseName"), application.identity().name()),
        namespace: text_or(settings.get("namespace"), &text_or(destination, "default")),
        values,
        lacks_values: false,
        flags: flags(settings),
        post_renderers: Vec::new(),
    })))
}

/// The canonical path of each of `valueFiles`, with the tree that it is in.
fn values_files(
    source: Value<'_>,
    tree: Option<&SourceTree>,
    application: &Resource,
    repository: &Repository<'_>,
) -> Result<Vec<(PathBuf, SourceTree)>, Obstacle> {
    let settings = source.get("helm");
    let may_be_missing = settings.get("ignoreMissingValueFiles").as_bool() == Some(true);
    let mut files = Vec::new();
    for entry in settings.get("valueFiles").items() {
        let text = entry.raw_text();
        // `$NAME/PATH` is a file of the source that has `ref: NAME`.
        let of_other = text.strip_prefix('$').and_then(|rest| {
            let (name, path) = rest.split_once('/')?;
            let mut others = application.root().get("spec").get("sources").items();
            Some((
                others.find(|other| other.get("ref").raw_text() == name)?,
                path,
            ))
        });
        let (tree, path) = match (of_other, tree) {
            (Some((other, path)), _) => (
                sources::tree_of(other.get("repoURL").raw_text(), repository)?,
                path.to_owned(),
            ),
            (None, Some(tree)) if !text.contains("://") && !text.contains('$') => (
                tree.clone(),
                names::join(source.get("path").raw_text(), text),
            ),
            // Helm reads this one by itself.
            _ if text == "values.yaml" => continue,
            _ => {
                return Err(Obstacle::not_followed(
                    "one of its `valueFiles` is not in a git repository",
                ));
            }
        };
        if tree.has(&path) || !may_be_missing {
            files.push((
                tree.resolve(&path)
                    .map_err(|error| error.or_at(entry.position()))?,
                tree,
            ));
        }
    }
    Ok(files)
}

/// `valuesObject`, or else the text of `values`.
fn inline_values(settings: Value<'_>) -> Result<Node, Error> {
    if settings.get("valuesObject").is_map() {
        return Ok(settings.get("valuesObject").to_node());
    }
    let text = settings.get("values");
    directory::embedded_yaml(text.raw_text().to_owned(), "these values", text)
}

fn flags(settings: Value<'_>) -> Vec<String> {
    let is_on = |map: Value<'_>, key| map.get(key).as_bool() == Some(true);
    let mut flags = Vec::new();
    flags.extend((!is_on(settings, "skipCrds")).then(|| "--include-crds".to_owned()));
    flags.extend(
        is_on(settings, "skipSchemaValidation").then(|| "--skip-schema-validation".to_owned()),
    );
    flags.extend(
        settings
            .get("kubeVersion")
            .text()
            .map(|version| format!("--kube-version={version}")),
    );
    flags.extend(
        settings
            .get("apiVersions")
            .items()
            .map(|version| format!("--api-versions={}", version.raw_text())),
    );
    for parameter in settings.get("parameters").items() {
        let flag = if is_on(parameter, "forceString") {
            "set-string"
        } else {
            "set"
        };
        let value = parameter.get("value").raw_text();
        // A comma would start another parameter, unless the value is a list such as `{a,b}`.
        let is_list = value.starts_with('{') && value.ends_with('}');
        let value = if is_list {
            value.to_owned()
        } else {
            value.replace("\\,", ",").replace(',', "\\,")
        };
        flags.push(format!(
            "--{flag}={}={value}",
            parameter.get("name").raw_text()
        ));
    }
    flags
}
