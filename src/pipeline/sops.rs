//! Stops a run from silently breaking files that SOPS has encrypted.
//!
//! SOPS stores a message authentication code (MAC) in each file. The MAC covers the unencrypted
//! values too, and all the documents of the file in their order. So nearly any change, even a new
//! label, keeps `sops` from decrypting the file.

use krm_kube::schema::Schema;
use krm_kube::secrets::is_sops_ciphertext;
use krm_yaml::parallel::Workers;
use krm_yaml::{Path, Value};

use super::input::InputText;
use crate::diagnostic::{Diagnostic, Error, Frame, Result, Severity, Sink};
use crate::diff::{self, Sameness};
use crate::sources::InputFiles;
use crate::stream::{Resource, ResourceId, Revision, Stream};

/// Whether the resource has the top-level `sops` map that SOPS adds when it encrypts.
fn is_encrypted(root: Value<'_>) -> bool {
    root.get("sops").is_map()
}

/// Reports each encrypted resource that a step has changed. That is an error if the run would
/// overwrite the file that the resource came from. Otherwise it is only a warning, because the
/// original is safe and Flux ignores the MAC.
pub fn check_edits(stream: &Stream, input_files: InputFiles, sink: &mut Sink) -> Result<()> {
    let mut errors = Vec::new();
    let ids: Vec<_> = stream.ids().collect();
    let edited_and_encrypted = Workers::for_resources(ids.len()).flat_map(&ids, |&id| {
        // A step that removes the `sops` map, as a decrypting function does, does so on purpose.
        (is_encrypted(stream[id].root()) && stream.root_before_edits(id).is_some_and(is_encrypted))
            .then_some(id)
    });
    for id in edited_and_encrypted {
        let resource = &stream[id];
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
    // Revisions come newest first, so the last match is the earliest step.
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
    value.walk_scalars(|_, scalar| is_found |= is_sops_ciphertext(scalar.raw_text()));
    is_found
}

/// Checks the `resources` of an output file that replaces an input. If one is encrypted, they must
/// be exactly the documents of the input that it came from, in the same order.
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
    // A document is identified by its input and the offset at which it starts.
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

#[cfg(test)]
mod tests {
    use krm_yaml::SourceText;

    use super::*;
    use crate::stream::ResourceOrigin;
    use crate::stream::read::{self, ResourceLists};

    const PLAIN: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: plain}\n";
    const ENCRYPTED: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nsops: {mac: x}\n";

    #[test]
    fn an_encrypted_file_must_keep_its_documents_in_order() {
        let texts = [format!("{ENCRYPTED}---\n{PLAIN}"), PLAIN.to_owned()];
        let mut inputs = Vec::new();
        let mut resources = Vec::new();
        for (index, text) in texts.into_iter().enumerate() {
            let source = SourceText::new("a.yaml", text);
            let mut origin = ResourceOrigin::unnamed();
            origin.input = Some(index);
            resources.extend(read::resources(
                krm_yaml::parse(&source).unwrap(),
                origin,
                ResourceLists::Keep,
                &mut Sink::default(),
            ));
            inputs.push(InputText {
                source,
                file: None,
                real_path: None,
            });
        }

        // 0 is the encrypted Secret, 1 is in the same file, and 2 is from the other file.
        for (case, indices, is_allowed) in [
            ("unchanged", &[0, 1][..], true),
            ("reordered", &[1, 0], false),
            ("one dropped", &[0], false),
            ("one added", &[0, 1, 2], false),
            ("one swapped for another file's", &[0, 2], false),
            ("nothing encrypted", &[2, 1], true),
        ] {
            let file: Vec<_> = indices.iter().map(|&at| resources[at].clone()).collect();
            let result = check_file_stays_whole(&file, &inputs);
            assert_eq!(result.is_ok(), is_allowed, "{case}");
        }
    }
}
