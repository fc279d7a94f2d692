//! A comparison that leaves out the fields of `--ignore`.

use std::cell::OnceCell;

use krm_kube::schema::Schema;
use krm_yaml::jsonpath::JsonPath;
use krm_yaml::{Node, Path, Value};

use super::compare::{Difference, Sameness, differences};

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
    // A map that comes or goes with nothing but ignored fields is no change.
    let without_emptied = OnceCell::new();
    found.retain(|difference| {
        let is_hollow = is_hollow(difference.old()) && is_hollow(difference.new());
        let is_related = |other: &Difference| {
            let mut parts = difference.field.0.iter().zip(&other.field.0);
            parts.all(|(ours, theirs)| ours == theirs)
        };
        ignored.is_empty()
            || !is_hollow
            || without_emptied
                .get_or_init(|| compare(remove_with_emptied_maps))
                .iter()
                .any(is_related)
    });
    found
}

fn without(root: &Node, ignored: &[&JsonPath], remove: fn(&mut Node, Path)) -> Node {
    let mut root = root.clone();
    for query in ignored {
        let found = query.find(root.value());
        let paths: Vec<_> = found.into_iter().map(|found| found.path).collect();
        // Last first, so that no item moves before its turn.
        for path in paths.into_iter().rev() {
            remove(&mut root, path);
        }
    }
    root
}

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

/// Whether it is missing, or nothing but maps.
fn is_hollow(value: Value<'_>) -> bool {
    !value.exists() || value.is_map() && value.entries().all(|(_, child)| is_hollow(child))
}
