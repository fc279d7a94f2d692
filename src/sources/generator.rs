//! The sources `configMap` and `secret`, which differ only in the kind that they make.

use std::sync::Arc;

use krm_kube::env_file::{self, LineRole};
use krm_kube::names::DATA_KEY;
use krm_kube::validation::Validator;
use krm_kube::{Catalog, KubeVersion, base64};
use krm_yaml::{Node, Position, SourceText, Value};
use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;

use super::inputs::{Declarer, Usage, one_or_many};
use super::setup::{Environment, Setup};
use super::source::{ResourceSource, SourceConfig, SourceType};
use crate::config::names::{NamespaceName, ResourceName};
use crate::config::{Located, OneOrMany};
use crate::diagnostic::{Error, Result, Severity, Sink};
use crate::fs::{Sandbox, names};
use crate::stream::{Resource, ResourceAuthor, secrets};

pub const CONFIG_MAP: SourceType = SourceType {
    key: "configMap",
    beside: &[],
    declare,
    build: |config, setup| build(GeneratedKind::ConfigMap, config, setup),
    schema: SchemaGenerator::subschema_for::<GeneratorConfig>,
};

pub const SECRET: SourceType = SourceType {
    key: "secret",
    build: |config, setup| build(GeneratedKind::Secret, config, setup),
    ..CONFIG_MAP
};

/// A ConfigMap or Secret made from files and literals. Its name gets no hash; see the `checksum`
/// step.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Generator")]
struct GeneratorConfig {
    /// Its name.
    name: ResourceName,
    /// Its namespace.
    namespace: Option<NamespaceName>,
    /// `FILE` or `GLOB`, where a file's name is its key, or `KEY=FILE`.
    #[serde(default)]
    files: OneOrMany<Located<String>>,
    /// Files of `KEY=VALUE` lines. A line of just `KEY` is an empty value.
    #[serde(default)]
    envs: OneOrMany<Located<String>>,
    /// `KEY=VALUE`.
    #[serde(default)]
    literals: OneOrMany<Located<String>>,
    /// A Secret's type. Default: Opaque.
    r#type: Option<Located<String>>,
}

#[derive(Clone, Copy, PartialEq)]
enum GeneratedKind {
    ConfigMap,
    Secret,
}

struct GeneratorSource {
    kind: GeneratedKind,
    config: GeneratorConfig,
    folder: String,
    /// Whether its keys join another's, so that it need not be valid alone.
    is_part: bool,
}

/// An item of `files`.
struct KeyedFile<'a> {
    /// None for the file's name.
    key: Option<&'a str>,
    pattern: &'a str,
}

impl<'a> KeyedFile<'a> {
    fn parse(text: &'a str) -> Self {
        match text.split_once('=') {
            Some((key, pattern)) => Self {
                key: Some(key),
                pattern,
            },
            None => Self {
                key: None,
                pattern: text,
            },
        }
    }
}

fn declare(body: Value<'_>, declarer: &mut Declarer<'_>) {
    declarer.declare(body.get("envs"), Usage::Content);
    for item in one_or_many(body.get("files")) {
        if let Some(text) = item.text() {
            declarer.declare_name(
                KeyedFile::parse(text).pattern,
                Usage::Content,
                item.position(),
            );
        }
    }
}

fn build(
    kind: GeneratedKind,
    config: SourceConfig<'_>,
    setup: &Setup<'_>,
) -> Result<Box<dyn ResourceSource>> {
    let is_part = config.map.get("merge").as_bool() == Some(true);
    let config: GeneratorConfig = setup.read(config.body)?;
    if let (GeneratedKind::ConfigMap, Some(secret_type)) = (kind, &config.r#type) {
        return Err(secret_type.error("only a Secret has a `type`"));
    }
    Ok(Box::new(GeneratorSource {
        kind,
        config,
        folder: setup.folder.to_owned(),
        is_part,
    }))
}

/// One key of the data, and where it was given.
struct DataItem {
    key: String,
    /// False for a line of an env file that may be part of a value.
    may_show_key: bool,
    bytes: Vec<u8>,
    position: Option<Position>,
}

fn item_of_literal(literal: &Located<String>) -> Result<DataItem> {
    let (key, value) = literal
        .split_once('=')
        .ok_or_else(|| literal.error("expected KEY=VALUE"))?;
    let unquoted = ['"', '\'']
        .iter()
        .find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote));
    Ok(DataItem {
        key: key.to_owned(),
        may_show_key: true,
        bytes: unquoted.unwrap_or(value).into(),
        position: literal.position.clone(),
    })
}

impl GeneratorSource {
    fn items_in_env_file(&self, source: &Arc<SourceText>, sink: &Sink) -> Result<Vec<DataItem>> {
        let lines = env_file::lines(&source.text);
        if self.kind == GeneratedKind::Secret {
            secrets::note_env_file(&source.name, &lines, sink);
        }
        let mut items = Vec::new();
        for line in lines {
            let position = Some(Position {
                source: source.clone(),
                offset: line.offset,
            });
            if line.role == LineRole::StartOfLongValue {
                return Err(Error::new(env_file::LONG_VALUE_ADVICE).or_at(position));
            }
            let (key, value) = match line.value {
                Some(value) => (line.key, value),
                None => (line.key.trim_end(), ""),
            };
            items.push(DataItem {
                key: key.to_owned(),
                may_show_key: line.role == LineRole::Variable,
                bytes: value.into(),
                position,
            });
        }
        Ok(items)
    }

