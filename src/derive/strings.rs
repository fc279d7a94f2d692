//! Changing a few lines of a string.

use krm_yaml::Node;

use super::key_path::KeyPath;
use crate::diff;

const MOST_HUNKS: usize = 5;
/// The most lines around a change that may be needed to tell its place from all others.
const MOST_CONTEXT: usize = 3;

/// The bodies of `replace` steps, if most of the old text stays. The vendor's later changes to
/// the other lines then stay too.
pub fn replacements(key_path: &KeyPath, old: &str, new: &str) -> Option<Vec<Node>> {
    let diff = diff::line_diff(old, new);
    let old_lines: Vec<_> = diff.iter_old_slices().collect();
    let new_lines: Vec<_> = diff.iter_new_slices().collect();
    (0..=MOST_CONTEXT).find_map(|context| {
        let hunks = diff.grouped_ops(context);
        if hunks.len() > MOST_HUNKS {
            return None;
        }
        let (mut text, mut replaced, mut bodies) = (old.to_owned(), 0, Vec::new());
        for hunk in &hunks {
            let (first, last) = (hunk.first()?, hunk.last()?);
            let from = old_lines[first.old_range().start..last.old_range().end].concat();
            let to = new_lines[first.new_range().start..last.new_range().end].concat();
            let (from, to) = without_common_edges(&from, &to);
            if from.trim().is_empty() || text.matches(from).count() != 1 {
                return None;
            }
            text = text.replacen(from, to, 1);
            replaced += from.len();
            bodies.push(body(key_path, from, to));
        }
        (text == new && 2 * replaced < old.len()).then_some(bodies)
    })
}

/// Leaves out the indentation and the last line break.
fn without_common_edges<'a>(from: &'a str, to: &'a str) -> (&'a str, &'a str) {
    let indent = from
        .bytes()
        .zip(to.bytes())
        .take_while(|&(a, b)| a == b' ' && b == b' ')
        .count();
    let (from, to) = (&from[indent..], &to[indent..]);
    from.strip_suffix('\n')
        .zip(to.strip_suffix('\n'))
        .unwrap_or((from, to))
}

fn body(key_path: &KeyPath, from: &str, to: &str) -> Node {
    // Outside brackets, these two need no backslash.
    let pattern = regex::escape(from).replace("\\-", "-").replace("\\#", "#");
    let mut body = Node::map([
        ("path", Node::string(key_path.json_path())),
        ("pattern", Node::string(pattern)),
        ("with", Node::string(to)),
    ]);
    if to.contains('$') {
        body.insert("literal", Node::plain("true"));
    }
    body
}
