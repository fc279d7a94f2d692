//! Keeps the manual true: runs each step's examples and the `console` blocks, and checks its links,
//! its tables of keys, and every config in it. Needs bash.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how it fails")]
#![cfg(target_os = "linux")]

mod common;

use common::{
    Sandbox, check_console_block, files_in, manual_blocks, manual_pages, project, read, stderr,
    values,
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
        .filter(|block| block.language == "console")
        .collect();
    assert!(blocks.len() > 5);
    for block in &blocks {
        check_console_block(block, KUBECTL);
    }
}

/// The keys that `explain` prints for a topic, as a Markdown table.
fn table_of_keys(topic: &str) -> String {
    let text = Sandbox::new().output_of(&format!("kubectl-overlay explain {topic}"));
    let (_, keys) = text.split_once("\nKEYS:\n").unwrap();
    let keys = keys.split("\nEXAMPLE:\n").next().unwrap();
    let row = |key: &str| {
        let key = key.replace('|', "\\|");
        let (heading, meaning) = key.split_once('\n').unwrap();
        let (name, rest) = heading.trim().split_once(" <").unwrap();
        let value_type = rest.replace("> -required-", ", required").replace('>', "");
        let meaning = Vec::from_iter(meaning.split_whitespace()).join(" ");
        format!("| `{name}` | {value_type} | {meaning} |\n")
    };
    let rows: String = keys.split("\n\n").map(row).collect();
    format!("| Key | Type | Meaning |\n|---|---|---|\n{rows}")
}

/// A table below `<!-- keys: TOPIC -->` comes from the doc comments of the config types. With
/// `UPDATE=1` it is written instead of checked.
#[test]
fn the_tables_of_keys_are_those_of_explain() {
    let table = regex::Regex::new(r"(?m)^<!-- keys: (\S+) -->\n(\|.*\n)*").unwrap();
    let mut topics = Vec::new();
    for page in manual_pages() {
        let text = read(&page);
        let wanted = table.replace_all(&text, |found: &regex::Captures<'_>| {
            topics.push(found[1].to_owned());
            format!("<!-- keys: {} -->\n{}", &found[1], table_of_keys(&found[1]))
        });
        if std::env::var_os("UPDATE").is_some() {
            std::fs::write(project().join(&page), &*wanted).unwrap();
        }
        assert!(
            read(&page) == wanted,
            "{page} is out of date; run with UPDATE=1"
        );
    }
    let mut steps = step_names();
    steps.retain(|step| !topics.contains(step));
    assert_eq!(
        steps,
        ["checksum", "drop"],
        "only steps without keys need no table"
    );
}

#[test]
fn help_lists_every_step_and_explain_gives_a_valid_example() {
    let sandbox = Sandbox::new();
    let help = sandbox.output_of("kubectl-overlay --help");
    let (_, list) = help.split_once("explain STEP`):").unwrap();
    let listed = list.split("\n\n").next().unwrap().split(',').map(str::trim);
    assert_eq!(Vec::from_iter(listed), step_names());

    let validator = jsonschema::validator_for(&schema()).unwrap();
    for step in step_names() {
        let text = sandbox.output_of(&format!("kubectl-overlay explain {step}"));
        let (_, example) = text.split_once("\nEXAMPLE:\n").unwrap();
        let config = &as_json(&common::overlay(example))[0];
        assert!(validator.is_valid(config), "{example}");
        assert!(config["spec"]["steps"][0].get(&step).is_some(), "{example}");
    }
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    let link = regex::Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase();
        let kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
        words
            .chars()
            .filter(kept)
            .collect::<String>()
            .replace(' ', "-")
    };
    let mut broken = Vec::new();
    for page in manual_pages() {
        for found in link.captures_iter(&read(&page)) {
            let mut target = project().join(&page);
            if !found[1].is_empty() {
                target = target.parent().unwrap().join(&found[1]);
            }
            let has_heading = |wanted: regex::Match<'_>| {
                let file = if target.is_dir() {
                    target.join("README.md")
                } else {
                    target.clone()
                };
                let text = std::fs::read_to_string(file).unwrap();
                text.lines()
                    .any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            };
            if !target.exists() || !found.get(2).is_none_or(has_heading) {
                broken.push(format!("{page}: {}", &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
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
        .filter(|block| block.language == "yaml")
        .map(|block| (block.text, block.page));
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
        let (_, examples) = help.split_once("\nExamples:\n").unwrap();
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
