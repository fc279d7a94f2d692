//! The rules of a container that compare its fields.

use foldhash::HashSet;

use super::checks::unique;
use crate::quantity::Quantity;
use crate::validation::cursor::Cursor;

pub fn container(container: Cursor<'_>) {
    let (mounts, devices) = (
        container.get("volumeMounts"),
        container.get("volumeDevices"),
    );
    let mount_paths = mounts.items().map(|mount| mount.get("mountPath"));
    unique(mount_paths.chain(devices.items().map(|device| device.get("devicePath"))));

    let device_names: HashSet<_> = devices
        .items()
        .map(|device| device.get("name").string())
        .collect();
    for name in mounts.items().map(|mount| mount.get("name")) {
        if device_names.contains(name.string()) {
            name.invalid("is also under `volumeDevices`");
        }
    }

    let security = container.get("securityContext");
    let is_privileged = security.get("privileged").is_true();
    for propagation in mounts.items().map(|mount| mount.get("mountPropagation")) {
        if propagation.string() == "Bidirectional" && !is_privileged {
            propagation.invalid("needs a privileged container");
        }
    }
    let escalation = security.get("allowPrivilegeEscalation");
    let mut added = security.get("capabilities").get("add").items();
    if escalation.as_bool() == Some(false)
        && (is_privileged || added.any(|name| name.string() == "CAP_SYS_ADMIN"))
    {
        escalation.invalid("contradicts `privileged`, or the capability CAP_SYS_ADMIN");
    }
}

pub fn resource_field(selector: Cursor<'_>) {
    const FOR_CPU: &[&str] = &["1", "1m"];
    const FOR_BYTES: &[&str] = &[
        "1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei",
    ];
    let (resource, divisor) = (selector.get("resource"), selector.get("divisor"));
    let divisors = match resource.string().split_once('.') {
        Some(("limits" | "requests", "cpu")) => FOR_CPU,
        Some(("limits" | "requests", "memory" | "ephemeral-storage")) => FOR_BYTES,
        Some(("limits" | "requests", name)) if name.starts_with("hugepages-") => FOR_BYTES,
        _ => {
            return resource
                .invalid("is not allowed; write it like `limits.cpu` or `requests.memory`");
        }
    };
    if let Some(given) = Quantity::of(divisor.value)
        && given != Quantity::ZERO
        && !divisors
            .iter()
            .any(|allowed| Quantity::parse(allowed) == Some(given))
    {
        divisor.invalid(&format!(
            "is not allowed; expected one of: {}",
            divisors.join(", ")
        ));
    }
}
