//! Property checks that the parser and the writer must pass for any input text.
//!
//! The seeded tests in `tests/random.rs` and the fuzz targets both call them, and a check panics
//! when it fails. Edits are checked against a model: a plain `serde_yaml` value that gets the same
//! edits as our [`Node`], and that the written text must parse back to.

use fastrand::Rng;
use serde::Deserialize;
use serde_yaml::Value as Model;

use super::document::Document;
use super::node::Node;
use super::path::{Path, Segment};
use super::read::{builder::TreeBuilder, parse, parser, scanner, split::split};
use super::scalar::Number;
use super::source::{SourceText, SyntaxError};
use super::value::{Value, ValueKind};
use super::write;

/// The strings that random edits insert. Most need care in quoting, escaping or indentation.
pub const STRINGS: &[&str] = &[
    "a",
    "web",
    "two words",
    "",
    " lead",
    "trail ",
    "yes",
    "null",
    "1.10",
    "0644",
    "1e3",
    "a: b",
    "a #b",
    "#c",
    "- x",
    "[x]",
    "{x}",
    "a,b",
    "it's",
    "say \"hi\"",
    "back\\slash",
    "é☃😀",
    "one\ntwo",
    "one\ntwo\n",
    "keep\n\n\n",
    "\n lead\nx\n",
    " in\ndent",
    "tab\there",
    "bell\u{7}",
    "*star",
    "&amp",
    "!bang",
    "<<",
    "---",
    "...",
    "? q",
    "2001-01-01",
    "12:30",
    "@at",
    "%p",
    "|",
    ">",
    "a\r\nb",
    "x\n# y\n",
    "x\n  \n",
    "http://h:1/p?q",
    "\u{85}",
    "a\u{2028}b",
];

/// A random generator seeded from `text`, so that a fuzz input always gets the same edits.
pub fn seeded_by(text: &str) -> Rng {
    Rng::with_seed(text.bytes().fold(0, |seed: u64, byte| {
        seed.wrapping_mul(31).wrapping_add(byte.into())
    }))
}

/// Checks that the full parser builds the same tree as the fast scanner, for each document that the
/// scanner accepts. Returns whether the scanner accepted any.
pub fn parsers_agree(text: &str) -> bool {
    let source = SourceText::new("input", text.to_owned());
    let mut accepted = false;
    for range in split(&source.text) {
        let (mut fast, mut full) = (TreeBuilder::new(&source), TreeBuilder::new(&source));
        if scanner::scan(&source.text, range.clone(), &mut fast).is_some() {
            accepted = true;
            let outcome = parser::parse(&source.text, range, &mut full);
            assert!(
                outcome.is_ok(),
                "only the scanner accepts {text:?}: {outcome:?}"
            );
            assert_eq!(
                fast.finish(),
                full.finish(),
                "the trees differ for {text:?}"
            );
        }
    }
    accepted
}

/// Checks that writing an unedited document changes no byte, and that after random edits the output
/// parses to the edited model, both with our parser and with `serde_yaml`.
///
/// Returns whether `serde_yaml` took part. It can do so only if it reads the input as we do.
pub fn check_random_edits(text: &str, rng: &mut Rng) -> bool {
    let source = SourceText::new("input", text.to_owned());
    let Ok(documents) = parse(&source) else {
        return false;
    };
    assert_eq!(
        documents.iter().map(Document::text).collect::<String>(),
        source.text
    );
    let mut was_cross_checked = false;
    for document in &documents {
        if document.root().has_children() && document.root().size().nodes < 2000 {
            no_edit_changes_nothing(document);
            if !has_alias_in_key(document) {
                was_cross_checked |= random_edits_read_back(document, rng);
            }
        }
    }
    was_cross_checked
}

