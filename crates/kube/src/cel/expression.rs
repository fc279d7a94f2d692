//! Parses and evaluates one CEL expression, such as `self.replicas <= self.maxReplicas`.
//!
//! [`Expression`] is the entry point of the `cel` module. A caller parses the text once, and then
//! evaluates it for each resource with that resource's [`Variables`] and a cost [`Budget`].

use cel::ExecutionError;
use cel::common::ast::IdedExpr;
use cel::common::types::{CelBool, CelString};
use cel::common::value::Val;
use krm_yaml::{Path, Value};

use super::cost::Budget;
use super::environment::{self, ENVIRONMENT};
use super::estimate;
use super::field_names::FieldNames;
use super::prepare::{self, FieldSelection, Summary};
use super::reads::Reads;
use super::results::{self, YamlResult};
use super::variables::{Nulls, Variables};
use crate::regex::{GoRegex, RegexError};

/// Longer expressions could overflow the stack of the parser.
const MAX_LENGTH: usize = 4096;

/// The bytes of stack to reserve for each level of the syntax tree.
const STACK_FOR_LEVEL: usize = 128 << 10;

/// A parsed CEL expression, ready to be evaluated any number of times.
pub struct Expression {
    /// The syntax tree, with the calls that `prepare.rs` inserts to charge for cost.
    tree: IdedExpr,
    summary: Summary,
}

/// Why an expression could not be parsed. `TooLong` and `TooDeep` are our own limits, so an API
/// server may still accept the expression.
#[derive(Debug, thiserror::Error)]
pub enum CelParseError {
    #[error("this CEL expression is over the limit of {MAX_LENGTH} bytes; split it")]
    TooLong,
    #[error("this is not a valid CEL expression: it is nested too deeply")]
    TooDeep,
    #[error("this is not a valid CEL expression at column {column}: {message}")]
    Syntax { column: isize, message: String },
}

/// The value of an expression that is used as a condition or as a message.
#[derive(Debug, PartialEq)]
pub enum Answer {
    Bool(bool),
    String(String),
    /// A value of any other type.
    Other,
}

/// Why an evaluation produced no value.
#[derive(Debug, PartialEq)]
pub enum EvaluationError {
    /// The expression read a field or map key, of this name, that does not exist.
    NoSuchField(String),
    /// The expression read a list at this index, which is out of range.
    NoSuchItem(String),
    /// The evaluation went over the cost limit.
    TooCostly,
    /// Any other error, with a description from which quoted strings have been removed, as they may
    /// come from a Secret.
    Other(FailureKind, String),
}

/// The cause of an evaluation error, which decides whether an API server would fail too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureKind {
    /// The API server would fail too: for example, a string is not a duration, an index is out of
    /// range, or a divisor is zero.
    BadValue,
    /// The API server would fail too, unless it has an overload of the function that we lack.
    WrongType,
    /// The API server might succeed, as it has more functions and different limits.
    Unsupported,
}

impl EvaluationError {
    /// Classifies an error of the `cel` crate.
    fn of(error: &ExecutionError) -> Self {
        let failure = match error {
            ExecutionError::NoSuchKey(key) => return Self::NoSuchField(key.to_string()),
            ExecutionError::IndexOutOfBounds(cel::Value::Int(index)) => {
                return Self::NoSuchItem(format!("[{index}]"));
            }
            ExecutionError::InternalError(why) => {
                return Self::Other(FailureKind::Unsupported, why.clone());
            }
            // The `cel` crate cannot format our durations and timestamps. It also refuses to search
            // from an offset past the end of a string, where the API server just finds nothing.
            ExecutionError::FunctionError { function, .. }
                if matches!(function.as_str(), "format" | "indexOf" | "lastIndexOf") =>
            {
                FailureKind::Unsupported
            }
            ExecutionError::FunctionError { .. }
            | ExecutionError::DivisionByZero(_)
            | ExecutionError::RemainderByZero(_)
            | ExecutionError::Overflow(..)
            | ExecutionError::IndexOutOfBounds(_) => FailureKind::BadValue,
            ExecutionError::NoSuchOverload(_)
            | ExecutionError::UnexpectedType { .. }
            | ExecutionError::ValuesNotComparable(..)
            | ExecutionError::UnsupportedBinaryOperator(..) => FailureKind::WrongType,
            _ => FailureKind::Unsupported,
        };
        Self::Other(failure, without_strings(error))
    }
}

