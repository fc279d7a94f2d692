//! Limits how many warnings of a run get a hint that lists similar names, such as `nearest:
//! Deployment/web`.
//!
//! Finding a hint compares the missing name with all others, so a hint for each of many warnings
//! would take quadratic time.

/// Only this many warnings of a run get a hint.
const MAX_HINTS: usize = 20;

/// Whether a message about something missing should list similar names.
#[derive(Clone, Copy, PartialEq)]
pub enum Hint {
    Give,
    Skip,
}

impl Hint {
    /// Appends `separator` and the result of `find` to `message`. For `Skip`, `find` is not called.
    pub fn add_to(self, message: String, separator: &str, find: impl FnOnce() -> String) -> String {
        match self {
            Self::Give => message + separator + &find(),
            Self::Skip => message,
        }
    }
}

/// Counts the hints that a run has given.
#[derive(Clone, Copy, Default)]
pub struct HintBudget {
    given: usize,
}

impl HintBudget {
    /// Decides whether the next warning gets a hint, and counts it if so.
    pub fn take(&mut self) -> Hint {
        if self.given == MAX_HINTS {
            return Hint::Skip;
        }
        self.given += 1;
        Hint::Give
    }
}
