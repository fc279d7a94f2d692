//! The CEL functions on strings that policies use most, and regular expressions in Go's syntax
//! (`matches`, `find`, `findAll`). `delegated.rs` has the others.

use regex::Regex;

use super::library::Library;
use crate::cel::cost::Meter;
use crate::cel::error::{CelResult, Failure, FailureKind, known};
use crate::cel::value::CelValue::{self, Bool, Int, List, Str};
use crate::regex::GoRegex;

pub const LIBRARY: Library = Library {
    functions: &["matches"],
    methods: &[
        "contains",
        "startsWith",
        "endsWith",
        "lowerAscii",
        "upperAscii",
        "replace",
        "split",
        "join",
        "matches",
        "find",
        "findAll",
    ],
    call,
};

fn call<'a>(name: &str, arguments: &[CelValue<'a>], meter: &mut Meter<'a>) -> CelResult<'a> {
    match (name, arguments) {
        ("contains", &[Str(text), Str(part)]) => {
            meter.charge(text.len().div_ceil(10) * part.len().div_ceil(10))?;
            Ok(Bool(text.contains(part)))
        }
        ("startsWith" | "endsWith", &[Str(text), Str(part)]) => {
            meter.charge_read(text.len().min(part.len()))?;
            Ok(Bool(match name {
                "startsWith" => text.starts_with(part),
                _ => text.ends_with(part),
            }))
        }
        ("lowerAscii" | "upperAscii", &[Str(text)]) => {
            meter.charge_read(text.len())?;
            meter.charge_bytes(text.len())?;
            let copy = meter.arena.alloc_str(text);
            match name {
                "lowerAscii" => copy.make_ascii_lowercase(),
                _ => copy.make_ascii_uppercase(),
            }
            Ok(Str(copy))
        }
        ("replace", [Str(text), Str(old), Str(new), count @ ..]) => {
            let count = at_most(count)?;
            meter.charge_read(2 * text.len())?;
            // The result can be far larger than the input, so it is charged for before it is made.
            let count = text.matches(old).take(count).count();
            meter.charge_bytes(count.saturating_mul(new.len()))?;
            meter.string(&text.replacen(old, new, count))
        }
        ("split", [Str(text), Str(separator), count @ ..]) => {
            let count = at_most(count)?;
            meter.charge_read(2 * text.len())?;
            meter.list(&split(text, separator, count))
        }
        ("join", [List(items)]) => join(items, "", meter),
        ("join", [List(items), Str(separator)]) => join(items, separator, meter),
        ("matches", [Str(text), Str(pattern)]) => {
            search(text, pattern, meter, |regex| Bool(regex.is_match(text)))
        }
        ("find", &[Str(text), Str(pattern)]) => search(text, pattern, meter, |regex| {
            Str(regex.find(text).map_or("", |found| found.as_str()))
        }),
        ("findAll", &[Str(text), Str(pattern), ref count @ ..]) => {
            let count = at_most(count)?;
            let found = search(text, pattern, meter, |regex| {
                let found = regex.find_iter(text).take(count);
                Vec::from_iter(found.map(|found| Str(found.as_str())))
            })?;
            meter.list(&found)
        }
        _ => Err(Failure::NoOverload),
    }
}

/// Reads the optional last argument of `findAll`, `replace` or `split`. A negative count means no
/// limit.
fn at_most<'a>(count: &[CelValue<'a>]) -> CelResult<'a, usize> {
    match count {
        [] => Ok(usize::MAX),
        [Int(count)] => Ok(usize::try_from(*count).unwrap_or(usize::MAX)),
        _ => Err(Failure::NoOverload),
    }
}

/// Splits into at most `count` parts. As in Go, an empty separator splits between characters.
fn split<'a>(text: &'a str, separator: &str, count: usize) -> Vec<CelValue<'a>> {
    if !separator.is_empty() {
        return text.splitn(count, separator).map(Str).collect();
    }
    let mut bounds: Vec<_> = text.char_indices().take(count).map(|(at, _)| at).collect();
    bounds.push(text.len());
    let parts = bounds.array_windows();
    parts.map(|&[start, end]| Str(&text[start..end])).collect()
}

fn join<'a>(items: &[CelValue<'a>], separator: &str, meter: &mut Meter<'a>) -> CelResult<'a> {
    let mut parts = Vec::new();
    for &item in items {
        let Str(part) = known(item)? else {
            return Err(Failure::NoOverload);
        };
        meter.charge_bytes(1 + part.len() + separator.len())?;
        parts.push(part);
    }
    let joined = parts.join(separator);
    meter.charge_read(2 * joined.len())?;
    Ok(Str(meter.arena.alloc_str(&joined)))
}

/// Compiles `pattern`, charges for that and for a search in `text`, and runs `search`.
fn search<'a, T>(
    text: &str,
    pattern: &str,
    meter: &mut Meter<'a>,
    search: impl FnOnce(&Regex) -> T,
) -> CelResult<'a, T> {
    // A repetition such as `b{900}` compiles to many copies of `b`, and each copy is charged.
    const BYTES_PER_COPY: usize = 5000;
    meter.charge((text.len() + 1).div_ceil(10) * pattern.len().div_ceil(4))?;
    // Go's reason quotes the pattern, which may come from a Secret.
    let pattern = GoRegex::cached(pattern)
        .map_err(|_| Failure::bad_value("a regex is not valid in Go's syntax"))?;
    meter.charge_bytes(
        pattern
            .copies_to_compile(text)
            .saturating_mul(BYTES_PER_COPY),
    )?;
    let too_large = Failure::Other(FailureKind::Unsupported, "the regex is too large");
    Ok(search(&*pattern.for_text(text).ok_or(too_large)?))
}
