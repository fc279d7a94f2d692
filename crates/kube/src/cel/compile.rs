//! Turns the text of a CEL expression into a [`Term`], and a [`Summary`] of what it uses.
//!
//! The `cel` crate parses the text. It expands the standard macros, such as `all`, into loops with
//! an accumulator, which we turn back into one node. It leaves the other macros as calls.

use cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedExpr, LiteralValue, MapExpr, operators,
};
use cel::parser::PrattParser;

use super::field_names::{FieldNames, reserved_word};
use super::functions::{self, CallStyle, Function};
use super::operators::Operator;
use super::term::{Element, Loop, LoopKind, Term};
use super::value::{CelValue, TYPE_NAMES};

/// The API server's limit on the characters of an expression.
const MAX_LENGTH: usize = 100_000;
/// The most levels that the tree may have.
const MAX_DEPTH: usize = 250;

/// The variable under which an admission policy finds its own variables.
pub const POLICY_VARIABLES: &str = "variables";

/// Why an expression could not be compiled. `TooDeep` is our own limit, so an API server may still
/// accept the expression.
#[derive(Debug, thiserror::Error)]
pub enum CelParseError {
    #[error("this CEL expression is over the limit of {MAX_LENGTH} characters; split it")]
    TooLong,
    #[error("this is not a valid CEL expression: it is nested too deeply")]
    TooDeep,
    #[error("this is not a valid CEL expression at column {column}: {message}")]
    Syntax { column: isize, message: String },
}

/// A variable, and the fields that are selected from it: `self.spec.size`.
pub struct FieldSelection {
    pub variable: String,
    pub fields: Vec<String>,
    /// Whether it is the argument of `has()`, so that the last field may be missing.
    pub is_tested: bool,
}

/// What an expression uses, so that callers can check it without evaluating it.
#[derive(Default)]
pub struct Summary {
    /// Each use of a variable, other than the expression's own loop variables.
    pub selections: Vec<FieldSelection>,
    /// The functions and methods that are called.
    pub functions: Vec<Function>,
    /// The macros that only newer Kubernetes versions have.
    pub macros: Vec<&'static str>,
    /// The literal arguments of `matches`, `find` and `findAll`.
    pub regex_literals: Vec<String>,
    /// The levels of the tree.
    pub depth: usize,
}

pub fn compile(text: &str, field_names: FieldNames) -> Result<(Term, Summary), CelParseError> {
    if text.chars().count() > MAX_LENGTH {
        return Err(CelParseError::TooLong);
    }
    // The parser copies the receiver of each method call, so a long chain takes quadratic time.
    if longest_chain_of_calls(text) > 2 * MAX_DEPTH {
        return Err(CelParseError::TooDeep);
    }
    // The parser's tree for `a + a + a + …` is as deep as the text is long, and dropping it recurses.
    let stack = (text.len() << 10) + (text.len().min(2 * MAX_DEPTH) << 13);
    stacker::maybe_grow(stack, stack + (64 << 10), || {
        let mut compiler = Compiler {
            field_names,
            loop_variables: Vec::new(),
            depth: 0,
            summary: Summary::default(),
        };
        let term = compiler.term(&parse(text)?)?;
        Ok((term, compiler.summary))
    })
}

/// The most calls in one chain, such as the two in `a.f(1, 2)[0].g()`. This reads the text inside
/// strings too, where no such chain is likely.
fn longest_chain_of_calls(text: &str) -> usize {
    let (mut longest, mut calls, mut outer) = (0, 0, Vec::new());
    for byte in text.bytes() {
        match byte {
            b'(' | b'[' | b'{' => {
                outer.push(std::mem::take(&mut calls) + usize::from(byte == b'('));
            }
            b')' | b']' | b'}' => calls = outer.pop().unwrap_or(0),
            b'.' | b'?' | b'_' => {}
            _ if byte.is_ascii_punctuation() => calls = 0,
            _ => {}
        }
        longest = longest.max(calls);
    }
    longest
}

fn parse(text: &str) -> Result<IdedExpr, CelParseError> {
    let parser = PrattParser::new()
        .enable_optional_syntax(true)
        .enable_ident_escape_syntax(true);
    parser
        .parse(text)
        .map_err(|errors| match errors.errors.into_iter().next() {
            // The `cel` crate reports too deep nesting only in the message's text.
            Some(error) if !error.msg.contains("recursion") => CelParseError::Syntax {
                column: error.pos.1,
                message: error.msg.trim_start_matches("Syntax error: ").to_owned(),
            },
            _ => CelParseError::TooDeep,
        })
}

