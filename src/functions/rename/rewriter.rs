//! What each mention of an old name in text asks of the step.

use foldhash::HashMap;
use krm_kube::forms::{self, Evidence, Meaning, Site};
use krm_kube::mentions::Mention;
use krm_kube::text_fields::Texts;
use krm_kube::{is_built_in, references, text_fields};
use krm_yaml::{Path, Value};

use super::fields::FieldStatus;
use super::renames::Renames;
use crate::functions::shared::reference_updater::{Doubt, MovedHost, OldWords, RewriteDecision};
use crate::stream::{Resource, ResourceId, TargetQuery};

const WARN: RewriteDecision = RewriteDecision::Warn(Doubt::Reference);

/// What to do about text that is certainly an address.
#[derive(Clone, Copy, PartialEq)]
pub enum Addresses {
    Follow,
    Leave,
}

/// The old names, as one resource sees them.
pub struct NameRewriter<'a, 's> {
    pub renames: &'a Renames<'s>,
    pub id: ResourceId,
    pub resource: &'a Resource,
    pub addresses: Addresses,
    pub fields: HashMap<Path, FieldStatus>,
}

impl OldWords for NameRewriter<'_, '_> {
    const NOUN: &'static str = "name";

    fn texts(&self) -> Texts<'_> {
        Texts::All
    }

    fn mentions<'t>(&self, text: &'t str) -> Vec<Mention<'t>> {
        self.renames.mentions(text)
    }

    fn verdict(&self, site: &Site<'_>, _: &str) -> RewriteDecision {
        let is_own_name = site.trail.crumbs().len() == 2 && site.trail.key(1) == "metadata";
        // A few custom resources, such as Linkerd's ServiceProfile, are named after an address.
        if is_own_name && (is_built_in(site.identity) || self.renames.new_name(self.id).is_some()) {
            return RewriteDecision::Stay;
        }
        match self.fields.get(&site.trail.path()) {
            Some(FieldStatus::Settled) => RewriteDecision::Stay,
            Some(FieldStatus::Doubtful) => WARN,
            None => forms::meanings(site)
                .find_map(|meaning| self.of_meaning(meaning, site))
                .unwrap_or(WARN),
        }
    }

    fn new_word(&self, mention: &Mention<'_>) -> String {
        self.renames.new_word(mention)
    }

    fn moved_host(&self, host: &str) -> Option<MovedHost> {
        let mut labels: Vec<_> = host.split('.').collect();
        let end = labels.iter().take_while(|&&label| label != "svc").count();
        let (index, namespace) = match labels[..end] {
            [_] => (0, None),
            [.., _, namespace] if host.contains(".svc") => (end - 2, Some(namespace)),
            [_, namespace] if self.renames.is_namespace(namespace) => (0, Some(namespace)),
            _ => return None,
        };
        labels[index] = self
            .renames
            .new_name(self.find("Service", labels[index], namespace)?)?;
        Some(MovedHost {
            new: labels.join("."),
            is_certain: true,
        })
    }
}

impl NameRewriter<'_, '_> {
    fn find(&self, kind: &str, name: &str, namespace: Option<&str>) -> Option<ResourceId> {
        self.renames.find(TargetQuery {
            name,
            kind,
            group: None,
            namespace: namespace.unwrap_or(self.resource.identity().namespace()),
        })
    }

    fn is_renamed(&self, id: ResourceId) -> bool {
        self.renames.new_name(id).is_some()
    }

    /// None if the meaning does not settle what the word is.
    fn of_meaning(&self, meaning: Meaning<'_>, site: &Site<'_>) -> Option<RewriteDecision> {
        let name = self.renames.old_name(&site.mention);
        match meaning {
            Meaning::Namespace {
                evidence: Evidence::IfPresent,
                holds,
            } => {
                let is_namespace = self.renames.is_namespace(name)
                    && self.find("Service", holds?.name, Some(name)).is_some();
                is_namespace.then_some(RewriteDecision::Stay)
            }
            // The cluster may have a domain of its own after `SERVICE.NAMESPACE`.
            Meaning::Nothing if self.starts_address(&site.mention) => Some(WARN),
            Meaning::Namespace { .. } | Meaning::Nothing => Some(RewriteDecision::Stay),
            Meaning::Name { kinds: [], .. } => Some(WARN),
            Meaning::Name {
                kinds,
                namespace,
                evidence,
            } => {
                let mut targets = kinds
                    .iter()
                    .filter_map(|kind| self.find(kind, name, namespace));
                Some(match (targets.any(|id| self.is_renamed(id)), evidence) {
                    (false, _) => RewriteDecision::Stay,
                    (true, Evidence::Certain) => RewriteDecision::Follow,
                    (true, Evidence::Likely) if self.renames.is_namespace(namespace?) => {
                        RewriteDecision::Follow
                    }
                    (true, _) => WARN,
                })
            }
            Meaning::Host {
                namespace,
                port,
                evidence,
            } => self.of_host(site, namespace, port, evidence),
            Meaning::HostAfterPodOf(stateful_set) => {
                self.find("StatefulSet", stateful_set, None)?;
                self.of_host(site, None, None, Evidence::Certain)
            }
            Meaning::Pod { service, namespace } => Some(self.of_pod(site, service, namespace)),
            Meaning::Naming if may_name_another(site) => Some(WARN),
            Meaning::Naming => Some(RewriteDecision::Stay),
            Meaning::Incidental => None,
        }
    }