impl Expression {
    /// Checks only the syntax. Use [`Self::unknown_function`] and [`Self::unknown_variable`] to
    /// check the names.
    pub fn parse(text: &str, field_names: FieldNames) -> Result<Self, CelParseError> {
        if text.len() > MAX_LENGTH {
            return Err(CelParseError::TooLong);
        }
        let parser = ENVIRONMENT.parser().enable_ident_escape_syntax(true);
        let mut tree =
            parser
                .parse(text)
                .map_err(|errors| match errors.errors.into_iter().next() {
                    // The `cel` crate reports too deep nesting only in the message's text.
                    Some(error) if !error.msg.to_lowercase().contains("recursion") => {
                        CelParseError::Syntax {
                            column: error.pos.1,
                            message: error.msg,
                        }
                    }
                    _ => CelParseError::TooDeep,
                })?;
        let summary = prepare::prepare(&mut tree, field_names);
        Ok(Self { tree, summary })
    }

    /// The first function that the expression calls and we do not have. The parser accepts any
    /// name.
    pub fn unknown_function(&self) -> Option<&str> {
        let mut functions = self.summary.functions.iter().map(String::as_str);
        functions.find(|name| !environment::has_function(name))
    }

    /// The first variable that the expression uses and that is neither in `known` nor a type name.
    pub fn unknown_variable(&self, known: &[&str]) -> Option<&str> {
        let mut variables = self
            .summary
            .selections
            .iter()
            .map(|selection| selection.variable.as_str());
        variables.find(|name| !known.contains(name) && !environment::has_type(name))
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

    /// A lower bound of the cost that the API server estimates for one evaluation. `schema` is the
    /// OpenAPI schema of each of the `variables`.
    pub fn least_estimated_cost(&self, variables: &[&str], schema: Value<'_>) -> u64 {
        self.with_enough_stack(|| estimate::lower_bound(&self.tree, variables, schema))
    }

    /// Runs a recursive walk over the syntax tree, on a larger stack if need be. The `cel` crate's
    /// evaluator has large stack frames.
    fn with_enough_stack<T>(&self, walk: impl FnOnce() -> T) -> T {
        let stack = self.summary.depth * STACK_FOR_LEVEL;
        stacker::maybe_grow(stack, 2 * stack, walk)
    }

    /// Binds each value to the variable of its name. Only the parts that this expression reads are
    /// converted, so do not use the result with another expression.
    pub fn variables<'a>(
        &'a self,
        values: impl IntoIterator<Item = (&'a str, Value<'a>, Nulls)>,
    ) -> Variables<'a> {
        let mut variables = Variables::none();
        for (name, value, nulls) in values {
            if self.uses_of(name).next().is_some() {
                variables.add_part(name, value, nulls, &Reads::of(&self.tree, name, value));
            }
        }
        variables
    }

    /// The paths in the variable `name` of the values that can affect the result. A field that is
    /// only tested with `has()` is not among them.
    pub fn paths_read(&self, name: &str) -> Vec<Path> {
        Reads::of(&self.tree, name, Value::MISSING).paths()
    }

    /// Evaluates a condition or a message, and deducts the cost from `budget`.
    pub fn evaluate(
        &self,
        variables: &Variables<'_>,
        budget: &mut Budget,
    ) -> Result<Answer, EvaluationError> {
        self.resolve(variables, budget, |value| {
            if let Some(answer) = value.downcast_ref::<CelBool>() {
                Answer::Bool(*answer.inner())
            } else if let Some(answer) = value.downcast_ref::<CelString<'_>>() {
                Answer::String(answer.inner().to_owned())
            } else {
                Answer::Other
            }
        })
    }

    /// Evaluates the expression to a YAML value.
    pub fn evaluate_to_yaml(
        &self,
        variables: &Variables<'_>,
        budget: &mut Budget,
    ) -> Result<YamlResult, EvaluationError> {
        self.resolve(variables, budget, results::to_yaml)
    }

    fn resolve<T>(
        &self,
        variables: &Variables<'_>,
        budget: &mut Budget,
        convert: impl FnOnce(&dyn Val) -> T,
    ) -> Result<T, EvaluationError> {
        let resolve = || cel::Value::resolve_val(&self.tree, &variables.context);
        match budget.spend(|| self.with_enough_stack(resolve)) {
            None => Err(EvaluationError::TooCostly),
            Some(Err(error)) => Err(EvaluationError::of(&error)),
            Some(Ok(value)) => Ok(convert(value.as_ref())),
        }
    }
}

