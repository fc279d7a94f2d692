//! Kubernetes' CEL functions for URLs, IP addresses and CIDR ranges, as in `url(self).getHost()` or
//! `cidr('10.0.0.0/8').containsIP(self)`.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::IpNet;

use super::library::Library;
use crate::addresses;
use crate::cel::cost::Meter;
use crate::cel::error::{CelResult, Failure};
use crate::cel::value::CelValue::{self, Bool, Cidr, Int, Ip, Str};
use crate::url::Url;

pub const LIBRARY: Library = Library {
    functions: &[
        "url",
        "isURL",
        "ip",
        "isIP",
        "ip.isCanonical",
        "cidr",
        "isCIDR",
        "string",
    ],
    methods: &[
        "getScheme",
        "getHost",
        "getHostname",
        "getPort",
        "getEscapedPath",
        "getQuery",
        "family",
        "isUnspecified",
        "isLoopback",
        "isLinkLocalUnicast",
        "isLinkLocalMulticast",
        "isGlobalUnicast",
        "ip",
        "masked",
        "prefixLength",
        "containsIP",
        "containsCIDR",
    ],
    call,
};

fn call<'a>(name: &str, arguments: &[CelValue<'a>], meter: &mut Meter<'a>) -> CelResult<'a> {
    let value = match (name, arguments) {
        ("url", &[Str(text)]) => url(text).map(|_| CelValue::Url(text))?,
        ("isURL", &[Str(text)]) => Bool(Url::is_request_uri(text)),
        (_, &[CelValue::Url(text)]) => {
            meter.charge_bytes(text.len())?;
            part_of_url(name, &url(text)?, meter)?
        }

        ("ip", &[Str(text)]) => Ip(ip(text)?),
        ("isIP", &[Str(text)]) => Bool(ip(text).is_ok()),
        // `::a` is written in its standard form, and `::A` is not.
        ("ip.isCanonical", &[Str(text)]) => Bool(ip(text)?.to_string() == text),
        ("string", &[Ip(address)]) => meter.string(&address.to_string())?,
        ("family", &[Ip(address)]) => Int(if address.is_ipv4() { 4 } else { 6 }),
        ("isUnspecified", &[Ip(address)]) => Bool(address.is_unspecified()),
        ("isLoopback", &[Ip(address)]) => Bool(address.is_loopback()),
        ("isLinkLocalUnicast", &[Ip(address)]) => Bool(addresses::is_link_local_unicast(address)),
        ("isLinkLocalMulticast", &[Ip(address)]) => {
            Bool(addresses::is_link_local_multicast(address))
        }
        ("isGlobalUnicast", &[Ip(address)]) => Bool(is_global_unicast(address)),

        ("cidr", &[Str(text)]) => Cidr(cidr(text)?),
        ("isCIDR", &[Str(text)]) => Bool(cidr(text).is_ok()),
        ("string", &[Cidr(range)]) => meter.string(&range.to_string())?,
        ("ip", &[Cidr(range)]) => Ip(range.addr()),
        ("masked", &[Cidr(range)]) => Cidr(range.trunc()),
        ("prefixLength", &[Cidr(range)]) => Int(range.prefix_len().into()),
        ("containsIP", &[Cidr(range), Ip(address)]) => Bool(range.contains(&address)),
        ("containsIP", &[Cidr(range), Str(text)]) => Bool(range.contains(&ip(text)?)),
        ("containsCIDR", &[Cidr(outer), Cidr(inner)]) => Bool(outer.contains(&inner)),
        ("containsCIDR", &[Cidr(outer), Str(text)]) => Bool(outer.contains(&cidr(text)?)),
        _ => return Err(Failure::NoOverload),
    };
    meter.count(1);
    meter.charge_bytes(arguments[0].size_for_cost())?;
    Ok(value)
}

fn url<'a>(text: &str) -> CelResult<'a, Url> {
    Url::parse(text)
        .filter(|_| Url::is_request_uri(text))
        .ok_or(Failure::bad_value("the argument of url() is not a URL"))
}

fn part_of_url<'a>(name: &str, url: &Url, meter: &mut Meter<'a>) -> CelResult<'a> {
    match name {
        "getScheme" => meter.string(&url.scheme),
        "getHost" => meter.string(&url.host),
        "getHostname" => meter.string(url.hostname()),
        "getPort" => meter.string(url.port()),
        "getEscapedPath" => meter.string(&url.escaped_path()),
        "getQuery" => query(url, meter),
        _ => Err(Failure::NoOverload),
    }
}

/// Maps each key of the query to all of its values: `?k=1&k=2` becomes `{'k': ['1', '2']}`.
fn query<'a>(url: &Url, meter: &mut Meter<'a>) -> CelResult<'a> {
    let mut values_by_key: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for (key, value) in url.query_pairs() {
        let values = values_by_key.entry(key).or_default();
        values.push(meter.string(&value)?);
    }
    let mut entries = Vec::new();
    for (key, values) in values_by_key {
        entries.push((meter.string(&key)?, meter.list(&values)?));
    }
    meter.map(entries)
}

/// Parses an IP address as Kubernetes' CEL does, which refuses leading zeros and IPv4-mapped
/// addresses such as `::ffff:1.2.3.4`.
fn ip<'a>(text: &str) -> CelResult<'a, IpAddr> {
    text.parse()
        .ok()
        .filter(|address: &IpAddr| address.to_canonical() == *address)
        .ok_or(Failure::bad_value("a string is not an IP address"))
}

/// Whether the address is an ordinary unicast one. Private ranges such as `10.0.0.0/8` count.
fn is_global_unicast(address: IpAddr) -> bool {
    let is_special = address.is_unspecified()
        || address.is_loopback()
        || address.is_multicast()
        || addresses::is_link_local_unicast(address)
        || address == IpAddr::from([u8::MAX; 4]);
    !is_special
}

fn cidr<'a>(text: &str) -> CelResult<'a, IpNet> {
    let range = match text.split_once('/') {
        Some((address, _)) if ip(address).is_ok() => addresses::cidr(text),
        _ => None,
    };
    range.ok_or(Failure::bad_value("a string is not a CIDR range"))
}
