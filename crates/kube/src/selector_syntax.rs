//! Parses label selectors in kubectl's string syntax, as users give them in flags and configs.
//!
//! A selector is a comma-separated list of requirements: `a=b`, `a!=b`, `a in (b, c)`,
//! `a notin (b)`, `a`, `!a`, `a>1` and `a<1`. For the selectors inside manifests, see
//! [`crate::label_selectors`].

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::fmt;

use kube_core::{Expression, SelectorExt};

use super::label_selectors::LabelMap;
use super::names;

/// A parsed selector. Labels must meet all its requirements, so an empty one matches everything.
#[derive(Clone, Default)]
pub struct LabelQuery {
    requirements: Vec<Requirement>,
}

#[derive(Clone)]
enum Requirement {
    Expression(Expression),
    /// `key<bound` or `key>bound`. The label's value must be an integer that compares to `bound` as
    /// `ordering` says.
    Compare {
        key: String,
        ordering: Ordering,
        bound: i64,
    },
}

impl LabelQuery {
    pub fn matches(&self, labels: &LabelMap) -> bool {
        self.requirements
            .iter()
            .all(|requirement| match requirement {
                Requirement::Expression(expression) => expression.matches(labels),
                Requirement::Compare {
                    key,
                    ordering,
                    bound,
                } => {
                    let number = labels.get(key).and_then(|value| value.parse::<i64>().ok());
                    number.is_some_and(|number| number.cmp(bound) == *ordering)
                }
            })
    }
}

impl fmt::Display for LabelQuery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let texts = self
            .requirements
            .iter()
            .map(|requirement| match requirement {
                Requirement::Expression(expression) => expression.to_string(),
                Requirement::Compare {
                    key,
                    ordering: Ordering::Less,
                    bound,
                } => format!("{key}<{bound}"),
                Requirement::Compare { key, bound, .. } => format!("{key}>{bound}"),
            });
        f.write_str(&texts.collect::<Vec<_>>().join(","))
    }
}

/// Parses a selector. The error is a message for the user.
pub fn parse(text: &str) -> Result<LabelQuery, String> {
    if text.trim().is_empty() {
        return Ok(LabelQuery::default());
    }
    // Split at the commas that are outside parentheses, so that `a in (b, c)` stays whole.
    let mut is_in_set = false;
    let pieces = text.split(|character| {
        match character {
            '(' => is_in_set = true,
            ')' => is_in_set = false,
            _ => {}
        }
        character == ',' && !is_in_set
    });
    let requirements: Result<_, String> = pieces.map(|piece| requirement(piece.trim())).collect();
    match requirements {
        Ok(requirements) => Ok(LabelQuery { requirements }),
        Err(why) => Err(format!("`{text}` is not a valid label selector: {why}")),
    }
}

/// Trims and validates a label key.
fn key(text: &str) -> Result<String, String> {
    names::METADATA_KEY.check(text.trim())?;
    Ok(text.trim().to_owned())
}

/// Trims and validates a label value.
fn value(text: &str) -> Result<String, String> {
    names::LABEL_VALUE.check(text.trim())?;
    Ok(text.trim().to_owned())
}

fn requirement(text: &str) -> Result<Requirement, String> {
    for (operator, ordering) in [('<', Ordering::Less), ('>', Ordering::Greater)] {
        if let Some((name, bound)) = text.split_once(operator) {
            let bound = bound
                .trim()
                .parse()
                .map_err(|_| format!("`{operator}` needs an integer"))?;
            return Ok(Requirement::Compare {
                key: key(name)?,
                ordering,
                bound,
            });
        }
    }
    expression(text).map(Requirement::Expression)
}

/// Parses any requirement other than `<` and `>`.
fn expression(text: &str) -> Result<Expression, String> {
    if let Some((head, values)) = text.strip_suffix(')').and_then(|text| text.split_once('(')) {
        let values = values
            .split(',')
            .map(value)
            .collect::<Result<BTreeSet<_>, _>>()?;
        return match head.split_whitespace().collect::<Vec<_>>()[..] {
            [name, "in"] => Ok(Expression::In(key(name)?, values)),
            [name, "notin"] => Ok(Expression::NotIn(key(name)?, values)),
            _ => Err("expected `KEY in (…)` or `KEY notin (…)`".to_owned()),
        };
    }
    if let Some((name, text)) = text.split_once("!=") {
        return Ok(Expression::NotEqual(key(name)?, value(text)?));
    }
    if let Some((name, text)) = text.split_once("==").or_else(|| text.split_once('=')) {
        return Ok(Expression::Equal(key(name)?, value(text)?));
    }
    match text.strip_prefix('!') {
        Some(name) => Ok(Expression::DoesNotExist(key(name)?)),
        None => Ok(Expression::Exists(key(text)?)),
    }
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn label_selectors_follow_kubectl() {
        let parsed =
            parse(" a in (x, y),b notin(z), !c,example.com/d , e==1,f!=2,g=,h > 1").unwrap();
        assert_eq!(
            parsed.to_string(),
            "a in (x,y),b notin (z),!c,example.com/d,e=1,f!=2,g=,h>1"
        );
        assert!(parse("").unwrap().matches(&Default::default()));
        for bad in [
            "a in x", "a=b=c", "a,,b", "a in (x", "!a=b", "a b", "a,", "a>=1",
        ] {
            assert!(parse(bad).is_err(), "{bad}");
        }
    }
}
