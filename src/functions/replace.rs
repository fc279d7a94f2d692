//! The `replace` step, which replaces matches of a regex in the string values of the selected
//! resources, as in `replace: {pattern: 'example\.org', with: example.com}`.
//!
//! Base64 values, such as a Secret's `data`, are decoded, edited and encoded again. Binary data,
//! encrypted data and the bodies of PEM blocks are skipped, as a match in them is an accident.

use std::borrow::Cow;

use krm_kube::base64;
use krm_yaml::jsonpath::{JsonPath, QueryMatch};
use krm_yaml::{Growth, Node, Path, Segment, Size, Value};
use regex::Captures;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::Located;
use crate::diagnostic::{Diagnostic, Error, Result, Severity};
use crate::functions::computed_key::{ComputedKey, PLACEHOLDER, key_at};
use crate::functions::shared::paths;
use crate::functions::shared::pattern::ConfigRegex;
use crate::functions::step::{Build, Run, StepConfig, StreamStep};
use crate::stream::{Resource, ResourceId, Stream};

/// Replaces the matches of a regular expression in string values.
///
/// ```yaml
/// - replace: {pattern: '(\w+)\.example\.org', with: $1.example.com}
/// ```
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Replace {
    /// The regular expression, in the syntax of Rust's `regex` crate.
    pattern: ConfigRegex,
    /// The new text, in which `$1` and `${name}` are groups and `$$` is a dollar sign.
    with: Located<String>,
    /// Whether `with` is plain text, in which `$` is not special.
    #[serde(default)]
    literal: bool,
    /// A JSONPath. Only the strings at or below it are searched. Default: the whole resource.
    path: Option<Located<JsonPath>>,
}

/// A string value in which the pattern matches.
struct MatchingString<'a> {
    path: Path,
    /// The value, decoded if the field holds base64.
    text: Cow<'a, str>,
    is_base64: bool,
}

/// Whether a field is a value of a Secret's `data` or a ConfigMap's `binaryData`, also where that
/// resource is nested in another.
fn is_base64_field(resource: &Resource, field: &[Segment]) -> bool {
    match field {
        [map, _] => map
            .key()
            .is_some_and(|key| resource.object().is_base64_field(key)),
        [owner @ .., map, _] => {
            let kind = resource.root().at(owner).get("kind").as_str();
            matches!(
                (kind, map.key()),
                (Some("Secret"), Some("data")) | (Some("ConfigMap"), Some("binaryData"))
            )
        }
        _ => false,
    }
}

/// Returns the capture groups that a replacement refers to: `1` and `x` for `$1-${x}$$`.
fn groups_in(replacement: &str) -> Vec<&str> {
    let mut groups = Vec::new();
    for after_dollar in replacement
        .split("$$")
        .flat_map(|piece| piece.split('$').skip(1))
    {
        let is_name_character =
            |character: char| character.is_ascii_alphanumeric() || character == '_';
        let braced = after_dollar
            .strip_prefix('{')
            .and_then(|rest| rest.split_once('}'));
        let name = match braced {
            Some((name, _)) => name,
            None => after_dollar
                .split(|character| !is_name_character(character))
                .next()
                .unwrap_or_default(),
        };
        if !name.is_empty() {
            groups.push(name);
        }
    }
    groups
}

impl StepConfig for Replace {
    fn computed_key(path: &[Segment], body: Value<'_>) -> ComputedKey {
        match key_at(path, 0) {
            "pattern" => ComputedKey::REGEX,
            "path" => ComputedKey::JSON_PATH,
            "with" if body.get("literal").as_bool() == Some(true) => ComputedKey::Anything,
            "with" => ComputedKey::InCode {
                example: PLACEHOLDER,
                escape: |_, text| Ok(text.replace('$', "$$")),
            },
            _ => ComputedKey::FIXED,
        }
    }

    fn build(self, _: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        // The regex crate would silently replace an unknown group with an empty string.
        if !self.literal
            && !groups_in(&self.with)
                .iter()
                .all(|group| self.pattern.has_group(group))
        {
            return Err(self.with.error(
                "`with` names a group that the pattern lacks; write `${1}x` for a group before a \
                letter, `$$` for a dollar sign, or set `literal: true`",
            ));
        }
        Ok(Box::new(self))
    }
}

impl StreamStep for Replace {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        let mut has_scope = false;
        let mut has_match = false;
        for &id in selected {
            let resource = stream[id].clone();
            for scope in self.scopes(&resource) {
                has_scope = true;
                for string in self.matching_strings(&scope, &resource) {
                    has_match = true;
                    let text = self
                        .replaced(&string.text)
                        .map_err(|error| resource.error(&string.path, error.to_string()))?;
                    let text = if string.is_base64 {
                        base64::encode(text)
                    } else {
                        text
                    };
                    stream.set_within_limits(id, &string.path, &Node::string(text))?;
                }
            }
        }
        match &self.path {
            Some(path) if !has_scope => run.no_match(Severity::Warning, |hint| {
                paths::no_match(path, stream, selected, hint)
            }),
            _ if !has_match => run.no_match(Severity::Warning, |_| {
                Diagnostic::warning("the pattern matches no string")
            }),
            _ => Ok(()),
        }
    }

    fn no_match_severity(&self) -> Severity {
        Severity::Warning
    }
}

