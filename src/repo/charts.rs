//! Renders the chart of a HelmRelease or an Application with `helm template`.

use std::path::{Path, PathBuf};

use krm_kube::helm::{self, HelmHookEvent};
use krm_yaml::{Node, Value, write};

use super::directory;
use super::recipe::{ChartRecipe, ChartSource, Obstacle};
use super::repository::Repository;
use crate::diagnostic::{Result, Sink};
use crate::fetch::{ChartRequest, HelmProgram, TemplateArgument, TemplateCall};
use crate::sources::resources_in_output;
use crate::stream::Resource;

pub const NEEDS_FLAG: &str = "charts are rendered only with --enable-helm";

/// A chart to pull from a Helm repository or an `oci://` address.
pub fn remote_chart(
    url: &str,
    name: &str,
    version: &str,
    repository: &Repository<'_>,
) -> ChartSource {
    ChartSource::Remote(ChartRequest {
        repository: url.to_owned(),
        name: name.to_owned(),
        version: version.to_owned(),
        allows_prerelease: false,
        helm: program(repository),
    })
}

fn program(repository: &Repository<'_>) -> HelmProgram {
    HelmProgram::new(repository.options.helm.command, None)
}

/// Returns what installing the chart would create, and the chart's folder if it is not a pulled one.
pub fn render(
    recipe: &ChartRecipe,
    repository: &Repository<'_>,
    sink: &mut Sink,
) -> Result<(Vec<Resource>, Option<PathBuf>), Obstacle> {
    let options = repository.options;
    let (chart, is_local) = match &recipe.chart {
        ChartSource::Remote(request) => (options.fetcher.chart(request)?, false),
        ChartSource::Folder { tree, folder } => (tree.resolve(folder)?, true),
    };
    let local = is_local.then(|| chart.clone());
    if is_local && lacks_dependencies(&chart, repository) {
        let reason =
            "the chart's dependencies are not in the repository; run `helm dependency build`";
        return Err(Obstacle::not_followed(reason).with_files(local));
    }
    let mut arguments = ["--values=-", "--skip-tests"].map(str::to_owned).to_vec();
    arguments.push(format!("--namespace={}", recipe.namespace));
    let kube_version =
        Some(options.kube_version_for_charts()).filter(|version| !version.is_empty());
    arguments.extend(kube_version.map(|version| format!("--kube-version={version}")));
    arguments.extend(
        options
            .helm
            .api_versions
            .iter()
            .map(|version| format!("--api-versions={version}")),
    );
    arguments.extend(recipe.flags.iter().cloned());
    arguments.extend(["--".to_owned(), recipe.release.clone()]);
    let texts = arguments.into_iter().map(TemplateArgument::Text);

    let values = recipe
        .values
        .iter()
        .fold(Node::empty_map(), |lower, upper| {
            merged(lower.value(), upper.value())
        });
    let helm = &program(repository).process(Vec::new(), Path::new("."));
    let call = TemplateCall {
        helm,
        arguments: texts.chain([TemplateArgument::Chart(chart)]).collect(),
        stdin: write::portable_yaml(values.value()).into_bytes(),
    };
    let finished = options.fetcher.render(&call, options.interrupt)?;
    if !finished.status.success() && recipe.lacks_values {
        let reason = "the chart fails without the values that are encrypted or only in the cluster";
        return Err(Obstacle::not_followed(reason).with_files(local));
    }
    helm.check_success(&finished)?;
    Ok((installed_resources(finished.stdout, sink)?, local))
}

fn installed_resources(output: Vec<u8>, sink: &mut Sink) -> Result<Vec<Resource>> {
    let mut resources = resources_in_output("helm", output, sink)?;
    resources.retain(|resource| {
        resource.is_manifest()
            && helm::hook(resource.root()).is_none_or(HelmHookEvent::is_for_install_or_upgrade)
    });
    Ok(resources)
}

/// Whether a chart names dependencies, which a controller would pull, and has none in `charts/`.
fn lacks_dependencies(chart: &Path, repository: &Repository<'_>) -> bool {
    dependencies(chart, repository).value().has_children() && !chart.join("charts").exists()
}

/// The canonical paths of the `file://` dependencies of `chart`. Empty if it is no chart's folder.
pub fn local_dependencies(chart: &Path, repository: &Repository<'_>) -> Vec<PathBuf> {
    let folder = |dependency: Value<'_>| {
        let path = dependency
            .get("repository")
            .raw_text()
            .strip_prefix("file://")?;
        let folder = chart.join(path).canonicalize().ok()?;
        folder.starts_with(&repository.tree.top).then_some(folder)
    };
    dependencies(chart, repository)
        .value()
        .items()
        .filter_map(folder)
        .collect()
}

fn dependencies(chart: &Path, repository: &Repository<'_>) -> Node {
    let description = repository.parsed.documents(&chart.join("Chart.yaml"));
    let description = directory::first_in(&description.unwrap_or_default());
    let list = description.value().get("dependencies");
    Node::seq(list.items().map(Value::to_node))
}

/// Merges two layers of values. Maps merge, and anything else in `upper` wins, even a null.
pub fn merged(lower: Value<'_>, upper: Value<'_>) -> Node {
    if !lower.is_map() || !upper.is_map() {
        return if upper.exists() { upper } else { lower }.to_node();
    }
    let mut map = lower.to_node();
    for (key, value) in upper.entries() {
        map.insert(key, merged(lower.get(key), value));
    }
    map
}
