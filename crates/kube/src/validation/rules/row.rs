//! Parses and runs one row of the rule tables in `tables/`.
//!
//! A table is made of blocks, with an empty line between them. A block's first line names the API
//! types that it applies to, so a `#` comment must come after that line. Each row is a field's
//! path, the [checks](super::checks) on that field, and any conditions. This one forbids a
//! `nodePort` on a Service whose `type` is missing or `ClusterIP`:
//!
//! ```text
//! core.v1.ServiceSpec
//!   ports[].nodePort forbidden if type=,ClusterIP
//! ```
//!
//! - In a path, `[]` is every item of a list, and `*` is every value of a map.
//! - A row is skipped where the field's parent is missing: `a.b required` does not require `a`.
//! - `if PATH` holds when that field is set, and `if PATH=a,b` when it has one of these values. An
//!   empty value stands for a missing field. `unless` is the opposite. All conditions must hold.
//! - `before 1.NN` and `since 1.NN` limit the row to some versions of Kubernetes.

use std::ops::Range;

use krm_yaml::Value;

use super::checks::FieldCheck;
use crate::KubeVersion;
use crate::pattern::{PathPattern, PatternSegment};
use crate::types::{ApiField, ApiType, FieldSet, Shape};
use crate::validation::cursor::{Cursor, is_given};

/// One `if` or `unless` clause of a row.
struct RowCondition {
    /// The path of the field to test, from the block's type.
    keys: Vec<&'static str>,
    /// The values after `=`, or `None` if the field only has to be set.
    values: Option<Vec<&'static str>>,
    /// True for `if`, and false for `unless`.
    is_wanted: bool,
}

/// A parsed row.
pub struct RuleRow {
    /// The fields of the block's type that the row's path and conditions start with. After an edit,
    /// the row runs only if one of them has changed.
    pub reads: FieldSet,
    /// Whether the row makes a direct field of the type `required`. Such a row must run on a new
    /// value even if that has none of the fields in `reads`.
    pub requires_field: bool,
    path: PathPattern,
    checks: Vec<FieldCheck>,
    conditions: Vec<RowCondition>,
    /// The Kubernetes versions to which the row applies.
    versions: Range<KubeVersion>,
    /// The conditions in words, for error messages, such as " when `type` is ClusterIP".
    condition_text: String,
}

