//! Fuzzes the YAML writer. Without an edit, the output must equal the input byte for byte. After
//! random edits, an independent parser must read the expected values.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    // Seeded by the text, so that a finding can be replayed from the text alone.
    krm_yaml::properties::check_random_edits(text, &mut krm_yaml::properties::seeded_by(text));
});
