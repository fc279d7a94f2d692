//! The `configMap` and `secret` sources, which generate one resource from files and literals.
//!
//! They are the counterpart of kustomize's generators, but add no hash to the name. Both take the
//! same keys, except that only a Secret has a `type`:
//!
//! ```yaml
//! configMap: {name: app, files: [nginx.conf], envs: [app.env], literals: [MODE=prod]}
//! ```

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
    /// The name of the ConfigMap or Secret.
    name: ResourceName,
    /// Its namespace. By default it has none, until a later `namespace` step gives it one.
    namespace: Option<NamespaceName>,
    /// Files or globs, whose names become the keys, or entries of the form `KEY=FILE`.
    #[serde(default)]
    files: OneOrMany<Located<String>>,
    /// Files of `KEY=VALUE` lines. A line of just `KEY` is an empty value.
    #[serde(default)]
    envs: OneOrMany<Located<String>>,
    /// Entries of the form `KEY=VALUE`.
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
    /// The folder of the config, which the file names are relative to.
    folder: String,
    /// Whether `merge: true` merges the keys into an existing resource. If so, the generated
    /// resource need not be valid on its own.
    is_merged: bool,
}

/// An item of `files`: `KEY=FILE`, or only a file or glob.
struct KeyedFile<'a> {
    /// `None` if each file's name is its key.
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
    let is_merged = config.map.get("merge").as_bool() == Some(true);
    let config: GeneratorConfig = setup.read(config.body)?;
    if let (GeneratedKind::ConfigMap, Some(secret_type)) = (kind, &config.r#type) {
        return Err(secret_type.error("only a Secret has a `type`"));
    }
    Ok(Box::new(GeneratorSource {
        kind,
        config,
        folder: setup.folder.to_owned(),
        is_merged,
    }))
}

/// One key and value of the generated resource's data.
struct DataItem {
    key: String,
    /// Whether messages may quote the key. False for a line of an env file that may really be part
    /// of a multi-line value, which could be secret.
    may_show_key: bool,
    bytes: Vec<u8>,
    /// Where the key was given, in the config or in an env file.
    position: Option<Position>,
}

/// Parses `KEY=VALUE`, and removes one pair of quotes around the value.
fn parse_literal(literal: &Located<String>) -> Result<DataItem> {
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

    /// Collects all data: first from `envs`, then from `literals`, then from `files`.
    fn items(&self, sandbox: &Sandbox, sink: &Sink) -> Result<Vec<DataItem>> {
        let mut items = Vec::new();
        for file in self.config.envs.iter() {
            let source = sandbox
                .text(&names::join(&self.folder, file))
                .map_err(|error| file.locate(error))?;
            items.extend(self.items_in_env_file(&source, sink)?);
        }
        for literal in self.config.literals.iter() {
            items.push(parse_literal(literal)?);
        }
        for entry in self.config.files.iter() {
            let file_items = self.items_of_files(entry, sandbox);
            items.extend(file_items.map_err(|error| entry.locate(error))?);
        }
        Ok(items)
    }

    /// Reads the files that one item of `files` matches.
    fn items_of_files(&self, entry: &Located<String>, sandbox: &Sandbox) -> Result<Vec<DataItem>> {
        let KeyedFile { key, pattern } = KeyedFile::parse(entry);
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
                position: entry.position.clone(),
            });
        }
        Ok(items)
    }

    /// Builds the resource's `apiVersion`, `kind`, `metadata` and, for a Secret, `type`.
    fn resource_without_data(&self) -> Node {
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

/// Validates `data`: its size, and the keys that a Secret's type requires. Errors in other fields
/// are ignored, since a later step may add what is missing.
fn check_data(resource: &Resource) -> Result<()> {
    let catalog = Catalog::new([], KubeVersion::NEWEST);
    let mut errors = Validator::new(&catalog).errors(resource.object());
    errors.retain(|error| error.field.starts_with(&["data".into()]));
    Error::if_any(
        errors
            .iter()
            .map(|error| resource.validation_diagnostic(Severity::Error, error))
            .collect(),
    )
}

impl ResourceSource for GeneratorSource {
    fn load(&self, environment: &Environment<'_>, sink: &mut Sink) -> Result<Vec<Resource>> {
        let generated = self.generate(environment.sandbox, sink);
        // The error may point into a file of secret values, whose lines must not be shown.
        if let (GeneratedKind::Secret, Err(error)) = (self.kind, &generated) {
            secrets::note_files_of(error, sink);
        }
        generated
    }
}

impl GeneratorSource {
    /// Builds the resource. A Secret's values are base64-encoded, and a ConfigMap's values go into
    /// `binaryData` if they are not UTF-8.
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
            // The message omits the key, because in a malformed line it may be part of a secret
            // value.
            if !(DATA_KEY.is_valid)(&key) {
                return Err(Error::new(format!("this {}", DATA_KEY.complaint())).or_at(position));
            }
            if data.value().get(&key).exists() || binary_data.value().get(&key).exists() {
                return Err(Error::new(env_file::repeated_key(&key, may_show_key)).or_at(position));
            }
            match (self.kind, std::str::from_utf8(&bytes)) {
                (GeneratedKind::Secret, _) => {
                    data.insert(&key, Node::string(base64::encode(&bytes)));
                }
                (GeneratedKind::ConfigMap, Ok(text)) => data.insert(&key, Node::string(text)),
                (GeneratedKind::ConfigMap, Err(_)) => {
                    binary_data.insert(&key, Node::string(base64::encode(&bytes)));
                }
            }
        }
        let mut root = self.resource_without_data();
        for (field, map) in [("data", data), ("binaryData", binary_data)] {
            if map.value().has_children() {
                root.insert(field, map);
            }
        }
        let resources = vec![Resource::generated(root).by(ResourceAuthor::Config)];
        secrets::note_new(&resources, sink);
        if !self.is_merged {
            check_data(&resources[0])?;
        }
        Ok(resources)
    }
}
