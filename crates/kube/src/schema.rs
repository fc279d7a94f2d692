//! Tells an edit what it needs to know about a field: its type, and how its list items merge.
//!
//! A [`Schema`] hides whether that knowledge comes from a built-in type, from a CRD, or from a map
//! in a custom resource that looks like a pod spec. Get a resource's schema from
//! [`crate::Catalog`], and descend with [`Schema::field`] and [`Schema::item`]. This is how a patch
//! learns, for example, that `containers` merge by `name`.

use std::sync::LazyLock;

use krm_yaml::{Node, Segment, Value};

use super::choices::FieldChoice;
use super::crd_schema::{INT_OR_STRING, LIST_KEYS, LIST_TYPE, VALIDATIONS, child_schema, is_on};
use super::identity::Identity;
use super::list_order::{self, ListOrder};
use super::pods;
use super::types::{ApiType, ListType, ScalarType, Shape};

/// A field that identifies the items of a list, such as `name` in `containers`.
#[derive(Clone, Copy)]
pub struct MergeKey<'a> {
    pub name: &'a str,
    /// The value to assume for an item that leaves the field out, such as `TCP` for `protocol`.
    pub default: Value<'a>,
}

impl<'a> MergeKey<'a> {
    /// Returns an item's value for this key, or the key's default if that value is missing or null.
    pub fn or_default(&self, value: Value<'a>) -> Value<'a> {
        if value.is_unset() {
            self.default
        } else {
            value
        }
    }
}

/// How a patch matches its list items with the existing ones.
pub enum MergeStrategy<'a> {
    /// The list is replaced whole.
    Replace,
    /// The items are scalars, and are matched by value.
    Set,
    /// The items are maps, and are matched by these fields. There is at least one.
    ByKeys(Vec<MergeKey<'a>>),
}

/// The type of value that a field takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Expected {
    Unknown,
    Scalar(ScalarType),
    List,
    Map,
}

impl Expected {
    /// The type that a CRD's schema declares.
    pub fn of_open_api(schema: Value<'_>) -> Self {
        match schema.get("type").raw_text() {
            "object" => Self::Map,
            "array" => Self::List,
            "string" => Self::Scalar(ScalarType::String),
            "integer" => Self::Scalar(ScalarType::Int64),
            "number" => Self::Scalar(ScalarType::Number),
            "boolean" => Self::Scalar(ScalarType::Boolean),
            _ if is_on(schema, INT_OR_STRING) => Self::Scalar(ScalarType::IntOrString),
            _ => Self::Unknown,
        }
    }

    pub fn of_shape(shape: Shape) -> Self {
        match shape {
            Shape::Any => Self::Unknown,
            Shape::Scalar(scalar) => Self::Scalar(scalar),
            Shape::List(_) => Self::List,
            Shape::Object(_) | Shape::Map(_) => Self::Map,
        }
    }
}

/// The type of one value in a resource.
#[derive(Clone, Copy)]
pub struct Schema<'a> {
    /// The built-in type, or `Shape::Any` if there is none.
    shape: Shape,
    /// How the items merge, if this is a list in a built-in type.
    list_type: Option<&'static ListType>,
    /// The value's schema in a CRD. Missing if no CRD describes the value.
    open_api: Value<'a>,
    /// Whether this is inside a custom resource in which pod specs are recognised by their shape.
    may_hold_pods: bool,
}

fn shape_named(type_name: &str) -> Shape {
    ApiType::named(type_name).map_or(Shape::Any, Shape::Object)
}

impl<'a> Schema<'a> {
    /// The schema of a value about which nothing is known.
    pub const UNKNOWN: Self = Self {
        shape: Shape::Any,
        list_type: None,
        open_api: Value::MISSING,
        may_hold_pods: false,
    };

    /// The schema of a built-in type such as `core.v1.PodSpec`, or an unknown schema for other
    /// names.
    pub fn named(type_name: &str) -> Self {
        Self {
            shape: shape_named(type_name),
            ..Self::UNKNOWN
        }
    }

    pub fn of_type(built_in: &'static ApiType) -> Self {
        Self {
            shape: Shape::Object(built_in),
            ..Self::UNKNOWN
        }
    }

    pub(super) fn of_custom_resource(identity: &Identity, open_api: Value<'a>) -> Self {
        Self {
            open_api,
            may_hold_pods: pods::may_hold_pods(identity),
            ..Self::UNKNOWN
        }
    }

    /// Inside a custom resource, switches to the built-in pod spec type if the existing map or the
    /// patch for it looks like a pod spec.
    pub fn refined(self, old: Value<'_>, patch: Value<'_>) -> Self {
        let may_guess = self.may_hold_pods && matches!(self.shape, Shape::Any);
        if may_guess && (pods::looks_like_pod_spec(old) || pods::looks_like_pod_spec(patch)) {
            Self {
                shape: shape_named(ApiType::POD_SPEC),
                ..self
            }
        } else {
            self
        }
    }

