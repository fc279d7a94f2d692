//! The `kustomization` source.

use krm_yaml::Position;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;

use super::build::build;
use super::options::{LoadRestrictor, Options};
use crate::diagnostic::{Error, Result, Sink};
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

/// Every built-in step and source.
pub fn registry() -> Registry {
    let mut registry = Registry::without_kustomization();
    registry.add_source(KUSTOMIZATION);
    registry
}

/// For the Overlays in a source's tree, which could otherwise name that tree again, without end.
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
    /// A name in the sandbox.
    folder: String,
    exec: ExecPermission,
    position: Option<Position>,
}

fn read(config: SourceConfig<'_>, setup: &Setup<'_>) -> Result<Box<dyn ResourceSource>> {
    let KustomizationFolder(folder) = setup.read(config.body)?;
    Ok(Box::new(KustomizationSource {
        folder: setup.name_of(&folder),
        exec: setup.exec,
        position: config.map.position(),
    }))
}

impl ResourceSource for KustomizationSource {
    fn load(&self, environment: &Environment<'_>, sink: &mut Sink) -> Result<Vec<Resource>> {
        let options = Options {
            restrictor: LoadRestrictor::RootOnly,
            sandbox: Some(environment.sandbox),
            registry: &registry_within_source(),
            validation: environment.validation,
            exec: self.exec,
            explain: Explain::Off,
            interrupt: environment.interrupt,
            program_flags: &[],
        };
        let built = build(&environment.sandbox.disk_path(&self.folder), options, sink)
            .map_err(|error| error.or_at(self.position.clone()))?;
        Ok(built.stream.resources().cloned().collect())
    }
}
