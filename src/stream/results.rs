//! Converts between our diagnostics and the entries under `results` in a ResourceList, which is how
//! a KRM function reports errors and warnings.
//!
//! An entry has a `message` and a `severity`, and may name a `resourceRef`, a `field` and a `file`.

use krm_yaml::{Node, Number, Path, Value};

use crate::diagnostic::{
    Diagnostic, MaskedDiagnostic, Message, OrchestratorFile, ResourceRef, Severity,
};

/// Builds the `results` entry for one of our messages.
pub fn of_diagnostic(diagnostic: &MaskedDiagnostic) -> Node {
    let mut result = Node::map([
        ("message", Node::string(diagnostic.result_message())),
        ("severity", Node::string(diagnostic.severity.name())),
    ]);
    let Some(resource) = &diagnostic.resource else {
        return result;
    };
    let mut reference = Node::empty_map();
    let ResourceRef {
        api_version,
        kind,
        name,
        namespace,
        orchestrator_file,
    } = resource;
    for (key, text) in [
        ("apiVersion", api_version),
        ("kind", kind),
        ("name", name),
        ("namespace", namespace),
    ] {
        if !text.is_empty() {
            reference.insert(key, Node::string(text.as_str()));
        }
    }
    result.insert("resourceRef", reference);
    if let Some(field) = diagnostic.field() {
        result.insert("field", Node::map([("path", Node::string(field))]));
    }
    if let Some(OrchestratorFile { path, index }) = orchestrator_file {
        let index = Node::number(Number::Int(*index as i128));
        result.insert(
            "file",
            Node::map([("path", Node::string(path.as_str())), ("index", index)]),
        );
    }
    result
}

/// Reads a `results` entry from another KRM function. `function` is its name, which prefixes the
/// message.
pub fn to_diagnostic(result: Value<'_>, function: &str) -> Diagnostic {
    let severity = match result.get("severity").text() {
        Some("warning") => Severity::Warning,
        Some("info") => Severity::Info,
        // The KRM function specification also treats a missing severity as an error.
        _ => Severity::Error,
    };
    let reference = result.get("resourceRef");
    let text_of = |key: &str| reference.get(key).text().unwrap_or_default().to_owned();
    let resource = reference.is_map().then(|| ResourceRef {
        api_version: text_of("apiVersion"),
        kind: text_of("kind"),
        name: text_of("name"),
        namespace: text_of("namespace"),
        orchestrator_file: None,
    });
    let field = result
        .get("field")
        .get("path")
        .text()
        .map(|path| Path::default().join(path.to_owned()));
    let message = Message::from(format!("{function}: ")).foreign(result.get("message").raw_text());
    Diagnostic {
        resource,
        field,
        ..Diagnostic::new(severity, message)
    }
}
