//! Tests the exact text that the writer produces after an edit: quoting, indentation, line folding
//! and aliases.
//!
//! `set` and `remove` take YAML text and a dotted path, and return the edited text. The tests about
//! comments are in `comments.rs`.

use super::helpers::{edited, extracted, node, path, remove, set};
use crate::{Node, write};

#[test]
fn new_strings_are_quoted_if_any_reader_would_retype_them() {
    for text in [
        "on",
        "N",
        "1.10",
        "0o17",
        "1_0",
        "12:30",
        "2001-01-01",
        "1e999",
        "=",
        "~",
        "",
        "0xFFFFFFFFFFFFFFFFFF",
    ] {
        assert_eq!(
            write::yaml(Node::string(text).value()),
            format!("\"{text}\"\n")
        );
    }
    for text in ["1.2.3", "500m", "1Gi", "10.0.0.1:80", "--flag=x", "nginx:1"] {
        assert_eq!(write::yaml(Node::string(text).value()), format!("{text}\n"));
    }
}

#[test]
fn new_text_matches_the_style_around_it() {
    assert_eq!(
        set("a:\n    b:\n      - 1\n", "c", "{d: {e: [1]}}"),
        "a:\n    b:\n      - 1\nc:\n    d:\n        e:\n          - 1\n"
    );
    assert_eq!(set("a: 1 # one\r\n", "b", "2"), "a: 1 # one\r\nb: 2\r\n");
    assert_eq!(set("a: { x: 1 }\n", "a.z", "[1]"), "a: { x: 1, z: [1] }\n");
    assert_eq!(set("a: {} # none\n", "a.z", "1"), "a: # none\n  z: 1\n");
    assert_eq!(
        set("{\n\t\"a\": 1\n}", "b", "{c: 0440}"),
        "{\n\t\"a\": 1,\n\t\"b\": {\n\t\t\"c\": 288\n\t}\n}"
    );
    assert_eq!(
        set("{\"a\":1}", "b", "[x, no]"),
        "{\"a\":1,\"b\":[\"x\",false]}"
    );
    assert_eq!(set("a: 'x'\n", "a", "it's"), "a: 'it''s'\n");
}

#[test]
fn each_further_edit_of_a_map_keeps_the_earlier_ones_and_leaves_its_copies_alone() {
    let text = "a: 0 # one\nb: 0\nb: 0\nc: 0\n";
    let mut versions = Vec::new();
    let output = edited(text, |root| {
        for (key, value) in [("b", "1"), ("a", "2"), ("b", "3"), ("c", "4"), ("d", "5")] {
            root.set(&path(key), &node(value)).unwrap();
            versions.push(root.clone());
        }
    });
    assert_eq!(output, "a: 2 # one\nb: 0\nb: 3\nc: 4\nd: 5\n");
    let expected = [
        "{a: 0, b: 1, c: 0}",
        "{a: 2, b: 1, c: 0}",
        "{a: 2, b: 3, c: 0}",
        "{a: 2, b: 3, c: 4}",
        "{a: 2, b: 3, c: 4, d: 5}",
    ];
    assert_eq!(versions, expected.map(node));
}

#[test]
fn setting_an_equal_value_changes_nothing() {
    let text = "a: {m: 0440,  f: yes}\n";
    assert_eq!(set(text, "a", "{f: true, m: 288}"), text);
}

#[test]
fn a_changed_word_leaves_the_folding_alone() {
    assert_eq!(
        set("a: >-\n  one two\n  old three\n", "a", "one two new three"),
        "a: >-\n  one two\n  new three\n"
    );
    assert_eq!(set("a: one\n  old\n", "a", "one x/y"), "a: one\n  x/y\n");
    assert_eq!(
        set(
            "a: |\n    x: 1\n  \n    z: 2\n",
            "a",
            r#""x: 1\n\nz: 2\nw: 3\n""#
        ),
        "a: |\n    x: 1\n  \n    z: 2\n    w: 3\n"
    );
}

#[test]
fn an_empty_flow_value_does_not_touch_what_follows() {
    assert_eq!(remove("{a: , b: 1}", "b"), "{a: }");
    assert_eq!(set("{? }", "", "1"), "{? : 1 }");
}

#[test]
fn nothing_is_put_after_a_block_scalar_that_ends_the_text() {
    assert_eq!(set("a: 1\nb: |\n  x", "c", "2"), "a: 1\nc: 2\nb: |\n  x");
}

#[test]
fn an_alias_stays_only_while_it_gives_the_right_value() {
    let text = "a: &x old\nb: *x\n";
    assert_eq!(set(text, "a", "new"), "a: &x new\nb: old\n");
    assert_eq!(
        edited(text, |root| root
            .set(&[], &node("{a: new, b: new}"))
            .unwrap()),
        "a: &x new\nb: *x\n"
    );
    assert_eq!(
        set("a: &x {k: 1}\nb:\n  <<: *x\n", "b.k", "2"),
        "a: &x {k: 1}\nb:\n  <<: *x\n  k: 2\n"
    );
}

#[test]
fn set_edits_the_last_duplicate_key_and_remove_deletes_all() {
    assert_eq!(set("a: 1\nb: 2\na: 3\n", "a", "4"), "a: 1\nb: 2\na: 4\n");
    assert_eq!(remove("a: 1\nb: 2\na: 3\n", "a"), "b: 2\n");
}

#[test]
fn a_block_scalar_that_starts_with_a_tab_gets_an_indentation_indicator() {
    assert_eq!(set("a: |\n  old\n", "a", r#""\tx\n""#), "a: |2\n  \tx\n");
}

#[test]
fn an_item_of_a_flow_list_is_extracted_without_the_rest_of_its_line() {
    assert_eq!(
        extracted(node("- &x [{a: 1}, {b: 2}]\n").value().index(0).index(0)),
        "{a: 1}\n"
    );
}

#[test]
fn an_extracted_item_loses_its_indentation_whatever_the_line_ending() {
    for newline in ["\n", "\r\n", "\r"] {
        let list = node(&"- a: 1\n  b: 2\n".replace('\n', newline));
        assert_eq!(
            extracted(list.value().index(0)),
            "a: 1\nb: 2\n".replace('\n', newline)
        );
    }
}

#[test]
fn an_alias_follows_an_anchor_that_is_redefined_inside_itself() {
    assert_eq!(
        set("a: &x [&x 1]\nb: *x\n", "c", "2"),
        "a: &x [&x 1]\nb: *x\nc: 2\n"
    );
    assert_eq!(
        remove("a: &x [&x 1, 2]\nb: *x\n", "a.0"),
        "a: &x [2]\nb: 1\n"
    );
}
