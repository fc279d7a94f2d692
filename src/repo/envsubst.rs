//! Replaces `${NAME}` in a text as Flux does, with the operators of bash that Flux has, such as
//! `${NAME:=default}` and `${NAME^^}`. `$$` stands for `$`, and a bare `$NAME` is left alone.

use crate::config::Glob;

/// Deeper nesting, as in `${A:-${B:-…}}`, is refused.
const MAX_DEPTH: usize = 32;
/// Trimming by a pattern tries each length of the value, so the value must be short.
const MAX_BYTES: usize = 1 << 20;

/// What is known of a variable.
pub enum VariableValue<'a> {
    /// An undefined variable is empty.
    Known(&'a str),
    /// It may be defined in the cluster. If it has a default, that is the best guess.
    MayBeDefined,
    /// It is defined, but encrypted.
    Hidden,
}

/// An expression whose value is not known stays as it is written. The error says what is malformed.
pub fn substitute<'v>(
    text: &str,
    look_up: &dyn Fn(&str) -> VariableValue<'v>,
) -> Result<String, String> {
    substitute_at_depth(text, look_up, 0)
}

fn substitute_at_depth<'v>(
    mut text: &str,
    look_up: &dyn Fn(&str) -> VariableValue<'v>,
    depth: usize,
) -> Result<String, String> {
    if depth > MAX_DEPTH {
        return Err(format!(
            "variables are nested deeper than {MAX_DEPTH} levels"
        ));
    }
    let mut result = String::new();
    while let Some((before, after)) = text.split_once('$') {
        result += before;
        let Some(inside) = after.strip_prefix('{') else {
            result.push('$');
            text = after.strip_prefix('$').unwrap_or(after);
            continue;
        };
        let end =
            closing_brace(inside).ok_or("a `${` has no `}`; write `$${` for the text itself")?;
        let expand = |argument: &str| substitute_at_depth(argument, look_up, depth + 1);
        match evaluate(&inside[..end], look_up, &expand)? {
            Some(value) => result += &value,
            None => result.extend(["${", &inside[..=end]]),
        }
        text = &inside[end + 1..];
    }
    Ok(result + text)
}

/// The offset of the `}` that ends the expression at the start of `text`.
fn closing_brace(text: &str) -> Option<usize> {
    let mut open = 1;
    text.match_indices(['{', '}']).find_map(|(offset, brace)| {
        match brace {
            "}" => open -= 1,
            _ if text[..offset].ends_with('$') => open += 1,
            _ => {}
        }
        (open == 0).then_some(offset)
    })
}

/// The value of the expression between the braces, or `None` if it is not known.
fn evaluate<'v>(
    expression: &str,
    look_up: &dyn Fn(&str) -> VariableValue<'v>,
    expand: &dyn Fn(&str) -> Result<String, String>,
) -> Result<Option<String>, String> {
    const DEFAULTS: [&str; 5] = [":=", ":-", ":?", ":+", "="];
    let named = expression.strip_prefix('#').unwrap_or(expression);
    let is_in_name = |character: char| character.is_alphanumeric() || character == '_';
    let (name, operation) =
        named.split_at(named.find(|next| !is_in_name(next)).unwrap_or(named.len()));
    let malformed = || {
        "a `${…}` here is not a variable that Flux can substitute; write `$${` for the text itself"
            .to_owned()
    };
    if name.is_empty() {
        return Err(malformed());
    }
    let default = DEFAULTS
        .iter()
        .find_map(|operator| operation.strip_prefix(operator));
    let value = match (look_up(name), default) {
        (VariableValue::Known("") | VariableValue::MayBeDefined, Some(default)) => {
            return expand(default).map(Some);
        }
        (VariableValue::Known(value), Some(_)) => return Ok(Some(value.to_owned())),
        (VariableValue::Known(value), None) => Some(value),
        (VariableValue::Hidden, Some(_)) => return Ok(None),
        (_, None) => None,
    };
    if expression.starts_with('#') {
        return Ok(value.map(|value| value.len().to_string()));
    }
    let result = operate(value.unwrap_or_default(), &expand(operation)?).ok_or_else(malformed)?;
    Ok(value.map(|_| result))
}

/// Applies an operator other than a default. `None` if there is no such operator.
fn operate(value: &str, operation: &str) -> Option<String> {
    let (first, rest) = value.split_at(value.chars().next().map_or(0, char::len_utf8));
    Some(match operation {
        "" => value.to_owned(),
        "^^" => value.to_uppercase(),
        ",," => value.to_lowercase(),
        "^" => first.to_uppercase() + rest,
        "," => first.to_lowercase() + rest,
        _ if operation.starts_with(['#', '%']) => trimmed(value, operation).to_owned(),
        _ if operation.starts_with('/') => replaced(value, &operation[1..]),
        _ => substring(value, operation.strip_prefix(':')?).to_owned(),
    })
}

