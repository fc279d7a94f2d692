//! Resources that are too large to send to an API server, or to apply without `--server-side`.

use krm_kube::annotations::{LAST_APPLIED, MAX_TOTAL_BYTES};
use krm_kube::schema_sizes::MAX_REQUEST_BYTES;
use krm_yaml::Value;

use crate::diagnostic::{Diagnostic, Severity};
use crate::stream::Resource;

/// An error if no request can hold the resource. A note if only a client-side `kubectl apply` fails,
/// which copies the whole resource into an annotation.
pub fn check(resource: &Resource) -> Option<Diagnostic> {
    let root = resource.root();
    if is_surely_small(root) {
        return None;
    }
    let whole = json_bytes(root);
    let annotations = root.get("metadata").get("annotations");
    // kubectl replaces an earlier copy.
    let others = annotations
        .entries()
        .filter(|(key, _)| *key != LAST_APPLIED);
    let others: usize = others
        .map(|(key, value)| key.len() + value.raw_text().len())
        .sum();
    let copy = whole - json_bytes(annotations.get(LAST_APPLIED)).min(whole);

    let size = format!("is {} KiB as JSON", whole >> 10);
    let (severity, message) = if whole as u64 > MAX_REQUEST_BYTES {
        let problem = "and an API server takes no request over 3 MiB; split it";
        (Severity::Error, format!("{size}, {problem}"))
    } else if LAST_APPLIED.len() + copy + others > MAX_TOTAL_BYTES {
        let problem = "too large for the annotation of at most 256 KiB that `kubectl apply` \
            copies it into; apply it with --server-side";
        (Severity::Info, format!("{size}, {problem}"))
    } else {
        return None;
    };
    Some(resource.diagnostic(severity, &[], message))
}

/// A quick test that clears most resources without reading their text.
fn is_surely_small(root: Value<'_>) -> bool {
    /// Six for an escape in the copy, and one for the annotations that stay beside it.
    const MAX_GROWTH_PER_BYTE: usize = 7;
    /// Quotes around a key and its value, a colon and a comma.
    const MAX_PUNCTUATION: usize = 6;
    let size = root.size();
    LAST_APPLIED.len() + size.bytes * MAX_GROWTH_PER_BYTE + size.nodes * MAX_PUNCTUATION
        <= MAX_TOTAL_BYTES
}

/// The length of the value as Go writes it in JSON, without writing it.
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
    // The last comma stands for the closing bracket.
    1 + children.max(1)
}

fn string_bytes(text: &str) -> usize {
    let bytes = text.bytes().map(|byte| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' => r"\n".len(),
        b'<' | b'>' | b'&' | ..0x20 => r"\u003c".len(),
        _ => 1,
    });
    bytes.sum::<usize>() + "\"\"".len()
}
