//! The `exec` step: another KRM function.

use std::collections::HashMap;

use krm_kube::annotations::{self, PATH};
use krm_kube::{Identity, ObjectRole};
use krm_yaml::Value;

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
        for (item, partner) in items.into_iter().zip(pairing.partners) {
            let Some(id) = partner.map(|index| selected[index]) else {
                stream.add(self.unmarked(item, None)?);
                continue;
            };
            let new = self.unmarked(item, Some(&stream[id]))?;
            stream.set(id, &[], &new.root().to_node())?;
            if let Some(file) = new.sliced {
                stream.assign_file(id, file.as_str().to_owned());
            }
        }
        for (&id, is_answered) in selected.iter().zip(pairing.is_answered) {
            if !is_answered {
                stream.remove(id);
            }
        }
        Ok(())
    }
}

impl ExecStep {
    /// The item as a resource, without what it was given only to be sent.
    fn unmarked(&self, item: Value<'_>, sent: Option<&Resource>) -> Result<Resource> {
        let process = &self.function.process;
        let mut resource = Resource::generated(annotations::without(item, function::is_mark));
        if resource.role == ObjectRole::PassThrough {
            return Err(process.error(
                "answered with an item that lacks `apiVersion`, `kind` or `metadata`",
                "",
            ));
        }
        let mut files = PATH
            .iter()
            .filter_map(|key| annotations::of(item).get(key).text());
        if let Some(file) = files.find(|file| sent.is_none_or(|sent| sent.file().as_str() != *file))
        {
            if let Some(fault) = names::problem(file) {
                return Err(process.error(
                    &format!(
                        "gave {} the file `{file}`, but {fault}",
                        resource.identity()
                    ),
                    "",
                ));
            }
            resource.sliced = Some(Box::new(FileName::new(file)));
        }
        if let Some(sent) = sent {
            restore(&mut resource, sent)?;
        }
        Ok(resource)
    }
}

/// Gives a resource back what sending it has hidden.
fn restore(resource: &mut Resource, sent: &Resource) -> Result<()> {
    let before = annotations::of(sent.root());
    for (key, value) in before.entries().filter(|(key, _)| function::is_mark(key)) {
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

/// Which item of a reply continues which resource of the request.
struct ReplyPairing {
    /// For each item, an index into the selection.
    partners: Vec<Option<usize>>,
    /// For each selected resource.
    is_answered: Vec<bool>,
}

impl ReplyPairing {
    fn new(items: &[Value<'_>], stream: &Stream, selected: &[ResourceId]) -> Self {
        let key_of_sent = |index: usize| stream[selected[index]].identity().key();
        let by_key: HashMap<_, _> = (0..selected.len())
            .rev()
            .map(|index| (key_of_sent(index), index))
            .collect();
        let identities: Vec<_> = items.iter().map(|item| Identity::of(*item)).collect();
        let by_mark = |item: usize| {
            let index = annotations::of(items[item]).get(ID).text()?.parse().ok()?;
            (index < selected.len()).then_some(index)
        };

        let mut pairing = Self {
            partners: vec![None; items.len()],
            is_answered: vec![false; selected.len()],
        };
        // A function may copy an item, mark and all, so an item that also kept its identity has the
        // first claim.
        pairing.pair(|item| {
            by_mark(item).filter(|&index| key_of_sent(index) == identities[item].key())
        });
        pairing.pair(by_mark);
        pairing.pair(|item| by_key.get(&identities[item].key()).copied());
        pairing
    }

    fn pair(&mut self, claim_of: impl Fn(usize) -> Option<usize>) {
        for (item, partner) in self.partners.iter_mut().enumerate() {
            if partner.is_none()
                && let Some(index) = claim_of(item)
                && !self.is_answered[index]
            {
                *partner = Some(index);
                self.is_answered[index] = true;
            }
        }
    }
}
