//! CEL functions on strings: regular expressions in Go's syntax (`matches`, `find`, `findAll`), and
//! Kubernetes' named formats, as in `format.dns1123Label().validate(self)`.
//!
//! It also overrides three functions of the `cel` crate: `replace` and `join`, so that they count
//! towards the cost limit, and `string()` of a double, so that it prints as in Go. `environment.rs`
//! registers everything through [`declare`].

use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelOptional, CelString, DYN_TYPE, Type,
};
use cel::common::value::CowVal;
use cel::{DeclarationError, Env, add_member_overload, add_overload};
use regex::Regex;

use super::cost::{charge, charge_pairs};
use super::support::{
    CallArguments, CelResult, cast, cel_type, failure, list_of_strings, string, unsupported,
};
use crate::names::{self, StringFormat};
use crate::regex::GoRegex;

/// The methods whose result can be far larger than their input. `prepare.rs` redirects them from
/// the `cel` crate's versions to ours, `@replace` and `@join`, which charge before they allocate.
pub const GROWING_METHODS: [&str; 2] = ["replace", "join"];

/// The internal function that `prepare.rs` wraps around the argument of `string()`, because the
/// `cel` crate's own overload for doubles cannot be replaced.
pub const FORMAT_DOUBLE: &str = "@formatDouble";

pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    env.add_overload(FORMAT_DOUBLE, FORMAT_DOUBLE, vec![DYN_TYPE], format_double)?;
    add_overload!(env, fn matches: (CelString, CelString) -> Result<CelBool>, id = "matches")?;
    add_member_overload!(env, fn matches: (CelString, CelString) -> Result<CelBool>)?;
    add_member_overload!(env, fn find: (CelString, CelString) -> Result<CelString>)?;
    add_member_overload!(env, fn find_all: (CelString, CelString) -> Result<CelList>)?;
    add_member_overload!(env, fn find_at_most: (CelString, CelString, CelInt) -> Result<CelList>,
        name = "findAll")?;
    add_member_overload!(env, fn replace: (CelString, CelString, CelString) -> Result<CelString>,
        name = "@replace")?;
    add_member_overload!(env, fn replace_at_most: (CelString, CelString, CelString, CelInt)
        -> Result<CelString>, name = "@replace")?;
    add_member_overload!(env, fn join: (CelList) -> Result<CelString>, name = "@join")?;
    add_member_overload!(env, fn join_with: (CelList, CelString) -> Result<CelString>,
        name = "@join")?;

    add_overload!(env, fn label: () -> CelFormat, name = "format.dns1123Label")?;
    add_overload!(env, fn subdomain: () -> CelFormat, name = "format.dns1123Subdomain")?;
    add_overload!(env, fn label_1035: () -> CelFormat, name = "format.dns1035Label")?;
    add_overload!(env, fn qualified_name: () -> CelFormat, name = "format.qualifiedName")?;
    add_overload!(env, fn label_value: () -> CelFormat, name = "format.labelValue")?;
    add_member_overload!(env, fn validate: (CelFormat, CelString) -> CelOptional)
}

/// Turns a double into text as Go's `%g` does, such as `1e+06`. Other values pass through.
fn format_double<'b, 'v>(mut arguments: CallArguments<'b, 'v>) -> CelResult<CowVal<'b, 'v>> {
    let value = arguments.remove(0);
    let Some(&double) = value.downcast_ref().map(CelDouble::inner) else {
        return Ok(value);
    };
    let scientific = format!("{double:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    let text = match exponent.parse::<i32>() {
        Ok(exponent) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        _ if double.is_infinite() => format!("{double:+}").replace("inf", "Inf"),
        _ => double.to_string(),
    };
    Ok(CowVal::owned(string(text)))
}

