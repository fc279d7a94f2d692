//! Parses IP addresses and CIDR ranges as the API server does, and classifies addresses.
//!
//! Validation uses this for fields that hold an address, such as a Service's `clusterIP`.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;

use super::mentions::is_digits;

/// Parses an IPv4 or IPv6 address. Unlike Rust's standard library, the API server allows leading
/// zeros, as in `010.0.0.1`.
pub fn ip(text: &str) -> Option<IpAddr> {
    if text.contains(':') {
        return text.parse().ok();
    }
    let octets: Option<Vec<u8>> = text.split('.').map(parse_byte).collect();
    let octets: [u8; 4] = octets?.try_into().ok()?;
    Some(Ipv4Addr::from(octets).into())
}

/// Parses a range such as `10.0.0.0/8`.
pub fn cidr(text: &str) -> Option<IpNet> {
    let (address, prefix) = text.split_once('/')?;
    IpNet::new(ip(address)?, parse_byte(prefix)?).ok()
}

/// Parses plain digits. `str::parse` alone would also accept a leading `+`.
fn parse_byte(digits: &str) -> Option<u8> {
    if is_digits(digits) {
        digits.parse().ok()
    } else {
        None
    }
}

pub fn is_link_local_unicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.is_link_local(),
        IpAddr::V6(address) => address.is_unicast_link_local(),
    }
}

/// Whether the address is in `224.0.0.0/24`, or is IPv6 multicast with link-local scope.
pub fn is_link_local_multicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.octets()[..3] == [224, 0, 0],
        IpAddr::V6(address) => address.segments()[0] & 0xff0f == 0xff02,
    }
}
