//! Computes the value of a [`Term`]. `loops.rs` adds the macros, such as `all` and `map`.

use super::cost::{LIST_UNITS, MAP_UNITS, Meter};
use super::error::{CelResult, Failure, FailureKind, known};
use super::functions::Function;
use super::operators::{self, Operator};
use super::term::{Element, Term};
use super::value::CelValue::{self, Bool, Optional, Str};

/// One of the `variables` of an admission policy. It is evaluated once, when it is first used.
pub struct PolicyVariable<'a> {
    pub name: &'a str,
    pub term: &'a Term,
    /// The levels of `term`.
    pub depth: usize,
    pub outcome: Option<CelResult<'a>>,
}

pub struct Evaluator<'a> {
    pub variables: &'a [(&'a str, CelValue<'a>)],
    pub policy_variables: Vec<PolicyVariable<'a>>,
    /// The values of the variables of the enclosing loops.
    pub loop_values: Vec<CelValue<'a>>,
    pub meter: Meter<'a>,
}

/// Runs a recursive walk over a term of `depth` levels, on a larger stack if need be.
pub fn with_enough_stack<T>(depth: usize, walk: impl FnOnce() -> T) -> T {
    // This is enough for an unoptimised build, and for compiling a regex at the last level.
    let stack = (depth << 14) + (256 << 10);
    stacker::maybe_grow(stack, 2 * stack, walk)
}

impl<'a> Evaluator<'a> {
    pub fn evaluate(&mut self, term: &'a Term) -> CelResult<'a> {
        match term {
            Term::Constant(value) => Ok(*value),
            Term::String(text) => Ok(Str(text)),
            Term::Bytes(bytes) => Ok(CelValue::Bytes(bytes)),
            Term::Variable(name) => self.variable(name),
            Term::LoopVariable(index) => {
                self.meter.count(1);
                known(self.loop_values[*index])
            }
            Term::PolicyVariable(name) => self.policy_variable(name),
            Term::Field(operand, name) => {
                let operand = self.evaluate(operand)?;
                // The commonest step of all deserves a short way.
                if let CelValue::Map(map) = operand {
                    self.meter.count(1);
                    return known(map.field(name).ok_or(Failure::NoSuchField(name))?);
                }
                self.select(operand, Str(name))
            }
            Term::Has(operand, name) => Ok(Bool(match self.evaluate(operand)? {
                CelValue::Map(map) | Optional(Some(&CelValue::Map(map))) => {
                    map.field(name).is_some()
                }
                _ => false,
            })),
            Term::Index(pair) => {
                let (container, key) = (self.evaluate(&pair[0])?, self.evaluate(&pair[1])?);
                self.select(container, key)
            }
            Term::OptionalIndex(pair) => {
                let (container, key) = (self.evaluate(&pair[0])?, self.evaluate(&pair[1])?);
                self.select_optional(container, key)
            }
            Term::List { items, is_constant } => self.list(items, *is_constant),
            Term::Map {
                entries,
                is_constant,
            } => self.map(entries, *is_constant),
            Term::Not(operand) => {
                self.meter.count(1);
                Ok(Bool(!self.condition(operand)?))
            }
            Term::And(pair) => self.first_that_is(false, pair),
            Term::Or(pair) => self.first_that_is(true, pair),
            Term::Conditional(parts) => {
                let chosen = if self.condition(&parts[0])? { 1 } else { 2 };
                self.evaluate(&parts[chosen])
            }
            Term::OrOptional(pair) => match self.evaluate(&pair[0])? {
                Optional(None) => self.evaluate(&pair[1]),
                present @ Optional(_) => Ok(present),
                other => Err(self.meter.no_overload("or", &[other])),
            },
            Term::OrValue(pair) => match self.evaluate(&pair[0])? {
                Optional(None) => self.evaluate(&pair[1]),
                Optional(Some(value)) => known(*value),
                other => Err(self.meter.no_overload("orValue", &[other])),
            },
            Term::Binary(operator, pair) => self.binary(*operator, pair),
            Term::Call(function, arguments) => self.call(function, arguments),
            Term::Loop(each) => self.run_loop(each),
        }
    }

    /// Evaluates a term that must be true or false.
    pub fn condition(&mut self, term: &'a Term) -> CelResult<'a, bool> {
        match self.evaluate(term)? {
            Bool(answer) => Ok(answer),
            other => {
                let why = format!("a condition is of type {}", other.type_name());
                self.meter.charge_bytes(why.len())?;
                let why = self.meter.arena.alloc_str(&why);
                Err(Failure::Other(FailureKind::WrongType, why))
            }
        }
    }

    fn variable(&mut self, name: &'a str) -> CelResult<'a> {
        self.meter.count(1);
        match self.variables.iter().find(|(own, _)| *own == name) {
            Some(&(_, value)) => known(value),
            None => Err(NO_SUCH_VARIABLE),
        }
    }

    fn policy_variable(&mut self, name: &str) -> CelResult<'a> {
        self.meter.count(2);
        let mut variables = self.policy_variables.iter();
        let index = variables
            .position(|variable| variable.name == name)
            .ok_or(NO_SUCH_VARIABLE)?;
        let variable = &mut self.policy_variables[index];
        if let Some(outcome) = variable.outcome {
            return outcome;
        }
        // This is the outcome for a variable that uses itself.
        variable.outcome = Some(Err(NO_SUCH_VARIABLE));
        let (term, depth) = (variable.term, variable.depth);

        let outer_loops = std::mem::take(&mut self.loop_values);
        let units_before = self.meter.start_variable();
        let outcome = with_enough_stack(depth, || self.evaluate(term));
        let outcome = self.meter.finish_variable(units_before).and(outcome);
        self.loop_values = outer_loops;
        self.policy_variables[index].outcome = Some(outcome);
        outcome
    }

    /// `container[key]` or `container.key`. After a `?`, the rest of a chain is optional too.
    fn select(&mut self, container: CelValue<'a>, key: CelValue<'a>) -> CelResult<'a> {
        if let Optional(_) = container {
            return self.select_optional(container, key);
        }
        self.meter.count(1);
        match self.look_up(container, key)? {
            Some(value) => known(value),
            None => Err(operators::not_found(container, key, &mut self.meter)),
        }
    }

    fn select_optional(&mut self, container: CelValue<'a>, key: CelValue<'a>) -> CelResult<'a> {
        let found = match container {
            Optional(None) => None,
            Optional(Some(inner)) => self.look_up(known(*inner)?, key)?,
            _ => self.look_up(container, key)?,
        };
        self.meter.count(usize::from(found.is_some()));
        Ok(self.meter.optional(found))
    }