    /// The schema of the value under a key of this map.
    pub fn field(self, name: &str) -> Self {
        let field = self.built_in().and_then(|owner| owner.field(name));
        let shape = match (field, self.shape) {
            (Some(field), _) => field.shape,
            (None, Shape::Map(value)) => *value,
            (None, _) if name == "metadata" => shape_named(ApiType::METADATA),
            (None, _) => Shape::Any,
        };
        Self {
            shape,
            list_type: field.and_then(|field| field.list_type.as_ref()),
            open_api: child_schema(self.open_api, name),
            ..self
        }
    }

    /// The schema of the items of this list.
    pub fn item(self) -> Self {
        Self {
            shape: if let Shape::List(item) = self.shape {
                *item
            } else {
                Shape::Any
            },
            list_type: None,
            open_api: self.open_api.get("items"),
            ..self
        }
    }

    /// The schema at `path` below `root`, where `self` describes `root`. The path need not exist
    /// yet.
    pub fn at(self, root: Value<'_>, path: &[Segment]) -> Self {
        let (mut schema, mut value) = (self, root);
        for segment in path {
            schema = match segment {
                Segment::Key(key) => schema.refined(value, Value::MISSING).field(key),
                Segment::Index(_) => schema.item(),
            };
            value = value.child(segment);
        }
        schema
    }

    /// The type of value to expect. A CRD's declaration wins over a type that was guessed by shape.
    pub fn expected(self) -> Expected {
        match Expected::of_open_api(self.open_api) {
            Expected::Unknown => Expected::of_shape(self.shape),
            declared => declared,
        }
    }

    pub fn merge_strategy(self) -> MergeStrategy<'a> {
        let keys: Vec<_> = match self.list_type {
            Some(ListType::Set) => return MergeStrategy::Set,
            Some(ListType::Keyed(names)) => names.iter().map(|name| self.merge_key(name)).collect(),
            None => {
                let names = self.open_api.get(LIST_KEYS).items();
                names.map(|name| self.merge_key(name.raw_text())).collect()
            }
        };
        if keys.is_empty() {
            MergeStrategy::Replace
        } else {
            MergeStrategy::ByKeys(keys)
        }
    }

    /// Whether order matters in the list under the key `name` of this map.
    pub fn order_of(self, name: &str) -> ListOrder {
        let exception = self
            .built_in()
            .and_then(|owner| list_order::exception(owner.name(), owner.field(name)?.name));
        let list = self.field(name);
        let is_set = list.open_api.get(LIST_TYPE).raw_text() == "set";
        exception.unwrap_or(match list.merge_strategy() {
            MergeStrategy::Replace if !is_set => ListOrder::Matters,
            _ => ListOrder::Ignored,
        })
    }

    /// Whether this is a built-in type with named fields, where a null field equals a missing one.
    pub fn has_fixed_fields(self) -> bool {
        self.built_in().is_some()
    }

    /// Whether this is a built-in list, or a free-form map such as `labels`, where empty equals
    /// missing. That is not so for types with named fields: an empty `emptyDir` or `podSelector`
    /// has a meaning.
    pub fn is_plain_collection(self) -> bool {
        matches!(self.shape, Shape::List(_) | Shape::Map(_))
    }

    /// Whether the CRD makes this value immutable with the rule `self == oldSelf`.
    pub fn has_immutability_rule(self) -> bool {
        let rules = self.open_api.get(VALIDATIONS).items();
        rules
            .map(|rule| rule.get("rule").raw_text().replace(char::is_whitespace, ""))
            .any(|rule| rule == "self==oldSelf" || rule == "oldSelf==self")
    }

    /// The name of a built-in type, such as `core.v1.PodSpec`.
    pub fn type_name(self) -> Option<&'static str> {
        self.built_in().map(ApiType::name)
    }

    /// The default that a CRD gives this field.
    pub fn declared_default(self) -> Value<'a> {
        self.open_api.get("default")
    }

    fn merge_key(self, name: &'a str) -> MergeKey<'a> {
        static TCP: LazyLock<Node> = LazyLock::new(|| Node::string("TCP"));
        let declared = self.item().field(name).open_api.get("default");
        let default = if !declared.exists() && name == "protocol" {
            TCP.value()
        } else {
            declared
        };
        MergeKey { name, default }
    }

    fn built_in(self) -> Option<&'static ApiType> {
        if let Shape::Object(built_in) = self.shape {
            Some(built_in)
        } else {
            None
        }
    }

    /// The names of the fields that the built-in type or the CRD declares.
    pub fn field_names(self) -> Vec<&'a str> {
        match self.built_in() {
            Some(built_in) => built_in.fields().iter().map(|field| field.name).collect(),
            None => self
                .open_api
                .get("properties")
                .entries()
                .map(|(name, _)| name)
                .collect(),
        }
    }

    pub fn is_container(self) -> bool {
        self.built_in()
            .is_some_and(|built_in| built_in.name() == ApiType::CONTAINER)
    }

    /// The rules about mutually exclusive fields of this type.
    pub fn choices(self) -> &'static [FieldChoice] {
        self.built_in().map_or(&[], ApiType::choices)
    }
}
