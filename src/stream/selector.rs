//! Parses and matches one selector of a step's `select` or `except`, such as `{kind: Deployment,
//! name: web-*, labels: tier=frontend}`.
//!
//! The doc comments on [`Selector`] become descriptions in the config's JSON Schema. `selection.rs`
//! combines selectors and applies them to a stream.

use std::fmt;

use indexmap::IndexMap;
use krm_kube::label_selectors::labels_in;
use krm_kube::{annotations, selector_syntax};
use krm_yaml::{Node, Path, Value};
use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::expressions::Condition;
use super::metadata_index::{AnyOfClues, MetadataClue, MetadataField, clues_of_query};
use super::resource::Resource;
use crate::config::{Glob, Located, OneOrMany, Params};
use crate::diagnostic::Error;

/// Chooses resources. Every key that is given must match.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(!default)]
pub struct Selector {
    /// Globs for the API group; the core group is "".
    group: Option<OneOrMany<Glob>>,
    /// Globs for the API version, without the group.
    version: Option<OneOrMany<Glob>>,
    /// Globs for the kind, in any letter case.
    kind: Option<OneOrMany<KindGlob>>,
    /// Globs for the name, or for the `generateName` of a resource that has none.
    name: Option<OneOrMany<Glob>>,
    /// Globs for the namespace; "" matches a resource that has no namespace.
    namespace: Option<OneOrMany<Glob>>,
    /// Globs for the resource's output file, as of this step.
    file: Option<OneOrMany<Glob>>,
    /// A map from label keys to globs for their values, or a string in kubectl's syntax, such as
    /// `tier in (web, api)`.
    labels: Option<LabelFilter>,
    /// A map from annotation keys to globs for their values.
    annotations: Option<IndexMap<String, Glob>>,
    /// A CEL expression that must be true, such as `object.spec.replicas > 1`. If it reads a field
    /// that the resource lacks, the resource does not match.
    cel: Option<Located<String>>,
    /// `cel` with the parameters that it sees. [`Self::compile`] sets it.
    #[serde(skip)]
    condition: Option<Condition>,
}

// A glob that ignores letter case, so that `deployment` matches `Deployment`.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
struct KindGlob(Glob);

impl TryFrom<String> for KindGlob {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Glob::any_case(&text).map(Self)
    }
}

// The two forms of `labels`: a map such as `{app: web-*}`, or a string such as `app in (a, b)`.
#[derive(JsonSchema)]
#[schemars(with = "Node")]
enum LabelFilter {
    Globs(IndexMap<String, Glob>),
    Expression(krm_kube::label_query::LabelQuery),
}

impl<'de> Deserialize<'de> for LabelFilter {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(LabelsVisitor)
    }
}

struct LabelsVisitor;

impl<'de> Visitor<'de> for LabelsVisitor {
    type Value = LabelFilter;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map, or a string in kubectl's selector syntax")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<LabelFilter, E> {
        selector_syntax::parse(text)
            .map(LabelFilter::Expression)
            .map_err(E::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<LabelFilter, A::Error> {
        Deserialize::deserialize(MapAccessDeserializer::new(map)).map(LabelFilter::Globs)
    }
}

/// Whether any of the globs matches `text`. `None` is an omitted key, which matches everything.
fn any_matches(globs: Option<&OneOrMany<Glob>>, text: &str) -> bool {
    globs.is_none_or(|globs| globs.iter().any(|glob| glob.matches(text)))
}

/// Whether `map` has every key of `globs`, each with a matching value.
fn all_match(globs: &IndexMap<String, Glob>, map: Value<'_>) -> bool {
    globs
        .iter()
        .all(|(key, glob)| map.get(key).exists() && glob.matches(map.get(key).raw_text()))
}

impl LabelFilter {
    fn matches(&self, labels: Value<'_>) -> bool {
        match self {
            Self::Globs(globs) => all_match(globs, labels),
            Self::Expression(selector) => selector.matches(&labels_in(labels)),
        }
    }
}

impl Selector {
    pub(super) fn compile(&mut self, params: &Params) -> Result<(), Error> {
        let condition = self.cel.as_ref().map(|text| Condition::new(text, params));
        self.condition = condition.transpose()?;
        Ok(())
    }

