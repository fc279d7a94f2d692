//! The rules of the Pod Security Standards, for one pod spec. Each rule says from which Kubernetes
//! version on it applies, as a Namespace can pin an older definition of its level.
//!
//! A value of the wrong type passes here, because validation reports it.

use krm_yaml::{Path, Segment, Value};

use crate::KubeVersion;
use crate::message::Message;
use crate::pods::{self, PodPart};
use crate::validation::Cause;

#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    Baseline,
    Restricted,
}

pub struct Violation {
    pub field: Path,
    /// `Presence` if a setting is missing, and otherwise `Value`.
    pub cause: Cause,
    /// It continues a sentence that starts with the level, and names a value that would pass.
    pub message: Message,
}

/// The capabilities that container runtimes grant by default.
const BASELINE_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// The safe sysctls, each with the minor version of Kubernetes that first allows it.
const SYSCTLS: [(&str, u16); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
    ("net.ipv4.tcp_notsent_lowat", 37),
];

/// The same for SELinux types.
const SELINUX_TYPES: [(&str, u16); 4] = [
    ("container_t", 0),
    ("container_init_t", 0),
    ("container_kvm_t", 0),
    ("container_engine_t", 31),
];

const RESTRICTED_VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

const SAFE_PROFILES: [&str; 2] = ["RuntimeDefault", "Localhost"];
const CONTEXT: &str = "securityContext";

/// `root` is the resource that holds `spec`.
pub fn violations(
    root: Value<'_>,
    spec: &PodPart<'_>,
    strictness: Strictness,
    version: KubeVersion,
) -> Vec<Violation> {
    let mut checker = PodChecker {
        spec,
        strictness,
        version,
        violations: Vec::new(),
    };
    checker.check_pod();
    checker.check_volumes();
    checker.check_security_context(spec);
    let containers = pods::containers(spec);
    for container in &containers {
        checker.check_container(container);
        checker.check_security_context(container);
        checker.check_capabilities(container);
    }
    checker.check_inherited_settings(&containers);
    if spec.path.last().and_then(Segment::key) == Some("spec") {
        let path = spec.path.parent();
        let value = root.at(&path);
        checker.check_annotations(&PodPart { path, value });
    }
    checker.violations
}

/// The value at a path of keys below `part`.
fn at<'a>(part: &PodPart<'a>, keys: &[&str]) -> Value<'a> {
    keys.iter().fold(part.value, |value, key| value.get(key))
}

fn path(part: &PodPart<'_>, keys: &[&'static str]) -> Path {
    part.path.concat(&Path::of(keys))
}

struct PodChecker<'a> {
    spec: &'a PodPart<'a>,
    strictness: Strictness,
    version: KubeVersion,
    violations: Vec<Violation>,
}

