//! Converts the syntax tree from `jsonpath-rust` into the types of `query.rs`.
//!
//! This is where RFC 9535's type rules are checked, which that crate's parser does not do. For
//! example, `$[?length(@.a)]` is rejected because a number is not a condition. `JsonPath` calls
//! this once, when the config is read.

use jsonpath_rust::parser::model as parsed;

use super::query::{
    Anchoring, ArraySlice, FilterCondition, FilterOperand, FilterRegex, Operator, QuerySegment,
    QuerySelector, Start, Subquery,
};
use crate::{Node, Number};

/// The error is the reason why the query is invalid, worded for the user.
type CompileResult<T> = std::result::Result<T, String>;

/// Compiles a whole query, or one inside a filter.
pub fn segments(segments: &[parsed::Segment]) -> CompileResult<Vec<QuerySegment>> {
    segments.iter().map(segment).collect()
}

fn segment(parsed: &parsed::Segment) -> CompileResult<QuerySegment> {
    let selectors = match parsed {
        parsed::Segment::Descendant(inner) => {
            return Ok(QuerySegment {
                is_descendant: true,
                ..segment(inner)?
            });
        }
        parsed::Segment::Selector(only) => vec![selector(only)?],
        parsed::Segment::Selectors(several) => {
            several.iter().map(selector).collect::<CompileResult<_>>()?
        }
    };
    Ok(QuerySegment {
        selectors,
        is_descendant: false,
    })
}

fn selector(parsed: &parsed::Selector) -> CompileResult<QuerySelector> {
    Ok(match *parsed {
        parsed::Selector::Name(ref name) => QuerySelector::Name(name.clone()),
        parsed::Selector::Wildcard => QuerySelector::Wildcard,
        parsed::Selector::Index(index) => QuerySelector::Index(index),
        parsed::Selector::Slice(start, end, step) => QuerySelector::Slice(ArraySlice {
            start,
            end,
            step: step.unwrap_or(1),
        }),
        parsed::Selector::Filter(ref filter) => QuerySelector::Filter(condition(filter)?),
    })
}

fn condition(filter: &parsed::Filter) -> CompileResult<FilterCondition> {
    let each =
        |filters: &[parsed::Filter]| filters.iter().map(condition).collect::<CompileResult<_>>();
    let (inner, is_negated) = match filter {
        parsed::Filter::Or(filters) => return each(filters).map(FilterCondition::Any),
        parsed::Filter::And(filters) => return each(filters).map(FilterCondition::All),
        parsed::Filter::Atom(parsed::FilterAtom::Comparison(parsed)) => return comparison(parsed),
        parsed::Filter::Atom(parsed::FilterAtom::Filter { expr, not }) => (condition(expr)?, *not),
        parsed::Filter::Atom(parsed::FilterAtom::Test { expr, not }) => (test(expr)?, *not),
    };
    Ok(if is_negated {
        FilterCondition::Not(Box::new(inner))
    } else {
        inner
    })
}

/// Compiles a condition that is not a comparison: an existence test such as `@.name`, or a call of
/// `match()` or `search()`.
fn test(parsed: &parsed::Test) -> CompileResult<FilterCondition> {
    let parsed::Test::Function(function) = parsed else {
        return subquery(parsed).map(FilterCondition::Exists);
    };
    let (text, pattern, anchoring) = match &**function {
        parsed::TestFunction::Match(text, pattern) => (text, pattern, Anchoring::WholeText),
        parsed::TestFunction::Search(text, pattern) => (text, pattern, Anchoring::Anywhere),
        other => {
            function_value(other)?;
            return Err(
                "the result of length(), count() and value() must be compared, \
                as in `length(@.a) > 0`"
                    .to_owned(),
            );
        }
    };
    let pattern = match pattern {
        parsed::FnArg::Literal(parsed::Literal::String(text)) => FilterRegex::Fixed(
            anchoring
                .regex(text)
                .ok_or_else(|| format!("`{text}` is not a valid regex"))?,
        ),
        other => FilterRegex::FromData(value_argument(other)?, anchoring),
    };
    Ok(FilterCondition::Matches {
        text: value_argument(text)?,
        pattern,
    })
}

fn subquery(parsed: &parsed::Test) -> CompileResult<Subquery> {
    match parsed {
        parsed::Test::RelQuery(query) => Ok(Subquery {
            start: Start::Current,
            segments: segments(query)?,
        }),
        parsed::Test::AbsQuery(query) => Ok(Subquery {
            start: Start::Root,
            segments: segments(&query.segments)?,
        }),
        parsed::Test::Function(_) => Err(NEEDS_QUERY.to_owned()),
    }
}

