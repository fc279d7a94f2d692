//! Reads an expression that only looks a field up, such as `object.metadata.?labels['a.io/b']`.
//!
//! Most expressions are of this kind. They are answered without CEL, which is faster, and keeps the
//! order of keys and the spelling of scalars: the image tag `1.10` does not become `1.1`.

use krm_yaml::{Path, Segment, Value};

use super::cel_text::{OBJECT, RESOURCE};

pub struct Lookup {
    /// Whether `path` starts at `object`, and not at `resource`.
    pub is_in_object: bool,
    pub path: Path,
    /// The index in `path` of the first `?`. From there on, a missing field is no error.
    first_optional: Option<usize>,
}

impl Lookup {
    /// Returns `None` if `text` is anything but a variable followed by fields and indexes.
    pub fn parse(text: &str) -> Option<Self> {
        let (variable, mut rest) = split_name(text)?;
        if variable != OBJECT && variable != RESOURCE {
            return None;
        }
        let mut segments = Vec::new();
        let mut first_optional = None;
        while !rest.is_empty() {
            let (opening, after) = rest.split_at_checked(1)?;
            let inner = after.strip_prefix('?');
            if inner.is_some() {
                first_optional.get_or_insert(segments.len());
            }
            let inner = inner.unwrap_or(after);
            let (segment, after) = match opening {
                "." => split_name(inner).map(|(name, after)| (name.to_owned().into(), after))?,
                "[" => split_index(inner)?,
                _ => return None,
            };
            segments.push(segment);
            rest = after;
        }
        Some(Self {
            is_in_object: variable == OBJECT,
            path: segments.into_iter().collect(),
            first_optional,
        })
    }

    /// Follows the path from `value`. As in CEL, a field that is null counts as missing. The error
    /// is the key or index that is missing.
    pub fn follow<'a>(&self, mut value: Value<'a>) -> Result<Option<Value<'a>>, String> {
        for (depth, segment) in self.path.iter().enumerate() {
            value = value.at(std::slice::from_ref(segment));
            if !value.is_unset() {
                continue;
            }
            if self.first_optional.is_some_and(|first| first <= depth) {
                return Ok(None);
            }
            return Err(match segment {
                Segment::Index(index) => index.to_string(),
                key => key.key().unwrap_or_default().to_owned(),
            });
        }
        Ok(Some(value))
    }
}

/// Splits `name.rest` after the name.
fn split_name(text: &str) -> Option<(&str, &str)> {
    let is_part = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let (name, rest) = text.split_at(text.find(|next| !is_part(next)).unwrap_or(text.len()));
    let is_name = name.starts_with(|first: char| !first.is_ascii_digit());
    is_name.then_some((name, rest))
}

/// Splits `0]rest` or `'key']rest` after the bracket. A key with an escape is left to CEL.
fn split_index(text: &str) -> Option<(Segment, &str)> {
    let (inside, rest) = text.split_once(']')?;
    if inside.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some((inside.parse::<usize>().ok()?.into(), rest));
    }
    let unquoted = |quote| inside.strip_prefix(quote)?.strip_suffix(quote);
    let key = unquoted('\'').or_else(|| unquoted('"'))?;
    (!key.contains(['\\', '\'', '"', '\n'])).then(|| (key.to_owned().into(), rest))
}

#[cfg(test)]
mod tests {
    use super::Lookup;

    #[test]
    fn only_fields_and_indexes_make_a_lookup() {
        let lookups = [
            ("object", 0),
            ("resource.a.?b", 2),
            ("object.a[0]['x.io/y'][?\"z\"]", 4),
        ];
        for (text, length) in lookups {
            assert_eq!(Lookup::parse(text).unwrap().path.len(), length, "{text}");
        }
        let others = [
            "objects.a",
            "object.a.size()",
            "object.",
            "object.1",
            "object[]",
            "object[a]",
            "object['a' + 'b']",
            "object.a + 1",
        ];
        for text in others {
            assert!(Lookup::parse(text).is_none(), "{text}");
        }
    }
}
