//! What Helm writes into manifests: hooks, and the template that each came from.

use krm_yaml::{Document, SourceText, TextSection, Value};

use super::annotations;

const HOOK: &str = "helm.sh/hook";
/// `crd-install` is Helm 2's.
const INSTALL_EVENTS: [&str; 3] = ["pre-install", "post-install", "crd-install"];
const UPGRADE_EVENTS: [&str; 2] = ["pre-upgrade", "post-upgrade"];
/// `test-success` is Helm 2's.
const TEST_EVENTS: [&str; 2] = ["test", "test-success"];
const TEMPLATE_COMMENT: &str = "# Source: ";
const TEMPLATE_ANNOTATION: &str = "postrenderer.helm.sh/postrender-filename";

/// When Helm creates a hook. Of several events, the first in this list counts.
#[derive(Clone, Copy, PartialEq)]
pub enum HelmHookEvent {
    Install,
    Upgrade,
    Test,
    /// For an uninstall or a rollback.
    Other,
}

impl HelmHookEvent {
    pub fn is_for_install_or_upgrade(self) -> bool {
        matches!(self, Self::Install | Self::Upgrade)
    }
}

/// None for an ordinary resource.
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

/// The templates in a program's output, by the comment that `helm template` puts after a `---`.
pub fn templates_by_comment(source: &SourceText) -> Vec<TextSection> {
    let text = &source.text;
    let mut parts = Vec::new();
    for start in memchr::memmem::find_iter(text.as_bytes(), TEMPLATE_COMMENT) {
        if text[..start].ends_with("---\n")
            && let Some((comment, _)) = text[start..].split_once('\n')
        {
            parts.push(part(
                &comment[TEMPLATE_COMMENT.len()..],
                start + comment.len() + 1,
            ));
        }
    }
    parts
}

/// The templates in what Helm 4 sends to a post-renderer.
pub fn templates_by_annotation(documents: &[Document]) -> Vec<TextSection> {
    let part_of = |root: Value<'_>| {
        let name = annotations::of(root).get(TEMPLATE_ANNOTATION).text()?;
        Some(part(name, root.position()?.offset))
    };
    documents
        .iter()
        .map(Document::root)
        .filter_map(part_of)
        .collect()
}

/// The lines are those of the rendered resource, which the template may not have.
fn part(template: &str, start: usize) -> TextSection {
    TextSection {
        name: format!("{} (as rendered)", template.trim()),
        start,
    }
}
