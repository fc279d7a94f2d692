//! The `diff` and `derive` commands, which both read an old and a new set of resources.
//!
//! Each *side* is a file, a folder, stdin, or a kustomization, which is built first. `diff` reports
//! how the sides differ, and with `--rev` takes the old side from git. `derive` prints an overlay
//! that turns the old side into the new one.

use std::path::{Path, PathBuf};

use clap::Args;

use super::exit::{self, Exit};
use super::kustomization::{self, KustomizationArgs};
use super::preview::ReportArgs;
use super::{flags, stdout};
use crate::derive;
use crate::diagnostic::{Error, Result, Sink};
use crate::diff::{self, Checkout, Sides};
use crate::fs::Listing;
use crate::kustomize::KUSTOMIZATION_NAMES;
use crate::overlay::{Compiled, Program, Registry, Validation};
use crate::pipeline::InputReader;
use crate::process::Interrupt;
use crate::stream::Resource;
use crate::stream::read::ResourceLists;

#[derive(Args)]
pub struct DiffArgs {
    /// A file, a folder, -, or a folder with a kustomization
    pub old: PathBuf,
    /// The same, for the new side
    #[arg(required_unless_present = "rev", conflicts_with = "rev")]
    pub new: Option<PathBuf>,
    /// Compare the one path with itself at this git revision
    #[arg(long, value_name = "REV")]
    pub rev: Option<String>,
    #[command(flatten)]
    pub report: ReportArgs,
    #[command(flatten)]
    pub sides: SideArgs,
}

#[derive(Args)]
pub struct DeriveArgs {
    /// The vendor's manifests: a file, a folder, -, or a folder with a kustomization
    pub old: PathBuf,
    /// The same, as they should be
    pub new: PathBuf,
    #[command(flatten)]
    pub sides: SideArgs,
}

// The flags for reading a side that is a kustomization.
#[derive(Args)]
pub struct SideArgs {
    /// Let the overlays of a kustomization run programs [env: KRM_OVERLAY_ALLOW_EXEC=1]
    #[arg(long)]
    pub allow_exec: bool,
    #[command(flatten)]
    pub fetch: flags::FetchArgs,
    #[command(flatten)]
    pub kustomization: KustomizationArgs,
}

pub fn diff(args: &DiffArgs, registry: &Registry, sink: &mut Sink) -> Result<Exit> {
    let reader = SideReader {
        args: &args.sides,
        registry,
    };
    if let Some(new) = &args.new {
        let [old, new] = reader.read_both(&args.old, new, sink)?;
        sink.report_all(diff::left_out_warning(&old, &new));
        return report(args, old, new, sink);
    }
    if args.old == Path::new("-") {
        return Err(Error::new("stdin has no revisions; give --rev a path"));
    }
    // There is no second path, so clap has required `--rev`. The old side is read from a temporary
    // checkout, and messages must name the revision rather than that folder.
    let revision = args.rev.as_deref().unwrap_or_default();
    let checkout = Checkout::new(
        revision,
        &args.old,
        &KUSTOMIZATION_NAMES,
        Interrupt::BySignal,
    )?;
    let name_revision = |diagnostic| checkout.with_revision_in_names(diagnostic);
    reader
        .read_with_revision(&args.old, &checkout, sink)
        .and_then(|[old, new]| {
            sink.report_all(diff::left_out_warning(&old, &new).map(name_revision));
            report(args, old, new, sink)
        })
        .map_err(|error| {
            Error::from_diagnostics(
                error
                    .into_diagnostics()
                    .into_iter()
                    .map(name_revision)
                    .collect(),
            )
        })
}

/// Prints the differences between the manifests of two sides, and returns the exit code.
fn report(
    args: &DiffArgs,
    mut old: Vec<Resource>,
    mut new: Vec<Resource>,
    sink: &mut Sink,
) -> Result<Exit> {
    old.retain(Resource::is_manifest);
    new.retain(Resource::is_manifest);
    let sides = [Sides {
        title: None,
        old,
        new,
    }];
    let report = args.report.print(&sides, &[], sink)?;
    exit::skip_drop(sides);
    Ok(if report.changes.is_empty() {
        Exit::Done
    } else {
        Exit::WouldChange
    })
}

pub fn derive(args: &DeriveArgs, registry: &Registry, sink: &mut Sink) -> Result<Exit> {
    let reader = SideReader {
        args: &args.sides,
        registry,
    };
    let [old, new] = reader.read_both(&args.old, &args.new, sink)?;
    stdout::print(&derive::overlay(&old, &new, registry, sink)?)?;
    exit::skip_drop([old, new]);
    Ok(Exit::Done)
}

/// Reads the sides of a comparison. Methods that read both return `[old, new]`.
struct SideReader<'a> {
    args: &'a SideArgs,
    registry: &'a Registry,
}

impl SideReader<'_> {
    fn read_both(&self, old: &Path, new: &Path, sink: &mut Sink) -> Result<[Vec<Resource>; 2]> {
        if old == Path::new("-") && old == new {
            return Err(Error::new("only one side can be stdin"));
        }
        Ok([self.read_old(old, sink)?, self.read_new(new, sink)?])
    }

    /// Reads `path` in the checkout and in the working tree. If it is missing from one of them,
    /// that side has no resources.
    fn read_with_revision(
        &self,
        path: &Path,
        checkout: &Checkout,
        sink: &mut Sink,
    ) -> Result<[Vec<Resource>; 2]> {
        if !checkout.path.exists() {
            return Ok([Vec::new(), self.read_new(path, sink)?]);
        }
        // Warnings about an old revision are dropped, as nobody can fix them.
        let old = self
            .read_old(&checkout.path, &mut sink.fork())
            .map_err(|error| checkout.with_true_cause(error))?;
        let new = if path.exists() {
            self.read_new(path, sink)?
        } else {
            Vec::new()
        };
        Ok([old, new])
    }

    fn read_old(&self, path: &Path, sink: &mut Sink) -> Result<Vec<Resource>> {
        self.read(path, Validation::OFF, sink)
    }

    /// Reads with validation, so that a mistake in a patch gets the same warning as from `build`.
    fn read_new(&self, path: &Path, sink: &mut Sink) -> Result<Vec<Resource>> {
        self.read(path, Validation::default(), sink)
    }

    fn read(&self, path: &Path, validation: Validation, sink: &mut Sink) -> Result<Vec<Resource>> {
        let input = if kustomization::has_kustomization(path) {
            let exec = flags::exec_permission(self.args.allow_exec);
            let fetcher = self.args.fetch.fetcher();
            let options = self
                .args
                .kustomization
                .options(self.registry, exec, fetcher);
            kustomization::input(path, options, validation, sink)?
        } else {
            let no_config = Compiled::without_config(Program::default());
            let reader = InputReader {
                listing: Listing::manifests(),
                resource_lists: ResourceLists::Keep,
                output_folder: None,
                environment: &no_config.environment(Interrupt::BySignal),
            };
            reader.read(&[path.to_owned()], sink)?
        };
        Ok(input.into_resources())
    }
}
