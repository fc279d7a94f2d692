//! The string formats that a row in `tables/` can require of a field, such as `port-name` in the
//! row `name port-name`.
//!
//! Each [`StringFormat`] has a test, and the noun and advice for the error message. The formats of
//! names and labels, which code outside validation also needs, are in [`crate::names`].

use crate::names::{self, StringFormat, is_dns_label, is_dns_subdomain, is_metadata_key};
use crate::url::Url;
use crate::{addresses, time};

/// The format that the tables call `name`.
pub fn named(name: &str) -> Option<&'static StringFormat> {
    Some(match name {
        "dns-label" => &names::DNS_LABEL,
        "dns-1035-label" => &names::DNS_1035_LABEL,
        "dns-subdomain" => &names::RESOURCE_NAME,
        "qualified-name" => &names::METADATA_KEY,
        "label-value" => &names::LABEL_VALUE,
        "data-key" => &names::DATA_KEY,
        "path-segment" => &names::PATH_SEGMENT,
        "absolute-path" => &ABSOLUTE_PATH,
        "api-version" => &API_VERSION,
        "blob-url" => &BLOB_URL,
        "cel-name" => &CEL_NAME,
        "cidr" => &CIDR,
        "cluster-ip" => &CLUSTER_IP,
        "domain" => &DOMAIN,
        "domain-path" => &DOMAIN_PATH,
        "downward-field" => &DOWNWARD_FIELD,
        "driver" => &DRIVER,
        "endpoint-ip" => &ENDPOINT_IP,
        "env-field" => &ENV_FIELD,
        "env-name" => &ENV_NAME,
        "file-path" => &FILE_PATH,
        "finalizer" => &FINALIZER,
        "group-version" => &GROUP_VERSION,
        "header-name" => &HEADER_NAME,
        "host" => &HOST,
        "https-url" => &HTTPS_URL,
        "ingress-host" => &INGRESS_HOST,
        "ip" => &IP,
        "iscsi-name" => &ISCSI_NAME,
        "json-path" => &JSON_PATH,
        "kind" => &KIND,
        "no-parent" => &NO_PARENT,
        "one-line" => &ONE_LINE,
        "port-name" => &PORT_NAME,
        "provisioner" => &PROVISIONER,
        "relative-path" => &RELATIVE_PATH,
        "search-domain" => &SEARCH_DOMAIN,
        "storage" => &STORAGE,
        "sysctl" => &SYSCTL,
        "time-zone" => &TIME_ZONE,
        "url-path" => &URL_PATH,
        "wildcard-host" => &WILDCARD_HOST,
        _ => return None,
    })
}

// Names.

pub const PORT_NAME: StringFormat = StringFormat {
    is_valid: |text| {
        let has_letter = text.contains(|character: char| character.is_ascii_lowercase());
        text.len() <= 15 && is_dns_label(text) && has_letter && !text.contains("--")
    },
    noun: "port name",
    advice: "use at most 15 lower-case letters, digits and single `-`, with at least one letter",
};

/// The name of an environment variable.
const ENV_NAME: StringFormat = StringFormat {
    is_valid: |text| {
        text.bytes()
            .all(|byte| matches!(byte, b' '..=b'~') && byte != b'=')
    },
    noun: "name for a variable",
    advice: "use printable ASCII without `=`",
};

const HEADER_NAME: StringFormat = StringFormat {
    is_valid: |text| {
        text.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    },
    noun: "header name",
    advice: "use letters, digits and `-`",
};

/// The name of one of a ValidatingAdmissionPolicy's `variables`.
const CEL_NAME: StringFormat = StringFormat {
    is_valid: |text| {
        !text.starts_with(|first: char| first.is_ascii_digit())
            && text
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    },
    noun: "CEL name",
    advice: "use letters, digits and `_`, with no digit first",
};

const KIND: StringFormat = StringFormat {
    is_valid: |text| (names::DNS_1035_LABEL.is_valid)(&text.to_lowercase()),
    noun: "kind",
    advice: "use at most 63 letters and digits, with a letter first",
};

/// An `apiVersion` of which the API server checks only that it has at most one `/`.
const API_VERSION: StringFormat = StringFormat {
    is_valid: |text| text.matches('/').count() < 2,
    noun: "apiVersion",
    advice: "write it like `apps/v1`",
};

/// An `apiVersion` whose group and version must both be valid names.
const GROUP_VERSION: StringFormat = StringFormat {
    is_valid: |text| {
        let (group, version) = text.split_once('/').unwrap_or(("", text));
        (group.is_empty() || is_dns_subdomain(group)) && (names::DNS_1035_LABEL.is_valid)(version)
    },
    ..API_VERSION
};

