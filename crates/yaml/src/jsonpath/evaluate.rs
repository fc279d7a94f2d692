//! Evaluates a compiled JSONPath query, for `JsonPath::find`.
//!
//! The document is walked once, so each match is found once and in document order. At each value
//! the walk tracks how many segments of the query have matched. With `..` there can be several
//! answers at once: inside a key `a`, the query `$..a.b` looks both for `b` and for a deeper `a`.

use std::borrow::Cow;
use std::cmp::Ordering;

use smallvec::SmallVec;

use super::query::{
    ArraySlice, FilterCondition, FilterOperand, FilterRegex, Operator, QuerySegment, QuerySelector,
    Start, Subquery,
};
use crate::{Node, Number, Path, SegmentRef, Value};

/// A value that a query matched, and its path from the root.
pub struct QueryMatch<'a> {
    pub path: Path,
    pub value: Value<'a>,
}

pub fn find<'a>(segments: &[QuerySegment], root: Value<'a>) -> Vec<QueryMatch<'a>> {
    let mut matches = Vec::new();
    search(segments, root, root, &mut |route, value, _| {
        let path = route.iter().map(|&segment| segment.into());
        matches.push(QueryMatch {
            path: path.collect(),
            value,
        });
    });
    matches
}

/// How many segments of the query have matched on the way to the current value.
#[derive(Clone, Copy)]
struct QueryProgress {
    segments_done: usize,
    /// The number of different ways in which they matched. `count()` needs this, because it counts
    /// a value twice if it is selected twice, as by `[0, 0]`.
    ways: usize,
}

impl QueryProgress {
    fn one_further(self) -> Self {
        Self {
            segments_done: self.segments_done + 1,
            ..self
        }
    }
}

/// Each way of matching that is still open at a value. There is rarely more than one.
type ProgressList = SmallVec<[QueryProgress; 4]>;

/// The callback for a match. It receives the path, the value, and the number of ways it matched.
type OnMatch<'f, 'a> = dyn FnMut(&[SegmentRef<'_>], Value<'a>, usize) + 'f;

/// The state of one walk.
struct QuerySearch<'q, 'f, 'a> {
    segments: &'q [QuerySegment],
    root: Value<'a>,
    /// The path from the start of the search to the current value.
    route: SmallVec<[SegmentRef<'q>; 8]>,
    found: &'f mut OnMatch<'f, 'a>,
}

/// Calls `found` for each match below `start`. `root` is what `$` means in filters.
fn search<'a>(
    segments: &[QuerySegment],
    start: Value<'a>,
    root: Value<'a>,
    found: &mut OnMatch<'_, 'a>,
) {
    QuerySearch {
        segments,
        root,
        route: SmallVec::new(),
        found,
    }
    .visit(
        start,
        &[QueryProgress {
            segments_done: 0,
            ways: 1,
        }],
    );
}

impl<'q, 'a: 'q> QuerySearch<'q, '_, 'a> {
    /// Reports `value` if the whole query has matched, and searches its children for further
    /// matches. `progress` must be sorted by `segments_done`.
    fn visit(&mut self, value: Value<'a>, mut progress: &[QueryProgress]) {
        if let [earlier @ .., last] = progress
            && last.segments_done == self.segments.len()
        {
            (self.found)(&self.route, value, last.ways);
            progress = earlier;
        }
        match progress {
            [] => {}
            // A single key or index is looked up directly, without visiting the other children.
            [only] if let Some(key) = self.segments[only.segments_done].plain_key() => {
                self.enter_only(SegmentRef::Key(key), value.get(key), *only);
            }
            [only] if let Some(index) = self.segments[only.segments_done].plain_index() => {
                self.enter_only(SegmentRef::Index(index), value.index(index), *only);
            }
            [only] if is_ruled_out(&self.segments[only.segments_done], value) => {}
            _ => self.visit_children(value, progress),
        }
    }

    fn enter_only(&mut self, step: SegmentRef<'q>, child: Value<'a>, progress: QueryProgress) {
        if child.exists() {
            self.enter(step, child, &[progress.one_further()]);
        }
    }

