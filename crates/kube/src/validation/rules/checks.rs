//! The checks that a row in `tables/` can apply to a field.
//!
//! In the row `containerPort required 1..65535`, each word after the path is one [`FieldCheck`].
//! `row.rs` parses the row and finds the field. A few checks, such as those of labels, are also
//! called by the rules that are written in Rust.

use std::ops::RangeInclusive;

use krm_yaml::wording::suggestion;

use super::string_formats;
use crate::annotations::MAX_TOTAL_BYTES;
use crate::cel::{CelParseError, Expression, FieldNames};
use crate::names::{self, StringFormat};
use crate::quantity::Quantity;
use crate::types::ApiField;
use crate::validation::cursor::{Cursor, repeats};
use crate::validation::error::Cause;
use crate::validation::repeated_keys;

/// One check of a field. Each variant's comment starts with how a row spells it.
pub enum FieldCheck {
    /// `required`: the field must be set, and not to an empty string or list.
    Required,
    /// `not-empty`: the field may be missing, but not an empty string, list or map.
    NotEmpty,
    /// `forbidden`: the field must be missing, an empty string or list, 0 or false.
    Forbidden,
    /// `absent`: the field must be missing or null.
    Absent,
    /// The name of a [string format](super::string_formats), such as `dns-label`, that the value
    /// must have.
    Format(&'static StringFormat),
    /// `keys=FORMAT`: each key of the map must have this string format.
    Keys(&'static StringFormat),
    /// `in=a,b`: the value must be one of these. `enum` takes the values from the API's schema.
    AllowedValues(Vec<&'static str>),
    /// `1..9` or `0..`: the integer must be in this range, which includes both ends.
    Range(RangeInclusive<i64>),
    /// `max-length=N`: a string may have at most N bytes, and a list at most N items.
    MaxLength(usize),
    /// `unique`: a list of scalars may have no duplicates. `unique=KEY`: no two items may have the
    /// same value in the field KEY.
    Unique(Option<&'static str>),
    /// A name from [`FUNCTIONS`], such as `port`.
    Function(RuleFunction),
    /// `unchecked`: turns off all rules inside the field. The API server checks only its types, or
    /// drops it because its feature gate is off.
    Unchecked,
}

/// A check written in Rust. It reports any errors through the cursor.
pub type RuleFunction = fn(Cursor<'_>);

/// The checks that are functions, by their name in the tables.
const FUNCTIONS: &[(&str, RuleFunction)] = &[
    ("access-modes", check_access_modes),
    ("labels", check_labels),
    ("annotations", check_annotations),
    ("port", check_port),
    ("count-or-percent", check_count_or_percent),
    ("at-most-100%", check_at_most_100_percent),
    ("not-negative", check_not_negative),
    ("positive", check_positive),
    ("node-port", check_node_port),
    ("set", repeated_keys::check_set),
    ("admission-cel", |cursor| {
        check_cel(cursor, &ADMISSION_VARIABLES);
    }),
    ("device-cel", |cursor| check_cel(cursor, &["device"])),
];

impl FieldCheck {
    /// Parses one word of a row about `field`. Returns `None` if the word is not a valid check.
    pub fn parse(word: &'static str, field: &ApiField) -> Option<Self> {
        if let Some((min, max)) = word.split_once("..") {
            let max = if max.is_empty() {
                i64::MAX
            } else {
                max.parse().ok()?
            };
            return Some(Self::Range(min.parse().ok()?..=max));
        }
        Some(match word.split_once('=').unwrap_or((word, "")) {
            ("required", "") => Self::Required,
            ("not-empty", "") => Self::NotEmpty,
            ("forbidden", "") => Self::Forbidden,
            ("absent", "") => Self::Absent,
            ("unchecked", "") => Self::Unchecked,
            ("enum", "") if !field.enum_values.is_empty() => {
                Self::AllowedValues(field.enum_values.clone())
            }
            ("in", values) => Self::AllowedValues(values.split(',').collect()),
            ("keys", format) => Self::Keys(string_formats::named(format)?),
            ("max-length", length) => Self::MaxLength(length.parse().ok()?),
            ("unique", "") => Self::Unique(None),
            ("unique", key) => Self::Unique(Some(key)),
            _ => match FUNCTIONS.iter().find(|(name, _)| *name == word) {
                Some((_, function)) => Self::Function(*function),
                None => Self::Format(string_formats::named(word)?),
            },
        })
    }

    /// Whether this check must run on a missing or empty field too. All other checks skip those.
    pub fn is_about_presence(&self) -> bool {
        matches!(self, Self::Required | Self::NotEmpty | Self::Absent)
    }

    /// Runs the check on the field at `cursor`. `condition_text` goes into the message: it is
    /// empty, or the row's conditions in words, such as " when `type` is ClusterIP".
    pub fn apply(&self, cursor: Cursor<'_>, condition_text: &str) {
        match self {
            Self::Required if !cursor.is_given() => {
                cursor.refuse(format!("this field is required{condition_text}"));
            }
            Self::NotEmpty
                if !cursor.is_unset() && cursor.string().is_empty() && !cursor.has_children() =>
            {
                cursor.refuse(format!("this may not be empty{condition_text}"));
            }
            Self::Forbidden if cursor.integer() == Some(0) || cursor.as_bool() == Some(false) => {}
            Self::Forbidden | Self::Absent if !cursor.is_unset() => {
                cursor.refuse(format!("this may not be set{condition_text}"));
            }
            Self::Format(format) => cursor.check_format(format),
            Self::Keys(format) => check_keys(cursor, format),
            Self::AllowedValues(values) if !values.contains(&cursor.string()) => {
                let hint = suggestion(cursor.string(), values);
                cursor.invalid(&format!("is not allowed{condition_text}; {hint}"));
            }
            Self::Range(range) => check_range(cursor, range, condition_text),
            Self::MaxLength(max)
                if cursor.string().len().max(cursor.value.items().count()) > *max =>
            {
                let noun = if cursor.is_seq() { "items" } else { "bytes" };
                cursor.invalid(&format!("has more than {max} {noun}{condition_text}"));
            }
            Self::Unique(key) => check_unique(
                cursor
                    .items()
                    .map(|item| key.map_or(item, |key| item.get(key))),
            ),
            Self::Function(function) => function(cursor),
            _ => {}
        }
    }
}

fn check_range(cursor: Cursor<'_>, range: &RangeInclusive<i64>, condition_text: &str) {
    let Some(integer) = cursor.integer() else {
        return;
    };
    let (min, max) = (*range.start(), *range.end());
    let is_open_ended = max >= i32::MAX.into();
    if integer < min && is_open_ended {
        cursor.invalid(&format!("is less than {min}{condition_text}"));
    } else if !range.contains(&integer) {
        cursor.invalid(&format!("is not between {min} and {max}{condition_text}"));
    }
}

/// Refuses each value that equals an earlier one. Missing and empty values may repeat.
pub fn check_unique<'a>(cursors: impl Iterator<Item = Cursor<'a>>) {
    let given = cursors.filter(|cursor| cursor.is_given());
    for repeat in repeats(given.map(|cursor| (cursor.string(), cursor))) {
        repeat.invalid("is used twice");
    }
}

/// Refuses a map entry whose key does not have the format. A removed entry is ignored.
fn check_key(key: &str, value: Cursor<'_>, format: &StringFormat) {
    if value.exists() && !(format.is_valid)(key) {
        value.refuse(format!("this {}", format.complaint()));
    }
}

fn check_keys(map: Cursor<'_>, format: &StringFormat) {
    map.for_each_change(|key, value| check_key(key, value, format));
}

/// Refuses invalid keys and values in a map of labels.
pub fn check_labels(map: Cursor<'_>) {
    map.for_each_change(|key, value| {
        check_key(key, value, &names::METADATA_KEY);
        value.check_format(&names::LABEL_VALUE);
    });
}

/// Refuses invalid annotation keys, and annotations that together exceed 256 KiB.
pub fn check_annotations(map: Cursor<'_>) {
    check_keys(map, &names::ANNOTATION_KEY);
    let sizes = map
        .value
        .entries()
        .map(|(key, value)| key.len() + value.raw_text().len());
    if sizes.sum::<usize>() > MAX_TOTAL_BYTES {
        map.invalid("is over the limit of 256 KiB");
    }
}

/// Refuses `accessModes` that combine `ReadWriteOncePod` with another mode.
fn check_access_modes(modes: Cursor<'_>) {
    let is_exclusive = |mode: Cursor<'_>| mode.string() == "ReadWriteOncePod";
    if modes.items().any(is_exclusive) && !modes.items().all(is_exclusive) {
        modes.refuse("ReadWriteOncePod cannot be combined with other access modes");
    }
}

/// Checks a field such as `targetPort`, which takes a port's number or its name.
fn check_port(cursor: Cursor<'_>) {
    match cursor.as_str() {
        Some(name) if name.parse::<u16>().is_ok() => {
            cursor.invalid("is taken for a port's name; remove the quotes around a number");
        }
        Some(_) => cursor.check_format(&string_formats::PORT_NAME),
        None => check_range(cursor, &(1..=65535), ""),
    }
}

/// Warns about a `nodePort` outside the default range. It is not an error, as a cluster can
/// configure another range.
fn check_node_port(cursor: Cursor<'_>) {
    if cursor
        .integer()
        .is_some_and(|port| port != 0 && !(30000..=32767).contains(&port))
    {
        let complaint = "is outside 30000 to 32767, the default range of node ports; use a port \
            in it, unless the cluster has another range";
        cursor.report(Cause::Uncertain, cursor.subject().words(complaint));
    }
}

/// The number in a percentage such as `25%`, or `None` for any other value.
pub fn percent(cursor: Cursor<'_>) -> Option<u64> {
    let digits = cursor
        .as_str()?
        .strip_suffix('%')
        .filter(|digits| !digits.starts_with('+'))?;
    digits.parse().ok()
}

/// Checks a field such as `maxSurge`, which takes a non-negative integer or a percentage.
fn check_count_or_percent(cursor: Cursor<'_>) {
    if cursor.as_str().is_some() && percent(cursor).is_none() {
        cursor.invalid("is not a percentage; write it like `25%`, or as a number without quotes");
    }
    check_range(cursor, &(0..=i32::MAX.into()), "");
}

fn check_at_most_100_percent(cursor: Cursor<'_>) {
    if percent(cursor).is_some_and(|percent| percent > 100) {
        cursor.invalid("is more than 100%");
    }
}

fn check_not_negative(cursor: Cursor<'_>) {
    if Quantity::of(cursor.value).is_some_and(|quantity| quantity < Quantity::ZERO) {
        cursor.invalid("is less than 0");
    }
}

fn check_positive(cursor: Cursor<'_>) {
    if Quantity::of(cursor.value).is_some_and(|quantity| quantity <= Quantity::ZERO) {
        cursor.invalid("must be more than 0");
    }
}

/// The variables that an admission policy's or a webhook's expression may use.
const ADMISSION_VARIABLES: [&str; 7] = [
    "object",
    "oldObject",
    "request",
    "params",
    "namespaceObject",
    "variables",
    "authorizer",
];

/// Refuses a CEL expression that has a syntax error, or uses a variable other than `variables`.
fn check_cel(cursor: Cursor<'_>, variables: &[&str]) {
    match Expression::parse(cursor.string(), FieldNames::Plain) {
        // An unknown function may be a macro that binds variables.
        Ok(expression) if expression.unknown_function().is_none() => {
            if let Some(name) = expression.unknown_variable(variables) {
                let hint = suggestion(name, variables);
                cursor.report(
                    Cause::Value,
                    format!("`{name}` is unknown in this expression; {hint}"),
                );
            }
        }
        Err(syntax @ CelParseError::Syntax { .. }) => {
            cursor.report(Cause::Value, syntax.to_string());
        }
        _ => {}
    }
}
