//! Kubernetes' CEL functions for URLs, IP addresses and CIDR ranges, as in `url(self).getHost()` or
//! `cidr('10.0.0.0/8').containsIP(self)`.
//!
//! `environment.rs` registers them through [`declare`]. A function's name in CEL is its Rust name
//! in camel case, unless the declaration has a `name`.

use std::collections::HashMap;
use std::net::IpAddr;

use cel::common::types::{CelBool, CelInt, CelMap, CelMapKey, CelString, Type};
use cel::common::value::Val;
use cel::{DeclarationError, Env, add_member_overload, add_overload};
use ipnet::IpNet;

use super::support::{CelResult, cel_type, failure, list_of_strings, string};
use crate::addresses;
use crate::url::Url;

/// The value that CEL's `ip()` returns.
#[derive(Clone, Debug, PartialEq)]
struct Ip(IpAddr);

/// The value that CEL's `cidr()` returns.
#[derive(Clone, Debug, PartialEq)]
struct Cidr(IpNet);

cel_type!(Url, Type::new_opaque_type("kubernetes.URL"));
cel_type!(Ip, Type::new_opaque_type("net.IP"));
cel_type!(Cidr, Type::new_opaque_type("net.CIDR"));

/// Registers this file's functions. A "member overload" is a method of its first argument.
pub fn declare(env: &mut Env) -> Result<(), DeclarationError> {
    add_overload!(env, fn url: (CelString) -> Result<Url>)?;
    add_overload!(env, fn is_url: (CelString) -> CelBool, name = "isURL")?;
    add_member_overload!(env, fn get_scheme: (Url) -> CelString)?;
    add_member_overload!(env, fn get_host: (Url) -> CelString)?;
    add_member_overload!(env, fn get_hostname: (Url) -> CelString)?;
    add_member_overload!(env, fn get_port: (Url) -> CelString)?;
    add_member_overload!(env, fn get_escaped_path: (Url) -> CelString)?;
    add_member_overload!(env, fn get_query: (Url) -> CelMap)?;

    add_overload!(env, fn ip: (CelString) -> Result<Ip>)?;
    add_overload!(env, fn is_ip: (CelString) -> CelBool, name = "isIP")?;
    add_overload!(env, fn is_canonical: (CelString) -> Result<CelBool>, name = "ip.isCanonical")?;
    add_overload!(env, fn ip_to_string: (Ip) -> CelString, name = "string")?;
    add_member_overload!(env, fn family: (Ip) -> CelInt)?;
    add_member_overload!(env, fn is_unspecified: (Ip) -> CelBool)?;
    add_member_overload!(env, fn is_loopback: (Ip) -> CelBool)?;
    add_member_overload!(env, fn is_link_local_unicast: (Ip) -> CelBool)?;
    add_member_overload!(env, fn is_link_local_multicast: (Ip) -> CelBool)?;
    add_member_overload!(env, fn is_global_unicast: (Ip) -> CelBool)?;

    add_overload!(env, fn cidr: (CelString) -> Result<Cidr>)?;
    add_overload!(env, fn is_cidr: (CelString) -> CelBool, name = "isCIDR")?;
    add_overload!(env, fn cidr_to_string: (Cidr) -> CelString, name = "string")?;
    add_member_overload!(env, fn address: (Cidr) -> Ip, name = "ip")?;
    add_member_overload!(env, fn masked: (Cidr) -> Cidr)?;
    add_member_overload!(env, fn prefix_length: (Cidr) -> CelInt)?;
    add_member_overload!(env, fn contains_ip: (Cidr, Ip) -> CelBool, name = "containsIP")?;
    add_member_overload!(env, fn contains_ip_text: (Cidr, CelString) -> Result<CelBool>,
        name = "containsIP")?;
    add_member_overload!(env, fn contains_cidr: (Cidr, Cidr) -> CelBool, name = "containsCIDR")?;
    add_member_overload!(env, fn contains_cidr_text: (Cidr, CelString) -> Result<CelBool>,
        name = "containsCIDR")
}

fn url(text: &CelString<'_>) -> CelResult<Url> {
    Url::parse(text.inner())
        .filter(|_| Url::is_request_uri(text.inner()))
        .ok_or_else(|| failure("url", "this is not a URL"))
}

fn is_url(text: &CelString<'_>) -> CelBool {
    Url::is_request_uri(text.inner()).into()
}

fn get_scheme(url: &Url) -> CelString<'static> {
    string(&url.scheme)
}

fn get_host(url: &Url) -> CelString<'static> {
    string(&url.host)
}

