//! Converts scalars to the type that the schema gives the field they are written to.
//!
//! An overlay parameter with the value `3` must be a number in `spec.replicas`, but the string
//! `"3"` in a label. Steps that write values, such as `set`, `copy` and `patch`, call [`fitted`] to
//! convert them. The same walk catches a map that is given for a list field, which usually means
//! that the `- ` before an item was forgotten.

use krm_kube::Catalog;
use krm_kube::schema::{Expected, Schema};
use krm_kube::types::ScalarType;
use krm_yaml::{Node, Path, Position, Segment, Value, ValueKind};

use crate::config;
use crate::diagnostic::Result;
use crate::stream::Resource;

/// Which scalars to convert. A literal that the user typed in the config is never converted.
#[derive(Clone, Copy, PartialEq)]
pub enum Retype {
    /// Only those that come from a parameter of the overlay.
    Parameters,
    /// All of them, because the value was copied from another field.
    Everything,
}

/// The error for a map given where the schema expects a list. Writing it would erase every item.
pub struct MapForList {
    /// The path of the map, relative to the value that was passed to [`fitted`].
    pub field: Path,
    /// The map's location in its source file.
    pub position: Option<Position>,
}

impl MapForList {
    pub const MESSAGE: &str =
        "this field takes a list, but is given a map; start each item with `- `";
}

/// Returns `new` with its scalars converted to the types in `schema`. `new` is a value or a merge
/// patch for a field that currently holds `old`.
pub fn fitted(
    new: Value<'_>,
    old: Value<'_>,
    schema: Schema<'_>,
    retype: Retype,
) -> Result<Node, MapForList> {
    let mut fitter = TypeFitter {
        retype,
        maps_for_lists: Vec::new(),
    };
    let converted = fitter.convert(new, old, schema);
    match fitter.maps_for_lists.into_iter().next() {
        Some(error) => Err(error),
        None => Ok(converted.unwrap_or_else(|| new.to_node())),
    }
}

/// Converts the parameters in a resource that is written inline in the config. A map given for a
/// list erases nothing here, so it is left to the validation at the end of the run.
pub fn type_parameters(resource: &mut Resource, catalog: &Catalog) -> Result<()> {
    let mut fitter = TypeFitter {
        retype: Retype::Parameters,
        maps_for_lists: Vec::new(),
    };
    match fitter.convert(
        resource.root(),
        Value::MISSING,
        catalog.schema(resource.identity()),
    ) {
        Some(root) => resource.set(&[], &root),
        None => Ok(()),
    }
}

/// The state of a walk over a value and its schema.
struct TypeFitter {
    retype: Retype,
    maps_for_lists: Vec<MapForList>,
}

impl TypeFitter {
    /// Returns the converted value, or `None` if nothing in it needs converting.
    fn convert(&mut self, new: Value<'_>, old: Value<'_>, schema: Schema<'_>) -> Option<Node> {
        // A parameter may be a map or a list, and then every scalar in it is converted.
        let retype = self.retype;
        if retype == Retype::Parameters && config::is_parameter(new) {
            self.retype = Retype::Everything;
        }
        let converted = match new.kind() {
            ValueKind::Map => self.convert_map(new, old, schema),
            ValueKind::Seq => self.convert_list(new, schema),
            _ if self.retype == Retype::Everything => convert_scalar(new, schema.expected()),
            _ => None,
        };
        self.retype = retype;
        converted
    }

    /// Converts a child value, and prefixes the paths of any errors in it with the child's
    /// `segment`.
    fn convert_child(
        &mut self,
        segment: impl Fn() -> Segment,
        new: Value<'_>,
        old: Value<'_>,
        schema: Schema<'_>,
    ) -> Option<Node> {
        let earlier = self.maps_for_lists.len();
        let converted = self.convert(new, old, schema);
        for error in &mut self.maps_for_lists[earlier..] {
            error.field = Path::default().join(segment()).concat(&error.field);
        }
        converted
    }

    fn convert_map(&mut self, map: Value<'_>, old: Value<'_>, schema: Schema<'_>) -> Option<Node> {
        let deletes = map.get("$patch").text() == Some("delete");
        if schema.expected() == Expected::List && !old.is_map() && !deletes {
            self.maps_for_lists.push(MapForList {
                field: Path::default(),
                position: map.position(),
            });
        }
        let schema = schema.refined(old, map);
        let mut converted = None;
        for (key, child) in map.entries() {
            if let Some(child) = self.convert_child(
                || key.to_owned().into(),
                child,
                old.get(key),
                schema.field(key),
            ) {
                converted
                    .get_or_insert_with(|| map.to_node())
                    .insert(key, child);
            }
        }
        converted
    }

    fn convert_list(&mut self, list: Value<'_>, schema: Schema<'_>) -> Option<Node> {
        let mut converted = None;
        for (index, item) in list.items().enumerate() {
            if let Some(item) =
                self.convert_child(|| index.into(), item, Value::MISSING, schema.item())
            {
                converted
                    .get_or_insert_with(|| list.to_node())
                    .items_mut()?[index] = item;
            }
        }
        converted
    }
}

/// Returns `scalar` converted to the expected type, or `None` if it stays as it is. A scalar is
/// converted only if its text is a JSON literal, so that just the quotes change: `3` and `"3"`
/// convert into each other, but `0644` and `yes` are left alone.
fn convert_scalar(scalar: Value<'_>, expected: Expected) -> Option<Node> {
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
