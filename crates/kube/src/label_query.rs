//! [`LabelQuery`]: a label selector in the form that is matched against labels.
//!
//! It is made from a manifest's `matchLabels` and `matchExpressions`, or by
//! [`crate::selector_syntax`] from a string such as `app=web`.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use krm_yaml::Value;

/// Labels must meet all the requirements, so an empty query matches everything.
#[derive(Clone, Default)]
pub struct LabelQuery {
    pub(crate) requirements: Vec<LabelRequirement>,
}

#[derive(Clone)]
pub(crate) struct LabelRequirement {
    pub key: String,
    pub test: LabelTest,
}

/// What the value of one label must be.
#[derive(Clone)]
pub(crate) enum LabelTest {
    Equal(String),
    NotEqual(String),
    In(BTreeSet<String>),
    NotIn(BTreeSet<String>),
    Exists,
    DoesNotExist,
    /// `key<bound` or `key>bound`: an integer that compares to the bound in this way.
    Compare(Ordering, i64),
}

impl LabelQuery {
    /// From a map of labels and a `matchExpressions` list. Either may be missing.
    pub fn new(labels: Value<'_>, expressions: Value<'_>) -> Self {
        let of_labels = labels.entries().map(|(key, value)| LabelRequirement {
            key: key.to_owned(),
            test: LabelTest::Equal(value.text().unwrap_or_default().to_owned()),
        });
        let of_expressions = expressions.items().map(LabelRequirement::of_expression);
        Self {
            requirements: of_labels.chain(of_expressions).collect(),
        }
    }

    /// From a map with `matchLabels` and `matchExpressions`.
    pub fn of_selector(selector: Value<'_>) -> Self {
        Self::new(
            selector.get("matchLabels"),
            selector.get("matchExpressions"),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.requirements.is_empty()
    }

    /// The keys of the labels that must exist, each with the values that it may have if those are
    /// listed.
    pub fn required_labels(&self) -> impl Iterator<Item = (&str, Option<Vec<&str>>)> {
        self.requirements
            .iter()
            .filter_map(|LabelRequirement { key, test }| {
                let values = match test {
                    LabelTest::Equal(value) => Some(vec![value.as_str()]),
                    LabelTest::In(values) => Some(values.iter().map(String::as_str).collect()),
                    LabelTest::Exists | LabelTest::Compare(..) => None,
                    LabelTest::NotEqual(_) | LabelTest::NotIn(_) | LabelTest::DoesNotExist => {
                        return None;
                    }
                };
                Some((key.as_str(), values))
            })
    }

    /// Splits the query into the requirements about the label `key`, and the others.
    pub fn partition(&self, key: &str) -> (Self, Self) {
        let all = self.requirements.iter().cloned();
        let (about_key, others) = all.partition(|requirement| requirement.key == key);
        (
            Self {
                requirements: about_key,
            },
            Self {
                requirements: others,
            },
        )
    }

    pub fn matches(&self, labels: &BTreeMap<String, String>) -> bool {
        self.matches_with(|key| labels.get(key).map(String::as_str))
    }

    /// `label` gives the value for a key.
    pub fn matches_with<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        let is_met = |LabelRequirement { key, test }: &LabelRequirement| test.passes(label(key));
        self.requirements.iter().all(is_met)
    }
}

impl LabelRequirement {
    /// An unknown operator is treated as `In`.
    fn of_expression(item: Value<'_>) -> Self {
        let values = item.get("values").items();
        let values = values.map(|value| value.raw_text().to_owned()).collect();
        Self {
            key: item.get("key").raw_text().to_owned(),
            test: match item.get("operator").raw_text() {
                "NotIn" => LabelTest::NotIn(values),
                "Exists" => LabelTest::Exists,
                "DoesNotExist" => LabelTest::DoesNotExist,
                _ => LabelTest::In(values),
            },
        }
    }
}

impl LabelTest {
    /// `value` is `None` if there is no such label.
    fn passes(&self, value: Option<&str>) -> bool {
        match self {
            Self::Equal(wanted) => value == Some(wanted),
            Self::NotEqual(unwanted) => value != Some(unwanted),
            Self::In(wanted) => value.is_some_and(|value| wanted.contains(value)),
            Self::NotIn(unwanted) => value.is_none_or(|value| !unwanted.contains(value)),
            Self::Exists => value.is_some(),
            Self::DoesNotExist => value.is_none(),
            Self::Compare(ordering, bound) => {
                let number = value.and_then(|value| value.parse::<i64>().ok());
                number.is_some_and(|number| number.cmp(bound) == *ordering)
            }
        }
    }
}

impl fmt::Display for LabelQuery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |values: &BTreeSet<String>| Vec::from_iter(values.iter().cloned()).join(",");
        let text = |LabelRequirement { key, test }: &LabelRequirement| match test {
            LabelTest::Equal(value) => format!("{key}={value}"),
            LabelTest::NotEqual(value) => format!("{key}!={value}"),
            LabelTest::In(values) => format!("{key} in ({})", list(values)),
            LabelTest::NotIn(values) => format!("{key} notin ({})", list(values)),
            LabelTest::Exists => key.clone(),
            LabelTest::DoesNotExist => format!("!{key}"),
            LabelTest::Compare(Ordering::Less, bound) => format!("{key}<{bound}"),
            LabelTest::Compare(_, bound) => format!("{key}>{bound}"),
        };
        f.write_str(&Vec::from_iter(self.requirements.iter().map(text)).join(","))
    }
}
