//! Reproduces the ways in which kustomize reads and writes scalars differently from Kubernetes.
//!
//! kustomize parses resources and strategic merge patches as YAML 1.2 with timestamps, so `yes` is
//! a string and `2024-01-02` becomes `2024-01-02T00:00:00Z`. It parses JSON patches as YAML 1.1.
//! Such scalars are *normalised* when a file is read: rewritten in an unambiguous form, so that the
//! rest of the build, and later kubectl, see the value that kustomize sees.

use std::sync::LazyLock;

use jiff::civil::DateTime;
use krm_kube::annotations;
use krm_yaml::{Document, Node, Number, Path, Segment, Value, ValueKind};
use regex::Regex;

use super::folded_blocks;

/// The value that kustomize reads from `text` as a plain (unquoted) scalar.
pub fn plain(text: &str) -> Node {
    let node = Node::plain(text);
    if is_yaml_1_1_boolean(node.value()) {
        Node::string(text)
    } else {
        timestamp(text).map_or(node, Node::string)
    }
}

/// Whether this is a YAML 1.1 boolean such as `yes` or `off`, which is a string in YAML 1.2. All of
/// these are shorter than `true` and `false`.
pub fn is_yaml_1_1_boolean(value: Value<'_>) -> bool {
    value.raw_text().len() < "true".len() && value.as_bool().is_some()
}

/// The RFC 3339 form in which kustomize writes a date or time. `None` if `text` is not one.
fn timestamp(text: &str) -> Option<String> {
    static TIMESTAMP: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let time = r"(?:([Tt ])([0-9]{1,2}):([0-9]{1,2}):([0-9]{1,2})(\.[0-9]+)?(Z|[+-][0-9]{2}:[0-9]{2})?)?";
        Regex::new(&format!(
            "^([0-9]{{4}})-([0-9]{{1,2}})-([0-9]{{1,2}}){time}$"
        ))
        .ok()
    });
    // A cheap check, so that most strings skip the regex.
    if !matches!(
        text.as_bytes(),
        [b'0'..=b'9', _, _, _, b'-', b'0'..=b'9', ..]
    ) {
        return None;
    }
    let parts = TIMESTAMP.as_ref()?.captures(text)?;
    // Groups: 1-3 date, 4 separator, 5-7 time, 8 fraction of a second, 9 time zone.
    let part = |number: usize| parts.get(number).map_or("", |part| part.as_str());
    let two_digits = |number: usize| part(number).parse().unwrap_or(0);
    // A time after `T` must have a zone, and a time after a space must not.
    if matches!(part(4), "T" | "t") == part(9).is_empty() {
        return None;
    }
    let time = DateTime::new(
        part(1).parse().ok()?,
        two_digits(2),
        two_digits(3),
        two_digits(5),
        two_digits(6),
        two_digits(7),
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

/// A document's root as kustomize reads it. If the text ends in a block scalar without a final line
/// break, kubectl adds one to the value and kustomize does not.
pub fn root_of(document: &Document) -> Node {
    let mut root = document.root().to_node();
    if document.text().ends_with(['\n', '\r']) {
        return root;
    }
    // Find the last scalar in the document.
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
    let ends_text = |source_text: &str| {
        source_text.starts_with(['|', '>']) && document.text().ends_with(source_text)
    };
    if last.written_text().is_some_and(ends_text)
        && let Some(text) = last.raw_text().strip_suffix('\n')
        && let Some(node) = root.at_mut(&path)
    {
        *node = Node::respelled(last, text.to_owned());
    }
    root
}

/// Whether kustomize may read a scalar or key of the document differently from Kubernetes, leaving
/// annotations aside. This quick check lets most documents skip normalisation.
pub fn may_differ_in(document: &Document) -> bool {
    document.parser_dependent_scalars().any(|value| {
        let text = value.raw_text();
        if value.is_folded() {
            folded_blocks::after_round_trip(text).is_some()
        } else if value.kind() == ValueKind::String {
            timestamp(text).is_some()
        } else {
            is_yaml_1_1_boolean(value) || value.is_before_colon()
        }
    })
}

/// A copy in which unquoted keys such as `on` and `n` are `true` and `false`, as in YAML 1.1.
pub fn with_boolean_keys(value: Value<'_>) -> Node {
    let key_text = |key: Value<'_>| match Node::plain(key.raw_text()).value().as_bool() {
        Some(boolean) if !key.is_quoted() => boolean.to_string(),
        _ => key.raw_text().to_owned(),
    };
    match value.kind() {
        ValueKind::Map => {
            let pairs = value
                .pairs()
                .map(|(key, child)| (key_text(key), with_boolean_keys(child)));
            Node::map(pairs).in_place_of(value)
        }
        ValueKind::Seq => Node::seq(value.items().map(with_boolean_keys)).in_place_of(value),
        _ => value.to_node(),
    }
}

/// Normalises every scalar of a resource or a strategic merge patch.
pub fn of_resource(root: Value<'_>) -> Node {
    with_annotations_of(
        root,
        normalise(root, as_yaml_1_2).unwrap_or_else(|| root.to_node()),
    )
}

/// Returns `node` with each annotation set to its source text in `root`, as a string. This undoes
/// any normalisation of annotations.
pub fn with_annotations_of(root: Value<'_>, mut node: Node) -> Node {
    for (key, value) in annotations::of(root).entries() {
        let current = annotations::of(node.value()).get(key);
        let original = match value.text() {
            Some(text) if value.kind() != ValueKind::String => {
                Node::string(text).in_place_of(value)
            }
            _ if current.is(value) => continue,
            _ => value.to_node(),
        };
        if let Some(map) = node.at_mut(&annotations::map_path()) {
            map.insert(key, original);
        }
    }
    node
}

