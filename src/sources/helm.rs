//! The `helm` source, which renders a chart by running `helm template`.
//!
//! An example is `helm: {chart: charts/ingress, release: edge, namespace:
//! edge}`. The output is then brought closer to what `helm install` would create: hooks for other
//! events are dropped, and resources without a namespace get the release's. It needs no
//! `--allow-exec`, since the config cannot choose the program.

use krm_kube::helm::{self, HelmHookEvent};
use krm_kube::{Catalog, KubeVersion, Scope};
use krm_yaml::{Node, Path, Value, write};
use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;

use super::inputs::{Declarer, Usage};
use super::program::{self, Operand, ProgramSource};
use super::setup::{Environment, Setup};
use super::source::{ResourceSource, SourceConfig, SourceType};
use crate::config::names::NamespaceName;
use crate::config::{Argv, OneOrMany};
use crate::diagnostic::{Error, Result, Sink};
use crate::fetch::{Fetcher, TemplateArgument, TemplateCall, csv_field};
use crate::stream::Resource;

pub const HELM: SourceType = SourceType {
    key: "helm",
    beside: &["timeout"],
    declare,
    build,
    schema: SchemaGenerator::subschema_for::<Helm>,
};

/// A chart, rendered by the `helm` on the PATH.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Helm {
    /// A folder or archive relative to this config, an `oci://` address, or a name in `repo`.
    chart: Operand,
    /// The chart repository's URL.
    repo: Option<String>,
    /// The chart's version.
    version: Option<String>,
    /// The release's name.
    release: Option<Operand>,
    /// The release's namespace, which is also set on resources that have none. If it is omitted,
    /// the chart sees `default` and no namespace is set.
    namespace: Option<NamespaceName>,
    /// Values files, relative to this config; later ones win.
    #[serde(default)]
    values_files: OneOrMany<Operand>,
    /// Values that win over the files.
    values: Option<Node>,
    /// The Kubernetes version that the chart sees. Default: that of the run, if it has one.
    kube_version: Option<String>,
    /// More API versions that the chart sees.
    #[serde(default)]
    api_versions: OneOrMany<String>,
    /// Whether to include the chart's `crds` folder. Default: true.
    #[serde(rename = "includeCRDs")]
    include_crds: Option<bool>,
    /// Whether to leave out test hooks. Default: true.
    skip_tests: Option<bool>,
    /// Which hooks to keep. Default: those that `helm install` creates.
    hooks: Option<HelmHooks>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "HelmHooks")]
enum HelmHooks {
    All,
    /// Those with an install or upgrade event.
    Install,
    None,
}

const NAMESPACE_VARIABLE: &str = "HELM_NAMESPACE";
const DEFAULT_NAMESPACE: &str = "default";

/// The `helm` source, ready to run.
struct HelmSource {
    helm: Helm,
    /// The Helm process, without arguments, as they depend on the run's Kubernetes version.
    program: ProgramSource,
    fetcher: Fetcher,
}

fn declare(body: Value<'_>, declarer: &mut Declarer<'_>) {
    declarer.declare(body.get("valuesFiles"), Usage::ForProgram);
    declarer.declare(body.get("chart"), Usage::ForProgram);
}

fn build(config: SourceConfig<'_>, setup: &Setup<'_>) -> Result<Box<dyn ResourceSource>> {
    let helm: Helm = setup.read(config.body)?;
    // Helm gets these paths as they are written, and the check of a remote tree's paths would not.
    let is_remote = setup.sandbox.remote_tree_of(setup.folder).is_some();
    let is_absolute = |path: &Operand| std::path::Path::new(path.as_ref()).has_root();
    if is_remote && (is_absolute(&helm.chart) || helm.values_files.iter().any(is_absolute)) {
        return Err(Error::new(
            "this has an absolute path, and a remote tree may read only its own files; give a \
            relative path",
        ));
    }
    let process = setup.process(Argv::new("helm", []), program::timeout(config, setup)?);
    let mut program = ProgramSource::new(process, config.map.position());
    if helm.namespace.is_none() {
        // Otherwise Helm would use the namespace of the machine's current kubeconfig context.
        program.process.variables = vec![(NAMESPACE_VARIABLE.into(), DEFAULT_NAMESPACE.into())];
    }
    let fetcher = setup.fetcher.clone();
    Ok(Box::new(HelmSource {
        helm,
        program,
        fetcher,
    }))
}

/// Returns the number of bytes that Helm printed before the manifests.
///
/// Helm reports a pull from a registry on stdout, and the wording varies. So this relies on the
/// manifests starting with `---`.
fn preamble_length(output: &[u8]) -> usize {
    let lines = output.split_inclusive(|&byte| byte == b'\n');
    let is_preamble = |line: &&[u8]| {
        !line.starts_with(b"---") && memchr::memmem::find(line, b"apiVersion").is_none()
    };
    let length = lines.clone().take_while(is_preamble).map(<[u8]>::len).sum();
    if length == output.len() || output[length..].starts_with(b"---") {
        return length;
    }
    // A wrapper around Helm may omit the first `---`. Then skip only the known status lines.
    let is_pull = |line: &&[u8]| line.starts_with(b"Pulled: ") || line.starts_with(b"Digest: ");
    lines.take_while(is_pull).map(<[u8]>::len).sum()
}

