//! Evaluates a `${{ … }}` expression that depends only on the config's parameters.
//!
//! A plain lookup such as `params.db.host` is answered directly. Anything else, such as
//! `params.replicas * 2`, is evaluated as CEL, with `params` as its only variable.

use std::collections::BTreeMap;

use krm_kube::cel::{Budget, EvaluationError, Expression, Nulls, YamlResult};
use krm_yaml::{Node, Value};

use super::cel_text::{self, PARAMS};
use crate::diagnostic::{Error, ErrorKind, Result, suggestion};

pub(super) const ESCAPE_ADVICE: &str = "write `$${{` for the text `${{`";

/// The values of the parameters in scope.
#[derive(Clone, Default)]
pub struct Params {
    pub(super) values: BTreeMap<String, Node>,
    /// Whether some values need no declaration, as the keys of a plan's `each` entries do not. An
    /// unknown name may then be a value that this entry lacks, rather than a typo.
    has_undeclared: bool,
}

impl Params {
    /// A copy that also has the entries of the map `extra`, which need no declaration.
    pub fn with(&self, extra: Value<'_>) -> Result<Self> {
        if !extra.is_map() {
            return Err(Error::at(
                extra,
                format!("expected a map of parameters, found {}", extra.kind()),
            ));
        }
        let mut values = self.values.clone();
        for (name, value) in extra.entries() {
            values.insert(name.to_owned(), value.to_node());
        }
        Ok(Self {
            values,
            has_undeclared: true,
        })
    }

