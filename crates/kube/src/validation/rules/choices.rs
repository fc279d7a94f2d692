//! Enforces the fields of a built-in type that exclude or depend on each other. For example, a
//! probe may not have both `exec` and `httpGet`, and `rollingUpdate` needs `type: RollingUpdate`.
//!
//! The data comes from [`crate::choices`], which patching uses too. `by_type.rs` calls [`check`]
//! for each choice of a type.

use crate::choices::{Demand, FieldChoice, OneOf, TiedField};
use crate::validation::cursor::{Cursor, is_given};

/// Checks one choice on the object at `owner`. `is_checked` returns false for a field that the API
/// server ignores, which then cannot conflict with another.
pub fn check(owner: Cursor<'_>, choice: &FieldChoice, is_checked: impl Fn(&str) -> bool) {
    match choice {
        FieldChoice::OneOf(one_of) if one_of.demand != Demand::Nothing => {
            check_one_of(owner, one_of, is_checked);
        }
        FieldChoice::Tied(tied) if tied.demand != Demand::Nothing => check_tied(owner, tied),
        _ => {}
    }
}

/// Refuses an object that sets two of `fields`, or none of them if one is required.
fn check_one_of(
    owner: Cursor<'_>,
    OneOf { fields, demand }: &OneOf,
    is_checked: impl Fn(&str) -> bool,
) {
    let entries = owner.value.entries();
    let mut given =
        entries.filter(|(key, value)| fields.contains(key) && is_given(*value) && is_checked(key));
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

/// Refuses `field` if the field `switch` is set to anything but `value`. With `Demand::ExactlyOne`,
/// it also requires `field` if `switch` is `value`.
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
