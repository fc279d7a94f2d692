//! Turns a built kustomization into a [`PipelineOutcome`], so that it is checked and written like
//! the result of an overlay.
//!
//! `kubectl overlay build` writes that outcome. The `-k` flag, `diff` and `derive` use its
//! resources as their input instead.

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
    /// Runs the validation, SOPS and `--strict` checks on a built kustomization. The output must
    /// stay the same as kustomize's, so a new validation error is only a warning here.
    pub fn of_build(
        built: BuiltKustomization,
        validation: Validation,
        sink: &mut Sink,
    ) -> Result<Self> {
        let BuiltKustomization {
            stream,
            wants_kustomization,
            inputs,
            ..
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
            provenance: Provenance::of_kustomization(inputs),
        })
    }

    /// For `build -o DIR`: gives each resource that no `slice` step has put in a file the file name
    /// that `slice` uses by default.
    pub fn assign_default_files(&mut self) -> Result<()> {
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

    /// Makes the built resources the input of another run, as `-k` does.
    pub fn into_input(self) -> Input {
        Input {
            resources: self.stream.resources().cloned().collect(),
            provenance: self.provenance,
        }
    }
}
