//! A limit on the search for near misses. Each search compares a name with all others, so one for
//! each of many misses would take quadratic time.

/// So many warnings of a run name the nearest things that exist.
const MOST_HINTS: usize = 20;

/// Whether a message about something missing should name what comes near it.
#[derive(Clone, Copy, PartialEq)]
pub enum Hint {
    Give,
    Skip,
}

impl Hint {
    /// `message`, and then `separator` and the hint, if there is to be one.
    pub fn add_to(self, message: String, separator: &str, find: impl FnOnce() -> String) -> String {
        match self {
            Self::Give => message + separator + &find(),
            Self::Skip => message,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct HintBudget {
    given: usize,
}

impl HintBudget {
    /// For the next warning.
    pub fn take(&mut self) -> Hint {
        if self.given == MOST_HINTS {
            return Hint::Skip;
        }
        self.given += 1;
        Hint::Give
    }
}
