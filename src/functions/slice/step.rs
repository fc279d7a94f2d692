//! The config and the implementation of the `slice` step.
//!
//! The step changes no resource and writes nothing. It only records a file name for each selected
//! resource, which the pipeline uses when it writes the output folder. For example,
//! `slice: {template: "{{.metadata.name}}.yaml"}` puts the resources named `web` into `web.yaml`.

use krm_yaml::{Segment, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::template::Template;
use crate::diagnostic::{Error, Result};
use crate::functions::computed_key::ComputedKey;
use crate::functions::step::{Build, Run, StepConfig, StreamStep};
use crate::sources::ExecPermission;
use crate::stream::{ResourceId, Stream};

/// Chooses the file that each resource is written to.
///
/// ```yaml
/// - slice: {template: "{{.kind | lower}}/{{.metadata.name}}.yaml"}
/// ```
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Slice {
    /// A Go template for the file's name. Default: `{{.kind | lower}}-{{.metadata.name}}.yaml`.
    template: Option<Template>,
    /// Whether to add a `kustomization.yaml` that lists every file.
    #[serde(default)]
    kustomization: bool,
}

impl StepConfig for Slice {
    /// A value that reaches a file name through the template is checked, as one that is written
    /// into the template would not be.
    fn computed_key(_: &[Segment], _: Value<'_>) -> ComputedKey {
        ComputedKey::Refused("the template sees the resource itself, as in {{.metadata.name}}")
    }

    fn build(self, build: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        if build.setup.exec == ExecPermission::Denied
            && self
                .template
                .as_ref()
                .is_some_and(Template::reads_environment)
        {
            return Err(Error::new(
                "the template calls `env`, which could put a token into a file name; that needs \
                --allow-exec, or KRM_OVERLAY_ALLOW_EXEC=1, if you trust this config",
            ));
        }
        Ok(Box::new(self))
    }
}

impl StreamStep for Slice {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], _: &mut Run<'_>) -> Result<()> {
        let default = Template::default();
        let template = self.template.as_ref().unwrap_or(&default);
        for &id in selected {
            stream.assign_file(id, template.portable_file_name(&stream[id])?);
        }
        Ok(())
    }

    fn wants_kustomization(&self) -> bool {
        self.kustomization
    }
}
