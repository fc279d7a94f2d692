//! The interface of a source, and the code that picks a source from the config.
//!
//! A source is written as a map in which one key names its type: in
//! `{exec: [./generate.sh], timeout: 10s}` that key is `exec`. [`build`] finds the [`SourceType`]
//! for the key, and has it make a [`ResourceSource`], which is loaded when the run needs the
//! resources.

use krm_kube::helm;
use krm_yaml::Value;
use schemars::{Schema, SchemaGenerator};

use super::inputs::Declarer;
use super::setup::{Environment, Setup};
use crate::config::unknown_key;
use crate::diagnostic::{Error, Result, Sink};
use crate::stream::{Resource, ResourceOrigin, read};

/// A source whose config has been checked, and which can produce its resources.
pub trait ResourceSource: Send + Sync {
    fn load(&self, environment: &Environment<'_>, sink: &mut Sink) -> Result<Vec<Resource>>;

    /// Loads the resources for each of those that an `add` step has selected. Only templates can
    /// read them, so other sources give the same for all, and are loaded once.
    fn load_for_each(
        &self,
        _selected: &[&Resource],
        environment: &Environment<'_>,
        sink: &mut Sink,
    ) -> Result<Vec<Resource>> {
        self.load(environment, sink)
    }
}

/// A source's part of a config.
#[derive(Clone, Copy)]
pub struct SourceConfig<'a> {
    /// The value of the key that names the source: the command, for `exec`.
    pub body: Value<'a>,
    /// The whole map, with that key and its siblings, such as `timeout`.
    pub map: Value<'a>,
}

/// A type of source, such as `helm`, as the registry lists it.
#[derive(Clone, Copy)]
pub struct SourceType {
    /// The config key that selects this source.
    pub key: &'static str,
    /// The sibling keys that the source also accepts, such as `timeout`.
    pub beside: &'static [&'static str],
    /// Records the files that the value of `key` names. It is called even if the config is invalid.
    pub declare: fn(Value<'_>, &mut Declarer<'_>),
    /// Checks the config, and makes the source.
    pub build: fn(SourceConfig<'_>, &Setup<'_>) -> Result<Box<dyn ResourceSource>>,
    /// Returns the JSON Schema for the value of `key`.
    pub schema: fn(&mut SchemaGenerator) -> Schema,
}

/// Declares the input files of each source whose key is in `map`.
pub fn declare(map: Value<'_>, types: &[SourceType], declarer: &mut Declarer<'_>) {
    for source in types.iter().filter(|source| map.get(source.key).exists()) {
        (source.declare)(map.get(source.key), declarer);
    }
}

/// Builds the source whose key is in `map`. Fails on an unknown key, or unless there is exactly one
/// source. `caller_keys` are further keys to allow, which the caller reads, such as `merge` in
/// `add`.
pub fn build(
    map: Value<'_>,
    caller_keys: &[&'static str],
    types: &[SourceType],
    setup: &Setup<'_>,
) -> Result<Box<dyn ResourceSource>> {
    let source_keys: Vec<_> = types.iter().map(|source| source.key).collect();
    let named: Vec<_> = types
        .iter()
        .filter(|source| map.get(source.key).exists())
        .collect();
    let mut allowed = [&source_keys, caller_keys].concat();
    allowed.extend(named.iter().flat_map(|source| source.beside));
    if let Some((key, _)) = map
        .pairs()
        .find(|(key, _)| !allowed.contains(&key.raw_text()))
    {
        return Err(unknown_key(key.raw_text(), allowed).or_at(key.position()));
    }
    let [source] = named[..] else {
        return Err(Error::at(
            map,
            format!(
                "a source is a map with exactly one of: {}",
                source_keys.join(", ")
            ),
        ));
    };
    (source.build)(
        SourceConfig {
            body: map.get(source.key),
            map,
        },
        setup,
    )
    .map_err(|error| error.or_at(map.position()))
}

/// Parses the manifests that a program printed. Messages refer to the text as
/// `(output of PROGRAM)`, or by the chart template that Helm's `# Source:` comments name.
pub fn resources_in_output(program: &str, text: Vec<u8>, sink: &mut Sink) -> Result<Vec<Resource>> {
    let source = helm::decode_output(program, text)?;
    Ok(read::of_source(
        krm_yaml::parse(&source)?,
        ResourceOrigin::unnamed(),
        sink,
    ))
}
