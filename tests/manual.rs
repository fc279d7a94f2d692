//! Keeps the manual true: runs each step's examples and the `console` blocks, and checks every
//! config in it against the JSON Schema. Needs bash.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how it fails")]
#![cfg(target_os = "linux")]

mod common;

use common::{
    Sandbox, check_console_block, files_in, manual_blocks, project, read, stderr, values,
};
use serde_json::{Value, json};

/// What kubectl does for a plugin, so that these tests need no kubectl.
const KUBECTL: &str = r#"kubectl() { "kubectl-$1" "${@:2}"; }"#;

fn schema() -> Value {
    serde_json::from_str(&Sandbox::new().output_of("kubectl-overlay schema")).unwrap()
}

fn step_names() -> Vec<String> {
    schema()["$defs"]["Step"]["oneOf"]
        .as_array()
        .unwrap()
        .iter()
        .map(|choice| choice["required"][0].as_str().unwrap().to_owned())
        .collect()
}

/// An example is a folder with `overlay.yaml`, `input.yaml`, and in `expected.txt` what the run
/// prints: first on stderr, then as a diff. With `UPDATE=1` that file is written instead of
/// checked.
#[test]
fn every_step_has_a_page_and_examples_that_hold() {
    for step in step_names().into_iter().chain(["modules".to_owned()]) {
        assert!(read(&format!("functions/{step}/README.md")).starts_with(&format!("# {step}\n")));
        let files = files_in(&project().join("functions").join(&step));
        let examples: Vec<_> = files
            .iter()
            .filter_map(|file| file.strip_suffix("/overlay.yaml"))
            .collect();
        assert!(!examples.is_empty(), "{step} has no example");
        for folder in examples
            .iter()
            .map(|example| format!("functions/{step}/{example}"))
        {
            let to_files = if matches!(step.as_str(), "slice" | "preserve") {
                "-o out"
            } else {
                ""
            };
            let output = Sandbox::new().copy(&folder, "").bash(&format!(
                "kubectl-overlay run overlay.yaml -f input.yaml --allow-exec --diff --show-secrets {to_files}"
            ));
            let got = stderr(&output) + &String::from_utf8_lossy(&output.stdout);
            if std::env::var_os("UPDATE").is_some() {
                std::fs::write(project().join(&folder).join("expected.txt"), &got).unwrap();
            }
            assert!(
                !got.is_empty() && got == read(&format!("{folder}/expected.txt")),
                "{folder} gives:\n{got}"
            );
            assert_eq!(
                output.status.success(),
                !got.starts_with("error"),
                "{folder}"
            );
        }
    }
}

#[test]
fn the_commands_in_the_manual_work() {
    let blocks: Vec<_> = manual_blocks()
        .into_iter()
        .filter(|block| block.1 == "console")
        .collect();
    assert!(blocks.len() > 5);
    for (page, _, block) in &blocks {
        check_console_block(page, block, KUBECTL);
    }
}

#[test]
fn the_readme_shows_the_overlay_that_its_commands_run() {
    let overlay = read("testdata/hello/overlay.yaml");
    assert!(read("README.md").contains(&overlay));
}

fn as_json(text: &str) -> Vec<Value> {
    values(text)
        .iter()
        .map(|value| serde_json::to_value(value).unwrap())
        .collect()
}

#[test]
fn every_config_in_the_project_fits_the_schema() {
    let validator = jsonschema::validator_for(&schema()).unwrap();
    let in_files = [
        "functions",
        "testdata/hello",
        "testdata/shop",
        "testdata/platform",
        "testdata/training",
    ]
    .into_iter()
    .flat_map(|folder| {
        files_in(&project().join(folder))
            .into_iter()
            .map(move |name| format!("{folder}/{name}"))
    });
    let in_files = in_files
        .filter(|name| name.ends_with(".yaml") && !name.contains("/templates/"))
        .map(|name| (read(&name), name));
    let in_pages = manual_blocks()
        .into_iter()
        .filter(|block| block.1 == "yaml")
        .map(|(page, _, text)| (text, page));
    let mut count = 0;
    for (text, place) in in_files.chain(in_pages) {
        for config in as_json(&text) {
            // The steps' pages show lists of steps.
            let is_steps = config.is_array() && place.ends_with(".md");
            let config = if is_steps {
                json!({"apiVersion": "krm-overlay.dev/v1", "kind": "Overlay", "spec": {"steps": config}})
            } else {
                config
            };
            if config["apiVersion"] == "krm-overlay.dev/v1" {
                validator
                    .validate(&config)
                    .unwrap_or_else(|error| panic!("{place}: {}: {error}", error.instance_path()));
                count += 1;
            }
        }
    }
    assert!(count > 40, "only {count} configs were found");
}

#[test]
fn the_schema_takes_parameters_anywhere_and_refuses_mistakes() {
    let validator = jsonschema::validator_for(&schema()).unwrap();
    let fits = |steps: &str| validator.is_valid(&as_json(&common::overlay(steps))[0]);
    assert!(fits(
        "- {when: '${{ params.a }}', select: '${{ params.b }}', labels: {set: '${{ params.c }}', \
        includeTemplates: '${{ params.d }}'}}"
    ));
    assert!(fits("- drop:\n- images: [{name: a, newTag: 1.20}]"));
    for mistake in [
        "- namspace: {name: a}",
        "- namespace: {}",
        "- {sort: {}, drop: {}}",
        "- sort: {by: size}",
        "- add: {helm: {chrat: a}}",
        "- {when: maybe, drop: {}}",
    ] {
        assert!(!fits(mistake), "{mistake}");
    }
}

#[test]
fn every_help_ends_with_examples_and_every_command_completes() {
    let sandbox = Sandbox::new();
    let complete = |words: &str| {
        sandbox.output_of(&format!(
            "ln -sf \"$(command -v kubectl-overlay)\" kubectl_complete-overlay; \
            ./kubectl_complete-overlay {words} | cut -f1"
        ))
    };
    let commands = complete("''");
    assert!(commands.lines().count() > 12);
    for command in commands
        .lines()
        .filter(|word| !["help", ":4"].contains(word))
    {
        let help = sandbox.output_of(&format!("kubectl-overlay {command} --help"));
        let (_, examples) = help.split_once("\nExamples:\n").expect(&help);
        assert!(examples.contains(&format!("overlay {command}")), "{help}");
        let is_example = |line: &str| line.is_empty() || line.starts_with("  ");
        assert!(examples.lines().all(is_example), "{help}");
    }
    assert_eq!(complete("namespace prod --fr"), "--from\n:4\n");
    assert_eq!(complete("run o.yaml --format ''"), "yaml\njson\n:4\n");
    assert_eq!(complete("run ''"), ":0\n");
    assert_eq!(complete("explain pa"), "patch\n:4\n");
    let by_bash = "source <(kubectl-overlay completion bash); set +u; \
        COMP_WORDS=(kubectl-overlay render --sha); COMP_CWORD=2; \
        $(complete -p kubectl-overlay | sed 's/.*-F \\([^ ]*\\).*/\\1/') \
        kubectl-overlay --sha render; echo ${COMPREPLY[@]}";
    assert_eq!(sandbox.output_of(by_bash), "--shard\n");
    assert_eq!(
        sandbox.output_of("kubectl-overlay --version"),
        format!("kubectl-overlay {}\n", env!("CARGO_PKG_VERSION"))
    );
}
