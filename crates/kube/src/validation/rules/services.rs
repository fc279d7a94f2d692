//! The rules of Services and their endpoints that compare fields.

use std::net::IpAddr;

use super::pods::protocol_of;
use super::string_formats;
use crate::addresses;
use crate::validation::cursor::{Cursor, repeats};

fn check_port_names(ports: Cursor<'_>) {
    if ports.index(1).exists() {
        for name in ports.items().map(|port| port.get("name")) {
            if !name.is_given() {
                name.refuse("each of several ports needs a name");
            }
        }
    }
}

/// The annotations of a Service that the server validates.
pub fn annotations(service: Cursor<'_>) {
    let (annotations, spec) = (
        service.get("metadata").get("annotations"),
        service.get("spec"),
    );
    let mode = annotations.get("service.kubernetes.io/topology-mode");
    let hints = annotations.get("service.kubernetes.io/topology-aware-hints");
    if mode.exists() && hints.exists() && mode.string() != hints.string() {
        hints.invalid("differs from the annotation `topology-mode`, which replaces it; remove it");
    }

    let ranges = annotations.get("service.beta.kubernetes.io/load-balancer-source-ranges");
    // The field wins over the annotation.
    if !ranges.exists() || spec.get("loadBalancerSourceRanges").is_given() {
        return;
    }
    let list = ranges.string().trim();
    if spec.get("type").string() != "LoadBalancer" {
        ranges.refuse("this may not be set unless `type` is LoadBalancer");
    } else if !list.is_empty() && !list.split(',').all(string_formats::CIDR.is_valid) {
        ranges.invalid("is not a list of CIDR ranges; write it like `10.0.0.0/8,192.0.2.0/24`");
    }
}

pub fn spec(spec: Cursor<'_>) {
    let (ports, kind) = (spec.get("ports"), spec.get("type").string());
    check_port_names(ports);
    for key in ["port", "nodePort"] {
        let numbered = ports
            .items()
            .map(|port| ((port.get(key).integer(), protocol_of(port)), port.get(key)));
        for number in
            repeats(numbered.filter(|((number, _), _)| number.is_some_and(|number| number > 0)))
        {
            number.invalid("is used twice with one protocol");
        }
    }

    let (cluster_ip, cluster_ips) = (spec.get("clusterIP"), spec.get("clusterIPs"));
    if cluster_ips.is_given() && cluster_ips.index(0) != cluster_ip.value {
        cluster_ips.refuse("the first of these must be the `clusterIP`");
    }
    if cluster_ip.string() == "None" && matches!(kind, "NodePort" | "LoadBalancer") {
        cluster_ip.invalid(&format!("is not allowed when `type` is {kind}"));
    }
    let families = spec.get("ipFamilies");
    if families.index(1).exists() && spec.get("ipFamilyPolicy").string() == "SingleStack" {
        families.refuse("two families need another `ipFamilyPolicy` than SingleStack");
    }
}

pub fn endpoint_subset(subset: Cursor<'_>) {
    check_port_names(subset.get("ports"));
    if !subset.get("addresses").is_given() && !subset.get("notReadyAddresses").is_given() {
        subset.refuse("give `addresses` or `notReadyAddresses`");
    }
}

pub fn endpoint_slice(slice: Cursor<'_>) {
    let family = slice.get("addressType").string();
    let has_family = match family {
        "IPv4" => IpAddr::is_ipv4,
        "IPv6" => IpAddr::is_ipv6,
        _ => return,
    };
    for address in slice
        .get("endpoints")
        .items()
        .flat_map(|endpoint| endpoint.get("addresses").items())
    {
        address.check(&string_formats::ENDPOINT_IP);
        if addresses::ip(address.string()).is_some_and(|ip| !has_family(&ip)) {
            address.invalid(&format!("is not an {family} address"));
        }
    }
}
