//! Patches and plugin configs that are written in a string, in place of a file's name.

use krm_yaml::{Document, SourceText, Value};

use crate::diagnostic::Result;

/// Whether an entry that may be a path or a document is a document.
pub fn is_inline(entry: Value<'_>) -> bool {
    let text = entry.raw_text();
    text.contains(": ") || text.contains('\n') || text.starts_with('{')
}

/// The documents in a string of a config, such as a patch. Their lines are counted as in its file.
pub fn inline_documents(string: Value<'_>) -> Result<Vec<Document>> {
    documents_in(string.raw_text(), string)
}

/// The same, for a string that kustomize trims, so that a block at its end loses its line break.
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
