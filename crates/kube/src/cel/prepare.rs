//! Prepares a freshly parsed CEL expression for evaluation, in one pass over its syntax tree.
//! `Expression::parse` is the only caller.
//!
//! The pass collects a [`Summary`] of the variables, functions and regexes that are used. It also
//! rewrites the tree: it inserts the calls that enforce the cost limit (`a + b` becomes
//! `@chargeSize(a) + @chargeSize(b)`, see `cost.rs`), and redirects a few functions of the `cel`
//! crate to our own versions.

use std::mem::take;

use cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedExpr, LiteralValue, operators,
};

use super::collections::IN_LISTS;
use super::cost::{CHARGE_LOOP, CHARGE_PAIRS, CHARGE_SIZE};
use super::field_names::{FieldNames, reserved_word};
use super::strings::{FORMAT_DOUBLE, GROWING_METHODS};

/// The namespaces of functions, such as the `math` of `math.least(1, 2)`. The parser reads such a
/// call as a method on a variable.
const LIBRARIES: [&str; 7] = [
    "math", "strings", "lists", "optional", "sets", "ip", "format",
];

/// The operators and functions that neither copy nor search their operands, and so are not charged.
const FREE_FUNCTIONS: [&str; 12] = [
    operators::LOGICAL_AND,
    operators::LOGICAL_OR,
    operators::LOGICAL_NOT,
    operators::CONDITIONAL,
    operators::NOT_STRICTLY_FALSE,
    operators::INDEX,
    operators::OPT_INDEX,
    operators::OPT_SELECT,
    "size",
    "type",
    "hasValue",
    "dyn",
];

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
    /// The functions and methods that are called, with their namespace if any, as in `math.least`.
    pub functions: Vec<String>,
    /// The literal arguments of `matches`, `find` and `findAll`.
    pub regex_literals: Vec<String>,
    /// The depth of the syntax tree, not counting the inserted calls.
    pub depth: usize,
}

/// Rewrites `tree` in place, and returns what it uses.
pub fn prepare(tree: &mut IdedExpr, field_names: FieldNames) -> Summary {
    let mut visitor = SyntaxVisitor {
        field_names,
        loop_variables: Vec::new(),
        depth: 0,
        summary: Summary::default(),
    };
    visitor.visit(tree);
    visitor.summary
}

/// Builds a call node: a method call on `target` if there is one, or else a function call.
pub fn call(function: &str, target: Option<IdedExpr>, args: Vec<IdedExpr>) -> IdedExpr {
    let call = CallExpr {
        func_name: function.to_owned(),
        target: target.map(Box::new),
        args,
    };
    IdedExpr {
        id: 0,
        expr: Expr::Call(call),
    }
}

struct SyntaxVisitor {
    field_names: FieldNames,
    /// The variables of the loops that enclose the current node.
    loop_variables: Vec<String>,
    depth: usize,
    summary: Summary,
}

