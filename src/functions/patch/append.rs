//! `$patch: append`.

use std::collections::HashMap;

use krm_yaml::{Node, Value};

/// `-v` and `--level`, but not `-1` or `-`.
fn is_flag(item: Value<'_>) -> bool {
    let name = item.as_str().and_then(|text| text.strip_prefix('-'));
    name.is_some_and(|name| name.starts_with(|first: char| !first.is_ascii_digit()))
}

/// A flag with the plain words after it, or any other item alone.
fn groups(items: &[Node]) -> Vec<&[Node]> {
    let mut groups = Vec::new();
    let mut rest = items;
    while let Some((first, others)) = rest.split_first() {
        let is_word = |item: &&Node| item.value().text().is_some() && !is_flag(item.value());
        let words = if is_flag(first.value()) {
            others.iter().take_while(is_word).count()
        } else {
            0
        };
        groups.push(&rest[..=words]);
        rest = &others[words..];
    }
    groups
}

/// The old items, and then the new ones that are not among them. The new may repeat among
/// themselves.
pub fn appended(old: Value<'_>, new: &[Node]) -> Vec<Node> {
    let old: Vec<_> = old.items().collect();
    let mut starts: HashMap<Value<'_>, Vec<usize>> = HashMap::new();
    for (index, item) in old.iter().enumerate() {
        starts.entry(*item).or_default().push(index);
    }
    let mut items: Vec<_> = old.iter().map(|item| item.to_node()).collect();
    for group in groups(new) {
        let group: Vec<_> = group.iter().map(Node::value).collect();
        let mut starts = starts.get(&group[0]).into_iter().flatten();
        if !starts.any(|&start| old[start..].starts_with(&group)) {
            items.extend(group.into_iter().map(Value::to_node));
        }
    }
    items
}
