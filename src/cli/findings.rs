//! The reports of `validate` that other programs read.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::repository_files::RepositoryFiles;
use crate::diagnostic::{MaskedDiagnostic, escape};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum FindingsFormat {
    Text,
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Commands that annotate the files in GitHub Actions
    Github,
}

/// None for the text report, which is the messages as every command prints them.
/// `input` stands for a finding that has no file of its own.
pub fn text_of(
    findings: &[MaskedDiagnostic],
    format: FindingsFormat,
    input: &Path,
) -> Option<String> {
    match format {
        FindingsFormat::Text => None,
        FindingsFormat::Json => {
            let findings: Vec<_> = findings.iter().map(as_json).collect();
            Some(format!("{:#}\n", json!({"findings": findings})))
        }
        FindingsFormat::Sarif => Some(format!("{:#}\n", sarif(findings, input))),
        FindingsFormat::Github => {
            let files = RepositoryFiles::new();
            Some(
                findings
                    .iter()
                    .map(|finding| github_command(finding, &files))
                    .collect(),
            )
        }
    }
}

fn as_json(finding: &MaskedDiagnostic) -> Value {
    let resource = finding.resource().map(|resource| {
        json!({
            "apiVersion": resource.api_version(),
            "kind": resource.kind(),
            "namespace": resource.namespace(),
            "name": resource.name(),
        })
    });
    json!({
        "severity": finding.severity().name(),
        "file": finding.file(),
        "line": finding.line(),
        "resource": resource,
        "field": finding.field(),
        "message": finding.message(),
    })
}

/// The message with its resource and field, on one line.
fn sentence(finding: &MaskedDiagnostic) -> String {
    let mut parts = Vec::new();
    parts.extend(
        finding
            .resource()
            .map(|resource| format!("{}/{}", resource.kind(), resource.name())),
    );
    parts.extend(finding.field());
    parts.push(finding.message().to_owned());
    escape(&parts.join(": "))
}

/// GitHub refuses a whole upload in which one result has no location.
fn sarif(findings: &[MaskedDiagnostic], input: &Path) -> Value {
    const RULE: &str = "validate";
    let files = RepositoryFiles::new();
    let mut results = Vec::new();
    for finding in findings {
        let file = files.name_of(finding.file().map_or(input, Path::new));
        let place = json!({
            "artifactLocation": {"uri": uri_of(&file)},
            "region": {"startLine": finding.line().unwrap_or(1)},
        });
        results.push(json!({
            "ruleId": RULE,
            "level": finding.severity().name(),
            "message": {"text": sarif_text(&sentence(finding))},
            "locations": [{"physicalLocation": place}],
        }));
    }
    let rule = json!({
        "id": RULE,
        "shortDescription": {"text": "An API server would refuse this"},
        "fullDescription": {"text": "A Kubernetes API server would refuse this manifest, or the manifest could not be checked."},
        "help": {"text": "Correct the field that the message names. To check again, run `kubectl overlay validate` on the same input."},
    });
    let driver = json!({
        "name": env!("CARGO_PKG_NAME"),
        "version": env!("CARGO_PKG_VERSION"),
        "rules": [rule],
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "results": results}],
    })
}

/// In SARIF, `{0}` is a placeholder and `[a](b)` a link.
fn sarif_text(text: &str) -> String {
    let text = text.replace('{', "{{").replace('}', "}}");
    if text.contains("](") {
        text.replace('\\', r"\\")
            .replace('[', r"\[")
            .replace(']', r"\]")
    } else {
        text
    }
}

fn uri_of(path: &str) -> String {
    const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'-')
        .remove(b'_');
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(path, UNSAFE))
}

fn github_command(finding: &MaskedDiagnostic, files: &RepositoryFiles) -> String {
    let data = |text: &str| {
        text.replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
    };
    let place = match (finding.file(), finding.line()) {
        (Some(file), Some(line)) => {
            let file = files.name_of(Path::new(file));
            format!(
                " file={},line={line}",
                data(&file).replace(':', "%3A").replace(',', "%2C")
            )
        }
        _ => String::new(),
    };
    format!(
        "::{}{place}::{}\n",
        finding.severity().name(),
        data(&sentence(finding))
    )
}
