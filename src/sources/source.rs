//! What every source has in common.

use krm_kube::helm;
use krm_yaml::{SourceText, Value};
use schemars::{Schema, SchemaGenerator};

use super::inputs::Declarer;
use super::setup::{Environment, Setup};
use crate::config::unknown_key;
use crate::diagnostic::{Error, Result, Sink};
use crate::stream::{Resource, ResourceOrigin, read};

pub trait ResourceSource: Send + Sync {
    fn load(&self, environment: &Environment<'_>, sink: &mut Sink) -> Result<Vec<Resource>>;
}

/// A source's part of a config.
#[derive(Clone, Copy)]
pub struct SourceConfig<'a> {
    /// The value of the key that names the source.
    pub body: Value<'a>,
    /// The map that holds that key, and the keys beside it.
    pub map: Value<'a>,
}

/// A key that names a source.
#[derive(Clone, Copy)]
pub struct SourceType {
    pub key: &'static str,
    /// The keys that may stand beside it.
    pub beside: &'static [&'static str],
    pub declare: fn(Value<'_>, &mut Declarer<'_>),
    pub build: fn(SourceConfig<'_>, &Setup<'_>) -> Result<Box<dyn ResourceSource>>,
    pub schema: fn(&mut SchemaGenerator) -> Schema,
}

/// Declares the inputs of whichever sources a map names.
pub fn declare(map: Value<'_>, types: &[SourceType], declarer: &mut Declarer<'_>) {
    for source in types.iter().filter(|source| map.get(source.key).exists()) {
        (source.declare)(map.get(source.key), declarer);
    }
}

/// Builds the one source that a map names. `own_keys` are the caller's to read.
pub fn build(
    map: Value<'_>,
    own_keys: &[&'static str],
    types: &[SourceType],
    setup: &Setup<'_>,
) -> Result<Box<dyn ResourceSource>> {
    let source_keys: Vec<_> = types.iter().map(|source| source.key).collect();
    let named: Vec<_> = types
        .iter()
        .filter(|source| map.get(source.key).exists())
        .collect();
    let mut allowed = [&source_keys, own_keys].concat();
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

/// The resources in text that a program made.
pub fn resources_in_output(program: &str, text: Vec<u8>, sink: &mut Sink) -> Result<Vec<Resource>> {
    let source = SourceText::decode(format!("(output of {program})"), text)?;
    source.mark_as_rendered(helm::templates_by_comment(&source));
    Ok(read::of_source(
        krm_yaml::parse(&source)?,
        ResourceOrigin::unnamed(),
        sink,
    ))
}
