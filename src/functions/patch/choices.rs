//! Keeps a strategic merge from setting two fields that exclude each other.
//!
//! A probe may have only one handler, so a patch that gives it `tcpSocket` also removes its
//! `httpGet`. Likewise `type: Recreate` removes a strategy's `rollingUpdate`. kubectl keeps both
//! fields, which the API server mostly rejects. The schema lists such groups of fields as
//! [`FieldChoice`]s, and `strategic.rs` consults this module for each map that it merges.

use krm_kube::choices::{FieldChoice, OneOf, TiedField};
use krm_kube::schema::Schema;
use krm_yaml::Value;

use super::directives::{PatchDirective, is_deletion, is_directive};

/// Whether `value` really sets its field. A map that only removes keys, such as `{port: null}`,
/// does not. An empty map does, as in `emptyDir: {}`.
fn sets_field(value: Value<'_>) -> bool {
    if !value.is_map() || !value.has_children() {
        return !value.is_unset();
    }
    let adds = |(key, child): (&str, Value<'_>)| !is_directive(key) && sets_field(child);
    !is_deletion(value)
        && (value.entries().any(adds) || PatchDirective::of(value) == Some(PatchDirective::Replace))
}

/// Returns the keys to remove from the map `overridden` because they conflict with fields that the
/// map `preferred` sets. A key that `preferred` sets itself is never returned.
pub fn excluded_keys(
    overridden: Value<'_>,
    preferred: Value<'_>,
    schema: Schema<'_>,
) -> Vec<&'static str> {
    let has = |map: Value<'_>, key: &str| !map.get(key).is_unset();
    let mut keys = Vec::new();
    for choice in schema.choices() {
        match choice {
            FieldChoice::OneOf(OneOf { fields, .. }) => {
                if fields
                    .iter()
                    .any(|key| sets_field(preferred.get(key)) && !has(overridden, key))
                {
                    keys.extend(
                        fields
                            .iter()
                            .filter(|key| overridden.get(key).exists() && !has(preferred, key)),
                    );
                }
            }
            &FieldChoice::Tied(TiedField {
                field,
                switch,
                value,
                ..
            }) => {
                let chosen = preferred.get(switch).text();
                if chosen.is_some_and(|chosen| chosen != value) && !has(preferred, field) {
                    keys.push(field);
                }
            }
        }
    }
    keys
}

/// Returns the keys of a `defaults` patch to skip because they conflict with the existing `map`.
///
/// The conflict may be implicit: a strategy that has `rollingUpdate` but no `type` must not be
/// given `type: Recreate`.
pub fn conflicting_defaults(
    defaults: Value<'_>,
    map: Value<'_>,
    schema: Schema<'_>,
) -> Vec<&'static str> {
    let mut keys = excluded_keys(defaults, map, schema);
    for choice in schema.choices() {
        if let &FieldChoice::Tied(TiedField {
            field,
            switch,
            value,
            ..
        }) = choice
            && !map.get(field).is_unset()
            && defaults.get(switch).text() != Some(value)
        {
            keys.push(switch);
        }
    }
    keys
}
