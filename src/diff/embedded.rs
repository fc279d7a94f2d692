//! Documents inside strings.

use foldhash::{HashMap, HashMapExt};
use krm_yaml::{Document, Node, SourceText};

/// The one YAML or JSON map or list that a string holds. A single line such as `a: b` is prose.
pub fn open_document(text: &str) -> Option<Node> {
    if !text.contains('\n') && !text.starts_with(['{', '[']) {
        return None;
    }
    let documents = krm_yaml::parse(&SourceText::new("", text.to_owned())).ok()?;
    if documents
        .iter()
        .any(|document| !document.ambiguous_keys().is_empty())
    {
        return None;
    }
    let roots = documents.iter().map(Document::root);
    match roots.filter(|root| root.exists()).collect::<Vec<_>>()[..] {
        [root] if root.is_collection() => Some(root.to_node()),
        _ => None,
    }
}

/// Whether each word that comes or goes between two texts is in `told`. A comment, a tag, or the
/// last digit of `1.10` means nothing to YAML, but may to the program that reads the text.
pub fn is_all_told(old: &str, new: &str, told: &[String]) -> bool {
    // Or an escaped line break would join the word after it.
    let [old, new] = [old, new].map(|text| text.replace("\\n", " "));
    let mut balance = HashMap::new();
    for (text, step) in [(&old, -1), (&new, 1)] {
        for word in words(text) {
            *balance.entry(word).or_insert(0_i64) += step;
        }
    }
    for text in told {
        for word in words(&text.replace("\\n", " ")) {
            balance.remove(word);
        }
    }
    balance.values().all(|count| *count == 0)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && character != '.')
        .filter(|word| !word.is_empty())
}
