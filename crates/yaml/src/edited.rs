//! Finding what an edit has touched.

use super::value::Value;

/// Calls `visit` with the key, the old and the new value of each entry that is not the very same
/// stored value in both maps. For an edited map it reads no text but that of the edited keys.
pub fn for_each_edited_entry<'a>(
    old: Value<'a>,
    new: Value<'a>,
    mut visit: impl FnMut(&'a str, Value<'a>, Value<'a>),
) {
    let mut old_pairs = old.pairs().peekable();
    for (key, value) in new.pairs() {
        let before = match old_pairs.next_if(|(old_key, _)| old_key.is(key)) {
            Some((_, before)) => before,
            None => old.get(key.key_text()),
        };
        if !before.is(value) {
            visit(key.key_text(), before, value);
        }
    }
    if old_pairs.peek().is_none() {
        return;
    }
    for (key, before) in old_pairs {
        if !new.get(key.key_text()).exists() {
            visit(key.key_text(), before, Value::MISSING);
        }
    }
}
