//! `kubectl-overlay` with a step and a source of its own.
//!
//!     cargo run --example custom -- run examples/custom.yaml -f testdata/shop/vendor.yaml

use krm_overlay::{App, Error, Resource, Source, SourceContext, Step, StepContext};
use serde::Deserialize;

/// `scale: {factor: 3}` multiplies the replicas.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scale {
    factor: u32,
}

impl Step for Scale {
    fn apply(&self, selected: &mut [Resource<'_>], _: &mut StepContext<'_>) -> Result<(), Error> {
        const REPLICAS: &[&str] = &["spec", "replicas"];
        for resource in selected {
            let replicas = resource.get::<u32>(REPLICAS)?.unwrap_or(1);
            match replicas
                .checked_mul(self.factor)
                .ok_or_else(|| resource.error(REPLICAS, "this is too many"))?
            {
                0 => resource.warn(
                    REPLICAS,
                    format!(
                        "the {} {} stays as it is, to keep it running",
                        resource.kind(),
                        resource.name()
                    ),
                ),
                1 => resource.remove(REPLICAS),
                scaled => resource.set(REPLICAS, scaled)?,
            }
        }
        Ok(())
    }
}

/// `namespaces: [red, blue]` makes a Namespace for each name.
#[derive(Deserialize)]
struct Namespaces(Vec<String>);

impl Source for Namespaces {
    fn load(&self, _: &mut SourceContext<'_>) -> Result<String, Error> {
        let namespace = |name| {
            serde_json::json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
                .to_string()
        };
        Ok(self.0.iter().map(namespace).collect())
    }
}

fn main() -> std::process::ExitCode {
    App::new()
        .step::<Scale>("scale")
        .source::<Namespaces>("namespaces")
        .run()
}
