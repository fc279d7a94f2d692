//! The API server's rules that compare different parts of a pod spec. For example, each of a
//! container's `volumeMounts` must name one of the pod's `volumes`.
//!
//! `by_type.rs` registers the rules for their API types, and `workloads.rs` calls [`check_mounts`]
//! for pod templates. The rules on single fields are in `tables/pods.txt`.

use foldhash::HashSet;
use indexmap::IndexMap;
use krm_yaml::Value;
use krm_yaml::wording::suggestion;

use super::checks::check_unique;
use crate::KubeVersion;
use crate::validation::cursor::{Cursor, repeats};

/// How many names a "did you mean" hint considers. Without a limit, a pod with very many misspelt
/// names would take quadratic time.
pub const MAX_SUGGESTION_CANDIDATES: usize = 100;

/// The `containers` and `initContainers` of a pod spec.
pub fn all_containers(spec: Cursor<'_>) -> impl Iterator<Item = Cursor<'_>> {
    spec.get("containers")
        .items()
        .chain(spec.get("initContainers").items())
}

/// Checks the mounts of a Pod, and the rules that apply to a Pod but not to a pod template.
pub fn check_pod(pod: Cursor<'_>) {
    let spec = pod.get("spec");
    if spec.is_unchanged() {
        return;
    }
    check_mounts(spec, Value::MISSING);
    // With `hostNetwork`, each `containerPort` of a Pod also becomes its `hostPort`, and so must be
    // unique. A template does not get this default.
    if spec.get("hostNetwork").is_true() {
        check_unique_on_host(container_ports(spec), "containerPort");
    }
    // The API server accepts white space around an `image` in a template, but not in a Pod.
    for image in all_containers(spec).map(|container| container.get("image")) {
        if image.string().trim() != image.string() {
            image.invalid("has white space around it");
        }
    }
}

/// Checks the mounts in a resource of the kind PodTemplate.
pub fn check_pod_template(resource: Cursor<'_>) {
    check_mounts(resource.get("template").get("spec"), Value::MISSING);
}

/// Whether a PersistentVolumeClaim backs a volume. Only then can it be used in `volumeDevices`.
#[derive(PartialEq)]
enum VolumeOrigin {
    Claim,
    Other,
}

impl VolumeOrigin {
    fn of(volume: Value<'_>) -> Self {
        if volume.get("persistentVolumeClaim").is_map() || volume.get("ephemeral").is_map() {
            Self::Claim
        } else {
            Self::Other
        }
    }
}

/// Refuses `volumeMounts` and `volumeDevices` that name no volume of the pod, and a device whose
/// volume is not a claim.
///
/// `claim_templates` is a StatefulSet's `volumeClaimTemplates`, which count as volumes; it is
/// missing for other kinds. They are outside the pod spec, so this cannot be a rule of `PodSpec`.
pub fn check_mounts(spec: Cursor<'_>, claim_templates: Value<'_>) {
    let mut volumes = IndexMap::new();
    for volume in spec.value.get("volumes").items() {
        volumes.insert(volume.get("name").raw_text(), VolumeOrigin::of(volume));
    }
    for template in claim_templates.items() {
        volumes.insert(
            template.get("metadata").get("name").raw_text(),
            VolumeOrigin::Claim,
        );
    }
    let check_is_volume = |name: Cursor<'_>| {
        if name.is_given() && !volumes.contains_key(name.string()) {
            let hint = suggestion(
                name.string(),
                volumes.keys().take(MAX_SUGGESTION_CANDIDATES),
            );
            name.invalid(&format!("is not a volume of the pod; {hint}"));
        }
    };
    for container in all_containers(spec) {
        for mount in container.get("volumeMounts").items() {
            check_is_volume(mount.get("name"));
        }
        for device in container.get("volumeDevices").items() {
            let name = device.get("name");
            check_is_volume(name);
            if volumes.get(name.string()) == Some(&VolumeOrigin::Other) {
                name.invalid("is not a `persistentVolumeClaim` or `ephemeral` volume, so it cannot be a device");
            }
        }
    }
}

/// Runs the rules that apply to every pod spec, in a Pod or in a template.
pub fn check_spec(spec: Cursor<'_>) {
    check_unique(all_containers(spec).map(|container| container.get("name")));
    check_host_ports(spec);
    check_sysctls(spec);
    check_claims(spec);
    check_sleeps(spec);
    for container in spec.get("initContainers").items() {
        check_init_container(container);
    }
    check_spread_constraints(spec);
}

/// Refuses a sysctl of a Linux namespace that the pod shares with its node: `net.*` with
/// `hostNetwork`, and the IPC ones with `hostIPC`.
fn check_sysctls(spec: Cursor<'_>) {
    const IPC_SYSCTLS: [&str; 10] = [
        "kernel.sem",
        "kernel.shm",
        "kernel.shmall",
        "kernel.shmmax",
        "kernel.shmmni",
        "kernel.shm_rmid_forced",
        "kernel.msg",
        "kernel.msgmax",
        "kernel.msgmnb",
        "kernel.msgmni",
    ];
    // Before Kubernetes 1.29, the API server left this check to the kubelet.
    if spec.version() < KubeVersion::v1(29) {
        return;
    }
    for sysctl in spec.get("securityContext").get("sysctls").items() {
        let name = sysctl.get("name");
        let dotted = name.string().replace('/', ".");
        let host_field = if dotted.starts_with("net.") {
            "hostNetwork"
        } else if dotted.starts_with("fs.mqueue.") || IPC_SYSCTLS.contains(&dotted.as_str()) {
            "hostIPC"
        } else {
            continue;
        };
        if spec.get(host_field).is_true() {
            name.invalid(&format!(
                "may not be set when `{host_field}` is true, as it would change the node"
            ));
        }
    }
}