const NEEDS_QUERY: &str = "count() and value() take a query, such as `@.items[*]`";

fn comparison(parsed: &parsed::Comparison) -> CompileResult<FilterCondition> {
    let (left, operator, right) = match parsed {
        parsed::Comparison::Eq(left, right) => (left, Operator::Equal, right),
        parsed::Comparison::Ne(left, right) => (left, Operator::NotEqual, right),
        parsed::Comparison::Lt(left, right) => (left, Operator::Less, right),
        parsed::Comparison::Lte(left, right) => (left, Operator::LessOrEqual, right),
        parsed::Comparison::Gt(left, right) => (left, Operator::Greater, right),
        parsed::Comparison::Gte(left, right) => (left, Operator::GreaterOrEqual, right),
    };
    Ok(FilterCondition::Compare {
        left: operand(left)?,
        operator,
        right: operand(right)?,
    })
}

/// Compiles one side of a comparison.
fn operand(parsed: &parsed::Comparable) -> CompileResult<FilterOperand> {
    let (start, steps) = match parsed {
        parsed::Comparable::Literal(parsed) => return Ok(literal(parsed)),
        parsed::Comparable::Function(function) => return function_value(function),
        parsed::Comparable::SingularQuery(parsed::SingularQuery::Current(steps)) => {
            (Start::Current, steps)
        }
        parsed::Comparable::SingularQuery(parsed::SingularQuery::Root(steps)) => {
            (Start::Root, steps)
        }
    };
    let segment = |step: &parsed::SingularQuerySegment| {
        let selector = match step {
            parsed::SingularQuerySegment::Index(index) => QuerySelector::Index(*index),
            parsed::SingularQuerySegment::Name(name) => QuerySelector::Name(name.clone()),
        };
        QuerySegment {
            selectors: vec![selector],
            is_descendant: false,
        }
    };
    Ok(FilterOperand::Value(Subquery {
        start,
        segments: steps.iter().map(segment).collect(),
    }))
}

fn literal(parsed: &parsed::Literal) -> FilterOperand {
    FilterOperand::Literal(match parsed {
        parsed::Literal::Int(int) => Node::number(Number::Int((*int).into())),
        parsed::Literal::Float(float) => Node::number(Number::Float(*float)),
        parsed::Literal::String(text) => Node::string(text.as_str()),
        parsed::Literal::Bool(value) => Node::plain(&value.to_string()),
        parsed::Literal::Null => Node::null(),
    })
}

/// Compiles a call of a function that returns a value: `length()`, `count()` or `value()`.
fn function_value(function: &parsed::TestFunction) -> CompileResult<FilterOperand> {
    match function {
        parsed::TestFunction::Length(argument) => {
            Ok(FilterOperand::Length(Box::new(value_argument(argument)?)))
        }
        parsed::TestFunction::Count(argument) => query_argument(argument).map(FilterOperand::Count),
        parsed::TestFunction::Value(argument) => query_argument(argument).map(FilterOperand::Value),
        parsed::TestFunction::Match(..) | parsed::TestFunction::Search(..) => {
            Err("match() and search() are tests; write them without a comparison".to_owned())
        }
        parsed::TestFunction::Custom(name, _) => Err(format!("there is no function `{name}`")),
    }
}

/// Compiles the argument of `count()` or `value()`, which must be a query.
fn query_argument(argument: &parsed::FnArg) -> CompileResult<Subquery> {
    match argument {
        parsed::FnArg::Test(test) => subquery(test),
        _ => Err(NEEDS_QUERY.to_owned()),
    }
}

/// Compiles an argument that must be a single value: a literal, a function's result, or a query
/// that can match at most once.
fn value_argument(argument: &parsed::FnArg) -> CompileResult<FilterOperand> {
    const NEEDS_VALUE: &str =
        "length(), match() and search() take one value; to count matches, use count()";
    let test = match argument {
        parsed::FnArg::Literal(parsed) => return Ok(literal(parsed)),
        parsed::FnArg::Filter(_) => return Err(NEEDS_VALUE.to_owned()),
        parsed::FnArg::Test(test) => &**test,
    };
    if let parsed::Test::Function(function) = test {
        return function_value(function);
    }
    let query = subquery(test)?;
    if query.segments.iter().all(QuerySegment::is_singular) {
        Ok(FilterOperand::Value(query))
    } else {
        Err(NEEDS_VALUE.to_owned())
    }
}
