//! The `kustomization` source, which lets a config take the output of a kustomization as its input
//! resources, as in `kustomization: ../base`.
//!
//! The other sources are in `crate::sources`. This one is registered here because a build can run
//! Overlays, so it sits in a higher layer than they do. [`registry`] is the complete registry.

use krm_yaml::Position;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;

use super::build::build;
use super::options::{HelmOptions, LoadRestrictor, Options, PluginOptions};
use crate::diagnostic::{Error, Result, Sink};
use crate::fetch::Fetcher;
use crate::overlay::{Explain, Registry};
use crate::sources::{
    Environment, ExecPermission, ResourceSource, Setup, SourceConfig, SourceType, Usage,
};
use crate::stream::Resource;

const KUSTOMIZATION: SourceType = SourceType {
    key: "kustomization",
    beside: &[],
    declare: |body, declarer| declarer.declare(body, Usage::Tree),
    build: read,
    schema: SchemaGenerator::subschema_for::<KustomizationFolder>,
};

/// Returns the registry of every built-in step and source, including `kustomization`.
pub fn registry() -> Registry {
    let mut registry = Registry::without_kustomization();
    registry.add_source(KUSTOMIZATION);
    registry
}

/// The registry for Overlays that run as plugins inside a `kustomization` source. It rejects nested
/// `kustomization` sources, which could name the same folder again and recurse for ever.
fn registry_within_source() -> Registry {
    let mut registry = Registry::without_kustomization();
    registry.add_source(SourceType {
        build: |config, _| {
            Err(Error::at(
                config.map,
                "a `kustomization` source cannot be used within another; \
                list this folder under the kustomization's `resources`",
            ))
        },
        ..KUSTOMIZATION
    });
    registry
}

/// A folder with a kustomization, relative to this config. It is built as `kubectl overlay build`
/// does.
#[derive(Deserialize, JsonSchema)]
struct KustomizationFolder(String);

struct KustomizationSource {
    /// The kustomization's folder, as a name in the config's sandbox.
    folder: String,
    exec: ExecPermission,
    fetcher: Fetcher,
    /// Where the source is declared, for errors that have no position of their own.
    position: Option<Position>,
}

fn read(config: SourceConfig<'_>, setup: &Setup<'_>) -> Result<Box<dyn ResourceSource>> {
    let KustomizationFolder(folder) = setup.read(config.body)?;
    Ok(Box::new(KustomizationSource {
        folder: setup.name_of(&folder),
        exec: setup.exec,
        fetcher: setup.fetcher.clone(),
        position: config.map.position(),
    }))
}

impl ResourceSource for KustomizationSource {
    fn load(&self, environment: &Environment<'_>, sink: &mut Sink) -> Result<Vec<Resource>> {
        let may_run_programs = self.exec == ExecPermission::Granted;
        let options = Options {
            restrictor: LoadRestrictor::RootOnly,
            sandbox: Some(environment.sandbox),
            registry: &registry_within_source(),
            validation: environment.validation,
            exec: self.exec,
            explain: Explain::Off,
            interrupt: environment.interrupt,
            fetcher: &self.fetcher,
            source: None,
            parsed: None,
            // A config needs no flag for the `helm` source either.
            helm: HelmOptions {
                is_enabled: true,
                command: "helm",
                ..HelmOptions::default()
            },
            plugins: PluginOptions {
                are_enabled: may_run_programs,
                allows_exec: may_run_programs,
                ..PluginOptions::default()
            },
        };
        let built = build(&environment.sandbox.disk_path(&self.folder), options, sink)
            .map_err(|error| error.or_at(self.position.clone()))?;
        Ok(built.stream.resources().cloned().collect())
    }
}