    fn starts_address(&self, mention: &Mention<'_>) -> bool {
        let namespace = mention.next_label();
        !namespace.is_empty()
            && self.renames.is_namespace(namespace)
            && self
                .find("Service", mention.word, Some(namespace))
                .is_some_and(|id| self.is_renamed(id))
    }

    fn of_host(
        &self,
        site: &Site<'_>,
        namespace: Option<&str>,
        port: Option<&str>,
        evidence: Evidence,
    ) -> Option<RewriteDecision> {
        let name = site.mention.word;
        if evidence == Evidence::IfPresent && !self.renames.is_namespace(namespace?) {
            // It is a domain or a file, unless the Service is yet to get its namespace.
            let service = self.find("Service", name, namespace)?;
            return (self.is_renamed(service) && !is_usual_ending(namespace?)).then_some(WARN);
        }
        let Some(service) = self.find("Service", name, namespace) else {
            // Something may make a Service of that name.
            let is_in_reach = match (self.renames.same_kind_and_name(name), namespace) {
                (Some(namesakes), Some(namespace)) => namesakes.has_one_in(namespace),
                _ => true,
            };
            return Some(if is_in_reach {
                WARN
            } else {
                RewriteDecision::Stay
            });
        };
        let spec = self.renames.stream[service].root().get("spec");
        // A Service without ports, such as an ExternalName, leads to any port. But outside a URL,
        // `postgres:16` may as well be an image, or a user and a password.
        let is_in_url = ["://", "@"]
            .iter()
            .any(|end| site.mention.before.ends_with(end))
            && !site
                .mention
                .after
                .split('/')
                .next()
                .is_some_and(|authority| authority.contains('@'));
        let takes_any_port =
            !spec.get("ports").has_children() && (is_in_url || namespace.is_some());
        Some(if !self.is_renamed(service) {
            RewriteDecision::Stay
        } else if evidence == Evidence::Weak
            || port.is_some_and(|port| !takes_any_port && !has_port(spec, port))
        {
            WARN
        } else {
            self.of_certain_address(site)
        })
    }

    fn of_pod(
        &self,
        site: &Site<'_>,
        service: Option<&str>,
        namespace: Option<&str>,
    ) -> RewriteDecision {
        let stateful_set = self.find("StatefulSet", site.mention.word, namespace);
        if !stateful_set.is_some_and(|id| self.is_renamed(id)) {
            // Without a namespace the text may mean a pod anywhere.
            let is_elsewhere = stateful_set.is_none() && namespace.is_none();
            return if is_elsewhere {
                WARN
            } else {
                RewriteDecision::Stay
            };
        }
        match service.and_then(|service| self.find("Service", service, namespace)) {
            Some(_) => self.of_certain_address(site),
            None => WARN,
        }
    }

    fn of_certain_address(&self, site: &Site<'_>) -> RewriteDecision {
        if self.addresses == Addresses::Follow
            || references::is_host_field(site.identity, site.trail)
        {
            RewriteDecision::Follow
        } else {
            RewriteDecision::Unlikely
        }
    }
}

/// `port` is a number, or a URL's scheme.
fn has_port(service_spec: Value<'_>, port: &str) -> bool {
    let port = forms::default_port(port).unwrap_or(port);
    // The name of a headless Service leads straight to its pods.
    let is_headless = service_spec.get("clusterIP").raw_text() == "None";
    service_spec.get("ports").items().any(|listed| {
        listed.get("port").raw_text() == port
            || (is_headless && listed.get("targetPort").raw_text() == port)
    })
}

/// Whether a last label is far more often a file's extension or a top-level domain than a
/// namespace.
fn is_usual_ending(label: &str) -> bool {
    const LONGER: [&str; 7] = [
        "config",
        "example",
        "internal",
        "local",
        "localhost",
        "properties",
        "service",
    ];
    label.len() <= 4 || LONGER.contains(&label)
}

/// For the built-in kinds the table is complete, apart from RBAC and the settings of drivers.
fn may_name_another(site: &Site<'_>) -> bool {
    if is_built_in(site.identity) {
        matches!(
            site.trail.key(1),
            "resourceNames" | "parameters" | "volumeAttributes" | "options"
        )
    } else {
        text_fields::may_name_a_resource(site.trail)
    }
}
