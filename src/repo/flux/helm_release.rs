//! Makes the recipe for a Flux HelmRelease: finds its chart, and puts its values together.

use std::path::PathBuf;

use krm_yaml::{Node, Value};

use super::sources;
use crate::diagnostic::{Result, Sink};
use crate::kustomize::KustomizationEdit;
use crate::repo::cluster::{self, Cluster};
use crate::repo::recipe::{
    ChartRecipe, ChartSource, NotFollowed, Obstacle, Planned, Recipe, RecipePart,
};
use crate::repo::repository::Repository;
use crate::repo::{charts, directory, pinned};
use crate::stream::Resource;

/// A chart, with the values of its `valuesFiles`.
struct FoundChart {
    source: ChartSource,
    values: Vec<Node>,
    /// The canonical paths of its folder and those files, if they are in a repository.
    files: Vec<PathBuf>,
    /// Set if the source is at another revision.
    note: Option<NotFollowed>,
}

pub fn plan(
    release: &Resource,
    cluster: &Cluster,
    repository: &Repository<'_>,
    sink: &Sink,
) -> Result<Planned, Obstacle> {
    let (identity, spec) = (release.identity(), release.root().get("spec"));
    let chart = find_chart(release, cluster, repository);
    if !repository.options.helm.is_enabled {
        let files = chart.map(|chart| chart.files).unwrap_or_default();
        return Err(Obstacle::not_followed(charts::NEEDS_FLAG).with_files(files));
    }
    let FoundChart {
        source,
        mut values,
        files,
        note,
    } = chart?;
    let lacks_values = !add_values(release, cluster, &mut values, sink)?;
    let given = |key| spec.get(key).text().filter(|text| !text.is_empty());
    let name = match (given("releaseName"), given("targetNamespace")) {
        (Some(name), _) => name.to_owned(),
        (None, Some(namespace)) => format!("{namespace}-{}", identity.name()),
        (None, None) => identity.name().to_owned(),
    };
    let namespace = given("targetNamespace").unwrap_or(identity.namespace());
    let install = spec.get("install");
    let is_on = |key| install.get(key).as_bool() == Some(true);
    let flags = [
        (
            "--include-crds",
            install.get("crds").raw_text() != "Skip" && !is_on("skipCRDs"),
        ),
        ("--no-hooks", is_on("disableHooks")),
        // A value that is not known cannot meet the chart's schema.
        (
            "--skip-schema-validation",
            is_on("disableSchemaValidation") || lacks_values,
        ),
    ];
    let chart = ChartRecipe {
        chart: source,
        release: name,
        namespace: if namespace.is_empty() {
            "default"
        } else {
            namespace
        }
        .to_owned(),
        values,
        lacks_values,
        flags: flags
            .iter()
            .filter(|(_, is_on)| *is_on)
            .map(|(flag, _)| (*flag).to_owned())
            .collect(),
        post_renderers: spec
            .get("postRenderers")
            .items()
            .map(post_renderer)
            .collect(),
    };
    let recipe = Recipe {
        parts: vec![RecipePart::Chart(Box::new(chart))],
        default_namespace: namespace.to_owned(),
        common_metadata: spec
            .get("commonMetadata")
            .exists()
            .then(|| spec.get("commonMetadata").to_node()),
        variables: None,
    };
    Ok(Planned {
        recipe,
        left_out: Vec::from_iter(note),
        inputs: files,
    })
}

fn post_renderer(entry: Value<'_>) -> Node {
    let mut edit = KustomizationEdit::new(Node::empty_map());
    for key in ["patches", "images"] {
        edit.set(key, entry.get("kustomize").get(key));
    }
    edit.finish()
}

fn find_chart(
    release: &Resource,
    cluster: &Cluster,
    repository: &Repository<'_>,
) -> Result<FoundChart, Obstacle> {
    let spec = release.root().get("spec");
    if !spec.get("chartRef").exists() {
        return from_template(spec.get("chart").get("spec"), release, cluster, repository);
    }
    let name = sources::name_in(spec.get("chartRef"), release);
    let defined = || cluster.get(&name).ok_or_else(|| undefined(&name.kind));
    match name.kind.as_str() {
        "HelmChart" => from_template(
            defined()?.root().get("spec"),
            defined()?,
            cluster,
            repository,
        ),
        "OCIRepository" => {
            let source = defined()?.root().get("spec");
            let url = source.get("url").raw_text().trim_end_matches('/');
            let (address, chart) = url.rsplit_once('/').unwrap_or((url, ""));
            let reference = |key| source.get("ref").get(key).text();
            let (chart, version) = match reference("digest") {
                Some(digest) => (format!("{chart}@{digest}"), ""),
                None => (
                    chart.to_owned(),
                    reference("semver").or(reference("tag")).unwrap_or_default(),
                ),
            };
            Ok(remote(charts::remote_chart(
                address, &chart, version, repository,
            )))
        }
        _ => in_tree("", Value::MISSING, &name, cluster, repository),
    }
}