fn get_hostname(url: &Url) -> CelString<'static> {
    string(url.hostname())
}

fn get_port(url: &Url) -> CelString<'static> {
    string(url.port())
}

fn get_escaped_path(url: &Url) -> CelString<'static> {
    string(url.escaped_path())
}

/// Maps each key of the query to all of its values: `?k=1&k=2` becomes `{'k': ['1', '2']}`.
fn get_query(url: &Url) -> CelMap<'static> {
    let mut values_by_key: HashMap<String, Vec<String>> = HashMap::new();
    for (key, value) in url.query_pairs() {
        values_by_key.entry(key).or_default().push(value);
    }
    let mut query: HashMap<CelMapKey<'static>, Box<dyn Val>> = HashMap::new();
    for (key, values) in values_by_key {
        query.insert(
            key.into(),
            Box::new(list_of_strings(values.iter().map(String::as_str))),
        );
    }
    query.into()
}

/// Parses an IP address as Kubernetes' CEL does, which refuses leading zeros and IPv4-mapped
/// addresses such as `::ffff:1.2.3.4`.
fn strict_ip(text: &str) -> Option<IpAddr> {
    text.parse()
        .ok()
        .filter(|address: &IpAddr| address.to_canonical() == *address)
}

fn ip(text: &CelString<'_>) -> CelResult<Ip> {
    strict_ip(text.inner())
        .map(Ip)
        .ok_or_else(|| failure("ip", "this is not an IP address"))
}

fn is_ip(text: &CelString<'_>) -> CelBool {
    ip(text).is_ok().into()
}

/// Whether the address is written in its standard form: `::a` is, and `::A` is not.
fn is_canonical(text: &CelString<'_>) -> CelResult<CelBool> {
    Ok((ip(text)?.0.to_string() == text.inner()).into())
}

fn ip_to_string(Ip(address): &Ip) -> CelString<'static> {
    string(address.to_string())
}

fn family(Ip(address): &Ip) -> CelInt {
    CelInt::from(if address.is_ipv4() { 4 } else { 6 })
}

fn is_unspecified(Ip(address): &Ip) -> CelBool {
    address.is_unspecified().into()
}

fn is_loopback(Ip(address): &Ip) -> CelBool {
    address.is_loopback().into()
}

fn is_link_local_unicast(Ip(address): &Ip) -> CelBool {
    addresses::is_link_local_unicast(*address).into()
}

fn is_link_local_multicast(Ip(address): &Ip) -> CelBool {
    addresses::is_link_local_multicast(*address).into()
}

/// Whether the address is an ordinary unicast one. Private ranges such as `10.0.0.0/8` count.
fn is_global_unicast(&Ip(address): &Ip) -> CelBool {
    let is_special = address.is_unspecified()
        || address.is_loopback()
        || address.is_multicast()
        || addresses::is_link_local_unicast(address)
        || address == IpAddr::from([u8::MAX; 4]);
    (!is_special).into()
}

fn cidr(text: &CelString<'_>) -> CelResult<Cidr> {
    let range = match text.inner().split_once('/') {
        Some((address, _)) if strict_ip(address).is_some() => addresses::cidr(text.inner()),
        _ => None,
    };
    range
        .map(Cidr)
        .ok_or_else(|| failure("cidr", "this is not a CIDR range"))
}

fn is_cidr(text: &CelString<'_>) -> CelBool {
    cidr(text).is_ok().into()
}

fn cidr_to_string(Cidr(range): &Cidr) -> CelString<'static> {
    string(range.to_string())
}

fn address(Cidr(range): &Cidr) -> Ip {
    Ip(range.addr())
}

/// Clears the bits after the prefix: `10.1.0.1/16` becomes `10.1.0.0/16`.
fn masked(Cidr(range): &Cidr) -> Cidr {
    Cidr(range.trunc())
}

fn prefix_length(Cidr(range): &Cidr) -> CelInt {
    i64::from(range.prefix_len()).into()
}

fn contains_ip(Cidr(range): &Cidr, Ip(address): &Ip) -> CelBool {
    range.contains(address).into()
}

fn contains_ip_text(range: &Cidr, text: &CelString<'_>) -> CelResult<CelBool> {
    Ok(contains_ip(range, &ip(text)?))
}

fn contains_cidr(Cidr(outer): &Cidr, Cidr(inner): &Cidr) -> CelBool {
    outer.contains(inner).into()
}

fn contains_cidr_text(range: &Cidr, text: &CelString<'_>) -> CelResult<CelBool> {
    Ok(contains_cidr(range, &cidr(text)?))
}
