//! The functions that a template can call. They are kubectl-slice's.

use std::collections::BTreeMap;

use gtmpl_ng::{Func, FuncError, Value as Go};
use krm_yaml::{Node, write};
use sha2::Digest;

/// A chain of calls that each double a text would otherwise fill the memory.
const MAX_TEXT_BYTES: usize = 1 << 20;

fn text(value: &Go) -> String {
    if matches!(value, Go::NoValue | Go::Nil) {
        String::new()
    } else {
        value.to_string()
    }
}

fn arguments<const N: usize>(values: &[Go]) -> Result<&[Go; N], FuncError> {
    values
        .try_into()
        .map_err(|_| FuncError::ExactlyXArgs("this function".to_owned(), N))
}

/// Calls a function of `N` strings.
fn on_text<const N: usize, R: Into<Go>>(
    values: &[Go],
    function: impl Fn([&str; N]) -> R,
) -> Result<Go, FuncError> {
    let texts = arguments::<N>(values)?.each_ref().map(text);
    Ok(function(texts.each_ref().map(String::as_str)).into())
}

fn title([text]: [&str; 1]) -> String {
    let mut titled = String::new();
    let mut is_in_word = false;
    for character in text.chars() {
        if is_in_word {
            titled.extend(character.to_lowercase());
        } else {
            titled.extend(character.to_uppercase());
        }
        let continues_word = character.is_numeric() || matches!(character, '_' | '.' | ':' | '\'');
        is_in_word = character.is_alphabetic() || (is_in_word && continues_word);
    }
    titled
}

fn check_size(bytes: usize) -> Result<(), FuncError> {
    if bytes > MAX_TEXT_BYTES {
        return Err(FuncError::Generic(
            "it makes a text over the limit of 1 MiB".to_owned(),
        ));
    }
    Ok(())
}

/// Calls a function that can make a text several times as long as its arguments, but not more.
fn within_limit(function: Func, values: &[Go]) -> Result<Go, FuncError> {
    let result = function(values)?;
    check_size(text(&result).len())?;
    Ok(result)
}

fn replace(values: &[Go]) -> Result<Go, FuncError> {
    let [old, new, whole] = arguments::<3>(values)?.each_ref().map(text);
    check_size(whole.matches(&old).count().saturating_mul(new.len()))?;
    Ok(whole.replace(&old, &new).into())
}

fn lookup(values: &[Go]) -> Result<Go, FuncError> {
    let [key, map] = arguments(values)?;
    let found = if let Go::Map(map) = map {
        map.get(&text(key)).cloned()
    } else {
        None
    };
    found.ok_or_else(|| {
        FuncError::Generic(format!(
            "there is no key `{key}`; `indexOrEmpty` allows that"
        ))
    })
}

/// What the checksums are made of.
fn as_yaml(values: &[Go]) -> Result<String, FuncError> {
    let [value] = arguments(values)?;
    Ok(write::yaml(to_node(value).value()))
}

fn to_node(value: &Go) -> Node {
    match value {
        Go::Map(map) => {
            let sorted: BTreeMap<_, _> = map
                .iter()
                .map(|(key, value)| (key, to_node(value)))
                .collect();
            Node::map(sorted)
        }
        Go::Array(items) => Node::seq(items.iter().map(to_node)),
        Go::String(text) => Node::string(text.as_str()),
        other => Node::plain(&text(other)),
    }
}

/// A missing value prints as nothing.
fn printf(values: &[Go]) -> Result<Go, FuncError> {
    let or_empty = |value: &Go| {
        if text(value).is_empty() {
            "".into()
        } else {
            value.clone()
        }
    };
    let values: Vec<_> = values.iter().map(or_empty).collect();
    within_limit(gtmpl_ng::funcs::printf, &values)
}

const LOWER: Func = |values| on_text(values, |[text]| text.to_lowercase());
const UPPER: Func = |values| on_text(values, |[text]| text.to_uppercase());

pub const FUNCTIONS: &[(&str, Func)] = &[
    ("lower", LOWER),
    ("lowercase", LOWER),
    ("upper", UPPER),
    ("uppercase", UPPER),
    ("title", |values| on_text(values, title)),
    ("trim", |values| {
        on_text(values, |[text]| text.trim().to_owned())
    }),
    ("trimPrefix", |values| {
        on_text(values, |[prefix, text]| {
            text.strip_prefix(prefix).unwrap_or(text).to_owned()
        })
    }),
    ("trimSuffix", |values| {
        on_text(values, |[suffix, text]| {
            text.strip_suffix(suffix).unwrap_or(text).to_owned()
        })
    }),
    ("replace", replace),
    ("print", |values| {
        within_limit(gtmpl_ng::funcs::print, values)
    }),
    ("println", |values| {
        within_limit(gtmpl_ng::funcs::println, values)
    }),
    ("urlquery", |values| {
        within_limit(gtmpl_ng::funcs::urlquery, values)
    }),
    ("printf", printf),
    ("sprintf", printf),
    ("default", |values| {
        on_text(values, |[default, text]| {
            if text.is_empty() { default } else { text }.to_owned()
        })
    }),
    ("required", |values| match arguments(values)? {
        [value] if text(value).is_empty() => Err(FuncError::Generic(
            "a required value is missing or empty".to_owned(),
        )),
        [value] => Ok(value.clone()),
    }),
    ("str", |values| on_text(values, |[text]| text.to_owned())),
    ("env", |values| {
        on_text(values, |[name]| {
            std::env::var(name.to_uppercase()).unwrap_or_default()
        })
    }),
    ("alphanumify", |values| {
        on_text(values, |[text]| {
            text.replace(|c: char| !c.is_ascii_alphanumeric(), "")
        })
    }),
    ("alphanumdash", |values| {
        on_text(values, |[text]| {
            text.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "")
        })
    }),
    ("dottodash", |values| {
        on_text(values, |[text]| text.replace('.', "-"))
    }),
    ("dottounder", |values| {
        on_text(values, |[text]| text.replace('.', "_"))
    }),
    ("index", lookup),
    ("indexOrEmpty", |values| {
        arguments::<2>(values).map(|_| lookup(values).unwrap_or_else(|_| "".into()))
    }),
    ("sha1sum", |values| {
        Ok(hex::encode(sha1::Sha1::digest(as_yaml(values)?)).into())
    }),
    ("sha256sum", |values| {
        Ok(hex::encode(sha2::Sha256::digest(as_yaml(values)?)).into())
    }),
];
