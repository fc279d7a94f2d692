//! IP addresses and ranges, as the API server reads them.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;

use super::mentions::is_digits;

/// Unlike the standard library, the server allows `010.0.0.1`.
pub fn ip(text: &str) -> Option<IpAddr> {
    if text.contains(':') {
        return text.parse().ok();
    }
    let octets: Option<Vec<u8>> = text.split('.').map(number).collect();
    let octets: [u8; 4] = octets?.try_into().ok()?;
    Some(Ipv4Addr::from(octets).into())
}

pub fn cidr(text: &str) -> Option<IpNet> {
    let (address, prefix) = text.split_once('/')?;
    IpNet::new(ip(address)?, number(prefix)?).ok()
}

fn number(digits: &str) -> Option<u8> {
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

pub fn is_link_local_multicast(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => address.octets()[..3] == [224, 0, 0],
        IpAddr::V6(address) => address.segments()[0] & 0xff0f == 0xff02,
    }
}
