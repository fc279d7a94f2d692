//! The names, keys and label values that the API server accepts.

use super::kinds::is_built_in;
use super::object::Object;
use super::version::KubeVersion;

fn is_made_of(text: &str, longest: usize, is_edge: fn(&u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.len() <= longest
        && bytes.first().is_some_and(is_edge)
        && bytes.last().is_some_and(is_edge)
        && bytes
            .iter()
            .all(|byte| is_edge(byte) || inner.contains(byte))
}

fn is_lower_alphanumeric(byte: &u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit()
}

pub fn is_dns_label(text: &str) -> bool {
    is_made_of(text, 63, is_lower_alphanumeric, b"-")
}

pub fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253
        && text
            .split('.')
            .all(|label| is_made_of(label, 253, is_lower_alphanumeric, b"-"))
}

fn is_label_name(text: &str) -> bool {
    is_made_of(text, 63, u8::is_ascii_alphanumeric, b"-_.")
}

pub fn is_metadata_key(text: &str) -> bool {
    match text.split_once('/') {
        Some((prefix, name)) => is_dns_subdomain(prefix) && is_label_name(name),
        None => is_label_name(text),
    }
}

pub fn is_data_key(text: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    (1..=253).contains(&text.len())
        && text.bytes().all(is_allowed)
        && text != "."
        && !text.starts_with("..")
}

/// A form that a string must have.
#[derive(Debug)]
pub struct StringFormat {
    pub is_valid: fn(&str) -> bool,
    /// What the string is, such as "namespace".
    pub noun: &'static str,
    /// What to do if it is not valid.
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

    /// What to say after a string that breaks it.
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

/// Unlike a label's, its prefix may be in upper case.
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

pub const DNS_1035_LABEL: StringFormat = StringFormat {
    is_valid: |text| {
        is_dns_label(text) && text.starts_with(|first: char| first.is_ascii_lowercase())
    },
    noun: "name",
    advice: "use at most 63 lower-case letters, digits and `-`, \
        with a letter first and no `-` last",
};

/// The least that any name must be, as it becomes a part of a URL.
pub const PATH_SEGMENT: StringFormat = StringFormat {
    is_valid: |text| !matches!(text, "" | "." | "..") && !text.contains(['/', '%']),
    noun: "name",
    advice: "leave out `/` and `%`, and do not use `.` or `..`",
};

const JOB_NAME: StringFormat = StringFormat {
    is_valid: |text| text.len() <= 63 && is_dns_subdomain(text),
    noun: "name",
    advice: "a Job's has at most 63 lower-case letters, digits, `-` and `.`, as it becomes a label",
};

const CRON_JOB_NAME: StringFormat = StringFormat {
    is_valid: |text| text.len() <= 52 && is_dns_subdomain(text),
    noun: "name",
    advice: "a CronJob's has at most 52 lower-case letters, digits, `-` and `.`, \
        as its Jobs add to it",
};

/// The rule for a resource's `metadata.name`.
pub fn rule_for(object: Object<'_>, version: KubeVersion) -> &'static StringFormat {
    let identity = object.identity;
    let labels_own_pods = || object.root.get("spec").get("manualSelector").as_bool() == Some(true);
    match (identity.kind(), identity.group()) {
        ("Service", "") if version < KubeVersion::v1(36) => &DNS_1035_LABEL,
        ("Service" | "Namespace", "") | ("StatefulSet", "apps") => &DNS_LABEL,
        ("Job", "batch") if !labels_own_pods() => &JOB_NAME,
        ("CronJob", "batch") => &CRON_JOB_NAME,
        ("Event", "")
        | ("IPAddress", "networking.k8s.io")
        | (_, "rbac.authorization.k8s.io" | "policy" | "apiregistration.k8s.io") => &PATH_SEGMENT,
        (_, "certificates.k8s.io") if is_built_in(identity) => &PATH_SEGMENT,
        // These are served by OpenShift itself, and are no CRDs.
        (_, group) if group.ends_with(".openshift.io") => &PATH_SEGMENT,
        _ => &RESOURCE_NAME,
    }
}
