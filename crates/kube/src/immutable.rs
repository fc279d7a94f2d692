//! The changes that a cluster refuses on update.

use std::sync::LazyLock;

use krm_yaml::{Segment, Value};

use super::defaults::TypedMap;
use super::object::Object;
use super::quantity::Quantity;
use super::schema::Schema;
use super::table::Table;

struct ImmutableRow {
    keys: Vec<&'static str>,
    rule: Mutability,
}

/// See the table's head.
#[derive(Clone, Copy)]
enum Mutability {
    Fixed,
    Mutable,
    Kept,
    Grows,
    IfMarked,
    Once,
    MutableIfSuspended,
    MutableIfIndexed,
}

static ROWS: LazyLock<Table<ImmutableRow>> = LazyLock::new(|| {
    Table::new(&[include_str!("tables/immutable.txt")], |row| {
        let (field, option) = row.split_first()?;
        let rule = match option {
            [] => Mutability::Fixed,
            ["mutable"] => Mutability::Mutable,
            ["kept"] => Mutability::Kept,
            ["grows"] => Mutability::Grows,
            ["if-marked"] => Mutability::IfMarked,
            ["once"] => Mutability::Once,
            ["suspended"] => Mutability::MutableIfSuspended,
            ["indexed"] => Mutability::MutableIfIndexed,
            _ => return None,
        };
        let keys = field.split('.').collect();
        Some(ImmutableRow { keys, rule })
    })
});

/// One field's change in a resource that exists.
pub struct Update<'a> {
    /// The resource as it was.
    pub object: Object<'a>,
    pub field: &'a [Segment],
    pub old: Value<'a>,
    pub new: Value<'a>,
}

impl Update<'_> {
    /// `schema` is the resource's.
    pub fn is_refused(&self, schema: Schema<'_>) -> bool {
        (self.breaks_built_in_rule() || self.breaks_rule_of_crd(schema))
            && !self.only_spells_out_default(schema)
    }

    fn only_spells_out_default(&self, schema: Schema<'_>) -> bool {
        let Some((Segment::Key(key), parent)) = self.field.split_last() else {
            return false;
        };
        let owner = TypedMap {
            map: self.object.root.at(parent),
            schema: schema.at(self.object.root, parent),
        };
        owner.is_default(key, self.old) && owner.is_default(key, self.new)
    }

    fn breaks_built_in_rule(&self) -> bool {
        let keys: Vec<_> = self.field.iter().filter_map(Segment::key).collect();
        let rows = ROWS.for_kind(self.object.identity).iter();
        let fitting = rows.filter(|row| keys.starts_with(&row.keys));
        let Some(row) = fitting.max_by_key(|row| row.keys.len()) else {
            return false;
        };
        let spec = self.object.root.get("spec");
        match row.rule {
            Mutability::Fixed => true,
            Mutability::Once => !self.old.is_unset(),
            Mutability::MutableIfSuspended => spec.get("suspend").as_bool() != Some(true),
            Mutability::MutableIfIndexed => spec.get("completionMode").raw_text() != "Indexed",
            Mutability::Mutable => false,
            Mutability::Kept => !self.new.raw_text().is_empty(),
            Mutability::Grows => Quantity::of(self.new) < Quantity::of(self.old),
            Mutability::IfMarked => self.object.root.get("immutable").as_bool() == Some(true),
        }
    }

    /// A rule that compares with `oldSelf` counts only where there is an old and a new value.
    fn breaks_rule_of_crd(&self, schema: Schema<'_>) -> bool {
        let has_both = self.old.exists() && self.new.exists();
        let deepest = self.field.len().saturating_sub(usize::from(!has_both));
        !schema.has_fixed_fields()
            && (0..=deepest).any(|length| {
                let path = &self.field[..length];
                self.object.root.at(path).exists() && schema.at(self.object.root, path).is_frozen()
            })
    }
}