type Compiled<T = Term> = Result<T, CelParseError>;

struct Compiler {
    field_names: FieldNames,
    /// The variables of the loops that enclose the current node.
    loop_variables: Vec<String>,
    depth: usize,
    summary: Summary,
}

impl Compiler {
    fn term(&mut self, node: &IdedExpr) -> Compiled {
        self.descend(1)?;
        let term = match &node.expr {
            Expr::Literal(literal) => constant(literal),
            Expr::Ident(_) | Expr::Select(_) => self.selection(node)?,
            Expr::Call(call) => self.call(call)?,
            Expr::Comprehension(comprehension) => self.standard_macro(comprehension)?,
            Expr::List(list) => {
                let mut items = Vec::new();
                for (index, item) in list.elements.iter().enumerate() {
                    items.push(Element {
                        term: self.term(item)?,
                        is_optional: list.optional_indices.binary_search(&index).is_ok(),
                    });
                }
                let is_constant = items.iter().all(|item| item.term.is_constant());
                Term::List { items, is_constant }
            }
            Expr::Map(map) => self.map(map)?,
            // Only a mutating policy can create an object, as in `Object{spec: …}`.
            Expr::Struct(object) => self.function(&object.type_name, CallStyle::Function, &[])?,
            Expr::Unspecified => Term::Constant(CelValue::Null),
        };
        self.depth -= 1;
        Ok(term)
    }

    fn descend(&mut self, levels: usize) -> Compiled<()> {
        self.depth += levels;
        self.summary.depth = self.summary.depth.max(self.depth);
        if self.depth > MAX_DEPTH {
            return Err(CelParseError::TooDeep);
        }
        Ok(())
    }

    fn pair(&mut self, first: &IdedExpr, second: &IdedExpr) -> Compiled<Box<[Term; 2]>> {
        Ok(Box::new([self.term(first)?, self.term(second)?]))
    }

    fn map(&mut self, map: &MapExpr) -> Compiled {
        let mut entries = Vec::new();
        for entry in &map.entries {
            if let EntryExpr::MapEntry(entry) = &entry.expr {
                let key = self.term(&entry.key)?;
                let value = Element {
                    term: self.term(&entry.value)?,
                    is_optional: entry.optional,
                };
                entries.push((key, value));
            }
        }
        let is_constant = entries
            .iter()
            .all(|(key, value)| key.is_constant() && value.term.is_constant());
        Ok(Term::Map {
            entries,
            is_constant,
        })
    }

    /// Compiles a name, or a chain of fields such as `self.spec.size`.
    fn selection(&mut self, mut node: &IdedExpr) -> Compiled {
        let is_tested = matches!(&node.expr, Expr::Select(select) if select.test);
        let mut fields = Vec::new();
        while let Expr::Select(select) = &node.expr
            && (fields.is_empty() || !select.test)
        {
            fields.push(self.unescaped(&select.field));
            node = &select.operand;
        }
        fields.reverse();
        let levels = fields.len();
        self.descend(levels)?;
        let mut term = match &node.expr {
            Expr::Ident(name) => self.variable(name, &mut fields, is_tested),
            _ => self.term(node)?,
        };
        self.depth -= levels;
        let tested = fields.pop_if(|_| is_tested);
        for field in fields {
            term = Term::Field(Box::new(term), field);
        }
        Ok(match tested {
            Some(field) => Term::Has(Box::new(term), field),
            None => term,
        })
    }

    /// Compiles the name at the start of a chain, and removes from `fields` those that are part of
    /// the name, as in `google.protobuf.Duration`.
    fn variable(&mut self, name: &str, fields: &mut Vec<String>, is_tested: bool) -> Term {
        if let Some(index) = self.loop_variables.iter().rposition(|own| own == name) {
            return Term::LoopVariable(index);
        }
        let name = name.trim_start_matches('.');
        let parts = || std::iter::once(name).chain(fields.iter().map(String::as_str));
        if let Some(type_name) = TYPE_NAMES.iter().find(|own| own.split('.').eq(parts())) {
            fields.clear();
            return Term::Constant(CelValue::Type(type_name));
        }
        self.summary.selections.push(FieldSelection {
            variable: name.to_owned(),
            fields: fields.clone(),
            is_tested,
        });
        match fields.len() {
            1 if name == POLICY_VARIABLES && is_tested => {
                fields.clear();
                Term::Constant(CelValue::Bool(true))
            }
            1.. if name == POLICY_VARIABLES => Term::PolicyVariable(fields.remove(0)),
            _ => Term::Variable(name.to_owned()),
        }
    }

