//! Parses and evaluates one CEL expression, such as `self.replicas <= self.maxReplicas`.
//!
//! [`Expression`] is the entry point of the `cel` module. A caller parses the text once, and then
//! evaluates it for each resource, with a cost [`Budget`]. Several expressions that have the same
//! variables share an [`Evaluation`].

use krm_yaml::{Path, Value};

use super::compile::{self, CelParseError, FieldSelection, Summary};
use super::cost::{Budget, Meter};
use super::error::{CelResult, EvaluationError};
use super::estimate;
use super::evaluator::{Evaluator, PolicyVariable, with_enough_stack};
use super::field_names::FieldNames;
use super::functions;
use super::reads::Reads;
use super::results::{self, YamlResult};
use super::term::Term;
use super::value::{Arena, CelValue};
use super::variables::{Conversion, Nulls};
use crate::KubeVersion;
use crate::regex::{GoRegex, RegexError};

/// A parsed CEL expression, ready to be evaluated any number of times.
pub struct Expression {
    term: Term,
    summary: Summary,
}

/// The value of an expression that is used as a condition or as a message.
#[derive(Debug, PartialEq)]
pub enum Answer<'a> {
    Bool(bool),
    String(&'a str),
    Null,
    /// A value of any other type.
    Other,
}

impl Expression {
    /// Checks only the syntax. Use [`Self::unknown_function`] and [`Self::unknown_variable`] to
    /// check the names.
    pub fn parse(text: &str, field_names: FieldNames) -> Result<Self, CelParseError> {
        let (term, summary) = compile::compile(text, field_names)?;
        Ok(Self { term, summary })
    }

    /// The first function that the expression calls and we do not have. The parser accepts any
    /// name.
    pub fn unknown_function(&self) -> Option<&str> {
        let mut functions = self.summary.functions.iter();
        functions
            .find(|function| !function.exists())
            .map(|function| function.name.as_str())
    }

    /// The first function or macro that an API server of this version refuses in a new expression.
    pub fn function_unknown_to_server(&self, version: KubeVersion) -> Option<&str> {
        let functions = self.summary.functions.iter();
        let mut names = functions
            .map(|function| function.name.as_str())
            .chain(self.summary.macros.iter().copied());
        let is_lacking = |name: &&str| !functions::is_in_kubernetes(name, version);
        self.unknown_function().or_else(|| names.find(is_lacking))
    }

    /// The way to the field `name` as the expression writes it, such as `object.spec.name`. `None`
    /// unless there is exactly one.
    pub fn path_to(&self, name: &str) -> Option<String> {
        let mut paths = self.summary.selections.iter().filter_map(|selection| {
            let length = 1 + selection.fields.iter().position(|field| field == name)?;
            Some((&selection.variable, &selection.fields[..length]))
        });
        let (variable, fields) = paths.next()?;
        paths
            .all(|other| other == (variable, fields))
            .then(|| format!("{variable}.{}", fields.join(".")))
    }

    /// The first variable that the expression uses and that is not in `known`.
    pub fn unknown_variable(&self, known: &[&str]) -> Option<&str> {
        let selections = self.summary.selections.iter();
        selections
            .map(|selection| selection.variable.as_str())
            .find(|name| !known.contains(name))
    }

    /// What is wrong with the first invalid regex that is written as a literal. The API server
    /// compiles those with the expression, so it is an error even if it is never evaluated.
    pub fn regex_error(&self) -> Option<RegexError> {
        let mut literals = self.summary.regex_literals.iter();
        literals.find_map(|regex| GoRegex::cached(regex).err())
    }

    /// For each use of the variable `name`, the fields selected from it: `["spec", "size"]` for
    /// `self.spec.size`.
    pub fn uses_of(&self, name: &str) -> impl Iterator<Item = &[String]> {
        let uses = self
            .summary
            .selections
            .iter()
            .filter(move |selection| selection.variable == name);
        uses.map(|FieldSelection { fields, .. }| fields.as_slice())
    }

    /// Whether the expression tests this field of a variable, as in `has(params.tier)`.
    pub fn tests_field(&self, variable: &str, field: &str) -> bool {
        self.summary.selections.iter().any(|selection| {
            selection.is_tested && selection.variable == variable && selection.fields == [field]
        })
    }

