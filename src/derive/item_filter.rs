//! Writes a JSONPath filter that picks one item of a list without keys, such as an RBAC rule.
//!
//! `derive` needs it to edit the item without its index. The filter tests fields that the edit
//! leaves unchanged, as in `[?@.resources[?@ == 'pods']]`.

use krm_yaml::Value;
use krm_yaml::jsonpath;

use super::key_path;

/// A filter with more tests is no easier to read than the item.
const MAX_TESTS: usize = 3;

/// One condition of a filter: the field `key` equals `scalar` or, if `is_member`, is a list that
/// contains it.
#[derive(Clone, Copy)]
struct FieldTest<'a> {
    key: &'a str,
    scalar: Value<'a>,
    is_member: bool,
}

impl FieldTest<'_> {
    fn holds_for(self, item: Value<'_>) -> bool {
        let field = item.get(self.key);
        if self.is_member {
            field.items().any(|member| member == self.scalar)
        } else {
            field == self.scalar
        }
    }

    fn text(self) -> String {
        let field = key_path::of_key(self.key);
        if self.is_member {
            format!("@{field}{}", key_path::filter(self.scalar))
        } else {
            format!("@{field} == {}", jsonpath::literal(self.scalar))
        }
    }
}

/// A filter that matches the item both before (`old`) and after (`new`) its edit, and none of the
/// `others`. Returns `None` if that takes more than [`MAX_TESTS`] conditions.
pub fn filter(old: Value<'_>, new: Value<'_>, mut others: Vec<Value<'_>>) -> Option<String> {
    let mut tests = Vec::new();
    for (key, field) in old.entries().filter(|(key, field)| new.get(key) == *field) {
        let is_member = field.is_seq();
        let scalars = field.items().chain([field]);
        let non_empty = scalars.filter(|scalar| scalar.text().is_some_and(|text| !text.is_empty()));
        tests.extend(non_empty.map(|scalar| FieldTest {
            key,
            scalar,
            is_member,
        }));
    }
    let mut chosen = Vec::new();
    while chosen.len() < MAX_TESTS {
        let wrongly_matched =
            |test: &&FieldTest<'_>| others.iter().filter(|item| test.holds_for(**item)).count();
        // Take the test that rules out the most other items. In a tie prefer the later field, which
        // tends to be more specific: `resources` comes after `apiGroups`.
        let best = *tests.iter().rev().min_by_key(wrongly_matched)?;
        others.retain(|item| best.holds_for(*item));
        chosen.push(best.text());
        if others.is_empty() {
            return Some(format!("[?{}]", chosen.join(" && ")));
        }
    }
    None
}
