//! Collects the reports that a path or pattern "matches nothing" while a step runs in parts.
//!
//! A step with computed values is applied to a few resources at a time. As with any step, it is
//! enough that a path matches in one of them. So a report counts only if every part has made it.

use crate::diagnostic::Diagnostic;

#[derive(Default)]
pub struct NoMatches {
    /// The first part's reports that all parts so far have made too. `None` during the first part.
    in_all_parts: Option<Vec<Diagnostic>>,
    in_this_part: Vec<Diagnostic>,
}

impl NoMatches {
    /// Only the first part's messages are shown, so only they need hints.
    pub(super) fn is_first_part(&self) -> bool {
        self.in_all_parts.is_none()
    }

    pub(super) fn push(&mut self, report: Diagnostic) {
        self.in_this_part.push(report);
    }

    pub(super) fn end_part(&mut self) {
        let reports = std::mem::take(&mut self.in_this_part);
        let Some(in_all_parts) = &mut self.in_all_parts else {
            self.in_all_parts = Some(reports);
            return;
        };
        // The wording may differ between parts, but the place in the config does not.
        let offset = |report: &Diagnostic| report.position.as_ref().map(|position| position.offset);
        in_all_parts.retain(|kept| reports.iter().any(|report| offset(report) == offset(kept)));
    }

    pub fn in_all_parts(self) -> Vec<Diagnostic> {
        self.in_all_parts.unwrap_or_default()
    }
}
