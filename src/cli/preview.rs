//! `--diff` and `--check`, which show the changes that a run would make instead of making them.
//!
//! `--diff` prints a unified diff of the files. `--diff=resources` compares resources field by
//! field instead, and prints the same report as the `diff` command, which shares [`ReportArgs`].

use std::sync::Arc;

use clap::{ArgGroup, Args, ValueEnum};
use indexmap::IndexMap;
use krm_yaml::jsonpath::JsonPath;

use super::stdout;
use super::terminal::{self, Verbosity};
use crate::diagnostic::{Diagnostic, Result, Severity, Sink};
use crate::diff::unified::unified;
use crate::diff::{DiffReport, ReportOptions, Secrecy, Sides};
use crate::fs::FileChange;
use crate::stream::Resource;

#[derive(Args)]
#[command(group(ArgGroup::new("of_diff").args(["report", "ignore", "show_added", "show_secrets"]).multiple(true).requires("diff")))]
pub struct PreviewArgs {
    /// Write nothing; print a unified diff, or with =resources the report of `diff`
    #[arg(long, value_name = "BY", num_args = 0..=1, require_equals = true, default_missing_value = "lines")]
    diff: Option<DiffBy>,
    /// Write nothing; exit with 3 if anything would change
    #[arg(long)]
    pub check: bool,
    #[command(flatten)]
    report: ReportArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum DiffBy {
    Lines,
    Resources,
}

// The flags that shape a report of differences.
#[derive(Args)]
pub struct ReportArgs {
    /// The form of the report [default: text]
    #[arg(long, help_heading = HEADING)]
    report: Option<ReportFormat>,
    /// Leave these fields out; may be repeated
    #[arg(long, value_name = "JSONPATH", help_heading = HEADING)]
    #[arg(value_parser = |text: &str| JsonPath::try_from(text.to_owned()).map(Arc::new))]
    ignore: Vec<Arc<JsonPath>>,
    /// Print added resources whole
    #[arg(long, help_heading = HEADING)]
    show_added: bool,
    /// Show the values of Secrets: as written in a unified diff, and decoded in a report
    #[arg(long)]
    show_secrets: bool,
}

const MASKED_DIFF: &str =
    "the values of Secrets are masked in this diff; for a patch to apply, add --show-secrets";

const HEADING: &str = "For a report of resources";

#[derive(Clone, Copy, ValueEnum)]
enum ReportFormat {
    Text,
    Markdown,
    Json,
}

impl PreviewArgs {
    /// Whether this run is a preview, and so must write nothing.
    pub fn is_on(&self) -> bool {
        self.diff.is_some() || self.check
    }

    /// Prints the diff, if `--diff` was given. `title_of` returns the name of the plan artifact
    /// that a file belongs to, by which a report is grouped. `resources` are all those that the run
    /// made.
    pub fn print(
        &self,
        changes: &[FileChange],
        title_of: &dyn Fn(&FileChange) -> Option<String>,
        resources: &[&Resource],
        sink: &Sink,
    ) -> Result<()> {
        match self.diff {
            None => Ok(()),
            Some(DiffBy::Lines) if !self.report.asks_for_resources() => {
                let diff = unified(changes, self.report.secrecy(), stdout::colour(), sink);
                stdout::print(&diff.text)?;
                if diff.is_masked {
                    let note = Diagnostic::new(Severity::Info, MASKED_DIFF);
                    terminal::print(&sink.mask(vec![note]), Verbosity::Normal);
                }
                Ok(())
            }
            Some(_) => {
                let mut by_title: IndexMap<_, Sides> = IndexMap::new();
                for change in changes {
                    let title = title_of(change);
                    let sides = by_title.entry(title.clone()).or_default();
                    sides.title = title;
                    sides.add_file(change, sink)?;
                }
                let all_sides: Vec<_> = by_title.into_values().collect();
                self.report
                    .print(&self.report.compare(&all_sides, resources, sink)?)
            }
        }
    }
}

impl ReportArgs {
    /// Whether a flag was given that only a report of resources supports, which then replaces the
    /// unified diff.
    fn asks_for_resources(&self) -> bool {
        self.report.is_some() || !self.ignore.is_empty() || self.show_added
    }

    fn secrecy(&self) -> Secrecy {
        if self.show_secrets {
            Secrecy::Show
        } else {
            Secrecy::Mask
        }
    }

    pub fn compare(
        &self,
        all_sides: &[Sides],
        context: &[&Resource],
        sink: &Sink,
    ) -> Result<DiffReport> {
        let options = ReportOptions {
            ignored: self.ignore.iter().map(Arc::as_ref).collect(),
            secrecy: self.secrecy(),
            context,
            shows_added: self.show_added,
        };
        DiffReport::new(all_sides, &options, sink)
    }

    pub fn print(&self, report: &DiffReport) -> Result<()> {
        stdout::print(&match self.report {
            None | Some(ReportFormat::Text) => report.text(stdout::colour()),
            Some(ReportFormat::Markdown) => report.markdown(),
            Some(ReportFormat::Json) => report.json(),
        })
    }
}