/// Whether a map or list that is used as a key contains an alias. The model identifies such a key
/// by its text, which changes when the writer expands the alias, so edits cannot be checked.
fn has_alias_in_key(document: &Document) -> bool {
    let mut is_found = false;
    document.root().walk(|_, value| {
        let mut keys = value.pairs().map(|(key, _)| key);
        is_found |= keys.any(|key| key.is_collection() && key.key_text().contains('*'));
        true
    });
    is_found
}

fn rewritten_text(document: &Document, node: &Node) -> String {
    let mut text = String::new();
    write::document(document, node.value(), &mut text);
    text
}

fn no_edit_changes_nothing(document: &Document) {
    let mut node = document.root().to_node();
    // Borrowing every value mutably forces the writer to visit each one rather than copy the root.
    for path in paths(document.root()) {
        node.at_mut(&path);
    }
    assert_eq!(
        rewritten_text(document, &node),
        document.text(),
        "bytes changed without an edit"
    );
}

/// Makes a few random edits and checks the output. Returns whether `serde_yaml` checked it too.
fn random_edits_read_back(document: &Document, rng: &mut Rng) -> bool {
    let before = document.text();
    let mut model = model_of(document.root());
    let can_cross_check = read_independently(before).as_ref() == Some(&model);
    let mut node = document.root().to_node();
    for _ in 0..rng.usize(1..5) {
        edit(&mut node, &mut model, rng);
    }
    let after = rewritten_text(document, &node);
    let context =
        format!("\n--- before\n{before}\n--- after\n{after}\n--- wanted\n{node:?}\n{before:?}");

    let reread = parse(&SourceText::new("output", after.clone())).map(|documents| {
        documents
            .iter()
            .map(|each| model_of(each.root()))
            .collect::<Vec<_>>()
    });
    // Removing an entry can leave valid YAML that we refuse on purpose, as a likely mistake.
    let is_likely_mistake = |error: &SyntaxError| {
        ["`{{ }}` template", "JSON has no `//`"]
            .iter()
            .any(|words| error.message.contains(words))
    };
    if reread.as_ref().is_err_and(is_likely_mistake) {
        return false;
    }
    assert!(
        reread
            .as_ref()
            .is_ok_and(|models| *models == [model.clone()]),
        "we read {reread:?}{context}"
    );
    if can_cross_check {
        assert_eq!(
            read_independently(&after),
            Some(model),
            "serde_yaml disagrees{context}"
        );
    }
    can_cross_check
}

/// Parses `text` with `serde_yaml` and resolves its `<<` keys. `None` if either fails.
fn read_independently(text: &str) -> Option<Model> {
    // kubectl adds a final line break before it parses.
    let text = if text.ends_with(['\n', '\r']) {
        text.to_owned()
    } else {
        format!("{text}\n")
    };
    let mut value = Model::deserialize(serde_yaml::Deserializer::from_str(&text)).ok()?;
    // One pass resolves one level of a chain of merges.
    for _ in 0..8 {
        value.apply_merge().ok()?;
    }
    Some(value)
}

/// Converts a value to the model. Whole floats become integers, since we treat `2.0` as equal to
/// `2`.
fn model_of(value: Value<'_>) -> Model {
    match (value.kind(), value.as_number()) {
        (ValueKind::Map, _) => Model::Mapping(
            value
                .entries()
                .map(|(key, value)| (key.into(), model_of(value)))
                .collect(),
        ),
        (ValueKind::Seq, _) => value.items().map(model_of).collect(),
        (ValueKind::String, _) => value.raw_text().into(),
        (ValueKind::Bool, _) => (value.as_bool() == Some(true)).into(),
        (_, Some(number)) if number.as_f64().fract() == 0.0 && number.as_f64().abs() < 1e15 => {
            (number.as_f64() as i64).into()
        }
        (_, Some(number)) => number.as_f64().into(),
        _ => Model::Null,
    }
}

fn paths(value: Value<'_>) -> Vec<Path> {
    let mut paths = Vec::new();
    value.walk(|trail, _| {
        paths.push(trail.path());
        true
    });
    paths
}

