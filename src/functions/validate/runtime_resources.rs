//! The resources that are missing from the stream for a good reason: something makes or fills them
//! at run time.

use std::collections::{HashMap, HashSet};

use krm_kube::mentions::{self, is_name_char};
use krm_kube::references::{self, Presence, is_rule_for};
use krm_kube::{is_built_in, pods};

use crate::stream::{Resource, Stream};

/// The kinds that programs make for themselves, and what RBAC calls them.
const WRITABLE: [(&str, &str); 2] = [("Secret", "secrets"), ("ConfigMap", "configmaps")];

#[derive(PartialEq, Eq, Hash)]
struct KindAndName<'a> {
    kind: &'a str,
    name: &'a str,
}

#[derive(Default)]
pub struct MadeLater<'a> {
    /// With the namespaces of their makers.
    made: HashMap<KindAndName<'a>, HashSet<&'a str>>,
    /// The kinds that some Role lets be created under any name.
    creatable: HashSet<&'a str>,
    /// The words in the commands and variables of Jobs.
    told_to_jobs: HashSet<&'a str>,
}

impl<'a> MadeLater<'a> {
    pub fn in_stream(stream: &'a Stream) -> Self {
        let mut later = Self::default();
        for (_, resource) in stream.manifests() {
            match resource.identity().kind() {
                _ if !is_built_in(resource.identity()) => later.note_maker(resource),
                "Role" | "ClusterRole" => later.note_role(resource),
                "Job" | "CronJob" => later.note_job(resource),
                "Service" => later.note_maker(resource),
                "Secret"
                    if resource.root().get("type").text()
                        == Some("kubernetes.io/service-account-token") =>
                {
                    later.note(resource, "Secret", resource.identity().name());
                }
                _ => {}
            }
        }
        later
    }

    /// A namespace that is not set may be any.
    pub fn contains(&self, kind: &'a str, name: &'a str, namespace: &str) -> bool {
        let is_made = self
            .made
            .get(&KindAndName { kind, name })
            .is_some_and(|made_in| {
                namespace.is_empty() || made_in.contains(namespace) || made_in.contains("")
            });
        is_made || (self.creatable.contains(kind) && self.told_to_jobs.contains(name))
    }

    fn note(&mut self, maker: &'a Resource, kind: &'a str, name: &'a str) {
        let made_in = self.made.entry(KindAndName { kind, name }).or_default();
        made_in.insert(maker.identity().namespace());
    }

    fn note_maker(&mut self, resource: &'a Resource) {
        for reference in references::listed(resource.object()) {
            if reference.presence == Presence::MadeByOwner {
                self.note(resource, reference.kind, reference.name.word);
            }
        }
        if let Some(kind) = references::implied_kind(resource.object()) {
            self.note(resource, kind, resource.identity().name());
        }
    }

    fn note_role(&mut self, role: &'a Resource) {
        for rule in role.root().get("rules").items() {
            let allows = |verbs: &[&str]| {
                rule.get("verbs")
                    .items()
                    .any(|verb| verbs.contains(&verb.raw_text()))
            };
            for (kind, _) in WRITABLE
                .into_iter()
                .filter(|(_, resource)| is_rule_for(rule, resource))
            {
                if allows(&["create", "*"]) {
                    self.creatable.insert(kind);
                }
                if allows(&["create", "update", "patch", "*"]) {
                    for name in rule.get("resourceNames").items() {
                        self.note(role, kind, name.raw_text());
                    }
                }
            }
        }
    }

    fn note_job(&mut self, job: &'a Resource) {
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
                self.told_to_jobs
                    .extend(mentions::runs(text.raw_text(), is_name_char).map(|run| run.word));
            }
        }
    }
}
