//! A row of the tables of rules.
//!
//! A block starts with the types that it is about. Each row is a path, [checks](super::checks),
//! and any conditions:
//!
//! ```text
//! core.v1.ServiceSpec
//!   ports[].nodePort forbidden if type=,ClusterIP
//! ```
//!
//! In a path, `[]` is every item and `*` every value of a map. A row says nothing where the parent
//! of its last key is missing. `if PATH` holds when that field is given, `if PATH=a,b` when it has
//! one of these values (an empty one means missing), and `unless` is the opposite. `before 1.NN`
//! and `since 1.NN` limit the row to some versions of Kubernetes.

use std::ops::Range;

use krm_yaml::Value;

use super::checks::FieldCheck;
use crate::KubeVersion;
use crate::pattern::{PathPattern, PatternSegment};
use crate::types::{ApiField, ApiType, FieldSet, Shape};
use crate::validation::cursor::{Cursor, is_given};

struct RowCondition {
    keys: Vec<&'static str>,
    /// None if any value will do.
    values: Option<Vec<&'static str>>,
    /// False for `unless`.
    is_wanted: bool,
}

pub struct RuleRow {
    /// The fields of its type that its path and its conditions start with.
    pub reads: FieldSet,
    /// Whether it has something to say about a value with none of these.
    pub requires_field: bool,
    path: PathPattern,
    checks: Vec<FieldCheck>,
    conditions: Vec<RowCondition>,
    versions: Range<KubeVersion>,
    /// The conditions in words, to end a message with.
    circumstances: String,
}

/// The last field of a built-in type on a path. None if the type has no such path.
fn field_at(owner: &'static ApiType, steps: &[PatternSegment]) -> Option<&'static ApiField> {
    let (mut shape, mut field) = (Shape::Object(owner), None);
    for step in steps {
        shape = match (step, shape) {
            (PatternSegment::Key(key), Shape::Object(holder)) => {
                field.insert(holder.field(key)?).shape
            }
            (PatternSegment::EveryItem, Shape::List(inner))
            | (PatternSegment::EveryKey | PatternSegment::Key(_), Shape::Map(inner)) => *inner,
            _ => return None,
        };
    }
    field
}

impl RowCondition {
    fn parse(text: &'static str, is_wanted: bool, owner: &'static ApiType) -> Option<Self> {
        let (path, values) = match text.split_once('=') {
            Some((path, values)) => (path, Some(values.split(',').collect())),
            None => (text, None),
        };
        field_at(owner, PathPattern::new(path).steps())?;
        Some(Self {
            keys: path.split('.').collect(),
            values,
            is_wanted,
        })
    }

    fn holds(&self, owner: Value<'_>) -> bool {
        let value = self.keys.iter().fold(owner, |value, key| value.get(key));
        let is_met = match &self.values {
            Some(values) => {
                // `yes` and `on` are true too.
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
    pub fn parse(words: &[&'static str], owner: &'static ApiType) -> Option<Self> {
        let mut words = words.iter().copied();
        let path = PathPattern::new(words.next()?);
        let steps = path.steps();
        let field = field_at(owner, steps)?;
        let (mut checks, mut conditions) = (Vec::new(), Vec::new());
        let mut versions = KubeVersion::v1(0)..KubeVersion::v1(u16::MAX);
        while let Some(word) = words.next() {
            match word {
                "if" | "unless" => {
                    conditions.push(RowCondition::parse(words.next()?, word == "if", owner)?);
                }
                "since" => versions.start = words.next()?.parse().ok()?,
                "before" => versions.end = words.next()?.parse().ok()?,
                _ => checks.push(FieldCheck::parse(word, field)?),
            }
        }
        let circumstances: Vec<_> = conditions.iter().map(RowCondition::in_words).collect();
        let mut reads = field_at(owner, &steps[..1])?.bit;
        for condition in &conditions {
            reads.add(owner.field(condition.keys[0])?.bit);
        }
        let requires_field = steps.len() == 1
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
            circumstances: circumstances.join(","),
        })
    }

    pub fn is_about_unchecked_field(&self) -> bool {
        matches!(self.checks[..], [FieldCheck::Unchecked])
    }

    /// Whether it is about this field of its type, in this version.
    pub fn covers(&self, field: &str, version: KubeVersion) -> bool {
        matches!(self.path.steps(), [PatternSegment::Key(key)] if *key == field)
            && self.versions.contains(&version)
    }

    pub fn check(&self, owner: Cursor<'_>) {
        if !self.versions.contains(&owner.version()) {
            return;
        }
        if self.conditions.is_empty() {
            self.descend(owner, self.path.steps());
        } else if self
            .conditions
            .iter()
            .all(|condition| condition.holds(owner.value))
        {
            self.descend(owner.whole(), self.path.steps());
        }
    }

    fn descend(&self, cursor: Cursor<'_>, steps: &[PatternSegment]) {
        match steps {
            _ if cursor.is_unchanged() => {}
            [] => {
                // An empty field is one that is not set, but an empty item is a value.
                let is_item = !matches!(self.path.steps().last(), Some(PatternSegment::Key(_)));
                let has_value = is_item || cursor.is_given();
                for check in self
                    .checks
                    .iter()
                    .filter(|check| has_value || check.is_about_presence())
                {
                    check.apply(cursor, &self.circumstances);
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