/// Compiles `pattern`, charges for that, and runs `search` with the regex on `text`.
fn search<T>(
    text: &CelString<'_>,
    pattern: &CelString<'_>,
    search: impl FnOnce(&Regex, &str) -> T,
) -> CelResult<T> {
    // A repetition such as `b{900}` compiles to many copies of `b`, and each copy is charged.
    const BYTES_PER_COPY: usize = 5000;
    let text = text.inner();
    let pattern = GoRegex::cached(pattern.inner())
        .map_err(|reason| failure("matches", &format!("the regex is not valid: {reason}")))?;
    charge(
        pattern
            .copies_to_compile(text)
            .saturating_mul(BYTES_PER_COPY),
    )?;
    let regex = pattern.for_text(text);
    let regex = regex.ok_or_else(|| unsupported("the regex is too large"))?;
    Ok(search(&regex, text))
}

/// Converts the count argument of `findAll` or `replace`. A negative count means no limit.
fn at_most(count: &CelInt) -> usize {
    usize::try_from(*count.inner()).unwrap_or(usize::MAX)
}

fn matches(text: &CelString<'_>, pattern: &CelString<'_>) -> CelResult<CelBool> {
    search(text, pattern, |regex, text| regex.is_match(text).into())
}

/// The first match, or an empty string if there is none.
fn find(text: &CelString<'_>, pattern: &CelString<'_>) -> CelResult<CelString<'static>> {
    search(text, pattern, |regex, text| {
        string(regex.find(text).map_or("", |found| found.as_str()))
    })
}

fn find_all(text: &CelString<'_>, pattern: &CelString<'_>) -> CelResult<CelList<'static>> {
    find_at_most(text, pattern, &CelInt::from(-1))
}

fn find_at_most(
    text: &CelString<'_>,
    pattern: &CelString<'_>,
    count: &CelInt,
) -> CelResult<CelList<'static>> {
    search(text, pattern, |regex, text| {
        let found = regex.find_iter(text).take(at_most(count));
        list_of_strings(found.map(|found| found.as_str()))
    })
}

fn replace(
    text: &CelString<'_>,
    old: &CelString<'_>,
    new: &CelString<'_>,
) -> CelResult<CelString<'static>> {
    replace_at_most(text, old, new, &CelInt::from(-1))
}

fn replace_at_most(
    text: &CelString<'_>,
    old: &CelString<'_>,
    new: &CelString<'_>,
    count: &CelInt,
) -> CelResult<CelString<'static>> {
    let (text, old, new) = (text.inner(), old.inner(), new.inner());
    let count = text.matches(old).take(at_most(count)).count();
    charge_pairs(count, new.len())?;
    Ok(string(text.replacen(old, new, count)))
}

fn join(list: &CelList<'_>) -> CelResult<CelString<'static>> {
    join_with(list, &string(""))
}

fn join_with(list: &CelList<'_>, separator: &CelString<'_>) -> CelResult<CelString<'static>> {
    charge_pairs(list.inner().len(), separator.inner().len())?;
    let mut parts = Vec::new();
    for item in list.inner() {
        parts.push(cast::<CelString<'_>>(item.as_ref())?.inner());
    }
    Ok(string(parts.join(separator.inner())))
}

/// A named format, such as the value of `format.dns1123Label()`.
#[derive(Clone, Debug)]
struct CelFormat(&'static StringFormat);

impl PartialEq for CelFormat {
    fn eq(&self, other: &Self) -> bool {
        // The advice text identifies the format.
        self.0.advice == other.0.advice
    }
}

cel_type!(CelFormat, Type::new_opaque_type("kubernetes.NamedFormat"));

fn label() -> CelFormat {
    CelFormat(&names::DNS_LABEL)
}

fn subdomain() -> CelFormat {
    CelFormat(&names::RESOURCE_NAME)
}

fn label_1035() -> CelFormat {
    CelFormat(&names::DNS_1035_LABEL)
}

fn qualified_name() -> CelFormat {
    CelFormat(&names::METADATA_KEY)
}

fn label_value() -> CelFormat {
    CelFormat(&names::LABEL_VALUE)
}

/// Returns an empty optional if the text has the format, and otherwise a list of what is wrong.
fn validate(CelFormat(format): &CelFormat, text: &CelString<'_>) -> CelOptional<'static> {
    if (format.is_valid)(text.inner()) {
        CelOptional::none()
    } else {
        CelOptional::of(Box::new(list_of_strings([format.advice])))
    }
}
