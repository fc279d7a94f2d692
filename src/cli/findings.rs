//! The reports of `validate` that other programs read.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::diagnostic::{Diagnostic, escape};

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
pub fn text_of(findings: &[Diagnostic], format: FindingsFormat) -> Option<String> {
    match format {
        FindingsFormat::Text => None,
        FindingsFormat::Json => {
            let findings: Vec<_> = findings.iter().map(as_json).collect();
            Some(format!("{:#}\n", json!({"findings": findings})))
        }
        FindingsFormat::Sarif => Some(format!("{:#}\n", sarif(findings))),
        FindingsFormat::Github => Some(findings.iter().map(github_command).collect()),
    }
}

fn as_json(finding: &Diagnostic) -> Value {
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
fn sentence(finding: &Diagnostic) -> String {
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

fn sarif(findings: &[Diagnostic]) -> Value {
    const RULE: &str = "validate";
    let mut results = Vec::new();
    for finding in findings {
        let mut locations = Vec::new();
        if let (Some(file), Some(line)) = (finding.file(), finding.line()) {
            let place =
                json!({"artifactLocation": {"uri": uri_of(file)}, "region": {"startLine": line}});
            locations.push(json!({"physicalLocation": place}));
        }
        results.push(json!({
            "ruleId": RULE,
            "level": finding.severity().name(),
            "message": {"text": sarif_text(&sentence(finding))},
            "locations": locations,
        }));
    }
    let driver = json!({
        "name": env!("CARGO_PKG_NAME"),
        "version": env!("CARGO_PKG_VERSION"),
        "rules": [{"id": RULE, "shortDescription": {"text": "An API server would refuse this"}}],
    });
    json!({"version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": results}]})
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

fn uri_of(file: &str) -> String {
    const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'-')
        .remove(b'_');
    let path = file.replace(std::path::MAIN_SEPARATOR, "/");
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    format!(
        "{scheme}{}",
        utf8_percent_encode(path.strip_prefix("./").unwrap_or(&path), UNSAFE)
    )
}

fn github_command(finding: &Diagnostic) -> String {
    let data = |text: &str| {
        text.replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
    };
    let place = match (finding.file(), finding.line()) {
        (Some(file), Some(line)) => {
            format!(
                " file={},line={line}",
                data(file).replace(':', "%3A").replace(',', "%2C")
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