impl PodChecker<'_> {
    fn is_since(&self, minor: u16) -> bool {
        self.version >= KubeVersion::v1(minor)
    }

    fn is_restricted_since(&self, minor: u16) -> bool {
        self.strictness == Strictness::Restricted && self.is_since(minor)
    }

    /// Whether a `restricted` rule about a Linux setting applies. Windows pods cannot meet those.
    fn has_linux_rule_since(&self, minor: u16) -> bool {
        let is_windows = at(self.spec, &["os", "name"]).raw_text() == "windows";
        self.is_restricted_since(minor) && !(is_windows && self.is_since(25))
    }

    /// Root in a user namespace is not root on the host, so some rules do not apply there.
    fn has_user_namespace(&self) -> bool {
        self.is_since(35) && self.spec.value.get("hostUsers").as_bool() == Some(false)
    }

    fn allowed_names(&self, table: &[(&'static str, u16)]) -> Vec<&'static str> {
        let allowed = table.iter().filter(|(_, minor)| self.is_since(*minor));
        allowed.map(|(name, _)| *name).collect()
    }

    fn report(&mut self, field: Path, cause: Cause, message: impl Into<Message>) {
        self.violations.push(Violation {
            field,
            cause,
            message: message.into(),
        });
    }

    fn forbid(&mut self, field: Path, value: Value<'_>, advice: &str) {
        let message = Message::from("forbids `").value(value.raw_text());
        self.report(field, Cause::Value, message.words("`; ").words(advice));
    }

    fn forbid_true(&mut self, part: &PodPart<'_>, keys: &[&'static str]) {
        if at(part, keys).as_bool() == Some(true) {
            self.forbid(path(part, keys), at(part, keys), "set it to false");
        }
    }

    /// Forbids any text at `keys` but an empty one and those that are `allowed`.
    fn allow_only(&mut self, part: &PodPart<'_>, keys: &[&'static str], allowed: &[&str]) {
        let value = at(part, keys);
        if !value.raw_text().is_empty() && !allowed.contains(&value.raw_text()) {
            self.forbid(path(part, keys), value, &advice_to_use(allowed));
        }
    }

    fn check_pod(&mut self) {
        let spec = self.spec;
        for key in ["hostNetwork", "hostPID", "hostIPC"] {
            self.forbid_true(spec, &[key]);
        }
        for (index, value) in at(spec, &[CONTEXT, "sysctls"]).items().enumerate() {
            let path = path(spec, &[CONTEXT, "sysctls"]).join(index);
            self.allow_only(
                &PodPart { path, value },
                &["name"],
                &self.allowed_names(&SYSCTLS),
            );
        }
    }

    fn check_volumes(&mut self) {
        for (index, volume) in self.spec.value.get("volumes").items().enumerate() {
            let sources = volume.entries().filter(|(_, source)| source.is_map());
            for (kind, _) in sources {
                let allowed: &[&str] = match self.strictness {
                    Strictness::Baseline if kind == "hostPath" => {
                        &["emptyDir", "persistentVolumeClaim"]
                    }
                    Strictness::Restricted if !RESTRICTED_VOLUMES.contains(&kind) => {
                        &RESTRICTED_VOLUMES
                    }
                    _ => continue,
                };
                let field = path(self.spec, &["volumes"]).join(index);
                let message = format!("forbids this kind of volume; {}", advice_to_use(allowed));
                self.report(field.join(kind.to_owned()), Cause::Value, message);
            }
        }
    }

    /// The settings that a pod and a container both have.
    fn check_security_context(&mut self, part: &PodPart<'_>) {
        if !part.value.get(CONTEXT).has_children() {
            return;
        }
        self.forbid_true(part, &[CONTEXT, "windowsOptions", "hostProcess"]);
        self.allow_only(part, &[CONTEXT, "appArmorProfile", "type"], &SAFE_PROFILES);
        let types = self.allowed_names(&SELINUX_TYPES);
        self.allow_only(part, &[CONTEXT, "seLinuxOptions", "type"], &types);
        self.allow_only(part, &[CONTEXT, "seLinuxOptions", "user"], &[]);
        self.allow_only(part, &[CONTEXT, "seLinuxOptions", "role"], &[]);
        // The `restricted` rule replaces the `baseline` one, even where it exempts the pod.
        if self.has_linux_rule_since(19) || (self.is_since(19) && !self.is_restricted_since(19)) {
            self.allow_only(part, &[CONTEXT, "seccompProfile", "type"], &SAFE_PROFILES);
        }
        if self.has_user_namespace() {
            return;
        }
        let (non_root, user) = ([CONTEXT, "runAsNonRoot"], [CONTEXT, "runAsUser"]);
        if self.is_restricted_since(0) && at(part, &non_root).as_bool() == Some(false) {
            self.forbid(path(part, &non_root), at(part, &non_root), "set it to true");
        }
        if self.is_restricted_since(23) && integer(at(part, &user)) == Some(0) {
            self.forbid(
                path(part, &user),
                at(part, &user),
                "use another user, such as 65534",
            );
        }
    }

    fn check_container(&mut self, container: &PodPart<'_>) {
        self.forbid_true(container, &[CONTEXT, "privileged"]);
        if self.strictness == Strictness::Restricted || !self.has_user_namespace() {
            self.allow_only(container, &[CONTEXT, "procMount"], &["Default"]);
        }
        for (index, port) in container.value.get("ports").items().enumerate() {
            if integer(port.get("hostPort")).is_some_and(|number| number != 0) {
                let field = path(container, &["ports"]).join(index).join("hostPort");
                self.forbid(field, port.get("hostPort"), "remove it, and use a Service");
            }
        }
        if self.is_since(34) {
            for action in ["httpGet", "tcpSocket"] {
                for probe in ["livenessProbe", "readinessProbe", "startupProbe"] {
                    self.allow_only(container, &[probe, action, "host"], &[]);
                }
                for hook in ["postStart", "preStop"] {
                    self.allow_only(container, &["lifecycle", hook, action, "host"], &[]);
                }
            }
        }
        if self.has_linux_rule_since(8) {
            let escalation = [CONTEXT, "allowPrivilegeEscalation"];
            self.forbid_true(container, &escalation);
            if at(container, &escalation).is_unset() {
                self.report(
                    path(container, &escalation),
                    Cause::Presence,
                    "needs this to be false",
                );
            }
        }
    }

    fn check_capabilities(&mut self, container: &PodPart<'_>) {
        let [add, drop] = ["add", "drop"].map(|list| [CONTEXT, "capabilities", list]);
        let allowed: &[&str] = if self.has_linux_rule_since(22) {
            let mut dropped = at(container, &drop).items();
            if !dropped.any(|capability| capability.raw_text() == "ALL") {
                self.report(
                    path(container, &drop),
                    Cause::Presence,
                    "needs this to be [ALL]",
                );
            }
            &["NET_BIND_SERVICE"]
        } else if self.is_restricted_since(22) {
            return;
        } else {
            &BASELINE_CAPABILITIES
        };
        for (index, capability) in at(container, &add).items().enumerate() {
            if !allowed.contains(&capability.raw_text()) {
                let advice = format!("add only {}", allowed.join(", "));
                self.forbid(path(container, &add).join(index), capability, &advice);
            }
        }
    }

    /// The settings that either the pod or each of its containers must have.
    fn check_inherited_settings(&mut self, containers: &[PodPart<'_>]) {
        let mut required: Vec<(&[&'static str], &str)> = Vec::new();
        if self.is_restricted_since(0) && !self.has_user_namespace() {
            required.push((&[CONTEXT, "runAsNonRoot"], "true"));
        }
        if self.has_linux_rule_since(19) {
            required.push((
                &[CONTEXT, "seccompProfile", "type"],
                "RuntimeDefault or Localhost",
            ));
        }
        for (keys, value) in required {
            let lacks_it = |part: &PodPart<'_>| at(part, keys).is_unset();
            if lacks_it(self.spec) && containers.iter().any(lacks_it) {
                let message = format!("needs this to be {value}, here or in every container");
                self.report(path(self.spec, keys), Cause::Presence, message);
            }
        }
    }

    /// AppArmor and seccomp profiles were annotations before they were fields. `pod` is the Pod or
    /// the pod template.
    fn check_annotations(&mut self, pod: &PodPart<'_>) {
        let annotations = ["metadata", "annotations"];
        for (key, value) in at(pod, &annotations).entries() {
            let is_seccomp = key == pods::SECCOMP_OF_POD || key.starts_with(pods::SECCOMP_PREFIX);
            let also_allowed = if key.starts_with(pods::APP_ARMOR_PREFIX) {
                ""
            } else if is_seccomp && !self.is_since(19) {
                "docker/default"
            } else {
                continue;
            };
            let profile = value.raw_text();
            if !["runtime/default", also_allowed].contains(&profile)
                && !profile.starts_with("localhost/")
            {
                let field = path(pod, &annotations).join(key.to_owned());
                self.forbid(field, value, "use runtime/default or localhost/NAME");
            }
        }
    }
}

fn integer(value: Value<'_>) -> Option<i64> {
    value.as_number()?.as_i64()
}

fn advice_to_use(allowed: &[&str]) -> String {
    match allowed {
        [] => "remove it".to_owned(),
        [only] => format!("use {only}"),
        [others @ .., last] => format!("use {} or {last}", others.join(", ")),
    }
}
