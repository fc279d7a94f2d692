//! [`JsonPath`], a query that the user wrote in a config, parsed and ready to run.
//!
//! A query is checked when it is deserialised, so an invalid one is a config error with a hint.
//! Steps then use it to find values, to list the paths to write to, and to explain why nothing
//! matched.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::compile;
use super::evaluate::{QueryMatch, find};
use super::query::QuerySegment;
use crate::memo::Memo;
use crate::wording::suggestion;
use crate::{Path, Value};

/// Far longer than any real query, but short enough to parse quickly and to quote in a message.
const MAX_PATH_BYTES: usize = 65_536;

/// A JSONPath (RFC 9535), such as `$.spec.containers[?@.name == 'app'].image`.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct JsonPath {
    text: String,
    segments: Arc<Vec<QuerySegment>>,
}

impl TryFrom<String> for JsonPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        thread_local! {
            static PARSED: Memo<Vec<QuerySegment>> = Memo::new(256);
        }
        let segments = PARSED.with(|parsed| parsed.get_or_parse(&text, parse))?;
        Ok(Self { text, segments })
    }
}

fn parse(text: &str) -> Result<Vec<QuerySegment>, String> {
    if text.len() > MAX_PATH_BYTES {
        return Err(format!(
            "this JSONPath is longer than the limit of {MAX_PATH_BYTES} bytes"
        ));
    }
    let Ok(query) = jsonpath_rust::parser::parse_json_path(text) else {
        return Err(format!("`{text}` is not a valid JSONPath; {}", hint(text)));
    };
    if has_blank_inside_word(text) {
        let hint = "a key with a space needs brackets, as in $.data['a b']";
        return Err(format!("`{text}` is not a valid JSONPath; {hint}"));
    }
    compile::segments(&query.segments)
        .map_err(|why| format!("`{text}` is not a valid JSONPath: {why}"))
}

/// Whether there is white space between two words, or after a dot, outside quotes. `jsonpath-rust`
/// accepts this, and would read `@.a in [1]` as an item of the key `a in`.
fn has_blank_inside_word(text: &str) -> bool {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let mut characters = text.chars();
    let mut previous = '$';
    let mut is_after_blank = false;
    while let Some(character) = characters.next() {
        if character.is_ascii_whitespace() {
            is_after_blank = true;
            continue;
        }
        if is_after_blank && is_word(character) && (is_word(previous) || previous == '.') {
            return true;
        }
        if matches!(character, '\'' | '"') {
            skip_string(&mut characters, character);
        }
        previous = character;
        is_after_blank = false;
    }
    false
}

fn skip_string(characters: &mut std::str::Chars<'_>, quote: char) {
    while let Some(character) = characters.next().filter(|&character| character != quote) {
        if character == '\\' {
            characters.next();
        }
    }
}

/// Guesses the most useful advice for a query that does not parse.
fn hint(text: &str) -> &'static str {
    if !text.starts_with('$') {
        "it must start with `$`, as in $.spec.replicas"
    } else if text.contains(['-', '/']) {
        "a key with `-`, `.` or `/` needs brackets, \
        as in $.metadata.labels['app.kubernetes.io/name']"
    } else {
        "a filter reads like [?@.name == 'app']"
    }
}

impl fmt::Display for JsonPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl JsonPath {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Returns every match once, in document order.
    pub fn find<'a>(&self, root: Value<'a>) -> Vec<QueryMatch<'a>> {
        find(&self.segments, root)
    }

    /// The paths that a step should write to. Simple keys at the end of the query need not exist
    /// yet: `$.containers[*].resources.limits` yields a path for every container, even one without
    /// `resources`.
    pub fn targets(&self, root: Value<'_>) -> Vec<Path> {
        let last_search = self
            .segments
            .iter()
            .rposition(|segment| segment.plain_key().is_none());
        let (search, plain) = self
            .segments
            .split_at(last_search.map_or(0, |last| last + 1));
        let keys: Path = plain
            .iter()
            .filter_map(QuerySegment::plain_key)
            .map(|key| key.to_owned().into())
            .collect();
        find(search, root)
            .into_iter()
            .map(|found| found.path.concat(&keys))
            .collect()
    }

    /// Explains why the query matched nothing, for an error message. It says where matching
    /// stopped, in whichever of `roots` it got furthest.
    pub fn near_miss<'a>(&self, roots: impl Iterator<Item = Value<'a>>) -> String {
        const MAX_ROOTS: usize = 200;
        const MAX_NAMES: usize = 10;
        let furthest = roots
            .take(MAX_ROOTS)
            .filter_map(|root| self.longest_partial_match(root));
        let Some((segments_done, QueryMatch { path, value })) =
            furthest.max_by_key(|(segments_done, _)| *segments_done)
        else {
            return "there is no resource to look in".to_owned();
        };
        let reached = if path.is_empty() {
            "the top".to_owned()
        } else {
            format!("`{path}`")
        };
        let names: Vec<_> = value
            .items()
            .filter_map(|item| item.get("name").text())
            .take(MAX_NAMES)
            .collect();
        match self.segments[segments_done].plain_key() {
            Some(key) if value.is_map() => {
                format!(
                    "{reached} has no `{key}`; {}",
                    suggestion(key, value.entries().map(|(key, _)| key))
                )
            }
            Some(_) if value.as_str().is_some() => format!(
                "it matches as far as {reached}, which is a string, and a path cannot go inside one"
            ),
            _ if !names.is_empty() => format!("{reached} is a list of: {}", names.join(", ")),
            _ => format!("it matches as far as {reached}, which is {}", value.kind()),
        }
    }

    /// The length of the longest proper prefix of the query that matches, and that prefix's first
    /// match.
    fn longest_partial_match<'a>(&self, root: Value<'a>) -> Option<(usize, QueryMatch<'a>)> {
        let first_match = |count: usize| find(&self.segments[..count], root).into_iter().next();
        (0..self.segments.len())
            .rev()
            .find_map(|count| Some((count, first_match(count)?)))
    }
}

