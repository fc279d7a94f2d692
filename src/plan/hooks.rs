//! Who hears of a render's points: the programs of `spec.hooks`, and extensions.

use super::console::print_outcome;
use super::extension::{Context, Extension, Point};
use super::options::RenderOptions;
use super::spec::{PlanCommand, PlanHooks};
use crate::config::Located;
use crate::diagnostic::{Error, Frame, Result, Sink};
use crate::process::{Interrupt, Process};
use crate::sources::Setup;

pub struct PlanHook {
    pub point: Point,
    pub process: Process,
}

fn process(command: &Located<PlanCommand>, setup: &Setup<'_>) -> Result<Process> {
    setup
        .exec_process(command.exec.clone(), command.timeout)
        .map_err(|error| command.locate(error))
}

pub fn compile(spec: &PlanHooks, setup: &Setup<'_>) -> Result<Vec<PlanHook>> {
    let by_point = [
        (Point::Begin, &spec.begin),
        (Point::BeforeApply, &spec.before_apply),
        (Point::AfterApply, &spec.after_apply),
        (Point::End, &spec.end),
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

pub struct Listeners<'a> {
    pub hooks: &'a [PlanHook],
    pub extensions: &'a mut [Box<dyn Extension>],
}

impl Listeners<'_> {
    pub fn count(&self) -> usize {
        self.hooks.len() + self.extensions.len()
    }

    /// `listener` counts through the plan's programs, and on through the extensions.
    pub fn call(
        &mut self,
        listener: usize,
        point: Point,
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
    fn run(&self, context: &Context, options: &RenderOptions<'_>, sink: &Sink) -> Result<()> {
        let json = serde_json::to_vec(context).map_err(|error| Error::new(error.to_string()))?;
        // Cleaning up goes on after Ctrl-C.
        let interrupt = if self.point == Point::End {
            Interrupt::Never
        } else {
            options.interrupt
        };
        let finished = self.process.run(json, interrupt)?;
        print_outcome(&self.process, &finished, options.console, sink)
    }
}