    /// The variable, if the whole expression only reads a part of it, as `object.spec.paused` does.
    pub fn only_reads(&self) -> Option<&str> {
        let mut term = &self.term;
        loop {
            term = match term {
                Term::Field(operand, _) => operand,
                Term::Index(pair) | Term::OptionalIndex(pair) | Term::OrValue(pair) => &pair[0],
                Term::Variable(name) => return Some(name),
                _ => return None,
            };
        }
    }

    /// A lower bound of the cost that the API server estimates for one evaluation. `schema` is the
    /// OpenAPI schema of each of the `variables`.
    pub fn least_estimated_cost(&self, variables: &[&str], schema: Value<'_>) -> u64 {
        with_enough_stack(self.summary.depth, || {
            estimate::lower_bound(&self.term, variables, schema)
        })
    }

    /// The paths in the variable `name` of the values that can affect the result. A field that is
    /// only tested with `has()` is not among them.
    pub fn paths_read(&self, name: &str) -> Vec<Path> {
        self.reads(name, Value::MISSING).paths()
    }

    fn reads<'a>(&'a self, name: &'a str, value: Value<'a>) -> Reads<'a> {
        with_enough_stack(self.summary.depth, || Reads::of(&self.term, name, value))
    }

    /// Evaluates the expression to a YAML value, with each value bound to the variable of its name.
    /// Only the parts that the expression reads are converted.
    pub fn evaluate_to_yaml(
        &self,
        values: &[(&str, Value<'_>, Nulls)],
        budget: &mut Budget,
    ) -> Result<YamlResult, EvaluationError> {
        let arena = &Arena::new();
        let mut variables = Vec::new();
        for &(name, value, nulls) in values {
            if self.uses_of(name).next().is_some() {
                let conversion = Conversion::new(arena, nulls);
                variables.push((name, conversion.part(value, &self.reads(name, value))));
            }
        }
        Evaluation::new(arena, &variables).yaml(self, budget)
    }
}

/// Evaluates any number of expressions with the same variables.
pub struct Evaluation<'a>(Evaluator<'a>);

impl<'a> Evaluation<'a> {
    /// What the expressions compute stays in `arena`.
    pub fn new(arena: &'a Arena, variables: &'a [(&'a str, CelValue<'a>)]) -> Self {
        Self(Evaluator {
            variables,
            policy_variables: Vec::new(),
            loop_values: Vec::new(),
            meter: Meter::new(arena),
        })
    }

    /// Defines `variables.NAME`, as an admission policy does. The expression is evaluated when the
    /// variable is first used.
    pub fn define(&mut self, name: &'a str, expression: &'a Expression) {
        self.0.policy_variables.push(PolicyVariable {
            name,
            term: &expression.term,
            depth: expression.summary.depth,
            outcome: None,
        });
    }

    /// Evaluates a condition or a message, and deducts the cost from `budget`.
    pub fn answer(
        &mut self,
        expression: &'a Expression,
        budget: &mut Budget,
    ) -> Result<Answer<'a>, EvaluationError> {
        self.run(expression, budget, |value, _| {
            Ok(match value {
                CelValue::Bool(answer) => Answer::Bool(answer),
                CelValue::Str(text) => Answer::String(text),
                CelValue::Null => Answer::Null,
                _ => Answer::Other,
            })
        })
    }

    pub(super) fn yaml(
        &mut self,
        expression: &'a Expression,
        budget: &mut Budget,
    ) -> Result<YamlResult, EvaluationError> {
        self.run(expression, budget, results::to_yaml)
    }

    fn run<T>(
        &mut self,
        expression: &'a Expression,
        budget: &mut Budget,
        convert: impl FnOnce(CelValue<'a>, &mut Meter<'a>) -> CelResult<'a, T>,
    ) -> Result<T, EvaluationError> {
        let evaluator = &mut self.0;
        let bytes_at_start = evaluator.meter.start(budget);
        let outcome = with_enough_stack(expression.summary.depth, || {
            let value = evaluator.evaluate(&expression.term)?;
            convert(value, &mut evaluator.meter)
        });
        evaluator.meter.finish(bytes_at_start, budget)?;
        Ok(outcome?)
    }
}