/// Refuses a `lifecycle` hook whose `sleep.seconds` exceeds `terminationGracePeriodSeconds`.
fn check_sleeps(spec: Cursor<'_>) {
    const DEFAULT_GRACE_PERIOD: i64 = 30;
    let grace_period = spec.get("terminationGracePeriodSeconds").integer();
    let longest = grace_period.unwrap_or(DEFAULT_GRACE_PERIOD).max(1);
    for container in all_containers(spec) {
        for (_, hook) in container.get("lifecycle").entries() {
            let seconds = hook.get("sleep").get("seconds");
            if seconds.integer() > Some(longest) {
                seconds.invalid("is longer than the pod's `terminationGracePeriodSeconds`");
            }
        }
    }
}

/// Refuses two `topologySpreadConstraints` with the same `topologyKey` and `whenUnsatisfiable`.
fn check_spread_constraints(spec: Cursor<'_>) {
    let constraints = spec.get("topologySpreadConstraints").items();
    let keyed = constraints.map(|constraint| {
        let key = constraint.get("topologyKey");
        let action = constraint.get("whenUnsatisfiable").string();
        ((key.string(), action), key)
    });
    for key in repeats(keyed) {
        key.invalid("is used twice with the same `whenUnsatisfiable`");
    }
}

/// Refuses probes and `lifecycle` on an init container that is not a sidecar
/// (`restartPolicy: Always`).
fn check_init_container(container: Cursor<'_>) {
    if container.get("restartPolicy").string() == "Always" {
        return;
    }
    for key in [
        "lifecycle",
        "livenessProbe",
        "readinessProbe",
        "startupProbe",
    ] {
        // The API server drops a `lifecycle.stopSignal` if its feature gate is off.
        if !container.get(key).is_unset() && !container.get(key).get("stopSignal").exists() {
            container
                .get(key)
                .refuse("an init container can have this only with `restartPolicy: Always`");
        }
    }
}

/// The `ports` of all `containers`, without those of `initContainers`.
fn container_ports(spec: Cursor<'_>) -> impl Iterator<Item = Cursor<'_>> {
    let containers = spec.get("containers").items();
    containers.flat_map(|container| container.get("ports").items())
}

/// Refuses two ports that take the same port of the node, with the same `hostIP` and `protocol`.
/// `key` is the field that holds the node's port: `hostPort` or `containerPort`.
fn check_unique_on_host<'a>(ports: impl Iterator<Item = Cursor<'a>>, key: &'a str) {
    let keyed = ports.filter_map(|port| {
        let number = port.get(key);
        let taken = number.integer().filter(|number| *number != 0)?;
        Some((
            (port.get("hostIP").string(), taken, protocol_of(port)),
            number,
        ))
    });
    for number in repeats(keyed) {
        number.invalid("is used twice in this pod");
    }
}

/// Refuses a `hostPort` that is used twice, or that differs from `containerPort` with
/// `hostNetwork`.
fn check_host_ports(spec: Cursor<'_>) {
    check_unique_on_host(container_ports(spec), "hostPort");
    // Init containers run one after the other, so a port need only be unique within each.
    for container in spec.get("initContainers").items() {
        check_unique_on_host(container.get("ports").items(), "hostPort");
    }
    if spec.get("hostNetwork").is_true() {
        for port in container_ports(spec) {
            let on_host = port.get("hostPort").integer().filter(|number| *number != 0);
            if on_host.is_some() && on_host != port.get("containerPort").integer() {
                port.get("hostPort")
                    .invalid("must equal `containerPort` when `hostNetwork` is true");
            }
        }
    }
}

/// The `protocol` of a container's or a Service's port, which defaults to TCP.
pub fn protocol_of(port: Cursor<'_>) -> &str {
    match port.get("protocol").string() {
        "" => "TCP",
        protocol => protocol,
    }
}

/// Refuses a name in a container's `resources.claims` that is not in the pod's `resourceClaims`.
fn check_claims(spec: Cursor<'_>) {
    let declared = spec.value.get("resourceClaims").items();
    let declared: HashSet<_> = declared.map(|claim| claim.get("name").raw_text()).collect();
    for container in all_containers(spec) {
        for name in container
            .get("resources")
            .get("claims")
            .items()
            .map(|claim| claim.get("name"))
        {
            if !declared.contains(name.string()) {
                name.invalid("is not among the pod's `resourceClaims`");
            }
        }
    }
}

/// Refuses a `projected` volume in which two `items` have the same `path`.
pub fn check_projected_volume(volume: Cursor<'_>) {
    let mut paths = Vec::new();
    for source in volume.get("sources").items() {
        for kind in ["configMap", "secret", "downwardAPI"] {
            paths.extend(
                source
                    .get(kind)
                    .get("items")
                    .items()
                    .map(|item| item.get("path")),
            );
        }
    }
    check_unique(paths.into_iter());
}
