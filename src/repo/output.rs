//! Turns deployments into the output of `build --follow` and `build --all`.

use std::path::{Path, PathBuf};

use krm_kube::Catalog;

use super::deployment::Deployment;
use crate::diagnostic::{Diagnostic, Result, Severity};
use crate::fs::names;
use crate::functions::slice::{Template, normalized_name};
use crate::kustomize::BuiltKustomization;
use crate::overlay::{self, Validation};
use crate::stream::{Resource, Stream};

impl Deployment {
    /// Adds a warning for each fault that a patch or a variable wrote, as `build` does.
    pub fn warn_about_written_faults(&mut self, validation: Validation) {
        if !validation.checks_what_steps_wrote() {
            return;
        }
        let streams = || self.units.iter().map(|unit| &unit.build.stream);
        let crds = streams()
            .flat_map(Stream::resources)
            .filter(|resource| resource.identity().is_crd());
        let catalog = Catalog::new(
            crds.map(Resource::root),
            validation.kube_version.unwrap_or_default(),
        );
        let faults = streams().flat_map(|stream| overlay::introduced_errors(stream, &catalog));
        let warnings: Vec<_> = faults
            .map(|fault| Diagnostic {
                severity: Severity::Warning,
                ..fault
            })
            .collect();
        self.messages.extend(warnings);
    }
}

fn as_build(resources: Vec<Resource>, deployments: &[Deployment]) -> BuiltKustomization {
    let units = deployments.iter().flat_map(|deployment| &deployment.units);
    let mut inputs: Vec<_> = units.flat_map(|unit| unit.inputs.iter().cloned()).collect();
    inputs.sort();
    inputs.dedup();
    let working_folder = Path::new(".").canonicalize().unwrap_or_default();
    let relative = |input: &PathBuf| {
        pathdiff::diff_paths(input, &working_folder).unwrap_or_else(|| input.clone())
    };
    BuiltKustomization {
        stream: Stream::new(resources),
        wants_kustomization: false,
        inputs: inputs.iter().map(relative).collect(),
        canonical_inputs: inputs,
        has_hidden_inputs: false,
    }
}

/// All that one root deploys.
pub fn one_stream(deployment: &Deployment) -> BuiltKustomization {
    let resources = deployment
        .resources()
        .into_iter()
        .map(|deployed| deployed.resource);
    let manifests = resources
        .filter(|resource| resource.is_manifest())
        .cloned()
        .collect();
    as_build(manifests, std::slice::from_ref(deployment))
}

/// The resources of all roots, each with a file in the folder of its root. A root that has failed is
/// left out.
pub fn all_in_folders(deployments: &[Deployment]) -> Result<BuiltKustomization> {
    let template = Template::default();
    let (mut resources, mut files) = (Vec::new(), Vec::new());
    for deployment in deployments
        .iter()
        .filter(|deployment| !deployment.has_failed())
    {
        // A plan is named by its file, which is no name for a folder.
        let folder = deployment
            .name
            .trim_end_matches(".yaml")
            .trim_end_matches(".yml");
        for deployed in deployment
            .resources()
            .into_iter()
            .filter(|deployed| deployed.resource.is_manifest())
        {
            let cluster = normalized_name(&deployment.units[deployed.unit].cluster);
            let file = template.portable_file_name(deployed.resource)?;
            files.push(names::clean(&format!("{folder}/{cluster}/{file}")));
            resources.push(deployed.resource.clone());
        }
    }
    let mut built = as_build(resources, deployments);
    for (id, file) in built
        .stream
        .ids()
        .collect::<Vec<_>>()
        .into_iter()
        .zip(files)
    {
        built.stream.assign_file(id, file);
    }
    Ok(built)
}
