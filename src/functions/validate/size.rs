//! Finds resources that are too large for the API server, as part of the `schema` check.
//!
//! There are two limits. No request may be over 3 MiB. And a client-side `kubectl apply` copies the
//! whole resource into the `last-applied-configuration` annotation, while a resource's annotations
//! may total only 256 KiB.

use krm_kube::annotations::{LAST_APPLIED, MAX_TOTAL_BYTES};
use krm_kube::schema_sizes::MAX_REQUEST_BYTES;
use krm_yaml::Value;

use crate::diagnostic::{Diagnostic, Severity};
use crate::stream::Resource;

/// Returns an error if the resource is too large for any request, or a note if it only needs
/// `kubectl apply --server-side`.
pub fn check(resource: &Resource) -> Option<Diagnostic> {
    let root = resource.root();
    if is_surely_small(root) {
        return None;
    }
    let resource_bytes = json_bytes(root);
    let annotations = root.get("metadata").get("annotations");
    // kubectl replaces an existing last-applied annotation, so that one does not count.
    let other_annotations = annotations
        .entries()
        .filter(|(key, _)| *key != LAST_APPLIED);
    let other_bytes: usize = other_annotations
        .map(|(key, value)| key.len() + value.raw_text().len())
        .sum();
    let last_applied_bytes =
        resource_bytes - json_bytes(annotations.get(LAST_APPLIED)).min(resource_bytes);

    let size = format!("is {} KiB as JSON", resource_bytes >> 10);
    let (severity, message) = if resource_bytes as u64 > MAX_REQUEST_BYTES {
        let problem = "and an API server takes no request over 3 MiB; split it";
        (Severity::Error, format!("{size}, {problem}"))
    } else if LAST_APPLIED.len() + last_applied_bytes + other_bytes > MAX_TOTAL_BYTES {
        let problem = "too large for the annotation of at most 256 KiB that `kubectl apply` \
            copies it into; apply it with --server-side";
        (Severity::Info, format!("{size}, {problem}"))
    } else {
        return None;
    };
    Some(resource.diagnostic(severity, &[], message))
}

/// Whether an upper bound of the size is within both limits. This clears most resources without
/// reading their text.
fn is_surely_small(root: Value<'_>) -> bool {
    /// One byte becomes at most six as a JSON escape in the last-applied copy. It counts once more
    /// if it is in another annotation, since all annotations share the limit.
    const MAX_GROWTH_PER_BYTE: usize = 7;
    /// Quotes around a key and its value, a colon and a comma.
    const MAX_PUNCTUATION: usize = 6;
    let size = root.size();
    LAST_APPLIED.len() + size.bytes * MAX_GROWTH_PER_BYTE + size.nodes * MAX_PUNCTUATION
        <= MAX_TOTAL_BYTES
}

/// Computes the length of the value in JSON as Go writes it, without building the text.
fn json_bytes(value: Value<'_>) -> usize {
    let children: usize = if value.is_map() {
        let entries = value.entries();
        entries
            .map(|(key, child)| string_bytes(key) + json_bytes(child) + ":,".len())
            .sum()
    } else if value.is_seq() {
        value.items().map(|item| json_bytes(item) + ",".len()).sum()
    } else {
        return value.as_str().map_or(value.raw_text().len(), string_bytes);
    };
    // Add the opening bracket. The comma counted after the last child stands for the closing one.
    1 + children.max(1)
}

/// The length of a quoted JSON string. Go also escapes `<`, `>` and `&`.
fn string_bytes(text: &str) -> usize {
    let bytes = text.bytes().map(|byte| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' => r"\n".len(),
        b'<' | b'>' | b'&' | ..0x20 => r"\u003c".len(),
        _ => 1,
    });
    bytes.sum::<usize>() + "\"\"".len()
}