/// `#` and `%` remove the shortest match of a glob from the start and the end, and `##` and `%%` the
/// longest.
fn trimmed<'a>(value: &'a str, operation: &str) -> &'a str {
    let (operator, after) = operation.split_at(1);
    let pattern = after.strip_prefix(operator);
    let glob = Glob::try_from(pattern.unwrap_or(after).to_owned());
    let Some(glob) = glob.ok().filter(|_| value.len() <= MAX_BYTES) else {
        return value;
    };
    let ends = value
        .char_indices()
        .map(|(offset, _)| offset)
        .chain([value.len()]);
    let remainders = ends
        .map(|offset| value.split_at(offset))
        .filter_map(|(start, end)| {
            let (removed, kept) = if operator == "#" {
                (start, end)
            } else {
                (end, start)
            };
            glob.matches(removed).then_some(kept)
        });
    let chosen = match pattern {
        Some(_) => remainders.min_by_key(|kept| kept.len()),
        None => remainders.max_by_key(|kept| kept.len()),
    };
    chosen.unwrap_or(value)
}

/// `operation` is what follows the first `/`: `OLD/NEW`, perhaps after `/`, `#` or `%`.
fn replaced(value: &str, operation: &str) -> String {
    let arguments = operation
        .strip_prefix(['/', '#', '%'])
        .unwrap_or(operation)
        .replace("\\/", "\0");
    let (old, new) = arguments.split_once('/').unwrap_or((&arguments, ""));
    let [old, new] = [old, new].map(|text| text.replace('\0', "/"));
    let result = match operation.chars().next() {
        Some('/') => Some(value.replace(&old, &new)),
        Some('#') => value.strip_prefix(&old).map(|rest| new + rest),
        Some('%') => value.strip_suffix(&old).map(|rest| rest.to_owned() + &new),
        _ => Some(value.replacen(&old, &new, 1)),
    };
    result.unwrap_or_else(|| value.to_owned())
}

/// `range` is `OFFSET` or `OFFSET:LENGTH`, in bytes. A negative offset counts from the end.
fn substring<'a>(value: &'a str, range: &str) -> &'a str {
    let (offset, length) = range.split_once(':').unwrap_or((range, ""));
    let Ok(offset) = offset.trim().parse::<isize>() else {
        return value;
    };
    let start =
        usize::try_from(offset).unwrap_or_else(|_| value.len().saturating_add_signed(offset));
    let rest = value.get(start..).unwrap_or_default();
    length
        .parse()
        .ok()
        .and_then(|length: usize| rest.get(..length))
        .unwrap_or(rest)
}

#[cfg(test)]
mod tests {
    use super::{VariableValue, substitute};

    fn substituted(text: &str) -> Result<String, String> {
        substitute(text, &|name| match name {
            "HOST" => VariableValue::Known("web.shop.example"),
            "MAYBE" => VariableValue::MayBeDefined,
            "SECRET" => VariableValue::Hidden,
            _ => VariableValue::Known(""),
        })
    }

    #[test]
    fn each_operator_gives_what_flux_gives() {
        for (text, wanted) in [
            (
                "$HOST ${HOST} $${HOST} $$ ${NONE}.",
                "$HOST web.shop.example ${HOST} $ .",
            ),
            (
                "${NONE:=a}${NONE:-${HOST:0:3}}${HOST:=b}",
                "awebweb.shop.example",
            ),
            (
                "${HOST^} ${HOST^^} ${#HOST}",
                "Web.shop.example WEB.SHOP.EXAMPLE 16",
            ),
            (
                "${HOST#*.} ${HOST##*.} ${HOST%.*} ${HOST%%.*}",
                "shop.example example web.shop web",
            ),
            (
                "${HOST/./-} ${HOST//./\\/} ${HOST/#web/a}",
                "web-shop.example web/shop/example a.shop.example",
            ),
            ("${HOST:4} ${HOST:99}", "shop.example "),
        ] {
            assert_eq!(substituted(text).as_deref(), Ok(wanted));
        }
    }

    #[test]
    fn what_is_not_known_stays() {
        let text = "${MAYBE^^} ${MAYBE:=a} ${SECRET:=a}";
        assert_eq!(substituted(text).unwrap(), "${MAYBE^^} a ${SECRET:=a}");
    }

    #[test]
    fn a_malformed_expression_is_an_error() {
        for text in ["${", "${}", "${a.b}", "${{ a }}", &"${a:-".repeat(99)] {
            assert!(substituted(text).is_err(), "{text}");
        }
    }
}
