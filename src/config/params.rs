//! The parameters that a config declares under `params`, and the checking of their values.
//!
//! ```yaml
//! params: {replicas: {type: integer, default: 1}}
//! ```
//!
//! Values come from `--set`, from a parameter file, or from the `with` of the step that uses a
//! module. [`Declarations::bind`] checks them and adds the defaults, which gives the [`Params`]
//! that expressions read.

use indexmap::IndexMap;
use krm_yaml::{Node, Number, SourceText, Value, ValueKind};
use schemars::JsonSchema;
use serde::Deserialize;

use super::de::{Numbers, read_with};
use super::evaluate::Params;
use super::types::Located;
use crate::diagnostic::{Error, Result, suggestion};

/// A value for parameters from the command line. If two set the same parameter, the later one wins.
#[derive(Clone)]
pub enum Setting {
    /// One value, as `--set` gives it.
    Text { name: String, text: String },
    /// The content of a parameter file.
    Map(Node),
}

/// The values that a caller passes for a config's parameters.
#[derive(Clone, Copy)]
pub struct ParamValues<'a> {
    /// From each parameter's name to its value.
    pub map: Value<'a>,
    pub numbers: Numbers,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ParamType {
    String,
    Integer,
    Number,
    Boolean,
    Array,
    Object,
}

impl ParamType {
    /// The narrowest type that accepts this value. A null counts as a string.
    fn of(value: Value<'_>) -> Self {
        let types = [
            Self::Integer,
            Self::Number,
            Self::Boolean,
            Self::Array,
            Self::Object,
        ];
        types
            .into_iter()
            .find(|candidate| candidate.fits(value))
            .unwrap_or(Self::String)
    }

    fn fits(self, value: Value<'_>) -> bool {
        match self {
            Self::String => value.text().is_some(),
            Self::Integer => matches!(value.as_number(), Some(Number::Int(_))),
            Self::Number => value.kind() == ValueKind::Number,
            Self::Boolean => value.kind() == ValueKind::Bool,
            Self::Array => value.is_seq(),
            Self::Object => value.is_map(),
        }
    }

    fn with_article(self) -> &'static str {
        match self {
            Self::String => "a string",
            Self::Integer => "an integer",
            Self::Number => "a number",
            Self::Boolean => "a boolean",
            Self::Array => "an array",
            Self::Object => "an object",
        }
    }
}

/// A parameter, used as `${{ params.NAME }}`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Declaration {
    /// The type that a value must have.
    r#type: ParamType,
    /// The value when none is given. Without it, the parameter is required.
    default: Option<Node>,
    /// The only values allowed.
    r#enum: Option<Vec<Node>>,
    /// What the parameter is for; shown when it is missing.
    description: Option<String>,
}

impl Declaration {
    /// Checks a value against the type and the `enum`, and returns it as the parameter's value.
    fn checked(&self, name: &str, value: Value<'_>, numbers: Numbers) -> Result<Node> {
        if !self.r#type.fits(value) {
            let wanted = self.r#type.with_article();
            return Err(Error::at(
                value,
                format!(
                    "the parameter `{name}` must be {wanted}, but this is {}",
                    value.kind()
                ),
            ));
        }
        let node = match self.r#type {
            ParamType::String => Node::string(read_with::<String>(value, numbers)?),
            _ => value.to_node(),
        };
        if let Some(choices) = &self.r#enum
            && !choices
                .iter()
                .any(|choice| self.is_same(choice.value(), value))
        {
            let choices: Vec<_> = choices.iter().map(|choice| format!("{choice:?}")).collect();
            return Err(Error::at(
                value,
                format!(
                    "the parameter `{name}` must be one of: {}",
                    choices.join(", ")
                ),
            ));
        }
        Ok(node)
    }

    /// Compares two values. For a string parameter, `1` and `"1"` are equal.
    fn is_same(&self, a: Value<'_>, b: Value<'_>) -> bool {
        if self.r#type == ParamType::String {
            a.text() == b.text()
        } else {
            a == b
        }
    }

    /// Reads the text of `--set NAME=TEXT` as the declared type. Arrays and objects are written in
    /// YAML.
    fn parse(&self, name: &str, text: &str) -> Result<Node> {
        Ok(match self.r#type {
            ParamType::String => Node::string(text),
            ParamType::Array | ParamType::Object => {
                let source = SourceText::new(format!("(the parameter {name})"), text.to_owned());
                krm_yaml::parse(&source)?
                    .first()
                    .map_or_else(Node::null, |document| document.root().to_node())
            }
            ParamType::Integer | ParamType::Number | ParamType::Boolean => Node::plain(text),
        })
    }

    /// A dummy value of the declared type that most steps would accept.
    fn placeholder(&self, name: &str) -> Node {
        if let Some(choice) = self.r#enum.iter().flatten().next() {
            return choice.clone();
        }
        match self.r#type {
            ParamType::String => {
                let word = name
                    .to_lowercase()
                    .replace(|character: char| !character.is_ascii_alphanumeric(), "");
                Node::string(format!("unset-{word}"))
            }
            ParamType::Integer | ParamType::Number => Node::plain("1"),
            ParamType::Boolean => Node::plain("true"),
            ParamType::Array => Node::seq([]),
            ParamType::Object => Node::empty_map(),
        }
    }

    /// The message for a required parameter that has no value.
    fn missing(&self, name: &str) -> String {
        let about = self
            .description
            .as_ref()
            .map(|text| format!(" ({text})"))
            .unwrap_or_default();
        format!(
            "the parameter `{name}`{about} has no value; \
            give it under `with`, or with --set {name}=VALUE"
        )
    }
}

