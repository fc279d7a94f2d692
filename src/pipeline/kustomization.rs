//! A kustomization's result, as the output of a run or as its input.

use krm_kube::Catalog;

use super::input::{Input, Provenance};
use super::outcome::PipelineOutcome;
use super::sops;
use crate::diagnostic::{Diagnostic, Result, Severity, Sink};
use crate::functions::slice::Template;
use crate::kustomize::BuiltKustomization;
use crate::overlay::{self, Validation};
use crate::sources::InputFiles;
use crate::stream::Resource;

impl PipelineOutcome {
    /// Runs the checks that follow any other run. The result must stay that of kustomize, so what
    /// a server would refuse gets only a warning.
    pub fn of_build(
        built: BuiltKustomization,
        validation: Validation,
        sink: &mut Sink,
    ) -> Result<Self> {
        let BuiltKustomization {
            stream,
            wants_kustomization,
            inputs,
        } = built;
        if validation.checks_what_steps_wrote() {
            let crds = stream
                .resources()
                .filter(|resource| resource.identity().is_crd());
            let catalog = Catalog::new(
                crds.map(Resource::root),
                validation.kube_version.unwrap_or_default(),
            );
            for report in overlay::introduced_errors(&stream, &catalog) {
                sink.report(Diagnostic {
                    severity: Severity::Warning,
                    ..report
                });
            }
        }
        sops::check_edits(&stream, InputFiles::Kept, sink)?;
        sink.fail_on_warnings()?;
        Ok(Self {
            stream,
            wants_kustomization,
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
