//! Reads the metadata that Helm puts into rendered manifests: hooks, and source templates.
//!
//! The `helm.sh/hook` annotation says when Helm would create a resource. The name of the source
//! template (`# Source: web/templates/service.yaml`) lets our messages point to that template
//! rather than to a line of Helm's combined output.

use std::sync::Arc;

use krm_yaml::{Document, SourceText, SyntaxError, TextSection, Value};

use super::annotations;

const HOOK: &str = "helm.sh/hook";
/// `crd-install` is from Helm 2.
const INSTALL_EVENTS: [&str; 3] = ["pre-install", "post-install", "crd-install"];
const UPGRADE_EVENTS: [&str; 2] = ["pre-upgrade", "post-upgrade"];
/// `test-success` is from Helm 2.
const TEST_EVENTS: [&str; 2] = ["test", "test-success"];
const TEMPLATE_COMMENT: &str = "# Source: ";
const TEMPLATE_ANNOTATION: &str = "postrenderer.helm.sh/postrender-filename";

/// When Helm creates a hook resource. If a hook lists several events, the earliest variant wins.
#[derive(Clone, Copy, PartialEq)]
pub enum HelmHookEvent {
    Install,
    Upgrade,
    Test,
    /// Any other event, such as an uninstall or a rollback.
    Other,
}

impl HelmHookEvent {
    pub fn is_for_install_or_upgrade(self) -> bool {
        matches!(self, Self::Install | Self::Upgrade)
    }
}

/// The event of a hook resource. `None` for an ordinary resource.
pub fn hook(root: Value<'_>) -> Option<HelmHookEvent> {
    let events = annotations::of(root).get(HOOK).text()?.to_lowercase();
    let has_any = |wanted: &[&str]| {
        events
            .split(',')
            .any(|event| wanted.contains(&event.trim()))
    };
    Some(if has_any(&INSTALL_EVENTS) {
        HelmHookEvent::Install
    } else if has_any(&UPGRADE_EVENTS) {
        HelmHookEvent::Upgrade
    } else if has_any(&TEST_EVENTS) {
        HelmHookEvent::Test
    } else {
        HelmHookEvent::Other
    })
}

/// Decodes the manifests that `program` has printed. Messages then name the chart template that a
/// line came from if Helm's comments show it, and otherwise `(output of PROGRAM)`.
pub fn decode_output(program: &str, output: Vec<u8>) -> Result<Arc<SourceText>, SyntaxError> {
    let source = SourceText::decode(format!("(output of {program})"), output)?;
    source.mark_as_rendered(templates_by_comment(&source));
    Ok(source)
}

/// Finds where each template's output starts, from the `# Source:` comment that `helm template`
/// puts after a `---`.
fn templates_by_comment(source: &SourceText) -> Vec<TextSection> {
    let text = &source.text;
    let mut sections = Vec::new();
    for start in memchr::memmem::find_iter(text.as_bytes(), TEMPLATE_COMMENT) {
        if text[..start].ends_with("---\n")
            && let Some((comment, _)) = text[start..].split_once('\n')
        {
            sections.push(template_section(
                &comment[TEMPLATE_COMMENT.len()..],
                start + comment.len() + 1,
            ));
        }
    }
    sections
}

/// Finds where each template's output starts, from the annotation that Helm 4 adds to the resources
/// that it sends to a post-renderer.
pub fn templates_by_annotation(documents: &[Document]) -> Vec<TextSection> {
    let section_of = |root: Value<'_>| {
        let name = annotations::of(root).get(TEMPLATE_ANNOTATION).text()?;
        Some(template_section(name, root.position()?.offset))
    };
    documents
        .iter()
        .map(Document::root)
        .filter_map(section_of)
        .collect()
}

/// A section of text named after its template. The name says "as rendered" because line numbers
/// count the rendered output, and may not match the template file.
fn template_section(template: &str, start: usize) -> TextSection {
    TextSection {
        name: format!("{} (as rendered)", template.trim()),
        start,
    }
}

/// Whether a key holds the values of a Helm chart, as in a HelmRelease. Something in them may look
/// like a pod spec, but only the chart knows what it means.
pub fn is_values_key(key: &str) -> bool {
    matches!(
        key,
        "values" | "valuesObject" | "helmValues" | "chartValues"
    )
}
