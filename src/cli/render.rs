//! The `render` command: builds the artifacts of a plan. An artifact is one output, made from its
//! own sources and steps.
//!
//! The `plan` module does the work. This file turns the flags into its options, and implements the
//! [`Console`] through which it prints messages, progress and previews.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};

use clap::{Args, ValueHint};
use krm_kube::label_query::LabelQuery;
use krm_kube::selector_syntax;
use krm_yaml::parallel::lock;

use super::exit::{self, Exit};
use super::flags::{ConfigArgs, ExplainArg};
use super::preview::PreviewArgs;
use super::{progress, stdout, terminal};
use crate::diagnostic::{MaskedDiagnostic, MaskedLine, Result, Sink, escape};
use crate::overlay::Registry;
use crate::plan::{
    self, ArtifactFilter, Console, Extension, Preview, RenderMode, RenderOptions, Shard,
};
use crate::process::Interrupt;

#[derive(Args)]
pub struct RenderArgs {
    /// The plan
    pub plan: PathBuf,
    /// Only the artifacts with these labels
    #[arg(short = 'l', long, value_parser = selector_syntax::parse)]
    pub selector: Option<LabelQuery>,
    /// Only the I-th of N shares of the artifacts
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// The base of the outputs [default: the plan's folder]
    #[arg(short = 'o', long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub output: Option<PathBuf>,
    /// How many things to do at once [default: the number of cores; at least 8 if a source runs a program]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub concurrency: Option<u16>,
    /// After writing, apply the artifacts that no other one uses
    #[arg(long, conflicts_with_all = ["diff", "check"])]
    pub apply: bool,
    /// Write nothing; print the artifacts that no other one uses
    #[arg(long, conflicts_with_all = ["apply", "diff", "check", "keep_going"])]
    pub stdout: bool,
    #[command(flatten)]
    pub explain: ExplainArg,
    #[command(flatten)]
    pub preview: PreviewArgs,
    #[command(flatten)]
    pub config: ConfigArgs,
}

pub fn render(
    args: &RenderArgs,
    registry: &Registry,
    extensions: &mut [Box<dyn Extension>],
    sink: &mut Sink,
) -> Result<Exit> {
    let file = args.config.load(&args.plan, sink)?;
    let mode = if args.preview.is_on() {
        RenderMode::Preview
    } else if args.stdout {
        RenderMode::Print
    } else if args.apply {
        RenderMode::WriteAndApply
    } else {
        RenderMode::Write
    };
    let plan_folder = args.plan.parent().unwrap_or(&args.plan);
    let options = RenderOptions {
        registry,
        settings: &args.config.params.settings(sink)?,
        choice: ArtifactFilter {
            labels: args.selector.clone(),
            shard: args.shard,
        },
        exec: args.config.checks.common.exec(),
        validation: args.config.checks.validation(),
        on_error: args.config.on_error(),
        base: args.output.as_deref().unwrap_or(plan_folder).to_owned(),
        concurrency: args.concurrency.map(usize::from),
        mode,
        explain: args.explain.get(),
        reports_idle_steps: args.config.unused,
        interrupt: Interrupt::BySignal,
        console: &Terminal {
            args,
            progress: Mutex::default(),
        },
    };
    let changes = plan::render(
        file,
        &options,
        args.config.params.writes_protecting_files(),
        extensions,
        sink,
    )?;
    Ok(if args.preview.check {
        exit::after_check(&changes.list, sink)
    } else {
        Exit::Done
    })
}

/// Prints for a running plan. Artifacts are built in parallel, hence the lock.
struct Terminal<'a> {
    args: &'a RenderArgs,
    progress: Mutex<ProgressLine>,
}

impl Terminal<'_> {
    fn progress(&self) -> MutexGuard<'_, ProgressLine> {
        lock(&self.progress)
    }
}

impl Console for Terminal<'_> {
    fn print(&self, diagnostics: &[MaskedDiagnostic]) {
        let messages = &self.args.config.checks.common.messages;
        terminal::print(diagnostics, messages.verbosity(self.args.explain.get()));
    }

    fn print_lines(&self, lines: &[MaskedLine]) {
        terminal::print_lines(lines);
    }

    fn expect_artifacts(&self, count: usize) {
        self.progress().total = count;
    }

    fn artifact_started(&self, name: &str) {
        self.progress().start(name);
    }

    fn artifact_finished(&self, name: &str, summary: &str) {
        let is_quiet = self.args.config.checks.common.messages.quiet;
        self.progress()
            .finish(name, Some(summary).filter(|_| !is_quiet));
    }

    fn print_manifests(&self, text: &str) -> Result<()> {
        stdout::print(text)
    }

    fn preview(&self, preview: &Preview<'_>, sink: &Sink) -> Result<()> {
        self.args
            .preview
            .print(preview.changes, preview.title_of, preview.resources, sink)
    }
}

/// Prints a line for each finished artifact. On a terminal, it also keeps a status line below them,
/// such as `[2/5] prod, staging`.
#[derive(Default)]
struct ProgressLine {
    total: usize,
    done: usize,
    running: Vec<String>,
}

impl ProgressLine {
    fn start(&mut self, name: &str) {
        self.running.push(name.to_owned());
        self.print("");
    }

    fn finish(&mut self, name: &str, summary: Option<&str>) {
        self.done += 1;
        self.running.retain(|running| running != name);
        let line = summary.map(|summary| format!("{}: {summary}\n", escape(name)));
        self.print(&line.unwrap_or_default());
    }

    /// Prints `line`, which may be empty, and redraws the status line.
    fn print(&self, line: &str) {
        let status = match self.running[..] {
            [] => String::new(),
            _ => format!("[{}/{}] {}", self.done, self.total, self.running.join(", ")),
        };
        progress::print_with_status(line, &status);
    }
}
