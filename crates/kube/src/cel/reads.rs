//! Works out which parts of a variable a CEL expression can read.
//!
//! CEL evaluates on a converted copy of the YAML value. For `object.spec.replicas > 1`, this
//! analysis lets `variables.rs` convert just `spec.replicas` instead of the whole resource.

use cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedExpr, LiteralValue, operators,
};
use krm_yaml::{Path, Value};

use super::cost::CHARGE_LOOP;

/// The parts of one value that an expression reads, as a tree.
#[derive(Default)]
pub struct Reads<'a> {
    /// Whether all of the value is needed, because it is compared, passed to a function or
    /// returned.
    is_whole: bool,
    /// The fields that are selected by name, and what is read of each.
    fields: Vec<(&'a str, Self)>,
    /// What a loop over the value reads of each item.
    items: Option<Box<Self>>,
}

/// One step from a value to a part of it.
#[derive(Clone, Copy)]
enum ReadSegment<'a> {
    Field(&'a str),
    EachItem,
}

/// The path from the variable to a part of it, such as `spec`, `containers`, each item.
type ReadPath<'a> = Vec<ReadSegment<'a>>;

impl<'a> Reads<'a> {
    /// Everything is read.
    pub const WHOLE: &'static Reads<'static> = &Reads {
        is_whole: true,
        fields: Vec::new(),
        items: None,
    };

    /// Finds what the expression `tree` reads of the variable `name`. The variable's `value` is
    /// needed to resolve computed keys, as in `params.sizes[params.env]`.
    pub fn of(tree: &'a IdedExpr, name: &'a str, value: Value<'a>) -> Self {
        let mut visitor = ReadsVisitor {
            value,
            variables: vec![(name, Some(ReadPath::new()))],
            reads: Self::default(),
        };
        visitor.read_whole(tree);
        visitor.reads
    }

    /// For a map, the fields that are read. Returns `None` if any field may be read.
    pub fn of_fields(&self) -> Option<&[(&'a str, Self)]> {
        (!self.is_whole && self.items.is_none()).then_some(&self.fields)
    }

    /// For a list, what is read of each item.
    pub fn of_items(&self) -> &Self {
        match &self.items {
            Some(items) if !self.is_whole && self.fields.is_empty() => items,
            _ => Self::WHOLE,
        }
    }

    /// The paths of the values that are read. A list or map that is looped over counts as a whole.
    pub fn paths(&self) -> Vec<Path> {
        if self.is_whole || self.items.is_some() {
            return vec![Path::default()];
        }
        let mut paths = Vec::new();
        for (key, reads) in &self.fields {
            let field = Path::default().join((*key).to_owned());
            paths.extend(reads.paths().iter().map(|rest| field.concat(rest)));
        }
        paths
    }

    /// Records that the part at `path` is needed, and returns its node of the tree.
    fn at(&mut self, path: &[ReadSegment<'a>]) -> &mut Self {
        path.iter().fold(self, |reads, step| match *step {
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

/// Walks the syntax tree of an expression, collecting its [`Reads`].
struct ReadsVisitor<'a> {
    /// The value of the variable that is being analysed.
    value: Value<'a>,
    /// The variables in scope, innermost last. Each has the path of the part of `value` that it
    /// stands for, or `None` if it stands for something else.
    variables: Vec<(&'a str, Option<ReadPath<'a>>)>,
    reads: Reads<'a>,
}

impl<'a> ReadsVisitor<'a> {
    /// Visits a node whose value is used in full.
    fn read_whole(&mut self, node: &'a IdedExpr) {
        let path = self.visit(node);
        self.mark_whole(path);
    }

    fn mark_whole(&mut self, path: Option<ReadPath<'a>>) {
        if let Some(path) = path {
            self.reads.at(&path).is_whole = true;
        }
    }

    /// Records the reads inside `node`. If the node only names a part of the variable, as
    /// `self.spec` does, returns the path to that part, and the caller decides how much is read.
    fn visit(&mut self, node: &'a IdedExpr) -> Option<ReadPath<'a>> {
        match &node.expr {
            Expr::Ident(name) => {
                let mut innermost_first = self.variables.iter().rev();
                return innermost_first.find(|(known, _)| known == name)?.1.clone();
            }
            Expr::Select(select) => {
                let mut path = self.visit(&select.operand)?;
                path.push(ReadSegment::Field(&select.field));
                if !select.test {
                    return Some(path);
                }
                // `has()` needs the field to exist, but reads nothing inside it.
                self.reads.at(&path);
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

    /// Treats `map['key']`, `map[?'key']` and `map.?key` like `map.key`. Every other call reads its
    /// operands in full.
    fn visit_call(&mut self, call: &'a CallExpr) -> Option<ReadPath<'a>> {
        if let (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT, [container, key]) =
            (call.func_name.as_str(), &call.args[..])
        {
            let path = self.visit(container);
            match (path, self.visit_key(key)) {
                (Some(mut path), Some(key)) => {
                    path.push(ReadSegment::Field(key));
                    return Some(path);
                }
                (path, _) => self.mark_whole(path),
            }
            return None;
        }
        for operand in call.target.as_deref().into_iter().chain(&call.args) {
            self.read_whole(operand);
        }
        None
    }

    /// Visits the key of an index expression, and returns it if it is a string that is known before
    /// the expression runs.
    fn visit_key(&mut self, key: &'a IdedExpr) -> Option<&'a str> {
        if let Expr::Literal(LiteralValue::String(text)) = &key.expr {
            return Some(text.inner());
        }
        let path = self.visit(key)?;
        self.reads.at(&path).is_whole = true;
        let mut value = self.value;
        for step in path {
            let ReadSegment::Field(key) = step else {
                return None;
            };
            value = value.get(key);
        }
        value.as_str()
    }

    /// Visits a macro such as `list.all(item, ...)`, in which `item` stands for each item of
    /// `list`.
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
        if let Some(path) = &mut item {
            path.push(ReadSegment::EachItem);
            self.reads.at(path);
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
