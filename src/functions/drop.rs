//! The `drop` step, which removes the selected resources from the output. Its body is empty
//! (`drop: {}`), because the step's `select` says what to remove.
//!
//! To remove fields rather than whole resources, there is the `delete` step.

use schemars::JsonSchema;
use serde::Deserialize;

use super::step::{Build, Run, StepConfig, StreamStep};
use crate::diagnostic::{Result, Severity};
use crate::stream::{ResourceId, Stream};

/// Removes the selected resources.
///
/// ```yaml
/// - select: {kind: PodSecurityPolicy}
///   drop: {}
/// ```
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Drop")]
pub struct DropResources {}

impl StepConfig for DropResources {
    fn build(self, _: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        Ok(Box::new(self))
    }
}

impl StreamStep for DropResources {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], _: &mut Run<'_>) -> Result<()> {
        for &id in selected {
            stream.remove(id);
        }
        Ok(())
    }

    fn drops_resources(&self) -> bool {
        true
    }

    fn no_match_severity(&self) -> Severity {
        Severity::Warning
    }
}
