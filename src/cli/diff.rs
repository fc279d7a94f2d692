//! The `diff` command: reports how two sets of resources differ.
//!
//! Two folders are compared by what they deploy, root by root, which the `repo` module works out.
//! Any other pair of paths is compared as two streams. With `--rev`, sides come from git.

use std::path::{Path, PathBuf};

use clap::Args;

use super::diff_filter::ResourceFilter;
use super::exit::{self, Exit};
use super::folders::SourceArgs;
use super::preview::ReportArgs;
use super::select::SelectArgs;
use super::sides::{self, SideArgs};
use crate::config::API_VERSION;
use crate::diagnostic::{Diagnostic, Error, Result, Sink};
use crate::diff::{self, Checkout, CheckoutScope, RevisionRange, Sides};
use crate::fs::{self, names};
use crate::kustomize::{KUSTOMIZATION_NAMES, Options};
use crate::overlay::{Registry, Validation};
use crate::process::Interrupt;
use crate::repo::{self, API_GROUP_ENDINGS, Comparison, FolderSide, Repository};
use crate::stream::Resource;

#[derive(Args)]
pub struct DiffArgs {
    /// The old side: a file, - for stdin, or a folder, which stands for what it deploys
    pub old: PathBuf,
    /// The new side; leave it out with --rev
    #[arg(required_unless_present = "rev", conflicts_with = "rev")]
    pub new: Option<PathBuf>,
    /// Compare OLD between git revisions, as `git diff` does: A (with the work tree), A..B or A...B
    #[arg(long, value_name = "REV")]
    pub rev: Option<String>,
    #[command(flatten)]
    pub filter: SelectArgs,
    #[command(flatten)]
    pub report: ReportArgs,
    #[command(flatten)]
    pub sides: SideArgs,
    #[command(flatten)]
    pub sources: SourceArgs,
}

pub fn run(args: &DiffArgs, registry: &Registry, sink: &mut Sink) -> Result<Exit> {
    let options = args.sides.options(registry);
    match &args.new {
        Some(new) => {
            let comparison = compare_paths(args, new, options, sink)?;
            report(args, comparison, sink)
        }
        None => run_with_revisions(args, options, sink),
    }
}

fn compare_paths(
    args: &DiffArgs,
    new: &Path,
    options: Options<'_>,
    sink: &mut Sink,
) -> Result<Comparison> {
    if !args.old.is_dir() || !new.is_dir() {
        return Ok(of_streams(sides::read_both(&args.old, new, options, sink)?));
    }
    let folders = [fs::real_path(&args.old)?, fs::real_path(new)?];
    let repositories = repo::tops_of([&folders[0], &folders[1]])
        .map(|top| Repository::new(top, &args.sources.mappings, options));
    let [old, new] =
        [(&*args.old, &repositories[0]), (new, &repositories[1])].map(|(folder, repository)| {
            FolderSide {
                folder: folder.to_owned(),
                repository,
            }
        });
    repo::in_parallel(&repositories[1], || {
        Ok(repo::compare(&old, &new, &str::to_owned, sink))
    })
}

fn of_streams([old, new]: [Vec<Resource>; 2]) -> Comparison {
    Comparison {
        sides: vec![Sides {
            old,
            new,
            ..Sides::default()
        }],
        ..Comparison::default()
    }
}

/// Revisions are read from temporary checkouts, and messages must name the revision rather than
/// that folder.
fn run_with_revisions(args: &DiffArgs, options: Options<'_>, sink: &mut Sink) -> Result<Exit> {
    if args.old == Path::new("-") {
        return Err(Error::new("stdin has no revisions; give --rev a path"));
    }
    // There is no second path, so clap has required `--rev`.
    let range = RevisionRange::parse(
        args.rev.as_deref().unwrap_or_default(),
        &args.old,
        Interrupt::BySignal,
    )?;
    let scope = CheckoutScope {
        kustomization_names: &KUSTOMIZATION_NAMES,
        markers: &[&API_GROUP_ENDINGS[..], &[API_VERSION]].concat(),
    };
    let check_out = |revision: &str, label: &str| {
        Checkout::new(revision, label, &args.old, scope, Interrupt::BySignal)
    };
    let old = check_out(&range.old, &range.old_label)?;
    let new = range
        .new
        .as_ref()
        .map(|new| check_out(new, new))
        .transpose()?;

    let mut own_sink = sink.fork();
    let outcome = compare_revisions(args, &old, new.as_ref(), options, &mut own_sink)
        .and_then(|comparison| report(args, comparison, &mut own_sink));
    let renamed = |diagnostics: Vec<Diagnostic>| {
        let checkouts = || std::iter::once(&old).chain(&new);
        let rename = |diagnostic| {
            checkouts().fold(diagnostic, |it, checkout| {
                checkout.with_revision_in_names(it)
            })
        };
        diagnostics.into_iter().map(rename).collect::<Vec<_>>()
    };
    sink.report_all(renamed(own_sink.into_pending()));
    outcome.map_err(|error| Error::from_diagnostics(renamed(error.into_diagnostics())))
}

