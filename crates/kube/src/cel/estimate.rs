//! Estimates the worst-case cost of a CRD's CEL rule, from the `maxItems`, `maxLength` and similar
//! limits in its schema. The API server refuses a CRD whose rules it estimates too high, and
//! `validation/custom/rule_costs.rs` uses this module to predict that.
//!
//! The cost of each operation is the API server's, but a value whose size we do not know counts as
//! empty. The result is therefore a lower bound: a rule that is too costly here is too costly on
//! the API server.

use krm_yaml::Value;

use super::cost::LIST_UNITS;
use super::field_names::property_name;
use super::functions::CallStyle;
use super::operators::Operator;
use super::term::{Loop, LoopKind, Term};
use crate::schema_sizes::max_size;

/// A lower bound of the API server's estimate for one evaluation of `term`. `variables` names the
/// variables that `schema` describes, such as `self` and `oldSelf`.
pub fn lower_bound(term: &Term, variables: &[&str], schema: Value<'_>) -> u64 {
    let mut estimator = Estimator {
        variables,
        schema,
        loop_variables: Vec::new(),
    };
    estimator.visit(term).cost
}

/// The type of a value, as far as it affects the cost of operations on it.
#[derive(Clone, Copy, PartialEq)]
enum SizedKind {
    String,
    List,
    Other,
}

/// The cost of a subexpression, and what is known about its value.
#[derive(Clone, Copy)]
struct Estimate<'s> {
    cost: u64,
    kind: SizedKind,
    /// The most bytes, items or entries that its value can have.
    size: u64,
    /// The value's OpenAPI schema. It is missing unless the value is a part of the resource.
    schema: Value<'s>,
}

impl<'s> Estimate<'s> {
    /// The estimate for a value that the expression computes, and that therefore has no schema.
    fn computed(cost: u64, kind: SizedKind, size: u64) -> Self {
        Self {
            cost,
            kind,
            size,
            schema: Value::MISSING,
        }
    }

    /// The estimate for a value of unknown type and size.
    fn of_cost(cost: u64) -> Self {
        Self::computed(cost, SizedKind::Other, 0)
    }

    /// The estimate for a part of the resource, whose type and maximum size come from its schema.
    fn from_schema(schema: Value<'s>) -> Self {
        let kind = match (
            schema.get("type").raw_text(),
            schema.get("format").raw_text(),
        ) {
            (_, "duration" | "date" | "date-time") => SizedKind::Other,
            ("string", _) => SizedKind::String,
            ("array", _) => SizedKind::List,
            _ => SizedKind::Other,
        };
        Self {
            cost: 0,
            kind,
            size: max_size(schema),
            schema,
        }
    }

    fn plus(self, cost: u64) -> Self {
        Self {
            cost: self.cost.saturating_add(cost),
            ..self
        }
    }

    /// The estimate for one item of this list. For a map it has size 0, as the API server assumes
    /// no size for a map's keys.
    fn item(self) -> Self {
        Self::from_schema(self.schema.get("items"))
    }
}

/// The cost of reading a string of `size` bytes: one unit for every ten.
fn read_cost(size: u64) -> u64 {
    size.div_ceil(10)
}

fn total_cost(parts: &[Estimate<'_>]) -> u64 {
    parts
        .iter()
        .map(|part| part.cost)
        .fold(0, u64::saturating_add)
}

fn boolean<'s>(cost: u64) -> Estimate<'s> {
    Estimate::computed(cost, SizedKind::Other, 1)
}

/// Walks the tree of an expression, adding up costs.
struct Estimator<'t, 's> {
    /// The variables that `schema` describes.
    variables: &'t [&'t str],
    schema: Value<'s>,
    /// The variables of the enclosing loops.
    loop_variables: Vec<Estimate<'s>>,
}

impl<'s> Estimator<'_, 's> {
    fn visit(&mut self, term: &Term) -> Estimate<'s> {
        if let Term::Loop(each) = term {
            return self.visit_loop(each);
        }
        let operands = term.operands().into_iter();
        let operands: Vec<_> = operands.map(|operand| self.visit(operand)).collect();
        let own = match (term, &operands[..]) {
            (Term::Variable(name), _) if self.variables.contains(&name.as_str()) => {
                Estimate::from_schema(self.schema).plus(1)
            }
            (Term::LoopVariable(index), _) => self.loop_variables[*index].plus(1),
            (Term::Field(_, name), [operand]) if operand.schema.is_map() => {
                // The API server knows no size for `map.key`, although it does for `map['key']`.
                let properties = operand.schema.get("properties");
                Estimate::from_schema(properties.get(&property_name(name))).plus(1)
            }
            (Term::Index(_), [list, _]) if list.kind == SizedKind::List => list.item().plus(1),
            (Term::Index(_), [map, _]) => {
                Estimate::from_schema(map.schema.get("additionalProperties")).plus(1)
            }
            (Term::List { .. }, items) => {
                Estimate::computed(LIST_UNITS as u64, SizedKind::List, items.len() as u64)
            }
            (Term::String(text), _) => {
                Estimate::computed(0, SizedKind::String, text.chars().count() as u64)
            }
            (Term::Constant(_) | Term::Bytes(_) | Term::And(_) | Term::Or(_), _) => boolean(0),
            (Term::Not(_), _) => boolean(1),
            (Term::Conditional(_), [condition, then, otherwise]) => {
                let cost = then.cost.max(otherwise.cost);
                return Estimate::computed(cost, then.kind, then.size.max(otherwise.size))
                    .plus(condition.cost);
            }
            (Term::Binary(operator, _), [left, right]) => estimate_operator(*operator, left, right),
            // The API server charges for the search in `text.matches(regex)`, but not in
            // `matches(text, regex)`.
            (Term::Call(function, _), _)
                if function.name != "matches" || function.style == CallStyle::Method =>
            {
                estimate_call(&function.name, &operands)
            }
            _ => Estimate::of_cost(0),
        };
        own.plus(total_cost(&operands))
    }

    /// Estimates a macro such as `all` or `map`: its body runs once for each possible item.
    fn visit_loop(&mut self, each: &Loop) -> Estimate<'s> {
        let range = self.visit(&each.range);
        let outer = self.loop_variables.len();
        if each.has_two_variables {
            self.loop_variables.push(Estimate::of_cost(0));
        }
        self.loop_variables.push(range.item());
        let parts = each.filter.iter().chain([&each.body]);
        let parts: Vec<_> = parts.map(|part| self.visit(part)).collect();
        self.loop_variables.truncate(outer);

        let turn = total_cost(&parts).saturating_add(each.kind.units_for_turn() as u64);
        let cost = range.size.saturating_mul(turn);
        let own = match each.kind {
            LoopKind::OptMap | LoopKind::OptFlatMap => return Estimate::of_cost(range.cost),
            // The list can grow as long as the input.
            LoopKind::ToList | LoopKind::SortBy => {
                Estimate::computed(cost, SizedKind::List, range.size).plus(LIST_UNITS as u64)
            }
            _ => boolean(cost),
        };
        own.plus(range.cost).plus(1)
    }
}

