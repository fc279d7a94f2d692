//! The API types of the built-in kinds, such as `core.v1.Container`, with all their fields.
//!
//! Validation checks manifests against these types, and [`crate::schema`] uses them to guide edits.
//! They come from `tables/generated-types.txt`. That table is large, so each type is parsed only
//! when it is first used.

use std::sync::{LazyLock, OnceLock};

use super::choices::{self, FieldChoice};
use super::table::{self, TableSection};
use super::version::KubeVersion;

#[derive(Clone, Copy, PartialEq)]
pub enum ScalarType {
    String,
    Int32,
    Int64,
    Number,
    Boolean,
    IntOrString,
    Quantity,
    /// A string in base64.
    Bytes,
    Time,
}

/// The type of a field's value.
#[derive(Clone, Copy)]
pub enum Shape {
    /// Any value is allowed, or the type is not known.
    Any,
    Scalar(ScalarType),
    /// A map with a fixed set of fields.
    Object(&'static ApiType),
    List(&'static Shape),
    /// A map whose keys the user chooses, such as `labels`. This is the shape of its values.
    Map(&'static Shape),
}

impl Shape {
    /// Parses a type as the table writes it: `string`, `[]core.v1.Container` for a list, or
    /// `{}string` for a map.
    fn parse(text: &str) -> Option<Self> {
        // Leaking is harmless: each shape is parsed once, and lives as long as the table.
        let inner = |text: &str| Some(&*Box::leak(Box::new(Self::parse(text)?)));
        if let Some(item) = text.strip_prefix("[]") {
            return inner(item).map(Self::List);
        }
        if let Some(value) = text.strip_prefix("{}") {
            return inner(value).map(Self::Map);
        }
        Some(Self::Scalar(match text {
            "string" => ScalarType::String,
            "int32" => ScalarType::Int32,
            "int64" => ScalarType::Int64,
            "number" => ScalarType::Number,
            "boolean" => ScalarType::Boolean,
            "int-or-string" => ScalarType::IntOrString,
            "quantity" => ScalarType::Quantity,
            "bytes" => ScalarType::Bytes,
            "time" => ScalarType::Time,
            "any" => return Some(Self::Any),
            name => return ApiType::named(name).map(Self::Object),
        }))
    }
}

/// How a patch matches the items of a list.
pub enum ListType {
    /// The items are scalars, and are matched by value.
    Set,
    /// The items are maps, and are matched by these fields.
    Keyed(Vec<&'static str>),
}

/// A bit set of the fields of one type. In a type with more than 64 fields, some fields share a
/// bit, so `overlaps` can give a false positive.
#[derive(Clone, Copy, Default)]
pub struct FieldSet(u64);

impl FieldSet {
    pub fn add(&mut self, others: Self) {
        self.0 |= others.0;
    }

    pub fn overlaps(self, others: Self) -> bool {
        self.0 & others.0 != 0
    }
}

/// One field of an [`ApiType`].
pub struct ApiField {
    pub name: &'static str,
    /// The set that contains only this field.
    pub bit: FieldSet,
    pub shape: Shape,
    pub list_type: Option<ListType>,
    /// The allowed values of the field, or of its items. Empty if the API lists none.
    pub enum_values: Vec<&'static str>,
    /// The Kubernetes version that added the field. `None` if the field is as old as its type, or
    /// existed in Kubernetes 1.11.
    pub since: Option<KubeVersion>,
}

impl ApiField {
    fn parse(row: &[&'static str]) -> Option<Self> {
        let [name, shape, options @ ..] = row else {
            return None;
        };
        let mut field = Self {
            name,
            bit: FieldSet::default(),
            shape: Shape::parse(shape)?,
            list_type: None,
            enum_values: Vec::new(),
            since: None,
        };
        for option in options {
            match option.split_once('=')? {
                ("keys", "-") => field.list_type = Some(ListType::Set),
                ("keys", keys) => {
                    field.list_type = Some(ListType::Keyed(keys.split(',').collect()));
                }
                ("enum", values) => field.enum_values = values.split(',').collect(),
                ("since", version) => field.since = Some(version.parse().ok()?),
                _ => return None,
            }
        }
        Some(field)
    }
}

/// A built-in type with named fields, such as `core.v1.PodSpec`.
pub struct ApiType {
    /// The type's unparsed section of the table.
    block: TableSection,
    /// The type's index in [`ApiType::all`].
    pub index: usize,
    fields: OnceLock<Vec<ApiField>>,
    choices: OnceLock<Vec<FieldChoice>>,
}

impl ApiType {
    pub const METADATA: &str = "meta.v1.ObjectMeta";
    pub const POD_SPEC: &str = "core.v1.PodSpec";
    pub const POD_TEMPLATE: &str = "core.v1.PodTemplateSpec";
    pub const CONTAINER: &str = "core.v1.Container";

    /// Every type, sorted by name.
    pub fn all() -> &'static [Self] {
        static TYPES: LazyLock<Vec<ApiType>> = LazyLock::new(|| {
            let blocks = table::blocks(include_str!("tables/generated-types.txt"));
            let new = |(index, block)| ApiType {
                block,
                index,
                fields: OnceLock::new(),
                choices: OnceLock::new(),
            };
            blocks.enumerate().map(new).collect()
        });
        &TYPES
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        let all = Self::all();
        let index = all.binary_search_by(|known| known.name().cmp(name)).ok()?;
        Some(&all[index])
    }

    /// The full name, such as `core.v1.Container`.
    pub fn name(&self) -> &'static str {
        self.block.heading
    }

    pub fn fields(&self) -> &[ApiField] {
        self.fields.get_or_init(|| {
            let mut fields = table::parse_rows(self.block.rows, ApiField::parse);
            for (index, field) in fields.iter_mut().enumerate() {
                field.bit = FieldSet(1 << (index % 64));
            }
            fields
        })
    }

    pub fn field(&self, name: &str) -> Option<&ApiField> {
        self.fields().iter().find(|field| field.name == name)
    }

    /// The rules about mutually exclusive fields of this type.
    pub fn choices(&self) -> &[FieldChoice] {
        self.choices.get_or_init(|| choices::of_type(self.name()))
    }
}

#[cfg(test)]
mod tests {
    use super::{ApiType, FieldChoice, table};

    #[test]
    fn every_type_parses_and_can_be_found() {
        for known in ApiType::all() {
            assert_eq!(ApiType::named(known.name()).unwrap().index, known.index);
            assert_eq!(known.fields().len(), table::rows(known.block.rows).count());
        }
    }

    #[test]
    fn choices_name_real_fields() {
        for block in table::blocks(include_str!("tables/choices.txt")) {
            let owner = ApiType::named(block.heading).expect(block.heading);
            for choice in owner.choices() {
                let fields = match choice {
                    FieldChoice::OneOf(one_of) => one_of.fields.clone(),
                    FieldChoice::Tied(tied) => vec![tied.field, tied.switch],
                };
                for field in fields {
                    assert!(owner.field(field).is_some(), "{}: {field}", block.heading);
                }
            }
        }
    }
}
