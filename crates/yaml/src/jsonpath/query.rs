//! The compiled form of a JSONPath query, which `compile.rs` builds and `evaluate.rs` runs.
//!
//! The names follow RFC 9535. A query is a list of segments, and each segment has selectors that
//! choose children. `$.ports[?@.port > 80]` has two segments: one with a name selector, and one
//! with a filter.

use regex::Regex;

use crate::Node;

/// One step of a query, such as `.name`, `[0, 1]` or `..image`.
pub struct QuerySegment {
    pub selectors: Vec<QuerySelector>,
    /// True for `..`, which applies the selectors at every depth.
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

    /// Whether the segment can select at most one value.
    pub fn is_singular(&self) -> bool {
        !self.is_descendant
            && matches!(
                self.selectors[..],
                [QuerySelector::Name(_) | QuerySelector::Index(_)]
            )
    }
}

/// A rule that chooses children of a map or list.
pub enum QuerySelector {
    Name(String),
    Wildcard,
    /// A negative index counts from the end.
    Index(i64),
    Slice(ArraySlice),
    Filter(FilterCondition),
}

/// `[start:end:step]`. `end` is exclusive, and negative bounds count from the end of the list.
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

/// The value that a [`Subquery`] starts from.
pub enum Start {
    /// `@`, the child that the filter is testing.
    Current,
    /// `$`, the root of the document.
    Root,
}

/// The condition in a `[?...]` filter.
pub enum FilterCondition {
    Any(Vec<FilterCondition>),
    All(Vec<FilterCondition>),
    Not(Box<FilterCondition>),
    /// A query on its own, as in `[?@.name]`. True if it matches anything.
    Exists(Subquery),
    Compare {
        left: FilterOperand,
        operator: Operator,
        right: FilterOperand,
    },
    /// A call of `match()` or `search()`.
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

/// One side of a comparison, or a function's argument. It evaluates to one value, or to nothing.
pub enum FilterOperand {
    Literal(Node),
    /// The query's match if it has exactly one, and otherwise nothing.
    Value(Subquery),
    Length(Box<FilterOperand>),
    Count(Subquery),
}

/// The pattern argument of `match()` or `search()`.
pub enum FilterRegex {
    /// A string literal, compiled once.
    Fixed(Regex),
    /// A pattern that is read from the document, and compiled at each use.
    FromData(FilterOperand, Anchoring),
}

/// How much of a string a regex must match.
#[derive(Clone, Copy)]
pub enum Anchoring {
    /// The whole string, as for `match()`.
    WholeText,
    /// Any substring, as for `search()`.
    Anywhere,
}

impl Anchoring {
    /// Compiles `pattern`, or returns `None` if it is invalid. CRLF mode is on because the RFC's
    /// `.` matches neither CR nor LF.
    pub fn regex(self, pattern: &str) -> Option<Regex> {
        let compile = |pattern: &str| regex::RegexBuilder::new(pattern).crlf(true).build().ok();
        let regex = compile(pattern)?;
        match self {
            Self::WholeText => compile(&format!(r"\A(?:{pattern})\z")),
            Self::Anywhere => Some(regex),
        }
    }
}
