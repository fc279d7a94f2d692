//! One choice replaces another: a probe that is given `tcpSocket` loses its `httpGet`.

use krm_kube::choices::{FieldChoice, OneOf, TiedField};
use krm_kube::schema::Schema;
use krm_yaml::Value;

use super::directives::{PatchDirective, is_deletion, is_directive};

/// Whether a value chooses its field. One that only removes things does not, but `{}` does.
fn is_chosen(value: Value<'_>) -> bool {
    if !value.is_map() || !value.has_children() {
        return !value.is_unset();
    }
    let adds = |(key, child): (&str, Value<'_>)| !is_directive(key) && is_chosen(child);
    !is_deletion(value)
        && (value.entries().any(adds) || PatchDirective::of(value) == Some(PatchDirective::Replace))
}

/// The keys of `loser` that cannot stand beside what `winner` has chosen.
pub fn ruled_out(loser: Value<'_>, winner: Value<'_>, schema: Schema<'_>) -> Vec<&'static str> {
    let has = |map: Value<'_>, key: &str| !map.get(key).is_unset();
    let mut keys = Vec::new();
    for choice in schema.choices() {
        match choice {
            FieldChoice::OneOf(OneOf { fields, .. }) => {
                if fields
                    .iter()
                    .any(|key| is_chosen(winner.get(key)) && !has(loser, key))
                {
                    keys.extend(
                        fields
                            .iter()
                            .filter(|key| loser.get(key).exists() && !has(winner, key)),
                    );
                }
            }
            &FieldChoice::Tied(TiedField {
                field,
                switch,
                value,
                ..
            }) => {
                let chosen = winner.get(switch).text();
                if chosen.is_some_and(|chosen| chosen != value) && !has(winner, field) {
                    keys.push(field);
                }
            }
        }
    }
    keys
}

/// The keys of some defaults that contradict what a map has chosen, if only by implication.
pub fn contradicting(defaults: Value<'_>, map: Value<'_>, schema: Schema<'_>) -> Vec<&'static str> {
    let mut keys = ruled_out(defaults, map, schema);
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
