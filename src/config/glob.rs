//! A glob that is matched against a name, as in `select: {name: "web-*"}`. Here `*` also matches
//! `/`. Globs over files are in `fs/sandbox.rs`.

use schemars::JsonSchema;
use serde::Deserialize;

/// A glob: `*`, `?`, `[a-z]` and `{a,b}`.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Glob {
    text: String,
    form: GlobMatcher,
}

/// How a glob is matched. `globset` compiles a regex for each pattern, which is slow and which the
/// two common forms do not need.
#[derive(Clone)]
enum GlobMatcher {
    /// The pattern has no wildcard.
    Literal,
    /// Its only wildcard is `*`.
    Stars,
    Full(Box<globset::GlobMatcher>),
}

impl Glob {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn is_literal(&self) -> bool {
        matches!(self.form, GlobMatcher::Literal)
    }

    /// The text before the first special character, and that after the last.
    pub fn literal_ends(&self) -> (&str, &str) {
        let mut pieces = self.text.split(['*', '?', '[', ']', '{', '}', '\\', '/']);
        let start = pieces.next().unwrap_or_default();
        (start, pieces.next_back().unwrap_or(start))
    }

    #[inline]
    pub fn matches(&self, name: &str) -> bool {
        match &self.form {
            GlobMatcher::Literal => self.text == name,
            GlobMatcher::Full(matcher) => matcher.is_match(name),
            GlobMatcher::Stars => matches_stars(&self.text, name),
        }
    }

    /// Matches without regard to letter case. The glob must come from [`Self::any_case`].
    #[inline]
    pub fn matches_any_case(&self, name: &str) -> bool {
        match self.form {
            GlobMatcher::Literal => self.text.eq_ignore_ascii_case(name),
            _ => self.matches(&name.to_lowercase()),
        }
    }

    /// Compiles a glob for [`Self::matches_any_case`].
    pub fn any_case(text: &str) -> Result<Self, String> {
        let glob = Self::try_from(text.to_owned())?;
        if glob.is_literal() {
            Ok(glob)
        } else {
            text.to_lowercase().try_into()
        }
    }
}

/// For `a*b*c`, the name must start with `a` and end with `c`, and hold `b` between them.
fn matches_stars(pattern: &str, name: &str) -> bool {
    let mut pieces = pattern.split('*');
    let first = pieces.next().unwrap_or_default();
    let last = pieces.next_back().unwrap_or_default();
    let Some(mut rest) = name
        .strip_prefix(first)
        .and_then(|rest| rest.strip_suffix(last))
    else {
        return false;
    };
    for piece in pieces {
        let Some((_, after)) = rest.split_once(piece) else {
            return false;
        };
        rest = after;
    }
    true
}

impl TryFrom<String> for Glob {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let form = if text.contains(['?', '[', '{', '\\']) || text.contains("**/") {
            let glob = globset::Glob::new(&text)
                .map_err(|error| format!("`{text}` is not a valid glob: {}", error.kind()))?;
            // `compile_matcher` panics on a pattern too large to compile; a set reports it.
            globset::GlobSet::new([&glob])
                .map_err(|error| format!("this glob is not usable: {}", error.kind()))?;
            GlobMatcher::Full(Box::new(glob.compile_matcher()))
        } else if text.contains('*') {
            GlobMatcher::Stars
        } else {
            GlobMatcher::Literal
        };
        Ok(Self { text, form })
    }
}

#[cfg(test)]
mod tests {
    use super::Glob;

    #[test]
    fn the_shortcut_for_stars_agrees_with_globset() {
        for pattern in ["*", "a*", "*a", "a*a", "*a*b*", "ab*ba", "a"] {
            let full = globset::Glob::new(pattern).unwrap().compile_matcher();
            for name in ["", "a", "aa", "aba", "abba", "ba", "a/b", "bab"] {
                assert_eq!(
                    Glob::try_from(pattern.to_owned()).unwrap().matches(name),
                    full.is_match(name),
                    "{pattern} {name}"
                );
            }
        }
    }
}
