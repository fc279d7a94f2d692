//! Parses label selectors in kubectl's string syntax, as users give them in flags and configs.
//!
//! A selector is a comma-separated list of requirements: `a=b`, `a!=b`, `a in (b, c)`,
//! `a notin (b)`, `a`, `!a`, `a>1` and `a<1`. For the selectors inside manifests, see
//! [`crate::label_selectors`].

use std::cmp::Ordering;
use std::collections::BTreeSet;

use super::label_query::{LabelQuery, LabelRequirement, LabelTest};
use super::names;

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

fn requirement(text: &str) -> Result<LabelRequirement, String> {
    let (name, test) = key_and_test(text)?;
    Ok(LabelRequirement {
        key: key(name)?,
        test,
    })
}

fn key_and_test(text: &str) -> Result<(&str, LabelTest), String> {
    for (operator, ordering) in [('<', Ordering::Less), ('>', Ordering::Greater)] {
        if let Some((name, bound)) = text.split_once(operator) {
            let bound = bound
                .trim()
                .parse()
                .map_err(|_| format!("`{operator}` needs an integer"))?;
            return Ok((name, LabelTest::Compare(ordering, bound)));
        }
    }
    if let Some((head, values)) = text.strip_suffix(')').and_then(|text| text.split_once('(')) {
        let values = values
            .split(',')
            .map(value)
            .collect::<Result<BTreeSet<_>, _>>()?;
        return match head.split_whitespace().collect::<Vec<_>>()[..] {
            [name, "in"] => Ok((name, LabelTest::In(values))),
            [name, "notin"] => Ok((name, LabelTest::NotIn(values))),
            _ => Err("expected `KEY in (…)` or `KEY notin (…)`".to_owned()),
        };
    }
    if let Some((name, text)) = text.split_once("!=") {
        return Ok((name, LabelTest::NotEqual(value(text)?)));
    }
    if let Some((name, text)) = text.split_once("==").or_else(|| text.split_once('=')) {
        return Ok((name, LabelTest::Equal(value(text)?)));
    }
    Ok(match text.strip_prefix('!') {
        Some(name) => (name, LabelTest::DoesNotExist),
        None => (text, LabelTest::Exists),
    })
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

    #[test]
    fn a_missing_label_meets_only_the_negative_requirements() {
        let labels = [("a".to_owned(), "2".to_owned())].into();
        let matches = |text| parse(text).unwrap().matches(&labels);
        for text in [
            "a=2",
            "a!=3",
            "a in (1,2)",
            "a notin (1)",
            "a",
            "a>1",
            "a<3",
            "b!=2",
            "b notin (2)",
            "!b",
        ] {
            assert!(matches(text), "{text}");
        }
        for text in [
            "a=3",
            "a!=2",
            "a in (1)",
            "a notin (2)",
            "!a",
            "a>2",
            "b=2",
            "b in (2)",
            "b",
            "b<3",
            "a,b",
        ] {
            assert!(!matches(text), "{text}");
        }
    }
}
