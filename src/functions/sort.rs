//! The `sort` step.

use std::collections::HashMap;

use krm_kube::order;
use schemars::JsonSchema;
use serde::Deserialize;

use super::step::{Build, Config, Run, Step};
use crate::diagnostic::Result;
use crate::stream::{ResourceId, Stream};

/// Orders the selected resources among their own positions.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sort {
    /// The order. Default: install.
    by: Option<Order>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Order {
    /// By kind, so that each finds what it needs; resources of one kind keep their order.
    Install,
    /// By name, then kind and namespace.
    Name,
}

impl Config for Sort {
    fn build(self, _: &Build<'_>) -> Result<Box<dyn Step>> {
        Ok(Box::new(self))
    }
}

impl Step for Sort {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], _: &mut Run<'_>) -> Result<()> {
        let mut sorted = selected.to_vec();
        match self.by.unwrap_or(Order::Install) {
            Order::Name => sorted.sort_by_key(|&id| {
                let identity = stream[id].identity();
                [identity.name(), identity.kind(), identity.namespace()]
            }),
            Order::Install => {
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
