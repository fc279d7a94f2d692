//! Parses YAML and JSON documents that are embedded in strings, such as a `config.yaml` entry in a
//! ConfigMap.
//!
//! `compare.rs` uses this to report the changed field inside the string rather than the whole
//! string.

use foldhash::{HashMap, HashMapExt};
use krm_yaml::{Document, Node, SourceText};

/// Parses a string that holds exactly one YAML or JSON map or list, with no ambiguous keys. `None`
/// for anything else, including a single line such as `a: b`, which is probably prose.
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

/// Whether every word that was added or removed between `old` and `new` appears in `reported`.
///
/// This catches changes that a comparison of the parsed documents misses. A comment, a tag or the
/// last digit of `1.10` means nothing to YAML, but may matter to the program that reads the text.
pub fn covers_all_changed_words(old: &str, new: &str, reported: &[String]) -> bool {
    // Otherwise the `n` of an escaped line break would become part of the next word.
    let [old, new] = [old, new].map(|text| text.replace("\\n", " "));
    let mut balance = HashMap::new();
    for (text, step) in [(&old, -1), (&new, 1)] {
        for word in words(text) {
            *balance.entry(word).or_insert(0_i64) += step;
        }
    }
    for text in reported {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_single_unambiguous_map_or_list_is_a_document() {
        for (text, expected) in [
            ("a: b\n", true),
            ("- a\n- b", true),
            (r#"{"a": 1}"#, true),
            ("a: b", false),
            ("two lines\nof prose\n", false),
            ("a: 1\n---\nb: 2\n", false),
            ("a: 1\na: 2\n", false),
            ("[unclosed", false),
        ] {
            assert_eq!(open_document(text).is_some(), expected, "{text:?}");
        }
    }

    #[test]
    fn a_changed_word_that_is_not_reported_is_noticed() {
        for (old, new, reported, expected) in [
            ("port: 80", "port: 81", "80 81", true),
            ("a: 1\nb: 2", "b: 2\na: 3", "1 3", true),
            (r#""x\nold""#, r#""x\nnew""#, "old new", true),
            ("port: 80", "port: 81 # why", "80 81", false),
            ("a: 1.1\nb: 2", "a: 1.10\nb: 3", "2 3", false),
        ] {
            let is_covered = covers_all_changed_words(old, new, &[reported.to_owned()]);
            assert_eq!(is_covered, expected, "{old:?} to {new:?}");
        }
    }
}
