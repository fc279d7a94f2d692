//! The checks that a row of the tables can name.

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

pub enum FieldCheck {
    /// `required`: it is there, and no empty string or list.
    Required,
    /// `not-empty`: if it is there, it is no empty string, list or map.
    NotEmpty,
    /// `forbidden`: it is missing, empty, 0 or false.
    Forbidden,
    /// `absent`: it is missing.
    Absent,
    /// The name of one of the [forms](super::string_formats).
    Form(&'static StringFormat),
    /// `keys=FORM`
    Keys(&'static StringFormat),
    /// `enum` for the values that the API lists, or `in=a,b`.
    Among(Vec<&'static str>),
    /// `1..9` or `0..`, for an integer.
    Range(RangeInclusive<i64>),
    /// `max-length=N`, for a string's bytes or a list's items.
    MaxLength(usize),
    /// `unique` for a list of scalars, or `unique=KEY`.
    Unique(Option<&'static str>),
    /// One of [`FUNCTIONS`].
    Function(RuleFunction),
    /// `unchecked`: the server looks only at its types, or drops it as its feature is off.
    Unchecked,
}

pub type RuleFunction = fn(Cursor<'_>);

const FUNCTIONS: &[(&str, RuleFunction)] = &[
    ("access-modes", access_modes),
    ("labels", labels),
    ("annotations", annotations),
    ("port", port),
    ("count-or-percent", count_or_percent),
    ("at-most-100%", at_most_100_percent),
    ("not-negative", not_negative),
    ("positive", positive),
    ("node-port", node_port),
    ("set", repeated_keys::check_set),
    ("admission-cel", |cursor| cel(cursor, &ADMISSION_VARIABLES)),
    ("device-cel", |cursor| cel(cursor, &["device"])),
];

impl FieldCheck {
    pub fn parse(word: &'static str, field: &ApiField) -> Option<Self> {
        if let Some((least, most)) = word.split_once("..") {
            let most = if most.is_empty() {
                i64::MAX
            } else {
                most.parse().ok()?
            };
            return Some(Self::Range(least.parse().ok()?..=most));
        }
        Some(match word.split_once('=').unwrap_or((word, "")) {
            ("required", "") => Self::Required,
            ("not-empty", "") => Self::NotEmpty,
            ("forbidden", "") => Self::Forbidden,
            ("absent", "") => Self::Absent,
            ("unchecked", "") => Self::Unchecked,
            ("enum", "") if !field.enum_values.is_empty() => Self::Among(field.enum_values.clone()),
            ("in", values) => Self::Among(values.split(',').collect()),
            ("keys", form) => Self::Keys(string_formats::named(form)?),
            ("max-length", length) => Self::MaxLength(length.parse().ok()?),
            ("unique", "") => Self::Unique(None),
            ("unique", key) => Self::Unique(Some(key)),
            _ => match FUNCTIONS.iter().find(|(name, _)| *name == word) {
                Some((_, function)) => Self::Function(*function),
                None => Self::Form(string_formats::named(word)?),
            },
        })
    }

    /// The others pass over a field that is not given.
    pub fn is_about_presence(&self) -> bool {
        matches!(self, Self::Required | Self::NotEmpty | Self::Absent)
    }

    /// `circumstances` is empty, or such as " when `type` is ClusterIP".
    pub fn apply(&self, cursor: Cursor<'_>, circumstances: &str) {
        match self {
            Self::Required if !cursor.is_given() => {
                cursor.refuse(format!("this field is required{circumstances}"));
            }
            Self::NotEmpty
                if !cursor.is_unset() && cursor.string().is_empty() && !cursor.has_children() =>
            {
                cursor.refuse(format!("this may not be empty{circumstances}"));
            }
            Self::Forbidden if cursor.integer() == Some(0) || cursor.as_bool() == Some(false) => {}
            Self::Forbidden | Self::Absent if !cursor.is_unset() => {
                cursor.refuse(format!("this may not be set{circumstances}"));
            }
            Self::Form(rule) => cursor.check(rule),
            Self::Keys(rule) => keys(cursor, rule),
            Self::Among(values) if !values.contains(&cursor.string()) => {
                let hint = suggestion(cursor.string(), values);
                cursor.invalid(&format!("is not allowed{circumstances}; {hint}"));
            }
            Self::Range(range) => in_range(cursor, range, circumstances),
            Self::MaxLength(most)
                if cursor.string().len().max(cursor.value.items().count()) > *most =>
            {
                let noun = if cursor.is_seq() { "items" } else { "bytes" };
                cursor.invalid(&format!("has more than {most} {noun}{circumstances}"));
            }
            Self::Unique(key) => unique(
                cursor
                    .items()
                    .map(|item| key.map_or(item, |key| item.get(key))),
            ),
            Self::Function(function) => function(cursor),
            _ => {}
        }
    }
}

fn in_range(cursor: Cursor<'_>, range: &RangeInclusive<i64>, circumstances: &str) {
    let Some(integer) = cursor.integer() else {
        return;
    };
    let (least, most) = (*range.start(), *range.end());
    let is_open_ended = most >= i32::MAX.into();
    if integer < least && is_open_ended {
        cursor.invalid(&format!("is less than {least}{circumstances}"));
    } else if !range.contains(&integer) {
        cursor.invalid(&format!("is not between {least} and {most}{circumstances}"));
    }
}

/// Those that are not given may repeat.
pub fn unique<'a>(cursors: impl Iterator<Item = Cursor<'a>>) {
    let given = cursors.filter(|cursor| cursor.is_given());
    for repeat in repeats(given.map(|cursor| (cursor.string(), cursor))) {
        repeat.invalid("is used twice");
    }
}

fn check_key(key: &str, value: Cursor<'_>, rule: &StringFormat) {
    if value.exists() && !(rule.is_valid)(key) {
        value.refuse(format!("this {}", rule.complaint()));
    }
}

fn keys(map: Cursor<'_>, rule: &StringFormat) {
    map.for_each_change(|key, value| check_key(key, value, rule));
}

pub fn labels(map: Cursor<'_>) {
    map.for_each_change(|key, value| {
        check_key(key, value, &names::METADATA_KEY);
        value.check(&names::LABEL_VALUE);
    });
}

pub fn annotations(map: Cursor<'_>) {
    keys(map, &names::ANNOTATION_KEY);
    let sizes = map
        .value
        .entries()
        .map(|(key, value)| key.len() + value.raw_text().len());
    if sizes.sum::<usize>() > MAX_TOTAL_BYTES {
        map.invalid("is over the limit of 256 KiB");
    }
}

fn access_modes(modes: Cursor<'_>) {
    let is_exclusive = |mode: Cursor<'_>| mode.string() == "ReadWriteOncePod";
    if modes.items().any(is_exclusive) && !modes.items().all(is_exclusive) {
        modes.refuse("ReadWriteOncePod must stand alone");
    }
}

/// A port's number or name.
fn port(cursor: Cursor<'_>) {
    match cursor.as_str() {
        Some(name) if name.parse::<u16>().is_ok() => {
            cursor.invalid("is taken for a port's name; remove the quotes around a number");
        }
        Some(_) => cursor.check(&string_formats::PORT_NAME),
        None => in_range(cursor, &(1..=65535), ""),
    }
}

/// The range is a setting of the cluster.
fn node_port(cursor: Cursor<'_>) {
    if cursor
        .integer()
        .is_some_and(|port| port != 0 && !(30000..=32767).contains(&port))
    {
        let complaint =
            "is outside 30000 to 32767, the node ports of a cluster that sets no others";
        cursor.report(Cause::Doubtful, cursor.subject().words(complaint));
    }
}

pub fn percent(cursor: Cursor<'_>) -> Option<u64> {
    let digits = cursor
        .as_str()?
        .strip_suffix('%')
        .filter(|digits| !digits.starts_with('+'))?;
    digits.parse().ok()
}

fn count_or_percent(cursor: Cursor<'_>) {
    if cursor.as_str().is_some() && percent(cursor).is_none() {
        cursor.invalid("is not a percentage; write it like `25%`, or as a number without quotes");
    }
    in_range(cursor, &(0..=i32::MAX.into()), "");
}

fn at_most_100_percent(cursor: Cursor<'_>) {
    if percent(cursor).is_some_and(|percent| percent > 100) {
        cursor.invalid("is more than 100%");
    }
}

fn not_negative(cursor: Cursor<'_>) {
    if Quantity::of(cursor.value).is_some_and(|quantity| quantity < Quantity::ZERO) {
        cursor.invalid("is less than 0");
    }
}

fn positive(cursor: Cursor<'_>) {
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

fn cel(cursor: Cursor<'_>, variables: &[&str]) {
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
            cursor.report(Cause::Value, syntax.to_string())
        }
        _ => {}
    }
}
