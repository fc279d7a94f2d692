//! The functions that a file name template can call, such as `lower` in `{{.kind | lower}}`.
//!
//! They are the functions of kubectl-slice, so that its templates work unchanged. `template.rs`
//! registers [`FUNCTIONS`] with the engine. A piped value is a function's last argument.

use std::collections::BTreeMap;

use gtmpl_ng::{Func, FuncError, Value as GoValue};
use krm_yaml::{Node, write};
use sha2::Digest;

/// The limit on a function's result. Without it, a chain of calls that each double a string would
/// exhaust the memory.
const MAX_TEXT_BYTES: usize = 1 << 20;

/// Converts a value to a string. A missing value becomes the empty string.
fn text(value: &GoValue) -> String {
    if matches!(value, GoValue::NoValue | GoValue::Nil) {
        String::new()
    } else {
        value.to_string()
    }
}

/// Checks that a function was called with exactly `N` arguments.
fn arguments<const N: usize>(values: &[GoValue]) -> Result<&[GoValue; N], FuncError> {
    values
        .try_into()
        .map_err(|_| FuncError::ExactlyXArgs("this function".to_owned(), N))
}

/// Converts exactly `N` arguments to strings, and calls `function` with them.
fn call_with_strings<const N: usize, R: Into<GoValue>>(
    values: &[GoValue],
    function: impl Fn([&str; N]) -> R,
) -> Result<GoValue, FuncError> {
    let texts = arguments::<N>(values)?.each_ref().map(text);
    Ok(function(texts.each_ref().map(String::as_str)).into())
}

/// Converts the first letter of each word to upper case, and the other letters to lower case.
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

/// A text as a DNS name: in lower case, with `-` for every other character, as Argo CD makes it.
pub fn normalized_name(text: &str) -> String {
    let is_foreign =
        |character: char| !character.is_ascii_alphanumeric() && !matches!(character, '-' | '.');
    let name = text.to_lowercase().replace(is_foreign, "-");
    name[..name.len().min(253)]
        .trim_matches(['-', '.'])
        .to_owned()
}

/// More functions for the templates of ApplicationSets: Argo CD's own, and common ones of Sprig.
pub const ARGO_FUNCTIONS: &[(&str, Func)] = &[
    ("normalize", |values| {
        call_with_strings(values, |[text]| normalized_name(text))
    }),
    ("toString", |values| {
        call_with_strings(values, |[text]| text.to_owned())
    }),
    ("quote", |values| {
        call_with_strings(values, |[text]| serde_json::Value::from(text).to_string())
    }),
    ("contains", |values| {
        call_with_strings(values, |[part, text]| text.contains(part))
    }),
    ("hasPrefix", |values| {
        call_with_strings(values, |[start, text]| text.starts_with(start))
    }),
    ("hasSuffix", |values| {
        call_with_strings(values, |[end, text]| text.ends_with(end))
    }),
    ("base", |values| {
        call_with_strings(values, |[path]| {
            crate::fs::names::last_part(path).to_owned()
        })
    }),
    ("dir", |values| {
        call_with_strings(values, |[path]| {
            crate::fs::names::folder_of(path).to_owned()
        })
    }),
    ("ternary", |values| {
        let [yes, no, condition] = arguments(values)?;
        Ok(if *condition == GoValue::Bool(true) {
            yes
        } else {
            no
        }
        .clone())
    }),
    ("hasKey", |values| {
        let [map, key] = arguments(values)?;
        Ok(child(map, key).is_some().into())
    }),
    ("dig", |values| match values {
        [keys @ .., default, map] => {
            Ok(keys.iter().try_fold(map, child).unwrap_or(default).clone())
        }
        _ => Err(FuncError::AtLeastXArgs("dig".to_owned(), 3)),
    }),
];

fn child<'a>(map: &'a GoValue, key: &GoValue) -> Option<&'a GoValue> {
    match map {
        GoValue::Map(entries) => entries.get(&text(key)),
        _ => None,
    }
}

fn check_size(bytes: usize) -> Result<(), FuncError> {
    if bytes > MAX_TEXT_BYTES {
        return Err(FuncError::Generic(
            "its result is over the limit of 1 MiB".to_owned(),
        ));
    }
    Ok(())
}

/// Calls `function`, and then checks the size of its result. Checking afterwards is only safe for
/// functions whose result is at most a few times as long as their arguments.
fn call_with_size_limit(function: Func, values: &[GoValue]) -> Result<GoValue, FuncError> {
    let result = function(values)?;
    check_size(text(&result).len())?;
    Ok(result)
}