impl Replace {
    /// Returns the parts of a resource to search: the matches of `path`, or else the whole
    /// resource.
    fn scopes<'a>(&self, resource: &'a Resource) -> Vec<QueryMatch<'a>> {
        match &self.path {
            Some(path) => path.find(resource.root()),
            None => vec![QueryMatch {
                path: Path::default(),
                value: resource.root(),
            }],
        }
    }

    /// Returns the strings at or below `scope` in which the pattern matches.
    fn matching_strings<'a>(
        &self,
        scope: &QueryMatch<'a>,
        resource: &Resource,
    ) -> Vec<MatchingString<'a>> {
        let mut strings = Vec::new();
        scope.value.walk_scalars(|trail, value| {
            let Some(raw) = value.as_str() else {
                return;
            };
            let path = || scope.path.concat(&trail.path());
            // Never edit the ciphertext of a SealedSecret.
            if trail.key(1) == "encryptedData" || scope.path.ends_with(&["encryptedData".into()]) {
                return;
            }
            // This cheap test avoids building the path of most strings. A value that does not
            // decode as base64 is taken for a placeholder, and is searched as plain text.
            let may_be_base64 =
                trail.crumbs().len() < 2 || matches!(trail.key(1), "data" | "binaryData");
            let bytes = if may_be_base64 && is_base64_field(resource, &path()) {
                base64::server_bytes(raw)
            } else {
                None
            };
            let is_base64 = bytes.is_some();
            let text = match bytes.map(String::from_utf8) {
                None => Cow::Borrowed(raw),
                Some(Ok(decoded)) => Cow::Owned(decoded),
                Some(Err(_)) => return,
            };
            if self.pattern.regex.is_match(&text) && self.matches_in(&text).next().is_some() {
                strings.push(MatchingString {
                    path: path(),
                    text,
                    is_base64,
                });
            }
        });
        strings
    }

    /// Returns the pattern's matches in `text`, except those inside the body of a PEM certificate
    /// or key, where any short word can occur by chance. A match of exactly a whole body does
    /// count.
    fn matches_in<'t>(&self, text: &'t str) -> impl Iterator<Item = Captures<'t>> {
        let pem_bodies = base64::pem_ranges(text);
        self.pattern
            .regex
            .captures_iter(text)
            .filter(move |captures| {
                let found = captures.get_match();
                let before = pem_bodies.partition_point(|range| range.start <= found.start());
                pem_bodies[..before]
                    .last()
                    .is_none_or(|range| found.end() > range.end || found.range() == *range)
            })
    }

    /// Returns the replacement for one match, with its capture groups filled in.
    fn expanded(&self, captures: &Captures<'_>) -> String {
        if self.literal {
            return self.with.value.clone();
        }
        let mut new = String::new();
        captures.expand(&self.with, &mut new);
        new
    }

    /// Returns `text` with every match replaced. Unlike `Regex::replace_all`, this fails at a size
    /// limit, because a long replacement for each of many matches could exhaust memory.
    fn replaced(&self, text: &str) -> Result<String> {
        let mut new = String::with_capacity(text.len());
        let mut growth = Growth::default();
        let mut copied = 0;
        for captures in self.matches_in(text) {
            let found = captures.get_match();
            let replacement = self.expanded(&captures);
            let added = Size::of_text(replacement.len().saturating_sub(found.len()));
            growth.add(added).map_err(|limit| {
                Error::new(format!("the replacements grow this string past {limit}"))
            })?;
            new.extend([&text[copied..found.start()], &replacement]);
            copied = found.end();
        }
        Ok(new + &text[copied..])
    }
}

#[cfg(test)]
mod tests {
    use super::groups_in;

    #[test]
    fn finds_the_groups_that_a_replacement_refers_to() {
        let cases: [(&str, &[&str]); 8] = [
            ("plain", &[]),
            ("$1-${name}", &["1", "name"]),
            // Without braces, the letter is part of the group's name.
            ("$1x", &["1x"]),
            ("${1}x", &["1"]),
            ("$$1", &[]),
            ("$$$1", &["1"]),
            ("costs 5$", &[]),
            ("${unclosed", &[]),
        ];
        for (replacement, groups) in cases {
            assert_eq!(groups_in(replacement), groups, "{replacement}");
        }
    }
}