    fn items(&self, sandbox: &Sandbox, sink: &Sink) -> Result<Vec<DataItem>> {
        let mut items = Vec::new();
        for file in self.config.envs.iter() {
            let source = sandbox
                .text(&names::join(&self.folder, file))
                .map_err(|error| file.locate(error))?;
            items.extend(self.items_in_env_file(&source, sink)?);
        }
        for literal in self.config.literals.iter() {
            items.push(item_of_literal(literal)?);
        }
        for written in self.config.files.iter() {
            let of_files = self.items_of_files(written, sandbox);
            items.extend(of_files.map_err(|error| written.locate(error))?);
        }
        Ok(items)
    }

    fn items_of_files(
        &self,
        written: &Located<String>,
        sandbox: &Sandbox,
    ) -> Result<Vec<DataItem>> {
        let KeyedFile { key, pattern } = KeyedFile::parse(written);
        let files = sandbox.expand(&names::join(&self.folder, pattern))?;
        if key.is_some() && files.len() > 1 {
            return Err(Error::new(format!(
                "a key holds one file, but `{pattern}` matches {}; leave out `KEY=` to name each by its file",
                files.len()
            )));
        }
        let mut items = Vec::new();
        for file in files {
            items.push(DataItem {
                key: key.unwrap_or(names::last_part(&file)).to_owned(),
                may_show_key: true,
                bytes: sandbox.bytes(&file)?,
                position: written.position.clone(),
            });
        }
        Ok(items)
    }

    fn without_data(&self) -> Node {
        let mut metadata = Node::map([("name", Node::string(self.config.name.as_ref()))]);
        if let Some(namespace) = &self.config.namespace {
            metadata.insert("namespace", Node::string(namespace.as_ref()));
        }
        let kind = if self.kind == GeneratedKind::Secret {
            "Secret"
        } else {
            "ConfigMap"
        };
        let mut root = Node::map([
            ("apiVersion", Node::string("v1")),
            ("kind", Node::string(kind)),
            ("metadata", metadata),
        ]);
        if self.kind == GeneratedKind::Secret {
            root.insert(
                "type",
                Node::string(
                    self.config
                        .r#type
                        .as_ref()
                        .map_or("Opaque", |text| text.as_str()),
                ),
            );
        }
        root
    }
}

/// Its size, and the keys that its type needs. What else is missing, a later step may add.
fn check_data(resource: &Resource) -> Result<()> {
    let catalog = Catalog::new([], KubeVersion::NEWEST);
    let mut faults = Validator::new(&catalog).errors(resource.object());
    faults.retain(|fault| fault.field.starts_with(&["data".into()]));
    Error::if_any(
        faults
            .iter()
            .map(|fault| resource.validation_diagnostic(Severity::Error, fault))
            .collect(),
    )
}

impl ResourceSource for GeneratorSource {
    fn load(&self, environment: &Environment<'_>, sink: &mut Sink) -> Result<Vec<Resource>> {
        let generated = self.generate(environment.sandbox, sink);
        if let (GeneratedKind::Secret, Err(error)) = (self.kind, &generated) {
            secrets::note_files_of(error, sink);
        }
        generated
    }
}

impl GeneratorSource {
    fn generate(&self, sandbox: &Sandbox, sink: &Sink) -> Result<Vec<Resource>> {
        let mut data = Node::empty_map();
        let mut binary_data = Node::empty_map();
        for DataItem {
            key,
            may_show_key,
            bytes,
            position,
        } in self.items(sandbox, sink)?
        {
            // The key is not quoted: in a broken line it may be part of a value.
            if !(DATA_KEY.is_valid)(&key) {
                return Err(Error::new(format!("this {}", DATA_KEY.complaint())).or_at(position));
            }
            if data.value().get(&key).exists() || binary_data.value().get(&key).exists() {
                return Err(Error::new(env_file::repeated_key(&key, may_show_key)).or_at(position));
            }
            match (self.kind, std::str::from_utf8(&bytes)) {
                (GeneratedKind::Secret, _) => {
                    data.insert(&key, Node::string(base64::encode(&bytes)))
                }
                (GeneratedKind::ConfigMap, Ok(text)) => data.insert(&key, Node::string(text)),
                (GeneratedKind::ConfigMap, Err(_)) => {
                    binary_data.insert(&key, Node::string(base64::encode(&bytes)));
                }
            }
        }
        let mut root = self.without_data();
        for (field, map) in [("data", data), ("binaryData", binary_data)] {
            if map.value().has_children() {
                root.insert(field, map);
            }
        }
        let resources = vec![Resource::generated(root).by(ResourceAuthor::Config)];
        secrets::note_new(&resources, sink);
        if !self.is_part {
            check_data(&resources[0])?;
        }
        Ok(resources)
    }
}
