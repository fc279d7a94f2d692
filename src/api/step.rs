//! Lets a library user add a step: a new way to change or check resources, beside `patch` and
//! `namespace`.
//!
//! The user implements the public [`Step`] trait, and `CustomStep` adapts it to the internal one.

use std::any::type_name;
use std::sync::OnceLock;

use krm_kube::ObjectRole;
use serde::de::DeserializeOwned;

use super::files::{self, DeclaredFiles};
use super::resource::Resource;
use crate::diagnostic::{Diagnostic, Error, Result, Sink};
use crate::fs::Sandbox;
use crate::functions::{self, Run, StepType};
use crate::stream::{self, ResourceId, Stream};
use crate::{config, sources};

/// A step of your own. Its config in an overlay is deserialized into this type.
///
/// ```
/// use krm_overlay::{Error, Overlay, Resource, Step, StepContext};
///
/// /// Adds the ConfigMap `inventory`, which counts the resources.
/// #[derive(serde::Deserialize)]
/// struct Inventory {}
///
/// impl Step for Inventory {
///     fn apply(
///         &self,
///         _selected: &mut [Resource<'_>],
///         context: &mut StepContext<'_>,
///     ) -> Result<(), Error> {
///         let count = context.resources().len();
///         context.add(format!(
///             "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: inventory}}\n\
///             data: {{count: '{count}'}}\n"
///         ))
///     }
/// }
///
/// let overlay = Overlay::builder().step::<Inventory>("inventory").parse(
///     "{apiVersion: krm-overlay.dev/v1, kind: Overlay, spec: {steps: [inventory: {}]}}",
/// )?;
/// let outcome = overlay.apply("apiVersion: v1\nkind: Service\nmetadata: {name: web}\n")?;
/// assert!(outcome.text().ends_with("data: {count: '1'}\n"));
/// # Ok::<(), Error>(())
/// ```
pub trait Step: DeserializeOwned + Send + Sync + 'static {
    /// Changes or checks the selected resources.
    fn apply(
        &self,
        selected: &mut [Resource<'_>],
        context: &mut StepContext<'_>,
    ) -> Result<(), Error>;

    /// The files that it reads, relative to the config. `bundle` packs them, and `--prune` spares
    /// them.
    fn files(&self) -> Vec<String> {
        Vec::new()
    }
}

/// What a [`Step`] can use besides the selected resources.
pub struct StepContext<'a> {
    step_name: &'static str,
    stream: &'a Stream,
    /// Filled on first use, since most steps never ask for it.
    resources: OnceLock<Vec<Resource<'a>>>,
    added: Vec<stream::Resource>,
    files: &'a DeclaredFiles,
    sandbox: &'a Sandbox,
    sink: &'a mut Sink,
}

impl<'a> StepContext<'a> {
    /// Every resource of the stream, selected or not, as it was when the step began.
    pub fn resources(&self) -> &[Resource<'a>] {
        self.resources.get_or_init(|| {
            let ids = self
                .stream
                .ids()
                .filter(|&id| self.stream[id].role != ObjectRole::PassThrough);
            ids.map(|id| Resource::new(id, self.stream)).collect()
        })
    }

    /// Adds the resources of a YAML or JSON text to the end of the stream, when the step ends.
    pub fn add(&mut self, manifests: impl Into<String>) -> Result<(), Error> {
        let resources =
            sources::resources_in_output(self.step_name, manifests.into().into_bytes(), self.sink)?;
        self.added.extend(resources);
        Ok(())
    }

    /// The text of one of [`Step::files`], from the disk or from a bundle.
    pub fn read(&self, file: &str) -> Result<String, Error> {
        self.files.read(file, self.sandbox)
    }

    /// Gives a warning, with the step's place in the config. For one about a resource, use
    /// [`Resource::warn`].
    pub fn warn(&mut self, message: impl Into<String>) {
        self.sink.report(Diagnostic::warning(message.into()));
    }
}

/// The registry entry for the custom step `S`, which configs name by `key`.
pub fn step_type<S: Step>(key: &'static str) -> StepType {
    StepType {
        key,
        declare: |body, _, declarer| {
            if let Ok(step) = config::read::<S>(body) {
                files::declare(&step.files(), body, declarer);
            }
        },
        build: |body, build| {
            let step: S = build.setup.read(body)?;
            Ok(Box::new(CustomStep {
                files: DeclaredFiles::new(step.files(), &build.setup),
                step,
            }))
        },
        computed_key: |_, _| functions::ComputedKey::Unchecked,
        // The JSON Schema accepts any config for it.
        schema: |_| true.into(),
    }
}

struct CustomStep<S> {
    step: S,
    files: DeclaredFiles,
}

impl<S: Step> functions::StreamStep for CustomStep<S> {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        let mut resources: Vec<_> = selected
            .iter()
            .map(|&id| Resource::new(id, stream))
            .collect();
        let mut context = StepContext {
            step_name: type_name::<S>(),
            stream,
            resources: OnceLock::new(),
            added: Vec::new(),
            files: &self.files,
            sandbox: run.environment.sandbox,
            sink: run.sink,
        };
        let outcome = self.step.apply(&mut resources, &mut context);
        let added = context.added;
        // Commit even if the step failed: a value that it put into a Secret must be masked in its
        // error message.
        for resource in resources {
            resource.commit(stream, run.sink);
        }
        for resource in added {
            stream.add(resource);
        }
        outcome
    }
}
