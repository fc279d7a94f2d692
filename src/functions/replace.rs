//! Replacing a regex in the strings of the selected resources.

use regex::Captures;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::Located;
use crate::diagnostic::{Diagnostic, Error, Result, Severity};
use crate::functions::shared::paths;
use crate::functions::shared::pattern::Pattern;
use crate::functions::step::{Build, Config, Run, Step};
use crate::jsonpath::{JsonPath, Match};
use crate::stream::{Resource, ResourceId, Stream};
use crate::yaml::{Growth, Node, Path, Size};

/// Replaces a regex in string values.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Replace {
    /// What to look for.
    pattern: Pattern,
    /// The new text, in which `$1` and `${name}` are groups and `$$` is a dollar sign.
    with: Located<String>,
    /// Takes `with` as plain text, in which `$` is not special.
    #[serde(default)]
    literal: bool,
    /// Only the strings at or below this path. Default: all.
    path: Option<Located<JsonPath>>,
}

/// The groups that a replacement names: `1` and `x` in `$1-${x}$$`.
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

impl Config for Replace {
    fn build(self, _: &Build<'_>) -> Result<Box<dyn Step>> {
        // The regex crate would put nothing in place of a group that does not exist.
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

impl Step for Replace {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        let mut has_scope = false;
        let mut has_match = false;
        for &id in selected {
            let resource = stream[id].clone();
            for scope in self.scopes(&resource) {
                has_scope = true;
                for string in self.matching_strings(&scope) {
                    has_match = true;
                    let text = self
                        .replaced(string.value.raw_text())
                        .map_err(|error| resource.error(&string.path, error.to_string()))?;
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
    fn scopes<'a>(&self, resource: &'a Resource) -> Vec<Match<'a>> {
        match &self.path {
            Some(path) => path.find(resource.root()),
            None => vec![Match {
                path: Path::default(),
                value: resource.root(),
            }],
        }
    }

    fn matching_strings<'a>(&self, scope: &Match<'a>) -> Vec<Match<'a>> {
        let mut strings = Vec::new();
        scope.value.walk_scalars(|trail, value| {
            if value
                .as_str()
                .is_some_and(|text| self.pattern.regex.is_match(text))
            {
                let path = scope.path.concat(&trail.path());
                strings.push(Match { path, value });
            }
        });
        strings
    }

    fn expanded(&self, captures: &Captures<'_>) -> String {
        if self.literal {
            return self.with.value.clone();
        }
        let mut new = String::new();
        captures.expand(&self.with, &mut new);
        new
    }

    /// Unlike `replace_all`, it stops at the limit: a long text for each of many matches could fill
    /// any memory.
    fn replaced(&self, text: &str) -> Result<String> {
        let mut new = String::with_capacity(text.len());
        let mut growth = Growth::default();
        let mut copied = 0;
        for captures in self.pattern.regex.captures_iter(text) {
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
