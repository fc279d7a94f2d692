//! Sets and removes keys in `metadata.labels` and `metadata.annotations`, for the `labels` and
//! `annotations` steps. [`maps`] finds the maps in a resource, and [`edit`] changes one of them.

use std::hash::Hash;

use indexmap::IndexMap;
use krm_kube::pods;
use krm_yaml::Path;

use crate::diagnostic::Result;
use crate::stream::{Resource, ResourceId, Stream};

/// Whether to edit the metadata of pod templates and of a CronJob's job template too.
#[derive(Clone, Copy, PartialEq)]
pub enum TemplatePolicy {
    Skip,
    Include,
}

/// Returns the path of `metadata.<key>` in a resource and, if asked, in each of its templates. The
/// maps need not exist yet.
pub fn maps(resource: &Resource, key: &'static str, templates: TemplatePolicy) -> Vec<Path> {
    let mut parents = vec![Path::default()];
    if templates == TemplatePolicy::Include {
        if resource.identity().is("CronJob", "batch") {
            parents.push(Path::of(&["spec", "jobTemplate"]));
        }
        parents.extend(pods::templates(resource.object()));
    }
    parents
        .iter()
        .map(|parent| parent.concat(&Path::of(&["metadata", key])))
        .collect()
}

/// Sets and removes keys in the map at the path `map`. A key in both `set` and `remove` is set.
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
