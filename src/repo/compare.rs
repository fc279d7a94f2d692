//! Pairs what two folders deploy, root by root, for `diff`.
//!
//! The old side takes from the new one each finished unit that no changed file reaches, and a
//! kustomization that has no deployers and no changed file is built on neither side.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::deployer::API_GROUP_ENDINGS;
use super::messages::report_messages;
use super::pairing;
use super::repository::Repository;
use super::roots::{self, Folders, FoundRoots};
use super::same_files::TwoCopies;
use super::unfollowed_files::{self, BuiltSide};
use super::unit::UnitBuilder;
use crate::diagnostic::{Diagnostic, Severity, Sink, Strictness};
use crate::diff::{ChangedFile, Sides};
use crate::kustomize;
use crate::stream::{ResourceOrigin, read, secrets};

/// One side of a comparison.
pub struct FolderSide<'a> {
    /// It may not exist, and then deploys nothing.
    pub folder: PathBuf,
    pub repository: &'a Repository<'a>,
}

#[derive(Default)]
pub struct Comparison {
    pub sides: Vec<Sides>,
    /// The changed files that only something unfollowed uses.
    pub files: Vec<ChangedFile>,
    /// The roots of which some part could not be built, and so is not compared.
    pub failed_roots: Vec<String>,
    /// The errors of the old side. Its warnings are dropped, as nobody can fix them.
    pub old_errors: Vec<Diagnostic>,
    /// Those of the old roots that still fail. They would mostly repeat the errors of the new side.
    pub repeated_errors: Vec<Diagnostic>,
}

/// The messages of the new side go to `sink`. `label` names a root in the report, given its path
/// relative to the folders.
pub fn compare(
    old: &FolderSide<'_>,
    new: &FolderSide<'_>,
    label: &dyn Fn(&str) -> String,
    sink: &mut Sink,
) -> Comparison {
    let new_builder = UnitBuilder::remembering(new.repository);
    let old_builder = UnitBuilder::reusing(old.repository, &new_builder);
    let mut old_sink = sink.fork();
    old_sink.strictness = Strictness::WarningsPass;
    let mut find_new = || find_changed(new, old, &new_builder, sink);
    let mut find_old = || find_changed(old, new, &old_builder, &mut old_sink);
    // Waiting for Helm twice would cost more than building some units twice.
    let (mut new_roots, mut old_roots) = if new.repository.options.helm.is_enabled {
        rayon::join(find_new, find_old)
    } else {
        (find_new(), find_old())
    };
    // With one root on each side, as for two overlays of a base, its name does not matter.
    if let ([old], [new]) = (&mut old_roots.deployments[..], &new_roots.deployments[..])
        && (old.name == "." || new.name == ".")
    {
        old.name.clone_from(&new.name);
    }
    for deployment in old_roots
        .deployments
        .iter_mut()
        .chain(&mut new_roots.deployments)
    {
        deployment.path = label(&deployment.name);
    }
    new_roots.deployments.iter_mut().for_each(|root| {
        root.warn_about_written_faults(new.repository.options.validation.with_default_check());
    });
    report_messages(&new_roots.deployments, sink);
    let repeated_errors = take_repeated_errors(&mut old_roots, &new_roots);
    report_messages(&old_roots.deployments, &mut old_sink);
    let built = [(old, &old_roots), (new, &new_roots)].map(|(side, roots)| BuiltSide {
        roots,
        folder: side.folder.canonicalize().unwrap_or_default(),
        repository: side.repository,
    });

    let mut old_errors = old_sink.into_pending();
    old_errors.retain(is_error);
    let mut all_roots = Vec::from_iter(old_roots.deployments.iter().chain(&new_roots.deployments));
    all_roots.retain(|root| root.has_failed());
    let failed_roots: BTreeSet<_> = all_roots.iter().map(|root| root.path.clone()).collect();
    Comparison {
        sides: pairing::sides(&built),
        files: unfollowed_files::changed(&built),
        failed_roots: Vec::from_iter(failed_roots),
        old_errors,
        repeated_errors,
    }
}

fn is_error(message: &Diagnostic) -> bool {
    message.severity == Severity::Error
}

/// Takes the errors out of each old root that fails on the new side too.
fn take_repeated_errors(old: &mut FoundRoots, new: &FoundRoots) -> Vec<Diagnostic> {
    let failing = new.deployments.iter().filter(|root| root.has_failed());
    let failing: HashSet<_> = failing.map(|root| &root.path).collect();
    let roots = old
        .deployments
        .iter_mut()
        .filter(|root| failing.contains(&root.path));
    roots
        .flat_map(|root| root.messages.drain(..))
        .filter(is_error)
        .collect()
}

/// Finds and builds the roots of `side`, but for the kustomizations that are the same in `other`.
fn find_changed(
    side: &FolderSide<'_>,
    other: &FolderSide<'_>,
    builder: &UnitBuilder<'_>,
    sink: &mut Sink,
) -> FoundRoots {
    let canonical = |side: &FolderSide<'_>| side.folder.canonicalize().unwrap_or_default();
    let (top, other_top) = (&side.repository.tree.top, &other.repository.tree.top);
    let copies = TwoCopies {
        from: top,
        to: other_top,
    };
    // Otherwise the two folders are different parts of their repositories.
    let are_versions = top != other_top && copies.counterpart(&canonical(side)) == canonical(other);
    let secrets_sink = sink.fork();
    let is_unchanged = |folder: &Path| {
        let files = kustomize::named_files_with(folder, &side.repository.parsed);
        let others =
            kustomize::named_files_with(&copies.counterpart(folder), &other.repository.parsed);
        files.iter().map(|file| copies.counterpart(file)).eq(others)
            && files.iter().all(|file| {
                copies.is_same(file)
                    && skim(file, side.repository, &secrets_sink) == FileReach::OnlyItself
            })
    };
    let paths = Vec::from_iter(side.folder.exists().then(|| side.folder.clone()));
    let folders = Folders {
        paths: &paths,
        is_skipped: are_versions.then_some(&is_unchanged),
        ..Folders::default()
    };
    roots::find(folders, builder, sink)
}

#[derive(PartialEq)]
enum FileReach {
    OnlyItself,
    /// It may hold a deployer, a plugin or a generator of Secrets, whose files only a build reads.
    MoreFiles,
}

/// Looks at an unchanged file in place of building it. Its Secrets are noted, because a changed root
/// may have a copy of their values.
fn skim(file: &Path, repository: &Repository<'_>, sink: &Sink) -> FileReach {
    let text = std::fs::read_to_string(file).unwrap_or_default();
    let mut markers = API_GROUP_ENDINGS.iter().chain(&[
        "krm-overlay.dev",
        "config.kubernetes.io/function",
        "secretGenerator",
    ]);
    if file.is_dir() || markers.any(|marker| text.contains(marker)) {
        return FileReach::MoreFiles;
    }
    if text.contains("Secret") {
        let documents = repository.parsed.documents(file).unwrap_or_default();
        let resources = read::of_source(documents, ResourceOrigin::unnamed(), &mut sink.fork());
        secrets::note_values(&resources, sink);
    }
    FileReach::OnlyItself
}
