//! CEL's durations and timestamps, as in `duration(self.timeout) < duration('1h')` and
//! `timestamp(self.start).getHours('Europe/Paris')`.

use jiff::SignedDuration;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use super::library::Library;
use crate::cel::cost::Meter;
use crate::cel::error::{CelResult, Failure};
use crate::cel::operators::OVERFLOW;
use crate::cel::value::CelValue::{self, Duration, Int, Str, Timestamp};
use crate::time;

pub const LIBRARY: Library = Library {
    functions: &["duration", "timestamp", "string", "int"],
    methods: &[
        "getFullYear",
        "getMonth",
        "getDate",
        "getDayOfMonth",
        "getDayOfYear",
        "getDayOfWeek",
        "getHours",
        "getMinutes",
        "getSeconds",
        "getMilliseconds",
    ],
    call,
};

const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

fn call<'a>(name: &str, arguments: &[CelValue<'a>], meter: &mut Meter<'a>) -> CelResult<'a> {
    let value = match (name, arguments) {
        ("duration", &[same @ Duration(_)]) | ("timestamp", &[same @ Timestamp(_)]) => same,
        ("duration", &[Str(text)]) => Duration(time::duration(text).ok_or(Failure::bad_value(
            "the argument of duration() is not a duration",
        ))?),
        ("timestamp", &[Str(text)]) => Timestamp(time::timestamp(text).ok_or(
            Failure::bad_value("the argument of timestamp() is not a timestamp"),
        )?),
        ("timestamp", &[Int(seconds)]) => {
            let time = EPOCH.checked_add(SignedDuration::from_secs(seconds));
            Timestamp(time.map_err(|_| OVERFLOW)?)
        }
        ("string", &[value]) => meter.string(&to_text(value).ok_or(Failure::NoOverload)?)?,
        ("int", &[Timestamp(time)]) => Int(time.duration_since(EPOCH).as_secs()),
        ("getHours", &[Duration(span)]) => Int(span.as_hours()),
        ("getMinutes", &[Duration(span)]) => Int(span.as_mins()),
        ("getSeconds", &[Duration(span)]) => Int(span.as_secs()),
        ("getMilliseconds", &[Duration(span)]) => Int(span.as_millis() as i64),
        (_, &[Timestamp(time)]) => part(name, time)?,
        (_, &[Timestamp(time), Str(zone)]) => {
            // This is for reading the zone's rules.
            meter.charge_bytes(5000)?;
            let unknown = Failure::bad_value("the time zone is not known");
            part(name, in_zone(time, zone).ok_or(unknown)?)?
        }
        _ => return Err(Failure::NoOverload),
    };
    // The API server charges nothing if the argument is a constant.
    meter.charge_bytes(arguments[0].size_for_cost())?;
    Ok(value)
}

/// A duration or a timestamp as `string()` writes it.
pub fn to_text(value: CelValue<'_>) -> Option<String> {
    match value {
        Duration(span) => Some(format!("{}s", span.as_secs_f64())),
        Timestamp(time) => Some(format!("{time}Z")),
        _ => None,
    }
}

/// CEL counts each part from 0, except for the year and `getDate`.
fn part<'a>(getter: &str, time: DateTime) -> CelResult<'a> {
    Ok(Int(match getter {
        "getFullYear" => time.year().into(),
        "getMonth" => (time.month() - 1).into(),
        "getDate" => time.day().into(),
        "getDayOfMonth" => (time.day() - 1).into(),
        "getDayOfYear" => (time.day_of_year() - 1).into(),
        "getDayOfWeek" => time.weekday().to_sunday_zero_offset().into(),
        "getHours" => time.hour().into(),
        "getMinutes" => time.minute().into(),
        "getSeconds" => time.second().into(),
        "getMilliseconds" => time.millisecond().into(),
        _ => return Err(Failure::NoOverload),
    }))
}

/// The local time in a zone such as `+02:00` or `Europe/Paris`.
fn in_zone(utc: DateTime, zone: &str) -> Option<DateTime> {
    match zone.split_once(':') {
        Some((hours, minutes)) => {
            Some(utc.saturating_add(time::duration(&format!("{hours}h{minutes}m"))?))
        }
        None if zone.is_empty() => Some(utc),
        None => Some(time::time_zone(zone)?.to_datetime(Offset::UTC.to_timestamp(utc).ok()?)),
    }
}
