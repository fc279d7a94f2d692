//! Says which lists a strategic merge patch merges item by item, and by which keys. For example, a
//! Deployment's `containers` merge by `name`.
//!
//! kustomize has the schema of Kubernetes 1.21 built in, summarised in `tables/merged-lists.txt`.
//! In a kind or version outside that schema, such as a custom resource, every list is replaced, unless
//! the kustomization's `openapi` has a schema for it.

use std::borrow::Cow;
use std::sync::LazyLock;

use foldhash::HashMap;
use krm_kube::{Identity, table};
use krm_yaml::Value;

use crate::kustomize::open_api::CustomSchemas;

/// A `$ref` may lead to another, and a faulty schema may do so in a circle.
const MAX_REFS: usize = 16;

/// The schema of one value, which `strategic` follows down as it walks a resource.
#[derive(Clone, Copy)]
pub enum ListSchema<'a> {
    /// The value has no merged lists.
    Unknown,
    BuiltIn(&'static KeyedListField),
    /// A part of the kustomization's `openapi`.
    Custom(Value<'a>, &'a CustomSchemas),
}

/// A field in the table: a merged list, or a field on the way to one.
pub struct KeyedListField {
    /// The type of the field, or of its items if it is a list.
    type_name: &'static str,
    /// The merge keys. `None` unless the field is a merged list; empty for a set of scalars.
    keys: Option<Vec<&'static str>>,
}

/// The table, by type name and then by field name. For whole resources, the `apiVersion` serves as
/// the type name and the kind as the field name.
static FIELDS: LazyLock<HashMap<&str, HashMap<&str, KeyedListField>>> = LazyLock::new(|| {
    let mut fields: HashMap<_, HashMap<_, _>> = HashMap::default();
    for block in table::blocks(include_str!("../tables/merged-lists.txt")) {
        let rows = table::parse_rows(block.rows, |row| match *row {
            [names, type_name] => Some((names, type_name, None)),
            [names, type_name, "set"] => Some((names, type_name, Some(Vec::new()))),
            [names, type_name, keys] => Some((
                names,
                type_name,
                Some(keys.strip_prefix("keys=")?.split(',').collect()),
            )),
            _ => None,
        });
        for owner in block.heading.split(' ') {
            for (names, type_name, keys) in &rows {
                for name in names.split(',') {
                    fields.entry(owner).or_default().insert(
                        name,
                        KeyedListField {
                            type_name,
                            keys: keys.clone(),
                        },
                    );
                }
            }
        }
    }
    fields
});

impl<'a> ListSchema<'a> {
    pub fn of(identity: &Identity, custom: Option<&'a CustomSchemas>) -> Self {
        match custom.map(|custom| (custom, custom.of_kind(identity))) {
            Some((custom, Some(schema))) => Self::Custom(schema, custom),
            Some((custom, None)) if !custom.falls_back_on_built_in => Self::Unknown,
            _ => Self::find(identity.api_version(), identity.kind()),
        }
    }

    fn find(owner: &str, key: &str) -> Self {
        let field = FIELDS.get(owner).and_then(|fields| fields.get(key));
        field.map_or(Self::Unknown, Self::BuiltIn)
    }

    /// The schema of the field `key` in this map, or in the items of this list.
    pub fn field(self, key: &str) -> Self {
        match self {
            Self::Unknown => self,
            Self::BuiltIn(field) => Self::find(field.type_name, key),
            Self::Custom(mut schema, custom) => {
                if schema.get("items").exists() {
                    schema = resolved(schema.get("items"), custom);
                }
                // A type that the file does not define may be one of Kubernetes' own.
                if let Some(name) = schema
                    .get("$ref")
                    .as_str()
                    .filter(|_| custom.falls_back_on_built_in)
                {
                    return Self::find(name.rsplit('.').next().unwrap_or(name), key);
                }
                let candidates = [
                    schema.get("properties").get(key),
                    schema.get("additionalProperties"),
                ];
                let found = candidates.into_iter().find(|field| field.is_map());
                found.map_or(Self::Unknown, |field| {
                    Self::Custom(resolved(field, custom), custom)
                })
            }
        }
    }

    /// The merge keys of this list: empty for a set of scalars, `None` if a patch replaces it.
    pub fn merge_keys(self) -> Option<Cow<'a, [&'a str]>> {
        let schema = match self {
            Self::Unknown => return None,
            Self::BuiltIn(field) => return field.keys.as_deref().map(Cow::Borrowed),
            Self::Custom(schema, _) => schema,
        };
        let strategies = schema.get("x-kubernetes-patch-strategy").raw_text();
        let map_keys = schema.get("x-kubernetes-list-map-keys");
        strategies
            .split(',')
            .any(|strategy| strategy == "merge")
            .then(|| {
                if map_keys.exists() {
                    map_keys.items().map(Value::raw_text).collect()
                } else {
                    schema
                        .get("x-kubernetes-patch-merge-key")
                        .text()
                        .into_iter()
                        .collect()
                }
            })
    }
}

/// Follows a schema's `$ref` as far as the definitions go.
fn resolved<'a>(mut schema: Value<'a>, custom: &'a CustomSchemas) -> Value<'a> {
    for _ in 0..MAX_REFS {
        let name = schema.get("$ref").raw_text().strip_prefix("#/definitions/");
        match name.map(|name| custom.definitions.value().get(name)) {
            Some(definition) if definition.exists() => schema = definition,
            _ => break,
        }
    }
    schema
}