    /// Unescapes a field such as `__namespace__`, if this expression uses escaped field names.
    fn unescaped(&self, field: &str) -> String {
        let word = reserved_word(field).filter(|_| self.field_names == FieldNames::Escaped);
        word.unwrap_or(field).to_owned()
    }

    fn call(&mut self, call: &CallExpr) -> Compiled {
        let name = call.func_name.as_str();
        let arguments: Vec<_> = call.args.iter().collect();
        if let Some(target) = &call.target {
            return self.method(name, target, &arguments);
        }
        Ok(match (name, &arguments[..]) {
            (operators::LOGICAL_NOT, [operand]) => Term::Not(Box::new(self.term(operand)?)),
            (operators::NEGATE, [_]) => self.function("-", CallStyle::Function, &arguments)?,
            (operators::LOGICAL_AND, [left, right]) => Term::And(self.pair(left, right)?),
            (operators::LOGICAL_OR, [left, right]) => Term::Or(self.pair(left, right)?),
            (operators::CONDITIONAL, [condition, then, otherwise]) => {
                let parts = [
                    self.term(condition)?,
                    self.term(then)?,
                    self.term(otherwise)?,
                ];
                Term::Conditional(Box::new(parts))
            }
            (operators::INDEX, [container, key]) => Term::Index(self.pair(container, key)?),
            (operators::OPT_INDEX, [container, key]) => {
                Term::OptionalIndex(self.pair(container, key)?)
            }
            (operators::OPT_SELECT, [operand, field]) => self.optional_field(operand, field)?,
            (_, [left, right]) if let Some(operator) = Operator::named(name) => {
                Term::Binary(operator, self.pair(left, right)?)
            }
            _ => self.function(name, CallStyle::Function, &arguments)?,
        })
    }

    /// Compiles `operand.?field`. The parser gives the field as a string.
    fn optional_field(&mut self, operand: &IdedExpr, field: &IdedExpr) -> Compiled {
        let mut pair = self.pair(operand, field)?;
        if let Term::String(field) = &mut pair[1] {
            *field = self.unescaped(field);
        }
        Ok(match &*pair {
            // A policy's variable is always there.
            [Term::Variable(name), Term::String(field)] if name == POLICY_VARIABLES => {
                let variable = self.variable(name, &mut vec![field.clone()], false);
                Term::Call(
                    Function::find("optional.of", CallStyle::Function),
                    vec![variable],
                )
            }
            _ => Term::OptionalIndex(pair),
        })
    }

    fn method(&mut self, name: &str, target: &IdedExpr, arguments: &[&IdedExpr]) -> Compiled {
        // The parser reads `math.least(1, 2)` as a method of the variable `math`.
        if let Expr::Ident(namespace) = &target.expr
            && functions::NAMESPACES.contains(&namespace.as_str())
            && !self.loop_variables.contains(namespace)
        {
            let name = format!("{namespace}.{name}");
            return self.function(&name, CallStyle::Function, arguments);
        }
        let (kind, variable_count) = match (name, arguments) {
            ("or", [other]) => return Ok(Term::OrOptional(self.pair(target, other)?)),
            ("orValue", [default]) => return Ok(Term::OrValue(self.pair(target, default)?)),
            ("sortBy", [_, _]) => (LoopKind::SortBy, 1),
            ("optMap", [_, _]) => (LoopKind::OptMap, 1),
            ("optFlatMap", [_, _]) => (LoopKind::OptFlatMap, 1),
            ("all", [_, _, _]) => (LoopKind::All, 2),
            ("exists", [_, _, _]) => (LoopKind::Exists, 2),
            ("existsOne" | "exists_one", [_, _, _]) => (LoopKind::ExistsOne, 2),
            ("transformList", [_, _, _] | [_, _, _, _]) => (LoopKind::ToList, 2),
            ("transformMap", [_, _, _] | [_, _, _, _]) => (LoopKind::ToMap, 2),
            ("transformMapEntry", [_, _, _] | [_, _, _, _]) => (LoopKind::ToEntries, 2),
            _ => return self.function(name, CallStyle::Method, &[&[target], arguments].concat()),
        };
        match (kind, variable_count) {
            (LoopKind::SortBy, _) => self.summary.macros.push("sortBy"),
            (_, 2) => self.summary.macros.push(functions::TWO_VARIABLE_MACROS),
            _ => {}
        }
        let (variables, parts) = arguments.split_at(variable_count);
        let names: Option<Vec<_>> = variables.iter().map(|node| plain_name(node)).collect();
        match (names, parts) {
            (Some(names), [body]) => self.each(kind, target, &names, None, body),
            (Some(names), [filter, body]) => self.each(kind, target, &names, Some(filter), body),
            _ => self.function(name, CallStyle::Method, &[]),
        }
    }

