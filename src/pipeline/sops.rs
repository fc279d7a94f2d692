//! Protecting files that SOPS has encrypted. Their MAC covers the plain values too, and all the
//! documents of the file in their order, so nearly any change keeps `sops` from decrypting them.

use krm_kube::schema::Schema;
use krm_yaml::{Path, Value};

use super::input::InputText;
use crate::diagnostic::{Diagnostic, Error, Frame, Result, Severity, Sink};
use crate::diff::{self, Sameness};
use crate::sources::InputFiles;
use crate::stream::{Resource, ResourceId, Revision, Stream};

fn is_encrypted(root: Value<'_>) -> bool {
    root.get("sops").is_map()
}

/// Reports each encrypted resource that a step has changed. That is an error if the run would
/// replace the only copy. Otherwise it is a warning: the source is safe, and Flux ignores the MAC.
pub fn check_edits(stream: &Stream, input_files: InputFiles, sink: &mut Sink) -> Result<()> {
    let mut errors = Vec::new();
    for id in stream.ids() {
        let resource = &stream[id];
        // A step that takes the block away, as a decrypting function does, means to.
        if !stream.root_before_edits(id).is_some_and(is_encrypted) || !is_encrypted(resource.root())
        {
            continue;
        }
        let Some((step, field)) = first_breaking_change(stream, id) else {
            continue;
        };
        let message = format!(
            "`{}` changes a resource that sops has encrypted, so it will not decrypt; \
            decrypt it first, or leave it out with `except`",
            step.name
        );
        let warning = resource.warning(&field, message).at(step.position.clone());
        if input_files.will_replace(resource) {
            errors.push(Diagnostic {
                severity: Severity::Error,
                ..warning
            });
        } else {
            sink.report(warning);
        }
    }
    Error::if_any(errors)
}

/// The first step that changed something that the MAC covers, and a field that it changed.
fn first_breaking_change(stream: &Stream, id: ResourceId) -> Option<(&Frame, Path)> {
    let mut first = None;
    let mut after = stream[id].root();
    for Revision { step, before } in stream.revisions(id) {
        let covers_plain_values =
            before.get("sops").get("mac_only_encrypted").as_bool() != Some(true);
        let differences = diff::differences(before, after, Schema::UNKNOWN, Sameness::Exact);
        let breaking = differences.iter().rfind(|difference| {
            covers_plain_values
                || holds_ciphertext(difference.old())
                || holds_ciphertext(difference.new())
        });
        if let Some(difference) = breaking {
            first = Some((&step.frame, difference.field.path()));
        }
        after = before;
    }
    first
}

fn holds_ciphertext(value: Value<'_>) -> bool {
    let mut is_found = false;
    value.walk_scalars(|_, scalar| is_found |= scalar.raw_text().starts_with("ENC["));
    is_found
}

/// For a run in place: fails unless a file with an encrypted resource gets exactly the documents of the
/// input that the resource came from, in their order.
pub fn check_file_stays_whole(resources: &[Resource], inputs: &[InputText]) -> Result<()> {
    let mut from_inputs = resources
        .iter()
        .filter_map(|resource| Some((resource, resource.origin.input?)));
    let Some((encrypted, input)) = from_inputs.find(|(resource, _)| is_encrypted(resource.root()))
    else {
        return Ok(());
    };
    let documents = krm_yaml::parse(&inputs[input].source)?;
    let roots = documents
        .iter()
        .map(krm_yaml::Document::root)
        .filter(|root| root.exists());
    let start_of = |root: Value<'_>| root.position().map(|position| position.offset);
    let old = roots.map(|root| (Some(input), start_of(root)));
    let new = resources.iter().filter(|resource| !resource.is_blank());
    if old.eq(new.map(|resource| (resource.origin.input, start_of(resource.root())))) {
        return Ok(());
    }
    Err(encrypted.error(
        &[],
        "the steps add, drop, move or reorder documents of a file that sops has encrypted, so it \
        would not decrypt; decrypt it first, leave its resources out with `except`, or use -o",
    ))
}
