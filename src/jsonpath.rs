//! JSONPath (RFC 9535) over our tree, through `jsonpath-rust`.

use std::sync::Mutex;

use jsonpath_rust::parser::model::{
    Comparable, Comparison, Filter, FilterAtom, FnArg, JpQuery, Literal, Segment as Step, Selector, Test, TestFunction,
};
use jsonpath_rust::query::JsonPathEvalContext;
use jsonpath_rust::query::queryable::Queryable;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::diagnostic::suggestion;
use crate::yaml::{Kind, Path, Segment, Value};

/// A JSONPath (RFC 9535), such as `$.spec.containers[?@.name == 'app'].image`.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct JsonPath {
    text: String,
    steps: Vec<Step>,
    /// Whether a filter looks back at the root, so that the query needs a view of the whole resource.
    uses_root: bool,
    /// Keeps the regexes of `match()` and `search()` compiled.
    context: Mutex<JsonPathEvalContext>,
}

impl TryFrom<String> for JsonPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let query = jsonpath_rust::parser::parse_json_path(&text).map_err(|_| {
            let hint = if !text.starts_with('$') {
                "it must start with `$`, as in $.spec.replicas"
            } else if text.contains(['-', '/']) {
                "a key with `-`, `.` or `/` needs brackets, as in $.metadata.labels['app.kubernetes.io/name']"
            } else {
                "a filter reads like [?@.name == 'app']"
            };
            format!("`{text}` is not a valid JSONPath; {hint}")
        })?;
        check_steps(&query.segments).map_err(|why| format!("`{text}` is not a valid JSONPath: {why}"))?;
        let context = Mutex::new(JsonPathEvalContext::with_regex_cache());
        Ok(Self { uses_root: text[1..].contains('$'), text, steps: query.segments, context })
    }
}

impl std::fmt::Display for JsonPath {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.text)
    }
}

impl JsonPath {
    /// Every match once, in document order.
    pub fn find<'a>(&self, root: Value<'a>) -> Vec<(Path, Value<'a>)> {
        self.run(&self.steps, root)
    }

    /// Every place to write: the matches, and the places that the plain keys at the end of the path would make.
    pub fn places(&self, root: Value<'_>) -> Vec<Path> {
        let known = self.steps.iter().rposition(|step| key_of(step).is_none()).map_or(0, |last| last + 1);
        let keys: Path = self.steps[known..].iter().filter_map(key_of).collect();
        self.run(&self.steps[..known], root).into_iter().map(|(path, _)| path.concat(&keys)).collect()
    }

    /// Says where the path stops matching, in the root that it gets furthest in.
    pub fn near_miss<'a>(&self, roots: impl Iterator<Item = Value<'a>>) -> String {
        let furthest = roots.take(200).filter_map(|root| {
            (0..self.steps.len())
                .rev()
                .find_map(|count| Some((count, self.run(&self.steps[..count], root).into_iter().next()?)))
        });
        let Some((count, (path, value))) = furthest.max_by_key(|found| found.0) else {
            return "there is no resource to look in".to_owned();
        };
        let place = if path.is_empty() { "the top".to_owned() } else { format!("`{path}`") };
        let names: Vec<_> = value.items().filter_map(|item| item.get("name").text()).take(10).collect();
        match key_of(&self.steps[count]).as_ref().and_then(Segment::key) {
            Some(key) if value.is_map() => {
                format!("{place} has no `{key}`; {}", suggestion(key, value.entries().map(|entry| entry.0)))
            }
            _ if !names.is_empty() => format!("{place} is a list of: {}", names.join(", ")),
            _ => format!("it matches as far as {place}, which is {}", value.kind()),
        }
    }

    fn run<'a>(&self, steps: &[Step], root: Value<'a>) -> Vec<(Path, Value<'a>)> {
        // Plain keys at the start need no view.
        let plain = steps.iter().take_while(|step| key_of(step).is_some()).count();
        let plain = if self.uses_root && plain < steps.len() { 0 } else { plain };
        let prefix: Path = steps[..plain].iter().filter_map(key_of).collect();
        let start = root.at(&prefix);
        if plain == steps.len() || !start.exists() {
            return start.exists().then_some((prefix, start)).into_iter().collect();
        }
        let mut places = Vec::new();
        let view = View::of(start, None, &mut places);
        let mut context = self.context.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let found = JpQuery::new(steps[plain..].to_vec()).execute_with_context(&view, &mut context).unwrap_or_default();
        let mut ids: Vec<usize> = found.into_iter().map(|found| found.val.id).collect();
        ids.sort_unstable();
        ids.dedup();
        let path_of = |id: usize| {
            let links = std::iter::successors(places[id].link, |link| places[link.parent].link);
            let mut segments: Vec<Segment> =
                links.map(|link| link.key.map_or(link.index.into(), |key| key.to_owned().into())).collect();
            segments.reverse();
            prefix.concat(&segments)
        };
        ids.into_iter().map(|id| (path_of(id), places[id].value)).collect()
    }
}

