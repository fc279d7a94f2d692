//! The API server's rules for compute resources such as `cpu`, `memory` and `example.com/gpu`: in a
//! container's `resources`, in LimitRanges and in ResourceQuotas.
//!
//! In this file, "resource" means such a name, and "amount" is its quantity, as in `cpu: 500m`.
//! `by_type.rs` registers the rules for their API types.

use krm_yaml::wording::suggestion;

use crate::names::is_metadata_key;
use crate::quantity::Quantity;
use crate::validation::cursor::Cursor;

/// The standard resources that a container can request, apart from huge pages.
const CONTAINER_RESOURCES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

/// The objects that a ResourceQuota can count. Their amounts must be whole numbers.
const OBJECT_COUNTS: [&str; 9] = [
    "pods",
    "services",
    "services.nodeports",
    "services.loadbalancers",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "configmaps",
    "persistentvolumeclaims",
];

fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}

/// Whether this is an extended resource, such as `example.com/gpu`.
fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/") && !name.starts_with("requests.")
}

/// Refuses a resource name that is neither standard nor prefixed with a domain. The error is
/// reported at `amount`, and suggests one of `known`.
fn check_name(name: &str, amount: Cursor<'_>, is_standard: bool, known: &[&str]) {
    if !is_metadata_key(name) || !(is_standard || name.contains('/')) {
        let hint = suggestion(name, known);
        amount.refuse(format!(
            "unknown resource name (an extended resource needs a domain, as in `example.com/gpu`); {hint}"
        ));
    }
}

/// Refuses a resource name that a container cannot have. The error is reported at `amount`.
pub fn check_container_resource(name: &str, amount: Cursor<'_>) {
    check_name(
        name,
        amount,
        CONTAINER_RESOURCES.contains(&name) || is_huge_pages(name),
        &CONTAINER_RESOURCES,
    );
}

/// Refuses a negative amount, and a fraction of an extended resource or of an object count.
fn check_amount(name: &str, amount: Cursor<'_>) {
    match Quantity::of(amount.value) {
        Some(quantity) if quantity < Quantity::ZERO => amount.invalid("is less than 0"),
        Some(quantity)
            if !quantity.is_whole() && (is_extended(name) || OBJECT_COUNTS.contains(&name)) =>
        {
            amount.invalid("is not a whole number");
        }
        _ => {}
    }
}

/// The amount as the API server reads it, to which a null is 0. `None` if it is missing or invalid.
fn amount_of(amount: Cursor<'_>) -> Option<Quantity> {
    if amount.exists() && amount.is_unset() {
        Some(Quantity::ZERO)
    } else {
        Quantity::of(amount.value)
    }
}

/// Whether both amounts are set, and `left` is the greater.
fn is_more(left: Cursor<'_>, right: Cursor<'_>) -> bool {
    matches!((amount_of(left), amount_of(right)), (Some(left), Some(right)) if left > right)
}

/// Checks `resources.requests` and `resources.limits`. A request may not exceed its limit, and for
/// huge pages and extended resources it must equal the limit.
pub fn check_requirements(requirements: Cursor<'_>) {
    let (limits, requests) = (requirements.get("limits"), requirements.get("requests"));
    let amounts = || limits.entries().chain(requests.entries());
    for (name, amount) in amounts() {
        check_container_resource(name, amount);
        check_amount(name, amount);
        if is_huge_pages(name) && !amounts().any(|(other, _)| matches!(other, "cpu" | "memory")) {
            amount.refuse("huge pages also need a request or limit for `cpu` or `memory`");
        }
    }
    for (name, request) in requests.entries() {
        let limit = limits.get(name);
        let must_equal_limit = is_extended(name) || is_huge_pages(name);
        if is_more(request, limit) {
            request.invalid("is more than its limit");
        } else if must_equal_limit && (!limit.exists() || is_more(limit, request)) {
            request.invalid(
                "needs a limit that is the same, as this resource cannot be overcommitted; \
                set the limit equal to the request",
            );
        }
    }
}

