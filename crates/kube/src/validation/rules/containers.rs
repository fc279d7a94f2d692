//! The API server's rules that compare several fields of one container. `by_type.rs` registers each
//! function for its API type.
//!
//! The rules on single fields are in `tables/containers.txt`. Those that need the rest of the pod,
//! such as matching `volumeMounts` with `volumes`, are in `pods.rs`.

use foldhash::HashSet;

use super::checks::check_unique;
use crate::quantity::Quantity;
use crate::validation::cursor::Cursor;

/// Checks a container's `volumeMounts`, `volumeDevices` and `securityContext` against each other.
pub fn check_container(container: Cursor<'_>) {
    let (mounts, devices) = (
        container.get("volumeMounts"),
        container.get("volumeDevices"),
    );
    // No `mountPath` or `devicePath` may be used twice.
    let mount_paths = mounts.items().map(|mount| mount.get("mountPath"));
    check_unique(mount_paths.chain(devices.items().map(|device| device.get("devicePath"))));

    // A volume cannot be both mounted and used as a block device.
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

/// Checks a `resourceFieldRef`: `resource` must name a request or limit, such as `limits.cpu`, and
/// `divisor` must be a unit that suits it.
pub fn check_resource_field_ref(selector: Cursor<'_>) {
    const CPU_DIVISORS: &[&str] = &["1", "1m"];
    const BYTE_DIVISORS: &[&str] = &[
        "1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei",
    ];
    let (resource, divisor) = (selector.get("resource"), selector.get("divisor"));
    let divisors = match resource.string().split_once('.') {
        Some(("limits" | "requests", "cpu")) => CPU_DIVISORS,
        Some(("limits" | "requests", "memory" | "ephemeral-storage")) => BYTE_DIVISORS,
        Some(("limits" | "requests", name)) if name.starts_with("hugepages-") => BYTE_DIVISORS,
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