/// The name of a CSI driver.
const DRIVER: StringFormat = StringFormat {
    is_valid: |text| text.len() <= 63 && is_dns_subdomain(&text.to_lowercase()),
    noun: "driver name",
    advice: "use a domain of at most 63 characters",
};

/// A finalizer needs a domain prefix, unless it is one of Kubernetes' own three.
pub const FINALIZER: StringFormat = StringFormat {
    is_valid: |text| {
        matches!(text, "kubernetes" | "orphan" | "foregroundDeletion")
            || (is_metadata_key(text) && text.contains('/'))
    },
    noun: "finalizer",
    advice: "write it like `example.com/cleanup`",
};

/// A StorageClass's `provisioner`, which has the same syntax as an annotation key.
const PROVISIONER: StringFormat = StringFormat {
    noun: "provisioner",
    ..names::ANNOTATION_KEY
};

/// The only key allowed in a PersistentVolume's `capacity`.
const STORAGE: StringFormat = StringFormat {
    is_valid: |text| text == "storage",
    noun: "resource for a volume",
    advice: "use `storage`",
};

const SYSCTL: StringFormat = StringFormat {
    is_valid: |text| {
        text.len() <= 253
            && text
                .split(['.', '/'])
                .all(|part| is_dns_subdomain(&part.replace('_', "-")))
    },
    noun: "sysctl",
    advice: "write it like `net.core.somaxconn`",
};

const ISCSI_NAME: StringFormat = StringFormat {
    is_valid: |text| match text.split_once('.') {
        Some(("iqn", rest)) => {
            rest.contains(':')
                && rest.contains('.')
                && !rest.contains([' ', ',', ';', '*', '&', '$', '|'])
        }
        Some(("eui", rest)) => rest.len() == 16,
        Some(("naa", rest)) => rest.len() == 32,
        _ => false,
    },
    noun: "iSCSI name",
    advice: "write it like `iqn.2026-01.com.example:disk`",
};

const TIME_ZONE: StringFormat = StringFormat {
    is_valid: time::is_time_zone,
    noun: "time zone",
    advice: "use an IANA name, such as `Europe/Paris` or `Etc/UTC`",
};

const ONE_LINE: StringFormat = StringFormat {
    is_valid: |text| !text.trim().is_empty() && !text.trim().contains('\n'),
    noun: "message",
    advice: "write one line",
};

// Hosts and addresses.

const IP: StringFormat = StringFormat {
    is_valid: |text| addresses::ip(text).is_some(),
    noun: "IP address",
    advice: "write it like `10.0.0.1` or `2001:db8::1`",
};

/// An IP address, or `None` for a headless Service.
const CLUSTER_IP: StringFormat = StringFormat {
    is_valid: |text| text == "None" || (IP.is_valid)(text),
    ..IP
};

/// The address of an endpoint, or one of a Service's `externalIPs`.
pub const ENDPOINT_IP: StringFormat = StringFormat {
    is_valid: |text| {
        addresses::ip(text).is_some_and(|ip| {
            let is_link_local =
                addresses::is_link_local_unicast(ip) || addresses::is_link_local_multicast(ip);
            !ip.is_unspecified() && !ip.is_loopback() && !is_link_local
        })
    },
    noun: "address here",
    advice: "use an IP address that is not loopback, link-local or all zeros",
};

pub const CIDR: StringFormat = StringFormat {
    is_valid: |text| addresses::cidr(text.trim()).is_some(),
    noun: "CIDR range",
    advice: "write it like `10.0.0.0/8`",
};

/// A DNS name, which may end with a dot.
const HOST: StringFormat = StringFormat {
    is_valid: |text| is_dns_subdomain(text.strip_suffix('.').unwrap_or(text)),
    noun: "host name",
    advice: "use lower-case letters, digits, `-` and `.`, with no scheme or port",
};

/// A DNS name, which may start with `*.`.
const WILDCARD_HOST: StringFormat = StringFormat {
    is_valid: |text| is_dns_subdomain(text.strip_prefix("*.").unwrap_or(text)),
    ..HOST
};

const INGRESS_HOST: StringFormat = StringFormat {
    is_valid: |text| (WILDCARD_HOST.is_valid)(text) && addresses::ip(text).is_none(),
    advice: "use lower-case letters, digits, `-` and `.`, with no scheme, port or IP address",
    ..HOST
};

/// An item of a pod's `dnsConfig.searches`, which may contain `_` or be just `.`.
const SEARCH_DOMAIN: StringFormat = StringFormat {
    is_valid: |text| text == "." || (HOST.is_valid)(&text.replace('_', "a")),
    ..HOST
};

