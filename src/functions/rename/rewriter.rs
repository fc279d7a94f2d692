//! Decides, for the `rename` step, whether an old name in a string is a reference.
//!
//! When the Service `db` is renamed, the `db` in `postgres://db:5432` is updated, the label
//! `app: db` is left alone, and a mention that cannot be explained gets a warning. Fields that are
//! meant for a name have already been handled by `fields.rs`. For other text, the decision rests on
//! the patterns in `krm_kube::forms`, and on whether the resource referred to is renamed.

use foldhash::HashMap;
use krm_kube::forms::{self, Evidence, Meaning, Site};
use krm_kube::mentions::Mention;
use krm_kube::text_fields::Texts;
use krm_kube::{is_built_in, references, text_fields};
use krm_yaml::{Path, Value};

use super::fields::FieldStatus;
use super::renames::{Renames, as_variable};
use crate::functions::shared::reference_updater::{
    MentionAction, MentionRules, MovedHost, Uncertainty,
};
use crate::stream::{Resource, ResourceId, TargetQuery};

const WARN: MentionAction = MentionAction::Warn(Uncertainty::Reference);

/// The step's `addresses` option: what to do with text that is certainly the address of a renamed
/// Service or pod.
#[derive(Clone, Copy, PartialEq)]
pub enum Addresses {
    Update,
    Leave,
}

/// The `rename` step's rules for the mentions in one resource.
pub struct NameRewriter<'a, 's> {
    pub renames: &'a Renames<'s>,
    pub id: ResourceId,
    pub resource: &'a Resource,
    pub addresses: Addresses,
    /// What `fields.rs` found out about this resource's reference fields. It overrides the
    /// patterns.
    pub fields: HashMap<Path, FieldStatus>,
}

impl MentionRules for NameRewriter<'_, '_> {
    const NOUN: &'static str = "name";

