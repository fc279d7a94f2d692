//! Building a tree, here or with the real program.

use std::path::{Path, PathBuf};

use super::fallback;
use super::files::real_folder;
use super::finish::finish;
use super::kustomization::Kustomization;
use super::layers::KustomizationTree;
use super::named_files::named_files;
use super::options::Options;
use super::workspace::Workspace;
use crate::diagnostic::{ErrorKind, Result, Sink};
use crate::stream::Stream;

pub struct BuiltKustomization {
    /// With the record of what each transformer did.
    pub stream: Stream,
    /// Whether an Overlay's `slice` step asked for a `kustomization.yaml`.
    pub wants_kustomization: bool,
    /// The files that were read, from the working folder. After a hand-over, those that may have been.
    pub inputs: Vec<PathBuf>,
}

pub fn build(folder: &Path, options: Options<'_>, sink: &mut Sink) -> Result<BuiltKustomization> {
    let mut own_messages = sink.fork();
    match build_here(folder, options, &mut own_messages) {
        Err(reason) if reason.has_kind(ErrorKind::NeedsKustomize) => Ok(BuiltKustomization {
            stream: Stream::new(fallback::run(folder, reason, &options, sink)?),
            wants_kustomization: false,
            inputs: named_files(folder).into_iter().collect(),
        }),
        outcome => {
            sink.join(own_messages);
            outcome
        }
    }
}

/// Fails where the tree needs the real program.
pub fn build_here(
    folder: &Path,
    options: Options<'_>,
    sink: &mut Sink,
) -> Result<BuiltKustomization> {
    let mut work = Workspace::new(options, sink)?;
    let top = Kustomization::load(&real_folder(folder)?, &mut work.files)?;
    let layer = KustomizationTree::build(&top, &mut work)?;
    finish(&top, layer, &mut work)?;
    work.warnings.report(work.sink);
    let inputs = work
        .files
        .inputs
        .iter()
        .map(|real| work.files.shown(real))
        .collect();
    Ok(BuiltKustomization {
        stream: work.stream,
        wants_kustomization: work.wants_kustomization,
        inputs,
    })
}
