//! Renders one chart of a kustomization with `helm template`.
//!
//! A [`ChartJob`] holds all that this needs, so jobs can run side by side, and two equal ones need
//! only run once.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use krm_kube::helm;
use krm_yaml::{Node, SourceText, Value, write};

use super::scalars;
use crate::diagnostic::{Error, Result};
use crate::fetch::{ChartRequest, Fetcher, HelmProgram, TemplateArgument, TemplateCall};
use crate::fs::read;
use crate::process::Interrupt;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum ChartLocation {
    /// A canonical path.
    Folder(PathBuf),
    Remote(ChartRequest),
}

/// `valuesMerge`: how `valuesInline` combines with the values file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ValuesMerge {
    /// The inline values win.
    Override,
    /// The file wins.
    Merge,
    /// The file is not read.
    Replace,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ChartJob {
    pub helm: HelmProgram,
    pub location: ChartLocation,
    /// Empty to let Helm choose.
    pub release: String,
    pub flags: Vec<String>,
    /// `None` for the chart's own `values.yaml`.
    pub values_file: Option<PathBuf>,
    pub inline_values: Node,
    pub values_merge: ValuesMerge,
    /// `additionalValuesFiles`, which win over all other values.
    pub more_values_files: Vec<PathBuf>,
}

impl ChartJob {
    /// Returns the manifests that Helm prints.
    pub fn render(&self, fetcher: &Fetcher, interrupt: Interrupt) -> Result<Arc<SourceText>> {
        let chart = match &self.location {
            ChartLocation::Folder(folder) => folder.clone(),
            ChartLocation::Remote(request) => fetcher.chart(request)?,
        };
        let text = |text: &str| TemplateArgument::Text(text.to_owned());
        let mut arguments = vec![text("--values=-")];
        let files = self.more_values_files.iter().cloned();
        arguments.extend(files.map(TemplateArgument::ValuesFile));
        arguments.extend(self.flags.iter().map(|flag| text(flag)));
        match self.release.as_str() {
            "" => arguments.extend(["--generate-name", "--"].map(text)),
            release => arguments.extend(["--", release].map(text)),
        }
        let stdin = self.values(&chart)?;
        arguments.push(TemplateArgument::Chart(chart));

        let helm = &self.helm.process(Vec::new(), Path::new("."));
        let finished = fetcher.render(
            &TemplateCall {
                helm,
                arguments,
                stdin,
            },
            interrupt,
        )?;
        helm.check_success(&finished)?;
        Ok(helm::decode_output("helm", finished.stdout)?)
    }

    /// The values file, combined with the inline values.
    fn values(&self, chart: &Path) -> Result<Vec<u8>> {
        let own_file = Some(chart.join("values.yaml")).filter(|file| file.exists());
        let file = self.values_file.clone().or(own_file);
        let inline = self.inline_values.value();
        if !inline.has_children() {
            return file.map_or(Ok(Vec::new()), |file| read::bytes(&file));
        }
        let mut from_file = Node::empty_map();
        if let Some(file) = file.filter(|_| self.values_merge != ValuesMerge::Replace) {
            let documents = krm_yaml::parse(&read::text(&file)?)?;
            if let Some(first) = documents.iter().find(|document| document.root().exists()) {
                from_file = scalars::of_resource(first.root());
            }
        }
        let values = match self.values_merge {
            ValuesMerge::Override => merged(from_file.value(), inline)?,
            ValuesMerge::Merge => merged(inline, from_file.value())?,
            ValuesMerge::Replace => inline.to_node(),
        };
        Ok(write::portable_yaml(values.value()).into_bytes())
    }
}

/// Merges values as kustomize does. Lists are replaced. A null in `winner` removes its key, so Helm
/// never sees the null, and the chart's default holds. A key without a value is dropped too.
fn merged(loser: Value<'_>, winner: Value<'_>) -> Result<Node> {
    let shape = |value: Value<'_>| (value.is_map(), value.is_seq());
    if !loser.is_unset() && !winner.is_unset() && shape(loser) != shape(winner) {
        let message = format!(
            "this is {}, but the chart's other values have {} here; kustomize cannot merge them, \
            so make them agree or set `valuesMerge: replace`",
            winner.kind(),
            loser.kind()
        );
        return Err(Error::at(winner, message));
    }
    if !loser.is_map() && !winner.is_map() {
        return Ok(if winner.exists() { winner } else { loser }.to_node());
    }
    let mut map = Node::empty_map();
    let only_in_winner = winner.entries().filter(|(key, _)| !loser.get(key).exists());
    for (key, _) in loser.entries().chain(only_in_winner) {
        let (losing, winning) = (loser.get(key), winner.get(key));
        let is_dropped = if winning.exists() {
            winning.is_unset()
        } else {
            losing.is_unset() && losing.raw_text().is_empty()
        };
        if !is_dropped {
            map.insert(key, merged(losing, winning)?);
        }
    }
    Ok(map)
}