    fn texts(&self) -> Texts<'_> {
        Texts::All
    }

    fn mentions<'t>(&self, text: &'t str) -> Vec<Mention<'t>> {
        self.renames.mentions(text)
    }

    fn decide(&self, site: &Site<'_>, _: &str) -> MentionAction {
        let is_own_name = site.trail.crumbs().len() == 2 && site.trail.key(1) == "metadata";
        // A resource's own name is not a reference. The exception is a custom resource that is not
        // itself renamed: a few, such as Linkerd's ServiceProfile, are named after an address.
        if is_own_name && (is_built_in(site.identity) || self.renames.new_name(self.id).is_some()) {
            return MentionAction::Leave;
        }
        match self.fields.get(&site.trail.path()) {
            Some(FieldStatus::Handled) => MentionAction::Leave,
            Some(FieldStatus::Uncertain) => WARN,
            None => forms::meanings(site)
                .find_map(|meaning| self.action_for_meaning(meaning, site))
                .unwrap_or(WARN),
        }
    }

    /// The new name, in upper case within a variable's name.
    fn replacement_for(&self, site: &Site<'_>) -> Option<String> {
        let old = self.renames.old_name(&site.mention);
        let new = self.renames.shared_new_name(old).or_else(|| {
            forms::meanings(site).find_map(|meaning| self.new_name_of_target(meaning, old))
        })?;
        Some(if site.mention.after.starts_with('_') {
            as_variable(new)
        } else {
            new.to_owned()
        })
    }

    fn moved_host(&self, host: &str) -> Option<MovedHost> {
        let mut labels: Vec<_> = host.split('.').collect();
        let end = labels.iter().take_while(|&&label| label != "svc").count();
        // Find the Service in `SERVICE`, `[POD.]SERVICE.NAMESPACE.svc...` or `SERVICE.NAMESPACE`.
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
    /// Finds a resource in the stream. `namespace` defaults to that of the resource being searched.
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

    /// Returns the new name of the resource that a mention of `name` stands for with this meaning.
    fn new_name_of_target(&self, meaning: Meaning<'_>, name: &str) -> Option<&str> {
        let (kinds, namespace): (&[&str], _) = match meaning {
            Meaning::Name {
                kinds, namespace, ..
            } => (kinds, namespace),
            Meaning::Host { namespace, .. } => (&["Service"], namespace),
            Meaning::HostAfterPodOf(_) => (&["Service"], None),
            Meaning::Pod { namespace, .. } => (&["StatefulSet"], namespace),
            _ => return None,
        };
        let new_name = |kind: &&str| self.renames.new_name(self.find(kind, name, namespace)?);
        kinds.iter().find_map(new_name)
    }

    /// Chooses the action for one possible meaning of a mention. Returns `None` if that meaning
    /// does not decide it, so that the next one is tried.
    fn action_for_meaning(&self, meaning: Meaning<'_>, site: &Site<'_>) -> Option<MentionAction> {
        let name = self.renames.old_name(&site.mention);
        match meaning {
            Meaning::Namespace {
                evidence: Evidence::IfPresent,
                holds,
            } => {
                let is_namespace = self.renames.is_namespace(name)
                    && self.find("Service", holds?.name, Some(name)).is_some();
                is_namespace.then_some(MentionAction::Leave)
            }
            // This looks like an unrelated domain, but may be `SERVICE.NAMESPACE` followed by a
            // custom cluster domain.
            Meaning::Nothing if self.starts_address(&site.mention) => Some(WARN),
            Meaning::Namespace { .. } | Meaning::Nothing => Some(MentionAction::Leave),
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
                    (false, _) => MentionAction::Leave,
                    (true, Evidence::Certain) => MentionAction::Update,
                    (true, Evidence::Likely) if self.renames.is_namespace(namespace?) => {
                        MentionAction::Update
                    }
                    (true, _) => WARN,
                })
            }
            Meaning::Host {
                namespace,
                port,
                evidence,
            } => self.action_for_host(site, namespace, port, evidence),
            Meaning::HostAfterPodOf(stateful_set) => {
                self.find("StatefulSet", stateful_set, None)?;
                self.action_for_host(site, None, None, Evidence::Certain)
            }
            Meaning::Pod { service, namespace } => {
                Some(self.action_for_pod(site, service, namespace))
            }
            Meaning::Naming if may_name_other_resource(site) => Some(WARN),
            Meaning::Naming => Some(MentionAction::Leave),
            Meaning::Incidental => None,
        }
    }

    /// Whether the mention starts `SERVICE.NAMESPACE` for a renamed Service.
    fn starts_address(&self, mention: &Mention<'_>) -> bool {
        let namespace = mention.next_label();
        !namespace.is_empty()
            && self.renames.is_namespace(namespace)
            && self
                .find("Service", mention.word, Some(namespace))
                .is_some_and(|id| self.is_renamed(id))
    }

    /// Chooses the action for a mention in the position of a host, as in `db:5432` or `db.shop`. It
    /// is updated only if it names a renamed Service, and any `port` is one that the Service
    /// accepts.
    fn action_for_host(
        &self,
        site: &Site<'_>,
        namespace: Option<&str>,
        port: Option<&str>,
        evidence: Evidence,
    ) -> Option<MentionAction> {
        let name = site.mention.word;
        if evidence == Evidence::IfPresent && !self.renames.is_namespace(namespace?) {
            // The second label is not a known namespace, so this is a domain or a file name, unless
            // the Service has not been given its namespace yet.
            let service = self.find("Service", name, namespace)?;
            return (self.is_renamed(service) && !is_extension_or_tld(namespace?)).then_some(WARN);
        }
        let Some(service) = self.find("Service", name, namespace) else {
            // There is no such Service in the stream, but a controller may create one that is named
            // after a renamed resource.
            let may_be_created = match (self.renames.with_old_name(name), namespace) {
                (Some(renamed), Some(namespace)) => renamed.has_one_in(namespace),
                _ => true,
            };
            return Some(if may_be_created {
                WARN
            } else {
                MentionAction::Leave
            });
        };
        let spec = self.renames.stream[service].root().get("spec");
        // A Service without ports, such as an ExternalName, accepts any port. Rely on that only in
        // a URL or with a namespace, since `postgres:16` could be an image, or a user and password.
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
            MentionAction::Leave
        } else if evidence == Evidence::Weak
            || port.is_some_and(|port| !takes_any_port && !has_port(spec, port))
        {
            WARN
        } else {
            self.action_for_address(site)
        })
    }

    /// Chooses the action for the StatefulSet's name in a pod name such as `db-0`. It is updated
    /// only in an address with a known Service, such as `db-0.db`.
    fn action_for_pod(
        &self,
        site: &Site<'_>,
        service: Option<&str>,
        namespace: Option<&str>,
    ) -> MentionAction {
        let stateful_set = self.find("StatefulSet", site.mention.word, namespace);
        if !stateful_set.is_some_and(|id| self.is_renamed(id)) {
            // Without a namespace, the text may mean a pod of a StatefulSet in another one.
            let is_elsewhere = stateful_set.is_none() && namespace.is_none();
            return if is_elsewhere {
                WARN
            } else {
                MentionAction::Leave
            };
        }
        match service.and_then(|service| self.find("Service", service, namespace)) {
            Some(_) => self.action_for_address(site),
            None => WARN,
        }
    }

    /// Chooses the action for a certain address. Under `addresses: false` it is updated only in a
    /// field that is meant for a host.
    fn action_for_address(&self, site: &Site<'_>) -> MentionAction {
        if self.addresses == Addresses::Update
            || references::is_host_field(site.identity, site.trail)
        {
            MentionAction::Update
        } else {
            MentionAction::Unlikely
        }
    }
}

/// Whether a Service accepts `port`, which is a number or a URL scheme that implies one.
fn has_port(service_spec: Value<'_>, port: &str) -> bool {
    let port = forms::default_port(port).unwrap_or(port);
    // A headless Service's name resolves directly to its pods, so their `targetPort` works too.
    let is_headless = service_spec.get("clusterIP").raw_text() == "None";
    service_spec.get("ports").items().any(|listed| {
        listed.get("port").raw_text() == port
            || (is_headless && listed.get("targetPort").raw_text() == port)
    })
}

/// Whether the last label of a dotted name, such as `yaml` or `com`, is far more likely to be a
/// file extension or a top-level domain than a namespace.
fn is_extension_or_tld(label: &str) -> bool {
    const LONG_ENDINGS: [&str; 7] = [
        "config",
        "example",
        "internal",
        "local",
        "localhost",
        "properties",
        "service",
    ];
    label.len() <= 4 || LONG_ENDINGS.contains(&label)
}

/// Whether a name-like field may refer to another resource. For built-in kinds the table of
/// references is complete, apart from RBAC `resourceNames` and the settings of drivers.
fn may_name_other_resource(site: &Site<'_>) -> bool {
    if is_built_in(site.identity) {
        matches!(
            site.trail.key(1),
            "resourceNames" | "parameters" | "volumeAttributes" | "options"
        )
    } else {
        text_fields::may_name_a_resource(site.trail)
    }
}
