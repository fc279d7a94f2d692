//! Typed parameters, and putting them into parsed values.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Located, Ordered};
use crate::diagnostic::{Error, Result, suggestion};
use crate::yaml::{self, Kind, Node, Number, Source, Value};

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Type {
    String,
    Integer,
    Number,
    Boolean,
    Array,
    Object,
}

/// A parameter, used as `${{ params.NAME }}`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Declaration {
    /// The type that a value must have.
    r#type: Type,
    /// The value when none is given. Without it, the parameter is required.
    default: Option<Node>,
    /// The only values allowed.
    r#enum: Option<Vec<Node>>,
    /// What the parameter is for; shown when it is missing.
    description: Option<String>,
}

impl Declaration {
    fn checked(&self, name: &str, value: Value<'_>, is_respelled: bool) -> Result<Node> {
        let (fits, wanted) = match self.r#type {
            Type::String => (value.text().is_some(), "a string"),
            Type::Integer => (matches!(value.as_number(), Some(Number::Int(_))), "an integer"),
            Type::Number => (value.kind() == Kind::Number, "a number"),
            Type::Boolean => (value.kind() == Kind::Bool, "a boolean"),
            Type::Array => (value.is_seq(), "an array"),
            Type::Object => (value.is_map(), "an object"),
        };
        if !fits {
            return Err(Error::at(
                value,
                format!("the parameter `{name}` must be {wanted}, but this is {}", value.kind()),
            ));
        }
        let is_text = self.r#type == Type::String;
        let node = if is_text { Node::string(super::read::<String>(value, is_respelled)?) } else { value.to_node() };
        let is_this =
            |choice: &Node| if is_text { choice.value().text() == value.text() } else { choice.value() == value };
        match &self.r#enum {
            Some(choices) if !choices.iter().any(is_this) => {
                let choices: Vec<_> = choices.iter().map(|choice| format!("{choice:?}")).collect();
                Err(Error::at(value, format!("the parameter `{name}` must be one of: {}", choices.join(", "))))
            }
            _ => Ok(node),
        }
    }
}

/// The parameters that a file or module takes, by name.
#[derive(Default, Deserialize, JsonSchema)]
pub struct Declarations(Ordered<String, Located<Declaration>>);

impl Declarations {
    fn get(&self, name: &str) -> Result<&Declaration> {
        let found = self.0.0.iter().find(|entry| entry.0 == name).map(|entry| &*entry.1);
        found.ok_or_else(|| {
            Error::new(format!(
                "unknown parameter `{name}`; {}",
                suggestion(name, self.0.0.iter().map(|entry| &entry.0))
            ))
        })
    }

    /// Types the `NAME=VALUE` pairs of the command line, as a map for `bind`.
    pub fn parse_settings(&self, settings: &[(String, String)]) -> Result<Node> {
        let mut given = Node::empty_map();
        for (name, text) in settings {
            let value = match self.get(name).map_err(|error| Error::new(format!("--set: {error}")))?.r#type {
                Type::String => Node::string(text.as_str()),
                Type::Array | Type::Object => {
                    let documents = yaml::parse(&Source::new(format!("--set {name}"), text.clone()))?;
                    documents.first().map_or_else(Node::null, |document| document.root().to_node())
                }
                _ => Node::plain(text),
            };
            given.insert(name, value);
        }
        Ok(given)
    }

    /// Stands in for the required parameters that `given` lacks, so that a config can be read for its files alone.
    pub fn add_placeholders(&self, given: &mut Node) {
        for (name, declaration) in self.0.0.iter().filter(|entry| entry.1.default.is_none()) {
            let placeholder = match declaration.r#type {
                Type::String => Node::string(format!(
                    "unset-{}",
                    name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "")
                )),
                Type::Integer | Type::Number => Node::plain("1"),
                Type::Boolean => Node::plain("true"),
                Type::Array => Node::seq([]),
                Type::Object => Node::empty_map(),
            };
            if !given.value().get(name).exists() {
                given.insert(name, declaration.r#enum.iter().flatten().next().cloned().unwrap_or(placeholder));
            }
        }
    }

    /// Checks the given values and adds the defaults. Each flag says whether a host may have respelled those numbers.
    pub fn bind(&self, given: Value<'_>, given_respelled: bool, defaults_respelled: bool) -> Result<Params> {
        let mut params = Params::default();
        for (key, value) in given.pairs() {
            let name = key.raw_text();
            let declaration = self.get(name).map_err(|error| error.or_at(key.position()))?;
            params.0.insert(name.to_owned(), declaration.checked(name, value, given_respelled)?);
        }
        for (name, declaration) in &self.0.0 {
            let default = declaration
                .default
                .as_ref()
                .map(|default| declaration.checked(name, default.value(), defaults_respelled));
            let default = default.transpose()?;
            if !params.0.contains_key(name) {
                let about = declaration.description.as_ref().map(|text| format!(" ({text})")).unwrap_or_default();
                let missing = || {
                    declaration.locate(Error::at(given, format!("the parameter `{name}`{about} has no value; give it under `with`, or with --set {name}=VALUE")))
                };
                params.0.insert(name.clone(), default.ok_or_else(missing)?);
            }
        }
        Ok(params)
    }
}

