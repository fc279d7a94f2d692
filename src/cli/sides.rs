//! Reads one *side* of `diff` or `derive` as a single stream: a file, stdin, a folder's files, or a
//! kustomization, which is built first.

use std::path::Path;

use clap::Args;

use super::flags::CommonArgs;
use super::kustomization::{self, KustomizationArgs};
use crate::diagnostic::{Error, Result, Sink};
use crate::fs::Listing;
use crate::kustomize::Options;
use crate::overlay::{Compiled, Program, Registry, Validation};
use crate::pipeline::InputReader;
use crate::process::Interrupt;
use crate::stream::Resource;
use crate::stream::read::ResourceLists;

// The flags for building a side.
#[derive(Args)]
pub struct SideArgs {
    #[command(flatten)]
    pub common: CommonArgs,
    #[command(flatten)]
    kustomization: KustomizationArgs,
}

impl SideArgs {
    pub fn options<'a>(&'a self, registry: &'a Registry) -> Options<'a> {
        self.kustomization.options(
            registry,
            &self.common,
            self.common.fetch.fetcher_for_checks(),
        )
    }
}

/// Returns `[old, new]`.
pub fn read_both(
    old: &Path,
    new: &Path,
    options: Options<'_>,
    sink: &mut Sink,
) -> Result<[Vec<Resource>; 2]> {
    if old == Path::new("-") && old == new {
        return Err(Error::new("only one side can be stdin"));
    }
    // The new side is validated, so that a mistake in a patch gets the same warning as from `build`.
    Ok([
        read(old, options, Validation::OFF, sink)?,
        read(new, options, options.validation.with_default_check(), sink)?,
    ])
}

pub fn read(
    path: &Path,
    options: Options<'_>,
    validation: Validation,
    sink: &mut Sink,
) -> Result<Vec<Resource>> {
    let is_url = !path.exists() && path.to_string_lossy().contains(':');
    let input = if is_url || kustomization::has_kustomization(path) {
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
