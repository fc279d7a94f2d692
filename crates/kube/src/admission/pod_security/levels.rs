//! Decides which Pod Security level applies to a resource, and words what it finds.
//!
//! A cluster only warns about a Deployment whose template violates the enforced level, and then
//! refuses each of its pods. We report that as an error of the Deployment.

use krm_yaml::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use super::checks::{self, Strictness, Violation};
use crate::admission::namespaces::{Namespaces, namespace_of};
use crate::message::Message;
use crate::validation::{Cause, ValidationError};
use crate::{KubeVersion, Object, pods};

/// A level of the Pod Security Standards.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PodSecurityLevel {
    /// Allows everything.
    Privileged,
    /// Forbids the known ways out of a container, such as `hostPath` volumes.
    Baseline,
    /// Also demands a user other than root, a seccomp profile and no capabilities.
    Restricted,
}

impl PodSecurityLevel {
    pub const ALL: [Self; 3] = [Self::Privileged, Self::Baseline, Self::Restricted];

    pub fn name(self) -> &'static str {
        match self {
            Self::Privileged => "privileged",
            Self::Baseline => "baseline",
            Self::Restricted => "restricted",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|level| level.name() == name)
    }
}

pub struct PodSecurity<'a> {
    /// The level for every resource, in place of the labels of its Namespace.
    pub level: Option<PodSecurityLevel>,
    pub namespaces: &'a Namespaces<'a>,
    pub kube_version: KubeVersion,
}

/// A level, with the Kubernetes version whose definition of it applies.
#[derive(Clone, Copy)]
struct Standard {
    level: PodSecurityLevel,
    version: KubeVersion,
}

impl PodSecurity<'_> {
    /// Whether any resource can have an error.
    pub fn has_any_level(&self) -> bool {
        let has_level = |namespace: Object<'_>| {
            let labels = self.namespaces.labels(namespace.identity.name());
            ["enforce", "warn"]
                .iter()
                .any(|mode| self.of_labels(labels, mode).is_some())
        };
        self.level.is_some() || self.namespaces.all().any(has_level)
    }

    /// The violations in a resource's pod specs. Those of a `warn` label are `Cause::Uncertain`.
    pub fn errors(&self, object: Object<'_>) -> Vec<ValidationError> {
        let labels = self.namespaces.labels(namespace_of(object.identity));
        let (enforced, warned) = match self.level {
            Some(level) => {
                let version = self.kube_version;
                (Some(Standard { level, version }), None)
            }
            None => (
                self.of_labels(labels, "enforce"),
                self.of_labels(labels, "warn"),
            ),
        };
        let mut errors = Vec::new();
        if let Some(standard) = enforced {
            errors = standard.errors(object);
        }
        for warning in warned.into_iter().flat_map(|warned| warned.errors(object)) {
            if !errors.iter().any(|error| error.field == warning.field) {
                errors.push(ValidationError {
                    cause: Cause::Uncertain,
                    ..warning
                });
            }
        }
        errors
    }

    /// The standard that a Namespace's labels set for a mode, such as `enforce`.
    fn of_labels(&self, labels: Value<'_>, mode: &str) -> Option<Standard> {
        if !labels.has_children() {
            return None;
        }
        let label = |suffix| labels.get(&format!("pod-security.kubernetes.io/{mode}{suffix}"));
        // Without a version, or with `latest`, the cluster's own version applies.
        let pinned = label("-version").raw_text().parse().ok();
        Some(Standard {
            level: PodSecurityLevel::named(label("").raw_text())?,
            version: self.kube_version.min(pinned.unwrap_or(self.kube_version)),
        })
    }
}

impl Standard {
    fn errors(self, object: Object<'_>) -> Vec<ValidationError> {
        let strictness = match self.level {
            PodSecurityLevel::Privileged => return Vec::new(),
            PodSecurityLevel::Baseline => Strictness::Baseline,
            PodSecurityLevel::Restricted => Strictness::Restricted,
        };
        let mut errors = Vec::new();
        for spec in pods::specs(object) {
            for violation in checks::violations(object.root, &spec, strictness, self.version) {
                // The operator of an unknown kind may add a missing setting when it makes the pod.
                let cause = match violation.cause {
                    Cause::Presence if pods::has_listed_specs(object.identity) => Cause::Presence,
                    Cause::Presence if pods::template_of(&spec.path).is_some() => Cause::Uncertain,
                    Cause::Presence => continue,
                    other => other,
                };
                errors.push(self.error(violation, cause));
            }
        }
        errors
    }

    fn error(self, violation: Violation, cause: Cause) -> ValidationError {
        let start = format!("Pod Security `{}` ", self.level.name());
        ValidationError {
            field: violation.field,
            cause,
            message: Message::from(start).then(violation.message),
        }
    }
}
