//! Reads `helmCharts` and `helmGlobals`, and their older and their plugin form, into jobs for Helm.
//!
//! A chart is taken from `chartHome` if it is there, and is otherwise pulled into the cache. Unlike
//! kustomize, the build never writes into `chartHome`. `chart_job.rs` runs the jobs.

use std::path::{Path, PathBuf};

use krm_yaml::{Node, Value};

use super::chart_job::{ChartJob, ChartLocation, ValuesMerge};
use super::files::KustomizationPath;
use super::generated::GeneratedResource;
use super::kustomization::Kustomization;
use super::settings::{ConfigStrictness, Settings};
use super::workspace::Workspace;
use super::{resources, scalars};
use crate::diagnostic::{Error, ErrorKind, Result};
use crate::fetch::{ChartRequest, HelmProgram};
use crate::fs::names;

pub const PLUGIN_KIND: &str = "HelmChartInflationGenerator";
pub const GLOBAL_KEYS: [&str; 2] = ["chartHome", "configHome"];
pub const CHART_KEYS: [&str; 17] = [
    "name",
    "version",
    "repo",
    "releaseName",
    "namespace",
    "additionalValuesFiles",
    "valuesFile",
    "valuesInline",
    "valuesMerge",
    "includeCRDs",
    "skipHooks",
    "apiVersions",
    "kubeVersion",
    "nameTemplate",
    "skipTests",
    "debug",
    "devel",
];

/// The keys of the deprecated `helmChartInflationGenerator`, each with its name today.
const RENAMED_KEYS: [(&str, &str); 9] = [
    ("chartName", "name"),
    ("chartVersion", "version"),
    ("chartRepoUrl", "repo"),
    ("values", "valuesFile"),
    ("valuesLocal", "valuesInline"),
    ("valuesMerge", "valuesMerge"),
    ("releaseName", "releaseName"),
    ("chartHome", "chartHome"),
    ("helmHome", "configHome"),
];
/// Its keys that kustomize accepts and does not use.
const IGNORED_KEYS: [&str; 4] = ["chartRepoName", "helmBin", "releaseNamespace", "extraArgs"];

/// A chart to render, and its entry in the config.
pub struct ChartEntry {
    pub job: ChartJob,
    pub declaration: Node,
}

impl ChartEntry {
    /// Renders the chart, unless that has been done ahead.
    pub fn generate(&self, workspace: &Workspace<'_>) -> Result<Vec<GeneratedResource>> {
        let options = workspace.options;
        let manifests = match workspace.rendered_charts.get(&self.job) {
            Some(outcome) => outcome.clone()?,
            None => self.job.render(options.fetcher, options.interrupt)?,
        };
        let loaded = resources::read(&krm_yaml::parse(&manifests)?)?.into_iter();
        Ok(loaded
            .map(|loaded| GeneratedResource {
                is_from_helm: true,
                ..GeneratedResource::new(loaded.resource)
            })
            .collect())
    }
}

/// The charts of a kustomization. `namespace` is for those that name none.
pub fn of_kustomization(
    kustomization: &Kustomization,
    namespace: &str,
    workspace: &mut Workspace<'_>,
) -> Result<Vec<ChartEntry>> {
    let fields = kustomization.settings();
    let old_keys: Vec<_> = RENAMED_KEYS
        .iter()
        .map(|(old, _)| *old)
        .chain(IGNORED_KEYS)
        .collect();
    let old_entries = fields.each("helmChartInflationGenerator", &old_keys)?;
    let renamed: Vec<_> = old_entries.into_iter().map(with_current_keys).collect();
    let renamed = renamed.iter().map(|map| Settings {
        map: map.value(),
        ..fields
    });

    let mut globals = fields.settings("helmGlobals", &GLOBAL_KEYS)?;
    if !fields.has("helmGlobals") {
        let has_globals = |entry: &Settings<'_>| GLOBAL_KEYS.iter().any(|key| entry.has(key));
        globals = renamed.clone().rfind(has_globals).unwrap_or(globals);
    }
    let mut charts = Vec::new();
    for chart in fields
        .each("helmCharts", &CHART_KEYS)?
        .into_iter()
        .chain(renamed)
    {
        let config = ChartConfig {
            chart,
            globals,
            root: &kustomization.root,
        };
        charts.push(config.entry(namespace, workspace)?);
    }
    Ok(charts)
}