/// The values of the parameters in scope.
#[derive(Clone, Default)]
pub struct Params(BTreeMap<String, Node>);

impl Params {
    /// These and the entries of a map, which need no declaration.
    pub fn with(&self, extra: Value<'_>) -> Result<Self> {
        if !extra.is_map() {
            return Err(Error::at(extra, format!("expected a map of parameters, found {}", extra.kind())));
        }
        let mut params = self.clone();
        params.0.extend(extra.entries().map(|(name, value)| (name.to_owned(), value.to_node())));
        Ok(params)
    }

    /// The value with every `${{ params.NAME }}` replaced. What a parameter holds is never searched again.
    pub fn substitute(&self, value: Value<'_>) -> Result<Node> {
        let mut node = value.to_node();
        if value.verbatim_text().is_some_and(|text| !text.contains("${{")) {
            return Ok(node);
        }
        if let Some(text) = value.as_str().filter(|text| text.contains("${{")) {
            node = self.expand(value, text).map_err(|error| error.or_at(value.position()))?;
        }
        for (index, item) in value.items().enumerate() {
            let new = self.substitute(item)?;
            if let Some(items) = (!new.value().is(item)).then(|| node.items_mut()).flatten() {
                items[index] = new;
            }
        }
        for (key, child) in value.pairs() {
            let (name, new) = (key.raw_text(), self.substitute(child)?);
            if name.contains("${{") {
                let new_name = self.interpolate(name).map_err(|error| error.or_at(key.position()))?;
                if node.value().get(&new_name).exists() {
                    return Err(Error::at(key, format!("with its parameters, this key repeats `{new_name}`")));
                }
                node.insert(&new_name, new);
                node.move_key_after(&new_name, name);
                node.remove_key(name);
            } else if !new.value().is(child) {
                node.insert(name, new);
            }
        }
        if node.value().is_deeper_than(yaml::MAX_DEPTH) || node.value().size() > value.size() + yaml::MAX_ALIAS_NODES {
            return Err(Error::at(
                value,
                "parameters grow this value past the limits of 256 levels of nesting or 1,000,000 nodes",
            ));
        }
        Ok(node)
    }

    fn expand(&self, place: Value<'_>, text: &str) -> Result<Node> {
        let whole =
            text.strip_prefix("${{").and_then(|rest| rest.strip_suffix("}}")).filter(|inner| !inner.contains("}}"));
        match whole.map(|expression| self.lookup(expression)).transpose()? {
            Some(value) if value.kind() != Kind::String => Ok(value.to_node().in_place_of(place)),
            _ => Ok(Node::respelled(place, self.interpolate(text)?)),
        }
    }

    fn interpolate(&self, mut text: &str) -> Result<String> {
        const MAX_TEXT: usize = 64 << 20;
        let mut out = String::new();
        while let Some((before, after)) = text.split_once("${{") {
            if let Some(before) = before.strip_suffix('$') {
                out.extend([before, "${{"]);
                text = after;
                continue;
            }
            let (expression, after) = after
                .split_once("}}")
                .ok_or_else(|| Error::new("`${{` has no `}}`; write `$${{` for the text `${{`"))?;
            let value = self.lookup(expression)?;
            let not_text =
                || Error::new(format!("`{}` is {}, so it can only be a whole value", expression.trim(), value.kind()));
            out.extend([before, value.text().ok_or_else(not_text)?]);
            if out.len() > MAX_TEXT {
                return Err(Error::new("parameters grow this string past the limit of 64 MiB"));
            }
            text = after;
        }
        Ok(out + text)
    }

    fn lookup(&self, expression: &str) -> Result<Value<'_>> {
        let name = expression.trim().strip_prefix("params.");
        let name =
            name.ok_or_else(|| Error::new("only `${{ params.NAME }}` is understood; write `$${{` for the text `${{`"))?;
        let unknown = || Error::new(format!("unknown parameter `{name}`; {}", suggestion(name, self.0.keys())));
        self.0.get(name).map(Node::value).ok_or_else(unknown)
    }
}
