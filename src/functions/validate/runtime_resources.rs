//! Finds the resources that are created or filled in the cluster at run time.
//!
//! The `references` check must not report these as missing. For example, a Deployment may mount a
//! Secret that is in no manifest, because cert-manager creates it for a Certificate. The evidence
//! comes from custom resources and Services whose controllers create something, from service
//! account token Secrets, and from Roles and Jobs that let a program write a Secret or ConfigMap.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use krm_kube::mentions::{self, is_name_char};
use krm_kube::references::{self, Presence, is_rule_for};
use krm_kube::{is_built_in, pods};
use krm_yaml::Value;

use crate::stream::{Resource, Stream, Within};

/// The kinds that programs commonly create for themselves, each with its resource name in RBAC
/// rules.
const WRITABLE_KINDS: [(&str, &str); 2] = [("Secret", "secrets"), ("ConfigMap", "configmaps")];

/// The [`WRITABLE_KINDS`] on which a Role's `rule` grants one of `verbs`.
fn kinds_allowed(rule: Value<'_>, verbs: &[&str]) -> Vec<&'static str> {
    let has_verb = rule
        .get("verbs")
        .items()
        .any(|verb| verbs.contains(&verb.raw_text()));
    let allowed = WRITABLE_KINDS
        .into_iter()
        .filter(|(_, resource)| has_verb && is_rule_for(rule, resource));
    allowed.map(|(kind, _)| kind).collect()
}

#[derive(PartialEq, Eq, Hash)]
struct KindAndName<'a> {
    kind: &'a str,
    name: &'a str,
}

/// The resources that the manifests of a stream are expected to create or fill at run time.
pub struct RuntimeResources<'a> {
    stream: &'a Stream,
    /// Resources known by name, each with the namespaces of the manifests that cause its creation.
    namespaces_by_resource: HashMap<KindAndName<'a>, HashSet<&'a str>>,
    /// The kinds that some Role or ClusterRole grants `create` on. Found on first use.
    creatable_kinds: OnceCell<HashSet<&'a str>>,
    /// The tokens in the commands, arguments and environment values of Jobs and CronJobs. Any of
    /// them may be the name of a resource that the Job creates.
    job_tokens: HashSet<&'a str>,
}

impl<'a> RuntimeResources<'a> {
    /// Finds at least those that have one of `names`.
    pub fn named(names: impl Iterator<Item = &'a str>, stream: &'a Stream) -> Self {
        let mut found = Self {
            stream,
            namespaces_by_resource: HashMap::new(),
            creatable_kinds: OnceCell::new(),
            job_tokens: HashSet::new(),
        };
        for id in stream.mentioning(names, Within::Text) {
            let resource = &stream[id];
            match resource.identity().kind() {
                _ if !is_built_in(resource.identity()) => found.record_created_by(resource),
                "Role" | "ClusterRole" => found.record_role(resource),
                "Job" | "CronJob" => found.record_job(resource),
                "Service" => found.record_created_by(resource),
                "Secret"
                    if resource.root().get("type").text()
                        == Some("kubernetes.io/service-account-token") =>
                {
                    found.record(resource, "Secret", resource.identity().name());
                }
                _ => {}
            }
        }
        found
    }

    /// Whether the resource is expected at run time: either it is known by name, or a Job mentions
    /// its name and a Role allows creating its kind. An empty namespace matches any namespace.
    pub fn contains(&self, kind: &'a str, name: &'a str, namespace: &str) -> bool {
        let is_known_by_name = self
            .namespaces_by_resource
            .get(&KindAndName { kind, name })
            .is_some_and(|namespaces| {
                namespace.is_empty() || namespaces.contains(namespace) || namespaces.contains("")
            });
        is_known_by_name || (self.job_tokens.contains(name) && self.is_creatable(kind))
    }

    fn is_creatable(&self, kind: &str) -> bool {
        let find = || {
            let manifests = self.stream.manifests().map(|(_, resource)| resource);
            let roles = manifests.filter(|resource| {
                is_built_in(resource.identity()) && resource.identity().kind().ends_with("Role")
            });
            let rules = roles.flat_map(|role| role.root().get("rules").items());
            rules
                .flat_map(|rule| kinds_allowed(rule, &["create", "*"]))
                .collect()
        };
        self.creatable_kinds.get_or_init(find).contains(kind)
    }

    /// Records that a resource of this kind and name is expected in the namespace of `creator`.
    fn record(&mut self, creator: &'a Resource, kind: &'a str, name: &'a str) {
        let namespaces = self
            .namespaces_by_resource
            .entry(KindAndName { kind, name })
            .or_default();
        namespaces.insert(creator.identity().namespace());
    }

    /// Records what the controller of `resource` creates, such as the Secret of a Certificate.
    fn record_created_by(&mut self, resource: &'a Resource) {
        for reference in references::listed(resource.object()) {
            if reference.presence == Presence::MadeByOwner {
                self.record(resource, reference.kind, reference.name.word);
            }
        }
        if let Some(kind) = references::implied_kind(resource.object()) {
            self.record(resource, kind, resource.identity().name());
        }
    }

    /// Records the resources that a Role allows writing by name.
    fn record_role(&mut self, role: &'a Resource) {
        for rule in role.root().get("rules").items() {
            for kind in kinds_allowed(rule, &["create", "update", "patch", "*"]) {
                for name in rule.get("resourceNames").items() {
                    self.record(role, kind, name.raw_text());
                }
            }
        }
    }

    fn record_job(&mut self, job: &'a Resource) {
        for container in pods::specs(job.object()).iter().flat_map(pods::containers) {
            let container = container.value;
            let values = container
                .get("env")
                .items()
                .map(|variable| variable.get("value"));
            for text in container
                .get("command")
                .items()
                .chain(container.get("args").items())
                .chain(values)
            {
                self.job_tokens
                    .extend(mentions::runs(text.raw_text(), is_name_char).map(|run| run.word));
            }
        }
    }
}