    fn look_up(
        &mut self,
        container: CelValue<'a>,
        key: CelValue<'a>,
    ) -> CelResult<'a, Option<CelValue<'a>>> {
        self.meter.charge_bytes(key.size_for_cost())?;
        operators::look_up(container, key)
            .map_err(|_| self.meter.no_overload("[]", &[container, key]))
    }

    /// Returns `None` for an optional element without a value.
    fn element(&mut self, element: &'a Element) -> CelResult<'a, Option<CelValue<'a>>> {
        Ok(match self.evaluate(&element.term)? {
            Optional(inner) if element.is_optional => inner.copied(),
            value => Some(value),
        })
    }

    fn list(&mut self, elements: &'a [Element], is_constant: bool) -> CelResult<'a> {
        self.meter.count(if is_constant { 0 } else { LIST_UNITS });
        self.meter.charge_values(elements.len())?;
        let mut items =
            bumpalo::collections::Vec::with_capacity_in(elements.len(), self.meter.arena);
        for element in elements {
            if let Some(item) = self.element(element)? {
                items.push(item);
            }
        }
        Ok(CelValue::List(items.into_bump_slice()))
    }

    fn map(&mut self, elements: &'a [(Term, Element)], is_constant: bool) -> CelResult<'a> {
        self.meter.count(if is_constant { 0 } else { MAP_UNITS });
        let mut entries = Vec::with_capacity(elements.len());
        for (key, element) in elements {
            let key = self.evaluate(key)?;
            entries.extend(self.element(element)?.map(|value| (key, value)));
        }
        let count = entries.len();
        let map = self.meter.map(entries)?;
        // The API server keeps one of the values. In a config, that would lose the other silently.
        if map.size_for_cost() < count {
            return Err(Failure::Other(
                FailureKind::Unsupported,
                "a map has a repeated key",
            ));
        }
        Ok(map)
    }

    /// `||` if `decisive` is true, and `&&` if it is false. An operand with that value decides the
    /// result, even if the other operand fails.
    fn first_that_is(&mut self, decisive: bool, operands: &'a [Term; 2]) -> CelResult<'a> {
        let mut failure = None;
        for operand in operands {
            match self.condition(operand) {
                Ok(answer) if answer == decisive => return Ok(Bool(decisive)),
                Ok(_) => {}
                Err(new) => failure = Some(failure_to_keep(failure, new)?),
            }
        }
        failure.map_or(Ok(Bool(!decisive)), Err)
    }

    fn binary(&mut self, operator: Operator, [left, right]: &'a [Term; 2]) -> CelResult<'a> {
        let operands = [self.evaluate(left)?, self.evaluate(right)?];
        if operator == Operator::In && !right.is_constant() {
            self.meter.count(1);
        }
        match operator.apply(operands[0], operands[1], &mut self.meter) {
            Err(Failure::NoOverload) => Err(self.meter.no_overload(operator.symbol(), &operands)),
            outcome => outcome,
        }
    }

    fn call(&mut self, function: &'a Function, terms: &'a [Term]) -> CelResult<'a> {
        // Most calls have one or two arguments, which then need no allocation.
        match terms {
            [only] => {
                let arguments = [self.evaluate(only)?.ordered()];
                function.call(&arguments, &mut self.meter)
            }
            [first, second] => {
                let arguments = [self.evaluate(first)?, self.evaluate(second)?];
                function.call(&arguments.map(CelValue::ordered), &mut self.meter)
            }
            _ => {
                let arguments = terms.iter().map(|term| Ok(self.evaluate(term)?.ordered()));
                let arguments = arguments.collect::<CelResult<'a, Vec<_>>>()?;
                function.call(&arguments, &mut self.meter)
            }
        }
    }
}

const NO_SUCH_VARIABLE: Failure<'_> =
    Failure::Other(FailureKind::Unsupported, "a variable is not defined");

/// Of two failures in one `&&`, `||`, `all` or `exists`, the one to report if no operand decides.
/// A failure that a cluster might not have wins, as that operand might decide there. Going over the
/// cost limit ends the evaluation at once.
pub fn failure_to_keep<'a>(
    earlier: Option<Failure<'a>>,
    new: Failure<'a>,
) -> CelResult<'a, Failure<'a>> {
    match (earlier, new) {
        (_, Failure::TooCostly(_)) => Err(new),
        (Some(earlier), _) if earlier.is_uncertain() || !new.is_uncertain() => Ok(earlier),
        _ => Ok(new),
    }
}
