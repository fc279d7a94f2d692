//! Says which lists a strategic merge patch merges item by item, and by which keys. For example, a
//! Deployment's `containers` merge by `name`.
//!
//! kustomize has the schema of Kubernetes 1.21 built in, summarised in `tables/merged-lists.txt`.
//! In a kind or version outside that schema, such as a custom resource, every list is replaced.

use std::sync::LazyLock;

use foldhash::HashMap;
use krm_kube::{Identity, table};

/// The schema of one value, which `strategic` follows down as it walks a resource. `None` inside
/// means that the value has no merged lists.
#[derive(Clone, Copy)]
pub struct ListSchema(Option<&'static KeyedListField>);

/// A field in the table: a merged list, or a field on the way to one.
struct KeyedListField {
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

impl ListSchema {
    pub fn of(identity: &Identity) -> Self {
        Self::find(identity.api_version(), identity.kind())
    }

    fn find(owner: &str, key: &str) -> Self {
        let owners = FIELDS.get(owner);
        Self(owners.and_then(|fields| fields.get(key)))
    }

    /// The schema of the field `key` in this map, or in the items of this list.
    pub fn field(self, key: &str) -> Self {
        self.0
            .map_or(self, |field| Self::find(field.type_name, key))
    }

    /// The merge keys of this list: empty for a set of scalars, `None` if a patch replaces it.
    pub fn merge_keys(self) -> Option<&'static [&'static str]> {
        self.0?.keys.as_deref()
    }
}