impl SyntaxVisitor {
    fn visit(&mut self, node: &mut IdedExpr) {
        self.depth += 1;
        self.summary.depth = self.summary.depth.max(self.depth);
        match &mut node.expr {
            Expr::Ident(_) | Expr::Select(_) => self.visit_selection(node),
            Expr::Call(call) => self.visit_call(call),
            Expr::Comprehension(comprehension) => self.visit_loop(comprehension),
            Expr::List(list) => {
                for element in &mut list.elements {
                    self.visit_and_charge(element, CHARGE_SIZE);
                }
            }
            Expr::Map(map) => {
                for entry in &mut map.entries {
                    if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                        self.visit_and_charge(&mut entry.key, CHARGE_SIZE);
                        self.visit_and_charge(&mut entry.value, CHARGE_SIZE);
                    }
                }
            }
            Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => {}
        }
        self.depth -= 1;
    }

    /// Visits `node`, and wraps it in a call to the function `charge`, one of those in `cost.rs`.
    fn visit_and_charge(&mut self, node: &mut IdedExpr, charge: &str) {
        self.visit(node);
        // A loop's accumulator, `@result`, must stay unwrapped. The `cel` crate appends to it in
        // place only if the loop still has the shape that the parser gave it.
        let is_free = matches!(node.expr, Expr::Literal(_)) || is_loop_result(node);
        if !is_free {
            *node = call(charge, None, vec![take(node)]);
        }
    }

    /// Records a chain of fields such as `self.spec.size`, and unescapes reserved words in it.
    fn visit_selection(&mut self, mut node: &mut IdedExpr) {
        let is_tested = matches!(&node.expr, Expr::Select(select) if select.test);
        let mut fields = Vec::new();
        while let Expr::Select(_) = node.expr {
            let Expr::Select(select) = &mut node.expr else {
                return;
            };
            if let Some(word) = self.reserved_word(&select.field) {
                select.field = word;
            }
            fields.push(select.field.clone());
            node = &mut select.operand;
        }
        fields.reverse();
        match &node.expr {
            Expr::Ident(name) if self.loop_variables.contains(name) => {}
            Expr::Ident(name) => self.summary.selections.push(FieldSelection {
                variable: name.clone(),
                fields,
                is_tested,
            }),
            _ => self.visit(node),
        }
    }

    /// Unescapes a field such as `__namespace__`, if this expression uses escaped field names.
    fn reserved_word(&self, field: &str) -> Option<String> {
        let word = reserved_word(field).filter(|_| self.field_names == FieldNames::Escaped);
        word.map(str::to_owned)
    }

    fn visit_call(&mut self, call: &mut CallExpr) {
        // `self.?__namespace__` is parsed as a call, with the field name as a string argument.
        if let (operators::OPT_SELECT, [_, field]) = (call.func_name.as_str(), &mut call.args[..])
            && let Expr::Literal(LiteralValue::String(name)) = &mut field.expr
            && let Some(word) = self.reserved_word(name.inner())
        {
            *name = word.into();
        }
        let library = match call.target.as_deref().map(|target| &target.expr) {
            Some(Expr::Ident(name))
                if LIBRARIES.contains(&name.as_str()) && !self.loop_variables.contains(name) =>
            {
                Some(name.clone())
            }
            _ => None,
        };
        let name = call.func_name.clone();
        if let Some(library) = &library {
            self.summary.functions.push(format!("{library}.{name}"));
        } else if name.starts_with(char::is_alphabetic) {
            self.summary.functions.push(name.clone());
        }
        // The regex is the first argument of `text.matches(regex)`, but the second of
        // `matches(text, regex)`.
        let regex = call.args.get(usize::from(call.target.is_none()));
        if matches!(name.as_str(), "matches" | "find" | "findAll")
            && let Some(Expr::Literal(LiteralValue::String(regex))) = regex.map(|regex| &regex.expr)
        {
            self.summary.regex_literals.push(regex.inner().to_owned());
        }
        if name == operators::IN && call.args.last().is_some_and(is_list_of_lists) {
            call.func_name = IN_LISTS.to_owned();
        }
        if GROWING_METHODS.contains(&name.as_str()) {
            call.func_name.insert(0, '@');
        }

        let is_free = FREE_FUNCTIONS.contains(&name.as_str())
            || call.args.first().is_some_and(is_loop_result);
        let target = call.target.as_deref_mut().filter(|_| library.is_none());
        for operand in target.into_iter().chain(&mut call.args) {
            if is_free {
                self.visit(operand);
            } else if name == "distinct" {
                self.visit_and_charge(operand, CHARGE_PAIRS);
            } else {
                self.visit_and_charge(operand, CHARGE_SIZE);
            }
            if name == "string" {
                *operand = self::call(FORMAT_DOUBLE, None, vec![take(operand)]);
            }
        }
    }

    fn visit_loop(&mut self, comprehension: &mut ComprehensionExpr) {
        self.visit_and_charge(&mut comprehension.iter_range, CHARGE_LOOP);
        self.visit(&mut comprehension.accu_init);
        let outer = self.loop_variables.len();
        self.loop_variables.extend([
            comprehension.accu_var.clone(),
            comprehension.iter_var.clone(),
        ]);
        self.visit(&mut comprehension.loop_cond);
        self.visit(&mut comprehension.loop_step);
        self.visit(&mut comprehension.result);
        self.loop_variables.truncate(outer);
    }
}

/// Whether `node` is the accumulator, `@result`, that the parser generates for a loop macro.
fn is_loop_result(node: &IdedExpr) -> bool {
    matches!(&node.expr, Expr::Ident(name) if name.starts_with('@'))
}

fn is_list_of_lists(node: &IdedExpr) -> bool {
    let is_list = |item: &IdedExpr| matches!(item.expr, Expr::List(_));
    matches!(&node.expr, Expr::List(list) if list.elements.iter().any(is_list))
}
