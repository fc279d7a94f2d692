//! Applies one patch to its places in the stream's resources, on several threads if there are many.
//!
//! A patch under `in` does not come here, because it edits a document inside a string.

use std::sync::Mutex;

use krm_kube::Catalog;
use krm_yaml::Node;
use krm_yaml::parallel::lock;

use super::body::PatchBody;
use super::strategic::StrategicMerger;
use crate::diagnostic::Result;
use crate::functions::shared::places::Places;
use crate::functions::step::Place;
use crate::stream::{Resource, ResourceId, Stream};

pub struct PlacePatcher<'a> {
    pub body: &'a PatchBody,
    /// Gives the schema of each place.
    pub places: &'a Places,
    pub catalog: &'a Catalog,
    /// Collects the `$patch: delete` items that have matched in any place.
    pub merger: Mutex<&'a mut StrategicMerger>,
}

impl PlacePatcher<'_> {
    /// Returns the resources that the patch deletes, for the caller to remove.
    pub fn apply(&self, mut places: Vec<Place>, stream: &mut Stream) -> Result<Vec<ResourceId>> {
        // Go in reverse, so that deleting a container does not shift the remaining paths.
        for of_resource in places.chunk_by_mut(|left, right| left.id == right.id) {
            of_resource.reverse();
        }
        // Copies count against a limit for the whole stream, so they are made one at a time.
        if self.body.can_copy() {
            for place in &places {
                if let Some(new) = self.patched(&stream[place.id], place)? {
                    stream.set_within_limits(place.id, &place.path, &new)?;
                }
            }
            return Ok(Vec::new());
        }
        let deleted = Mutex::new(Vec::new());
        stream.edit_each(&places, |resource, place| {
            match self.patched(resource, place)? {
                Some(new) => resource.set(&place.path, &new)?,
                None if place.path.is_empty() => lock(&deleted).push(place.id),
                None => resource.remove(&place.path),
            }
            Ok(())
        })?;
        Ok(stream.in_order(lock(&deleted).clone()))
    }

    /// The new value of a place, or `None` if the patch deletes it.
    fn patched(&self, resource: &Resource, place: &Place) -> Result<Option<Node>> {
        let schema = self.places.schema(resource, self.catalog);
        let mut merger = self.body.new_merger();
        let patched = self
            .body
            .apply(resource.root().at(&place.path), schema, &mut merger)
            .map_err(|error| error.into_error(resource, &place.path))?;
        if !merger.used_deletions.is_empty() {
            lock(&self.merger)
                .used_deletions
                .extend(merger.used_deletions);
        }
        Ok(patched)
    }
}
