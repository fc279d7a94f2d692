//! Estimates what a CRD's rule may cost at worst, from the limits in its schema. The API server
//! refuses a CRD whose rules it estimates too high.
//!
//! The prices are the server's, but the result is a lower bound of its estimate: where the size of a
//! value is not known here, it counts as zero. So a rule that is too costly here is so on the server.

use cel::common::ast::{CallExpr, ComprehensionExpr, Expr, IdedExpr, LiteralValue, operators};
use krm_yaml::Value;

use super::cost::{CHARGE_LOOP, CHARGE_PAIRS, CHARGE_SIZE};
use super::field_names::property_name;
use super::strings::FORMAT_DOUBLE;
use crate::schema_sizes::max_size;

/// `variables` are those that `schema` describes.
pub fn least_estimate(tree: &IdedExpr, variables: &[&str], schema: Value<'_>) -> u64 {
    let declared = Estimate::declared(schema);
    let mut estimator = Estimator {
        variables: variables.iter().map(|name| (*name, declared)).collect(),
    };
    estimator.visit(tree).cost
}

#[derive(Clone, Copy, PartialEq)]
enum SizedKind {
    String,
    List,
    Other,
}

/// What is known of a part of an expression.
#[derive(Clone, Copy)]
struct Estimate<'s> {
    cost: u64,
    kind: SizedKind,
    /// The most bytes, items or entries that its value can have.
    size: u64,
    /// Missing, unless the value is a part of the resource.
    schema: Value<'s>,
}

impl<'s> Estimate<'s> {
    fn computed(cost: u64, kind: SizedKind, size: u64) -> Self {
        Self {
            cost,
            kind,
            size,
            schema: Value::MISSING,
        }
    }

    fn of_cost(cost: u64) -> Self {
        Self::computed(cost, SizedKind::Other, 0)
    }

    fn declared(schema: Value<'s>) -> Self {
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

    /// An item of a list. The keys of a map have no size to the server.
    fn item(self) -> Self {
        Self::declared(self.schema.get("items"))
    }
}

/// Reading a string costs one unit for ten bytes.
fn reading(size: u64) -> u64 {
    size.div_ceil(10)
}

fn total_cost(parts: &[Estimate<'_>]) -> u64 {
    parts
        .iter()
        .map(|part| part.cost)
        .fold(0, u64::saturating_add)
}

struct Estimator<'t, 's> {
    /// Those in scope, the innermost last.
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
                // The server finds no size for `map.key`, unlike for `map['key']`.
                let property = operand
                    .schema
                    .get("properties")
                    .get(&property_name(&select.field));
                Estimate::declared(property).plus(operand.cost).plus(1)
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

    fn visit_loop(&mut self, comprehension: &'t ComprehensionExpr) -> Estimate<'s> {
        let range = self.visit(&comprehension.iter_range);
        let start = self.visit(&comprehension.accu_init);
        let outer = self.variables.len();
        self.variables
            .push((&comprehension.accu_var, Estimate { cost: 0, ..start }));
        let result = self.visit(&comprehension.result);
        self.variables.push((&comprehension.iter_var, range.item()));
        let turn =
            [&comprehension.loop_cond, &comprehension.loop_step].map(|part| self.visit(part));
        self.variables.truncate(outer);

        let cost = range.size.saturating_mul(total_cost(&turn));
        // `map` and `filter` start with a list.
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
            // `prepare.rs` has put these in.
            (CHARGE_SIZE | CHARGE_LOOP | CHARGE_PAIRS | FORMAT_DOUBLE, [inner]) => *inner,
            (operators::CONDITIONAL, [condition, then, otherwise]) => {
                let cost = then.cost.max(otherwise.cost);
                Estimate::computed(cost, then.kind, then.size.max(otherwise.size))
                    .plus(condition.cost)
            }
            // The function is cheap, though the method is not.
            ("matches", _) if call.target.is_none() => Estimate::of_cost(total_cost(&operands)),
            (function, _) => price(function, &operands).plus(total_cost(&operands)),
        }
    }
}

/// The result of a call, with the cost of the call alone. A method's target is the first operand.
fn price<'s>(function: &str, operands: &[Estimate<'s>]) -> Estimate<'s> {
    use operators::{
        ADD, EQUALS, GREATER, GREATER_EQUALS, IN, INDEX, LESS, LESS_EQUALS, NOT_EQUALS,
    };
    let boolean = |cost| Estimate::computed(cost, SizedKind::Other, 1);
    let searching = |text: &Estimate<'_>, regex: &Estimate<'_>| {
        reading(text.size.saturating_add(1)).saturating_mul(regex.size.div_ceil(4))
    };
    match (function, operands) {
        (operators::LOGICAL_AND | operators::LOGICAL_OR, _) => boolean(0),
        (EQUALS | NOT_EQUALS, [left, right]) => boolean(reading(left.size.min(right.size))),
        (LESS | LESS_EQUALS | GREATER | GREATER_EQUALS, [left, right]) => match left.kind {
            SizedKind::String => boolean(reading(left.size.min(right.size))),
            _ => boolean(1),
        },
        (IN, [_, list]) if list.kind == SizedKind::List => boolean(list.size),
        (INDEX, [list, _]) if list.kind == SizedKind::List => list.item().plus(1),
        (INDEX, [map, _]) => Estimate::declared(map.schema.get("additionalProperties")).plus(1),
        (ADD, [left, right]) if left.kind != SizedKind::Other => {
            let size = left.size.saturating_add(right.size);
            let cost = if left.kind == SizedKind::List {
                1
            } else {
                reading(size)
            };
            Estimate::computed(cost, left.kind, size)
        }
        ("matches", [text, regex]) => boolean(searching(text, regex)),
        ("find", [text, regex]) => {
            Estimate::computed(searching(text, regex), SizedKind::String, text.size)
        }
        ("findAll", [text, regex, ..]) => {
            Estimate::computed(searching(text, regex), SizedKind::List, text.size)
        }
        ("contains", [text, part]) => {
            boolean(reading(text.size).saturating_mul(reading(part.size)))
        }
        // The first operand of these is the name `sets`.
        ("contains" | "intersects", [_, left, right]) => {
            boolean(left.size.saturating_mul(right.size))
        }
        ("equivalent", [_, left, right]) => {
            boolean(left.size.saturating_mul(right.size).saturating_mul(2))
        }
        ("startsWith" | "endsWith", [_, part]) => boolean(reading(part.size)),
        ("lowerAscii" | "upperAscii" | "trim" | "substring", [text, ..]) => {
            Estimate::computed(reading(text.size), SizedKind::String, text.size)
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
            Estimate::computed(reading(size), SizedKind::String, size)
        }
        ("isSorted" | "sum" | "min" | "max" | "indexOf" | "lastIndexOf", [list, ..]) => {
            let item = list.item();
            Estimate::of_cost(match (list.kind, item.kind) {
                (SizedKind::List, SizedKind::String) => {
                    list.size.saturating_mul(reading(item.size) + 1)
                }
                (SizedKind::List, _) => list.size,
                _ => reading(list.size),
            })
        }
        ("url" | "ip" | "isIP" | "cidr" | "isCIDR" | "quantity" | "isQuantity", [text]) => {
            Estimate::of_cost(reading(text.size))
        }
        ("validate", [_, text]) => Estimate::of_cost(reading(text.size).saturating_mul(32)),
        ("size" | operators::NOT_STRICTLY_FALSE | operators::LOGICAL_NOT | IN, _) => boolean(1),
        // The server's usual price is 1, but a few functions are free on a value of no size.
        _ => Estimate::of_cost(0),
    }
}
