//! The API server's syntax rules for resource names, label and annotation keys, and label values.
//!
//! Each rule is a [`StringFormat`]: a check, plus the advice to print when the check fails. They
//! are used to validate manifests, and to reject an invalid name in a config or a flag, such as the
//! namespace `My_Shop`.

use super::kinds::is_built_in;
use super::object::Object;
use super::version::KubeVersion;

/// Whether `text` has 1 to `max_length` bytes, starts and ends with a byte that `is_edge` accepts,
/// and otherwise has only such bytes and those in `inner`.
fn is_made_of(text: &str, max_length: usize, is_edge: fn(&u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.len() <= max_length
        && bytes.first().is_some_and(is_edge)
        && bytes.last().is_some_and(is_edge)
        && bytes
            .iter()
            .all(|byte| is_edge(byte) || inner.contains(byte))
}

fn is_lower_alphanumeric(byte: &u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit()
}

/// Whether `text` is an RFC 1123 label, such as `my-shop`.
pub fn is_dns_label(text: &str) -> bool {
    is_made_of(text, 63, is_lower_alphanumeric, b"-")
}

/// Whether `text` is an RFC 1123 subdomain, such as `web.example.com`.
pub fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253
        && text
            .split('.')
            .all(|label| is_made_of(label, 253, is_lower_alphanumeric, b"-"))
}

fn is_label_name(text: &str) -> bool {
    is_made_of(text, 63, u8::is_ascii_alphanumeric, b"-_.")
}

/// Whether `text` is a valid label key: `NAME` or `example.com/NAME`.
pub fn is_metadata_key(text: &str) -> bool {
    match text.split_once('/') {
        Some((prefix, name)) => is_dns_subdomain(prefix) && is_label_name(name),
        None => is_label_name(text),
    }
}

/// Whether `text` is a valid key in a ConfigMap or Secret.
pub fn is_data_key(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    (1..=253).contains(&text.len())
        && text.bytes().all(is_allowed)
        && text != "."
        && !text.starts_with("..")
}

/// A syntax rule for a string, with the wording of its error message.
#[derive(Debug)]
pub struct StringFormat {
    pub is_valid: fn(&str) -> bool,
    /// What the message calls the string, such as "namespace".
    pub noun: &'static str,
    /// How to fix an invalid string.
    pub advice: &'static str,
}

impl StringFormat {
    pub fn check(&self, text: &str) -> Result<(), String> {
        if (self.is_valid)(text) {
            Ok(())
        } else {
            Err(format!("`{text}` {}", self.complaint()))
        }
    }

    /// The error message without the invalid string, which the caller puts in front.
    pub fn complaint(&self) -> String {
        format!("is not a valid {}; {}", self.noun, self.advice)
    }
}

pub const NAMESPACE: StringFormat = StringFormat {
    is_valid: is_dns_label,
    noun: "namespace",
    advice: "use at most 63 lower-case letters, digits and `-`, with no `-` at either end",
};

pub const RESOURCE_NAME: StringFormat = StringFormat {
    is_valid: is_dns_subdomain,
    noun: "name",
    advice: "use at most 253 lower-case letters, digits, `-` and `.`, \
        with a letter or digit at each end",
};

pub const METADATA_KEY: StringFormat = StringFormat {
    is_valid: is_metadata_key,
    noun: "key",
    advice: "use an optional `example.com/` and at most 63 letters, digits, `-`, `_` and `.`, \
        with a letter or digit at each end",
};

pub const LABEL_VALUE: StringFormat = StringFormat {
    is_valid: |text| text.is_empty() || is_label_name(text),
    noun: "label value",
    advice: "use at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end",
};

/// Like a label key, except that the prefix may contain upper-case letters.
pub const ANNOTATION_KEY: StringFormat = StringFormat {
    is_valid: |text| is_metadata_key(text) || is_metadata_key(&text.to_lowercase()),
    ..METADATA_KEY
};

/// A key of a ConfigMap or Secret.
pub const DATA_KEY: StringFormat = StringFormat {
    is_valid: is_data_key,
    noun: "key",
    advice: "use at most 253 letters, digits, `-`, `_` and `.`, and do not start with `..`",
};

pub const DNS_LABEL: StringFormat = StringFormat {
    noun: "name",
    ..NAMESPACE
};

/// A DNS label that starts with a letter.
pub const DNS_1035_LABEL: StringFormat = StringFormat {
    is_valid: |text| {
        is_dns_label(text) && text.starts_with(|first: char| first.is_ascii_lowercase())
    },
    noun: "name",
    advice: "use at most 63 lower-case letters, digits and `-`, \
        with a letter first and no `-` last",
};

/// The weakest rule for names. Every name must meet it, because it becomes part of an API URL.
pub const PATH_SEGMENT: StringFormat = StringFormat {
    is_valid: |text| !matches!(text, "" | "." | "..") && !text.contains(['/', '%']),
    noun: "name",
    advice: "leave out `/` and `%`, and do not use `.` or `..`",
};

const JOB_NAME: StringFormat = StringFormat {
    is_valid: |text| text.len() <= 63 && is_dns_subdomain(text),
    noun: "name",
    advice: "use at most 63 lower-case letters, digits, `-` and `.`, \
        because a Job's name becomes a label value",
};

const CRON_JOB_NAME: StringFormat = StringFormat {
    is_valid: |text| text.len() <= 52 && is_dns_subdomain(text),
    noun: "name",
    advice: "use at most 52 lower-case letters, digits, `-` and `.`, \
        because a CronJob adds a suffix to name its Jobs",
};

/// The rule for a resource's `metadata.name`.
pub fn rule_for(object: Object<'_>, version: KubeVersion) -> &'static StringFormat {
    let identity = object.identity;
    let has_manual_selector =
        || object.root.get("spec").get("manualSelector").as_bool() == Some(true);
    match (identity.kind(), identity.group()) {
        ("Service", "") if version < KubeVersion::v1(36) => &DNS_1035_LABEL,
        ("Service" | "Namespace", "") | ("StatefulSet", "apps") => &DNS_LABEL,
        ("Job", "batch") if !has_manual_selector() => &JOB_NAME,
        ("CronJob", "batch") => &CRON_JOB_NAME,
        ("Event", "")
        | ("IPAddress", "networking.k8s.io")
        | (_, "rbac.authorization.k8s.io" | "policy" | "apiregistration.k8s.io") => &PATH_SEGMENT,
        (_, "certificates.k8s.io") if is_built_in(identity) => &PATH_SEGMENT,
        // OpenShift serves these kinds itself, so the name rule for custom resources does not
        // apply.
        (_, group) if group.ends_with(".openshift.io") => &PATH_SEGMENT,
        _ => &RESOURCE_NAME,
    }
}
