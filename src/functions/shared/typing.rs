//! Fitting a value to the field that it is written to.

use krm_kube::Catalog;
use krm_kube::schema::{Expected, Schema};
use krm_kube::types::ScalarType;
use krm_yaml::{Node, Path, Position, Segment, Value, ValueKind};

use crate::config;
use crate::diagnostic::Result;
use crate::stream::Resource;

/// Which scalars take their field's type. What the user typed in the config never does.
#[derive(Clone, Copy, PartialEq)]
pub enum Retype {
    Parameters,
    /// The value is a copy from another field.
    Everything,
}

/// A map where the field takes a list. Written there, it would wipe every item.
pub struct MapForList {
    /// Below the value that was fitted.
    pub field: Path,
    pub position: Option<Position>,
}

impl MapForList {
    pub const MESSAGE: &str =
        "this field takes a list, but is given a map; start each item with `- `";
}

/// A value or a merge patch for a field that holds `old`, with its scalars retyped.
pub fn fitted(
    new: Value<'_>,
    old: Value<'_>,
    schema: Schema<'_>,
    retype: Retype,
) -> Result<Node, MapForList> {
    let mut fitting = Fitting {
        retype,
        maps_for_lists: Vec::new(),
    };
    let changed = fitting.changed(new, old, schema);
    match fitting.maps_for_lists.into_iter().next() {
        Some(error) => Err(error),
        None => Ok(changed.unwrap_or_else(|| new.to_node())),
    }
}

/// For a resource that the config spells out. Any map for a list is left to the check after the
/// run, as it wipes nothing.
pub fn type_parameters(resource: &mut Resource, catalog: &Catalog) -> Result<()> {
    let mut fitting = Fitting {
        retype: Retype::Parameters,
        maps_for_lists: Vec::new(),
    };
    match fitting.changed(
        resource.root(),
        Value::MISSING,
        catalog.schema(resource.identity()),
    ) {
        Some(root) => resource.set(&[], &root),
        None => Ok(()),
    }
}

struct Fitting {
    retype: Retype,
    maps_for_lists: Vec<MapForList>,
}

impl Fitting {
    /// None if the value fits as it is.
    fn changed(&mut self, new: Value<'_>, old: Value<'_>, schema: Schema<'_>) -> Option<Node> {
        let retype = self.retype;
        if retype == Retype::Parameters && config::is_parameter(new) {
            self.retype = Retype::Everything;
        }
        let changed = match new.kind() {
            ValueKind::Map => self.changed_map(new, old, schema),
            ValueKind::Seq => self.changed_list(new, schema),
            _ if self.retype == Retype::Everything => retyped(new, schema.expected()),
            _ => None,
        };
        self.retype = retype;
        changed
    }

    fn changed_child(
        &mut self,
        at: impl Fn() -> Segment,
        new: Value<'_>,
        old: Value<'_>,
        schema: Schema<'_>,
    ) -> Option<Node> {
        let earlier = self.maps_for_lists.len();
        let changed = self.changed(new, old, schema);
        for error in &mut self.maps_for_lists[earlier..] {
            error.field = Path::default().join(at()).concat(&error.field);
        }
        changed
    }

    fn changed_map(&mut self, map: Value<'_>, old: Value<'_>, schema: Schema<'_>) -> Option<Node> {
        let deletes = map.get("$patch").text() == Some("delete");
        if schema.expected() == Expected::List && !old.is_map() && !deletes {
            self.maps_for_lists.push(MapForList {
                field: Path::default(),
                position: map.position(),
            });
        }
        let schema = schema.refined(old, map);
        let mut changed = None;
        for (key, child) in map.entries() {
            if let Some(child) = self.changed_child(
                || key.to_owned().into(),
                child,
                old.get(key),
                schema.field(key),
            ) {
                changed
                    .get_or_insert_with(|| map.to_node())
                    .insert(key, child);
            }
        }
        changed
    }

    fn changed_list(&mut self, list: Value<'_>, schema: Schema<'_>) -> Option<Node> {
        let mut changed = None;
        for (index, item) in list.items().enumerate() {
            if let Some(item) =
                self.changed_child(|| index.into(), item, Value::MISSING, schema.item())
            {
                changed.get_or_insert_with(|| list.to_node()).items_mut()?[index] = item;
            }
        }
        changed
    }
}

/// The scalar in the field's type, if it can have that with the very same spelling: `3` and `"3"`,
/// but not `0644` or `yes`.
fn retyped(scalar: Value<'_>, expected: Expected) -> Option<Node> {
    let (Expected::Scalar(wanted), Some(text)) = (expected, scalar.text()) else {
        return None;
    };
    if !krm_yaml::is_json_literal(text) {
        return None;
    }
    let plain = Node::plain(text);
    let is_string = scalar.kind() == ValueKind::String;
    let fits_plain = match wanted {
        ScalarType::String if !is_string => return Some(Node::string(text).in_place_of(scalar)),
        ScalarType::Int32 | ScalarType::Int64 | ScalarType::IntOrString => {
            text.parse::<i64>().is_ok()
        }
        ScalarType::Number => plain.value().kind() == ValueKind::Number,
        ScalarType::Boolean => plain.value().kind() == ValueKind::Bool,
        _ => false,
    };
    (is_string && fits_plain).then(|| plain.in_place_of(scalar))
}