#[cfg(test)]
mod tests {
    use super::JsonPath;
    use crate::jsonpath::of_field;
    use crate::{Node, SourceText, parse};

    const DOCUMENT: &str = "{want: b, list: [{name: a, on: yes}, {name: b, mode: 0440}], \
        'it''s': {a.b/c: 1}, \
        rows: [[1, 2], [3], []], \"a\\nb\\\\\": 1}";

    fn document() -> Node {
        parse(&SourceText::new("input", DOCUMENT.into())).unwrap()[0]
            .root()
            .to_node()
    }

    fn found(query: &str) -> String {
        let root = document();
        let matches = JsonPath::try_from(query.to_owned())
            .unwrap()
            .find(root.value());
        matches
            .iter()
            .map(|found| found.path.to_string())
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn queries_see_values_as_kubernetes_does() {
        for (query, wanted) in [
            ("$.list[?@.mode == 288].name", "list[1].name"),
            ("$.list[?@.on == true]", "list[0]"),
            ("$.list[?@.name == $.want]", "list[1]"),
            ("$.list[?@['name'] > 'a' && !@.on]", "list[1]"),
            ("$.list[?@.missing == @.absent]", "list[0] list[1]"),
            ("$.list[-1, 0, 1].name", "list[0].name list[1].name"),
            (r"$['it\'s']['a.b/c']", "it's.a.b/c"),
            ("$..[?match(@, 'a|b')]", "want list[0].name list[1].name"),
            ("$.list[?search($.want, @.name)]", "list[1]"),
            (r"$.list[?@.name != 'a \' b' && @.on]", "list[0]"),
            ("$..list..name", "list[0].name list[1].name"),
        ] {
            assert_eq!(found(query), wanted, "{query}");
        }
    }

    #[test]
    fn nested_filters_and_counts_follow_the_rfc() {
        for (query, wanted) in [
            ("$.rows[?@[?@ > 2]]", "rows[1]"),
            ("$[?@..[?@ == 3]]", "rows"),
            ("$.list[?count(@.mode) == 0]", "list[0]"),
            ("$.rows[?count(@[0, 0]) == 2]", "rows[0] rows[1]"),
            ("$.rows[?value(@[*]) == 3]", "rows[1]"),
            ("$.rows[?length(@) <= 1]", "rows[1] rows[2]"),
        ] {
            assert_eq!(found(query), wanted, "{query}");
        }
    }

    /// `jsonpath-rust` evaluates everything but filters correctly, so it is the reference here.
    #[test]
    fn slices_agree_with_the_crate() {
        use jsonpath_rust::JsonPath as _;
        let list = serde_json::json!([0, 1, 2, 3, 4]);
        let root = parse(&SourceText::new("input", list.to_string()))
            .unwrap()
            .remove(0);
        let bounds = ["", "0", "1", "4", "9", "-1", "-3", "-9"];
        for (start, end) in bounds
            .into_iter()
            .flat_map(|start| bounds.map(|end| (start, end)))
        {
            for step in ["1", "2", "-1", "-2", "0"] {
                let query = format!("$[{start}:{end}:{step}]");
                let mut theirs: Vec<_> = list
                    .query(&query)
                    .unwrap()
                    .iter()
                    .map(ToString::to_string)
                    .collect();
                theirs.sort();
                let ours = JsonPath::try_from(query.clone()).unwrap().find(root.root());
                assert_eq!(
                    ours.iter()
                        .map(|found| found.value.raw_text())
                        .collect::<Vec<_>>(),
                    theirs,
                    "{query}"
                );
            }
        }
    }

    #[test]
    fn what_the_rfc_forbids_is_refused() {
        for (query, hint) in [
            ("spec.a", "`$`"),
            ("$.a.app-name", "brackets"),
            ("$[?match(@, '(')]", "regex"),
            ("$[?nope(@)]", "nope"),
            ("$[?length(@.a)]", "compared"),
            ("$[?!value(@.a)]", "compared"),
            ("$[?length(@.*) > 1]", "one value"),
            ("$[?match(@..a, 'b')]", "one value"),
            ("$[?value(1) == 1]", "a query"),
            ("$[?match(@.a, 'b') == true]", "JSONPath"),
            ("$[?@.* == 1]", "JSONPath"),
            ("$[01]", "JSONPath"),
            ("$[-0]", "JSONPath"),
            ("$[9007199254740992]", "JSONPath"),
            ("$[?true]", "JSONPath"),
            ("$..", "JSONPath"),
            ("$[?@.a in [1]]", "space"),
        ] {
            let message = JsonPath::try_from(query.to_owned())
                .err()
                .unwrap_or_default();
            assert!(message.contains(hint), "{query}: {message}");
        }
    }

    #[test]
    fn the_path_of_each_field_finds_just_that_field() {
        document().value().walk(|trail, _| {
            assert_eq!(found(&of_field(&trail.path())), trail.path().to_string());
            true
        });
    }
}
