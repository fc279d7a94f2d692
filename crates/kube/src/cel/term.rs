//! [`Term`]: a CEL expression, or a part of one, in the form that is evaluated.
//!
//! Unlike in the parser's tree, operators, functions and loop variables are already looked up, and
//! a macro such as `all` is one node.

use super::functions::Function;
use super::operators::Operator;
use super::value::CelValue;

pub enum Term {
    Constant(CelValue<'static>),
    String(String),
    Bytes(Vec<u8>),
    /// A variable that the caller gives, such as `self` or `object`.
    Variable(String),
    /// The variable of an enclosing loop, counted from the outermost one.
    LoopVariable(usize),
    /// `variables.NAME` in an admission policy.
    PolicyVariable(String),
    /// `operand.name`
    Field(Box<Self>, String),
    /// `has(operand.name)`
    Has(Box<Self>, String),
    /// `container[key]`
    Index(Box<[Self; 2]>),
    /// `container[?key]` or `container.?key`
    OptionalIndex(Box<[Self; 2]>),
    List {
        items: Vec<Element>,
        is_constant: bool,
    },
    Map {
        entries: Vec<(Self, Element)>,
        is_constant: bool,
    },
    Not(Box<Self>),
    And(Box<[Self; 2]>),
    Or(Box<[Self; 2]>),
    /// `condition ? then : otherwise`
    Conditional(Box<[Self; 3]>),
    /// `optional.or(other)`
    OrOptional(Box<[Self; 2]>),
    /// `optional.orValue(default)`
    OrValue(Box<[Self; 2]>),
    Binary(Operator, Box<[Self; 2]>),
    /// For a method, the receiver is the first argument.
    Call(Function, Vec<Self>),
    Loop(Box<Loop>),
}

/// An item of a list, or a value of a map, that is written out.
pub struct Element {
    pub term: Term,
    /// Whether it is marked with `?`, and so is left out if it is an empty optional.
    pub is_optional: bool,
}

/// A macro that evaluates `body` for each item of `range`.
pub struct Loop {
    pub kind: LoopKind,
    pub range: Term,
    /// With one variable, that is a list's item or a map's key. With two, they are the index or the
    /// key, and the value.
    pub has_two_variables: bool,
    /// Items for which this is false are left out.
    pub filter: Option<Term>,
    pub body: Term,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LoopKind {
    All,
    Exists,
    ExistsOne,
    /// `map`, `filter` and `transformList`
    ToList,
    /// `transformMap`, which keeps the keys.
    ToMap,
    /// `transformMapEntry`, whose body gives a map of entries.
    ToEntries,
    SortBy,
    /// `optMap` and `optFlatMap`, which loop over the value of an optional.
    OptMap,
    OptFlatMap,
}

impl Term {
    /// Whether the API server evaluates this once, when it compiles it, and so charges nothing.
    pub fn is_constant(&self) -> bool {
        match self {
            Self::Constant(_) | Self::String(_) | Self::Bytes(_) => true,
            Self::List { is_constant, .. } | Self::Map { is_constant, .. } => *is_constant,
            _ => false,
        }
    }

    /// The terms directly inside this one.
    pub fn operands(&self) -> Vec<&Self> {
        match self {
            Self::Constant(_)
            | Self::String(_)
            | Self::Bytes(_)
            | Self::Variable(_)
            | Self::LoopVariable(_)
            | Self::PolicyVariable(_) => Vec::new(),
            Self::Field(operand, _) | Self::Has(operand, _) | Self::Not(operand) => vec![operand],
            Self::Index(pair)
            | Self::OptionalIndex(pair)
            | Self::And(pair)
            | Self::Or(pair)
            | Self::OrOptional(pair)
            | Self::OrValue(pair)
            | Self::Binary(_, pair) => pair.iter().collect(),
            Self::Conditional(parts) => parts.iter().collect(),
            Self::Call(_, arguments) => arguments.iter().collect(),
            Self::List { items, .. } => items.iter().map(|item| &item.term).collect(),
            Self::Map { entries, .. } => {
                let pairs = entries.iter().map(|(key, value)| [key, &value.term]);
                pairs.flatten().collect()
            }
            Self::Loop(each) => {
                let parts = [Some(&each.range), each.filter.as_ref(), Some(&each.body)];
                parts.into_iter().flatten().collect()
            }
        }
    }
}
