//! Reads the host names for which the PEM certificates in a string were issued.
//!
//! When `namespace` or `rename` changes a Service's address, a certificate for the old address
//! (`hook.shop.svc`) stops matching. A certificate cannot be edited, so those steps warn instead.

use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;

use super::base64;

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";

/// Whether `text` contains the start of a PEM certificate.
pub fn is_in(text: &str) -> bool {
    text.contains(BEGIN)
}

/// The names found in one or more certificates.
#[derive(Default)]
pub struct Hosts {
    /// The DNS names among the subject alternative names, which clients check.
    pub dns_names: Vec<String>,
    /// The subjects' common names (CN). Few clients still check these, and the common name of a CA
    /// is not a host name at all.
    pub common_names: Vec<String>,
}

impl Hosts {
    /// Whether a client would accept one of the certificates for `host`, by an exact DNS name or by
    /// a wildcard such as `*.shop.svc`.
    pub fn covers(&self, host: &str) -> bool {
        let domain = host.split_once('.').map(|(_, domain)| domain);
        self.dns_names
            .iter()
            .any(|name| name == host || (domain.is_some() && name.strip_prefix("*.") == domain))
    }
}

/// Collects the names of every PEM certificate in `text`. Malformed certificates are skipped.
pub fn hosts_in(text: &str) -> Hosts {
    let bodies = text
        .split(BEGIN)
        .skip(1)
        .filter_map(|rest| Some(rest.split_once(END)?.0));
    let mut hosts = Hosts::default();
    for body in bodies {
        let der = base64::server_bytes(&body.split_whitespace().collect::<String>());
        if let Some(Ok(certificate)) = der.as_deref().map(Certificate::from_der) {
            add_hosts(&certificate, &mut hosts);
        }
    }
    hosts
}

fn add_hosts(certificate: &Certificate, hosts: &mut Hosts) {
    let content = certificate.tbs_certificate();
    if let Ok(Some(name)) = content.subject().common_name() {
        hosts.common_names.push(name.value().into_owned());
    }
    if let Ok(Some((_, SubjectAltName(names)))) = content.get_extension() {
        for name in names {
            if let GeneralName::DnsName(host) = name {
                hosts.dns_names.push(host.to_string());
            }
        }
    }
}