/// The name of an admission webhook.
const DOMAIN: StringFormat = StringFormat {
    is_valid: |text| is_dns_subdomain(text) && text.matches('.').count() >= 2,
    noun: "name",
    advice: "use a lower-case domain of at least three parts, such as `check.example.com`",
};

/// The name of a controller, as in an IngressClass's `controller` or a Job's `managedBy`.
const DOMAIN_PATH: StringFormat = StringFormat {
    is_valid: |text| {
        let is_allowed =
            |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~%!$&'()*+,;=:".contains(&byte);
        text.split_once('/').is_some_and(|(domain, path)| {
            is_dns_subdomain(domain) && !path.is_empty() && path.bytes().all(is_allowed)
        })
    },
    noun: "name",
    advice: "write it like `example.com/name`",
};

const HTTPS_URL: StringFormat = StringFormat {
    is_valid: |text| {
        Url::parse(text).is_some_and(|url| {
            url.scheme == "https"
                && !url.host.is_empty()
                && url.user.is_none()
                && url.query.is_empty()
                && url.fragment.is_empty()
        })
    },
    noun: "URL for a webhook",
    advice: "start with `https://`, and leave out the user, query and fragment",
};

/// The `diskURI` of an Azure disk that is not managed.
const BLOB_URL: StringFormat = StringFormat {
    is_valid: |text| text.starts_with("https://"),
    noun: "URL",
    advice: "start with `https://`",
};

// Paths.

/// The `service.path` of a webhook.
const URL_PATH: StringFormat = StringFormat {
    is_valid: |text| {
        let parts = text
            .strip_prefix('/')
            .map(|rest| rest.strip_suffix('/').unwrap_or(rest));
        text == "/" || parts.is_some_and(|parts| parts.split('/').all(is_dns_subdomain))
    },
    noun: "path",
    advice: "start with `/`, and use lower-case letters, digits, `-` and `.` between the slashes",
};

/// A JSONPath in a CRD, such as a printer column's. Only the leading dot is checked.
const JSON_PATH: StringFormat = StringFormat {
    is_valid: |text| text.starts_with('.'),
    noun: "path",
    advice: "write it like `.spec.replicas`",
};

const ABSOLUTE_PATH: StringFormat = StringFormat {
    is_valid: |text| text.starts_with('/'),
    noun: "path",
    advice: "start with `/`",
};

const NO_PARENT: StringFormat = StringFormat {
    is_valid: |text| !text.split('/').any(|part| part == ".."),
    noun: "path",
    advice: "leave out `..`",
};

pub const RELATIVE_PATH: StringFormat = StringFormat {
    is_valid: |text| !text.starts_with('/') && (NO_PARENT.is_valid)(text),
    noun: "path",
    advice: "make it relative, without `..`",
};

/// The path of a file in a ConfigMap, Secret or similar volume. It may not start with `..`, as the
/// kubelet keeps its own files in the volume under such names.
const FILE_PATH: StringFormat = StringFormat {
    is_valid: |text| (RELATIVE_PATH.is_valid)(text) && !text.starts_with(".."),
    ..RELATIVE_PATH
};

// The downward API.

/// Whether this is a `fieldRef.fieldPath` that both variables and volumes can use, such as
/// `metadata.name` or `metadata.labels['app']`.
fn is_metadata_field(text: &str) -> bool {
    match text
        .strip_suffix("']")
        .and_then(|text| text.split_once("['"))
    {
        Some(("metadata.labels", key)) => is_metadata_key(key),
        Some(("metadata.annotations", key)) => (names::ANNOTATION_KEY.is_valid)(key),
        _ => matches!(
            text,
            "metadata.name" | "metadata.namespace" | "metadata.uid"
        ),
    }
}

/// The `fieldRef.fieldPath` of an environment variable.
const ENV_FIELD: StringFormat = StringFormat {
    is_valid: |text| {
        is_metadata_field(text)
            || matches!(
                text,
                "spec.nodeName" | "spec.host" | "spec.serviceAccountName"
            )
            || matches!(
                text,
                "status.hostIP" | "status.hostIPs" | "status.podIP" | "status.podIPs"
            )
    },
    noun: "field for a variable",
    advice: "use metadata.name, .namespace, .uid, .labels['KEY'] or .annotations['KEY'], \
        spec.nodeName, spec.serviceAccountName, status.hostIP or status.podIP",
};

/// The `fieldRef.fieldPath` of a file in a `downwardAPI` volume.
const DOWNWARD_FIELD: StringFormat = StringFormat {
    is_valid: |text| {
        is_metadata_field(text) || matches!(text, "metadata.labels" | "metadata.annotations")
    },
    noun: "field for a volume",
    advice: "use metadata.name, .namespace, .uid, .labels or .annotations",
};
