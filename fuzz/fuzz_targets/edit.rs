//! No byte changes without an edit, and after edits an independent parser reads the right values.

#![no_main]

#[allow(dead_code, unused_imports)]
#[path = "../../src/yaml/mod.rs"]
mod yaml;

#[allow(dead_code)]
#[path = "../../src/parallel.rs"]
mod parallel;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // Seeded by the text, so that a finding can be replayed from the text alone.
    yaml::properties::edits_hold(text, &mut yaml::properties::seeded_by(text));
});
