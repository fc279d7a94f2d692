//! The rules of pods that compare their containers, volumes and settings.

use foldhash::HashSet;
use indexmap::IndexMap;
use krm_yaml::Value;
use krm_yaml::wording::suggestion;

use super::checks::unique;
use crate::KubeVersion;
use crate::validation::cursor::{Cursor, repeats};

/// A misspelt name is compared with only so many, as each may be misspelt.
pub const MOST_SUGGESTED: usize = 100;

pub fn all_containers(spec: Cursor<'_>) -> impl Iterator<Item = Cursor<'_>> {
    spec.get("containers")
        .items()
        .chain(spec.get("initContainers").items())
}

pub fn pod(pod: Cursor<'_>) {
    let spec = pod.get("spec");
    if spec.is_unchanged() {
        return;
    }
    check_mounts(spec, Value::MISSING);
    // In a Pod, though not in a template, each port then gets a `hostPort`.
    if spec.get("hostNetwork").is_true() {
        check_unique_on_host(container_ports(spec), "containerPort");
    }
    // A template may have it, but no pod can be made from that.
    for image in all_containers(spec).map(|container| container.get("image")) {
        if image.string().trim() != image.string() {
            image.invalid("has white space around it");
        }
    }
}

pub fn template_resource(resource: Cursor<'_>) {
    check_mounts(resource.get("template").get("spec"), Value::MISSING);
}

/// Where a volume comes from.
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

/// `claim_templates` are a StatefulSet's, which count as volumes.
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
            let hint = suggestion(name.string(), volumes.keys().take(MOST_SUGGESTED));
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
                name.invalid("is not a claim, and only a claim can be a device");
            }
        }
    }
}

pub fn spec(spec: Cursor<'_>) {
    unique(all_containers(spec).map(|container| container.get("name")));
    check_host_ports(spec);
    check_sysctls(spec);
    check_claims(spec);
    check_sleeps(spec);
    for container in spec.get("initContainers").items() {
        check_init_container(container);
    }
    check_spread_constraints(spec);
}

/// A pod may not set a sysctl of a Linux namespace that it shares with its node.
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
    // Earlier servers left this to the kubelet.
    if spec.version() < KubeVersion::v1(29) {
        return;
    }
    for sysctl in spec.get("securityContext").get("sysctls").items() {
        let name = sysctl.get("name");
        let dotted = name.string().replace('/', ".");
        let switch = if dotted.starts_with("net.") {
            "hostNetwork"
        } else if dotted.starts_with("fs.mqueue.") || IPC_SYSCTLS.contains(&dotted.as_str()) {
            "hostIPC"
        } else {
            continue;
        };
        if spec.get(switch).is_true() {
            name.invalid(&format!(
                "may not be set when `{switch}` is true, as it would change the node"
            ));
        }
    }
}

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
        // The server drops a `stopSignal` that it has no feature for.
        if !container.get(key).is_unset() && !container.get(key).get("stopSignal").exists() {
            container
                .get(key)
                .refuse("an init container can have this only with `restartPolicy: Always`");
        }
    }
}

fn container_ports(spec: Cursor<'_>) -> impl Iterator<Item = Cursor<'_>> {
    let containers = spec.get("containers").items();
    containers.flat_map(|container| container.get("ports").items())
}

/// `key` is the field of a port that says which port of the node it takes.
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

fn check_host_ports(spec: Cursor<'_>) {
    check_unique_on_host(container_ports(spec), "hostPort");
    // Init containers run one after the other.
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

pub fn protocol_of(port: Cursor<'_>) -> &str {
    match port.get("protocol").string() {
        "" => "TCP",
        protocol => protocol,
    }
}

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

pub fn projected_volume(volume: Cursor<'_>) {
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
    unique(paths.into_iter());
}
