//! What an unknown field was meant to be: one with a similar name, or the same one at another
//! level.

use krm_yaml::wording::{close_match, suggestion};
use krm_yaml::{Path, Segment, Value};

use super::cursor::Cursor;
use super::error::Cause;
use crate::schema::{Expected, Schema};

/// How many levels down a field is looked for, and among how many maps or fields at most.
const DEEPEST: usize = 3;
const MOST_SEARCHED: usize = 200;

/// `root` is the schema of the whole resource.
pub fn report(field: Cursor<'_>, root: Schema<'_>) {
    let path = field.path();
    let Some((Segment::Key(name), holder)) = path.split_last() else {
        return;
    };
    let schema = root.at(Value::MISSING, holder);
    let mut known = schema.field_names();
    known.truncate(MOST_SEARCHED);
    let level = above(name, holder, root).or_else(|| below(name, holder, schema));
    let hint = match (close_match(name, &known), level) {
        (Some(similar), Some(level)) => format!("did you mean `{similar}`, or `{level}`?"),
        (None, Some(level)) => format!("it belongs at `{level}`"),
        (_, None) => suggestion(name, &known),
    };
    field.report(Cause::UnknownField, format!("unknown field; {hint}"));
}

fn has_field(schema: Schema<'_>, name: &str) -> bool {
    schema.field_names().contains(&name)
}

fn above(name: &str, holder: &[Segment], root: Schema<'_>) -> Option<String> {
    let mut levels = (0..holder.len()).rev().map(|length| &holder[..length]);
    let level = levels.find(|level| has_field(root.at(Value::MISSING, level), name))?;
    Some(Path::from(level).join(name.to_owned()).to_string())
}

/// The nearest first.
fn below(name: &str, holder: &[Segment], schema: Schema<'_>) -> Option<String> {
    let start = if holder.is_empty() {
        String::new()
    } else {
        format!("{}.", Path::from(holder))
    };
    let mut level = vec![(start, schema)];
    for _ in 0..DEEPEST {
        let mut next = Vec::new();
        for (prefix, schema) in level.into_iter().take(MOST_SEARCHED) {
            for key in schema.field_names() {
                let (child, brackets) = match schema.field(key) {
                    list if list.expected() == Expected::List => (list.item(), "[]"),
                    child => (child, ""),
                };
                // No one means to write these.
                if matches!(key, "status" | "managedFields" | "ephemeralContainers") {
                    continue;
                }
                if has_field(child, name) {
                    return Some(format!("{prefix}{key}{brackets}.{name}"));
                }
                next.push((format!("{prefix}{key}{brackets}."), child));
            }
        }
        level = next;
    }
    None
}
