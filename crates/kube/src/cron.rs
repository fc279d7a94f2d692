//! The schedules that a CronJob may have.

use super::time;

struct Column {
    name: &'static str,
    first: u32,
    last: u32,
    /// Words for its values, from `first` on.
    words: &'static [&'static str],
}

const COLUMNS: [Column; 5] = [
    Column {
        name: "minute",
        first: 0,
        last: 59,
        words: &[],
    },
    Column {
        name: "hour",
        first: 0,
        last: 23,
        words: &[],
    },
    Column {
        name: "day of the month",
        first: 1,
        last: 31,
        words: &[],
    },
    Column {
        name: "month",
        first: 1,
        last: 12,
        words: &[
            "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec",
        ],
    },
    Column {
        name: "day of the week",
        first: 0,
        last: 6,
        words: &["sun", "mon", "tue", "wed", "thu", "fri", "sat"],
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

/// What is wrong with a schedule, if anything.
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
    if parts.len() != COLUMNS.len() {
        return Some(
            "give five parts: minute, hour, day of the month, month and day of the week".to_owned(),
        );
    }
    for (column, part) in COLUMNS.iter().zip(parts) {
        if !column.takes(part) {
            return Some(format!(
                "the {} is `*`, or numbers from {} to {}",
                column.name, column.first, column.last
            ));
        }
    }
    None
}

impl Column {
    fn takes(&self, part: &str) -> bool {
        let mut ranges = part.split(',').filter(|range| !range.is_empty());
        ranges.all(|range| self.takes_range(range))
    }

    /// `*`, `5` or `1-5`, and then perhaps a step such as `/2`.
    fn takes_range(&self, text: &str) -> bool {
        let (range, step) = text.split_once('/').unwrap_or((text, "1"));
        let (start, end) = range.split_once('-').unwrap_or((range, range));
        let is_in_order = match (self.value(start), self.value(end)) {
            (Some(start), Some(end)) => self.first <= start && start <= end && end <= self.last,
            _ => matches!(start, "*" | "?"),
        };
        is_in_order && step.parse::<u32>().is_ok_and(|step| step > 0)
    }

    fn value(&self, text: &str) -> Option<u32> {
        match self
            .words
            .iter()
            .position(|word| word.eq_ignore_ascii_case(text))
        {
            Some(rank) => Some(self.first + rank as u32),
            None => text.parse().ok(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::syntax_error;

    #[test]
    fn schedules_are_judged() {
        for fine in [
            "*/5 * * * *",
            "0 9-17/2 ? JAN,jul mon-fri",
            "@daily",
            "@every 90m",
        ] {
            assert_eq!(syntax_error(fine), None, "{fine}");
        }
        for wrong in [
            "* * * *",
            "0 0 * * * *",
            "60 * * * *",
            "0 0 * * 7",
            "*/0 * * * *",
            "5-1 * * * *",
            "@reboot",
            "TZ=UTC 0 0 * * *",
        ] {
            assert!(syntax_error(wrong).is_some(), "{wrong}");
        }
    }
}