fn model_at<'a>(model: &'a mut Model, path: &[Segment]) -> &'a mut Model {
    path.iter().fold(model, |value, segment| match segment {
        Segment::Key(key) => &mut value[key.as_ref()],
        Segment::Index(index) => &mut value[*index],
    })
}

fn random_string(rng: &mut Rng) -> &'static str {
    STRINGS[rng.usize(..STRINGS.len())]
}

fn random_key(rng: &mut Rng) -> String {
    // Avoid `<<`, which serde_yaml treats as a merge key even in quotes.
    if rng.bool() {
        format!("k{}", rng.u8(..6))
    } else {
        random_string(rng).replace("<<", "<")
    }
}

fn random_node(rng: &mut Rng, depth: usize) -> Node {
    match rng.u8(..if depth == 0 { 6 } else { 9 }) {
        0 => Node::null(),
        1 => Node::plain(&rng.bool().to_string()),
        2 => Node::number(Number::Int(rng.i128(-5..500))),
        3..=5 => Node::string(random_string(rng)),
        6 => Node::seq((0..rng.u8(..3)).map(|_| random_node(rng, depth - 1))),
        _ => Node::map((0..rng.u8(..3)).map(|_| (random_key(rng), random_node(rng, depth - 1)))),
    }
}

/// A random value to replace `target` with. For a string, it is often the same string with one word
/// changed.
fn random_replacement(root: Value<'_>, paths: &[Path], target: Value<'_>, rng: &mut Rng) -> Node {
    match (rng.u8(..6), target.as_str()) {
        (0, _) => Node::string(format!(
            "{:?}",
            root.at(&paths[rng.usize(..paths.len())]).kind()
        )),
        (1 | 2, Some(text)) => {
            let words: Vec<_> = text.split([' ', '\n']).collect();
            Node::string(text.replacen(words[rng.usize(..words.len())], random_string(rng), 1))
        }
        _ => random_node(rng, 2),
    }
}

/// Makes one random edit to the node, and the same one to the model.
fn edit(node: &mut Node, model: &mut Model, rng: &mut Rng) {
    let paths = paths(node.value());
    let mut path = paths[rng.usize(..paths.len())].clone();
    let target = node.value().at(&path);
    let value = random_replacement(node.value(), &paths, target, rng);
    match (rng.u8(..4), path.last()) {
        (0, Some(_)) => return remove(node, model, &path),
        (1 | 2, _) | (_, None) if target.is_seq() => {
            return insert_or_move_item(node, model, &path, value, rng);
        }
        (1 | 2, _) | (_, None) if target.is_map() => path.push(random_key(rng)),
        _ => {}
    }
    if node.set(&path, &value).is_ok() {
        *model_at(model, &path) = model_of(value.value());
    }
}

fn remove(node: &mut Node, model: &mut Model, path: &Path) {
    node.remove(path);
    match (path.last(), model_at(model, &path.parent())) {
        (Some(Segment::Index(index)), Model::Sequence(items)) => {
            items.remove(*index);
        }
        (Some(Segment::Key(key)), Model::Mapping(map)) => {
            map.remove(key.as_ref());
        }
        _ => unreachable!("the model has the node's shape"),
    }
}

fn insert_or_move_item(
    node: &mut Node,
    model: &mut Model,
    list: &Path,
    mut item: Node,
    rng: &mut Rng,
) {
    let items = node.at_mut(list).and_then(Node::items_mut);
    let (Some(items), Some(model_items)) = (items, model_at(model, list).as_sequence_mut()) else {
        unreachable!("both are lists")
    };
    if rng.bool() && !items.is_empty() {
        let from = rng.usize(..items.len());
        item = items.remove(from);
        model_items.remove(from);
    }
    let to = rng.usize(..=items.len());
    model_items.insert(to, model_of(item.value()));
    items.insert(to, item);
}
