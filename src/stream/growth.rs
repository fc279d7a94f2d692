//! The limit on how much the steps of a run may add to its resources.
//!
//! Steps such as `copy` and `replace` can double a value each time they run, so a short overlay
//! could otherwise fill the memory.

use std::collections::HashMap;

use krm_yaml::{Growth, MAX_INPUT_BYTES, Size};

use super::id::ResourceId;

/// The bytes counted for each node beyond its value, since even an empty node takes up some text.
const BYTES_PER_NODE: usize = 8;

/// How much the steps have added so far, to each resource and in total.
#[derive(Default)]
pub struct GrowthBudget {
    by_resource: HashMap<ResourceId, Growth>,
    total: Size,
}

impl GrowthBudget {
    /// Counts data added to a resource. The error is a message that names the exceeded limit.
    pub fn spend(&mut self, id: ResourceId, added: Size) -> Result<(), String> {
        if let Err(limit) = self.by_resource.entry(id).or_default().add(added) {
            return Err(format!("the steps grow this resource past {limit}"));
        }
        self.total = self.total + added;
        if self.total.bytes + BYTES_PER_NODE * self.total.nodes > MAX_INPUT_BYTES {
            return Err("the steps grow the resources past the limit of 2 GiB".to_owned());
        }
        Ok(())
    }

    /// Adds what another stream has spent. `new_ids` maps that stream's ids to ids in this one.
    pub fn absorb(&mut self, other: Self, new_ids: &HashMap<ResourceId, ResourceId>) {
        self.total = self.total + other.total;
        for (old_id, growth) in other.by_resource {
            self.by_resource
                .extend(new_ids.get(&old_id).map(|&id| (id, growth)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1 << 20;

    #[test]
    fn one_resource_and_all_together_each_have_a_limit() {
        let mut budget = GrowthBudget::default();
        let mut spend = |index, bytes| budget.spend(ResourceId::new(index), Size::of_text(bytes));
        for index in 0..32 {
            assert_eq!(spend(index, 64 * MIB), Ok(()));
        }
        assert!(spend(0, 1).unwrap_err().contains("64 MiB"));
        assert!(spend(32, 1).unwrap_err().contains("2 GiB"));
    }
}
