//! Running a `validate` step's checks, and giving what they find its severity.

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
    /// An API server must accept them: by their schema, its own rules, and their CRDs.
    schema: Option<bool>,
    /// A CEL expression that must be true. The resource is `object`.
    cel: Option<cel::CelCondition>,
    /// Tests `cel` at each such place, in any kind. `object` is then that place.
    at: Option<At>,
    /// What to say about a resource for which `cel` is false.
    message: Option<String>,
    /// Default: error. Anything less does not fail the run.
    severity: Option<Severity>,
    /// No two resources may have one identity.
    unique: Option<bool>,
    /// The ConfigMaps, Secrets, ServiceAccounts and so on that resources need must be in the
    /// stream.
    references: Option<bool>,
    /// Globs for the `Kind/name` of what `references` need not find.
    allow: Option<OneOrMany<Glob>>,
    /// A KRM function that validates: a command, or the body of an `exec` step.
    exec: Option<Node>,
}

enum ValidateCheck {
    Schema,
    Cel {
        condition: cel::CelCondition,
        places: Option<Places>,
        message: Option<String>,
    },
    Unique,
    References {
        allowed: OneOrMany<Glob>,
    },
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
            checks.push(ValidateCheck::Function(function(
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

fn function(written: Value<'_>, setup: &Setup<'_>) -> Result<ExecFunction> {
    let exec = if written.is_seq() {
        Exec {
            command: setup.read(written)?,
            config: None,
            timeout: None,
        }
    } else {
        setup.read(written)?
    };
    ExecFunction::new(exec, setup)
}

impl ValidateCheck {
    fn offences(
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
                let mut offences = Vec::new();
                for resource in resources {
                    let mut paths = vec![Path::default()];
                    if let Some(places) = places {
                        places.warn_if_out_of_reach(resource, run.sink);
                        paths = places.paths(resource);
                    }
                    offences.extend(
                        paths.iter().filter_map(|path| {
                            condition.offence(resource, path, message.as_deref())
                        }),
                    );
                }
                offences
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
        let mut offences = Vec::new();
        for check in &self.checks {
            for offence in check.offences(stream, selected, run) {
                offences.push(Diagnostic {
                    severity: self.severity,
                    ..offence
                });
            }
        }
        if self.severity == Severity::Error {
            return Error::if_any(offences);
        }
        run.sink.report_all(offences);
        Ok(())
    }
}
