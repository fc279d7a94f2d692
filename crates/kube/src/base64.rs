//! Encodes and decodes the base64 in a Secret's `data` and a ConfigMap's `binaryData`.
//!
//! [`decode`] is lenient, for steps that search or edit the decoded text. [`server_bytes`] accepts
//! only what the API server accepts, for validation and comparison.

use std::ops::Range;

use base64::alphabet;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::{BASE64_STANDARD, Engine};

/// Decodes base64 to text, ignoring white space. `None` if the input is not base64, or if the
/// decoded bytes are not UTF-8.
pub fn decode(text: &str) -> Option<String> {
    let bytes = BASE64_STANDARD
        .decode(text.split_whitespace().collect::<String>())
        .ok()?;
    String::from_utf8(bytes).ok()
}

/// The byte ranges of `text` that are binary data in base64, which the `replace` step must not
/// edit. These are the bodies of PEM certificates and keys, or the whole text if it is a PEM file
/// that was encoded again, as a `caBundle` is.
pub fn pem_ranges(text: &str) -> Vec<Range<usize>> {
    const BEGIN: &str = "-----BEGIN ";
    const BEGIN_IN_BASE64: &str = "LS0tLS1CRUdJTi";
    const DASHES: &str = "-----";
    /// Shorter than any real key, but longer than a placeholder that a user means to replace.
    const SHORTEST_BODY: usize = 64;
    let mut ranges = Vec::new();
    if text.starts_with(BEGIN_IN_BASE64) {
        ranges.push(0..text.len());
    }
    for (start, _) in text.match_indices(BEGIN) {
        let label = start + BEGIN.len();
        if let Some((name, rest)) = text[label..].split_once(DASHES)
            && let Some((body, _)) = rest.split_once(DASHES)
            && body.len() >= SHORTEST_BODY
            && body
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"+/= \r\n".contains(&byte))
        {
            let start = label + name.len() + DASHES.len();
            ranges.push(start..start + body.len());
        }
    }
    ranges
}

pub fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

/// Decodes base64 as the API server does: line breaks are allowed, but no other white space.
pub fn server_bytes(text: &str) -> Option<Vec<u8>> {
    const AS_IN_GO: GeneralPurpose = GeneralPurpose::new(
        &alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    AS_IN_GO.decode(text.replace(['\r', '\n'], "")).ok()
}
