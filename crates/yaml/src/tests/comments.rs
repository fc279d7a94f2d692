//! Tests which comments survive an edit, and where they end up.
//!
//! In general, a comment on the same line as an entry goes with that entry, and a comment on a line
//! of its own stays. `set` and `remove` take YAML text and a dotted path, and return the edited
//! text.

use super::helpers::{document, edited, extracted, node, remove, set};
use crate::{Node, write};

#[test]
fn removing_keeps_the_comments_above() {
    assert_eq!(
        remove("a: 1\n# about\nb: 2 # gone\nc: 3\n", "b"),
        "a: 1\n# about\nc: 3\n"
    );
    assert_eq!(
        remove("- a: 1\n  # about\n  b: 2\n", "0.a"),
        "- # about\n  b: 2\n"
    );
    assert_eq!(
        remove("a: |\n  x\nb: 1\n    # deep\nc: 2\n", "b"),
        "a: |\n  x\n# deep\nc: 2\n"
    );
}

#[test]
fn the_comment_above_the_first_item_moves_with_it() {
    let text = "a:\n  # the list\n\n  # one\n  - 1\n  # two\n  - 2\n";
    let with_items = |change: fn(&mut Vec<Node>)| {
        edited(text, |root| {
            change(root.at_mut(&["a".into()]).unwrap().items_mut().unwrap());
        })
    };
    assert_eq!(
        with_items(|items| items.reverse()),
        "a:\n  # the list\n\n  # two\n  - 2\n  # one\n  - 1\n"
    );
    assert_eq!(
        with_items(|items| items.insert(0, node("0"))),
        "a:\n  # the list\n\n  - 0\n  # one\n  - 1\n  # two\n  - 2\n"
    );
}

#[test]
fn a_moved_comment_does_not_take_a_unicode_line_break_with_it() {
    assert_eq!(
        set("a: # k\u{85}\n", "a", "|\n x\n y\n"),
        "a: | # k\n  x\n  y\n"
    );
}

#[test]
fn comments_on_their_own_lines_stay_when_entries_are_removed() {
    let emptied = |text: &str| set(text, "a", "{}");
    assert_eq!(
        emptied("a:\n  # one\n  b: 1\n  # two\n  c: 2\nd: 3\n"),
        "a: {}\n  # one\n  # two\nd: 3\n"
    );
    assert_eq!(
        emptied("a: {\n  # one\n  b: 1,\n  # two\n  c: 2,\n}\n"),
        "a: {\n  # one\n  # two\n}\n"
    );
    assert_eq!(emptied("a: {\n  b: 1, # gone\n}\n"), "a: {}\n");
    assert_eq!(
        remove("{\n  a: 1, # gone\n  # about b\n  b: 2\n}\n", "a"),
        "{\n  # about b\n  b: 2\n}\n"
    );
    assert_eq!(
        remove("{\n  a: 1,\n  b: 2,\n  # last\n}\n", "b"),
        "{\n  a: 1\n  # last\n}\n"
    );
    assert_eq!(
        remove("a: &x {k: 1, l: 2}\nb:\n  <<: *x # why\n  m: 3\n", "b.k"),
        "a: &x {k: 1, l: 2}\nb:\n  # why\n  m: 3\n  l: 2\n"
    );
}

#[test]
fn each_comment_of_a_list_belongs_to_an_item_or_to_the_list() {
    let text = "# head\nkind: List # kind\nitems:\n\
        # one\n- a: 1 # a\n  # below a\n\
        # two\n- {b: '# text'} # b\n# end\n";
    let document = document(text);
    let items = document.root().get("items");
    assert_eq!(extracted(items.index(0)), "# one\na: 1 # a\n# below a\n");
    assert_eq!(extracted(items.index(1)), "# two\n{b: '# text'} # b\n");
    let outer = write::outer_comments(&document, items);
    assert_eq!([outer.above, outer.below], ["# head\n# kind\n", "# end\n"]);
}

#[test]
fn an_extracted_alias_keeps_its_comments_and_line_ending() {
    let list = document("- &x {a: 1}\r\n# above\r\n- *x # beside\r\n");
    assert_eq!(
        extracted(list.root().index(1)),
        "# above\r\n# beside\r\na: 1\r\n"
    );
}

#[test]
fn the_comment_on_a_block_scalars_header_is_found() {
    let list = document("note: | # why\n  # text\nitems:\n- a: 1\n");
    assert_eq!(
        write::outer_comments(&list, list.root().get("items")).above,
        "# why\n"
    );
}

#[test]
fn the_outer_comments_of_an_edited_list_are_the_same() {
    let list = document("# head\n- a: 1\n# two\n- b: 2\n# end\n");
    let mut edited = list.root().to_node();
    let items = edited.items_mut().unwrap();
    items.reverse();
    items.push(
        node("[1, 2, 3, 4, 5, 6, 7, 8, {c: 3}]")
            .value()
            .index(8)
            .to_node(),
    );
    let outer = write::outer_comments(&list, edited.value());
    assert_eq!([outer.above, outer.below], ["", "# end\n"]);
}

#[test]
fn an_emptied_document_keeps_the_comments_between_its_entries() {
    assert_eq!(
        edited("# one\na: 1\n# two\nb: 2\n# end\n", |root| *root =
            Node::empty_map()),
        "# one\n{}\n# two\n# end\n"
    );
}
