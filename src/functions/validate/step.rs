//! The config of the `validate` step, and the loop that runs its checks.
//!
//! One step can ask for several checks, as in `validate: {schema: true, unique: true}`. All of them
//! run, so that the user sees every problem at once. Each problem then gets the step's `severity`,
//! whatever severity the check gave it, and only `error` fails the run.

use std::collections::BTreeSet;

use krm_kube::admission::PodSecurityLevel;
use krm_yaml::parallel::Workers;
use krm_yaml::{Node, Segment, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::admission::{AdmissionCheck, PolicySet, report_warnings};
use super::cel::CelCheck;
use super::{references, schema, unique};
use crate::config::{Glob, Located, OneOrMany};
use crate::diagnostic::{Diagnostic, Error, Result, Severity};
use crate::functions::computed_key::{ComputedKey, key_at};
use crate::functions::shared::function::{Exec, ExecFunction, Expect};
use crate::functions::shared::places::{At, Places};
use crate::functions::step::{Build, Place, Run, StepConfig, StreamStep};
use crate::sources::{Declarer, FilesSource, ResourceSource, Setup, SourceType, Usage};
use crate::stream::{Condition, Resource, ResourceId, Stream};

/// Checks the selected resources, and changes nothing. Give one or more of `schema`, `podSecurity`,
/// `policies`, `cel`, `unique`, `references` and `exec`.
///
/// ```yaml
/// - validate:
///     at: container
///     cel: has(object.resources.limits.memory)
///     message: every container needs a memory limit
/// ```
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Validate {
    /// Checks that a cluster would accept the resources: by schema, built-in rules and CRDs, and by
    /// the Pod Security labels and the admission policies in the stream.
    schema: Option<bool>,
    /// The Pod Security level that every pod and pod template must meet.
    pod_security: Option<PodSecurityLevel>,
    /// Files or globs with ValidatingAdmissionPolicies, their bindings and their parameters. They
    /// are applied together with those in the stream.
    policies: Option<OneOrMany<Located<String>>>,
    /// A CEL expression that must be true. The resource is `object`.
    cel: Option<Located<String>>,
    /// Tests `cel` on each pod spec, pod template or container, which is then `object`.
    at: Option<At>,
    /// A CEL condition. Only the resources, or the places under `at`, that meet it are checked.
    /// Under `at`, it limits only `cel`.
    r#where: Option<Located<String>>,
    /// The message for a resource for which `cel` is false.
    message: Option<String>,
    /// How a failed check is reported. Only `error`, the default, fails the run.
    severity: Option<Severity>,
    /// Checks that no two resources have the same group, kind, namespace and name.
    unique: Option<bool>,
    /// Checks that the ConfigMaps, Secrets, ServiceAccounts, Services, claims and Roles that
    /// resources need are there, with the keys and ports that they ask for.
    references: Option<bool>,
    /// Globs for the `Kind/name` of resources that `references` allows to be missing.
    allow: Option<OneOrMany<Glob>>,
    /// A KRM function that validates: a command, or the body of an `exec` step.
    exec: Option<Node>,
}

/// One of the checks that the config asks for.
enum ValidateCheck {
    Cluster(ClusterCheck),
    Cel(CelCheck),
    Unique,
    References {
        allowed: OneOrMany<Glob>,
    },
    /// `exec`: an external KRM function, whose failure is a validation error.
    Function(ExecFunction),
}

/// `schema`, `podSecurity` and `policies`, which together predict a cluster's verdict.
struct ClusterCheck {
    checks_schema: bool,
    pod_security: Option<PodSecurityLevel>,
    policies: Option<FilesSource>,
}

struct ValidateStep {
    checks: Vec<ValidateCheck>,
    places: Places,
    severity: Severity,
}

impl StepConfig for Validate {
    fn declare(body: Value<'_>, _: &[SourceType], declarer: &mut Declarer<'_>) {
        declarer.declare(body.get("policies"), Usage::Content);
        declarer.declare(body.get("exec"), Usage::Argument);
        declarer.declare(body.get("exec").get("command"), Usage::Argument);
    }

    fn computed_key(path: &[Segment], body: Value<'_>) -> ComputedKey {
        let other_checks = [
            "schema",
            "podSecurity",
            "policies",
            "unique",
            "references",
            "exec",
        ];
        match key_at(path, 0) {
            "message" if other_checks.iter().any(|key| body.get(key).exists()) => {
                ComputedKey::Refused("give `cel` and `message` a step of their own")
            }
            "message" => ComputedKey::Anything,
            other => ComputedKey::of_place_key(other),
        }
    }

    fn build(self, build: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        let switches = [self.schema, self.unique, self.references];
        let checks_admission = self.pod_security.is_some() || self.policies.is_some();
        if self.cel.is_none()
            && self.exec.is_none()
            && !checks_admission
            && switches.iter().all(Option::is_none)
        {
            return Err(Error::new(
                "give one of `schema`, `podSecurity`, `policies`, `cel`, `unique`, `references` \
                and `exec`",
            ));
        }
        if self.at.is_some() && self.cel.is_none() {
            return Err(Error::new("`at` is for `cel`; add `cel`, or remove `at`"));
        }
        if self.allow.is_some() && self.references.is_none() {
            return Err(Error::new(
                "`allow` is for `references`; add `references: true`, or remove \
                `allow`",
            ));
        }
        let mut checks = Vec::new();
        if self.schema == Some(true) || checks_admission {
            let files = |patterns| FilesSource::new(build.setup.folder, patterns);
            checks.push(ValidateCheck::Cluster(ClusterCheck {
                checks_schema: self.schema == Some(true),
                pod_security: self.pod_security,
                policies: self.policies.map(files),
            }));
        }
        if let Some(text) = &self.cel {
            checks.push(ValidateCheck::Cel(CelCheck {
                condition: Condition::new(text, build.setup.params)?,
                message: self.message,
            }));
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
            places: Places::new(self.at, self.r#where.as_ref(), build)?,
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

impl ClusterCheck {
    /// Fails if the policy files cannot be read, or hold a policy that a cluster would refuse.
    fn policy_files(&self, run: &mut Run<'_>) -> Result<PolicySet> {
        let Some(source) = &self.policies else {
            return Ok(PolicySet::default());
        };
        let resources = source.load(run.environment, run.sink)?;
        let (files, errors) = PolicySet::of_files(resources, run.catalog);
        Error::if_any(report_warnings(errors, run.sink))?;
        Ok(files)
    }

    fn find_problems(
        &self,
        resources: &[&Resource],
        stream: &Stream,
        run: &mut Run<'_>,
    ) -> Result<Vec<Diagnostic>> {
        let mut problems = Vec::new();
        if self.checks_schema {
            let (all, mut kinds) = (resources.iter().copied(), BTreeSet::new());
            problems = schema::errors(all, stream, run.catalog, &mut kinds, run.sink);
            run.sink.report_all(schema::note_about_kinds(&kinds));
        }
        let admission = AdmissionCheck {
            stream,
            files: &self.policy_files(run)?,
            catalog: run.catalog,
        };
        let mut refusals = Vec::new();
        if self.checks_schema || self.pod_security.is_some() {
            refusals = admission.pod_security(resources, self.pod_security);
        }
        if self.checks_schema || self.policies.is_some() {
            refusals.extend(admission.policies(resources, &problems, run.sink));
        }
        problems.extend(report_warnings(refusals, run.sink));
        Ok(problems)
    }
}

impl ValidateCheck {
    /// Returns the problems that the check finds: at the `places` for `cel`, and in the `selected`
    /// resources for the others.
    fn find_problems(
        &self,
        stream: &Stream,
        selected: &[ResourceId],
        places: &[Place],
        run: &mut Run<'_>,
    ) -> Result<Vec<Diagnostic>> {
        let resources = selected.iter().map(|&id| &stream[id]);
        Ok(match self {
            Self::Cluster(check) => check.find_problems(&Vec::from_iter(resources), stream, run)?,
            Self::Cel(check) => Workers::for_resources(places.len()).flat_map(places, |place| {
                check.problem(&stream[place.id], &place.path)
            }),
            Self::Unique => unique::duplicates(resources),
            Self::References { allowed } => {
                let advice = "add it, or list it under `allow` if it comes from elsewhere";
                references::dangling(resources, allowed, advice, stream, run)
            }
            Self::Function(function) => {
                match function.call(stream, selected, Expect::RewriteDecision, run) {
                    Ok(_) => Vec::new(),
                    Err(error) => error.into_diagnostics(),
                }
            }
        })
    }
}

impl StreamStep for ValidateStep {
    fn only_checks(&self) -> bool {
        true
    }

    /// Only an offender needs a `message`, which may read fields that the others lack.
    fn places(
        &self,
        stream: &Stream,
        selected: &[ResourceId],
        run: &mut Run<'_>,
    ) -> Result<Vec<Place>> {
        let mut places = self.places.find(stream, selected, None, run)?;
        if let [ValidateCheck::Cel(check)] = &self.checks[..] {
            places.retain(|place| check.problem(&stream[place.id], &place.path).is_some());
        }
        Ok(places)
    }

    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        let places = self.places.find(stream, selected, None, run)?;
        // Under `at`, `where` is about the places, and so does not limit the other checks.
        let ids = match self.places.at {
            Some(_) => selected.to_vec(),
            None => places.iter().map(|place| place.id).collect(),
        };
        let mut problems = Vec::new();
        for check in &self.checks {
            for problem in check.find_problems(stream, &ids, &places, run)? {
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