    /// A call of an unknown function is kept, and fails when it is evaluated.
    fn function(&mut self, name: &str, style: CallStyle, arguments: &[&IdedExpr]) -> Compiled {
        let function = Function::find(name, style);
        self.summary.functions.push(function.clone());
        let arguments = arguments.iter().map(|argument| self.term(argument));
        let arguments = arguments.collect::<Compiled<Vec<_>>>()?;
        if let ("matches" | "find" | "findAll", [_, Term::String(regex), ..]) =
            (name, &arguments[..])
        {
            self.summary.regex_literals.push(regex.clone());
        }
        Ok(Term::Call(function, arguments))
    }

    /// Recognises a standard macro by the step that the parser wrote for its accumulator.
    fn standard_macro(&mut self, comprehension: &ComprehensionExpr) -> Compiled {
        let step = &comprehension.loop_step;
        let (kind, filter, body) = match as_call(step) {
            (operators::LOGICAL_AND, [_, body]) => (LoopKind::All, None, body),
            (operators::LOGICAL_OR, [_, body]) => (LoopKind::Exists, None, body),
            (operators::CONDITIONAL, [condition, then, _]) => match appended_item(then) {
                Some(body) => (LoopKind::ToList, Some(condition), body),
                None => (LoopKind::ExistsOne, None, condition),
            },
            _ => (LoopKind::ToList, None, appended_item(step).unwrap_or(step)),
        };
        let variables = [comprehension.iter_var.as_str()];
        self.each(kind, &comprehension.iter_range, &variables, filter, body)
    }

    fn each(
        &mut self,
        kind: LoopKind,
        range: &IdedExpr,
        variables: &[&str],
        filter: Option<&IdedExpr>,
        body: &IdedExpr,
    ) -> Compiled {
        let range = self.term(range)?;
        let outer = self.loop_variables.len();
        self.loop_variables
            .extend(variables.iter().map(|&name| name.to_owned()));
        let filter = filter.map(|filter| self.term(filter)).transpose()?;
        let body = self.term(body)?;
        self.loop_variables.truncate(outer);
        Ok(Term::Loop(Box::new(Loop {
            kind,
            range,
            has_two_variables: variables.len() == 2,
            filter,
            body,
        })))
    }
}

fn constant(literal: &LiteralValue) -> Term {
    Term::Constant(match literal {
        LiteralValue::String(text) => return Term::String(text.inner().to_owned()),
        LiteralValue::Bytes(bytes) => return Term::Bytes(bytes.inner().to_vec()),
        LiteralValue::Boolean(boolean) => CelValue::Bool(*boolean.inner()),
        LiteralValue::Double(double) => CelValue::Double(*double.inner()),
        LiteralValue::Int(integer) => CelValue::Int(*integer.inner()),
        LiteralValue::UInt(integer) => CelValue::UInt(*integer.inner()),
        LiteralValue::Null => CelValue::Null,
    })
}

fn plain_name(node: &IdedExpr) -> Option<&str> {
    match &node.expr {
        Expr::Ident(name) => Some(name),
        _ => None,
    }
}

/// The function and arguments of a call. Both are empty for any other node.
fn as_call(node: &IdedExpr) -> (&str, &[IdedExpr]) {
    match &node.expr {
        Expr::Call(call) => (&call.func_name, &call.args),
        _ => ("", &[]),
    }
}

/// The `item` of `accumulator + [item]`.
fn appended_item(node: &IdedExpr) -> Option<&IdedExpr> {
    match &as_call(node).1.get(1)?.expr {
        Expr::List(list) => list.elements.first(),
        _ => None,
    }
}
