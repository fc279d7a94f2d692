//! Brings two versions of a Secret into forms that differ only where the stored Secrets do.
//!
//! An API server encodes each entry of `stringData` and puts it into `data`, over any entry of that
//! key. It keeps only the bytes, so the line breaks in base64 do not count either.

use krm_kube::base64;
use krm_yaml::{Node, Path, Value};

/// A key that both sides have under `stringData` stays there, so that the report names the field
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

/// Replaces the base64 under `data` by its text, wherever that is text.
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

/// Returns false if `data` is no map.
fn set_data(secret: &mut Node, key: &str, text: &str) -> bool {
    secret.set(&field("data", key), &Node::string(text)).is_ok()
}

fn field(map: &'static str, key: &str) -> Path {
    Path::of(&[map]).join(key.to_owned())
}
