//! Handles a key that is repeated in a strategic merge patch. Kubernetes takes the last of them, but
//! kustomize takes the first.

use krm_yaml::{Document, Node};

use crate::diagnostic::{Diagnostic, Result};

/// Put before each later occurrence of a key, so that the parser keeps the first.
const MARK: &str = "krm-overlay-repeated-";

/// Parses a patch again with the later occurrences of each key marked. `None` if no key is repeated.
pub fn with_later_keys_marked(
    documents: &[Document],
) -> Result<Option<(Vec<Document>, Vec<Diagnostic>)>> {
    let mut repeats: Vec<_> = documents
        .iter()
        .flat_map(Document::ambiguous_keys)
        .collect();
    repeats.retain(|key| key.is_repeated);
    repeats.sort_by_key(|key| key.position.offset);
    let Some(source) = repeats.first().map(|key| key.position.source.clone()) else {
        return Ok(None);
    };
    let (mut text, mut copied) = (String::new(), 0);
    for (number, key) in repeats.iter().enumerate() {
        let is_quoted = source.text[key.position.offset..].starts_with(['"', '\'']);
        let start = key.position.offset + usize::from(is_quoted);
        text.extend([&source.text[copied..start], MARK, &number.to_string()]);
        copied = start;
    }
    let marked = krm_yaml::parse(&source.with_text(text + &source.text[copied..]))?;
    let message = "this key is repeated, and kustomize takes the first; remove one";
    let warnings = repeats
        .into_iter()
        .map(|key| Diagnostic::warning(message).at(Some(key.position)));
    Ok(Some((marked, warnings.collect())))
}

pub fn remove_marked_keys(root: &mut Node) {
    let mut marked = Vec::new();
    root.value().walk(|trail, _| {
        let is_marked = trail.key(0).starts_with(MARK);
        marked.extend(is_marked.then(|| trail.path()));
        !is_marked
    });
    for path in marked {
        root.remove(&path);
    }
}
