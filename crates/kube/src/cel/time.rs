//! CEL's durations and timestamps, as in `duration(self.timeout) < duration('1h')`.
//!
//! We do not use the `cel` crate's own types. They bring a time zone database of 66,000 entries
//! that each hold a pointer, which every run would have to relocate at start-up. As a result, a
//! time zone here must be `UTC` or an offset such as `+02:00`.

use std::cmp::Ordering;

use cel::common::traits::{Adder, Comparer, Subtractor};
use cel::common::types::{CelInt, CelString, DURATION_TYPE, STRING_TYPE, TIMESTAMP_TYPE};
use cel::common::value::{CowVal, Val};
use cel::{DeclarationError, Env, add_member_overload, add_overload};
use jiff::SignedDuration;
use jiff::civil::DateTime;

use super::support::{CallArguments, CelResult, cast, cel_type, failure, string, unsupported};
use crate::time;

#[derive(Clone, Debug, PartialEq)]
pub struct Duration(pub SignedDuration);

/// A point in time, in UTC.
#[derive(Clone, Debug, PartialEq)]
pub struct Timestamp(pub DateTime);

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// Makes a struct a CEL type that can be compared, added and subtracted. The struct must implement
/// `Adder` and `Subtractor` itself.
macro_rules! arithmetic_type {
    ($name:ident, $cel_type:expr) => {
        cel_type!(
            $name,
            $cel_type,
            fn as_comparer(&self) -> Option<&dyn Comparer> {
                Some(self)
            },
            fn as_adder<'b, 'v>(&'b self) -> Option<&'b (dyn Adder + 'v)>
            where
                Self: 'v,
            {
                Some(self)
            },
            fn as_subtractor<'b, 'v>(&'b self) -> Option<&'b (dyn Subtractor + 'v)>
            where
                Self: 'v,
            {
                Some(self)
            }
        );

        impl Comparer for $name {
            fn compare(&self, other: &dyn Val) -> CelResult<Ordering> {
                Ok(self.0.cmp(&cast::<Self>(other)?.0))
            }
        }
    };
}

arithmetic_type!(Duration, DURATION_TYPE);
arithmetic_type!(Timestamp, TIMESTAMP_TYPE);

/// Turns the result of checked arithmetic into a CEL value, or into an error if it overflowed.
fn or_out_of_range<'b, 'v>(value: Option<impl Val + 'v>) -> CelResult<CowVal<'b, 'v>> {
    value
        .map(CowVal::owned)
        .ok_or_else(|| failure("time", "the result is out of range"))
}

impl Adder for Duration {
    fn add<'b, 'v>(&'b self, other: &(dyn Val + 'v)) -> CelResult<CowVal<'b, 'v>>
    where
        Self: 'v,
    {
        match other.downcast_ref::<Timestamp>() {
            Some(Timestamp(start)) => {
                or_out_of_range(start.checked_add(self.0).ok().map(Timestamp))
            }
            None => or_out_of_range(self.0.checked_add(cast::<Self>(other)?.0).map(Self)),
        }
    }
}

impl Subtractor for Duration {
    fn sub<'b, 'v>(&'b self, other: &(dyn Val + 'v)) -> CelResult<CowVal<'b, 'v>>
    where
        Self: 'v,
    {
        or_out_of_range(self.0.checked_sub(cast::<Self>(other)?.0).map(Self))
    }
}

impl Adder for Timestamp {
    fn add<'b, 'v>(&'b self, other: &(dyn Val + 'v)) -> CelResult<CowVal<'b, 'v>>
    where
        Self: 'v,
    {
        or_out_of_range(
            self.0
                .checked_add(cast::<Duration>(other)?.0)
                .ok()
                .map(Self),
        )
    }
}

impl Subtractor for Timestamp {
    fn sub<'b, 'v>(&'b self, other: &(dyn Val + 'v)) -> CelResult<CowVal<'b, 'v>>
    where
        Self: 'v,
    {
        match other.downcast_ref::<Self>() {
            Some(Self(start)) => Ok(CowVal::owned(Duration(self.0.duration_since(*start)))),
            None => or_out_of_range(
                self.0
                    .checked_sub(cast::<Duration>(other)?.0)
                    .ok()
                    .map(Self),
            ),
        }
    }
}

/// Registers this file's functions. A function's name in CEL is its Rust name in camel case, unless
/// the declaration has a `name`.
pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    add_overload!(env, fn duration: (CelString) -> Result<Duration>)?;
    add_overload!(env, fn same_duration: (Duration) -> Duration, name = "duration")?;
    add_overload!(env, fn duration_to_string: (Duration) -> CelString, name = "string")?;
    add_member_overload!(env, fn get_hours: (Duration) -> CelInt)?;
    add_member_overload!(env, fn get_minutes: (Duration) -> CelInt)?;
    add_member_overload!(env, fn get_seconds: (Duration) -> CelInt)?;
    add_member_overload!(env, fn get_milliseconds: (Duration) -> CelInt)?;

    add_overload!(env, fn timestamp: (CelString) -> Result<Timestamp>)?;
    add_overload!(env, fn from_seconds: (CelInt) -> Result<Timestamp>, name = "timestamp")?;
    add_overload!(env, fn same_timestamp: (Timestamp) -> Timestamp, name = "timestamp")?;
    add_overload!(env, fn timestamp_to_string: (Timestamp) -> CelString, name = "string")?;
    add_overload!(env, fn to_seconds: (Timestamp) -> CelInt, name = "int")?;
    for (name, part) in TIMESTAMP_GETTERS {
        env.add_member_overload(name, name, TIMESTAMP_TYPE, vec![], part)?;
        let id = format!("{name}InZone");
        env.add_member_overload(name, &id, TIMESTAMP_TYPE, vec![STRING_TYPE], part)?;
    }
    Ok(())
}

