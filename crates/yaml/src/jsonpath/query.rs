//! A query whose types have been checked.

use regex::Regex;

use crate::Node;

pub struct Segment {
    pub selectors: Vec<Selector>,
    /// `..`: the selectors apply at every depth.
    pub is_descendant: bool,
}

impl Segment {
    /// The key, if this is just `.key`.
    pub fn plain_key(&self) -> Option<&str> {
        match &self.selectors[..] {
            [Selector::Name(name)] if !self.is_descendant => Some(name),
            _ => None,
        }
    }

    /// The index, if this is just `[3]`.
    pub fn plain_index(&self) -> Option<usize> {
        match self.selectors[..] {
            [Selector::Index(index)] if !self.is_descendant => usize::try_from(index).ok(),
            _ => None,
        }
    }

    /// The key, if this is just `..key`.
    pub fn descendant_key(&self) -> Option<&str> {
        match &self.selectors[..] {
            [Selector::Name(name)] if self.is_descendant => Some(name),
            _ => None,
        }
    }

    pub fn is_singular(&self) -> bool {
        !self.is_descendant
            && matches!(self.selectors[..], [Selector::Name(_) | Selector::Index(_)])
    }
}

pub enum Selector {
    Name(String),
    Wildcard,
    Index(i64),
    Slice(Slice),
    Filter(Condition),
}

pub struct Slice {
    pub start: Option<i64>,
    pub end: Option<i64>,
    pub step: i64,
}

/// A query inside a filter.
pub struct Subquery {
    pub start: Start,
    pub segments: Vec<Segment>,
}

pub enum Start {
    /// `@`
    Current,
    /// `$`
    Root,
}

pub enum Condition {
    Any(Vec<Condition>),
    All(Vec<Condition>),
    Not(Box<Condition>),
    Exists(Subquery),
    Compare {
        left: Operand,
        operator: Operator,
        right: Operand,
    },
    Matches {
        text: Operand,
        pattern: Pattern,
    },
}

#[derive(Clone, Copy)]
pub enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// Gives one value, or nothing.
pub enum Operand {
    Literal(Node),
    /// The only match of a query.
    Value(Subquery),
    Length(Box<Operand>),
    Count(Subquery),
}

pub enum Pattern {
    Fixed(Regex),
    FromData(Operand, Anchoring),
}

#[derive(Clone, Copy)]
pub enum Anchoring {
    /// `match()`
    WholeText,
    /// `search()`
    Anywhere,
}

impl Anchoring {
    /// In the RFC's regexes, `.` matches neither kind of line break.
    pub fn regex(self, pattern: &str) -> Option<Regex> {
        let compile = |pattern: &str| regex::RegexBuilder::new(pattern).crlf(true).build().ok();
        let regex = compile(pattern)?;
        match self {
            Self::WholeText => compile(&format!(r"\A(?:{pattern})\z")),
            Self::Anywhere => Some(regex),
        }
    }
}
