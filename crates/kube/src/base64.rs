//! The base64 of Secrets and `binaryData`.

use std::ops::Range;

use base64::alphabet;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use base64::prelude::{BASE64_STANDARD, Engine};

/// None if it is no base64, or holds no UTF-8 text.
pub fn decode(text: &str) -> Option<String> {
    let bytes = BASE64_STANDARD
        .decode(text.split_whitespace().collect::<String>())
        .ok()?;
    String::from_utf8(bytes).ok()
}

/// The parts of a text that are binary data in base64: the bodies of its PEM certificates and keys,
/// or all of it if it encodes those, as a `caBundle` does.
pub fn pem_ranges(text: &str) -> Vec<Range<usize>> {
    const BEGIN: &str = "-----BEGIN ";
    const BEGIN_IN_BASE64: &str = "LS0tLS1CRUdJTi";
    const DASHES: &str = "-----";
    /// Less than any key, and more than a placeholder that someone means to replace.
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

/// The bytes that the API server reads from it: it allows line breaks, but no other white space.
pub fn server_bytes(text: &str) -> Option<Vec<u8>> {
    const AS_IN_GO: GeneralPurpose = GeneralPurpose::new(
        &alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    AS_IN_GO.decode(text.replace(['\r', '\n'], "")).ok()
}