/// The error's message, with each quoted string replaced by `…`. The `cel` crate quotes the values
/// that it failed on. One may be a fragment of a Secret, which the masking of Secret values in
/// messages would not recognise.
fn without_strings(error: &ExecutionError) -> String {
    let mut description = String::new();
    let mut is_in_string = false;
    let mut is_escaped = false;
    for character in error.to_string().chars() {
        if character == '"' && !is_escaped {
            if is_in_string {
                description.push('…');
            }
            is_in_string = !is_in_string;
        } else if !is_in_string {
            description.push(character);
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    description
}

#[cfg(test)]
mod tests {
    use krm_yaml::{SourceText, Value};

    use super::{Answer, Budget, EvaluationError, Expression, FieldNames, Nulls, Variables};

    fn evaluate(text: &str) -> Result<Answer, EvaluationError> {
        let value_and_schema = "
            {cpu: 0.5, none: null, a-b: 1, namespace: x, ordered: [b, a], set: [b, a],
             map: {a-b: null, c__dash__d: 1},
             old: [{k-1: a, v: 1}, {k-1: b, v: 2}], same: [{k-1: b, v: 2}, {k-1: a, v: 1}],
             new: [{k-1: c, v: 3}, {k-1: a, v: 4}]}
---
            properties:
              a-b: {}
              set: {x-kubernetes-list-type: set}
              map: {additionalProperties: {nullable: true}}
              old: &keyed
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [k-1]
                items: {properties: {k-1: {}}}
              same: *keyed
              new: *keyed";
        let documents = krm_yaml::parse(&SourceText::new("", value_and_schema.to_owned())).unwrap();
        let expression = Expression::parse(text, FieldNames::Escaped).expect(text);
        assert_eq!(expression.unknown_function(), None);
        assert_eq!(expression.unknown_variable(&["self"]), None);
        let variables = Variables::with_schema("self", documents[0].root(), documents[1].root());
        expression.evaluate(&variables, &mut Budget::of_units(50_000))
    }

    #[test]
    fn kubernetes_functions_work() {
        for text in [
            "!has(self.none) && self.a__dash__b == 1 && self.__namespace__ == self.namespace",
            "self.?gone.orValue(3) == 3 && type(self.cpu) == double",
            "quantity(self.cpu) == quantity('500m')",
            "quantity('1Gi').isGreaterThan(quantity('1G'))",
            "quantity('50k').add(20).sub(quantity('100k')).asInteger() == -49980",
            "['1', '2k', '1.5k', '1Gi'].all(text, quantity(text).isInteger())",
            "!['1000m', '1.0', '1.5Gi', '100Ti'].exists(text, quantity(text).isInteger())",
            "!quantity('500m').add(quantity('500m')).isInteger()",
            "[1e6, 999999.5, 0.00001, -1.5e100].map(n, string(n)) == ['1e+06', '999999.5', '1e-05', '-1.5e+100']",
            "!isQuantity('1GB')",
            "[1, 2, 2].isSorted()",
            "[3, 1].min() == 1",
            "[3, 1].max() == 3",
            "[1.5, 1.0].sum() == 2.5",
            "['a', 'b', 'a'].lastIndexOf('a') == 2",
            "[1].indexOf(2) == -1",
            "'ab'.indexOf('b') == 1",
            "sets.contains([1, 2], [2])",
            "sets.equivalent([1, 1], [1])",
            "!sets.intersects([1], [2])",
            "'a1 b22'.find('[0-9]+') == '1' && 'a1 b22'.findAll('[0-9]+', 1) == ['1']",
            "!'é'.matches('\\\\w')",
            "'aba'.replace('a', 'c', 1) == 'cba'",
            "['a', 'b'].join('-') == 'a-b'",
            "url('https://u@[::1]:80/a b?k=1&k=2').getHost() == '[::1]:80' && !isURL('../a')",
            "url('https://example.com/?k=1&k=2').getQuery() == {'k': ['1', '2']}",
            "url('https://a').getEscapedPath() == '' && isURL('unix:///run/a.sock')",
            "isIP('::1')",
            "!isIP('01.1.1.1')",
            "ip('10.0.0.1').family() == 4",
            "!ip.isCanonical('::A')",
            "cidr('10.0.0.0/8').containsIP('10.1.1.1')",
            "string(cidr('10.1.0.1/16').masked()) == '10.1.0.0/16'",
            "duration('90m').getHours() == 1",
            "duration('1m') + duration('1s') == duration('61s')",
            "timestamp('2026-01-01T23:00:00Z').getDate('+02:00') == 2",
            "timestamp('2026-03-01T00:00:00Z') - duration('24h') == timestamp('2026-02-28T00:00:00Z')",
            "int(timestamp('9999-12-31T23:59:59Z')) == 253402300799",
            "string(timestamp(0) + duration('1.5s')) == '1970-01-01T00:00:01.5Z'",
            "format.dns1123Label().validate('A').hasValue() && math.least(1, 2) == 1",
            "['b', 'a'].all(ip, ip.size() == 1) && [2, 1].sortBy(n, n) == [1, 2]",
            "lists.range(5000).filter(n, n % 2 == 0).map(n, n + 1).size() == 2500",
        ] {
            assert_eq!(evaluate(text), Ok(Answer::Bool(true)), "{text}");
        }
    }

    #[test]
    fn the_schema_decides_how_lists_and_maps_behave() {
        for text in [
            "self.set == ['a', 'b'] && self.set != ['a', 'c'] && self.set != ['a']",
            "['a', 'b'] != self.set && self.ordered != ['a', 'b']",
            "(self.set + ['a', 'c', 'c']).join() == 'bac' && self.set + ['c'] == ['c', 'b', 'a']",
            "size(self.ordered + ['a']) == 3 && self.set[0] == 'b' && 'a' in self.set",
            "self.set in [['a'], ['a', 'b']] && !(self.ordered in [['a'], ['a', 'b']])",
            "self.old == self.same && self.old != self.new",
            "(self.old + self.new).map(item, item.v) == [4, 2, 3]",
            "'a-b' in self.map && self.map['a-b'] == null && self.map.c__dash__d == 1",
            "self.?a__dash__b.hasValue() && self.?__namespace__.hasValue()",
        ] {
            assert_eq!(evaluate(text), Ok(Answer::Bool(true)), "{text}");
        }
    }

    #[test]
    fn converting_only_the_fields_that_are_read_gives_the_same_result() {
        let text = "{env: b, sizes: {a: 1, b: 2}, none: null, \
            list: [{name: a, ports: [{n: 1}, {n: 2}]}, {name: b, extra: {}, ports: []}]}";
        let documents = krm_yaml::parse(&SourceText::new("", text.to_owned())).unwrap();
        let root = documents[0].root();
        for text in [
            "o",
            "o.sizes.a + o.sizes['b'] + o.sizes[o.env]",
            "size(o.sizes) + o.sizes.a",
            "[has(o.none), has(o.gone), has(o.sizes), has(o.sizes.c), 'a' in o.sizes]",
            "o.sizes.map(k, o.sizes[k])",
            "o.list.map(i, 0)",
            "o.list.map(i, o.sizes[i.name])",
            "o.list.filter(i, has(i.extra))",
            "o.list.map(i, i.ports.map(o, o.n))",
            "o.list.all(i, i.name != '') && o.list[1].extra == {}",
            "o.list.exists(i, i.ports.exists(i, i.n == 2)) ? o.list[0] : o.sizes",
            "o.list.sortBy(i, -size(i.ports))",
            "{o.env: o.list.map(i, i.?extra.orValue(0))}",
            "o.?sizes.optMap(s, s.a).orValue(0)",
            "[o.?sizes.a.orValue(0), o.?gone.a.orValue(0), o.sizes[?'b'].orValue(0)]",
            "[o.?none.hasValue(), o.?sizes.orValue({}), o.?sizes[?o.env].orValue(0)]",
            "o.list.all(i, i.extra == {})",
            "o.list.name",
            "o.env.a",
            "o.sizes[o.list]",
            "o.gone.a",
        ] {
            let expression = Expression::parse(text, FieldNames::Plain).expect(text);
            let [part, whole] = [
                expression.variables([("o", root, Nulls::Absent)]),
                Variables::with_schema("o", root, Value::MISSING),
            ]
            .map(|variables| expression.evaluate_to_yaml(&variables, &mut Budget::for_resource()));
            assert_eq!(format!("{part:?}"), format!("{whole:?}"), "{text}");
        }
    }

    #[test]
    fn errors_quote_no_strings() {
        let Err(EvaluationError::Other(_, description)) = evaluate(r#"'a"hunter2' + 1 == 1"#)
        else {
            panic!("a string and a number cannot be added");
        };
        assert!(
            description.contains('…') && !description.contains("hunter2"),
            "{description}"
        );
    }

    #[test]
    fn every_kind_of_costly_expression_hits_the_limit() {
        let doubled = |step: &str| format!("['aaaaaaaa']{}.size() > 0", step.repeat(40));
        for text in [
            "lists.range(9000).all(a, lists.range(9000).all(b, true)) || true".to_owned(),
            doubled(".map(s, s + s)"),
            doubled(".map(s, [s, s])"),
            doubled(".map(s, {1: s, 2: s})"),
            doubled(".map(s, s.replace('', s))"),
            doubled(".map(s, s.split('').join(s))"),
            "sets.contains(lists.range(9000), lists.range(9000))".to_owned(),
            "lists.range(9000).distinct().size() > 0".to_owned(),
            "lists.range(50).all(n, !'a'.matches('b{900}' + string(n)))".to_owned(),
        ] {
            assert_eq!(evaluate(&text), Err(EvaluationError::TooCostly), "{text}");
        }
    }
}