/// A path that one side lacks has no resources there.
fn compare_revisions(
    args: &DiffArgs,
    old: &Checkout,
    new: Option<&Checkout>,
    options: Options<'_>,
    sink: &mut Sink,
) -> Result<Comparison> {
    let paths = [&old.path, new.map_or(&args.old, |new| &new.path)];
    if !paths.iter().any(|path| path.exists()) {
        return Err(Error::new(format!(
            "{} is in neither revision; correct the path",
            args.old.display()
        )));
    }
    if paths.iter().any(|path| path.is_file()) {
        let read = |path: &Path, validation, sink: &mut Sink| {
            if path.exists() {
                sides::read(path, options, validation, sink)
            } else {
                Ok(Vec::new())
            }
        };
        // Warnings about an old revision are dropped, as nobody can fix them.
        let old = read(paths[0], Validation::OFF, &mut sink.fork())
            .map_err(|error| old.with_true_cause(error))?;
        return Ok(of_streams([
            old,
            read(paths[1], options.validation.with_default_check(), sink)?,
        ]));
    }
    let copies = [&old.files, new.map_or(&old.work_tree, |new| &new.files)];
    let repositories = [0, 1].map(|side| {
        let folder = paths[side]
            .canonicalize()
            .unwrap_or_else(|_| copies[side].clone());
        let top = repo::top_within(&folder, copies[side]);
        Repository::new(top, &args.sources.mappings, options).with_remotes_of(&old.work_tree)
    });
    let [old_side, new_side] = [0, 1].map(|side| FolderSide {
        folder: paths[side].clone(),
        repository: &repositories[side],
    });
    let folder = names::of_path(&args.old);
    let label = |root: &str| match root {
        "." => ".".to_owned(),
        _ => names::join(&folder, root),
    };
    let mut comparison = repo::in_parallel(&repositories[1], || {
        Ok(repo::compare(&old_side, &new_side, &label, sink))
    })?;
    let errors = [&comparison.old_errors[..], &comparison.repeated_errors].concat();
    if let Some(cause) = old.true_cause(&errors) {
        comparison.old_errors = cause.into_diagnostics();
    }
    Ok(comparison)
}

/// Prints the differences, and returns the exit code.
fn report(args: &DiffArgs, comparison: Comparison, sink: &mut Sink) -> Result<Exit> {
    let Comparison {
        mut sides,
        files,
        failed_roots,
        old_errors,
        ..
    } = comparison;
    sink.report_all(old_errors);
    let filter = ResourceFilter::of(&args.filter)?;
    for pair in &mut sides {
        sink.report_all(diff::left_out_warning(&pair.old, &pair.new));
        pair.old.retain(Resource::is_manifest);
        pair.new.retain(Resource::is_manifest);
        if let Some(filter) = &filter {
            filter.narrow(pair);
        }
    }
    if let Err(warnings) = sink.fail_on_warnings() {
        sink.report_error(warnings);
    }
    let mut report = args.report.compare(&sides, &[], sink)?;
    report.failed_roots = failed_roots;
    if filter.is_none() {
        report.files = files;
    }
    // With nothing else to tell, a report of no changes would hide the failure.
    if report.has_changes() || !sink.has_errors() || report.shows_roots {
        args.report.print(&report)?;
    }
    exit::skip_drop(sides);
    Ok(if sink.has_errors() {
        Exit::Failed
    } else if report.has_changes() {
        Exit::WouldChange
    } else {
        Exit::Done
    })
}
