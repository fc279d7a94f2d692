//! Estimates the worst-case cost of a CRD's CEL rule, from the `maxItems`, `maxLength` and similar
//! limits in its schema. The API server refuses a CRD whose rules it estimates too high, and
//! `validation/custom/rule_costs.rs` uses this module to predict that.
//!
//! The cost of each operation is the API server's, but a value whose size we do not know counts as
//! empty. The result is therefore a lower bound: a rule that is too costly here is too costly on
//! the API server.

use cel::common::ast::{CallExpr, ComprehensionExpr, Expr, IdedExpr, LiteralValue, operators};
use krm_yaml::Value;

use super::cost::{CHARGE_LOOP, CHARGE_PAIRS, CHARGE_SIZE};
use super::field_names::property_name;
use super::strings::FORMAT_DOUBLE;
use crate::schema_sizes::max_size;

/// A lower bound of the API server's estimate for one evaluation of `tree`. `variables` names the
/// variables that `schema` describes, such as `self` and `oldSelf`.
pub fn lower_bound(tree: &IdedExpr, variables: &[&str], schema: Value<'_>) -> u64 {
    let variable = Estimate::from_schema(schema);
    let mut estimator = Estimator {
        variables: variables.iter().map(|name| (*name, variable)).collect(),
    };
    estimator.visit(tree).cost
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

/// Walks the syntax tree of an expression, adding up costs.
struct Estimator<'t, 's> {
    /// The variables in scope, innermost last.
    variables: Vec<(&'t str, Estimate<'s>)>,
}

impl<'t, 's> Estimator<'t, 's> {
    fn visit(&mut self, node: &'t IdedExpr) -> Estimate<'s> {
        const LIST_LITERAL_COST: u64 = 10;
        match &node.expr {
            Expr::Ident(name) => {
                let variable = self.variables.iter().rfind(|(known, _)| known == name);
                variable.map_or(Estimate::of_cost(0), |(_, value)| value.plus(1))
            }
            Expr::Select(select) => {
                let operand = self.visit(&select.operand);
                if select.test || !operand.schema.is_map() {
                    return Estimate::of_cost(operand.cost);
                }
                // The API server knows no size for `map.key`, although it does for `map['key']`.
                let property = operand
                    .schema
                    .get("properties")
                    .get(&property_name(&select.field));
                Estimate::from_schema(property).plus(operand.cost).plus(1)
            }
            Expr::Call(call) => self.visit_call(call),
            Expr::Comprehension(comprehension) => self.visit_loop(comprehension),
            Expr::List(list) => {
                let items: Vec<_> = list.elements.iter().map(|item| self.visit(item)).collect();
                Estimate::computed(LIST_LITERAL_COST, SizedKind::List, items.len() as u64)
                    .plus(total_cost(&items))
            }
            Expr::Literal(LiteralValue::String(text)) => {
                Estimate::computed(0, SizedKind::String, text.inner().chars().count() as u64)
            }
            Expr::Literal(_) => Estimate::computed(0, SizedKind::Other, 1),
            Expr::Map(_) | Expr::Struct(_) | Expr::Unspecified => Estimate::of_cost(0),
        }
    }

    /// Estimates a macro such as `all` or `map`: its body runs once for each possible item.
    fn visit_loop(&mut self, comprehension: &'t ComprehensionExpr) -> Estimate<'s> {
        let range = self.visit(&comprehension.iter_range);
        let start = self.visit(&comprehension.accu_init);
        let outer = self.variables.len();
        self.variables
            .push((&comprehension.accu_var, Estimate { cost: 0, ..start }));
        let result = self.visit(&comprehension.result);
        self.variables.push((&comprehension.iter_var, range.item()));
        let iteration =
            [&comprehension.loop_cond, &comprehension.loop_step].map(|part| self.visit(part));
        self.variables.truncate(outer);

        let cost = range.size.saturating_mul(total_cost(&iteration));
        // `map` and `filter` accumulate a list, which can grow as long as their input.
        let size = if start.kind == SizedKind::List {
            range.size
        } else {
            1
        };
        Estimate::computed(cost, start.kind, size).plus(total_cost(&[range, start, result]))
    }

    fn visit_call(&mut self, call: &'t CallExpr) -> Estimate<'s> {
        let operands = call.target.as_deref().into_iter().chain(&call.args);
        let operands: Vec<_> = operands.map(|operand| self.visit(operand)).collect();
        match (call.func_name.as_str(), &operands[..]) {
            // `prepare.rs` inserted these calls, so the API server does not count them.
            (CHARGE_SIZE | CHARGE_LOOP | CHARGE_PAIRS | FORMAT_DOUBLE, [inner]) => *inner,
            (operators::CONDITIONAL, [condition, then, otherwise]) => {
                let cost = then.cost.max(otherwise.cost);
                Estimate::computed(cost, then.kind, then.size.max(otherwise.size))
                    .plus(condition.cost)
            }
            // The API server charges for the search in `text.matches(regex)`, but not in
            // `matches(text, regex)`.
            ("matches", _) if call.target.is_none() => Estimate::of_cost(total_cost(&operands)),
            (function, _) => estimate_call(function, &operands).plus(total_cost(&operands)),
        }
    }
}

/// Estimates a call, without the cost of evaluating its operands. For a method, the receiver is the
/// first operand.
fn estimate_call<'s>(function: &str, operands: &[Estimate<'s>]) -> Estimate<'s> {
    use operators::{
        ADD, EQUALS, GREATER, GREATER_EQUALS, IN, INDEX, LESS, LESS_EQUALS, NOT_EQUALS,
    };
    let boolean = |cost| Estimate::computed(cost, SizedKind::Other, 1);
    let search_cost = |text: &Estimate<'_>, regex: &Estimate<'_>| {
        read_cost(text.size.saturating_add(1)).saturating_mul(regex.size.div_ceil(4))
    };
    match (function, operands) {
        (operators::LOGICAL_AND | operators::LOGICAL_OR, _) => boolean(0),
        (EQUALS | NOT_EQUALS, [left, right]) => boolean(read_cost(left.size.min(right.size))),
        (LESS | LESS_EQUALS | GREATER | GREATER_EQUALS, [left, right]) => match left.kind {
            SizedKind::String => boolean(read_cost(left.size.min(right.size))),
            _ => boolean(1),
        },
        (IN, [_, list]) if list.kind == SizedKind::List => boolean(list.size),
        (INDEX, [list, _]) if list.kind == SizedKind::List => list.item().plus(1),
        (INDEX, [map, _]) => Estimate::from_schema(map.schema.get("additionalProperties")).plus(1),
        (ADD, [left, right]) if left.kind != SizedKind::Other => {
            let size = left.size.saturating_add(right.size);
            let cost = if left.kind == SizedKind::List {
                1
            } else {
                read_cost(size)
            };
            Estimate::computed(cost, left.kind, size)
        }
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
        // In `sets.contains(a, b)` and the like, the first operand is the name `sets`.
        ("contains" | "intersects", [_, left, right]) => {
            boolean(left.size.saturating_mul(right.size))
        }
        ("equivalent", [_, left, right]) => {
            boolean(left.size.saturating_mul(right.size).saturating_mul(2))
        }
        ("startsWith" | "endsWith", [_, part]) => boolean(read_cost(part.size)),
        ("size" | operators::NOT_STRICTLY_FALSE | operators::LOGICAL_NOT | IN, _) => boolean(1),
        _ => estimate_library_call(function, operands),
    }
}

/// Like [`estimate_call`], for the functions that transform or parse a string or a list.
fn estimate_library_call<'s>(function: &str, operands: &[Estimate<'s>]) -> Estimate<'s> {
    match (function, operands) {
        ("lowerAscii" | "upperAscii" | "trim" | "substring", [text, ..]) => {
            Estimate::computed(read_cost(text.size), SizedKind::String, text.size)
        }
        ("@replace", [text, ..]) => {
            Estimate::computed(text.size.div_ceil(5), SizedKind::String, text.size)
        }
        ("split", [text, _]) => {
            Estimate::computed(text.size.div_ceil(5), SizedKind::List, text.size)
        }
        ("split", [text, _, _]) => Estimate::computed(text.size.div_ceil(5), SizedKind::List, 0),
        ("@join", [list, ..]) => {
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
