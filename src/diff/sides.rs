//! The old and the new manifests of a comparison.

use foldhash::HashSet;
use krm_kube::kustomization;
use krm_yaml::SourceText;

use crate::diagnostic::{Diagnostic, Result, Sink};
use crate::fs::FileChange;
use crate::stream::{Resource, ResourceOrigin, read};

/// Manifests that pair among each other.
#[derive(Default)]
pub struct Sides {
    /// What tells them from other sides in the same report, such as an artifact's name.
    pub title: Option<String>,
    pub old: Vec<Resource>,
    pub new: Vec<Resource>,
}

impl Sides {
    /// Adds what a file holds, and what it is about to hold.
    pub fn add_file(&mut self, change: &FileChange, sink: &Sink) -> Result<()> {
        let name = change.target.shown.display().to_string();
        if let Some(bytes) = &change.old {
            self.old
                .extend(manifests(name.clone(), bytes.clone(), sink)?);
        }
        if let Some(text) = &change.new {
            self.new.extend(manifests(
                format!("{name} (new)"),
                text.clone().into_bytes(),
                sink,
            )?);
        }
        Ok(())
    }
}

fn manifests(name: String, bytes: Vec<u8>, sink: &Sink) -> Result<Vec<Resource>> {
    let documents = krm_yaml::parse(&SourceText::decode(name, bytes)?)?;
    // The run has given its warnings already.
    let mut resources = read::of_source(documents, ResourceOrigin::unnamed(), &mut sink.fork());
    resources.retain(Resource::is_manifest);
    Ok(resources)
}

/// About the first document that differs, but is no manifest.
pub fn left_out_warning(old: &[Resource], new: &[Resource]) -> Option<Diagnostic> {
    let document = only_in(new, old).or_else(|| only_in(old, new))?;
    let advice = if kustomization::looks_like_one(document.root()) {
        "; to have a kustomization built, name its own folder"
    } else {
        ""
    };
    let message = format!(
        "this differs between the sides, but is no resource for a cluster, so it is left out{advice}"
    );
    Some(document.warning(&[], message))
}

fn only_in<'a>(side: &'a [Resource], other: &[Resource]) -> Option<&'a Resource> {
    let is_left_out = |resource: &&Resource| {
        !resource.is_manifest() && resource.root().has_children() && !resource.is_empty_list()
    };
    let known: HashSet<_> = other
        .iter()
        .filter(is_left_out)
        .map(Resource::root)
        .collect();
    side.iter()
        .filter(is_left_out)
        .find(|document| !known.contains(&document.root()))
}
