//! Builds the ConfigMaps and Secrets of `configMapGenerator` and `secretGenerator` from their
//! `literals`, `files` and `envs`.
//!
//! `layers` calls this for a kustomization's own entries, and `plugins` for the built-in
//! `ConfigMapGenerator` and `SecretGenerator` plugins. `generated` then applies the `behavior`, and
//! the name hash is added at the end of the build.

use std::collections::BTreeMap;
use std::path::Path;

use krm_kube::base64;
use krm_kube::env_file::{self, LineRole};
use krm_yaml::{Node, Position, SourceText, Value};

use super::files::{FileLoader, KustomizationPath};
use super::generated::{Behavior, GeneratedResource};
use super::settings::Settings;
use super::workspace::Workspace;
use crate::diagnostic::{Diagnostic, Error, Result};
use crate::fs::names;
use crate::stream::{Resource, ResourceAuthor, secrets};

/// The keys that both generators accept. `secretGenerator` also accepts `type`.
pub const KEYS: [&str; 7] = [
    "name",
    "namespace",
    "behavior",
    "literals",
    "files",
    "envs",
    "options",
];
/// The keys of `generatorOptions`, and of an entry's own `options`.
pub const OPTION_KEYS: [&str; 4] = [
    "labels",
    "annotations",
    "disableNameSuffixHash",
    "immutable",
];

/// The content of a ConfigMap or Secret, by key.
type Data = BTreeMap<String, Vec<u8>>;

struct FileContent {
    /// The file's path relative to the working folder, for messages.
    name: String,
    bytes: Vec<u8>,
}

/// One entry of `configMapGenerator` or `secretGenerator`, or the equivalent plugin config.
pub struct GeneratorEntry<'a> {
    /// `ConfigMap` or `Secret`.
    pub kind: &'a str,
    pub entry: Settings<'a>,
    /// The older `env` key, which names one more env file. Missing in a plugin config.
    pub env_file: Value<'a>,
    /// A plugin config's `metadata`, which supplies the name and namespace if the entry has none.
    pub metadata: Value<'a>,
    /// The `generatorOptions` of its kustomization.
    pub shared_options: Settings<'a>,
    /// The kustomization's folder, to which file paths are relative.
    pub root: &'a Path,
}

