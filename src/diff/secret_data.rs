//! Normalises two versions of a Secret, so that they differ only where the stored Secrets would.
//!
//! The API server encodes each entry of `stringData` and puts it into `data`, replacing any entry
//! with that key. So `stringData: {a: b}` and `data: {a: Yg==}` are the same Secret. The server
//! keeps only the bytes, so line breaks in base64 do not count either.

use krm_kube::base64;
use krm_yaml::{Node, Path, Value};

/// Rewrites both sides, moving a `stringData` entry to `data` where the other side has it only
/// there. A key that both sides have under `stringData` stays, so that the report names the field
/// that the author wrote.
pub fn align(sides: &mut [Node; 2]) {
    let [old, new] = sides.clone();
    for (side, own, other) in [(0, &old, &new), (1, &new, &old)] {
        let (own, other, side) = (own.value(), other.value(), &mut sides[side]);
        for (key, value) in own.get("data").entries() {
            if own.get("stringData").get(key).exists() {
                side.remove(&field("data", key));
            } else if let Some(bytes) = value.as_str().and_then(base64::server_bytes) {
                set_data(side, key, &base64::encode(bytes));
            }
        }
        for (key, value) in own.get("stringData").entries() {
            if let Some(text) = value.as_str()
                && is_only_in_data(other, key)
                && set_data(side, key, &base64::encode(text))
            {
                side.remove(&field("stringData", key));
            }
        }
    }
}

/// Decodes the base64 values under `data` for display. Binary values stay encoded.
pub fn decode(secret: &mut Node) {
    for (key, value) in secret.clone().value().get("data").entries() {
        if let Some(text) = base64::decode(value.raw_text()) {
            set_data(secret, key, &text);
        }
    }
}

fn is_only_in_data(secret: Value<'_>, key: &str) -> bool {
    secret.get("data").get(key).exists() && !secret.get("stringData").get(key).exists()
}

/// Sets one entry of `data`. Returns false if `data` is not a map.
fn set_data(secret: &mut Node, key: &str, text: &str) -> bool {
    secret.set(&field("data", key), &Node::string(text)).is_ok()
}

fn field(map: &'static str, key: &str) -> Path {
    Path::of(&[map]).join(key.to_owned())
}