/// `valuesInline` after kustomize has decoded it. A top-level value becomes a string if the chart's
/// entry has a string under the same key, so `version: 5` is `"5"`.
fn as_kustomize_reads(values: Value<'_>) -> Node {
    const TEXT_KEYS: [&str; 9] = [
        "name",
        "version",
        "repo",
        "releaseName",
        "namespace",
        "valuesFile",
        "valuesMerge",
        "kubeVersion",
        "nameTemplate",
    ];
    let mut read = scalars::with_boolean_keys(values);
    for (key, value) in values.entries() {
        if TEXT_KEYS
            .iter()
            .any(|known| known.eq_ignore_ascii_case(key))
            && !value.is_unset()
            && let Ok(text) = ConfigStrictness::lenient().text(value)
        {
            read.insert(key, Node::string(text));
        }
    }
    read
}

fn with_current_keys(old: Settings<'_>) -> Node {
    let given = RENAMED_KEYS.iter().filter(|(key, _)| old.has(key));
    Node::map(given.map(|(key, current)| (current, old.get(key).to_node()))).in_place_of(old.map)
}

/// The settings of one chart.
pub struct ChartConfig<'a> {
    pub chart: Settings<'a>,
    pub globals: Settings<'a>,
    /// The folder of the kustomization.
    pub root: &'a Path,
}

