//! The machine-readable reports of `validate --report`: JSON, SARIF for code scanning, and workflow
//! commands that annotate files in GitHub Actions.
//!
//! A *finding* is an error or a warning from validation. Findings arrive with the values of Secrets
//! already masked.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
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

/// Formats the findings as a report. Returns `None` for `--report text`, which the caller prints
/// like any command's messages. `input` is the file that SARIF names for a finding without one.
pub fn text_of(
    findings: &[MaskedDiagnostic],
    format: FindingsFormat,
    input: &Path,
) -> Option<String> {
    match format {
        FindingsFormat::Text => None,
        FindingsFormat::Json => {
            let findings = findings.iter().map(JsonFinding::of).collect();
            // Strings and numbers always serialise.
            let text = serde_json::to_string_pretty(&JsonReport { findings }).unwrap_or_default();
            Some(text + "\n")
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

#[derive(Serialize)]
struct JsonReport<'a> {
    findings: Vec<JsonFinding<'a>>,
}

#[derive(Serialize)]
struct JsonFinding<'a> {
    severity: &'a str,
    file: Option<&'a str>,
    line: Option<usize>,
    resource: Option<JsonResource<'a>>,
    field: Option<String>,
    message: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    roots: Option<&'a [String]>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct JsonResource<'a> {
    api_version: &'a str,
    kind: &'a str,
    namespace: Option<&'a str>,
    name: &'a str,
}

impl<'a> JsonFinding<'a> {
    fn of(finding: &'a MaskedDiagnostic) -> Self {
        Self {
            severity: finding.severity().name(),
            file: finding.file(),
            line: finding.line(),
            resource: finding.resource().map(|resource| JsonResource {
                api_version: resource.api_version(),
                kind: resource.kind(),
                namespace: resource.namespace(),
                name: resource.name(),
            }),
            field: finding.field(),
            message: finding.message(),
            roots: finding.roots.as_ref().map(|roots| &roots.names[..]),
        }
    }
}

/// The finding on one line, such as `Deployment/web: spec.replicas: MESSAGE`.
fn one_line(finding: &MaskedDiagnostic) -> String {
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

/// The SARIF log. Every result gets a location, as GitHub refuses the whole upload if one has none.
fn sarif(findings: &[MaskedDiagnostic], input: &Path) -> Value {
    const RULE: &str = "validate";
    let files = RepositoryFiles::new();
    let mut results = Vec::new();
    for finding in findings {
        let file = files.name_of(finding.file().map_or(input, Path::new));
        let location = json!({
            "artifactLocation": {"uri": uri_of(&file)},
            "region": {"startLine": finding.line().unwrap_or(1)},
        });
        results.push(json!({
            "ruleId": RULE,
            "level": finding.severity().name(),
            "message": {"text": sarif_text(&one_line(finding))},
            "locations": [{"physicalLocation": location}],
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

/// Escapes a message for SARIF, where `{0}` is a placeholder and `[a](b)` is a link.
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

/// A percent-encoded URI: a `file://` one for an absolute path, and otherwise a relative one.
fn uri_of(path: &str) -> String {
    const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'-')
        .remove(b'_');
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!("{scheme}{}", utf8_percent_encode(path, UNSAFE))
}

/// A workflow command, such as `::error file=app.yaml,line=3::MESSAGE`.
fn github_command(finding: &MaskedDiagnostic, files: &RepositoryFiles) -> String {
    let escape_data = |text: &str| {
        text.replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
    };
    let location = match (finding.file(), finding.line()) {
        (Some(file), Some(line)) => {
            let file = files.name_of(Path::new(file));
            format!(
                " file={},line={line}",
                escape_data(&file).replace(':', "%3A").replace(',', "%2C")
            )
        }
        _ => String::new(),
    };
    format!(
        "::{}{location}::{}\n",
        finding.severity().name(),
        escape_data(&one_line(finding))
    )
}
