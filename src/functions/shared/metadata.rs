//! Sets and removes keys in `metadata.labels` and `metadata.annotations`, for the `labels` and
//! `annotations` steps. [`maps`] finds the maps in a resource, and [`edit`] changes one of them.

use indexmap::IndexMap;
use krm_kube::annotations::is_orchestrator_annotation;
use krm_kube::pods;
use krm_yaml::Path;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::Glob;
use crate::diagnostic::Result;
use crate::stream::Resource;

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
        .map(|parent| parent.concat(&["metadata".into(), key.into()]))
        .collect()
}

/// An entry of `remove`: a valid key, or a glob such as `helm.sh/*`.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String", bound = "Key: TryFrom<String, Error = String>")]
#[schemars(with = "String", bound = "", rename = "KeyToRemove")]
pub enum KeyToRemove<Key> {
    Exact(Key),
    Matching(Glob),
}

impl<Key: TryFrom<String, Error = String>> TryFrom<String> for KeyToRemove<Key> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let glob = Glob::try_from(text.clone())?;
        if glob.is_literal() {
            Key::try_from(text).map(Self::Exact)
        } else {
            Ok(Self::Matching(glob))
        }
    }
}

/// Sets and removes keys in the map at the path `map`. A key in both `set` and `remove` is set.
pub fn edit<Key: AsRef<str>>(
    resource: &mut Resource,
    map: &Path,
    set: &IndexMap<Key, impl AsRef<str>>,
    remove: &[KeyToRemove<Key>],
) -> Result<()> {
    let mut unwanted = Vec::new();
    for entry in remove {
        match entry {
            KeyToRemove::Exact(key) => unwanted.push(key.as_ref().to_owned()),
            KeyToRemove::Matching(glob) => {
                let keys = resource.root().at(map).entries().map(|(key, _)| key);
                // A wildcard does not mean the annotations that kustomize and kpt add in passing.
                let is_meant = |key: &&str| glob.matches(key) && !is_orchestrator_annotation(key);
                unwanted.extend(keys.filter(is_meant).map(str::to_owned));
            }
        }
    }
    for key in unwanted {
        if !set.keys().any(|kept| kept.as_ref() == key) {
            resource.remove(&map.join(key));
        }
    }
    for (key, value) in set {
        resource.set_text(&map.join(key.as_ref().to_owned()), value.as_ref())?;
    }
    Ok(())
}
