//! Where kustomize reads YAML otherwise than Kubernetes does.
//!
//! It reads resources and merge patches as YAML 1.2, with timestamps, but JSON patches as YAML 1.1.
//! What differs is spelt out as a file is read, so that all later code, and kubectl, agree with it.

use std::sync::LazyLock;

use jiff::civil::DateTime;
use krm_kube::annotations;
use krm_yaml::{Document, Node, Number, Path, Segment, Value, ValueKind};
use regex::Regex;

use super::folded_blocks;

/// What a text without quotes means to kustomize.
pub fn plain(text: &str) -> Node {
    let node = Node::plain(text);
    if is_word_for_boolean(node.value()) {
        Node::string(text)
    } else {
        timestamp(text).map_or(node, Node::string)
    }
}

/// Such as `yes` and `off`, which are strings in YAML 1.2.
pub fn is_word_for_boolean(value: Value<'_>) -> bool {
    value.raw_text().len() < "true".len() && value.as_bool().is_some()
}

/// A date or time as kustomize writes it again.
fn timestamp(text: &str) -> Option<String> {
    static FORM: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let time = r"(?:([Tt ])([0-9]{1,2}):([0-9]{1,2}):([0-9]{1,2})(\.[0-9]+)?(Z|[+-][0-9]{2}:[0-9]{2})?)?";
        Regex::new(&format!(
            "^([0-9]{{4}})-([0-9]{{1,2}})-([0-9]{{1,2}}){time}$"
        ))
        .ok()
    });
    if !matches!(
        text.as_bytes(),
        [b'0'..=b'9', _, _, _, b'-', b'0'..=b'9', ..]
    ) {
        return None;
    }
    let parts = FORM.as_ref()?.captures(text)?;
    let part = |number: usize| parts.get(number).map_or("", |part| part.as_str());
    let small = |number: usize| part(number).parse().unwrap_or(0);
    // A `T` needs a zone, and a space allows none.
    if matches!(part(4), "T" | "t") == part(9).is_empty() {
        return None;
    }
    let time = DateTime::new(
        part(1).parse().ok()?,
        small(2),
        small(3),
        small(5),
        small(6),
        small(7),
        0,
    )
    .ok()?;
    let nanoseconds = part(8).get(..".123456789".len()).unwrap_or(part(8));
    let zone = match part(9) {
        "" | "+00:00" | "-00:00" => "Z",
        zone => zone,
    };
    Some(format!(
        "{time}{}{zone}",
        nanoseconds.trim_end_matches('0').trim_end_matches('.')
    ))
}

/// A document's value. If a block scalar ends the text with no line break, kubectl adds one, and
/// kustomize does not.
pub fn root_of(document: &Document) -> Node {
    let mut root = document.root().to_node();
    if document.text().ends_with(['\n', '\r']) {
        return root;
    }
    let (mut path, mut last) = (Path::default(), document.root());
    loop {
        let entries = last
            .entries()
            .map(|(key, child)| (Segment::from(key.to_owned()), child));
        let items = last
            .items()
            .enumerate()
            .map(|(index, item)| (Segment::from(index), item));
        let Some((segment, child)) = entries.chain(items).last() else {
            break;
        };
        path.push(segment);
        last = child;
    }
    let ends_text =
        |written: &str| written.starts_with(['|', '>']) && document.text().ends_with(written);
    if last.written_text().is_some_and(ends_text)
        && let Some(text) = last.raw_text().strip_suffix('\n')
        && let Some(node) = root.at_mut(&path)
    {
        *node = Node::respelled(last, text.to_owned());
    }
    root
}

/// False for the usual document, which kustomize reads as Kubernetes does, apart from its
/// annotations.
pub fn may_differ_in(document: &Document) -> bool {
    document.doubtful_scalars().any(|value| {
        let text = value.raw_text();
        if value.is_folded() {
            folded_blocks::after_round_trip(text).is_some()
        } else if value.kind() == ValueKind::String {
            timestamp(text).is_some()
        } else {
            is_word_for_boolean(value) || value.is_before_colon()
        }
    })
}

/// A resource or a merge patch, with each value spelt as kustomize reads it.
pub fn of_resource(root: Value<'_>) -> Node {
    with_annotations_of(
        root,
        respell(root, as_yaml_1_2).unwrap_or_else(|| root.to_node()),
    )
}

/// `node` with the annotations of `root`, as the strings that were typed.
pub fn with_annotations_of(root: Value<'_>, mut node: Node) -> Node {
    for (key, value) in annotations::of(root).entries() {
        let now = annotations::of(node.value()).get(key);
        let typed = match value.text() {
            Some(text) if value.kind() != ValueKind::String => {
                Node::string(text).in_place_of(value)
            }
            _ if now.is(value) => continue,
            _ => value.to_node(),
        };
        if let Some(map) = node.at_mut(&annotations::map_path()) {
            map.insert(key, typed);
        }
    }
    node
}

