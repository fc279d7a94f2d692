//! The last stage of `run`, `build` and the one-step commands: sending the result where the flags
//! say.
//!
//! The result is printed to stdout, or written to files with `-o` or `-i`. With `--diff` or
//! `--check`, the same changes are planned but only shown. The output flags are defined here too.

use std::path::PathBuf;

use clap::{Args, ValueHint};

use super::exit::{self, Exit};
use super::flags::{ExplainArg, MessageArgs};
use super::preview::PreviewArgs;
use super::stdout::Printer;
use super::terminal;
use super::values::{FormatArg, output_path};
use crate::diagnostic::{Error, Result, Sink};
use crate::fs::{FileChange, names};
use crate::pipeline::{
    self, Completeness, IfEmpty, OutputDestination, PipelineOutcome, Prune, Results, Stale, Writes,
};
use crate::process::Interrupt;
use crate::sources::PreviousOutput;
use crate::stream::write::OutputFormat;

#[derive(Args)]
pub struct DeliveryArgs {
    /// Write files into this folder, or to this one file if it ends in .yaml, .yml or .json
    #[arg(short = 'o', long = "output", value_name = "PATH")]
    #[arg(value_hint = ValueHint::AnyPath, value_parser = output_path)]
    pub output: Option<PathBuf>,
    /// Remove the other manifests in the output folder
    #[arg(long, requires = "output")]
    pub prune: bool,
    /// Let --prune go ahead with no resources at all
    #[arg(long)]
    pub allow_empty: bool,
    /// The output's format [default: as the input]
    #[arg(long)]
    format: Option<FormatArg>,
    #[command(flatten)]
    pub preview: PreviewArgs,
    #[command(flatten)]
    pub explain: ExplainArg,
}

impl DeliveryArgs {
    fn format(&self) -> Option<OutputFormat> {
        self.format.map(OutputFormat::from)
    }

    /// The file or folder that `-o` names, or `None` without `-o`.
    pub fn destination(&self) -> Result<Option<OutputDestination>> {
        let Some(path) = self.output.clone() else {
            return Ok(None);
        };
        let format = self.format();
        // A name such as `all.yaml` is a folder after all if it ends in `/`, or if that folder
        // exists.
        let is_file = names::has_extension(&path, &names::MANIFEST_EXTENSIONS) && !path.is_dir();
        if !is_file {
            let prune = self
                .prune
                .then(|| pruning(Stale::Manifests, self.allow_empty));
            return Ok(Some(OutputDestination::Folder {
                path,
                format,
                prune,
            }));
        }
        if self.prune {
            return Err(Error::new(format!(
                "--prune works on a folder, but -o {} is one file; leave out --prune, \
                or end the path with `/` to make it a folder",
                path.display()
            )));
        }
        Ok(Some(OutputDestination::NamedFile { path, format }))
    }

    /// What an earlier run left at the `-o` path, which `preserve` steps read. `None` without `-o`.
    pub fn previous_output(&self) -> Option<PreviousOutput> {
        Some(PreviousOutput::new(vec![self.output.clone()?]))
    }

    /// For a kustomization, fails if `--diff` or `--check` is given without `-o`. They would
    /// compare the result with the input text, and a kustomization has no single such text.
    pub fn require_folder_to_compare(&self) -> Result<()> {
        if self.preview.is_on() && self.output.is_none() {
            return Err(Error::new(
                "for a kustomization, --diff and --check compare with an output; name it with -o",
            ));
        }
        Ok(())
    }
}

/// The pruning rule for `--prune`, with or without `--allow-empty`.
pub fn pruning(stale: Stale, allow_empty: bool) -> Prune {
    let if_empty = if allow_empty {
        IfEmpty::Prune
    } else {
        IfEmpty::Refuse
    };
    Prune {
        stale,
        if_empty,
        keep: Vec::new(),
    }
}

/// Everything needed to print, write or preview the result of a run.
pub struct Delivery<'a> {
    pub args: &'a DeliveryArgs,
    /// `None` for stdout.
    pub destination: Option<OutputDestination>,
    /// Already knows the files that must not be overwritten or pruned, such as the config's.
    pub writes: Writes,
    pub messages: &'a MessageArgs,
}

impl Delivery<'_> {
    /// Delivers the result, prints the remaining messages, and returns the exit code.
    pub fn finish(self, outcome: PipelineOutcome, sink: &mut Sink) -> Result<Exit> {
        let (args, verbosity) = (self.args, self.messages.verbosity(self.args.explain.get()));
        // With `--keep-going` there may be errors already. The rest is still delivered.
        let has_failed = sink.has_errors();
        let changes = self.deliver(&outcome, sink)?;
        if args.preview.check
            && !changes.is_empty()
            && let Some(previous) = args.previous_output()
        {
            sink.report_all(outcome.notes_on_renewed_secrets(&previous, sink));
        }
        if args.preview.is_on() {
            let resources: Vec<_> = outcome.stream.resources().collect();
            args.preview.print(&changes, &|_| None, &resources, sink)?;
        }
        exit::skip_drop(outcome);
        terminal::print(&sink.take(), verbosity);
        let exit = if args.preview.check {
            exit::after_check(&changes, sink)
        } else {
            Exit::Done
        };
        Ok(if has_failed { Exit::Failed } else { exit })
    }

    /// Prints or writes the result, unless this is a preview. Returns the file changes that were
    /// made, or that the preview should show.
    fn deliver(self, outcome: &PipelineOutcome, sink: &mut Sink) -> Result<Vec<FileChange>> {
        let Self {
            args,
            destination,
            mut writes,
            ..
        } = self;
        match destination {
            Some(destination) => {
                let completeness = if sink.has_errors() {
                    Completeness::Partial
                } else {
                    Completeness::Complete
                };
                writes.add(outcome, outcome.files(destination, sink)?, sink)?;
                let changes = writes.finish(completeness, sink)?;
                if !args.preview.is_on() {
                    pipeline::commit(&changes, Interrupt::BySignal)?;
                }
                Ok(changes.list)
            }
            None if args.preview.is_on() => outcome.changes_to_inputs(args.format()),
            None => {
                let mut printer = Printer::default();
                let rest =
                    outcome.text(args.format(), Results::WithoutNotes, sink, &mut |text| {
                        printer.drain(text);
                    })?;
                printer.finish(&rest)?;
                Ok(Vec::new())
            }
        }
    }
}
