//! The result of a run, and how it becomes one text for stdout or for a KRM function's reply.
//!
//! Without `-o` or `-i`, `--diff` and `--check` compare that text with the input, which is also
//! done here. `files.rs` lays the same result out as files.

use std::path::PathBuf;

use super::input::{InputText, Provenance};
use crate::diagnostic::{Result, Severity, Sink};
use crate::fs::{FileChange, Readers, TargetFile};
use crate::stream::write::{self, Grouping, OutputFormat, Style};
use crate::stream::{Resource, Stream, resource_list};

/// The resources after all steps and checks, ready to be printed or written.
pub struct PipelineOutcome {
    pub stream: Stream,
    /// Whether the files get a `kustomization.yaml` that lists them.
    pub(super) wants_kustomization: bool,
    pub(super) provenance: Provenance,
}

/// Which diagnostics go into the `results` field, if the output is a ResourceList.
#[derive(Clone, Copy, PartialEq)]
pub enum Results {
    All,
    /// Only errors and warnings. On the command line, the notes of `--explain` are for the user,
    /// not for the next program in the pipe.
    WithoutNotes,
}

impl PipelineOutcome {
    /// The output as one text. `drain` is called as the text grows, and may print and clear it so
    /// that a large output is never all in memory. What it leaves is returned.
    pub fn text(
        &self,
        format: Option<OutputFormat>,
        results: Results,
        sink: &Sink,
        drain: &mut dyn FnMut(&mut String),
    ) -> Result<String> {
        if let Some(request) = &self.provenance.request {
            let root =
                resource_list::with_items(request, &self.stream, self.wants_kustomization, format)?;
            let mut messages = sink.peek();
            if results == Results::WithoutNotes {
                messages.retain(|message| message.severity() != Severity::Info);
            }
            return Ok(resource_list::reply(request, root, &messages, format));
        }
        let style = format.map_or(self.provenance.style(), Style::from);
        write::text_in_parts(self.stream.resources(), Grouping::AsRead, style, drain)
    }

    /// For `--diff` and `--check` without an output: how each input differs from what would be
    /// printed for it. Resources that steps added count as part of the last input. The changes are
    /// only for display, and cannot be committed.
    pub fn changes_to_inputs(&self, format: Option<OutputFormat>) -> Result<Vec<FileChange>> {
        let texts = &self.provenance.texts;
        let mut changes = Vec::new();
        for (index, new) in self.text_for_each_input(format)?.into_iter().enumerate() {
            let input = texts.get(index);
            if input.map_or(new.is_empty(), |input| input.has_content(&new)) {
                continue;
            }
            let name = input.map_or("stdin", |input| &input.source.name);
            let old = input.map(InputText::with_bom).unwrap_or_default();
            let target = TargetFile {
                shown: name.into(),
                real: PathBuf::new(),
            };
            changes.push(FileChange {
                target,
                old: Some(old.into_bytes()),
                new: Some(new),
                readers: Readers::default(),
            });
        }
        Ok(changes)
    }

    /// The output text of each input, in order. There is always at least one text.
    fn text_for_each_input(&self, format: Option<OutputFormat>) -> Result<Vec<String>> {
        if let Some(request) = &self.provenance.request {
            let root =
                resource_list::with_items(request, &self.stream, self.wants_kustomization, format)?;
            return Ok(vec![resource_list::reply(request, root, &[], format)]);
        }
        let last = self.provenance.texts.len().saturating_sub(1);
        let mut by_input: Vec<Vec<&Resource>> = vec![Vec::new(); last + 1];
        for resource in self.stream.resources() {
            by_input[resource.origin.input.unwrap_or(last)].push(resource);
        }
        let text_of = |resources: Vec<&Resource>| {
            let input_style = resources
                .first()
                .map_or(Style::Yaml, |first| Style::of(first));
            write::text(
                resources,
                Grouping::AsRead,
                format.map_or(input_style, Style::from),
            )
        };
        by_input.into_iter().map(text_of).collect()
    }
}