/// The methods that return one part of a timestamp. CEL counts each part from 0, except for the
/// year and `getDate`.
const TIMESTAMP_GETTERS: [(&str, cel::common::functions::Function); 10] = [
    ("getFullYear", |arguments| part(&arguments, DateTime::year)),
    ("getMonth", |arguments| {
        part(&arguments, |time| time.month() - 1)
    }),
    ("getDate", |arguments| part(&arguments, DateTime::day)),
    ("getDayOfMonth", |arguments| {
        part(&arguments, |time| time.day() - 1)
    }),
    ("getDayOfYear", |arguments| {
        part(&arguments, |time| time.day_of_year() - 1)
    }),
    ("getDayOfWeek", |arguments| {
        part(&arguments, |time| time.weekday().to_sunday_zero_offset())
    }),
    ("getHours", |arguments| part(&arguments, DateTime::hour)),
    ("getMinutes", |arguments| part(&arguments, DateTime::minute)),
    ("getSeconds", |arguments| part(&arguments, DateTime::second)),
    ("getMilliseconds", |arguments| {
        part(&arguments, DateTime::millisecond)
    }),
];

/// Implements one of the [`TIMESTAMP_GETTERS`]. The arguments are a timestamp and an optional time
/// zone.
fn part<'b, 'v, N: Into<i64>>(
    arguments: &CallArguments<'b, 'v>,
    get: fn(DateTime) -> N,
) -> CelResult<CowVal<'b, 'v>> {
    let offset = match arguments.get(1) {
        Some(zone) => offset(cast::<CelString<'_>>(zone.as_ref())?.inner())
            .ok_or_else(|| unsupported("give the time zone as `UTC`, or like `+02:00`"))?,
        None => SignedDuration::ZERO,
    };
    let time = cast::<Timestamp>(arguments[0].as_ref())?
        .0
        .saturating_add(offset);
    Ok(CowVal::owned(CelInt::from(get(time).into())))
}

/// The offset from UTC of a zone such as `+02:00`. Returns `None` for a name like `Europe/Paris`.
fn offset(zone: &str) -> Option<SignedDuration> {
    if zone == "UTC" {
        return Some(SignedDuration::ZERO);
    }
    let (hours, minutes) = zone.split_once(':')?;
    time::duration(&format!("{hours}h{minutes}m"))
}

fn duration(text: &CelString<'_>) -> CelResult<Duration> {
    time::duration(text.inner())
        .map(Duration)
        .ok_or_else(|| failure("duration", "this is not a duration"))
}

/// `duration(x)` returns `x` unchanged if it is already a duration.
fn same_duration(duration: &Duration) -> Duration {
    duration.clone()
}

fn duration_to_string(Duration(duration): &Duration) -> CelString<'static> {
    string(format!("{}s", duration.as_secs_f64()))
}

fn get_hours(Duration(duration): &Duration) -> CelInt {
    duration.as_hours().into()
}

fn get_minutes(Duration(duration): &Duration) -> CelInt {
    duration.as_mins().into()
}

fn get_seconds(Duration(duration): &Duration) -> CelInt {
    duration.as_secs().into()
}

fn get_milliseconds(Duration(duration): &Duration) -> CelInt {
    (duration.as_millis() as i64).into()
}

fn timestamp(text: &CelString<'_>) -> CelResult<Timestamp> {
    time::timestamp(text.inner())
        .map(Timestamp)
        .ok_or_else(|| failure("timestamp", "this is not a timestamp"))
}

/// Converts seconds since the Unix epoch.
fn from_seconds(seconds: &CelInt) -> CelResult<Timestamp> {
    let timestamp = EPOCH.checked_add(SignedDuration::from_secs(*seconds.inner()));
    timestamp
        .map(Timestamp)
        .map_err(|_| failure("timestamp", "this is out of range"))
}

/// `timestamp(x)` returns `x` unchanged if it is already a timestamp.
fn same_timestamp(timestamp: &Timestamp) -> Timestamp {
    timestamp.clone()
}

fn timestamp_to_string(Timestamp(timestamp): &Timestamp) -> CelString<'static> {
    string(format!("{timestamp}Z"))
}

fn to_seconds(Timestamp(timestamp): &Timestamp) -> CelInt {
    timestamp.duration_since(EPOCH).as_secs().into()
}
