//! Calls the user's code before and after the stages of `render`.
//!
//! There are two kinds of listener: the programs in a plan's `spec.hooks`, such as
//! `end: [{exec: [./notify]}]`, and the [`Extension`]s of a program that embeds this crate. At each
//! [`HookPoint`], `render.rs` calls the programs first and then the extensions.

use super::console::print_process_output;
use super::extension::{Context, Extension, HookPoint};
use super::options::RenderOptions;
use super::spec::{PlanCommand, PlanHooks};
use crate::config::Located;
use crate::diagnostic::{Error, Frame, Result, Sink};
use crate::process::{Interrupt, Process};
use crate::sources::Setup;

/// One program of `spec.hooks`, and the point at which it runs.
pub struct PlanHook {
    pub point: HookPoint,
    pub process: Process,
}

fn process(command: &Located<PlanCommand>, setup: &Setup<'_>) -> Result<Process> {
    setup
        .exec_process(command.exec.clone(), command.timeout)
        .map_err(|error| command.locate(error))
}

/// Prepares the programs of `spec.hooks`. Fails if there are any without `--allow-exec`.
pub fn compile(spec: &PlanHooks, setup: &Setup<'_>) -> Result<Vec<PlanHook>> {
    let by_point = [
        (HookPoint::Begin, &spec.begin),
        (HookPoint::BeforeApply, &spec.before_apply),
        (HookPoint::AfterApply, &spec.after_apply),
        (HookPoint::End, &spec.end),
    ];
    let mut hooks = Vec::new();
    for (point, commands) in by_point {
        for command in commands.iter() {
            hooks.push(PlanHook {
                point,
                process: process(command, setup)?,
            });
        }
    }
    Ok(hooks)
}

/// The hook programs and the extensions of a run, numbered as one list.
pub struct Listeners<'a> {
    pub hooks: &'a [PlanHook],
    pub extensions: &'a mut [Box<dyn Extension>],
}

impl Listeners<'_> {
    pub fn count(&self) -> usize {
        self.hooks.len() + self.extensions.len()
    }

    /// Calls one listener at `point`. `listener` is an index below [`Self::count`], where the hook
    /// programs come before the extensions. A program for another point is skipped.
    pub fn call(
        &mut self,
        listener: usize,
        point: HookPoint,
        context: &Context,
        options: &RenderOptions<'_>,
        sink: &Sink,
    ) -> Result<()> {
        let outcome = match self.hooks.get(listener) {
            Some(hook) if hook.point != point => Ok(()),
            Some(hook) => hook.run(context, options, sink),
            None => point.call(
                self.extensions[listener - self.hooks.len()].as_mut(),
                context,
            ),
        };
        outcome.map_err(|error| {
            error.within(&Frame {
                name: format!("{} hook", point.name()),
                position: None,
            })
        })
    }
}

impl PlanHook {
    /// Runs the program with `context` as JSON on its stdin, and prints its output.
    fn run(&self, context: &Context, options: &RenderOptions<'_>, sink: &Sink) -> Result<()> {
        let json = serde_json::to_vec(context).map_err(|error| Error::new(error.to_string()))?;
        // `end` hooks clean up, so they must run even after Ctrl-C.
        let interrupt = if self.point == HookPoint::End {
            Interrupt::Never
        } else {
            options.interrupt
        };
        let finished = self.process.run(json, interrupt)?;
        print_process_output(&self.process, &finished, options.console, sink)
    }
}