    fn visit_children(&mut self, value: Value<'a>, progress: &[QueryProgress]) {
        if value.is_map() {
            for (key, child) in value.entries() {
                self.advance(progress, SegmentRef::Key(key), child, 0);
            }
        } else {
            let length = value.items().count();
            for (index, child) in value.items().enumerate() {
                self.advance(progress, SegmentRef::Index(index), child, length);
            }
        }
    }

    /// Applies the next segments to `child`, and enters it if a match is still possible. `length`
    /// is the length of the parent if that is a list.
    #[inline(always)]
    fn advance(
        &mut self,
        progress: &[QueryProgress],
        step: SegmentRef<'q>,
        child: Value<'a>,
        length: usize,
    ) {
        let next = &mut ProgressList::new();
        for &so_far in progress {
            let segment = &self.segments[so_far.segments_done];
            if segment.is_descendant && child.is_collection() {
                add(next, so_far);
            }
            for selector in &segment.selectors {
                if selects(selector, step, child, length, self.root) {
                    add(next, so_far.one_further());
                }
            }
        }
        if !next.is_empty() {
            self.enter(step, child, next);
        }
    }

    fn enter(&mut self, step: SegmentRef<'q>, child: Value<'a>, progress: &[QueryProgress]) {
        self.route.push(step);
        self.visit(child, progress);
        self.route.pop();
    }
}

/// Whether `segment` is `..key` and the key does not occur in the value's source text, so that the
/// value need not be walked.
fn is_ruled_out(segment: &QuerySegment, value: Value<'_>) -> bool {
    let Some(key) = segment.descendant_key() else {
        return false;
    };
    // White space and `'` can look different in the source, through line folding or `''`.
    let may_differ_in_source = || key.contains([' ', '\t', '\n', '\'']);
    value
        .verbatim_text()
        .is_some_and(|text| !text.contains(key) && !may_differ_in_source())
}

/// Appends `new`, merging it into the last element if both have matched the same segments.
fn add(sorted: &mut ProgressList, new: QueryProgress) {
    match sorted.last_mut() {
        Some(last) if last.segments_done == new.segments_done => {
            last.ways = last.ways.saturating_add(new.ways);
        }
        _ => sorted.push(new),
    }
}

/// Whether `selector` selects `child`, whose key or index is `step`. `length` is the length of the
/// parent list, which negative indexes need.
#[inline]
fn selects(
    selector: &QuerySelector,
    step: SegmentRef<'_>,
    child: Value<'_>,
    length: usize,
    root: Value<'_>,
) -> bool {
    match (selector, step) {
        (QuerySelector::Wildcard, _) => true,
        (QuerySelector::Filter(condition), _) => FilterScope {
            current: child,
            root,
        }
        .holds(condition),
        (QuerySelector::Name(name), SegmentRef::Key(key)) => name == key,
        (QuerySelector::Index(wanted), SegmentRef::Index(index)) => {
            from_start(*wanted, length) == index as i64
        }
        (QuerySelector::Slice(slice), SegmentRef::Index(index)) => {
            is_in_slice(slice, index as i64, length)
        }
        _ => false,
    }
}

/// A negative index counts from the end.
fn from_start(index: i64, length: usize) -> i64 {
    if index < 0 {
        index.saturating_add(length as i64)
    } else {
        index
    }
}

fn is_in_slice(slice: &ArraySlice, index: i64, length: usize) -> bool {
    let start = slice.start.map(|start| from_start(start, length));
    let end = slice.end.map(|end| from_start(end, length));
    let last = length as i64 - 1;
    match slice.step.cmp(&0) {
        Ordering::Equal => false,
        Ordering::Greater => {
            let first = start.unwrap_or(0).max(0);
            index >= first && end.is_none_or(|end| index < end) && (index - first) % slice.step == 0
        }
        Ordering::Less => {
            let first = start.unwrap_or(last).min(last);
            index <= first && end.is_none_or(|end| index > end) && (first - index) % slice.step == 0
        }
    }
}

