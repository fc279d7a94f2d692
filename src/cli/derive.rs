//! The `derive` command: prints an overlay that turns one set of resources into another.

use std::path::PathBuf;

use clap::Args;

use super::exit::{self, Exit};
use super::sides::{self, SideArgs};
use super::stdout;
use crate::derive;
use crate::diagnostic::{Result, Sink};
use crate::overlay::Registry;

#[derive(Args)]
pub struct DeriveArgs {
    /// The vendor's manifests: a file, a folder, -, or a folder with a kustomization
    pub old: PathBuf,
    /// The manifests as they should be, such as a copy that you have edited
    pub new: PathBuf,
    #[command(flatten)]
    pub sides: SideArgs,
}

pub fn run(args: &DeriveArgs, registry: &Registry, sink: &mut Sink) -> Result<Exit> {
    let [old, new] = sides::read_both(&args.old, &args.new, args.sides.options(registry), sink)?;
    let overlay = derive::overlay(&old, &new, registry, sink)?;
    sink.fail_on_warnings()?;
    stdout::print(&overlay)?;
    exit::skip_drop([old, new]);
    Ok(Exit::Done)
}
