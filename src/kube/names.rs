//! The names, label keys and label values that the API server accepts.

use schemars::JsonSchema;
use serde::Deserialize;

fn is_made_of(text: &str, longest: usize, is_edge: fn(&u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.len() <= longest
        && bytes.first().is_some_and(is_edge)
        && bytes.last().is_some_and(is_edge)
        && bytes.iter().all(|byte| is_edge(byte) || inner.contains(byte))
}

fn is_lower_alphanumeric(byte: &u8) -> bool {
    byte.is_ascii_lowercase() || byte.is_ascii_digit()
}

pub fn is_dns_label(text: &str) -> bool {
    is_made_of(text, 63, is_lower_alphanumeric, b"-")
}

pub fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(|label| is_made_of(label, 253, is_lower_alphanumeric, b"-"))
}

fn is_label_name(text: &str) -> bool {
    is_made_of(text, 63, u8::is_ascii_alphanumeric, b"-_.")
}

/// Defines a string that is checked as it is read.
macro_rules! checked_string {
    ($(#[$doc:meta])* $name:ident, $is_valid:expr, $complaint:literal) => {
        $(#[$doc])*
        #[derive(Clone, Deserialize, JsonSchema)]
        #[serde(try_from = "String")]
        #[schemars(with = "String")]
        pub struct $name(String);

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                let is_valid: fn(&str) -> bool = $is_valid;
                if is_valid(&text) { Ok(Self(text)) } else { Err(format!("`{text}` is not a valid {}", $complaint)) }
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }
    };
}
pub(crate) use checked_string;

checked_string!(
    /// A namespace's name.
    NamespaceName,
    is_dns_label,
    "namespace; use at most 63 lower-case letters, digits and `-`, with no `-` at either end"
);

checked_string!(
    /// A resource's name.
    ResourceName,
    is_dns_subdomain,
    "name; use at most 253 lower-case letters, digits, `-` and `.`, with a letter or digit at each end"
);

checked_string!(
    /// The key of a label or an annotation.
    MetadataKey,
    |text| text.split_once('/').map_or(is_label_name(text), |(prefix, name)| is_dns_subdomain(prefix) && is_label_name(name)),
    "key; use an optional `example.com/` and at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end"
);

checked_string!(
    /// A label's value.
    LabelValue,
    |text| text.is_empty() || is_label_name(text),
    "label value; use at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end"
);
