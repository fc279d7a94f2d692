//! The KRM function protocol: a ResourceList in, and the same one out with new items and `results`.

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

const VERSIONS: [&str; 3] = [
    "config.kubernetes.io/v1",
    "config.kubernetes.io/v1beta1",
    "config.kubernetes.io/v1alpha1",
];

/// The ResourceList among an input's documents, if it is the only one with content.
pub fn find(documents: &[Document]) -> Option<&Document> {
    let mut with_content = documents.iter().filter(|document| document.root().exists());
    let first = with_content.next()?;
    (lists::is_resource_list(first.root()) && with_content.next().is_none()).then_some(first)
}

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

/// The items of a request, as files that a config can name.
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

/// The request with the stream as its items.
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
    // A comment or a stray document from an added file is no item.
    resources.retain(|resource| resource.role != ObjectRole::PassThrough || resource.is_item());
    if format_of(request, format) == OutputFormat::Json {
        write::check_numbers(resources.iter().copied())?;
    }
    Ok(container::with_items(
        request.root(),
        write::as_items(&resources),
    ))
}

/// Tells the host where each sliced resource goes, and numbers the resources of every file that
/// gains one.
fn with_file_annotations(mut resources: Vec<Resource>) -> Result<Vec<Resource>> {
    resources.retain(|resource| !resource.is_blank());
    if let Some(last) = resources
        .last_mut()
        .filter(|last| layout::is_new_kustomization(last))
    {
        // A host needs a name for every item, and must not send this one to a cluster.
        last.sliced = Some(Box::new(FileName::new(layout::KUSTOMIZATION)));
        last.set_text(&Path::of(&["metadata", "name"]), "kustomization")?;
        last.set_text(&annotations::path(annotations::LOCAL_CONFIG), "true")?;
    }

    let orchestrator_file =
        |resource: &Resource| annotations::first(resource.root(), PATH).map(str::to_owned);
    let mut gaining = HashSet::new();
    for resource in resources
        .iter()
        .filter(|resource| resource.sliced.is_some())
    {
        if orchestrator_file(resource).as_deref() != Some(resource.file().as_str()) {
            gaining.insert(resource.file().as_str().to_owned());
        }
    }
    let mut counts: HashMap<String, usize> = HashMap::new();
    for resource in &mut resources {
        let file = resource.file().as_str().to_owned();
        if !gaining.contains(&file)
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

fn format_of(request: &Document, wanted: Option<OutputFormat>) -> OutputFormat {
    wanted.unwrap_or(if request.is_json() {
        OutputFormat::Json
    } else {
        OutputFormat::Yaml
    })
}

/// The text of a reply: `root`, with the messages added to its `results`.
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

/// A request for another function.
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