/// Reads the text of `--set` for a parameter that has no declaration, with the type of the value
/// that it replaces.
pub fn parse_as_type_of(name: &str, text: &str, replaced: Value<'_>) -> Result<Node> {
    let declaration = Declaration {
        r#type: ParamType::of(replaced),
        default: None,
        r#enum: None,
        description: None,
    };
    declaration.checked(
        name,
        declaration.parse(name, text)?.value(),
        Numbers::AsTyped,
    )
}

/// The parameters that a file or module takes, by name.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Declarations {
    by_name: IndexMap<String, Located<Declaration>>,
}

impl Declarations {
    pub fn contains(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    fn get(&self, name: &str) -> Result<&Declaration> {
        match self.by_name.get(name) {
            Some(declaration) => Ok(declaration),
            None => Err(Error::new(format!(
                "unknown parameter `{name}`; {}",
                suggestion(name, self.by_name.keys())
            ))),
        }
    }

    /// Checks one entry of a map of values: the key must be declared, and the value must fit.
    fn checked(&self, key: Value<'_>, value: Value<'_>, numbers: Numbers) -> Result<Node> {
        let name = key.raw_text();
        let declaration = self
            .get(name)
            .map_err(|error| error.or_at(key.position()))?;
        declaration.checked(name, value, numbers)
    }

    /// Merges the command line's settings into one map for [`Self::bind`], with each value in its
    /// declared type.
    pub fn parse_settings(&self, settings: &[Setting]) -> Result<Node> {
        let mut map = Node::empty_map();
        for setting in settings {
            match setting {
                Setting::Text { name, text } => {
                    map.insert(name, self.get(name)?.parse(name, text)?);
                }
                Setting::Map(file) => {
                    for (key, value) in file.value().pairs() {
                        let checked = self.checked(key, value, Numbers::AsTyped)?;
                        map.insert(key.raw_text(), checked);
                    }
                }
            }
        }
        Ok(map)
    }

    /// Adds a dummy value for each required parameter that `map` lacks. That lets a command such as
    /// `bundle` find the files that a config names without being given its parameters.
    pub fn add_placeholders(&self, map: &mut Node) {
        for (name, declaration) in &self.by_name {
            if declaration.default.is_none() && !map.value().get(name).exists() {
                map.insert(name, declaration.placeholder(name));
            }
        }
    }

    /// Checks the caller's values and adds the defaults. `numbers` describes the file that declares
    /// the parameters, and so applies to the defaults.
    pub fn bind(&self, arguments: ParamValues<'_>, numbers: Numbers) -> Result<Params> {
        let mut params = Params::default();
        for (key, value) in arguments.map.pairs() {
            let checked = self.checked(key, value, arguments.numbers)?;
            params.values.insert(key.raw_text().to_owned(), checked);
        }
        for (name, declaration) in &self.by_name {
            // A wrong default is an error even where it is not needed.
            let default = declaration
                .default
                .as_ref()
                .map(|node| declaration.checked(name, node.value(), numbers));
            match default.transpose()? {
                _ if params.values.contains_key(name) => {}
                Some(default) => _ = params.values.insert(name.clone(), default),
                None => {
                    return Err(
                        declaration.locate(Error::at(arguments.map, declaration.missing(name)))
                    );
                }
            }
        }
        Ok(params)
    }
}
