//! Declared parameters, and checking the values that they are given.

use indexmap::IndexMap;
use krm_yaml::{Node, Number, SourceText, Value, ValueKind};
use schemars::JsonSchema;
use serde::Deserialize;

use super::de::{Numbers, read_with};
use super::evaluate::Params;
use super::types::Located;
use crate::diagnostic::{Error, Result, suggestion};

/// Values for parameters that come from outside the config. Later ones win.
#[derive(Clone)]
pub enum Setting {
    /// One value, as `--set` gives it.
    Text { name: String, text: String },
    /// The content of a parameter file.
    Map(Node),
}

/// Values for parameters, as a map.
#[derive(Clone, Copy)]
pub struct ParamValues<'a> {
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
    /// The narrowest type that takes a value, and a string for a null.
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

    fn is_same(&self, a: Value<'_>, b: Value<'_>) -> bool {
        if self.r#type == ParamType::String {
            a.text() == b.text()
        } else {
            a == b
        }
    }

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

    /// A value that most steps would accept.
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
pub fn parse_setting_like(name: &str, text: &str, replaced: Value<'_>) -> Result<Node> {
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

    fn checked(&self, key: Value<'_>, value: Value<'_>, numbers: Numbers) -> Result<Node> {
        let name = key.raw_text();
        let declaration = self
            .get(name)
            .map_err(|error| error.or_at(key.position()))?;
        declaration.checked(name, value, numbers)
    }

    /// Gives each setting its parameter's type, as a map for `bind`.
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

    /// Stands in for the required parameters that `map` lacks, so that a config can be read for its
    /// files alone.
    pub fn add_placeholders(&self, map: &mut Node) {
        for (name, declaration) in &self.by_name {
            if declaration.default.is_none() && !map.value().get(name).exists() {
                map.insert(name, declaration.placeholder(name));
            }
        }
    }

    /// Checks the arguments, and adds the defaults. `numbers` is for the file that declares the
    /// parameters.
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
