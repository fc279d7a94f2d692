//! `--unused`: finds the steps that changed nothing, such as a patch that the vendor has since
//! adopted.
//!
//! One line of a config may run many times: in each use of its module, and in each artifact of a
//! plan. It is reported only if none of those runs changed anything.

use std::collections::HashSet;
use std::sync::atomic::Ordering;

use super::program::{CompiledStep, Program};
use crate::diagnostic::Diagnostic;

/// The file and the offset at which a step is written.
type StepLocation<'a> = (&'a str, usize);

fn location(step: &CompiledStep) -> Option<StepLocation<'_>> {
    let position = step.frame.position.as_ref()?;
    Some((&position.source.name, position.offset))
}

/// A warning for each step that changed nothing. The programs must have run with `tracks_changes`.
pub fn idle_steps(programs: &[&Program]) -> Vec<Diagnostic> {
    let steps = || programs.iter().flat_map(|program| &program.steps);
    let mut busy = HashSet::new();
    for step in steps() {
        collect_busy(step, &mut busy);
    }
    let mut search = IdleSearch {
        busy,
        reported: HashSet::new(),
        warnings: Vec::new(),
    };
    for step in steps() {
        search.visit(step);
    }
    search.warnings
}

/// Adds the step and those of its module to `busy` if they changed something. Returns whether the
/// step did.
fn collect_busy<'a>(step: &'a CompiledStep, busy: &mut HashSet<StepLocation<'a>>) -> bool {
    let mut is_busy = step.has_changed_something.load(Ordering::Relaxed);
    for inner in step.module_steps() {
        is_busy |= collect_busy(inner, busy);
    }
    if is_busy {
        busy.extend(location(step));
    }
    is_busy
}

struct IdleSearch<'a> {
    busy: HashSet<StepLocation<'a>>,
    reported: HashSet<StepLocation<'a>>,
    warnings: Vec<Diagnostic>,
}

impl<'a> IdleSearch<'a> {
    /// Reports the step if it is idle. If a whole module is, only its `use` is reported.
    fn visit(&mut self, step: &'a CompiledStep) {
        let Some(location) = location(step) else {
            return;
        };
        if self.busy.contains(&location) {
            for inner in step.module_steps() {
                self.visit(inner);
            }
        } else if step.is_meant_to_change() && self.reported.insert(location) {
            let mut warning = Diagnostic::warning(
                "this step changed nothing; remove it if it is no longer needed",
            );
            warning.add_frame(&step.frame);
            self.warnings.push(warning);
        }
    }
}
