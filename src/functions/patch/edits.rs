//! Applies one patch to its places in the stream's resources, on several threads if there are many.
//!
//! A patch under `in` does not come here, because it edits a document inside a string.

use std::sync::Mutex;

use krm_kube::Catalog;
use krm_yaml::Node;
use krm_yaml::parallel::lock;

use super::body::PatchBody;
use crate::diagnostic::{Result, Sink};
use crate::functions::shared::places::Places;
use crate::functions::step::Place;
use crate::stream::{Resource, ResourceId, Stream, secrets};

pub struct PlacePatcher<'a> {
    pub body: &'a PatchBody,
    /// Gives the schema of each place.
    pub place_finder: &'a Places,
    pub catalog: &'a Catalog,
    /// Collects the patch's `$patch: delete` list items that have matched in any place.
    pub used_deletions: Mutex<&'a mut Vec<Node>>,
}

impl PlacePatcher<'_> {
    /// Returns the resources that the patch deletes, for the caller to remove.
    pub fn apply(
        &self,
        mut places: Vec<Place>,
        stream: &mut Stream,
        sink: &Sink,
    ) -> Result<Vec<ResourceId>> {
        Place::reverse_within_resources(&mut places);
        if self.body.can_copy() {
            self.apply_with_copies(&places, stream, sink)?;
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

    /// Applies a JSON patch that has `copy` or `move`. Copies count against a limit for the whole
    /// stream, so they are made one at a time.
    fn apply_with_copies(&self, places: &[Place], stream: &mut Stream, sink: &Sink) -> Result<()> {
        for of_resource in places.chunk_by(|left, right| left.id == right.id) {
            // A Secret's value may be copied into a field that messages quote.
            secrets::note_all_as_copied(&stream[of_resource[0].id], sink);
            for place in of_resource {
                if let Some(new) = self.patched(&stream[place.id], place)? {
                    stream.set_within_limits(place.id, &place.path, &new)?;
                }
            }
        }
        Ok(())
    }

    /// The new value of a place, or `None` if the patch deletes it.
    fn patched(&self, resource: &Resource, place: &Place) -> Result<Option<Node>> {
        let schema = self.place_finder.schema(resource, self.catalog);
        let mut merger = self.body.new_merger();
        let patched = self
            .body
            .apply(resource.root().at(&place.path), schema, &mut merger)
            .map_err(|error| error.into_error(resource, &place.path))?;
        if !merger.used_deletions.is_empty() {
            lock(&self.used_deletions).extend(merger.used_deletions);
        }
        Ok(patched)
    }
}
