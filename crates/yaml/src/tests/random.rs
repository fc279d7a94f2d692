//! Runs the property checks of `properties.rs` on generated YAML, and on inputs that fuzzers found.
//!
//! The checks are that the fast scanner agrees with the full parser, and that edited text parses
//! back to the edited value. Seeds are fixed, so a failure can be reproduced.

use fastrand::Rng;

use super::generate;
use crate::properties;

/// The seeds to try. For a longer search, run `ROUNDS=200000 cargo test --release`.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("ROUNDS")
        .ok()
        .and_then(|rounds| rounds.parse().ok())
        .unwrap_or(2000)
}

/// The text with one character removed, or one of YAML's special characters inserted.
fn damaged(text: &str, rng: &mut Rng) -> String {
    let mut damaged = text.to_owned();
    let at = text.floor_char_boundary(rng.usize(..text.len()));
    let indicator = rng.choice(" \n\r:-#'\"[]{},|>\t?&*\\".bytes()).unwrap();
    if rng.bool() {
        damaged.insert(at, char::from(indicator));
    } else {
        damaged.remove(at);
    }
    damaged
}

#[test]
fn edits_to_generated_yaml_read_back_in_an_independent_parser() {
    let cross_checked = seeds().filter(|&seed| {
        let mut rng = Rng::with_seed(seed);
        properties::check_random_edits(&generate::stream(&mut rng), &mut rng)
    });
    assert!(
        cross_checked.count() * 10 > seeds().count() * 8,
        "the generator's output should mostly be valid"
    );
}

#[test]
fn scanner_and_parser_agree_on_generated_and_damaged_yaml() {
    let mut scanned = 0;
    for seed in seeds() {
        let mut rng = Rng::with_seed(seed);
        let text = generate::stream(&mut rng);
        for _ in 0..4 {
            let damaged = damaged(&text, &mut rng);
            properties::parsers_agree(&damaged);
            properties::check_random_edits(&damaged, &mut rng);
        }
        scanned += usize::from(properties::parsers_agree(&text));
    }
    assert!(
        scanned * 10 > seeds().count() * 4,
        "the scanner should take ordinary YAML"
    );
}

#[test]
fn the_scanner_takes_files_as_people_and_programs_write_them() {
    for text in [
        "a: 1\r\nb: |\r\n  x\r\n\r\n  y\r\nc: 'one\r\n  two' # why\r\nd:\r\n- [e,\r\n  f]\r\n",
        "a: &base\n  b: &one 1\nc:\n  <<: *base\n  d: [*one, &two 2, *two]\ne:\n- &item\n  f: *one\n",
        "{\n\t\"a\": [\n\t\t1\n\t]\n}\n",
        r#"{"k:{\"name\":\"a\"}": {}, "b": "\ud83d\ude00\b\f"}"#,
        "\"k:{\\\"port\\\":80}\": {}\n'it''s': 1\n",
    ] {
        assert!(properties::parsers_agree(text), "{text:?}");
    }
}

/// Each line of `findings.txt` is a JSON string: an input on which a fuzz target once failed.
#[test]
fn fuzz_findings_stay_fixed() {
    for text in include_str!("findings.txt")
        .lines()
        .map(|line| serde_json::from_str::<String>(line).unwrap())
    {
        properties::parsers_agree(&text);
        properties::check_random_edits(&text, &mut properties::seeded_by(&text));
        for seed in 0..50 {
            properties::check_random_edits(&text, &mut Rng::with_seed(seed));
        }
    }
}
