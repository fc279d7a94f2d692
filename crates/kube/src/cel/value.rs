//! [`CelValue`]: a value that a CEL expression computes with.
//!
//! A value owns nothing, so it is cheap to copy. Its strings are borrowed from the YAML or from the
//! expression, and all else that it holds lives in an [`Arena`].

use std::cmp::Ordering;
use std::net::IpAddr;

use ipnet::IpNet;
use jiff::SignedDuration;
use jiff::civil::DateTime;

use crate::quantity::{Quantity, Representation};

/// Holds lists, maps and computed strings, and frees them all at once.
pub type Arena = bumpalo::Bump;

#[derive(Clone, Copy, Debug)]
pub enum CelValue<'a> {
    Null,
    Bool(bool),
    Int(i64),
    UInt(u64),
    Double(f64),
    Str(&'a str),
    Bytes(&'a [u8]),
    List(&'a [Self]),
    Unordered(&'a UnorderedList<'a>),
    Map(CelMap<'a>),
    Optional(Option<&'a Self>),
    /// A type, by its name.
    Type(&'static str),
    Duration(SignedDuration),
    /// A point in time, in UTC.
    Timestamp(DateTime),
    Quantity(&'a CelQuantity),
    /// The text of a valid URL.
    Url(&'a str),
    Ip(IpAddr),
    Cidr(IpNet),
    /// The text of a valid semantic version, without its build metadata.
    Semver(&'a str),
    /// A string format, by its name, such as `dns1123Label`.
    Format(&'static str),
    /// A value that only a cluster knows, such as the user of a request. The text says what it is.
    /// An expression whose result depends on it fails with `FailureKind::NeedsCluster`.
    Unknown(&'static str),
}

/// A list that a CRD declares as `x-kubernetes-list-type: set` or `map`. Only `==` and `+` treat it
/// differently from other lists; see `equality.rs`.
#[derive(Debug)]
pub struct UnorderedList<'a> {
    pub items: &'a [CelValue<'a>],
    /// The `x-kubernetes-list-map-keys`, which identify an item. Empty for a set, where the whole
    /// item is its identity.
    pub keys: &'a [&'a str],
}

/// The value that CEL's `quantity()` returns.
#[derive(Clone, Copy, Debug)]
pub struct CelQuantity {
    pub amount: Quantity,
    /// How Kubernetes would store the amount, which depends on how it was written. `isInteger()`
    /// reveals this: it is true for `1`, but false for `1000m`.
    pub representation: Representation,
}

/// The names that stand for a type in an expression, as in `type(self) == int`.
pub const TYPE_NAMES: [&str; 19] = [
    "null_type",
    "bool",
    "int",
    "uint",
    "double",
    "string",
    "bytes",
    "list",
    "map",
    "optional_type",
    "type",
    "google.protobuf.Duration",
    "google.protobuf.Timestamp",
    "kubernetes.Quantity",
    "kubernetes.URL",
    "net.IP",
    "net.CIDR",
    "kubernetes.Semver",
    "kubernetes.NamedFormat",
];

impl<'a> CelValue<'a> {
    pub fn is_null(self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn text(self) -> Option<&'a str> {
        match self {
            Self::Str(text) => Some(text),
            _ => None,
        }
    }

    /// Empty unless this is a list.
    pub fn items(self) -> &'a [Self] {
        match self.ordered() {
            Self::List(items) => items,
            _ => &[],
        }
    }

    /// Empty unless this is a map.
    pub fn entries(self) -> &'a [(Self, Self)] {
        match self {
            Self::Map(map) => map.entries(),
            _ => &[],
        }
    }

    /// Null unless this is a map with such a field.
    pub fn field(self, name: &str) -> Self {
        match self {
            Self::Map(map) => map.field(name).unwrap_or(Self::Null),
            _ => Self::Null,
        }
    }

    pub(super) fn type_name(self) -> &'static str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::UInt(_) => "uint",
            Self::Double(_) => "double",
            Self::Str(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::List(_) | Self::Unordered(_) => "list",
            Self::Map(_) => "map",
            Self::Optional(_) => "optional_type",
            Self::Type(_) => "type",
            Self::Duration(_) => "google.protobuf.Duration",
            Self::Timestamp(_) => "google.protobuf.Timestamp",
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Url(_) => "kubernetes.URL",
            Self::Ip(_) => "net.IP",
            Self::Cidr(_) => "net.CIDR",
            Self::Semver(_) => "kubernetes.Semver",
            Self::Format(_) => "kubernetes.NamedFormat",
            Self::Unknown(_) => "dyn",
        }
    }

    /// Turns an unordered list into an ordinary one. Other values stay as they are.
    pub(super) fn ordered(self) -> Self {
        match self {
            Self::Unordered(list) => Self::List(list.items),
            other => other,
        }
    }

    /// The size that the API server's costs depend on: the length of a string, list or map, and 1
    /// for other values.
    pub(super) fn size_for_cost(self) -> usize {
        match self.ordered() {
            Self::Str(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            Self::List(items) => items.len(),
            Self::Map(map) => map.entries().len(),
            _ => 1,
        }
    }

    pub(super) fn is_number(self) -> bool {
        matches!(self, Self::Int(_) | Self::UInt(_) | Self::Double(_))
    }

    /// Compares two numbers of any type. Returns `None` if one is NaN or not a number.
    pub(super) fn compare_numbers(self, other: Self) -> Option<Ordering> {
        let integer = |value| match value {
            Self::Int(integer) => Some(i128::from(integer)),
            Self::UInt(integer) => Some(i128::from(integer)),
            _ => None,
        };
        let double = |value| match value {
            Self::Double(double) => Some(double),
            _ => integer(value).map(|integer| integer as f64),
        };
        match integer(self).zip(integer(other)) {
            Some((left, right)) => Some(left.cmp(&right)),
            None => double(self)?.partial_cmp(&double(other)?),
        }
    }
}

/// A map. Its entries are sorted by key, so a loop over it has the same order in every run.
#[derive(Clone, Copy, Debug)]
pub struct CelMap<'a>(&'a [(CelValue<'a>, CelValue<'a>)]);

impl<'a> CelMap<'a> {
    /// Each key must be a string, an integer or a boolean. Of two equal keys, the later one wins.
    pub fn new(
        arena: &'a Arena,
        entries: impl IntoIterator<Item = (CelValue<'a>, CelValue<'a>)>,
    ) -> Self {
        let mut entries = bumpalo::collections::Vec::from_iter_in(entries, arena);
        entries.reverse();
        entries.sort_by(|left, right| key_order(left.0, right.0));
        entries.dedup_by(|left, right| key_order(left.0, right.0).is_eq());
        Self(entries.into_bump_slice())
    }

    pub fn entries(self) -> &'a [(CelValue<'a>, CelValue<'a>)] {
        self.0
    }

    pub(super) fn get(self, key: CelValue<'_>) -> Option<CelValue<'a>> {
        match key {
            CelValue::Str(name) => self.field(name),
            CelValue::Bool(_) => self.search(key),
            _ if key.compare_numbers(key).is_some() => self.search(key),
            _ => None,
        }
    }

    pub fn field(self, name: &str) -> Option<CelValue<'a>> {
        // Trying each key is quicker in a small map, as most keys differ in their length.
        const SMALL_MAP: usize = 24;
        if self.0.len() > SMALL_MAP {
            return self.search(CelValue::Str(name));
        }
        let mut entries = self.0.iter();
        let found = entries.find(|(key, _)| matches!(key, CelValue::Str(own) if *own == name));
        found.map(|&(_, value)| value)
    }

    fn search(self, key: CelValue<'_>) -> Option<CelValue<'a>> {
        let index = self.0.binary_search_by(|entry| key_order(entry.0, key));
        index.ok().map(|index| self.0[index].1)
    }
}

/// Orders numbers before booleans, and those before strings.
fn key_order<'a>(left: CelValue<'a>, right: CelValue<'a>) -> Ordering {
    let rank = |key| match key {
        CelValue::Bool(false) => 1,
        CelValue::Bool(true) => 2,
        CelValue::Str(_) => 3,
        _ => 0,
    };
    match (left, right) {
        (CelValue::Str(left), CelValue::Str(right)) => left.cmp(right),
        _ => left
            .compare_numbers(right)
            .unwrap_or_else(|| rank(left).cmp(&rank(right))),
    }
}