/// The last API field on a path that starts at `api_type`. Returns `None` if the type has no such
/// path.
fn field_at(api_type: &'static ApiType, segments: &[PatternSegment]) -> Option<&'static ApiField> {
    let (mut shape, mut field) = (Shape::Object(api_type), None);
    for segment in segments {
        shape = match (segment, shape) {
            (PatternSegment::Key(key), Shape::Object(parent)) => {
                field.insert(parent.field(key)?).shape
            }
            (PatternSegment::EveryItem, Shape::List(inner))
            | (PatternSegment::EveryKey | PatternSegment::Key(_), Shape::Map(inner)) => *inner,
            _ => return None,
        };
    }
    field
}

impl RowCondition {
    fn parse(text: &'static str, is_wanted: bool, api_type: &'static ApiType) -> Option<Self> {
        let (path, values) = match text.split_once('=') {
            Some((path, values)) => (path, Some(values.split(',').collect())),
            None => (text, None),
        };
        field_at(api_type, PathPattern::new(path).steps())?;
        Some(Self {
            keys: path.split('.').collect(),
            values,
            is_wanted,
        })
    }

    fn holds(&self, object: Value<'_>) -> bool {
        let value = self.keys.iter().fold(object, |value, key| value.get(key));
        let is_met = match &self.values {
            Some(values) => {
                // Normalise booleans, as YAML's `yes` and `on` are true too.
                let text = match value.as_bool() {
                    Some(true) => "true",
                    Some(false) => "false",
                    None => value.text().unwrap_or_default(),
                };
                values.as_slice().contains(&text)
            }
            None => is_given(value),
        };
        is_met == self.is_wanted
    }

    fn in_words(&self) -> String {
        let word = if self.is_wanted { "when" } else { "unless" };
        let values = self.values.as_deref().unwrap_or(&["given"]).iter();
        let values: Vec<_> = values
            .map(|value| if value.is_empty() { "not given" } else { value })
            .collect();
        format!(
            " {word} `{}` is {}",
            self.keys.join("."),
            values.join(" or ")
        )
    }
}

impl RuleRow {
    /// Parses the words of a row in a block for `api_type`. Returns `None` if the row is malformed
    /// or names a field that the type lacks.
    pub fn parse(words: &[&'static str], api_type: &'static ApiType) -> Option<Self> {
        let mut words = words.iter().copied();
        let path = PathPattern::new(words.next()?);
        let segments = path.steps();
        let field = field_at(api_type, segments)?;
        let (mut checks, mut conditions) = (Vec::new(), Vec::new());
        let mut versions = KubeVersion::v1(0)..KubeVersion::v1(u16::MAX);
        while let Some(word) = words.next() {
            match word {
                "if" | "unless" => {
                    conditions.push(RowCondition::parse(words.next()?, word == "if", api_type)?);
                }
                "since" => versions.start = words.next()?.parse().ok()?,
                "before" => versions.end = words.next()?.parse().ok()?,
                _ => checks.push(FieldCheck::parse(word, field)?),
            }
        }
        let condition_text: Vec<_> = conditions.iter().map(RowCondition::in_words).collect();
        let mut reads = field_at(api_type, &segments[..1])?.bit;
        for condition in &conditions {
            reads.add(api_type.field(condition.keys[0])?.bit);
        }
        let requires_field = segments.len() == 1
            && checks
                .iter()
                .any(|check| matches!(check, FieldCheck::Required));
        Some(Self {
            reads,
            requires_field,
            path,
            checks,
            conditions,
            versions,
            condition_text: condition_text.join(","),
        })
    }

    pub fn is_about_unchecked_field(&self) -> bool {
        matches!(self.checks[..], [FieldCheck::Unchecked])
    }

    /// Whether the row's path is exactly this direct field of its type, and the row applies to this
    /// Kubernetes version.
    pub fn covers(&self, field: &str, version: KubeVersion) -> bool {
        matches!(self.path.steps(), [PatternSegment::Key(key)] if *key == field)
            && self.versions.contains(&version)
    }

    /// Runs the row on `object`, a value of the block's type.
    pub fn check(&self, object: Cursor<'_>) {
        if !self.versions.contains(&object.version()) {
            return;
        }
        if self.conditions.is_empty() {
            self.descend(object, self.path.steps());
        } else if self
            .conditions
            .iter()
            .all(|condition| condition.holds(object.value))
        {
            // An edit may have made a condition true, so unchanged fields must be checked too.
            self.descend(object.treat_as_new(), self.path.steps());
        }
    }

    /// Follows the remaining `segments` of the path, and runs the checks on each value at its end.
    fn descend(&self, cursor: Cursor<'_>, segments: &[PatternSegment]) {
        match segments {
            _ if cursor.is_unchanged() => {}
            [] => {
                // An empty field counts as unset, but an empty list item or map value is checked.
                let is_item = !matches!(self.path.steps().last(), Some(PatternSegment::Key(_)));
                let has_value = is_item || cursor.is_given();
                for check in self
                    .checks
                    .iter()
                    .filter(|check| has_value || check.is_about_presence())
                {
                    check.apply(cursor, &self.condition_text);
                }
            }
            [PatternSegment::Key(key), rest @ ..] => {
                let child = cursor.get(key);
                if rest.is_empty() || !child.is_unset() {
                    self.descend(child, rest);
                }
            }
            [PatternSegment::EveryItem, rest @ ..] => {
                for item in cursor.items() {
                    self.descend(item, rest);
                }
            }
            [PatternSegment::EveryKey, rest @ ..] => {
                for (_, value) in cursor.entries() {
                    self.descend(value, rest);
                }
            }
        }
    }
}
