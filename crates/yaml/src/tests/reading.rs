//! Tests the parser: the values and positions that text parses to, and the errors for invalid
//! input.
//!
//! Values are often compared through their `Debug` output, which is one line of JSON.

use super::helpers::{node, parse_error, path};
use crate::{Number, SourceText, ValueKind, parse};

#[test]
fn scalars_read_as_in_kubernetes() {
    let root = node("[yes, Off, 0644, 0x1F, 1_000, 08, 1e3]");
    assert_eq!(
        format!("{root:?}"),
        "[true, false, 420, 31, 1000, 8.0, 1e3]"
    );
    let root = node("[1.2.3, 12:30, 2001-01-01, ~, !!str 1, !!int '2', inf]");
    assert_eq!(
        format!("{root:?}"),
        r#"["1.2.3", "12:30", "2001-01-01", null, "1", 2, "inf"]"#
    );
    assert_eq!(
        format!("{:?}", node("[._5, .5_0, .inf_]").value()),
        r#"["._5", 0.5, ".inf_"]"#
    );
    assert_eq!(node("-0b11").value().as_number(), Some(Number::Int(-3)));
}

#[test]
fn every_kind_of_key_is_found_before_and_after_an_edit() {
    let text = "plain: 1\n'': 2\n\"a\\tb\": 3\n[x]: 4\n&key {y: 0}: 5\nalias: *key\n";
    let mut root = node(text);
    for _ in 0..2 {
        let found = ["plain", "", "a\tb", "[x]", "{y: 0}"].map(|key| root.value().get(key).text());
        assert_eq!(found, ["1", "2", "3", "4", "5"].map(Some));
        assert_eq!(root.value().get("alias").get("y").text(), Some("0"));
        assert!(!root.value().get("y").exists());
        root.insert("new", node("6"));
    }
}

#[test]
fn json_objects_in_a_row_are_documents() {
    let documents = parse(&SourceText::new(
        "input",
        "{\"a\": \"}{\\ud83d\\ude00\"}{\"a\": 2}\n{\"a\": 3}\n".into(),
    ))
    .unwrap();
    assert_eq!(
        documents
            .iter()
            .map(|document| document.root().get("a").kind())
            .collect::<Vec<_>>(),
        [ValueKind::String, ValueKind::Number, ValueKind::Number]
    );
    assert_eq!(documents[0].root().get("a").as_str(), Some("}{😀"));
}

#[test]
fn common_mistakes_are_named() {
    for (text, line, cause) in [
        ("a:\n\tb: 1\n", 2, "tab"),
        ("a: 1\nname: {{ .Values.name }}\n", 2, "template"),
        ("{{- if .Values.on }}\na: 1\n{{- end }}\n", 1, "template"),
        (
            "a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> other\n",
            2,
            "merge-conflict",
        ),
        ("a: 1\n\nNOTES:\nThank you: for\ninstalling.\n", 3, "Helm"),
        ("a:\n\u{a0}\u{a0}b: 1\n", 2, "no-break"),
        ("a: &x [*x]\n", 1, "alias"),
        ("a:\u{a0}1\nb: 2\n", 1, "no-break"),
        ("a:\n  b:\u{a0}1\n", 2, "no-break"),
        ("a: {b: ${{ params.c }}}\n", 1, "quotes"),
    ] {
        let message = parse_error(text);
        assert!(
            message.starts_with(&format!("input:{line}:")) && message.contains(cause),
            "{message}"
        );
    }
}

#[test]
fn input_over_a_limit_is_refused_and_the_limit_is_named() {
    let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    assert!(node(&nested(256)).value().is_deeper_than(255));
    assert!(node("{}").set(&path("a"), &node(&nested(256))).is_err());
    assert!(parse_error(&nested(257)).contains("limit of 256"));
    assert!(
        parse_error(&format!(
            "a: &a {}\nb: {}",
            nested(200),
            nested(100).replace("[]", "[*a]")
        ))
        .contains("limit of 256")
    );
    let doubling: String = (1..30)
        .map(|level| format!("k{level}: &k{level} [*k{0}, *k{0}]\n", level - 1))
        .collect();
    assert!(parse_error(&format!("k0: &k0 x\n{doubling}")).contains("1,000,000"));
    assert!(parse_error(&format!("k0: &k0 {}\n{doubling}", "x".repeat(10_000))).contains("64 MiB"));
}

#[test]
fn a_javascript_comment_in_json_is_refused() {
    for (text, line) in [
        ("{\n\"a\": 1,\n// note\n\"b\": 2}", 3),
        ("{\"a\": 1 // note\n}", 1),
        ("{\"a\": \"b\" /* note */}", 1),
        ("{\"a\":1// note\n}", 1),
        ("{\"a\":// note\n1}", 1),
        ("// note\n{\"a\":1}", 1),
        ("{\"a\": 1}\n// note\n", 2),
    ] {
        assert!(
            parse_error(text).starts_with(&format!("input:{line}: JSON has no")),
            "{text}: {}",
            parse_error(text)
        );
    }
    assert_eq!(
        node("{\"a\": \"b // c\", d: http://e}")
            .value()
            .get("d")
            .text(),
        Some("http://e")
    );
}

#[test]
fn a_lone_question_mark_in_brackets_is_refused() {
    for text in ["---\n{?}\n", "[?, a ]", "{a: ?}"] {
        assert!(parse_error(text).contains("`?` has no key"), "{text}");
    }
    assert_eq!(format!("{:?}", node("['?', a?]")), r#"["?", "a?"]"#);
}

#[test]
fn slashes_in_yaml_are_not_a_javascript_comment() {
    assert_eq!(
        format!("{:?}", node("[\"pods\", pods/*]")),
        r#"["pods", "pods/*"]"#
    );
    assert_eq!(
        node("/*: deny\n/api: allow\n").value().get("/*").text(),
        Some("deny")
    );
}

#[test]
fn every_child_of_a_large_map_or_list_is_found() {
    let entries: String = (0..200).map(|n| format!("  k{n}: {n}\n")).collect();
    let items: String = (0..200).map(|n| format!("- [{n}]\n")).collect();
    let text =
        format!("map: &m\n{entries}  k100: last\nmerged: {{<<: *m, k150: own}}\nlist:\n{items}");
    let documents = parse(&SourceText::new("input", text)).unwrap();
    let root = documents[0].root();
    for n in (0..200).filter(|n| ![100, 150].contains(n)) {
        let key = format!("k{n}");
        assert_eq!(root.get("map").get(&key).raw_text(), n.to_string());
        assert_eq!(root.get("merged").get(&key).raw_text(), n.to_string());
        assert_eq!(root.get("list").index(n).index(0).raw_text(), n.to_string());
    }
    assert_eq!(root.get("map").get("k100").raw_text(), "last");
    assert_eq!(root.get("merged").get("k150").raw_text(), "own");
    assert!(!root.get("map").get("k200").exists());
    assert!(!root.get("list").index(200).exists());
}

#[test]
fn a_column_counts_characters_however_long_the_line() {
    for count in [3, 500, 5000] {
        let text = format!("# é\n[{}, end]", "é☃".repeat(count));
        let documents = parse(&SourceText::new("input", text)).unwrap();
        let end = documents[0].root().index(1).position().unwrap();
        assert_eq!((end.line(), end.column()), (2, 2 * count + 4));
    }
}