/// `replace OLD NEW TEXT`. The size is checked first, as the result can be far longer than the
/// arguments.
fn replace(values: &[GoValue]) -> Result<GoValue, FuncError> {
    let [old, new, whole] = arguments::<3>(values)?.each_ref().map(text);
    check_size(whole.matches(&old).count().saturating_mul(new.len()))?;
    Ok(whole.replace(&old, &new).into())
}

/// `index KEY MAP`, which fails if the map lacks the key.
fn lookup(values: &[GoValue]) -> Result<GoValue, FuncError> {
    let [key, map] = arguments(values)?;
    let found = if let GoValue::Map(map) = map {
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

/// Writes the only argument as YAML with sorted keys. `sha1sum` and `sha256sum` hash this text.
fn as_yaml(values: &[GoValue]) -> Result<String, FuncError> {
    let [value] = arguments(values)?;
    Ok(write::yaml(to_node(value).value()))
}

fn to_node(value: &GoValue) -> Node {
    match value {
        GoValue::Map(map) => {
            let sorted: BTreeMap<_, _> = map
                .iter()
                .map(|(key, value)| (key, to_node(value)))
                .collect();
            Node::map(sorted)
        }
        GoValue::Array(items) => Node::seq(items.iter().map(to_node)),
        GoValue::String(text) => Node::string(text.as_str()),
        other => Node::plain(&text(other)),
    }
}

/// Go's `printf`, except that a missing value prints as the empty string.
fn printf(values: &[GoValue]) -> Result<GoValue, FuncError> {
    let or_empty = |value: &GoValue| {
        if text(value).is_empty() {
            "".into()
        } else {
            value.clone()
        }
    };
    let values: Vec<_> = values.iter().map(or_empty).collect();
    call_with_size_limit(gtmpl_ng::funcs::printf, &values)
}

const LOWER: Func = |values| call_with_strings(values, |[text]| text.to_lowercase());
const UPPER: Func = |values| call_with_strings(values, |[text]| text.to_uppercase());

/// Each function, with the name that templates call it by. Go's own `print`, `println` and
/// `urlquery` are listed in order to limit the size of their results.
pub const FUNCTIONS: &[(&str, Func)] = &[
    ("lower", LOWER),
    ("lowercase", LOWER),
    ("upper", UPPER),
    ("uppercase", UPPER),
    ("title", |values| call_with_strings(values, title)),
    ("trim", |values| {
        call_with_strings(values, |[text]| text.trim().to_owned())
    }),
    ("trimPrefix", |values| {
        call_with_strings(values, |[prefix, text]| {
            text.strip_prefix(prefix).unwrap_or(text).to_owned()
        })
    }),
    ("trimSuffix", |values| {
        call_with_strings(values, |[suffix, text]| {
            text.strip_suffix(suffix).unwrap_or(text).to_owned()
        })
    }),
    ("replace", replace),
    ("print", |values| {
        call_with_size_limit(gtmpl_ng::funcs::print, values)
    }),
    ("println", |values| {
        call_with_size_limit(gtmpl_ng::funcs::println, values)
    }),
    ("urlquery", |values| {
        call_with_size_limit(gtmpl_ng::funcs::urlquery, values)
    }),
    ("printf", printf),
    ("sprintf", printf),
    ("default", |values| {
        call_with_strings(values, |[default, text]| {
            if text.is_empty() { default } else { text }.to_owned()
        })
    }),
    ("required", |values| match arguments(values)? {
        [value] if text(value).is_empty() => Err(FuncError::Generic(
            "a required value is missing or empty".to_owned(),
        )),
        [value] => Ok(value.clone()),
    }),
    ("str", |values| {
        call_with_strings(values, |[text]| text.to_owned())
    }),
    ("env", |values| {
        call_with_strings(values, |[name]| {
            std::env::var(name.to_uppercase()).unwrap_or_default()
        })
    }),
    ("alphanumify", |values| {
        call_with_strings(values, |[text]| {
            text.replace(|c: char| !c.is_ascii_alphanumeric(), "")
        })
    }),
    ("alphanumdash", |values| {
        call_with_strings(values, |[text]| {
            text.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "")
        })
    }),
    ("dottodash", |values| {
        call_with_strings(values, |[text]| text.replace('.', "-"))
    }),
    ("dottounder", |values| {
        call_with_strings(values, |[text]| text.replace('.', "_"))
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
