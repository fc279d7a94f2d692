//! Fuzzes the YAML parsers. Any bytes must be read or refused without a panic, and the fast scanner
//! must agree with the full parser.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let outcome = krm_yaml::SourceText::decode("input", bytes.to_vec()).and_then(|source| {
        krm_yaml::properties::parsers_agree(&source.text);
        krm_yaml::parse(&source)
    });
    match outcome {
        Ok(documents) => documents
            .iter()
            .for_each(|document| drop(document.ambiguous_keys())),
        Err(error) => assert!(error.position.line() >= 1 && error.position.column() >= 1),
    }
});
