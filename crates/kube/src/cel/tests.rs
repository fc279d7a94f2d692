//! Tests of whole expressions.

use krm_yaml::{SourceText, Value};

use super::*;

fn evaluate(text: &str) -> Result<bool, EvaluationError> {
    let value_and_schema = "
            {cpu: 0.5, none: null, a-b: 1, namespace: x, ordered: [b, a], set: [b, a],
             map: {a-b: null, c__dash__d: 1},
             old: [{k-1: a, v: 1}, {k-1: b, v: 2}], same: [{k-1: b, v: 2}, {k-1: a, v: 1}],
             new: [{k-1: c, v: 3}, {k-1: a, v: 4}]}
---
            properties:
              a-b: {}
              set: {x-kubernetes-list-type: set}
              map: {additionalProperties: {nullable: true}}
              old: &keyed
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [k-1]
                items: {properties: {k-1: {}}}
              same: *keyed
              new: *keyed";
    let documents = krm_yaml::parse(&SourceText::new("", value_and_schema.to_owned())).unwrap();
    let expression = Expression::parse(text, FieldNames::Escaped).expect(text);
    assert_eq!(expression.unknown_function(), None);
    assert_eq!(expression.unknown_variable(&["self"]), None);
    let arena = Arena::new();
    let conversion = Conversion::new(&arena, Nulls::Absent);
    let value = conversion.with_schema(documents[0].root(), documents[1].root());
    let variables = [("self", value)];
    let answer =
        Evaluation::new(&arena, &variables).answer(&expression, &mut Budget::of_units(200_000))?;
    Ok(answer == Answer::Bool(true))
}

#[test]
fn the_examples_give_what_an_api_server_gives() {
    let lines = include_str!("examples.txt").lines();
    for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line.strip_prefix("error: ") {
            Some(text) => assert!(evaluate(text).is_err(), "{text}"),
            None => assert_eq!(evaluate(line), Ok(true), "{line}"),
        }
    }
}

/// The API server of the tests has these functions only for stored expressions, or not at all.
#[test]
fn the_other_functions_work() {
    for text in [
        "[1, 2, 3].slice(1, 2) == [2] && [[1], [[2]]].flatten() == [1, [2]] && [1, 1].distinct() == [1]",
        "[1, 2].reverse() == [2, 1] && 'ab'.reverse() == 'ba' && ['b', 'a'].sort() == ['a', 'b']",
        "[2, 1].sortBy(n, n) == [1, 2] && [1].includes(1) && 'a'.includes('a')",
        "lists.range(5000).filter(n, n % 2 == 0).map(n, n + 1).size() == 2500",
        "math.least(2, 1.5) == 1.5 && math.greatest([1, 2]) == 2 && math.least(1) == 1",
        "math.ceil(1.2) == 2.0 && math.abs(-1) == 1 && math.bitShiftLeft(1, 2) == 4",
        "quantity(self.cpu) == quantity('500m') && quantity(1).sign() == 1",
    ] {
        assert_eq!(evaluate(text), Ok(true), "{text}");
    }
}

#[test]
fn the_schema_decides_how_lists_and_maps_behave() {
    for text in [
        "!has(self.none) && self.a__dash__b == 1 && self.__namespace__ == self.namespace",
        "self.?gone.orValue(3) == 3 && type(self.cpu) == double",
        "self.set == ['a', 'b'] && self.set != ['a', 'c'] && self.set != ['a']",
        "['a', 'b'] != self.set && self.ordered != ['a', 'b']",
        "(self.set + ['a', 'c', 'c']).join() == 'bac' && self.set + ['c'] == ['c', 'b', 'a']",
        "size(self.ordered + ['a']) == 3 && self.set[0] == 'b' && 'a' in self.set",
        "self.set in [['a'], ['a', 'b']] && !(self.ordered in [['a'], ['a', 'b']])",
        "self.old == self.same && self.old != self.new",
        "(self.old + self.new).map(item, item.v) == [4, 2, 3]",
        "'a-b' in self.map && self.map['a-b'] == null && self.map.c__dash__d == 1",
        "self.?a__dash__b.hasValue() && self.?__namespace__.hasValue()",
    ] {
        assert_eq!(evaluate(text), Ok(true), "{text}");
    }
}

