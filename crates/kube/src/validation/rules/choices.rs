//! Fields that exclude each other.

use crate::choices::{Demand, FieldChoice, OneOf, TiedField};
use crate::validation::cursor::{Cursor, is_given};

/// `counts` says whether the server looks at a field.
pub fn check(owner: Cursor<'_>, choice: &FieldChoice, counts: impl Fn(&str) -> bool) {
    match choice {
        FieldChoice::OneOf(one_of) if one_of.demand != Demand::Nothing => {
            check_one_of(owner, one_of, counts);
        }
        FieldChoice::Tied(tied) if tied.demand != Demand::Nothing => check_tied(owner, tied),
        _ => {}
    }
}

fn check_one_of(
    owner: Cursor<'_>,
    OneOf { fields, demand }: &OneOf,
    counts: impl Fn(&str) -> bool,
) {
    let entries = owner.value.entries();
    let mut given =
        entries.filter(|(key, value)| fields.contains(key) && is_given(*value) && counts(key));
    match (given.next(), given.next()) {
        (Some((first, _)), Some((second, _))) => {
            owner
                .get(second)
                .refuse(format!("give `{first}` or `{second}`, not both"));
        }
        (None, _) if *demand == Demand::ExactlyOne => {
            owner.refuse(format!("give one of: {}", fields.join(", ")));
        }
        _ => {}
    }
}

fn check_tied(
    owner: Cursor<'_>,
    &TiedField {
        field,
        switch,
        value,
        demand,
    }: &TiedField,
) {
    let (field, chosen) = (owner.get(field), owner.get(switch).string());
    if chosen == value && demand == Demand::ExactlyOne && field.is_unset() {
        field.refuse(format!("this field is required when `{switch}` is {value}"));
    } else if chosen != value && !chosen.is_empty() && !field.is_unset() {
        field.refuse(format!("this may not be set unless `{switch}` is {value}"));
    }
}
