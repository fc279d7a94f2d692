//! Works out which parts of a variable a CEL expression can read.
//!
//! CEL evaluates on a converted copy of the YAML value. For `object.spec.replicas > 1`, this
//! analysis lets `variables.rs` convert just `spec.replicas` instead of the whole resource.

use krm_yaml::{Path, Value};

use super::term::{Loop, LoopKind, Term};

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

    /// Finds what the expression `term` reads of the variable `name`. The variable's `value` is
    /// needed to resolve computed keys, as in `params.sizes[params.env]`.
    pub fn of(term: &'a Term, name: &'a str, value: Value<'a>) -> Self {
        let mut visitor = ReadsVisitor {
            name,
            value,
            loop_variables: Vec::new(),
            reads: Self::default(),
        };
        visitor.read_whole(term);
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

/// Walks the tree of an expression, collecting its [`Reads`].
struct ReadsVisitor<'a> {
    /// The variable that is being analysed, and its value.
    name: &'a str,
    value: Value<'a>,
    /// The variables of the enclosing loops. Each has the path of the part of `value` that it
    /// stands for, or `None` if it stands for something else.
    loop_variables: Vec<Option<ReadPath<'a>>>,
    reads: Reads<'a>,
}

impl<'a> ReadsVisitor<'a> {
    /// Visits a term whose value is used in full.
    fn read_whole(&mut self, term: &'a Term) {
        let path = self.visit(term);
        self.mark_whole(path);
    }

    fn mark_whole(&mut self, path: Option<ReadPath<'a>>) {
        if let Some(path) = path {
            self.reads.at(&path).is_whole = true;
        }
    }

    /// Records the reads inside `term`. If the term only names a part of the variable, as
    /// `self.spec` does, returns the path to that part, and the caller decides how much is read.
    fn visit(&mut self, term: &'a Term) -> Option<ReadPath<'a>> {
        match term {
            Term::Variable(name) => return (name == self.name).then(ReadPath::new),
            Term::LoopVariable(index) => return self.loop_variables[*index].clone(),
            Term::Field(operand, name) => return self.visit_field(operand, name),
            Term::Has(operand, name) => {
                // `has()` needs the field to exist, but reads nothing inside it.
                let path = self.visit_field(operand, name)?;
                self.reads.at(&path);
            }
            // `map['key']`, `map[?'key']` and `map.?key` read as much as `map.key`.
            Term::Index(pair) | Term::OptionalIndex(pair) => match self.visit_key(&pair[1]) {
                Some(key) => return self.visit_field(&pair[0], key),
                None => self.read_whole(&pair[0]),
            },
            Term::Loop(each) => self.visit_loop(each),
            _ => {
                for operand in term.operands() {
                    self.read_whole(operand);
                }
            }
        }
        None
    }

    fn visit_field(&mut self, operand: &'a Term, name: &'a str) -> Option<ReadPath<'a>> {
        let mut path = self.visit(operand)?;
        path.push(ReadSegment::Field(name));
        Some(path)
    }

    /// Visits the key of an index expression, and returns it if it is a string that is known before
    /// the expression runs.
    fn visit_key(&mut self, key: &'a Term) -> Option<&'a str> {
        if let Term::String(text) = key {
            return Some(text);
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
    fn visit_loop(&mut self, each: &'a Loop) {
        let mut item = self.visit(&each.range);
        let uses_all_of_range = matches!(
            each.kind,
            LoopKind::SortBy | LoopKind::OptMap | LoopKind::OptFlatMap
        );
        if uses_all_of_range || each.has_two_variables {
            self.mark_whole(item.take());
        }
        if let Some(path) = &mut item {
            path.push(ReadSegment::EachItem);
            self.reads.at(path);
        }
        let outer = self.loop_variables.len();
        if each.has_two_variables {
            self.loop_variables.push(None);
        }
        self.loop_variables.push(item);
        for part in each.filter.iter().chain([&each.body]) {
            self.read_whole(part);
        }
        self.loop_variables.truncate(outer);
    }
}