impl HelmSource {
    fn render(&self, environment: &Environment<'_>, sink: &mut Sink) -> Result<Vec<Resource>> {
        if self.fetcher.is_offline() && self.helm.needs_network(&self.program.process.folder) {
            return Err(Error::new(
                "Helm would fetch this chart or its values, as a `helm` source has no cache; \
                run without --offline, or save the chart with `helm pull` and name that file",
            ));
        }
        let values = self.helm.values.as_ref();
        let values = values.map(|values| write::portable_yaml(values.value()));
        let call = TemplateCall {
            helm: &self.program.process,
            arguments: self.helm.arguments(environment.validation.kube_version),
            stdin: values.unwrap_or_default().into_bytes(),
        };
        let mut finished = self.fetcher.render(&call, environment.interrupt)?;
        finished.stdout.drain(..preamble_length(&finished.stdout));
        self.program.resources_of(finished, sink)
    }
}

impl ResourceSource for HelmSource {
    fn load(&self, environment: &Environment<'_>, sink: &mut Sink) -> Result<Vec<Resource>> {
        let rendered = self.render(environment, sink);
        let mut resources = rendered.map_err(|error| error.or_at(self.program.position.clone()))?;
        resources.retain(|resource| {
            helm::hook(resource.root()).is_none_or(|hook| self.helm.keeps_hook(hook))
        });
        if let Some(namespace) = &self.helm.namespace {
            fill_in_namespace(&mut resources, namespace.as_ref())?;
        }
        Ok(resources)
    }
}

/// Sets `namespace` on the namespaced resources that have none, as `helm install` does.
/// `helm template` leaves them without one, and kubectl would put them into its current namespace.
fn fill_in_namespace(resources: &mut [Resource], namespace: &str) -> Result<()> {
    let crds = resources
        .iter()
        .filter(|resource| resource.identity().is_crd());
    let catalog = Catalog::new(crds.map(Resource::root), KubeVersion::NEWEST);
    let field = Path::of(&["metadata", "namespace"]);
    for resource in resources
        .iter_mut()
        .filter(|resource| resource.is_manifest())
    {
        let identity = resource.identity();
        if identity.namespace().is_empty() && catalog.scope(identity) == Scope::Namespaced {
            resource.set_text(&field, namespace)?;
        }
    }
    Ok(())
}

impl Helm {
    /// A chart such as `vendor/app` that is not in `folder` is one of a repository that Helm knows.
    fn needs_network(&self, folder: &std::path::Path) -> bool {
        self.repo.is_some()
            || !folder.join(self.chart.as_ref()).exists()
            || self
                .values_files
                .iter()
                .any(|file| file.as_ref().contains("://"))
    }

    /// Whether the config's `hooks` and `skipTests` keep a hook resource with this event.
    fn keeps_hook(&self, hook: HelmHookEvent) -> bool {
        match self.hooks {
            None => {
                hook == HelmHookEvent::Install
                    || (hook == HelmHookEvent::Test && self.skip_tests == Some(false))
            }
            Some(HelmHooks::All) => true,
            Some(HelmHooks::Install) => hook.is_for_install_or_upgrade(),
            Some(HelmHooks::None) => false,
        }
    }

    /// Builds the arguments of `helm template`. Inline `values` are passed on stdin, as the last
    /// values file.
    fn arguments(&self, run_kube_version: Option<KubeVersion>) -> Vec<TemplateArgument> {
        use TemplateArgument::{Chart, Repository, Text, ValuesFile};
        let kube_version = self
            .kube_version
            .clone()
            .or(run_kube_version.map(|version| version.to_string()));
        let mut arguments = Vec::from_iter(self.repo.clone().map(Repository));
        let options = [
            ("version", self.version.as_deref()),
            ("namespace", self.namespace.as_ref().map(AsRef::as_ref)),
            ("kube-version", kube_version.as_deref()),
        ];
        for (flag, value) in options {
            if let Some(value) = value {
                arguments.push(Text(format!("--{flag}={value}")));
            }
        }
        for version in self.api_versions.iter() {
            arguments.push(Text(format!("--api-versions={}", csv_field(version))));
        }
        for file in self.values_files.iter() {
            arguments.push(ValuesFile(file.as_ref().into()));
        }
        for (flag, is_on) in [
            ("--values=-", self.values.is_some()),
            ("--include-crds", self.include_crds.unwrap_or(true)),
            ("--skip-tests", self.skip_tests.unwrap_or(true)),
        ] {
            arguments.extend(is_on.then(|| Text(flag.to_owned())));
        }
        if let Some(release) = &self.release {
            arguments.push(Text(release.as_ref().to_owned()));
        }
        arguments.push(Chart(self.chart.as_ref().into()));
        arguments
    }
}
