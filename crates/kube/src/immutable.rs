//! Detects changes to immutable fields, such as a Deployment's `spec.selector`.
//!
//! The API server rejects an update that changes such a field, so diff reports point these changes
//! out. The rules come from `tables/immutable.txt` for built-in kinds, and from `self == oldSelf`
//! validation rules for custom resources.

use std::sync::LazyLock;

use krm_yaml::{Segment, Value};

use super::defaults::TypedMap;
use super::object::Object;
use super::quantity::Quantity;
use super::schema::Schema;
use super::table::Table;

/// A row of `tables/immutable.txt`. It applies to a field and to everything below that field.
struct ImmutableRow {
    /// The path of the field, without list indices.
    keys: Vec<&'static str>,
    rule: Mutability,
}

/// Whether and when an update may change a field.
#[derive(Clone, Copy)]
enum Mutability {
    /// The field can never change.
    Fixed,
    /// An exception inside an immutable parent field.
    Mutable,
    /// The field cannot change, but an update may leave it out: the API server keeps the old value.
    KeptIfOmitted,
    /// A quantity that may only increase.
    MayOnlyGrow,
    /// Immutable once the resource has `immutable: true`.
    FixedIfMarkedImmutable,
    /// The field may be set, but then not changed or removed.
    FixedOnceSet,
    /// The field may be set or removed along with another, but its value may not be replaced.
    NotReplaceable,
    /// Mutable while the resource has `spec.suspend: true`.
    MutableIfSuspended,
    /// Mutable in a Job with `completionMode: Indexed`.
    MutableIfIndexed,
}

static ROWS: LazyLock<Table<ImmutableRow>> = LazyLock::new(|| {
    Table::new(&[include_str!("tables/immutable.txt")], |row| {
        let (field, option) = row.split_first()?;
        let rule = match option {
            [] => Mutability::Fixed,
            ["mutable"] => Mutability::Mutable,
            ["kept"] => Mutability::KeptIfOmitted,
            ["grows"] => Mutability::MayOnlyGrow,
            ["if-marked"] => Mutability::FixedIfMarkedImmutable,
            ["once"] => Mutability::FixedOnceSet,
            ["replaced"] => Mutability::NotReplaceable,
            ["suspended"] => Mutability::MutableIfSuspended,
            ["indexed"] => Mutability::MutableIfIndexed,
            _ => return None,
        };
        let keys = field.split('.').collect();
        Some(ImmutableRow { keys, rule })
    })
});

/// A change to one field of an existing resource.
pub struct Update<'a> {
    /// The resource before the change.
    pub object: Object<'a>,
    pub field: &'a [Segment],
    pub old: Value<'a>,
    pub new: Value<'a>,
}

impl Update<'_> {
    /// Whether the API server would reject this change. `schema` is that of the whole resource.
    pub fn is_refused(&self, schema: Schema<'_>) -> bool {
        (self.breaks_built_in_rule() || self.breaks_rule_of_crd(schema))
            && !self.both_are_default(schema)
    }

    /// Whether the old and new values both mean the default, so that nothing really changes.
    fn both_are_default(&self, schema: Schema<'_>) -> bool {
        let Some((Segment::Key(key), parent)) = self.field.split_last() else {
            return false;
        };
        let owner = TypedMap {
            map: self.object.root.at(parent),
            schema: schema.at(self.object.root, parent),
        };
        owner.is_default(key, self.old) && owner.is_default(key, self.new)
    }

    /// Applies the most specific row of the table that covers the field.
    fn breaks_built_in_rule(&self) -> bool {
        let keys: Vec<_> = self.field.iter().filter_map(Segment::key).collect();
        let rows = ROWS.for_kind(self.object.identity).iter();
        let covering = rows.filter(|row| keys.starts_with(&row.keys));
        let Some(row) = covering.max_by_key(|row| row.keys.len()) else {
            return false;
        };
        let spec = self.object.root.get("spec");
        match row.rule {
            Mutability::Fixed => true,
            Mutability::FixedOnceSet => !self.old.is_unset(),
            Mutability::NotReplaceable => !self.old.is_unset() && !self.new.is_unset(),
            Mutability::MutableIfSuspended => spec.get("suspend").as_bool() != Some(true),
            Mutability::MutableIfIndexed => spec.get("completionMode").raw_text() != "Indexed",
            Mutability::Mutable => false,
            Mutability::KeptIfOmitted => !self.new.raw_text().is_empty(),
            Mutability::MayOnlyGrow => Quantity::of(self.new) < Quantity::of(self.old),
            Mutability::FixedIfMarkedImmutable => {
                self.object.root.get("immutable").as_bool() == Some(true)
            }
        }
    }

    /// Whether the CRD makes the field, or one of its ancestors, immutable. A rule that uses
    /// `oldSelf` only runs where both an old and a new value exist, so for a field that is added or
    /// removed only the ancestors are checked.
    fn breaks_rule_of_crd(&self, schema: Schema<'_>) -> bool {
        let has_both = self.old.exists() && self.new.exists();
        let deepest = self.field.len().saturating_sub(usize::from(!has_both));
        !schema.has_fixed_fields()
            && (0..=deepest).any(|length| {
                let path = &self.field[..length];
                self.object.root.at(path).exists()
                    && schema.at(self.object.root, path).has_immutability_rule()
            })
    }
}
