//! What an edit needs to know about a field: its type, and how its items merge. It comes from the
//! built-in types, from CRDs, and by shape for pod specs.

use std::sync::LazyLock;

use krm_yaml::{Node, Segment, Value};

use super::choices::FieldChoice;
use super::crd_schema::{INT_OR_STRING, LIST_KEYS, LIST_TYPE, VALIDATIONS, child_schema, is_on};
use super::identity::Identity;
use super::list_order::{self, ListOrder};
use super::pods;
use super::types::{ApiType, ListType, ScalarType, Shape};

/// A field that tells the items of a list apart.
#[derive(Clone, Copy)]
pub struct MergeKey<'a> {
    pub name: &'a str,
    /// Its value in an item that leaves it out.
    pub default: Value<'a>,
}

impl<'a> MergeKey<'a> {
    /// The value that counts, for what an item has under this key.
    pub fn or_default(&self, written: Value<'a>) -> Value<'a> {
        if written.is_unset() {
            self.default
        } else {
            written
        }
    }
}

/// How the items of a list are matched.
pub enum MergeStrategy<'a> {
    /// The list is replaced whole.
    Replace,
    /// The items are scalars, each its own key.
    Set,
    /// There is at least one key.
    ByKeys(Vec<MergeKey<'a>>),
}

/// The sort of value that a field takes.
#[derive(Clone, Copy, PartialEq)]
pub enum Expected {
    Unknown,
    Scalar(ScalarType),
    List,
    Map,
}

impl Expected {
    /// By a schema of a CRD.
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

/// The type of one value.
#[derive(Clone, Copy)]
pub struct Schema<'a> {
    shape: Shape,
    list_type: Option<&'static ListType>,
    open_api: Value<'a>,
    /// Whether this is inside a custom resource, where a pod spec is known by its shape.
    may_hold_pods: bool,
}

fn shape_named(type_name: &str) -> Shape {
    ApiType::named(type_name).map_or(Shape::Any, Shape::Object)
}

impl<'a> Schema<'a> {
    pub const UNKNOWN: Self = Self {
        shape: Shape::Any,
        list_type: None,
        open_api: Value::MISSING,
        may_hold_pods: false,
    };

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

    /// Takes a map for a pod spec if it, or the patch for it, has the shape of one.
    pub fn refined(self, old: Value<'_>, patch: Value<'_>) -> Self {
        let is_open = self.may_hold_pods && matches!(self.shape, Shape::Any);
        if is_open && (pods::looks_like_pod_spec(old) || pods::looks_like_pod_spec(patch)) {
            Self {
                shape: shape_named(ApiType::POD_SPEC),
                ..self
            }
        } else {
            self
        }
    }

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

    /// The type at a path below `root`, which has this type. The path need not exist yet.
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

    /// A CRD knows better than a guess by shape.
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

    /// For the list in one field of a map of this type.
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

    /// Whether it is a built-in type with fields of its own, in which a null is as good as nothing.
    pub fn has_fixed_fields(self) -> bool {
        self.built_in().is_some()
    }

    /// Whether it is a built-in list, or a map such as `labels`, for which empty is as good as
    /// missing. An empty `emptyDir` or `podSelector` does mean something.
    pub fn is_plain_collection(self) -> bool {
        matches!(self.shape, Shape::List(_) | Shape::Map(_))
    }

    /// Whether its CRD has a rule that it must stay as it is.
    pub fn is_frozen(self) -> bool {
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

    pub fn choices(self) -> &'static [FieldChoice] {
        self.built_in().map_or(&[], ApiType::choices)
    }
}
