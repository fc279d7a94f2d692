//! Setting and removing the keys of `labels` and `annotations`.

use std::hash::Hash;

use indexmap::IndexMap;
use krm_kube::pods;
use krm_yaml::Path;

use crate::diagnostic::Result;
use crate::stream::{Resource, ResourceId, Stream};

#[derive(Clone, Copy, PartialEq)]
pub enum TemplatePolicy {
    Skip,
    Include,
}

/// The paths of the maps under one key of a resource's `metadata`, and of its templates'.
pub fn maps(resource: &Resource, key: &'static str, templates: TemplatePolicy) -> Vec<Path> {
    let mut holders = vec![Path::default()];
    if templates == TemplatePolicy::Include {
        if resource.identity().is("CronJob", "batch") {
            holders.push(Path::of(&["spec", "jobTemplate"]));
        }
        holders.extend(pods::templates(resource.object()));
    }
    holders
        .iter()
        .map(|holder| holder.concat(&Path::of(&["metadata", key])))
        .collect()
}

/// A key that is in both `set` and `remove` is set.
pub fn edit<Key: AsRef<str> + Hash + Eq>(
    stream: &mut Stream,
    id: ResourceId,
    map: &Path,
    set: &IndexMap<Key, impl AsRef<str>>,
    remove: &[Key],
) -> Result<()> {
    let path_of = |key: &Key| map.join(key.as_ref().to_owned());
    for key in remove.iter().filter(|key| !set.contains_key(*key)) {
        stream.remove_field(id, &path_of(key));
    }
    for (key, value) in set {
        stream.set_text(id, &path_of(key), value.as_ref())?;
    }
    Ok(())
}
