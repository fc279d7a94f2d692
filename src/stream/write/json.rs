//! Writes output documents as JSON.
//!
//! JSON input keeps its source text where the [`JsonRule`] allows. Otherwise the JSON is generated
//! afresh, and several resources are wrapped in one `kind: List`.

use std::sync::Arc;

use krm_kube::lists;
use krm_yaml::{Document, Node, Value, write};

use super::documents::OutputDocument;
use crate::diagnostic::Result;
use crate::stream::resource::Resource;

/// How strict the JSON output must be, which decides whether JSON source text can be reused.
#[derive(Clone, Copy, PartialEq)]
pub enum JsonRule {
    /// Keep any source text, even with a trailing comma. The output is JSON only because the input
    /// was.
    KeepText,
    /// Keep source text that is valid JSON, even several objects in a row. For a `.json` file.
    ValidText,
    /// Write exactly one valid JSON value, with no byte order mark. For `--format json`.
    OneValue,
}

/// Fails if a resource holds `.inf` or `.nan`, which JSON cannot represent.
pub fn check_numbers<'a>(resources: impl IntoIterator<Item = &'a Resource>) -> Result<()> {
    for resource in resources {
        if resource.origin.is_json && resource.root().is_parsed() {
            continue;
        }
        let mut invalid_field = None;
        resource.root().walk_scalars(|trail, value| {
            if value
                .as_number()
                .is_some_and(|number| !number.as_f64().is_finite())
            {
                invalid_field.get_or_insert_with(|| trail.path());
            }
        });
        if let Some(field) = invalid_field {
            return Err(resource.error(
                &field,
                "JSON cannot hold this number; quote it, or write YAML instead",
            ));
        }
    }
    Ok(())
}

/// Whether a document's source text is strictly valid JSON. The YAML parser accepts more, such as a
/// trailing comma or the escape `\e`.
pub fn is_valid(document: &Document) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(document.text()).is_ok()
}

fn may_keep_text(doc: &OutputDocument<'_>, rule: JsonRule) -> bool {
    doc.is_json
        && doc
            .input_document()
            .is_some_and(|document| rule == JsonRule::KeepText || is_valid(document))
}

/// Whether all the documents are unsliced top-level objects of the same input.
fn are_from_one_input(docs: &[&OutputDocument<'_>]) -> bool {
    let is_same_input =
        |[a, b]: &[&OutputDocument<'_>; 2]| match (a.input_document(), b.input_document()) {
            (Some(a), Some(b)) => Arc::ptr_eq(&a.source, &b.source),
            _ => false,
        };
    docs.iter().all(|doc| !doc.is_sliced) && docs.array_windows().all(is_same_input)
}

/// Appends `docs` to `out`. Comment-only documents are dropped.
pub fn write(docs: &[OutputDocument<'_>], rule: JsonRule, out: &mut String) {
    let docs: Vec<_> = docs.iter().filter(|doc| !doc.is_blank()).collect();
    let has_right_shape = match docs.len() {
        0 => rule == JsonRule::KeepText,
        1 => true,
        _ => rule != JsonRule::OneValue && are_from_one_input(&docs),
    };
    if has_right_shape && docs.iter().all(|doc| may_keep_text(doc, rule)) {
        for doc in docs {
            doc.write_source_text(out);
        }
    } else if let [only] = docs[..] {
        out.push_str(&write::json(only.root.value()));
    } else {
        let members = docs.iter().flat_map(|doc| members(doc.root.value()));
        out.push_str(&write::json(lists::new_list(members).value()));
    }
}

/// The items that a document adds to the output's List. A List or array adds its members, so that
/// Lists are not nested.
fn members(root: Value<'_>) -> Vec<Node> {
    let items = if root.get("kind").text() == Some("List") {
        root.get("items")
    } else {
        root
    };
    if items.is_seq() {
        items.items().map(Value::to_node).collect()
    } else {
        vec![root.to_node()]
    }
}
