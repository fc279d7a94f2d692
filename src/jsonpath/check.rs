//! Refusing queries that could only match nothing.

use jsonpath_rust::parser::model::{
    Comparable, Comparison, Filter, FilterAtom, FnArg, Literal, Segment as Step, Selector, Test, TestFunction,
};

/// The library lets a bad regex or an unknown function match nothing, in silence.
pub fn check_steps(steps: &[Step]) -> Result<(), String> {
    let check_selector =
        |selector: &Selector| if let Selector::Filter(filter) = selector { check_filter(filter) } else { Ok(()) };
    steps.iter().try_for_each(|step| match step {
        Step::Descendant(inner) => check_steps(std::slice::from_ref(inner)),
        Step::Selector(selector) => check_selector(selector),
        Step::Selectors(selectors) => selectors.iter().try_for_each(check_selector),
    })
}

fn check_filter(filter: &Filter) -> Result<(), String> {
    use Comparison::{Eq, Gt, Gte, Lt, Lte, Ne};
    match filter {
        Filter::Or(filters) | Filter::And(filters) => filters.iter().try_for_each(check_filter),
        Filter::Atom(FilterAtom::Filter { expr, .. }) => check_filter(expr),
        Filter::Atom(FilterAtom::Test { expr, .. }) => check_test(expr),
        Filter::Atom(FilterAtom::Comparison(comparison)) => {
            let (Eq(a, b) | Ne(a, b) | Gt(a, b) | Gte(a, b) | Lt(a, b) | Lte(a, b)) = &**comparison;
            [a, b].into_iter().try_for_each(|side| {
                if let Comparable::Function(function) = side { check_function(function) } else { Ok(()) }
            })
        }
    }
}

fn check_test(test: &Test) -> Result<(), String> {
    match test {
        Test::RelQuery(steps) => check_steps(steps),
        Test::AbsQuery(query) => check_steps(&query.segments),
        Test::Function(function) => check_function(function),
    }
}

fn check_function(function: &TestFunction) -> Result<(), String> {
    match function {
        TestFunction::Custom(name, _) => Err(format!("there is no function `{name}`")),
        TestFunction::Match(_, FnArg::Literal(Literal::String(pattern)))
        | TestFunction::Search(_, FnArg::Literal(Literal::String(pattern))) => {
            regex::Regex::new(pattern).map(drop).map_err(|_| format!("`{pattern}` is not a valid regex"))
        }
        TestFunction::Count(FnArg::Test(test)) | TestFunction::Value(FnArg::Test(test)) => check_test(test),
        _ => Ok(()),
    }
}
