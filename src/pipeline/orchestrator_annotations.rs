//! Restoring the annotations that kustomize, kpt and Helm send, after the last step of a run.

use krm_kube::annotations::{self, HELM_PREFIX};

use super::input::{InputText, Provenance};
use crate::diagnostic::Result;
use crate::stream::Stream;

/// kustomize, kpt and Helm need their annotations back, whatever the steps did to them.
pub fn restore(stream: &mut Stream, provenance: &Provenance) -> Result<()> {
    let is_under_helm = provenance.texts.iter().any(InputText::is_from_helm);
    let is_under_orchestrator = provenance.request.is_some();
    if !is_under_helm && !is_under_orchestrator {
        return Ok(());
    }
    let is_needed = |key: &str| {
        (is_under_helm && key.starts_with(HELM_PREFIX))
            || (is_under_orchestrator && annotations::is_orchestrator_annotation(key))
    };
    let mut lost = Vec::new();
    for id in stream.ids().filter(|&id| stream[id].origin.input.is_some()) {
        let Some(before) = stream.root_before_edits(id).map(annotations::of) else {
            continue;
        };
        let now = annotations::of(stream[id].root());
        if before.is(now) {
            continue;
        }
        for (key, value) in before.entries() {
            if is_needed(key) && now.get(key) != value {
                lost.push((id, annotations::path(key), value.to_node()));
            }
        }
    }
    for (id, path, value) in lost {
        stream.set(id, &path, &value)?;
    }
    Ok(())
}
