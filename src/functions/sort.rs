//! The `sort` step, which reorders the selected resources, either in the order in which they can be
//! installed or by name.
//!
//! The selected resources only swap positions with each other; all others stay where they are.

use std::collections::HashMap;

use krm_kube::order;
use schemars::JsonSchema;
use serde::Deserialize;

use super::step::{Build, Run, StepConfig, StreamStep};
use crate::diagnostic::Result;
use crate::stream::{ResourceId, Stream};

/// Sorts the selected resources. Other resources keep their positions.
///
/// ```yaml
/// - sort: {by: install}
/// ```
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sort {
    /// `install` sorts by kind, so that what others need comes first. `name` sorts by name, then
    /// kind and namespace. Default: `install`.
    by: Option<SortOrder>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum SortOrder {
    /// By kind, so that dependencies come first; resources of one kind keep their order.
    Install,
    /// By name, then kind and namespace.
    Name,
}

impl StepConfig for Sort {
    fn build(self, _: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        Ok(Box::new(self))
    }
}

impl StreamStep for Sort {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], _: &mut Run<'_>) -> Result<()> {
        let mut sorted = selected.to_vec();
        match self.by.unwrap_or(SortOrder::Install) {
            SortOrder::Name => sorted.sort_by_key(|&id| {
                let identity = stream[id].identity();
                [identity.name(), identity.kind(), identity.namespace()]
            }),
            SortOrder::Install => {
                // Look up the rank once for each kind rather than for each resource.
                let mut ranks = HashMap::new();
                sorted.sort_by_cached_key(|&id| {
                    let identity = stream[id].identity();
                    ranks
                        .entry([identity.kind(), identity.group()])
                        .or_insert_with(|| order::install_rank(identity))
                        .clone()
                });
            }
        }
        stream.reorder(&sorted);
        Ok(())
    }
}