impl ChartConfig<'_> {
    pub fn entry(&self, namespace: &str, workspace: &mut Workspace<'_>) -> Result<ChartEntry> {
        let job = self.job(namespace, workspace);
        Ok(ChartEntry {
            job: job.map_err(|error| error.or_at(self.chart.map.position()))?,
            declaration: self.chart.map.to_node(),
        })
    }

    fn job(&self, namespace: &str, workspace: &mut Workspace<'_>) -> Result<ChartJob> {
        let chart = self.chart;
        if !workspace.options.helm.is_enabled {
            return Err(Error::of_kind(
                ErrorKind::HelmNotEnabled,
                "rendering a Helm chart needs --enable-helm".to_owned(),
            ));
        }
        let config_home = match self.globals.text("configHome")?.as_str() {
            "" => None,
            _ if workspace.files.remotes.tree_of(self.root).is_some() => {
                return Err(self.globals.error(
                    "configHome",
                    "a remote tree may not configure Helm; remove \
                        `configHome`, or build a local copy of the tree",
                ));
            }
            home => Some(workspace.files.working_folder.join(home)),
        };
        let helm = HelmProgram::new(workspace.options.helm.command, config_home);
        let location = self.location(&helm, workspace)?;
        let values_file = match &location {
            _ if !chart.text("valuesFile")?.is_empty() => {
                Some(self.file(chart.get("valuesFile"), workspace)?)
            }
            ChartLocation::Folder(folder) => self.own_values(folder, workspace)?,
            ChartLocation::Remote(_) => None,
        };
        let inline_values = chart.get("valuesInline");
        if !inline_values.is_unset() && !inline_values.is_map() {
            return Err(chart.error("valuesInline", "expected a map"));
        }
        Ok(ChartJob {
            flags: self.flags(namespace, workspace)?,
            more_values_files: chart
                .list("additionalValuesFiles")?
                .into_iter()
                .map(|entry| self.file(entry, workspace))
                .collect::<Result<_>>()?,
            release: chart.text("releaseName")?,
            inline_values: as_kustomize_reads(inline_values),
            values_merge: match chart.text("valuesMerge")?.as_str() {
                "" | "override" => ValuesMerge::Override,
                "merge" => ValuesMerge::Merge,
                "replace" => ValuesMerge::Replace,
                _ => {
                    return Err(
                        chart.error("valuesMerge", "expected `override`, `merge` or `replace`")
                    );
                }
            },
            helm,
            location,
            values_file,
        })
    }

    /// Finds a values file, which the load restrictor must allow, and records it as an input.
    fn file(&self, entry: Value<'_>, workspace: &mut Workspace<'_>) -> Result<PathBuf> {
        let canonical = workspace
            .files
            .file(KustomizationPath::new(self.root, entry))?;
        workspace.files.documents(&canonical)?;
        Ok(canonical)
    }

    /// The `values.yaml` of a local chart, if it has one. kustomize reads it under the load
    /// restrictor too.
    fn own_values(&self, folder: &Path, workspace: &mut Workspace<'_>) -> Result<Option<PathBuf>> {
        let path = names::of_path(&folder.join("values.yaml"));
        let entry = KustomizationPath {
            root: self.root,
            path: &path,
            declaration: Value::MISSING,
        };
        Path::new(&path)
            .exists()
            .then(|| workspace.files.file(entry))
            .transpose()
    }

    fn location(&self, helm: &HelmProgram, workspace: &mut Workspace<'_>) -> Result<ChartLocation> {
        let chart = self.chart;
        let (name, version, repository) = (
            chart.text("name")?,
            chart.text("version")?,
            chart.text("repo")?,
        );
        if name.is_empty() {
            return Err(Error::new("a chart needs a `name`"));
        }
        let mut home = self.globals.text("chartHome")?;
        if home.is_empty() {
            home = "charts".to_owned();
        }
        // This is where kustomize leaves a chart that it has pulled.
        if !version.is_empty() && !repository.is_empty() {
            home = format!("{home}/{name}-{version}");
        }
        let relative = format!("{home}/{name}");
        match self.root.join(&relative).canonicalize() {
            Ok(folder) if folder.is_dir() => {
                workspace.files.add_folder(self.root, &folder)?;
                Ok(ChartLocation::Folder(folder))
            }
            _ if repository.is_empty() => Err(Error::new(format!(
                "there is no chart in `{relative}`; put it there, or give its `repo`"
            ))),
            _ => Ok(ChartLocation::Remote(ChartRequest {
                repository,
                name,
                version,
                allows_prerelease: chart.flag("devel")?,
                helm: helm.clone(),
            })),
        }
    }

    /// The flags of `helm template`, but for the values. A value is joined to its flag, so that it
    /// cannot be taken for another.
    fn flags(&self, default_namespace: &str, workspace: &Workspace<'_>) -> Result<Vec<String>> {
        let (chart, helm) = (self.chart, workspace.options.helm);
        let text_or = |key: &str, default: &str| {
            chart.text(key).map(|text| {
                if text.is_empty() {
                    default.to_owned()
                } else {
                    text
                }
            })
        };
        let mut values = vec![
            ("namespace", text_or("namespace", default_namespace)?),
            ("name-template", chart.text("nameTemplate")?),
            (
                "kube-version",
                text_or("kubeVersion", &workspace.options.kube_version_for_charts())?,
            ),
        ];
        let mut api_versions = chart.texts("apiVersions")?;
        if api_versions.is_empty() {
            api_versions = helm.api_versions.to_vec();
        }
        values.extend(
            api_versions
                .into_iter()
                .map(|version| ("api-versions", version)),
        );
        values.retain(|(_, value)| !value.is_empty());
        let mut flags: Vec<_> = values
            .iter()
            .map(|(flag, value)| format!("--{flag}={value}"))
            .collect();
        for (flag, is_on) in [
            ("--include-crds", chart.flag("includeCRDs")?),
            ("--skip-tests", chart.flag("skipTests")?),
            ("--no-hooks", chart.flag("skipHooks")?),
            ("--debug", chart.flag("debug")? || helm.is_debug),
            ("--devel", chart.flag("devel")?),
        ] {
            flags.extend(is_on.then(|| flag.to_owned()));
        }
        Ok(flags)
    }
}
