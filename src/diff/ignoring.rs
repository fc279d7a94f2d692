//! Compares two resources while leaving out the fields that the user names with `--ignore`, as
//! JSONPath queries.
//!
//! The fields are removed from copies of both sides before the comparison.

use std::cell::OnceCell;

use krm_kube::schema::Schema;
use krm_yaml::jsonpath::JsonPath;
use krm_yaml::{Node, Path, Value};

use super::compare::{Difference, Sameness, differences};

/// The differences between `sides` (old, then new), apart from those in `ignored` fields.
pub fn differences_without(
    ignored: &[&JsonPath],
    sides: &[Node; 2],
    schema: Schema<'_>,
) -> Vec<Difference> {
    let compare = |remove: fn(&mut Node, Path)| {
        let [old, new] = sides.each_ref().map(|root| without(root, ignored, remove));
        differences(old.value(), new.value(), schema, Sameness::ForKubernetes)
    };
    let mut found = compare(|root, path| {
        root.remove(&path);
    });
    // A map that was added or removed with only ignored fields in it is not a change, but shows up
    // as an empty map. To tell it from a map that really is empty, compare again with such maps
    // removed.
    let without_emptied = OnceCell::new();
    found.retain(|difference| {
        let is_between_empty_maps =
            has_only_maps(difference.old()) && has_only_maps(difference.new());
        let is_related = |other: &Difference| {
            let mut parts = difference.field.0.iter().zip(&other.field.0);
            parts.all(|(ours, theirs)| ours == theirs)
        };
        ignored.is_empty()
            || !is_between_empty_maps
            || without_emptied
                .get_or_init(|| compare(remove_with_emptied_maps))
                .iter()
                .any(is_related)
    });
    found
}

/// A copy of `root` on which `remove` has been called for every ignored path.
fn without(root: &Node, ignored: &[&JsonPath], remove: fn(&mut Node, Path)) -> Node {
    let mut root = root.clone();
    for query in ignored {
        let found = query.find(root.value());
        let paths: Vec<_> = found.into_iter().map(|found| found.path).collect();
        // Remove the last first, so that the indexes of the remaining list items stay valid.
        for path in paths.into_iter().rev() {
            remove(&mut root, path);
        }
    }
    root
}

/// Removes the field at `path`, and each parent map that this leaves empty.
fn remove_with_emptied_maps(root: &mut Node, mut path: Path) {
    root.remove(&path);
    path.pop();
    while !path.is_empty()
        && root.value().at(&path).is_map()
        && !root.value().at(&path).has_children()
    {
        root.remove(&path);
        path.pop();
    }
}

/// Whether `value` is missing, or consists only of nested maps with no scalar or list in them.
fn has_only_maps(value: Value<'_>) -> bool {
    !value.exists() || value.is_map() && value.entries().all(|(_, child)| has_only_maps(child))
}