    /// Fails only if `cel` cannot be evaluated for a resource that the other keys match.
    #[inline]
    pub fn matches(&self, resource: &Resource) -> Result<bool, Error> {
        let matches = self.matches_metadata(resource);
        match &self.condition {
            Some(condition) if matches => condition.matches(resource, &Path::default()),
            _ => Ok(matches),
        }
    }

    pub(super) fn cel(&self) -> Option<&str> {
        self.condition.as_ref().map(Condition::text)
    }

    #[inline]
    fn matches_metadata(&self, resource: &Resource) -> bool {
        let identity = resource.identity();
        let root = resource.root();
        any_matches(self.name.as_ref(), identity.name_or_generate_name())
            && (self.kind.is_none()
                || self
                    .kinds()
                    .any(|glob| glob.matches_any_case(identity.kind())))
            && any_matches(self.namespace.as_ref(), identity.namespace())
            && any_matches(self.group.as_ref(), identity.group())
            && (self.version.is_none() || any_matches(self.version.as_ref(), identity.version()))
            && any_matches(self.file.as_ref(), resource.file().as_str())
            && self
                .annotations
                .as_ref()
                .is_none_or(|globs| all_match(globs, annotations::of(root)))
            && self
                .labels
                .as_ref()
                .is_none_or(|labels| labels.matches(root.get("metadata").get("labels")))
    }

    /// What an index can look up to find the resources that may match.
    pub(super) fn requirements(&self) -> Vec<AnyOfClues> {
        let clue = |field, glob: &Glob| match glob.literal_ends() {
            _ if glob.is_literal() => MetadataClue::equals(field, glob.as_str()),
            (start, _) => MetadataClue::starts_with(field, start),
        };
        let mut all = Vec::new();
        if self.kind.is_some() {
            all.push(
                self.kinds()
                    .map(|glob| clue(MetadataField::Kind, glob))
                    .collect(),
            );
        }
        if let Some(globs) = &self.name {
            let by_end = |glob: &Glob| MetadataClue::name_ends_with(glob.literal_ends().1);
            all.push(
                globs
                    .iter()
                    .map(|glob| clue(MetadataField::Name, glob))
                    .collect(),
            );
            all.push(globs.iter().map(by_end).collect());
        }
        if let Some(globs) = &self.namespace {
            all.push(
                globs
                    .iter()
                    .map(|glob| clue(MetadataField::Namespace, glob))
                    .collect(),
            );
        }
        match &self.labels {
            Some(LabelFilter::Globs(globs)) => {
                all.extend(
                    globs
                        .iter()
                        .map(|(key, glob)| vec![clue(MetadataField::Label(key), glob)]),
                );
            }
            Some(LabelFilter::Expression(query)) => {
                all.extend(clues_of_query(query, MetadataField::Label));
            }
            None => {}
        }
        let annotations = self.annotations.iter().flatten();
        all.extend(annotations.map(|(key, glob)| vec![clue(MetadataField::Annotation(key), glob)]));
        all
    }

    pub fn kinds(&self) -> impl Iterator<Item = &Glob> {
        self.kind
            .iter()
            .flat_map(|kinds| kinds.iter())
            .map(|KindGlob(glob)| glob)
    }

    pub fn names(&self) -> impl Iterator<Item = &Glob> {
        self.name.iter().flat_map(|names| names.iter())
    }

    /// The namespace, if the selector names just one, without wildcards.
    pub fn only_namespace(&self) -> Option<&str> {
        match &self.namespace.as_ref()?[..] {
            [only] if only.is_literal() => Some(only.as_str()),
            _ => None,
        }
    }

    /// Whether the selector lists this very kind, rather than matching it through a wildcard.
    pub fn lists_exact_kind(&self, kind: &str) -> bool {
        self.kinds()
            .any(|glob| glob.as_str().eq_ignore_ascii_case(kind))
    }

    /// Whether the selector has a `name` with no wildcards, so that its matches can be found by
    /// index.
    pub fn has_only_literal_names(&self) -> bool {
        self.name.is_some() && self.names().all(Glob::is_literal)
    }
}
