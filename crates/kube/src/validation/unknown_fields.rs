//! Reports a field that the schema does not have, and suggests what was meant.
//!
//! The suggestion is a field with a similar name (`replicas` for `replcas`), or the same field at
//! another level (`spec.template.spec.containers` for a Deployment's `spec.containers`). Both
//! built-in and custom resources are reported this way.

use krm_yaml::wording::{close_match, suggestion};
use krm_yaml::{Path, Segment, Value};

use super::cursor::Cursor;
use super::error::Cause;
use crate::schema::{Expected, Schema};

/// How many levels further down to look for a misplaced field.
const MAX_SEARCH_DEPTH: usize = 3;
/// The most field names to compare, and the most objects to search on each level.
const MAX_SEARCHED: usize = 200;

/// Reports `field` as unknown. `root` is the schema of the whole resource.
pub fn report(field: Cursor<'_>, root: Schema<'_>) {
    let path = field.path();
    let Some((Segment::Key(name), parent)) = path.split_last() else {
        return;
    };
    let schema = root.at(Value::MISSING, parent);
    let mut known = schema.field_names();
    known.truncate(MAX_SEARCHED);
    let level = find_above(name, parent, root).or_else(|| find_below(name, parent, schema));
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

/// The path that the field `name` would have in the nearest ancestor of `parent` that allows it.
fn find_above(name: &str, parent: &[Segment], root: Schema<'_>) -> Option<String> {
    let mut levels = (0..parent.len()).rev().map(|length| &parent[..length]);
    let level = levels.find(|level| has_field(root.at(Value::MISSING, level), name))?;
    Some(Path::from(level).join(name.to_owned()).to_string())
}

/// The path that the field `name` would have in the nearest descendant of `parent` that allows it.
/// `schema` is the schema of `parent`. The search is breadth-first.
fn find_below(name: &str, parent: &[Segment], schema: Schema<'_>) -> Option<String> {
    let start = if parent.is_empty() {
        String::new()
    } else {
        format!("{}.", Path::from(parent))
    };
    let mut level = vec![(start, schema)];
    for _ in 0..MAX_SEARCH_DEPTH {
        let mut next = Vec::new();
        for (prefix, schema) in level.into_iter().take(MAX_SEARCHED) {
            for key in schema.field_names() {
                let (child, brackets) = match schema.field(key) {
                    list if list.expected() == Expected::List => (list.item(), "[]"),
                    child => (child, ""),
                };
                // Users do not write these fields, so never suggest a path through them.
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
