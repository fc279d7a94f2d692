//! Runs a function or an exec plugin as a generator, a transformer or a validator.
//!
//! Each resource that is sent carries its index in an annotation. So it is recognised in the reply
//! even if it was renamed, and keeps its comments, and its earlier names for references and patches.

use std::collections::{HashMap, HashSet};

use krm_kube::annotations::{self, KUSTOMIZE_ID, LOCAL_CONFIG, PREVIOUS_NAMES};
use krm_yaml::{Node, SourceText, Value, write};

use super::generated::GeneratedResource;
use super::id::KustomizeId;
use super::plugin_programs::{PluginProgram, PluginProtocol};
use super::resources::check_identity;
use super::scalars;
use super::tracking::Tracking;
use super::transformers::Transformer;
use super::workspace::{Workspace, step_record};
use crate::diagnostic::{Result, Severity};
use crate::stream::{Resource, ResourceId, resource_list, results, secrets};

/// The annotation that tells the items of a request apart: the current key, then the legacy key.
const ITEM_ID: [&str; 2] = ["internal.config.kubernetes.io/id", "config.k8s.io/id"];

pub struct ExternalPlugin {
    pub config: Resource,
    pub program: PluginProgram,
    /// A validator need not print the resources again.
    pub is_validator: bool,
}

impl ExternalPlugin {
    /// The config as a function gets it. The annotation keeps it out of the output, should the
    /// function return it.
    fn function_config(&self) -> Result<Resource> {
        let mut config = self.config.clone();
        config.set_text(&annotations::path(LOCAL_CONFIG), "true")?;
        Ok(config)
    }

    /// Sends `items` to the program, and returns the resources of its reply. `None` if it printed
    /// nothing at all.
    fn call(
        &self,
        items: Vec<Node>,
        workspace: &mut Workspace<'_>,
    ) -> Result<Option<Vec<Resource>>> {
        let process = &self.program.process;
        let request = match self.program.protocol {
            PluginProtocol::ResourceList => {
                resource_list::request(items, Some(&self.function_config()?.root().to_node()))
            }
            PluginProtocol::YamlStream => {
                let texts: Vec<_> = items
                    .iter()
                    .map(|item| write::portable_yaml(item.value()))
                    .collect();
                texts.join("---\n")
            }
        };
        let mut finished = process.run(request.into_bytes(), workspace.options.interrupt)?;
        let stdout = std::mem::take(&mut finished.stdout);
        let is_silent = stdout.trim_ascii().is_empty();
        let documents = SourceText::decode(format!("(output of {})", process.name()), stdout)
            .and_then(|text| krm_yaml::parse(&text));
        let roots = documents.iter().flatten().map(|document| document.root());
        let roots: Vec<_> = roots.filter(|root| root.has_children()).collect();
        let resources: Vec<_> = roots
            .iter()
            .flat_map(|&root| {
                if is_list(root) {
                    root.get("items").items().collect()
                } else {
                    vec![root]
                }
            })
            .map(|root| Resource::generated(scalars::of_resource(root)))
            .collect();
        // The program's messages may quote the Secrets that it made.
        secrets::note_values(&resources, workspace.sink);

        for result in roots
            .iter()
            .filter(|root| is_list(**root))
            .flat_map(|list| list.get("results").items())
        {
            let mut report = results::to_diagnostic(result, self.config.identity().kind());
            // As for kustomize, only the exit code decides whether the function has failed.
            if finished.status.success() && report.severity == Severity::Error {
                report.severity = Severity::Warning;
            }
            workspace
                .sink
                .report(report.at(self.config.root().position()));
        }
        process.check_success(&finished)?;
        process.report_notes(&finished, workspace.sink);
        if let Err(error) = &documents {
            return Err(error.clone().into());
        }
        resources.iter().try_for_each(check_identity)?;
        Ok((!is_silent).then_some(resources))
    }

    pub fn generate(&self, workspace: &mut Workspace<'_>) -> Result<Vec<GeneratedResource>> {
        // kustomize gives a function its own config as the only item.
        let items = match self.program.protocol {
            PluginProtocol::ResourceList => vec![self.function_config()?.root().to_node()],
            PluginProtocol::YamlStream => Vec::new(),
        };
        let mut resources = self.call(items, workspace)?.unwrap_or_default();
        resources.retain(|resource| {
            resource.identity() != self.config.identity()
                || !annotations::of(resource.root()).get(LOCAL_CONFIG).exists()
        });
        resources.iter().map(GeneratedResource::of_plugin).collect()
    }
}