/// Spells the annotations that were typed without quotes as JSON would: `1.10` becomes `1.1`.
pub fn pass_annotations_through_json(root: &mut Node) {
    let mut respelled = Vec::new();
    for (key, value) in annotations::of(root.value()).entries() {
        let is_as_read = value.is_parsed() || value.replaced_text() == value.text();
        if is_as_read && !value.is_quoted() {
            let typed = plain(value.raw_text());
            let text = json_text(typed.value())
                .unwrap_or_else(|| typed.value().text().unwrap_or("null").to_owned());
            respelled.push((annotations::path(key), Node::string(text)));
        }
    }
    for (path, text) in respelled {
        // The key is there already, so this cannot fail.
        _ = root.set(&path, &text);
    }
}

/// The value of a JSON patch's operation, spelt as JSON would have it.
pub fn of_json_patch(value: Value<'_>) -> Node {
    respell(value, as_json).unwrap_or_else(|| value.to_node())
}

/// Takes a scalar and its map or list, and gives none if the scalar stays as it is.
type Speller = fn(Value<'_>, Value<'_>) -> Option<Node>;

fn as_yaml_1_2(value: Value<'_>, parent: Value<'_>) -> Option<Node> {
    let text = value.raw_text();
    if is_word_for_boolean(value) {
        return Some(Node::string(text));
    }
    if value.is_folded() {
        return folded_blocks::after_round_trip(text).map(Node::string);
    }
    let full = timestamp(text)?;
    // In brackets kustomize puts quotes around a colon before it looks for times.
    let is_string =
        value.is_quoted() || !value.is_parsed() || (parent.is_flow() && text.contains(':'));
    (!is_string && full != text).then(|| Node::string(full))
}

fn as_json(value: Value<'_>, _: Value<'_>) -> Option<Node> {
    let text = json_text(value).filter(|text| text != value.raw_text())?;
    Some(Node::plain(&text))
}

/// Of a boolean or a number.
fn json_text(value: Value<'_>) -> Option<String> {
    match value.as_number() {
        Some(number @ Number::Float(float)) if float.fract() != 0.0 => Some(number.to_string()),
        Some(number) => number.as_i64().map(|int| int.to_string()),
        None => value.as_bool().map(|truth| truth.to_string()),
    }
}

/// None if nothing changes.
fn respell(value: Value<'_>, speller: Speller) -> Option<Node> {
    let respell_child = |child: Value<'_>| {
        if child.is_collection() {
            respell(child, speller)
        } else {
            Some(speller(child, value)?.in_place_of(child))
        }
    };
    let mut changed: Option<Node> = None;
    if value.is_map() {
        for (key, child) in value.entries() {
            if let Some(new) = respell_child(child) {
                changed
                    .get_or_insert_with(|| value.to_node())
                    .insert(key, new);
            }
        }
    } else if value.is_seq() {
        for (index, item) in value.items().enumerate() {
            if let Some(new) = respell_child(item) {
                changed.get_or_insert_with(|| value.to_node()).items_mut()?[index] = new;
            }
        }
    } else {
        changed = speller(value, Value::MISSING);
    }
    changed
}

/// The text that a scalar had in its file, which is what kustomize copies.
pub fn as_typed(value: Value<'_>) -> &str {
    let respelled = |typed: &str| {
        if value.is_folded() {
            folded_blocks::after_round_trip(typed)
        } else {
            timestamp(typed)
        }
    };
    let Some(typed) = value.replaced_text() else {
        return value.raw_text();
    };
    // A block at the end of its text may have lost its line break first.
    let mut candidates = [typed, typed.strip_suffix('\n').unwrap_or(typed)].into_iter();
    candidates
        .find(|typed| respelled(typed).is_some_and(|new| new == value.raw_text()))
        .unwrap_or(value.raw_text())
}

/// How the scalars of a resource are quoted.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Quotes {
    #[default]
    AsTyped,
    /// A JSON patch has made kustomize write it anew.
    WhereNeeded,
}

/// What a scalar becomes when kustomize writes it over another: it takes the old one's quotes, and
/// with them becomes a string.
pub fn written_over(old: Value<'_>, new: Value<'_>, quotes: Quotes) -> Node {
    let text = old.raw_text();
    let was_plain = old.replaced_text() == Some(text) && !old.is_quoted();
    let needs_quotes = old.kind() == ValueKind::String
        && (Node::plain(text).value().kind() != ValueKind::String || text.contains('\n'));
    let is_quoted = match quotes {
        Quotes::AsTyped => old.is_quoted() || (needs_quotes && !was_plain),
        Quotes::WhereNeeded => needs_quotes,
    };
    if is_quoted {
        let typed = as_typed(new);
        let is_folded = old.is_folded() && quotes == Quotes::AsTyped;
        let refolded = if is_folded {
            folded_blocks::after_round_trip(typed)
        } else {
            None
        };
        Node::string(refolded.as_deref().unwrap_or(typed))
    } else if new.is_folded() && old.text().is_some() {
        // It is a `>` block no longer, so its line breaks survive.
        Node::string(as_typed(new))
    } else {
        new.to_node()
    }
}
