//! The `exec` step, which pipes the selected resources through an external KRM function.
//!
//! `shared/function.rs` runs the program. This module merges its reply into the stream. Each item
//! of the reply is paired with the resource that it came from, so that only values that really
//! changed are rewritten, however the function formats its output. Unpaired items are added, and
//! resources that are missing from the reply are removed.

use std::collections::HashMap;

use krm_kube::annotations::{self, PATH};
use krm_kube::{Identity, ObjectRole};
use krm_yaml::{Segment, Value};

use super::computed_key::{ComputedKey, key_at};
use super::shared::function::{self, Exec, ExecFunction, Expect, ID};
use super::step::{Build, Run, StepConfig, StreamStep};
use crate::diagnostic::Result;
use crate::fs::names;
use crate::sources::{Declarer, SourceType, Usage};
use crate::stream::{FileName, Resource, ResourceId, Stream};

struct ExecStep {
    function: ExecFunction,
}

impl StepConfig for Exec {
    fn computed_key(path: &[Segment], _: Value<'_>) -> ComputedKey {
        match key_at(path, 0) {
            "config" => ComputedKey::Anything,
            _ => ComputedKey::FILE_OR_PROGRAM,
        }
    }

    fn declare(body: Value<'_>, _: &[SourceType], declarer: &mut Declarer<'_>) {
        declarer.declare(body.get("command"), Usage::Argument);
    }

    fn build(self, build: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        Ok(Box::new(ExecStep {
            function: ExecFunction::new(self, &build.setup)?,
        }))
    }
}

impl StreamStep for ExecStep {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        let reply = self.function.call(stream, selected, Expect::Items, run)?;
        let items: Vec<_> = reply.value().items().collect();
        let pairing = ReplyPairing::new(&items, stream, selected);
        for (item, sent_index) in items.into_iter().zip(pairing.sent_indexes) {
            let Some(id) = sent_index.map(|index| selected[index]) else {
                stream.add(self.resource_from_reply(item, None)?);
                continue;
            };
            let new = self.resource_from_reply(item, Some(&stream[id]))?;
            stream.set(id, &[], &new.root().to_node())?;
            if let Some(file) = new.sliced {
                stream.assign_file(id, file.as_str().to_owned());
            }
        }
        for (&id, is_in_reply) in selected.iter().zip(pairing.is_in_reply) {
            if !is_in_reply {
                stream.remove(id);
            }
        }
        Ok(())
    }
}

impl ExecStep {
    /// Turns an item of the reply into a resource, without the tracking annotations that were added
    /// for the request. `sent` is the resource that the item came from, or `None` for a new item.
    fn resource_from_reply(&self, item: Value<'_>, sent: Option<&Resource>) -> Result<Resource> {
        let process = &self.function.process;
        let mut resource =
            Resource::generated(annotations::without(item, function::is_tracking_annotation));
        if resource.role == ObjectRole::PassThrough {
            return Err(process.error(
                "answered with an item that lacks `apiVersion`, `kind` or `metadata`",
                "",
            ));
        }
        // A function moves a resource to another file by changing a path annotation.
        let mut files = PATH
            .iter()
            .filter_map(|key| annotations::of(item).get(key).text());
        if let Some(file) = files.find(|file| sent.is_none_or(|sent| sent.file().as_str() != *file))
        {
            if let Some(problem) = names::problem(file) {
                return Err(process.error(
                    &format!(
                        "gave {} the file `{file}`, but {problem}",
                        resource.identity()
                    ),
                    "",
                ));
            }
            resource.sliced = Some(Box::new(FileName::new(file)));
        }
        if let Some(sent) = sent {
            restore_hidden_fields(&mut resource, sent)?;
        }
        Ok(resource)
    }
}

/// Undoes the side effects of sending a resource. Restores the tracking annotations that it had of
/// its own and an empty `annotations` field, and removes an `apiVersion` and `kind` that it only
/// inherited from its List.
fn restore_hidden_fields(resource: &mut Resource, sent: &Resource) -> Result<()> {
    let before = annotations::of(sent.root());
    for (key, value) in before
        .entries()
        .filter(|(key, _)| function::is_tracking_annotation(key))
    {
        resource.set(&annotations::path(key), &value.to_node())?;
    }
    if before.exists() && !before.has_children() && !annotations::of(resource.root()).exists() {
        resource.set(&annotations::map_path(), &before.to_node())?;
    }
    let (old, new) = (sent.identity(), resource.identity());
    if sent.has_type_from_list()
        && old.kind() == new.kind()
        && old.api_version() == new.api_version()
    {
        resource.remove(&["apiVersion".into()]);
        resource.remove(&["kind".into()]);
    }
    Ok(())
}

/// Pairs each item of a function's reply with the resource of the request that it came from.
struct ReplyPairing {
    /// For each item of the reply, the index of its resource in `selected`, or `None` if it is new.
    sent_indexes: Vec<Option<usize>>,
    /// For each selected resource, whether the reply still contains it.
    is_in_reply: Vec<bool>,
}

impl ReplyPairing {
    fn new(items: &[Value<'_>], stream: &Stream, selected: &[ResourceId]) -> Self {
        let key_of_sent = |index: usize| stream[selected[index]].identity().key();
        let by_key: HashMap<_, _> = (0..selected.len())
            .rev()
            .map(|index| (key_of_sent(index), index))
            .collect();
        let identities: Vec<_> = items.iter().map(|item| Identity::of(*item)).collect();
        let by_id_annotation = |item: usize| {
            let index = annotations::of(items[item]).get(ID).text()?.parse().ok()?;
            (index < selected.len()).then_some(index)
        };

        let mut pairing = Self {
            sent_indexes: vec![None; items.len()],
            is_in_reply: vec![false; selected.len()],
        };
        // A function may copy an item along with its ID annotation. So pair first by ID and
        // identity together, then by ID alone, and last by identity alone.
        pairing.pair(|item| {
            by_id_annotation(item).filter(|&index| key_of_sent(index) == identities[item].key())
        });
        pairing.pair(by_id_annotation);
        pairing.pair(|item| by_key.get(&identities[item].key()).copied());
        pairing
    }

    /// Pairs each unpaired item with the resource that `candidate_for` proposes, if that is still
    /// free.
    fn pair(&mut self, candidate_for: impl Fn(usize) -> Option<usize>) {
        for (item, sent_index) in self.sent_indexes.iter_mut().enumerate() {
            if sent_index.is_none()
                && let Some(index) = candidate_for(item)
                && !self.is_in_reply[index]
            {
                *sent_index = Some(index);
                self.is_in_reply[index] = true;
            }
        }
    }
}