/// The values of `@` and `$` while a filter is evaluated.
#[derive(Clone, Copy)]
struct FilterScope<'a> {
    current: Value<'a>,
    root: Value<'a>,
}

/// The result of a query inside a filter: the number of matches, and the last one.
struct FilterMatches<'a> {
    count: usize,
    last: Value<'a>,
}

impl<'a> FilterScope<'a> {
    fn holds(self, condition: &FilterCondition) -> bool {
        match condition {
            FilterCondition::Any(conditions) => {
                conditions.iter().any(|condition| self.holds(condition))
            }
            FilterCondition::All(conditions) => {
                conditions.iter().all(|condition| self.holds(condition))
            }
            FilterCondition::Not(condition) => !self.holds(condition),
            FilterCondition::Exists(query) => self.matches(query).count > 0,
            FilterCondition::Compare {
                left,
                operator,
                right,
            } => compare(
                self.value(left).as_ref(),
                *operator,
                self.value(right).as_ref(),
            ),
            FilterCondition::Matches { text, pattern } => {
                self.is_match(text, pattern).unwrap_or(false)
            }
        }
    }

    /// Evaluates `match()` or `search()`. `None` if an argument is not a string, or the pattern is
    /// not a valid regex.
    fn is_match(self, text: &FilterOperand, pattern: &FilterRegex) -> Option<bool> {
        let regex = match pattern {
            FilterRegex::Fixed(regex) => Cow::Borrowed(regex),
            FilterRegex::FromData(operand, anchoring) => {
                Cow::Owned(anchoring.regex(self.value(operand)?.value().as_str()?)?)
            }
        };
        Some(regex.is_match(self.value(text)?.value().as_str()?))
    }

    fn matches(self, query: &Subquery) -> FilterMatches<'a> {
        let start = match query.start {
            Start::Current => self.current,
            Start::Root => self.root,
        };
        let mut matches = FilterMatches {
            count: 0,
            last: Value::MISSING,
        };
        search(&query.segments, start, self.root, &mut |_, value, ways| {
            matches = FilterMatches {
                count: matches.count.saturating_add(ways),
                last: value,
            };
        });
        matches
    }

    /// Evaluates an operand. `None` is the RFC's "Nothing", as for a missing field; it equals only
    /// itself.
    fn value(self, operand: &FilterOperand) -> Option<Node> {
        let number = |count: usize| Node::number(Number::Int(count as i128));
        match operand {
            FilterOperand::Literal(node) => Some(node.clone()),
            FilterOperand::Value(query) => {
                let FilterMatches { count, last } = self.matches(query);
                (count == 1).then(|| last.to_node())
            }
            FilterOperand::Count(query) => Some(number(self.matches(query).count)),
            FilterOperand::Length(operand) => length(self.value(operand)?.value()).map(number),
        }
    }
}

fn length(value: Value<'_>) -> Option<usize> {
    if value.is_map() {
        Some(value.pairs().count())
    } else if value.is_seq() {
        Some(value.items().count())
    } else {
        Some(value.as_str()?.chars().count())
    }
}

fn compare(left: Option<&Node>, operator: Operator, right: Option<&Node>) -> bool {
    let (left, right) = (left.map(Node::value), right.map(Node::value));
    match operator {
        Operator::Equal => left == right,
        Operator::NotEqual => left != right,
        Operator::Less => is_less(left, right),
        Operator::LessOrEqual => is_less(left, right) || left == right,
        Operator::Greater => is_less(right, left),
        Operator::GreaterOrEqual => is_less(right, left) || left == right,
    }
}

/// Compares two numbers or two strings. Any other pair is unordered, and yields false.
fn is_less(left: Option<Value<'_>>, right: Option<Value<'_>>) -> bool {
    let (Some(left), Some(right)) = (left, right) else {
        return false;
    };
    if let (Some(left), Some(right)) = (left.as_number(), right.as_number()) {
        return left.as_f64() < right.as_f64();
    }
    left.as_str()
        .zip(right.as_str())
        .is_some_and(|(left, right)| left < right)
}
