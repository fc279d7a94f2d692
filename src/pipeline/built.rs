//! A kustomization's result, as the output of a run or as its input.

use super::input::{Input, Provenance};
use super::outcome::Outcome;
use super::{checks, written};
use crate::diagnostic::{Result, Sink};
use crate::functions::slice::Template;
use crate::kube::Catalog;
use crate::kustomize::Built;
use crate::overlay::Validation;
use crate::stream::Resource;

impl Outcome {
    /// Runs the checks that follow any other run.
    pub fn of_build(built: Built, validation: Validation, sink: &mut Sink) -> Result<Self> {
        let Built { stream, inputs } = built;
        if validation.checks_what_steps_wrote() {
            let crds = stream
                .resources()
                .filter(|resource| resource.identity().is_crd());
            let catalog = Catalog::new(
                crds.map(Resource::root),
                validation.kube_version.unwrap_or_default(),
            );
            written::warn_about_new_faults(&stream, &catalog, sink);
        }
        checks::warn_about_sops(&stream, sink);
        sink.fail_on_warnings()?;
        Ok(Self {
            stream,
            provenance: Provenance::of_tree(inputs),
        })
    }

    /// Gives each resource that has no file of its own the one that `slice` would.
    pub fn slice_the_rest(&mut self) -> Result<()> {
        let template = Template::default();
        let unsliced: Vec<_> = self
            .stream
            .ids()
            .filter(|&id| self.stream[id].sliced.is_none())
            .collect();
        for id in unsliced {
            self.stream
                .assign_file(id, template.portable_file_name(&self.stream[id])?);
        }
        Ok(())
    }

    pub fn into_input(self) -> Input {
        Input {
            resources: self.stream.resources().cloned().collect(),
            provenance: self.provenance,
        }
    }
}