fn key_of(step: &Step) -> Option<Segment> {
    if let Step::Selector(Selector::Name(name)) = step { Some(name.clone().into()) } else { None }
}

/// The library lets a bad regex or an unknown function match nothing, in silence.
fn check_steps(steps: &[Step]) -> Result<(), String> {
    let check_selector =
        |selector: &Selector| if let Selector::Filter(filter) = selector { check_filter(filter) } else { Ok(()) };
    steps.iter().try_for_each(|step| match step {
        Step::Descendant(inner) => check_steps(std::slice::from_ref(inner)),
        Step::Selector(selector) => check_selector(selector),
        Step::Selectors(selectors) => selectors.iter().try_for_each(check_selector),
    })
}

fn check_filter(filter: &Filter) -> Result<(), String> {
    use Comparison::{Eq, Gt, Gte, Lt, Lte, Ne};
    match filter {
        Filter::Or(filters) | Filter::And(filters) => filters.iter().try_for_each(check_filter),
        Filter::Atom(FilterAtom::Filter { expr, .. }) => check_filter(expr),
        Filter::Atom(FilterAtom::Test { expr, .. }) => check_test(expr),
        Filter::Atom(FilterAtom::Comparison(comparison)) => {
            let (Eq(a, b) | Ne(a, b) | Gt(a, b) | Gte(a, b) | Lt(a, b) | Lte(a, b)) = &**comparison;
            [a, b].into_iter().try_for_each(|side| {
                if let Comparable::Function(function) = side { check_function(function) } else { Ok(()) }
            })
        }
    }
}

fn check_test(test: &Test) -> Result<(), String> {
    match test {
        Test::RelQuery(steps) => check_steps(steps),
        Test::AbsQuery(query) => check_steps(&query.segments),
        Test::Function(function) => check_function(function),
    }
}

fn check_function(function: &TestFunction) -> Result<(), String> {
    match function {
        TestFunction::Custom(name, _) => Err(format!("there is no function `{name}`")),
        TestFunction::Match(_, FnArg::Literal(Literal::String(pattern)))
        | TestFunction::Search(_, FnArg::Literal(Literal::String(pattern))) => {
            regex::Regex::new(pattern).map(drop).map_err(|_| format!("`{pattern}` is not a valid regex"))
        }
        TestFunction::Count(FnArg::Test(test)) | TestFunction::Value(FnArg::Test(test)) => check_test(test),
        _ => Ok(()),
    }
}

#[derive(Clone, Copy)]
struct Link<'a> {
    parent: usize,
    key: Option<&'a str>,
    index: usize,
}

struct Place<'a> {
    link: Option<Link<'a>>,
    value: Value<'a>,
}