fn is_list(root: Value<'_>) -> bool {
    root.get("kind").raw_text().ends_with("List") && root.get("items").exists()
}

/// A resource as the item at `index` of a request, with the annotations that kustomize adds.
fn item(id: ResourceId, index: usize, workspace: &Workspace<'_>) -> Result<Node> {
    let mut item = workspace.with_previous_names(id)?;
    let KustomizeId { name, gvk, .. } = workspace.id(id);
    let fields = [
        ("group", gvk.group),
        ("kind", gvk.kind),
        ("name", name),
        ("namespace", workspace.stream[id].identity().namespace()),
        ("version", gvk.version),
    ];
    let given = fields.into_iter().filter(|(_, text)| !text.is_empty());
    let kustomize_id = Node::map(given.map(|(key, text)| (key, Node::string(text))));
    item.set_text(
        &annotations::path(KUSTOMIZE_ID),
        &write::yaml(kustomize_id.value()),
    )?;
    for key in annotations::INDEX {
        item.set_text(&annotations::path(key), &index.to_string())?;
    }
    for key in ITEM_ID {
        item.set_text(&annotations::path(key), &(index + 1).to_string())?;
    }
    Ok(item.root().to_node())
}

/// A resource of the reply without the annotations of [`item`].
fn without_added_annotations(resource: &Resource) -> Node {
    annotations::without(resource.root(), |key| {
        [KUSTOMIZE_ID, PREVIOUS_NAMES].contains(&key)
            || [ITEM_ID, annotations::INDEX]
                .iter()
                .any(|keys| keys.contains(&key))
    })
}

/// For each resource of the reply, the one of `sent` that it is a version of. One with the same id
/// comes first, as a function may copy an item's annotations to a new resource.
fn originals(
    reply: &[Resource],
    sent: &[ResourceId],
    workspace: &Workspace<'_>,
) -> Vec<Option<ResourceId>> {
    let mut by_id: HashMap<_, _> = sent.iter().map(|&id| (workspace.id(id), id)).collect();
    let mut originals: Vec<_> = reply
        .iter()
        .map(|new| by_id.remove(&workspace.id_of(new.identity())))
        .collect();
    let mut unclaimed: HashSet<_> = by_id.into_values().collect();
    for (new, original) in reply
        .iter()
        .zip(&mut originals)
        .filter(|(_, original)| original.is_none())
    {
        let number =
            annotations::first(new.root(), ITEM_ID).and_then(|text| text.parse::<usize>().ok());
        let id = number.and_then(|number| sent.get(number.checked_sub(1)?));
        *original = id.and_then(|id| unclaimed.take(id));
    }
    originals
}

impl Transformer for ExternalPlugin {
    fn apply(&self, ids: &mut Vec<ResourceId>, workspace: &mut Workspace<'_>) -> Result<()> {
        let record = step_record(self.config.identity().kind(), self.config.root());
        workspace.step(record, |workspace| {
            let items = ids.iter().enumerate().map(|(index, &id)| item(id, index, workspace));
            let Some(reply) = self.call(items.collect::<Result<_>>()?, workspace)? else {
                if self.is_validator || ids.is_empty() {
                    return Ok(());
                }
                return Err(self.program.process.error(
                    "printed nothing, which would drop every resource; a transformer must print them",
                    "",
                ));
            };
            // As in kustomize, a resource that keeps its id keeps its place. The others go last.
            let (mut in_place, mut appended) = (HashSet::new(), Vec::new());
            for (new, original) in reply.iter().zip(originals(&reply, ids, workspace)) {
                let root = without_added_annotations(new);
                let Some(id) = original else {
                    appended.push(workspace.add(new.with_root(root), Tracking::default())?);
                    continue;
                };
                if workspace.id(id) == workspace.id_of(new.identity()) {
                    in_place.insert(id);
                } else {
                    appended.push(id);
                }
                workspace.tracking_mut(id).mark_reserialised();
                workspace.set(id, &[], &root)?;
            }
            let kept: HashSet<_> = in_place.iter().chain(&appended).copied().collect();
            for &id in ids.iter().filter(|id| !kept.contains(id)) {
                workspace.stream.remove(id);
            }
            ids.retain(|id| in_place.contains(id));
            ids.extend(appended);
            workspace.stream.reorder(ids);
            Ok(workspace.check_unique(ids)?)
        })
    }
}
