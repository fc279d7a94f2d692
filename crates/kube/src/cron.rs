//! Checks the syntax of a CronJob's `spec.schedule`, for validation.
//!
//! A schedule is five fields (`*/5 9-17 * * mon-fri`), a shorthand (`@daily`) or an interval
//! (`@every 90m`).

use super::time;

/// One of the five fields of a schedule, with its inclusive range of values.
struct CronField {
    name: &'static str,
    first: u32,
    last: u32,
    /// Names that may be used instead of numbers. The first name means the value `first`.
    value_names: &'static [&'static str],
}

const FIELDS: [CronField; 5] = [
    CronField {
        name: "minute",
        first: 0,
        last: 59,
        value_names: &[],
    },
    CronField {
        name: "hour",
        first: 0,
        last: 23,
        value_names: &[],
    },
    CronField {
        name: "day of the month",
        first: 1,
        last: 31,
        value_names: &[],
    },
    CronField {
        name: "month",
        first: 1,
        last: 12,
        value_names: &[
            "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
        ],
    },
    CronField {
        name: "day of the week",
        first: 0,
        last: 6,
        value_names: &["sun", "mon", "tue", "wed", "thu", "fri", "sat"],
    },
];

const SHORTHANDS: [&str; 7] = [
    "@yearly",
    "@annually",
    "@monthly",
    "@weekly",
    "@daily",
    "@midnight",
    "@hourly",
];

/// Returns advice on how to fix an invalid schedule, or `None` if the schedule is valid.
pub fn syntax_error(schedule: &str) -> Option<String> {
    if schedule.contains("TZ") {
        return Some("give the time zone in `timeZone`".to_owned());
    }
    if schedule.starts_with('@') {
        let interval = schedule.strip_prefix("@every ").and_then(time::duration);
        if interval.is_some() || SHORTHANDS.contains(&schedule) {
            return None;
        }
        return Some(format!(
            "use `@every 1h30m`, or one of: {}",
            SHORTHANDS.join(", ")
        ));
    }
    let parts: Vec<_> = schedule.split_whitespace().collect();
    if parts.len() != FIELDS.len() {
        return Some(
            "give five parts: minute, hour, day of the month, month and day of the week".to_owned(),
        );
    }
    for (field, part) in FIELDS.iter().zip(parts) {
        if !field.accepts(part) {
            return Some(format!(
                "the {} is `*`, or numbers from {} to {}",
                field.name, field.first, field.last
            ));
        }
    }
    None
}

impl CronField {
    /// Whether `part` is a valid comma-separated list of ranges for this field.
    fn accepts(&self, part: &str) -> bool {
        let mut ranges = part.split(',').filter(|range| !range.is_empty());
        ranges.all(|range| self.accepts_range(range))
    }

    /// Whether `text` is `*`, `5` or `1-5`, optionally followed by a step such as `/2`.
    fn accepts_range(&self, text: &str) -> bool {
        let (range, step) = text.split_once('/').unwrap_or((text, "1"));
        let (start, end) = range.split_once('-').unwrap_or((range, range));
        let is_in_order = match (self.value(start), self.value(end)) {
            (Some(start), Some(end)) => self.first <= start && start <= end && end <= self.last,
            _ => matches!(start, "*" | "?"),
        };
        is_in_order && step.parse::<u32>().is_ok_and(|step| step > 0)
    }

    /// Parses a number, or a name such as `jan`.
    fn value(&self, text: &str) -> Option<u32> {
        match self
            .value_names
            .iter()
            .position(|name| name.eq_ignore_ascii_case(text))
        {
            Some(index) => Some(self.first + index as u32),
            None => text.parse().ok(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::syntax_error;

    #[test]
    fn valid_and_invalid_schedules_are_told_apart() {
        for valid in [
            "*/5 * * * *",
            "0 9-17/2 ? JAN,jul mon-fri",
            "@daily",
            "@every 90m",
        ] {
            assert_eq!(syntax_error(valid), None, "{valid}");
        }
        for invalid in [
            "* * * *",
            "0 0 * * * *",
            "60 * * * *",
            "0 0 * * 7",
            "*/0 * * * *",
            "5-1 * * * *",
            "@reboot",
            "TZ=UTC 0 0 * * *",
        ] {
            assert!(syntax_error(invalid).is_some(), "{invalid}");
        }
    }
}
