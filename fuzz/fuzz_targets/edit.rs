//! No byte changes without an edit, and after edits an independent parser reads the right values.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    // Seeded by the text, so that a finding can be replayed from the text alone.
    krm_yaml::properties::edits_hold(text, &mut krm_yaml::properties::seeded_by(text));
});
