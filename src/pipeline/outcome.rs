//! The result of a run, as one text.

use std::path::PathBuf;

use super::input::Provenance;
use crate::diagnostic::{Result, Severity, Sink};
use crate::fs::{FileChange, Readers, TargetFile};
use crate::stream::write::{self, Grouping, OutputFormat, Style};
use crate::stream::{Resource, Stream, resource_list};

pub struct PipelineOutcome {
    pub stream: Stream,
    /// Whether the files get a `kustomization.yaml` that lists them.
    pub(super) wants_kustomization: bool,
    pub(super) provenance: Provenance,
}

/// Which messages go into the `results`, if the output is a ResourceList.
#[derive(Clone, Copy, PartialEq)]
pub enum Results {
    All,
    /// For a pipe, where the notes of `--explain` are for the user alone.
    WithoutNotes,
}

impl PipelineOutcome {
    /// The output as one text. `drain` may take it away in parts; the rest is returned.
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

    /// How each input differs from what would be printed for it. Added resources count as the last
    /// input's.
    pub fn changes_to_inputs(&self, format: Option<OutputFormat>) -> Result<Vec<FileChange>> {
        let texts = &self.provenance.texts;
        let mut changes = Vec::new();
        for (index, new) in self.text_for_each_input(format)?.into_iter().enumerate() {
            let input = texts.get(index);
            if input.map_or(new.is_empty(), |input| input.is(&new)) {
                continue;
            }
            let name = input.map_or("stdin", |input| &input.source.name);
            let old = input
                .map(super::input::InputText::with_bom)
                .unwrap_or_default();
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
            let usual = resources
                .first()
                .map_or(Style::Yaml, |first| Style::of(first));
            write::text(
                resources,
                Grouping::AsRead,
                format.map_or(usual, Style::from),
            )
        };
        by_input.into_iter().map(text_of).collect()
    }
}
