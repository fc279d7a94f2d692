//! Which lists kustomize merges, and by which keys. It has the schema of Kubernetes 1.21, and
//! replaces every list of a kind or version that this lacks.

use std::sync::LazyLock;

use foldhash::HashMap;
use krm_kube::{Identity, table};

/// A value's type, as far as it matters for the lists below it.
#[derive(Clone, Copy)]
pub struct ListSchema(Option<&'static KeyedListField>);

struct KeyedListField {
    /// Of a map, or of a list's items.
    type_name: &'static str,
    /// None unless it is a list that is merged. Empty for a set of scalars.
    keys: Option<Vec<&'static str>>,
}

/// By type and key. A resource is a field of its `apiVersion`.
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

    /// Of a key of this map, or of this list's items.
    pub fn field(self, key: &str) -> Self {
        self.0
            .map_or(self, |field| Self::find(field.type_name, key))
    }

    pub fn merge_keys(self) -> Option<&'static [&'static str]> {
        self.0?.keys.as_deref()
    }
}
