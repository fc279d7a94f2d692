//! The KRM function protocol. An orchestrator (kustomize or kpt) sends a `ResourceList` with
//! `items` and a `functionConfig`, and gets it back with edited `items` and with messages in
//! `results`.
//!
//! Most of this module checks such a request and builds the reply. [`request`] serves the other
//! direction, when this program calls another KRM function.

use std::collections::{HashMap, HashSet};

use krm_kube::annotations::{self, PATH};
use krm_kube::{ObjectRole, lists};
use krm_yaml::{Document, Node, Path, Value};

use super::origin::FileName;
use super::resource::Resource;
use super::store::Stream;
use super::write::{self, OutputFormat};
use super::{container, layout, results};
use crate::diagnostic::{Error, MaskedDiagnostic, Result};
use crate::fs::Package;

/// The accepted `apiVersion`s of a ResourceList, with the preferred one first.
const VERSIONS: [&str; 3] = [
    "config.kubernetes.io/v1",
    "config.kubernetes.io/v1beta1",
    "config.kubernetes.io/v1alpha1",
];

/// Returns the input's ResourceList, if that is its only non-empty document.
pub fn find(documents: &[Document]) -> Option<&Document> {
    let mut with_content = documents.iter().filter(|document| document.root().exists());
    let first = with_content.next()?;
    (lists::is_resource_list(first.root()) && with_content.next().is_none()).then_some(first)
}

/// Fails if a ResourceList has an unknown `apiVersion`, or `items` that are not a list.
pub fn check(root: Value<'_>) -> Result<()> {
    let version = root.get("apiVersion");
    if !VERSIONS.contains(&version.raw_text()) {
        return Err(Error::at(
            version,
            format!(
                "this version of ResourceList is unknown; use {}",
                VERSIONS[0]
            ),
        ));
    }
    let items = root.get("items");
    if !items.is_seq() && !items.is_unset() {
        return Err(Error::at(
            items,
            format!(
                "the `items` of a ResourceList must be a list, but this is {}",
                items.kind()
            ),
        ));
    }
    Ok(())
}

/// Presents a request's items as files, grouped by their path annotations. A config can then name a
/// file, such as a patch, that the orchestrator has sent as items.
pub struct ItemsAsFiles {
    pub items: Node,
}

impl Package for ItemsAsFiles {
    fn names(&self) -> Vec<String> {
        self.items
            .value()
            .items()
            .filter_map(|item| annotations::first(item, PATH))
            .map(str::to_owned)
            .collect()
    }

    fn text(&self, name: &str) -> Option<String> {
        let mut text = String::new();
        for item in self
            .items
            .value()
            .items()
            .filter(|item| annotations::first(*item, PATH) == Some(name))
        {
            if !text.is_empty() {
                text.push_str("---\n");
            }
            krm_yaml::write::extracted(
                annotations::without(item, annotations::is_orchestrator_annotation).value(),
                &mut text,
            );
        }
        (!text.is_empty()).then_some(text)
    }
}

/// Returns the request with its `items` replaced by the stream's resources. If steps have assigned
/// files, the items' path annotations are updated to match.
pub fn with_items(
    request: &Document,
    stream: &Stream,
    wants_kustomization: bool,
    format: Option<OutputFormat>,
) -> Result<Node> {
    let has_new_files =
        wants_kustomization || stream.resources().any(|resource| resource.sliced.is_some());
    let arranged = if has_new_files {
        Some(with_file_annotations(layout::arrange(
            stream,
            wants_kustomization,
        )?)?)
    } else {
        None
    };
    let mut resources: Vec<_> = match &arranged {
        Some(arranged) => arranged.iter().collect(),
        None => stream.resources().collect(),
    };
    // A comment or other non-resource document from an added file cannot be an item.
    resources.retain(|resource| resource.role != ObjectRole::PassThrough || resource.is_item());
    if format_of(request, format) == OutputFormat::Json {
        write::check_numbers(resources.iter().copied())?;
    }
    Ok(container::with_items(
        request.root(),
        write::as_items(&resources),
    ))
}

/// Sets the annotations that tell the orchestrator which file each sliced resource goes to, and
/// renumbers the resources of every file that gains one.
fn with_file_annotations(mut resources: Vec<Resource>) -> Result<Vec<Resource>> {
    resources.retain(|resource| !resource.is_blank());
    if let Some(last) = resources
        .last_mut()
        .filter(|last| layout::is_new_kustomization(last))
    {
        // The orchestrator needs a name for every item, and must not apply this one to a cluster.
        last.sliced = Some(Box::new(FileName::new(layout::KUSTOMIZATION)));
        last.set_text(&Path::of(&["metadata", "name"]), "kustomization")?;
        last.set_text(&annotations::path(annotations::LOCAL_CONFIG), "true")?;
    }

    let orchestrator_file =
        |resource: &Resource| annotations::first(resource.root(), PATH).map(str::to_owned);
    let mut files_gaining_resources = HashSet::new();
    for resource in resources
        .iter()
        .filter(|resource| resource.sliced.is_some())
    {
        if orchestrator_file(resource).as_deref() != Some(resource.file().as_str()) {
            files_gaining_resources.insert(resource.file().as_str().to_owned());
        }
    }
    let mut counts: HashMap<String, usize> = HashMap::new();
    for resource in &mut resources {
        let file = resource.file().as_str().to_owned();
        if !files_gaining_resources.contains(&file)
            || (resource.sliced.is_none() && orchestrator_file(resource).is_none())
        {
            continue;
        }
        let count = counts.entry(file.clone()).or_default();
        resource.set_orchestrator_file(&file, *count)?;
        *count += 1;
    }
    Ok(resources)
}

/// The format of the reply: the one the user asked for, or else that of the request.
fn format_of(request: &Document, wanted: Option<OutputFormat>) -> OutputFormat {
    wanted.unwrap_or(if request.is_json() {
        OutputFormat::Json
    } else {
        OutputFormat::Yaml
    })
}

/// Serialises the reply `root`, with `messages` appended to the request's `results`. The request's
/// own formatting is kept, unless `format` calls for a conversion.
pub fn reply(
    request: &Document,
    mut root: Node,
    messages: &[MaskedDiagnostic],
    format: Option<OutputFormat>,
) -> String {
    if !messages.is_empty() {
        let earlier = request.root().get("results");
        let all = earlier
            .items()
            .map(Value::to_node)
            .chain(messages.iter().map(results::of_diagnostic));
        root.insert("results", Node::seq(all).in_place_of(earlier));
    }
    match format {
        Some(OutputFormat::Json) if !request.is_json() || !write::is_valid_json(request) => {
            krm_yaml::write::json(root.value())
        }
        Some(OutputFormat::Yaml) if request.is_json() => krm_yaml::write::yaml(root.value()),
        _ => {
            let mut text = String::with_capacity(request.text().len() / 8 * 9);
            if request.source.has_bom && format != Some(OutputFormat::Json) {
                text.push('\u{feff}');
            }
            krm_yaml::write::document(request, root.value(), &mut text);
            text
        }
    }
}

/// Serialises a ResourceList to send to another KRM function, with `config` as `functionConfig`.
pub fn request(items: Vec<Node>, config: Option<&Node>) -> String {
    let mut root = Node::map([
        ("apiVersion", Node::string(VERSIONS[0])),
        ("kind", Node::string("ResourceList")),
        ("items", Node::seq(items)),
    ]);
    if let Some(config) = config {
        root.insert("functionConfig", config.clone());
    }
    krm_yaml::write::portable_yaml(root.value())
}
