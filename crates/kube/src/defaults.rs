//! The values that the API server fills in by itself, such as `type: Opaque` in a Secret.
//!
//! Adding or removing such a value changes nothing in a cluster, so [`crate::immutable`] does not
//! count it as a change, and an admission policy sees it even if the manifest lacks it. Defaults
//! come from `tables/defaults.txt`, or from a CRD's `default`.

use std::sync::LazyLock;

use foldhash::HashMap;
use krm_yaml::{Node, SourceText, Value};

use super::image::Image;
use super::schema::Schema;
use super::table;

struct FieldDefault {
    value: Node,
    /// Whether only some resources get it.
    is_conditional: bool,
}

/// The defaults, keyed by type name and field name.
static DEFAULTS: LazyLock<HashMap<(&str, &str), FieldDefault>> = LazyLock::new(|| {
    let mut defaults = HashMap::default();
    for mut row in table::rows(include_str!("tables/defaults.txt")) {
        let owner = row.next().unwrap_or_default();
        for (field, text) in row.filter_map(|word| word.split_once('=')) {
            let documents = krm_yaml::parse(&SourceText::new("", text.to_owned()));
            for document in documents.into_iter().flatten() {
                let default = FieldDefault {
                    value: document.root().to_node(),
                    is_conditional: field.ends_with('?'),
                };
                defaults.insert((owner, field.trim_end_matches('?')), default);
            }
        }
    }
    defaults
});

/// The value that a missing field of a built-in type always gets. Missing if there is none.
pub fn unconditional(type_name: &'static str, field: &'static str) -> Value<'static> {
    match DEFAULTS.get(&(type_name, field)) {
        Some(default) if !default.is_conditional => default.value.value(),
        _ => Value::MISSING,
    }
}

/// A map inside a resource, together with its schema.
#[derive(Clone, Copy)]
pub struct TypedMap<'a> {
    pub map: Value<'a>,
    pub schema: Schema<'a>,
}

impl<'a> TypedMap<'a> {
    /// Whether setting `key` to `value` in this map means the same as leaving the key out. Returns
    /// `false` if the default is not known.
    pub fn is_default(self, key: &str, value: Value<'a>) -> bool {
        let schema = self.schema.field(key);
        let Some(type_name) = self.schema.type_name() else {
            let default = schema.declared_default();
            return default.exists() && (value.is_unset() || value == default);
        };
        let is_empty = match value.as_str() {
            // An empty `storageClassName` asks for no storage class, whereas a missing one asks for
            // the cluster's default class.
            Some(text) => text.is_empty() && key != "storageClassName",
            None => schema.is_plain_collection() && !value.has_children(),
        };
        if value.is_unset() || is_empty {
            return true;
        }
        if key == "imagePullPolicy" {
            return value.raw_text() == default_pull_policy(self.map.get("image").raw_text());
        }
        match DEFAULTS
            .get(&(type_name, key))
            .map(|default| default.value.value())
        {
            Some(default) if default.is_map() && value.is_map() => {
                let owner = Self { map: value, schema };
                value
                    .entries()
                    .all(|(key, child)| owner.is_default(key, child))
            }
            Some(default) => {
                default == value
                    || default
                        .text()
                        .is_some_and(|text| value.text() == Some(text))
            }
            None => false,
        }
    }
}

/// The default `imagePullPolicy`, which depends on the image's tag and digest.
pub fn default_pull_policy(image: &str) -> &'static str {
    match Image::parse(image).map(|image| (image.tag, image.digest)) {
        Some((Some("latest"), _) | (None, None)) => "Always",
        _ => "IfNotPresent",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_default_belongs_to_a_field_that_exists() {
        for (owner, field) in DEFAULTS.keys() {
            let fields = Schema::named(owner).field_names();
            assert!(fields.contains(field), "{owner} has no {field}");
        }
    }
}
