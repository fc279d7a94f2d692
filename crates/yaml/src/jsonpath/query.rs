//! A query whose types have been checked.

use regex::Regex;

use crate::Node;

pub struct QuerySegment {
    pub selectors: Vec<QuerySelector>,
    /// `..`: the selectors apply at every depth.
    pub is_descendant: bool,
}

impl QuerySegment {
    /// The key, if this is just `.key`.
    pub fn plain_key(&self) -> Option<&str> {
        match &self.selectors[..] {
            [QuerySelector::Name(name)] if !self.is_descendant => Some(name),
            _ => None,
        }
    }

    /// The index, if this is just `[3]`.
    pub fn plain_index(&self) -> Option<usize> {
        match self.selectors[..] {
            [QuerySelector::Index(index)] if !self.is_descendant => usize::try_from(index).ok(),
            _ => None,
        }
    }

    /// The key, if this is just `..key`.
    pub fn descendant_key(&self) -> Option<&str> {
        match &self.selectors[..] {
            [QuerySelector::Name(name)] if self.is_descendant => Some(name),
            _ => None,
        }
    }

    pub fn is_singular(&self) -> bool {
        !self.is_descendant
            && matches!(
                self.selectors[..],
                [QuerySelector::Name(_) | QuerySelector::Index(_)]
            )
    }
}

pub enum QuerySelector {
    Name(String),
    Wildcard,
    Index(i64),
    Slice(ArraySlice),
    Filter(FilterCondition),
}

pub struct ArraySlice {
    pub start: Option<i64>,
    pub end: Option<i64>,
    pub step: i64,
}

/// A query inside a filter.
pub struct Subquery {
    pub start: Start,
    pub segments: Vec<QuerySegment>,
}

pub enum Start {
    /// `@`
    Current,
    /// `$`
    Root,
}

pub enum FilterCondition {
    Any(Vec<FilterCondition>),
    All(Vec<FilterCondition>),
    Not(Box<FilterCondition>),
    Exists(Subquery),
    Compare {
        left: FilterOperand,
        operator: Operator,
        right: FilterOperand,
    },
    Matches {
        text: FilterOperand,
        pattern: FilterRegex,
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
pub enum FilterOperand {
    Literal(Node),
    /// The only match of a query.
    Value(Subquery),
    Length(Box<FilterOperand>),
    Count(Subquery),
}

pub enum FilterRegex {
    Fixed(Regex),
    FromData(FilterOperand, Anchoring),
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
