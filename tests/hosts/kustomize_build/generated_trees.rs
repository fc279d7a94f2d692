//! Compares `build` with the real kustomize on seeded random kustomization trees. Each has a base,
//! two overlays of it, a component, and a top level that joins them.
//!
//! `SEEDS=5000 cargo test --test hosts generated_trees` tries more seeds.

use std::collections::HashMap;

use fastrand::Rng;

use super::{Agreement, compare};
use crate::common::Sandbox;

/// Makes texts from the rules in `trees.txt`, which explains them.
struct Grammar {
    rules: HashMap<&'static str, &'static str>,
    rng: Rng,
}

impl Grammar {
    fn new(seed: u64) -> Self {
        let rules = include_str!("trees.txt").split("\n== ").skip(1);
        Self {
            rules: rules
                .map(|rule| rule.split_once('\n').unwrap())
                .map(|(name, text)| (name, text.trim_end()))
                .collect(),
            rng: Rng::with_seed(seed),
        }
    }

    fn expand(&mut self, rule: &str) -> String {
        let mut text = self.rules[rule].to_owned();
        // The last opening bracket is an innermost one.
        while let Some(start) = text.rfind('«') {
            let end = start + text[start..].find('»').unwrap();
            let options: Vec<_> = text[start + '«'.len_utf8()..end].split('¦').collect();
            let chosen = self.rng.choice(options).unwrap().to_owned();
            text.replace_range(start..end + '»'.len_utf8(), &chosen);
        }
        let mut pieces = text.split('§');
        let mut expanded = pieces.next().unwrap().to_owned();
        while let (Some(name), Some(after)) = (pieces.next(), pieces.next()) {
            let line = expanded.rsplit('\n').next().unwrap();
            let indent = " ".repeat(line.len() - line.trim_start().len());
            expanded += &self.expand(name).replace('\n', &format!("\n{indent}"));
            expanded += after;
        }
        expanded
    }

    fn file(&mut self, rule: &str) -> String {
        let lines = self.expand(rule);
        let filled = lines.lines().filter(|line| !line.trim().is_empty());
        filled.map(|line| format!("{line}\n")).collect()
    }
}

fn tree(seed: u64) -> Sandbox {
    let mut grammar = Grammar::new(seed);
    let sandbox = Sandbox::new();
    sandbox.write("base/all.yaml", &grammar.file("resources"));
    for (folder, rule) in [
        ("base", "base"),
        ("one", "one"),
        ("two", "two"),
        ("part", "part"),
        ("top", "top"),
    ] {
        sandbox
            .write(&format!("{folder}/kustomization.yaml"), &grammar.file(rule))
            .write(
                &format!("{folder}/fields.yaml"),
                &grammar.file("configuration"),
            )
            .write(&format!("{folder}/plugin.yaml"), &grammar.file("plugin"))
            .write(&format!("{folder}/settings.env"), &grammar.file("env file"));
    }
    sandbox
}

#[test]
fn generated_trees_agree_with_kustomize() {
    let seeds = std::env::var("SEEDS").map_or(300, |count| count.parse().unwrap());
    let mut faults = Vec::new();
    let mut built = 0;
    for seed in 0..seeds {
        let sandbox = tree(seed);
        match compare(&sandbox, "top") {
            Ok(agreement) => built += u64::from(agreement == Agreement::SameValues),
            Err(fault) => {
                faults.push(format!(
                    "seed {seed}, kept in {}: {fault}",
                    sandbox.path("").display()
                ));
                std::mem::forget(sandbox);
            }
        }
    }
    assert!(
        faults.is_empty(),
        "{} of {seeds}:\n{}",
        faults.len(),
        faults.join("\n")
    );
    assert!(
        built * 2 > seeds,
        "only {built} of {seeds} trees can be built"
    );
}