#[test]
fn converting_only_the_fields_that_are_read_gives_the_same_result() {
    let text = "{env: b, sizes: {a: 1, b: 2}, none: null, \
            list: [{name: a, ports: [{n: 1}, {n: 2}]}, {name: b, extra: {}, ports: []}]}";
    let documents = krm_yaml::parse(&SourceText::new("", text.to_owned())).unwrap();
    let root = documents[0].root();
    for text in [
        "o",
        "o.sizes.a + o.sizes['b'] + o.sizes[o.env]",
        "size(o.sizes) + o.sizes.a",
        "[has(o.none), has(o.gone), has(o.sizes), has(o.sizes.c), 'a' in o.sizes]",
        "o.sizes.map(k, o.sizes[k])",
        "o.list.map(i, 0)",
        "o.list.map(i, o.sizes[i.name])",
        "o.list.filter(i, has(i.extra))",
        "o.list.map(i, i.ports.map(o, o.n))",
        "o.list.all(i, i.name != '') && o.list[1].extra == {}",
        "o.list.exists(i, i.ports.exists(i, i.n == 2)) ? o.list[0] : o.sizes",
        "o.list.sortBy(i, -size(i.ports))",
        "{o.env: o.list.map(i, i.?extra.orValue(0))}",
        "o.?sizes.optMap(s, s.a).orValue(0)",
        "[o.?sizes.a.orValue(0), o.?gone.a.orValue(0), o.sizes[?'b'].orValue(0)]",
        "[o.?none.hasValue(), o.?sizes.orValue({}), o.?sizes[?o.env].orValue(0)]",
        "o.list.all(i, i.extra == {})",
        "o.list.name",
        "o.env.a",
        "o.sizes[o.list]",
        "o.gone.a",
    ] {
        let expression = Expression::parse(text, FieldNames::Plain).expect(text);
        let budget = &mut Budget::for_resource();
        let part = expression.evaluate_to_yaml(&[("o", root, Nulls::Absent)], budget);
        let arena = Arena::new();
        let value = Conversion::new(&arena, Nulls::Absent).with_schema(root, Value::MISSING);
        let whole = Evaluation::new(&arena, &[("o", value)]).yaml(&expression, budget);
        assert_eq!(format!("{part:?}"), format!("{whole:?}"), "{text}");
    }
}

#[test]
fn a_repeated_key_in_a_map_is_an_error() {
    assert!(evaluate("{'a': 1, 'a' + '': 2}.a == 2").is_err());
}

#[test]
fn errors_quote_no_strings() {
    for text in [
        "'hunter2' + 1",
        "int('hunter2')",
        "'a'.matches('(?P<hunter2' + '')",
        "'%hunter2'.format([])",
        "semver('hunter2')",
    ] {
        let Err(EvaluationError::Other(_, description)) = evaluate(text) else {
            panic!("{text} must fail");
        };
        assert!(!description.contains("hunter2"), "{description}");
    }
}

#[test]
fn every_kind_of_costly_expression_hits_the_limit() {
    let doubled = |step: &str| format!("['aaaaaaaa']{}.size() > 0", step.repeat(40));
    for text in [
        "lists.range(9000).all(a, lists.range(9000).all(b, true)) || true".to_owned(),
        doubled(".map(s, s + s)"),
        doubled(".map(s, [s, s])").replace(".size() > 0", ".all(s, s == s)"),
        doubled(".map(s, {1: s, 2: s})").replace(".size() > 0", ".all(s, s == s)"),
        doubled(".map(s, [s, s])").replace(".size()", ".flatten(50).size()"),
        doubled(".map(s, s.replace('', s))"),
        doubled(".map(s, s.split('').join(s))"),
        "sets.contains(lists.range(9000), lists.range(9000))".to_owned(),
        "lists.range(9000).distinct().size() > 0".to_owned(),
        "lists.range(50).all(n, !'a'.matches('b{900}' + string(n)))".to_owned(),
    ] {
        assert!(
            matches!(evaluate(&text), Err(EvaluationError::TooCostly(_))),
            "{text}"
        );
    }
}

#[test]
fn a_deep_or_long_expression_is_refused() {
    for text in [
        "1 + ".repeat(20_000) + "1",
        "[".repeat(5000) + "1" + &"]".repeat(5000),
        "!".repeat(5000) + "a" + &".b".repeat(5000),
        "a".to_owned() + &".f()".repeat(20_000),
    ] {
        let refusal = Expression::parse(&text, FieldNames::Plain).err();
        assert!(matches!(refusal, Some(CelParseError::TooDeep)), "{text}");
    }
    assert_eq!(evaluate(&("false || ".repeat(10_000) + "true")), Ok(true));
    assert_eq!(evaluate(&("1 + ".repeat(240) + "1 == 241")), Ok(true));
}

#[test]
fn an_unknown_value_matters_only_if_the_result_depends_on_it() {
    let unknown = Err(EvaluationError::Other(
        FailureKind::NeedsCluster,
        "the user".to_owned(),
    ));
    for (text, wanted) in [
        ("user.name == 'a' || true", &Ok(Answer::Bool(true))),
        ("user.name == 'a' && false", &Ok(Answer::Bool(false))),
        ("1 / 0 == 1 || user.name == 'a'", &unknown),
        (
            "[0, 1].exists(n, n == 0 ? 1 / n == 1 : user == n)",
            &unknown,
        ),
    ] {
        let expression = Expression::parse(text, FieldNames::Plain).unwrap();
        let (arena, variables) = (Arena::new(), [("user", CelValue::Unknown("the user"))]);
        let answer =
            Evaluation::new(&arena, &variables).answer(&expression, &mut Budget::for_resource());
        assert_eq!(&answer, wanted, "{text}");
    }
}
