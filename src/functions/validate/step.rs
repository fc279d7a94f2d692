//! The config of the `validate` step, and the loop that runs its checks.
//!
//! One step can ask for several checks, as in `validate: {schema: true, unique: true}`. All of them
//! run, so that the user sees every problem at once. Each problem then gets the step's `severity`,
//! whatever severity the check gave it, and only `error` fails the run.

use krm_yaml::{Node, Path, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{cel, references, schema, unique};
use crate::config::{Glob, OneOrMany};
use crate::diagnostic::{Diagnostic, Error, Result, Severity};
use crate::functions::shared::function::{Exec, ExecFunction, Expect};
use crate::functions::shared::places::{At, Places};
use crate::functions::step::{Build, Run, StepConfig, StreamStep};
use crate::sources::{Declarer, Setup, SourceType, Usage};
use crate::stream::{ResourceId, Stream};

/// Checks the selected resources and changes nothing. Give one or more of `schema`, `cel`,
/// `unique`, `references` and `exec`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Validate {
    /// Checks that an API server would accept the resources: by schema, built-in rules and CRDs.
    schema: Option<bool>,
    /// A CEL expression that must be true. The resource is `object`.
    cel: Option<cel::CelCondition>,
    /// Tests `cel` on each pod spec, pod template or container, which is then `object`.
    at: Option<At>,
    /// The message for a resource for which `cel` is false.
    message: Option<String>,
    /// Default: error. A warning or info does not fail the run.
    severity: Option<Severity>,
    /// No two resources may have the same group, kind, namespace and name.
    unique: Option<bool>,
    /// The ConfigMaps, Secrets, ServiceAccounts and so on that resources need must be in the
    /// stream.
    references: Option<bool>,
    /// Globs for the `Kind/name` of resources that `references` allows to be missing.
    allow: Option<OneOrMany<Glob>>,
    /// A KRM function that validates: a command, or the body of an `exec` step.
    exec: Option<Node>,
}

/// One of the checks that the config asks for.
enum ValidateCheck {
    Schema,
    Cel {
        condition: cel::CelCondition,
        /// The config's `at`. `None` checks the whole resource.
        places: Option<Places>,
        message: Option<String>,
    },
    Unique,
    References {
        allowed: OneOrMany<Glob>,
    },
    /// `exec`: an external KRM function, whose failure is a validation error.
    Function(ExecFunction),
}

struct ValidateStep {
    checks: Vec<ValidateCheck>,
    severity: Severity,
}

impl StepConfig for Validate {
    fn declare(body: Value<'_>, _: &[SourceType], declarer: &mut Declarer<'_>) {
        declarer.declare(body.get("exec"), Usage::Argument);
        declarer.declare(body.get("exec").get("command"), Usage::Argument);
    }

    fn build(self, build: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        let switches = [self.schema, self.unique, self.references];
        if self.cel.is_none() && self.exec.is_none() && switches.iter().all(Option::is_none) {
            return Err(Error::new(
                "give one of `schema`, `cel`, `unique`, `references` and `exec`",
            ));
        }
        if self.at.is_some() && self.cel.is_none() {
            return Err(Error::new("`at` is for `cel`"));
        }
        if self.allow.is_some() && self.references.is_none() {
            return Err(Error::new("`allow` is for `references`"));
        }
        let mut checks = Vec::new();
        if self.schema == Some(true) {
            checks.push(ValidateCheck::Schema);
        }
        if let Some(condition) = self.cel {
            let places = self.at.map(|at| Places::new(at, build));
            checks.push(ValidateCheck::Cel {
                condition,
                places,
                message: self.message,
            });
        }
        if self.unique == Some(true) {
            checks.push(ValidateCheck::Unique);
        }
        if self.references == Some(true) {
            checks.push(ValidateCheck::References {
                allowed: self.allow.unwrap_or_default(),
            });
        }
        if let Some(exec) = &self.exec {
            checks.push(ValidateCheck::Function(read_exec_function(
                exec.value(),
                &build.setup,
            )?));
        }
        Ok(Box::new(ValidateStep {
            checks,
            severity: self.severity.unwrap_or(Severity::Error),
        }))
    }
}

/// Reads `exec`, which is either a command as a list or the body of an `exec` step.
fn read_exec_function(config_value: Value<'_>, setup: &Setup<'_>) -> Result<ExecFunction> {
    let exec = if config_value.is_seq() {
        Exec {
            command: setup.read(config_value)?,
            config: None,
            timeout: None,
        }
    } else {
        setup.read(config_value)?
    };
    ExecFunction::new(exec, setup)
}

impl ValidateCheck {
    /// Runs the check on the selected resources, and returns the problems that it finds.
    fn find_problems(
        &self,
        stream: &Stream,
        selected: &[ResourceId],
        run: &mut Run<'_>,
    ) -> Vec<Diagnostic> {
        let resources = selected.iter().map(|&id| &stream[id]);
        match self {
            Self::Schema => schema::errors(resources, stream, run.catalog, run.sink),
            Self::Cel {
                condition,
                places,
                message,
            } => {
                let mut problems = Vec::new();
                for resource in resources {
                    let mut paths = vec![Path::default()];
                    if let Some(places) = places {
                        places.warn_if_out_of_reach(resource, run.sink);
                        paths = places.paths(resource);
                    }
                    problems.extend(
                        paths
                            .iter()
                            .filter_map(|path| condition.check(resource, path, message.as_deref())),
                    );
                }
                problems
            }
            Self::Unique => unique::duplicates(resources),
            Self::References { allowed } => {
                let advice = "add it, or leave this one out with `except`";
                references::dangling(resources, allowed, advice, stream, run)
            }
            Self::Function(function) => {
                match function.call(stream, selected, Expect::RewriteDecision, run) {
                    Ok(_) => Vec::new(),
                    Err(error) => error.into_diagnostics(),
                }
            }
        }
    }
}

impl StreamStep for ValidateStep {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        let mut problems = Vec::new();
        for check in &self.checks {
            for problem in check.find_problems(stream, selected, run) {
                problems.push(Diagnostic {
                    severity: self.severity,
                    ..problem
                });
            }
        }
        if self.severity == Severity::Error {
            return Error::if_any(problems);
        }
        run.sink.report_all(problems);
        Ok(())
    }
}