/// The library needs owned lists, so it gets a copy whose ids lead back to our values.
#[derive(Clone, Debug, Default)]
struct View {
    id: usize,
    data: Data,
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Data {
    #[default]
    Null,
    Bool(bool),
    Number(f64),
    String(String),
    Seq(Vec<View>),
    /// Sorted by key, so that equal maps compare equal.
    Map(Vec<(String, View)>),
}

impl View {
    fn of<'a>(value: Value<'a>, link: Option<Link<'a>>, places: &mut Vec<Place<'a>>) -> Self {
        let id = places.len();
        places.push(Place { link, value });
        let mut child = |key, index, value| Self::of(value, Some(Link { parent: id, key, index }), places);
        let data = match value.kind() {
            Kind::Map => {
                let mut entries: Vec<_> =
                    value.entries().map(|(key, value)| (key.to_owned(), child(Some(key), 0, value))).collect();
                entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
                Data::Map(entries)
            }
            Kind::Seq => Data::Seq(value.items().enumerate().map(|(index, item)| child(None, index, item)).collect()),
            Kind::String => Data::String(value.raw_text().to_owned()),
            Kind::Bool => Data::Bool(value.as_bool() == Some(true)),
            _ => value.as_number().map_or(Data::Null, |number| Data::Number(number.as_f64())),
        };
        Self { id, data }
    }
}

impl PartialEq for View {
    fn eq(&self, other: &Self) -> bool {
        self.data == other.data
    }
}

macro_rules! view_from {
    ($($type:ty => $make:expr),*) => {$(
        impl From<$type> for View {
            fn from(value: $type) -> Self {
                Self { id: 0, data: $make(value) }
            }
        }
    )*};
}

view_from!(&str => |text: &str| Data::String(text.to_owned()), String => Data::String, bool => Data::Bool, f64 => Data::Number,
    i64 => |int| Data::Number(int as f64), Vec<View> => Data::Seq);

impl Queryable for View {
    fn get(&self, key: &str) -> Option<&Self> {
        let Data::Map(entries) = &self.data else { return None };
        entries.binary_search_by(|entry| entry.0.as_str().cmp(key)).ok().map(|at| &entries[at].1)
    }

    fn as_array(&self) -> Option<&Vec<Self>> {
        if let Data::Seq(items) = &self.data { Some(items) } else { None }
    }

    fn as_object(&self) -> Option<Vec<(&str, &Self)>> {
        let Data::Map(entries) = &self.data else { return None };
        Some(entries.iter().map(|(key, value)| (key.as_str(), value)).collect())
    }

    fn as_str(&self) -> Option<&str> {
        if let Data::String(text) = &self.data { Some(text) } else { None }
    }

    fn as_i64(&self) -> Option<i64> {
        self.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as i64)
    }

    fn as_f64(&self) -> Option<f64> {
        if let Data::Number(number) = self.data { Some(number) } else { None }
    }

    fn as_bool(&self) -> Option<bool> {
        if let Data::Bool(value) = self.data { Some(value) } else { None }
    }

    fn null() -> Self {
        Self::default()
    }
}

#[cfg(test)]
mod tests {
    use super::JsonPath;
    use crate::yaml::{Source, parse};

    fn found(query: &str) -> Vec<String> {
        let text = "{want: b, list: [{name: a, on: yes}, {name: b, mode: 0440}], 'it''s': {a.b/c: 1}}";
        let documents = parse(&Source::new("input", text.into())).unwrap();
        JsonPath::try_from(query.to_owned())
            .unwrap()
            .find(documents[0].root())
            .iter()
            .map(|found| found.0.to_string())
            .collect()
    }

    #[test]
    fn queries_see_values_as_kubernetes_does() {
        assert_eq!(found("$.list[?@.mode == 288].name"), ["list[1].name"]);
        assert_eq!(found("$.list[?@.on == true]"), ["list[0]"]);
        assert_eq!(found("$.list[?@.name == $.want]"), ["list[1]"]);
        assert_eq!(found("$.list[-1, 0, 1].name"), ["list[0].name", "list[1].name"]);
        assert_eq!(found(r"$['it\'s']['a.b/c']"), ["it's.a.b/c"]);
        assert_eq!(found("$..[?match(@, 'a|b')]"), ["want", "list[0].name", "list[1].name"]);
    }

    #[test]
    fn queries_that_could_only_match_nothing_are_refused() {
        for (query, hint) in
            [("spec.a", "`$`"), ("$.a.app-name", "brackets"), ("$[?match(@, '(')]", "regex"), ("$[?nope(@)]", "nope")]
        {
            let message = JsonPath::try_from(query.to_owned()).err().unwrap();
            assert!(message.contains(hint), "{message}");
        }
    }
}
