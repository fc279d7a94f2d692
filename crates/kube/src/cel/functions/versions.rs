//! Kubernetes' CEL functions for semantic versions, as in
//! `semver(self.version).isLessThan(semver('2.0.0'))`.

use semver::Version;

use super::library::Library;
use crate::cel::cost::Meter;
use crate::cel::error::{CelResult, Failure};
use crate::cel::value::CelValue::{self, Bool, Int, Semver, Str};

pub const LIBRARY: Library = Library {
    functions: &["semver", "isSemver"],
    methods: &[
        "major",
        "minor",
        "patch",
        "isLessThan",
        "isGreaterThan",
        "compareTo",
    ],
    call,
};

fn call<'a>(name: &str, arguments: &[CelValue<'a>], meter: &mut Meter<'a>) -> CelResult<'a> {
    let value = match (name, arguments) {
        ("semver" | "isSemver", [Str(text), options @ ..]) => {
            let text = match options {
                [] | [Bool(false)] => (*text).to_owned(),
                [Bool(true)] => normalized(text),
                _ => return Err(Failure::NoOverload),
            };
            meter.charge_bytes(text.len())?;
            if name == "isSemver" {
                Bool(parse(&text).is_ok())
            } else {
                parse(&text)?;
                let without_build = text.split('+').next().unwrap_or_default();
                Semver(meter.arena.alloc_str(without_build))
            }
        }
        (_, [Semver(text)]) => {
            meter.charge_bytes(text.len())?;
            Int(match name {
                "major" => parse(text)?.major,
                "minor" => parse(text)?.minor,
                "patch" => parse(text)?.patch,
                _ => return Err(Failure::NoOverload),
            } as i64)
        }
        (_, [Semver(left), Semver(right)]) => {
            meter.charge_bytes(left.len() + right.len())?;
            let ordering = parse(left)?.cmp(&parse(right)?);
            match name {
                "isLessThan" => Bool(ordering.is_lt()),
                "isGreaterThan" => Bool(ordering.is_gt()),
                "compareTo" => Int(ordering as i64),
                _ => return Err(Failure::NoOverload),
            }
        }
        _ => return Err(Failure::NoOverload),
    };
    meter.count(1);
    Ok(value)
}

fn parse<'a>(text: &str) -> CelResult<'a, Version> {
    let invalid = Failure::bad_value("the argument of semver() is not a semantic version");
    Version::parse(text).map_err(|_| invalid)
}

/// Removes a leading `v` and leading zeros, and adds missing parts: `v01.2` becomes `1.2.0`.
fn normalized(text: &str) -> String {
    let text = text.strip_prefix('v').unwrap_or(text);
    let mut parts: Vec<_> = text.splitn(3, '.').map(without_leading_zeros).collect();
    // A short version with a pre-release, such as `1.2-rc1`, is not completed and so stays invalid.
    if !text.contains(['-', '+']) {
        parts.resize(3, "0");
    }
    parts.join(".")
}

fn without_leading_zeros(mut part: &str) -> &str {
    while let Some(rest) = part.strip_prefix('0')
        && rest.starts_with(|next: char| next.is_ascii_digit())
    {
        part = rest;
    }
    part
}
