//! Any bytes are read or refused without a panic, and the fast scanner agrees with the full parser.

#![no_main]

// The engine is private to the crate, and needs only `parallel` from it.
#[allow(dead_code, unused_imports)]
#[path = "../../src/yaml/mod.rs"]
mod yaml;

#[allow(dead_code)]
#[path = "../../src/parallel.rs"]
mod parallel;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let outcome = yaml::SourceText::decode("input", bytes.to_vec()).and_then(|source| {
        yaml::properties::parsers_agree(&source.text);
        yaml::parse(&source)
    });
    match outcome {
        Ok(documents) => documents
            .iter()
            .for_each(|document| drop(document.ambiguous_keys())),
        Err(error) => assert!(error.position.line() >= 1 && error.position.column() >= 1),
    }
});
