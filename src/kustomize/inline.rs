//! Parses patches and plugin configs that a kustomization holds inline, as a string of YAML,
//! instead of naming a file. An example is the block after `patch: |-` in an entry of `patches`.
//!
//! The parsed documents keep their positions, so errors point at lines of the kustomization file.

use krm_yaml::{Document, SourceText, Value};

use crate::diagnostic::Result;

/// Whether an entry that may be either a path or inline YAML looks like inline YAML.
pub fn is_inline(entry: Value<'_>) -> bool {
    let text = entry.raw_text();
    text.contains(": ") || text.contains('\n') || text.starts_with('{')
}

/// Parses the YAML documents in a string. Line numbers refer to the file that holds the string.
pub fn inline_documents(string: Value<'_>) -> Result<Vec<Document>> {
    documents_in(string.raw_text(), string)
}

/// Like [`inline_documents`], for a string that kustomize trims before parsing. A block scalar at
/// the end of the string therefore loses its final line break.
pub fn trimmed_inline_documents(string: Value<'_>) -> Result<Vec<Document>> {
    documents_in(string.raw_text().trim_end(), string)
}

fn documents_in(text: &str, string: Value<'_>) -> Result<Vec<Document>> {
    let source = match string.position_within(0, "") {
        Some(start) => SourceText::embedded(&start, text.to_owned()),
        None => SourceText::new("(inline)", text.to_owned()),
    };
    Ok(krm_yaml::parse(&source)?)
}