/// Rewrites unquoted annotations as a conversion to JSON would, so `1.10` becomes `"1.1"`. In
/// kustomize, this is a side effect of applying a JSON patch.
pub fn pass_annotations_through_json(root: &mut Node) {
    let mut normalised = Vec::new();
    for (key, value) in annotations::of(root.value()).entries() {
        let is_as_read = value.is_parsed() || value.replaced_text() == value.text();
        if is_as_read && !value.is_quoted() {
            let original = plain(value.raw_text());
            let text = json_text(original.value())
                .unwrap_or_else(|| original.value().text().unwrap_or("null").to_owned());
            normalised.push((annotations::path(key), Node::string(text)));
        }
    }
    for (path, text) in normalised {
        // The key is there already, so this cannot fail.
        _ = root.set(&path, &text);
    }
}

/// Normalises the `value` of a JSON patch operation to its JSON form: `yes` becomes `true`.
pub fn of_json_patch(value: Value<'_>) -> Node {
    normalise(value, as_json).unwrap_or_else(|| value.to_node())
}

/// Normalises one scalar, given the scalar and its parent map or list. `None` leaves it unchanged.
type ScalarConverter = fn(Value<'_>, Value<'_>) -> Option<Node>;

fn as_yaml_1_2(value: Value<'_>, parent: Value<'_>) -> Option<Node> {
    let text = value.raw_text();
    if is_yaml_1_1_boolean(value) {
        return Some(Node::string(text));
    }
    if value.is_folded() {
        return folded_blocks::after_round_trip(text).map(Node::string);
    }
    let full = timestamp(text)?;
    // In a flow collection (`[…]` or `{…}`), kustomize quotes a scalar that contains a colon before
    // it looks for timestamps, so the scalar stays a string.
    let is_string =
        value.is_quoted() || !value.is_parsed() || (parent.is_flow() && text.contains(':'));
    (!is_string && full != text).then(|| Node::string(full))
}

fn as_json(value: Value<'_>, _: Value<'_>) -> Option<Node> {
    let text = json_text(value).filter(|text| text != value.raw_text())?;
    Some(Node::plain(&text))
}

/// The JSON form of a boolean or a number. `None` for other values.
fn json_text(value: Value<'_>) -> Option<String> {
    match value.as_number() {
        Some(number @ Number::Float(float)) if float.fract() != 0.0 => Some(number.to_string()),
        Some(number) => number.as_i64().map(|int| int.to_string()),
        None => value.as_bool().map(|truth| truth.to_string()),
    }
}

/// Applies `convert` to every scalar in `value`. `None` if nothing changes.
fn normalise(value: Value<'_>, convert: ScalarConverter) -> Option<Node> {
    let normalise_child = |child: Value<'_>| {
        if child.is_collection() {
            normalise(child, convert)
        } else {
            Some(convert(child, value)?.in_place_of(child))
        }
    };
    let mut changed: Option<Node> = None;
    if value.is_map() {
        for (key, child) in value.entries() {
            if let Some(new) = normalise_child(child) {
                changed
                    .get_or_insert_with(|| value.to_node())
                    .insert(key, new);
            }
        }
    } else if value.is_seq() {
        for (index, item) in value.items().enumerate() {
            if let Some(new) = normalise_child(item) {
                changed.get_or_insert_with(|| value.to_node()).items_mut()?[index] = new;
            }
        }
    } else {
        changed = convert(value, Value::MISSING);
    }
    changed
}

/// The text of a scalar before a timestamp or `>` block was normalised. This is the text that
/// kustomize copies, for example in a replacement.
pub fn original_text(value: Value<'_>) -> &str {
    let normalised = |original: &str| {
        if value.is_folded() {
            folded_blocks::after_round_trip(original)
        } else {
            timestamp(original)
        }
    };
    let Some(original) = value.replaced_text() else {
        return value.raw_text();
    };
    // `root_of` may have removed a block's final line break before the block was normalised.
    let mut candidates = [original, original.strip_suffix('\n').unwrap_or(original)].into_iter();
    candidates
        .find(|original| normalised(original).is_some_and(|new| new == value.raw_text()))
        .unwrap_or(value.raw_text())
}

/// How a resource's scalars would be quoted inside kustomize at this point of the build. The output
/// here keeps the user's quotes regardless, so [`written_over`] needs to be told.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Quotes {
    /// Quoted as in the source file.
    #[default]
    AsInSource,
    /// Quoted only where YAML requires it, because kustomize has serialised the resource again, for
    /// example to apply a JSON patch.
    WhereNeeded,
}

/// The value that results when kustomize overwrites the scalar `old` with `new`. The new value
/// inherits the old one's quotes, so `3` written over `"2"` becomes the string `"3"`.
pub fn written_over(old: Value<'_>, new: Value<'_>, quotes: Quotes) -> Node {
    let text = old.raw_text();
    let was_plain = old.replaced_text() == Some(text) && !old.is_quoted();
    let needs_quotes = old.kind() == ValueKind::String
        && (Node::plain(text).value().kind() != ValueKind::String || text.contains('\n'));
    let is_quoted = match quotes {
        Quotes::AsInSource => old.is_quoted() || (needs_quotes && !was_plain),
        Quotes::WhereNeeded => needs_quotes,
    };
    if is_quoted {
        let original = original_text(new);
        let is_folded = old.is_folded() && quotes == Quotes::AsInSource;
        let refolded = if is_folded {
            folded_blocks::after_round_trip(original)
        } else {
            None
        };
        Node::string(refolded.as_deref().unwrap_or(original))
    } else if new.is_folded() && old.text().is_some() {
        // The value takes the old scalar's style instead of `>`, so its line breaks are not
        // altered.
        Node::string(original_text(new))
    } else {
        new.to_node()
    }
}