fn remote(source: ChartSource) -> FoundChart {
    FoundChart {
        source,
        values: Vec::new(),
        files: Vec::new(),
        note: None,
    }
}

fn undefined(kind: &str) -> Obstacle {
    Obstacle::not_followed(format!(
        "the {kind} with the chart is not among what this root deploys"
    ))
}

/// Reads the spec of a HelmChart, which is in `owner`.
fn from_template(
    chart: Value<'_>,
    owner: &Resource,
    cluster: &Cluster,
    repository: &Repository<'_>,
) -> Result<FoundChart, Obstacle> {
    let source = sources::name_in(chart.get("sourceRef"), owner);
    let name = chart.get("chart").raw_text();
    if source.kind != "HelmRepository" {
        return in_tree(name, chart, &source, cluster, repository);
    }
    if chart.get("valuesFiles").has_children() {
        return Err(Obstacle::not_followed(
            "it has `valuesFiles` inside a chart from a Helm repository",
        ));
    }
    let defined = cluster
        .get(&source)
        .ok_or_else(|| undefined(&source.kind))?;
    let url = defined.root().get("spec").get("url").raw_text();
    Ok(remote(charts::remote_chart(
        url,
        name,
        chart.get("version").raw_text(),
        repository,
    )))
}

fn in_tree(
    folder: &str,
    chart: Value<'_>,
    source: &cluster::ObjectName,
    cluster: &Cluster,
    repository: &Repository<'_>,
) -> Result<FoundChart, Obstacle> {
    let tree = sources::tree_with(folder, source, cluster, repository)?;
    let note = pinned::check(
        sources::revision_of(source, cluster),
        folder,
        &tree,
        repository,
    )?;
    let mut files = vec![
        tree.resolve(folder)
            .map_err(|error| error.or_at(chart.get("chart").position()))?,
    ];
    let mut values = Vec::new();
    let may_be_missing = chart.get("ignoreMissingValuesFiles").as_bool() == Some(true);
    for name in chart
        .get("valuesFiles")
        .items()
        .filter(|name| !may_be_missing || tree.has(name.raw_text()))
    {
        let file = tree
            .resolve(name.raw_text())
            .map_err(|error| error.or_at(name.position()))?;
        values.push(directory::first_value(&file, &tree, repository)?);
        files.push(file);
    }
    let source = ChartSource::Folder {
        folder: tree.real_name(folder)?,
        tree,
    };
    Ok(FoundChart {
        source,
        values,
        files,
        note,
    })
}

/// Appends the layers of `valuesFrom` and `values`. Returns whether all of them are known.
fn add_values(
    release: &Resource,
    cluster: &Cluster,
    layers: &mut Vec<Node>,
    sink: &Sink,
) -> Result<bool> {
    let spec = release.root().get("spec");
    let mut are_known = true;
    let mut single_values = Vec::new();
    for reference in spec.get("valuesFrom").items() {
        let key = reference.get("valuesKey").text().unwrap_or("values.yaml");
        let holder = cluster.get(&sources::name_in(reference, release));
        let entry =
            holder.and_then(|holder| cluster::data_of(holder).find(|(name, _)| *name == key));
        let Some((_, Some(text))) = entry else {
            are_known &= entry.is_none() && reference.get("optional").as_bool() == Some(true);
            continue;
        };
        let (layer, list) = match reference.get("targetPath").text() {
            Some(path) => (at_path(path, &text), &mut single_values),
            None => (parsed(text, reference)?, &mut *layers),
        };
        if holder.is_some_and(Resource::is_secret) {
            let values = layer.clone();
            sink.hide(move |known| {
                values
                    .value()
                    .walk_scalars(|_, value| known.add_value(value.raw_text()));
            });
        }
        list.push(layer);
    }
    let inline = spec.get("values");
    layers.extend(inline.is_map().then(|| inline.to_node()));
    // A value with a `targetPath` wins even over `values`.
    layers.extend(single_values);
    inline.walk_scalars(|_, value| are_known &= !value.raw_text().contains("${"));
    Ok(are_known)
}

fn parsed(text: String, reference: Value<'_>) -> Result<Node> {
    directory::embedded_yaml(text, "the values in this ConfigMap or Secret", reference)
}

/// The values that `helm --set PATH=TEXT` gives. A `\.` in the path is a dot in a key.
fn at_path(path: &str, text: &str) -> Node {
    let is_typed = text
        .parse::<i64>()
        .is_ok_and(|number| number.to_string() == text)
        || text.parse::<bool>().is_ok();
    let value = if is_typed {
        Node::plain(text)
    } else {
        Node::string(text.trim_matches(['"', '\'']))
    };
    let path = path.replace("\\.", "\0");
    path.rsplit('.').fold(value, |inner, key| {
        Node::map([(key.replace('\0', "."), inner)])
    })
}