    pub fn get(&self, name: &str) -> Option<&Node> {
        self.values.get(name)
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn to_map(&self) -> Node {
        Node::map(
            self.values
                .iter()
                .map(|(name, value)| (name, value.clone())),
        )
    }

    /// Evaluates `text`, the expression between `${{` and `}}`.
    pub(super) fn evaluate(&self, text: &str, budget: &mut Budget) -> Result<Node> {
        let text = text.trim();
        if let Some(value) = self.plain_lookup(text)? {
            return Ok(value.to_node());
        }
        let expression =
            cel_text::parse(text).map_err(|why| Error::new(format!("{why}; {ESCAPE_ADVICE}")))?;
        if cel_text::uses_resource(&expression) {
            return Err(Error::new(format!(
                "`{text}` needs a resource, and here there is none; `object` and `resource` are \
                known in a step, and in the templates of an `add` that has `select`"
            )));
        }
        let used = self.used_by(&expression);
        let variables = [(PARAMS, used.value(), Nulls::Present)];
        let why = match expression.evaluate_to_yaml(&variables, budget) {
            Ok(YamlResult::Value(value)) => return Ok(value),
            Ok(YamlResult::Absent) => "has no value; give it a default with orValue()".into(),
            Err(EvaluationError::NoSuchField(key)) => {
                return Err(self.missing_field(&key, &expression).unwrap_or_else(|| {
                    let message =
                        format!("there is no field `{key}`; test optional fields with has()");
                    Error::of_kind(ErrorKind::MissingValue, message)
                }));
            }
            Err(EvaluationError::NoSuchItem(index)) => {
                format!("cannot be evaluated: the list has no item {index}")
            }
            Ok(YamlResult::NotYaml) => {
                "gives a value that YAML does not have; convert it, as with string()".into()
            }
            Err(EvaluationError::TooCostly(_)) => "is over the cost limit; nest fewer loops".into(),
            Err(EvaluationError::Other(_, why)) => format!("cannot be evaluated: {why}"),
        };
        Err(Error::new(format!("`{text}` {why}")))
    }

    /// Whether `text` is a plain lookup of a parameter, whose name may look like CEL, as
    /// `params.max-object` does.
    pub(super) fn is_lookup(&self, text: &str) -> bool {
        !matches!(self.plain_lookup(text), Ok(None))
    }

    /// Looks up `params.NAME` or `params.NAME.FIELD` without CEL, which would lose the source text
    /// of numbers and the order of keys, and would read `pod-count` as a subtraction. Returns
    /// `None` if `text` is not such a lookup.
    fn plain_lookup(&self, text: &str) -> Result<Option<Value<'_>>> {
        let Some(path) = text.strip_prefix("params.") else {
            return Ok(None);
        };
        if let Some(value) = self.values.get(path) {
            return Ok(Some(value.value()));
        }
        let is_name_char =
            |character: char| character.is_alphanumeric() || "_-".contains(character);
        let keys: Vec<_> = path.split('.').collect();
        if !keys
            .iter()
            .all(|key| !key.is_empty() && key.chars().all(is_name_char))
        {
            return Ok(None);
        }
        match self.value_at(&keys) {
            // `params.count-1` looks like a name, but is arithmetic.
            Err(_) if self.starts_subtraction(path) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// Whether the part of `path` before one of its dashes names a number.
    fn starts_subtraction(&self, path: &str) -> bool {
        path.match_indices('-').any(|(dash, _)| {
            let keys: Vec<_> = path[..dash].split('.').collect();
            self.value_at(&keys)
                .is_ok_and(|value| value.as_number().is_some())
        })
    }

    /// The value at a path whose first key is a parameter's name, such as `["db", "host"]`.
    fn value_at(&self, keys: &[impl AsRef<str>]) -> Result<Value<'_>> {
        let mut keys = keys.iter().map(AsRef::as_ref);
        let name = keys.next().unwrap_or_default();
        let mut value = self
            .values
            .get(name)
            .ok_or_else(|| self.unknown(name))?
            .value();
        let mut path = format!("{PARAMS}.{name}");
        for key in keys {
            if !value.get(key).exists() {
                let hint = if value.is_map() {
                    suggestion(key, value.entries().map(|(known, _)| known))
                } else {
                    format!("it is {}", value.kind())
                };
                let given = value
                    .position()
                    .map(|position| format!(" (from {position})"));
                let message = format!(
                    "`{path}`{} has no `{key}`; {hint}",
                    given.unwrap_or_default()
                );
                return Err(Error::of_kind(ErrorKind::MissingValue, message));
            }
            value = value.get(key);
            path.extend([".", key]);
        }
        Ok(value)
    }

    fn unknown(&self, name: &str) -> Error {
        let kind = if self.has_undeclared {
            ErrorKind::MissingValue
        } else {
            ErrorKind::Other
        };
        let hint = suggestion(name, self.values.keys());
        Error::of_kind(kind, format!("unknown parameter `{name}`; {hint}"))
    }

    /// CEL reports only the key that was missing. This finds the whole path to it, for a better
    /// message. Returns `None` if the key is not one that the expression reads from a parameter.
    pub(super) fn missing_field(&self, key: &str, expression: &Expression) -> Option<Error> {
        expression.uses_of(PARAMS).find_map(|fields| {
            let last = fields.iter().rposition(|field| field == key)?;
            self.value_at(&fields[..=last]).err()
        })
    }

    /// Fails if the expression names a parameter that does not exist, without testing for it.
    pub(super) fn check_names(&self, expression: &Expression) -> Result<()> {
        let mut names = expression.uses_of(PARAMS).filter_map(<[String]>::first);
        let is_unknown = |name: &&String| {
            !self.values.contains_key(*name) && !expression.tests_field(PARAMS, name)
        };
        match names.find(is_unknown) {
            Some(name) => Err(self.unknown(name)),
            None => Ok(()),
        }
    }

    /// A map of only those parameters that the expression uses, to save converting the rest to CEL.
    pub(super) fn used_by(&self, expression: &Expression) -> Node {
        let mut used = Node::empty_map();
        for fields in expression.uses_of(PARAMS) {
            let Some(name) = fields.first() else {
                return self.to_map();
            };
            if let Some(value) = self.values.get(name) {
                used.insert(name, value.clone());
            }
        }
        used
    }
}