impl GeneratorEntry<'_> {
    pub fn generate(&self, workspace: &mut Workspace<'_>) -> Result<GeneratedResource> {
        let options = [
            self.shared_options,
            self.entry.settings("options", &OPTION_KEYS)?,
        ];
        let is_set = |key: &str| Ok::<_, Error>(options[0].flag(key)? || options[1].flag(key)?);
        let mut root = Node::map([
            ("apiVersion", Node::string("v1")),
            ("kind", Node::string(self.kind)),
            ("metadata", self.metadata(options)?),
        ]);
        let data = self.data(workspace)?;
        if self.kind == "Secret" {
            let secret_type = self.entry.text("type")?;
            root.insert(
                "type",
                Node::string(if secret_type.is_empty() {
                    "Opaque"
                } else {
                    &secret_type
                }),
            );
            root.insert(
                "data",
                Node::map(
                    data.into_iter()
                        .map(|(key, bytes)| (key, wrapped_base64(&bytes))),
                ),
            );
        } else {
            for (key, bytes) in data {
                let (field, value) = match String::from_utf8(bytes) {
                    Ok(text) => ("data", Node::string(text)),
                    Err(error) => ("binaryData", wrapped_base64(error.as_bytes())),
                };
                root.set(&[field.into(), key.into()], &value)
                    .map_err(|why| Error::new(why.to_string()))?;
            }
        }
        if is_set("immutable")? {
            root.insert("immutable", Node::plain("true"));
        }
        Ok(GeneratedResource {
            resource: Resource::generated(root)
                .by(ResourceAuthor::Config)
                .generated_at(self.entry.map.position()),
            behavior: Behavior::named(&self.entry.text("behavior")?),
            is_from_helm: false,
            needs_hash: !is_set("disableNameSuffixHash")?,
        })
    }

    /// Builds the resource's `metadata`. `options` holds `generatorOptions` and then the entry's
    /// own options, whose labels and annotations win.
    fn metadata(&self, options: [Settings<'_>; 2]) -> Result<Node> {
        let mut metadata = Node::empty_map();
        for key in ["name", "namespace"] {
            let from_entry = self.entry.text(key)?;
            let text = if from_entry.is_empty() {
                self.metadata.get(key).text().unwrap_or_default()
            } else {
                &from_entry
            };
            match text {
                "" if key == "name" => {
                    return Err(Error::at(self.entry.map, "a generator needs a `name`"));
                }
                "" => {}
                text => metadata.insert(key, Node::string(text)),
            }
        }
        for key in ["labels", "annotations"] {
            let pairs =
                BTreeMap::from_iter([options[0].pairs(key)?, options[1].pairs(key)?].concat());
            if !pairs.is_empty() {
                metadata.insert(
                    key,
                    Node::map(
                        pairs
                            .into_iter()
                            .map(|(key, text)| (key, Node::string(text))),
                    ),
                );
            }
        }
        Ok(metadata)
    }

    fn read(
        &self,
        path: &str,
        declaration: Value<'_>,
        files: &mut FileLoader<'_>,
    ) -> Result<FileContent> {
        let canonical = files.file(KustomizationPath {
            root: self.root,
            path,
            declaration,
        })?;
        let bytes = files.bytes(&canonical);
        Ok(FileContent {
            name: names::of_path(&files.display_path(&canonical)),
            bytes: bytes.map_err(|error| error.or_at(declaration.position()))?,
        })
    }

    fn add_env_file(
        &self,
        file: Value<'_>,
        data: &mut Data,
        workspace: &mut Workspace<'_>,
    ) -> Result<()> {
        let FileContent { name, bytes } = self.read(file.raw_text(), file, &mut workspace.files)?;
        let text = String::from_utf8(bytes)
            .map_err(|_| Error::at(file, "this file is not UTF-8; save it as UTF-8"))?;
        let source = SourceText::new(name, text);
        let lines = env_file::lines(&source.text);
        if self.kind == "Secret" {
            secrets::note_env_file(&source.name, &lines, workspace.sink);
        }
        for line in lines.iter().filter(|line| !line.key.is_empty()) {
            let position = Some(Position {
                source: source.clone(),
                offset: line.offset,
            });
            if line.role == LineRole::StartOfLongValue {
                let warning = Diagnostic::warning(env_file::LONG_VALUE_ADVICE);
                workspace.warnings.add([warning.at(position.clone())]);
            }
            let value = line.value.unwrap_or_default();
            if data.insert(line.key.to_owned(), value.into()).is_some() {
                let message = env_file::repeated_key(line.key, line.role == LineRole::Variable);
                return Err(Error::new(message).or_at(position));
            }
        }
        Ok(())
    }

    /// Collects the entries of `envs`, `literals` and `files`. A repeated key is an error.
    fn data(&self, workspace: &mut Workspace<'_>) -> Result<Data> {
        let mut data = Data::new();
        let mut env_files = self.entry.list("envs")?;
        if self.env_file.text().is_some_and(|name| !name.is_empty()) {
            env_files.push(self.env_file);
        }
        for file in env_files {
            self.add_env_file(file, &mut data, workspace)?;
        }
        let mut add =
            |key: &str, value: Vec<u8>, at: Value<'_>| match data.insert(key.to_owned(), value) {
                Some(_) => Err(Error::at(at, env_file::repeated_key(key, true))),
                None => Ok(()),
            };
        for literal in self.entry.list("literals")? {
            let text = self.entry.strictness.text(literal)?;
            let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
            let (key, value) =
                pair.ok_or_else(|| Error::at(literal, "a literal must have the form KEY=VALUE"))?;
            add(key, unquoted(value).into(), literal)?;
        }
        for file in self.entry.list("files")? {
            let (key, path) = match file.raw_text().split('=').collect::<Vec<_>>()[..] {
                [path] => (names::last_part(path), path),
                [key, path] if !key.is_empty() && !path.is_empty() => (key, path),
                _ => {
                    return Err(Error::at(
                        file,
                        "an entry of `files` must be PATH or KEY=PATH, with no other `=`",
                    ));
                }
            };
            add(
                key,
                self.read(path, file, &mut workspace.files)?.bytes,
                file,
            )?;
        }
        Ok(data)
    }
}

/// Removes one pair of matching quotes from around a literal's value.
fn unquoted(text: &str) -> &str {
    let inside = |quote: char| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

/// Encodes as base64 in lines of 70 characters, like kustomize. The line breaks affect the name
/// hash.
fn wrapped_base64(bytes: &[u8]) -> Node {
    const LINE_LENGTH: usize = 70;
    let encoded = base64::encode(bytes);
    if encoded.len() < LINE_LENGTH {
        return Node::string(encoded);
    }
    let mut lines = String::new();
    for start in (0..encoded.len()).step_by(LINE_LENGTH) {
        lines.extend([
            &encoded[start..encoded.len().min(start + LINE_LENGTH)],
            "\n",
        ]);
    }
    Node::string(lines)
}
