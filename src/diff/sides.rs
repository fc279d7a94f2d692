//! The input of a diff report: an old and a new set of manifests, called the two sides.
//!
//! The sides come from the paths given to `diff`, or from the files that a run is about to
//! overwrite. Documents that are not manifests are not compared, so this module also warns if they
//! differ.

use foldhash::HashSet;
use krm_kube::kustomization;
use krm_yaml::SourceText;

use crate::diagnostic::{Diagnostic, Result, Sink};
use crate::fs::FileChange;
use crate::stream::{Resource, ResourceOrigin, read};

/// Old and new manifests that are matched only with each other. A report may cover several such
/// pairs of sets, such as one for each artifact of a plan.
#[derive(Default)]
pub struct Sides {
    /// Distinguishes these resources from those of other `Sides` in the report, such as by an
    /// artifact's name.
    pub title: Option<String>,
    /// The root of a repository that deploys them.
    pub root: Option<String>,
    pub old: Vec<Resource>,
    pub new: Vec<Resource>,
}

impl Sides {
    /// Adds a file's current manifests to the old side, and its planned ones to the new side.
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
    // The run has already given its warnings, so those from this second reading are dropped.
    let mut resources = read::of_source(documents, ResourceOrigin::unnamed(), &mut sink.fork());
    resources.retain(Resource::is_manifest);
    Ok(resources)
}

/// A warning about the first document that differs between the sides but is not a manifest, and so
/// is missing from the report.
pub fn left_out_warning(old: &[Resource], new: &[Resource]) -> Option<Diagnostic> {
    let document = only_in(new, old).or_else(|| only_in(old, new))?;
    let advice = if kustomization::looks_like_one(document.root()) {
        "; to have a kustomization built, name its own folder"
    } else {
        ""
    };
    let message = format!(
        "this document has changed, but is not a resource for a cluster, so the diff leaves it out{advice}"
    );
    Some(document.warning(&[], message))
}

/// The first non-manifest document of `side` that has no equal in `other`.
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
