//! Derives `replace` steps for a long string of which only a few lines change, such as a config
//! file in a ConfigMap.
//!
//! Unlike replacing the whole string, that keeps the vendor's later changes to the other lines.

use krm_yaml::Node;

use super::key_path::KeyPath;
use crate::diff;

/// The most `replace` steps for one string.
const MAX_HUNKS: usize = 5;
/// The most unchanged lines to include around a change, to make its pattern match only once.
const MAX_CONTEXT_LINES: usize = 3;

/// The configs of `replace` steps that turn `old` into `new`, one for each hunk of their diff.
/// Returns `None` if they would replace half of the text or more, or if no unique patterns are
/// found.
pub fn replacements(key_path: &KeyPath, old: &str, new: &str) -> Option<Vec<Node>> {
    let diff = diff::line_diff(old, new);
    let old_lines: Vec<_> = diff.iter_old_slices().collect();
    let new_lines: Vec<_> = diff.iter_new_slices().collect();
    (0..=MAX_CONTEXT_LINES).find_map(|context| {
        let hunks = diff.grouped_ops(context);
        if hunks.len() > MAX_HUNKS {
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

/// Strips the leading indentation and the final line break that both texts have.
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

/// The config of a `replace` step that turns the literal text `from` into `to`.
fn body(key_path: &KeyPath, from: &str, to: &str) -> Node {
    // `-` and `#` need no escaping outside a character class, and read better without.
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
