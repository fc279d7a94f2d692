//! Which parts of a variable an expression can read. CEL works on a copy, and the rest need not be
//! in it.

use cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedExpr, LiteralValue, operators,
};
use krm_yaml::Value;

use super::cost::CHARGE_LOOP;

/// What is read of one value.
#[derive(Default)]
pub struct Reads<'a> {
    /// Whether it is used as it is: compared, passed to a function or given as the result.
    is_whole: bool,
    fields: Vec<(&'a str, Self)>,
    /// What a loop over it reads of each item.
    items: Option<Box<Self>>,
}

/// From a value to a part of it.
#[derive(Clone, Copy)]
enum ReadSegment<'a> {
    Field(&'a str),
    EachItem,
}

type ReadPath<'a> = Vec<ReadSegment<'a>>;

impl<'a> Reads<'a> {
    pub const WHOLE: &'static Reads<'static> = &Reads {
        is_whole: true,
        fields: Vec::new(),
        items: None,
    };

    /// `value` is that of the variable `name`. It gives the key in `params.sizes[params.env]`.
    pub fn of(tree: &'a IdedExpr, name: &'a str, value: Value<'a>) -> Self {
        let mut pass = ReadsVisitor {
            value,
            variables: vec![(name, Some(ReadPath::new()))],
            reads: Self::default(),
        };
        pass.read_whole(tree);
        pass.reads
    }

    /// The fields that are read, if the value is a map. None if all of it may be.
    pub fn of_fields(&self) -> Option<&[(&'a str, Self)]> {
        (!self.is_whole && self.items.is_none()).then_some(&self.fields)
    }

    /// What is read of each item, if the value is a list.
    pub fn of_items(&self) -> &Self {
        match &self.items {
            Some(items) if !self.is_whole && self.fields.is_empty() => items,
            _ => Self::WHOLE,
        }
    }

    fn at(&mut self, route: &[ReadSegment<'a>]) -> &mut Self {
        route.iter().fold(self, |reads, step| match *step {
            ReadSegment::EachItem => reads.items.get_or_insert_default(),
            ReadSegment::Field(key) => {
                let known = reads.fields.iter().position(|(known, _)| *known == key);
                let index = known.unwrap_or_else(|| {
                    reads.fields.push((key, Self::default()));
                    reads.fields.len() - 1
                });
                &mut reads.fields[index].1
            }
        })
    }
}

struct ReadsVisitor<'a> {
    value: Value<'a>,
    /// Those in scope, the innermost last, each with the part of the value that it stands for.
    variables: Vec<(&'a str, Option<ReadPath<'a>>)>,
    reads: Reads<'a>,
}

impl<'a> ReadsVisitor<'a> {
    fn read_whole(&mut self, node: &'a IdedExpr) {
        let route = self.visit(node);
        self.mark_whole(route);
    }

    fn mark_whole(&mut self, route: Option<ReadPath<'a>>) {
        if let Some(route) = route {
            self.reads.at(&route).is_whole = true;
        }
    }

    /// If the node just names a part of the value, returns the route to it, and the caller decides
    /// how much of it is read.
    fn visit(&mut self, node: &'a IdedExpr) -> Option<ReadPath<'a>> {
        match &node.expr {
            Expr::Ident(name) => {
                let mut innermost_first = self.variables.iter().rev();
                return innermost_first.find(|(known, _)| known == name)?.1.clone();
            }
            Expr::Select(select) => {
                let mut route = self.visit(&select.operand)?;
                route.push(ReadSegment::Field(&select.field));
                if !select.test {
                    return Some(route);
                }
                // `has()` needs the field, but nothing in it.
                self.reads.at(&route);
            }
            Expr::Call(call) => return self.visit_call(call),
            Expr::Comprehension(comprehension) => self.visit_loop(comprehension),
            Expr::List(list) => {
                for element in &list.elements {
                    self.read_whole(element);
                }
            }
            Expr::Map(map) => self.visit_entries(map.entries.iter().map(|entry| &entry.expr)),
            Expr::Struct(value) => {
                self.visit_entries(value.entries.iter().map(|entry| &entry.expr));
            }
            Expr::Literal(_) | Expr::Unspecified => {}
        }
        None
    }

    fn visit_entries(&mut self, entries: impl Iterator<Item = &'a EntryExpr>) {
        for entry in entries {
            match entry {
                EntryExpr::MapEntry(entry) => {
                    self.read_whole(&entry.key);
                    self.read_whole(&entry.value);
                }
                EntryExpr::StructField(field) => self.read_whole(&field.value),
            }
        }
    }

    fn visit_call(&mut self, call: &'a CallExpr) -> Option<ReadPath<'a>> {
        if let (operators::INDEX, [holder, key]) = (call.func_name.as_str(), &call.args[..]) {
            let route = self.visit(holder);
            match (route, self.visit_key(key)) {
                (Some(mut route), Some(key)) => {
                    route.push(ReadSegment::Field(key));
                    return Some(route);
                }
                (route, _) => self.mark_whole(route),
            }
            return None;
        }
        for operand in call.target.as_deref().into_iter().chain(&call.args) {
            self.read_whole(operand);
        }
        None
    }

    /// The key, if it is a string that is known before the expression runs.
    fn visit_key(&mut self, key: &'a IdedExpr) -> Option<&'a str> {
        if let Expr::Literal(LiteralValue::String(text)) = &key.expr {
            return Some(text.inner());
        }
        let route = self.visit(key)?;
        self.reads.at(&route).is_whole = true;
        let mut value = self.value;
        for step in route {
            let ReadSegment::Field(key) = step else {
                return None;
            };
            value = value.get(key);
        }
        value.as_str()
    }

    fn visit_loop(&mut self, comprehension: &'a ComprehensionExpr) {
        let range = match &comprehension.iter_range.expr {
            Expr::Call(CallExpr {
                func_name, args, ..
            }) if func_name == CHARGE_LOOP => &args[0],
            _ => &comprehension.iter_range,
        };
        let mut item = self.visit(range);
        if comprehension.iter_var2.is_some() {
            self.mark_whole(item.take());
        }
        if let Some(route) = &mut item {
            route.push(ReadSegment::EachItem);
            self.reads.at(route);
        }
        self.read_whole(&comprehension.accu_init);

        let outer = self.variables.len();
        self.variables.push((&comprehension.accu_var, None));
        self.read_whole(&comprehension.result);
        self.variables.push((&comprehension.iter_var, item));
        self.read_whole(&comprehension.loop_cond);
        self.read_whole(&comprehension.loop_step);
        self.variables.truncate(outer);
    }
}
