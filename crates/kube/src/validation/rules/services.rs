//! The API server's rules for Services, Endpoints and EndpointSlices that compare several fields.
//! `by_type.rs` registers each function for its API type, and the rules on single fields are in
//! `tables/network.txt`.

use std::net::IpAddr;

use super::pods::protocol_of;
use super::string_formats;
use crate::addresses;
use crate::validation::cursor::{Cursor, repeats};

/// Refuses a port without a `name` if there are several `ports`.
fn check_port_names(ports: Cursor<'_>) {
    if ports.index(1).exists() {
        for name in ports.items().map(|port| port.get("name")) {
            if !name.is_given() {
                name.refuse("each port needs a name when there is more than one");
            }
        }
    }
}

/// Checks the Service annotations that the API server validates: the two for topology-aware routing
/// must agree, and `load-balancer-source-ranges` needs CIDR ranges and a LoadBalancer.
pub fn check_annotations(service: Cursor<'_>) {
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
    // `spec.loadBalancerSourceRanges` overrides the annotation, which is then not checked.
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

/// Refuses a `port` or `nodePort` that is used twice, and a `clusterIP`, `clusterIPs` or
/// `ipFamilies` that contradicts another field.
pub fn check_spec(spec: Cursor<'_>) {
    let (ports, service_type) = (spec.get("ports"), spec.get("type").string());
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
    if cluster_ip.string() == "None" && matches!(service_type, "NodePort" | "LoadBalancer") {
        cluster_ip.invalid(&format!("is not allowed when `type` is {service_type}"));
    }
    let families = spec.get("ipFamilies");
    if families.index(1).exists() && spec.get("ipFamilyPolicy").string() == "SingleStack" {
        families.refuse("only one family is allowed when `ipFamilyPolicy` is SingleStack");
    }
}

/// Checks one of the `subsets` of an Endpoints resource, which needs at least one address.
pub fn check_endpoint_subset(subset: Cursor<'_>) {
    check_port_names(subset.get("ports"));
    if !subset.get("addresses").is_given() && !subset.get("notReadyAddresses").is_given() {
        subset.refuse("give `addresses` or `notReadyAddresses`");
    }
}

/// Refuses `endpoints[].addresses` that are not usable IP addresses of the slice's `addressType`.
/// FQDN slices are not checked.
pub fn check_endpoint_slice(slice: Cursor<'_>) {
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
        address.check_format(&string_formats::ENDPOINT_IP);
        if addresses::ip(address.string()).is_some_and(|ip| !has_family(&ip)) {
            address.invalid(&format!("is not an {family} address"));
        }
    }
}