/// Estimates an operator, without the cost of evaluating its operands.
fn estimate_operator<'s>(
    operator: Operator,
    left: &Estimate<'s>,
    right: &Estimate<'s>,
) -> Estimate<'s> {
    use Operator::{Add, Equal, Greater, GreaterOrEqual, In, Less, LessOrEqual, NotEqual};
    let sum = left.size.saturating_add(right.size);
    match (operator, left.kind) {
        (Equal | NotEqual, _)
        | (Less | LessOrEqual | Greater | GreaterOrEqual, SizedKind::String) => {
            boolean(read_cost(left.size.min(right.size)))
        }
        (In, _) if right.kind == SizedKind::List => boolean(right.size),
        (In | Less | LessOrEqual | Greater | GreaterOrEqual, _) => boolean(1),
        (Add, SizedKind::List) => Estimate::computed(1, SizedKind::List, sum),
        (Add, SizedKind::String) => Estimate::computed(read_cost(sum), SizedKind::String, sum),
        _ => Estimate::of_cost(0),
    }
}

/// Estimates a call, without the cost of evaluating its operands. For a method, the receiver is the
/// first operand.
fn estimate_call<'s>(function: &str, operands: &[Estimate<'s>]) -> Estimate<'s> {
    let search_cost = |text: &Estimate<'_>, regex: &Estimate<'_>| {
        read_cost(text.size.saturating_add(1)).saturating_mul(regex.size.div_ceil(4))
    };
    match (function, operands) {
        ("matches", [text, regex]) => boolean(search_cost(text, regex)),
        ("find", [text, regex]) => {
            Estimate::computed(search_cost(text, regex), SizedKind::String, text.size)
        }
        ("findAll", [text, regex, ..]) => {
            Estimate::computed(search_cost(text, regex), SizedKind::List, text.size)
        }
        ("contains", [text, part]) => {
            boolean(read_cost(text.size).saturating_mul(read_cost(part.size)))
        }
        ("sets.contains" | "sets.intersects", [left, right]) => {
            boolean(left.size.saturating_mul(right.size))
        }
        ("sets.equivalent", [left, right]) => {
            boolean(left.size.saturating_mul(right.size).saturating_mul(2))
        }
        ("startsWith" | "endsWith", [_, part]) => boolean(read_cost(part.size)),
        ("size", _) => boolean(1),
        _ => estimate_library_call(function, operands),
    }
}

/// Like [`estimate_call`], for the functions that transform or parse a string or a list.
fn estimate_library_call<'s>(function: &str, operands: &[Estimate<'s>]) -> Estimate<'s> {
    match (function, operands) {
        ("lowerAscii" | "upperAscii" | "trim" | "substring", [text, ..]) => {
            Estimate::computed(read_cost(text.size), SizedKind::String, text.size)
        }
        ("replace", [text, ..]) => {
            Estimate::computed(text.size.div_ceil(5), SizedKind::String, text.size)
        }
        ("split", [text, _]) => {
            Estimate::computed(text.size.div_ceil(5), SizedKind::List, text.size)
        }
        ("split", [text, _, _]) => Estimate::computed(text.size.div_ceil(5), SizedKind::List, 0),
        ("join", [list, ..]) => {
            let size = list.size.saturating_mul(list.item().size);
            Estimate::computed(read_cost(size), SizedKind::String, size)
        }
        ("isSorted" | "sum" | "min" | "max" | "indexOf" | "lastIndexOf", [list, ..]) => {
            let item = list.item();
            Estimate::of_cost(match (list.kind, item.kind) {
                (SizedKind::List, SizedKind::String) => {
                    list.size.saturating_mul(read_cost(item.size) + 1)
                }
                (SizedKind::List, _) => list.size,
                _ => read_cost(list.size),
            })
        }
        ("url" | "ip" | "isIP" | "cidr" | "isCIDR" | "quantity" | "isQuantity", [text]) => {
            Estimate::of_cost(read_cost(text.size))
        }
        ("validate", [_, text]) => Estimate::of_cost(read_cost(text.size).saturating_mul(32)),
        // The API server usually charges 1, but a few functions are free on an empty value, so only
        // 0 is a safe lower bound.
        _ => Estimate::of_cost(0),
    }
}
