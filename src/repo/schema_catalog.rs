//! Reads a catalog of JSON Schemas laid out as `GROUP/KIND_VERSION.json`, for `validate --schemas`.
//!
//! Such catalogs hold thousands of files, so only those for the kinds at hand are read. Each is
//! turned into a CRD, which is what the validator takes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use indexmap::{IndexMap, IndexSet};
use krm_kube::{Catalog, Identity, KubeVersion, Scope, is_built_in};
use krm_yaml::parallel::lock;
use krm_yaml::{Node, Value};

use super::directory;
use crate::diagnostic::{Result, Sink};
use crate::fs;
use crate::stream::Resource;

const KEEPS_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";

#[derive(Default)]
pub struct SchemaCatalog {
    pub folders: Vec<PathBuf>,
    converted: Mutex<HashMap<PathBuf, Node>>,
}

impl SchemaCatalog {
    /// Whether `folder` has a subfolder for an API group with a file named `KIND_VERSION.json`.
    pub fn is_in(folder: &Path) -> bool {
        let mut files = directory::walk(folder, |entry| entry.depth() <= 2);
        files.any(|file| {
            let is_in_group = file.parent().is_some_and(|group| group != folder);
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            is_in_group && name.contains("_v") && fs::names::has_extension(&file, &[".json"])
        })
    }

    /// A CRD without a name for each custom kind among `resources` that the catalog has.
    pub fn crds_for(&self, resources: &[Resource], sink: &mut Sink) -> Vec<Node> {
        let mut versions: IndexMap<_, (&Identity, IndexSet<&str>)> = IndexMap::new();
        let identities = resources.iter().map(Resource::identity);
        for identity in
            identities.filter(|identity| !self.folders.is_empty() && !is_built_in(identity))
        {
            let of_kind = versions
                .entry((identity.group(), identity.kind()))
                .or_insert((identity, IndexSet::new()));
            of_kind.1.insert(identity.version());
        }
        let mut crds = Vec::new();
        for (identity, versions) in versions.into_values() {
            let schemas = versions
                .into_iter()
                .map(|version| Ok((version, self.schema(identity, version)?)));
            match schemas.collect::<Result<Vec<_>>>() {
                Ok(schemas) if schemas.iter().any(|(_, schema)| schema.is_some()) => {
                    crds.push(crd(identity, schemas));
                }
                Ok(_) => {}
                Err(error) => sink.report_error(error),
            }
        }
        crds
    }

    fn schema(&self, identity: &Identity, version: &str) -> Result<Option<Node>> {
        let name = format!(
            "{}/{}_{version}.json",
            identity.group(),
            identity.kind().to_lowercase()
        );
        let mut files = self.folders.iter().map(|folder| folder.join(&name));
        let Some(file) =
            files.rfind(|file| !fs::names::leaves_folder(name.as_ref()) && file.is_file())
        else {
            return Ok(None);
        };
        if let Some(known) = lock(&self.converted).get(&file) {
            return Ok(Some(known.clone()));
        }
        let schema =
            as_open_api(directory::first_in(&krm_yaml::parse(&fs::read::text(&file)?)?).value());
        lock(&self.converted).insert(file, schema.clone());
        Ok(Some(schema))
    }
}

/// A version that the catalog lacks may still be served, so it takes any content.
fn crd(identity: &Identity, schemas: Vec<(&str, Option<Node>)>) -> Node {
    let version = |(name, schema): (&str, Option<Node>)| {
        let schema = schema.unwrap_or_else(|| as_open_api(Value::MISSING));
        Node::map([
            ("name", Node::string(name)),
            ("served", Node::plain("true")),
            ("schema", Node::map([("openAPIV3Schema", schema)])),
        ])
    };
    let is_cluster_scoped = Catalog::new([], KubeVersion::NEWEST).scope(identity) == Scope::Cluster;
    let spec = Node::map([
        ("group", Node::string(identity.group())),
        (
            "names",
            Node::map([("kind", Node::string(identity.kind()))]),
        ),
        (
            "scope",
            Node::string(if is_cluster_scoped {
                "Cluster"
            } else {
                "Namespaced"
            }),
        ),
        ("versions", Node::seq(schemas.into_iter().map(version))),
    ]);
    Node::map([
        ("apiVersion", Node::string("apiextensions.k8s.io/v1")),
        ("kind", Node::string("CustomResourceDefinition")),
        ("spec", spec),
    ])
}

/// Converts a JSON Schema. The main difference is that it allows unknown fields unless it says
/// otherwise, and a CRD's schema does the opposite.
fn as_open_api(schema: Value<'_>) -> Node {
    let mut converted = if schema.is_map() {
        schema.to_node()
    } else {
        Node::empty_map()
    };
    let types: Vec<_> = schema.get("type").items().map(Value::raw_text).collect();
    if schema.get("type").is_seq() {
        converted.remove_key("type");
        converted.insert("nullable", Node::plain("true"));
        if let [only] = types
            .into_iter()
            .filter(|name| *name != "null")
            .collect::<Vec<_>>()[..]
        {
            converted.insert("type", Node::string(only));
        }
    }
    if schema.get("properties").is_map() {
        let properties = schema.get("properties").entries();
        converted.insert(
            "properties",
            Node::map(properties.map(|(key, child)| (key, as_open_api(child)))),
        );
    }
    for key in ["items", "additionalProperties"] {
        converted.remove_key(key);
        if schema.get(key).is_map() {
            converted.insert(key, as_open_api(schema.get(key)));
        }
    }
    let additional = schema.get("additionalProperties");
    let is_object = matches!(converted.value().get("type").raw_text(), "" | "object");
    let is_closed = additional.is_map()
        || (additional.as_bool() == Some(false) && !schema.get("patternProperties").exists());
    if is_object && !is_closed {
        converted.insert(KEEPS_UNKNOWN, Node::plain("true"));
    }
    converted
}
