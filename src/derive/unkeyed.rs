//! Finding a list item that has no key, such as an RBAC rule, by the fields that stay.

use krm_yaml::Value;
use krm_yaml::jsonpath;

use super::key_path;

/// A filter with more tests is no easier to read than the item.
const MOST_TESTS: usize = 3;

/// That a field is a scalar, or is a list with that scalar.
#[derive(Clone, Copy)]
struct Test<'a> {
    key: &'a str,
    scalar: Value<'a>,
    is_member: bool,
}

impl Test<'_> {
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

/// A JSONPath filter that picks an item before and after its edit, and none of the others.
pub fn filter(old: Value<'_>, new: Value<'_>, mut others: Vec<Value<'_>>) -> Option<String> {
    let mut tests = Vec::new();
    for (key, field) in old.entries().filter(|(key, field)| new.get(key) == *field) {
        let is_member = field.is_seq();
        let scalars = field.items().chain([field]);
        let telling = scalars.filter(|scalar| scalar.text().is_some_and(|text| !text.is_empty()));
        tests.extend(telling.map(|scalar| Test {
            key,
            scalar,
            is_member,
        }));
    }
    let mut chosen = Vec::new();
    while chosen.len() < MOST_TESTS {
        let mistaken =
            |test: &&Test<'_>| others.iter().filter(|item| test.holds_for(**item)).count();
        // The later fields say more: `resources` follow `apiGroups`.
        let best = *tests.iter().rev().min_by_key(mistaken)?;
        others.retain(|item| best.holds_for(*item));
        chosen.push(best.text());
        if others.is_empty() {
            return Some(format!("[?{}]", chosen.join(" && ")));
        }
    }
    None
}