/// Checks one item of a LimitRange's `spec.limits`: its `type`, its resource names, that
/// `min <= defaultRequest <= default <= max`, and its `maxLimitRequestRatio`.
pub fn check_limit_range_item(item: Cursor<'_>) {
    /// An amount under one of these fields may not exceed the amount under a later one.
    const ASCENDING: [&str; 4] = ["min", "defaultRequest", "default", "max"];
    let kind = item.get("type");
    match kind.string() {
        "Pod" | "Container" => {
            for (name, amount) in ASCENDING.iter().flat_map(|key| item.get(key).entries()) {
                check_container_resource(name, amount);
            }
        }
        "PersistentVolumeClaim"
            if ["min", "max"]
                .iter()
                .all(|key| !item.get(key).get("storage").exists()) =>
        {
            item.refuse("give `min.storage` or `max.storage`");
        }
        "PersistentVolumeClaim" => {}
        other if other.contains('/') && is_metadata_key(other) => {}
        _ => kind.invalid("is not allowed; expected one of: Container, Pod, PersistentVolumeClaim"),
    }
    for (rank, lower) in ASCENDING.iter().enumerate() {
        for (name, amount) in item.get(lower).entries() {
            let mut higher = ASCENDING[rank + 1..].iter();
            if let Some(higher) = higher.find(|higher| is_more(amount, item.get(higher).get(name)))
            {
                amount.invalid(&format!("is more than `{higher}`"));
            }
        }
    }
    for (name, ratio) in item.get("maxLimitRequestRatio").entries() {
        let amount_of = |amount| amount_of(amount).map(Quantity::as_f64);
        match (
            amount_of(ratio),
            amount_of(item.get("min").get(name)),
            amount_of(item.get("max").get(name)),
        ) {
            (Some(given), ..) if given < 1.0 => ratio.invalid("is less than 1"),
            (Some(given), Some(min), Some(max)) if given > max / min => {
                ratio.invalid("is more than `max` divided by `min`");
            }
            _ => {}
        }
    }
}

/// Whether this is a standard container resource, with or without `requests.` or `limits.` in
/// front.
fn is_compute(name: &str) -> bool {
    let bare = name
        .strip_prefix("requests.")
        .or(name.strip_prefix("limits."))
        .unwrap_or(name);
    CONTAINER_RESOURCES.contains(&bare)
}

/// Checks a ResourceQuota's `spec`. Each entry of `hard` needs a valid name and amount, and must
/// suit all `scopes`. Opposite scopes, such as `BestEffort` and `NotBestEffort`, are refused.
pub fn check_quota(spec: Cursor<'_>) {
    const EXAMPLES: [&str; 6] = [
        "requests.cpu",
        "requests.memory",
        "requests.storage",
        "limits.cpu",
        "limits.memory",
        "pods",
    ];
    let scopes: Vec<_> = spec.get("scopes").items().collect();
    for (name, amount) in spec.get("hard").entries() {
        let is_standard = is_compute(name)
            || OBJECT_COUNTS.contains(&name)
            || name == "requests.storage"
            || is_huge_pages(name.strip_prefix("requests.").unwrap_or(name));
        check_name(name, amount, is_standard, &EXAMPLES);
        check_amount(name, amount);
        if is_standard
            && let Some(scope) = scopes.iter().find(|scope| !can_limit(scope.string(), name))
        {
            amount.refuse(format!(
                "a quota with the scope {} cannot limit this",
                scope.string()
            ));
        }
    }
    for scope in &scopes {
        if let Some(opposite) = scope.string().strip_prefix("Not")
            && scopes.iter().any(|other| other.string() == opposite)
        {
            scope.invalid(&format!("contradicts the scope {opposite}"));
        }
    }
}

/// Whether a ResourceQuota with this scope may have this standard resource in `hard`.
fn can_limit(scope: &str, resource: &str) -> bool {
    match scope {
        "BestEffort" => resource == "pods",
        "VolumeAttributesClass" => {
            matches!(resource, "persistentvolumeclaims" | "requests.storage")
        }
        _ => resource == "pods" || (is_compute(resource) && !resource.ends_with("storage")),
    }
}
