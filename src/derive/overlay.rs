//! The entry point of `derive`: pairs the old and new resources, finds the overlay's steps in
//! order, and warns if the overlay contains Secret values.

use krm_kube::secrets::{self, SecretScope};
use krm_yaml::{Node, Segment};

use super::progress::DeriveProgress;
use super::proof::{ExactOverlay, Proof};
use super::selectors::Selectors;
use super::trial::Trial;
use super::{broad_steps, images, patches};
use crate::diagnostic::{Diagnostic, Result, Sink};
use crate::diff;
use crate::overlay::Registry;
use crate::stream::Resource;

/// The text of an overlay that gives the old manifests exactly the values of the new ones.
pub fn overlay(
    old: &[Resource],
    new: &[Resource],
    registry: &Registry,
    sink: &mut Sink,
) -> Result<String> {
    let [all_old, all_new] = [old, new].map(|side| {
        side.iter()
            .filter(|resource| resource.is_manifest())
            .collect::<Vec<_>>()
    });
    // Identical duplicates of a resource get the same edits, so one of them is enough here. The
    // proof checks them all.
    let old_manifests = diff::without_equal_copies(&all_old);
    let new_manifests = diff::without_equal_copies(&all_new);
    let pairing = diff::pair(&old_manifests, &new_manifests)?;
    let mut indexes = Vec::new();
    for (new, partner) in pairing.partners.iter().enumerate() {
        if let Some(old) = *partner {
            indexes.push((old, new));
        }
    }
    // In the old order, so that the overlay reads like the vendor's file.
    indexes.sort_unstable();
    let pairs = indexes
        .into_iter()
        .map(|(old, new)| (old_manifests[old], new_manifests[new]));

    let mut progress = DeriveProgress::new(pairs.collect(), Trial { registry, sink });
    progress.steps.extend(drop_step(
        &old_manifests,
        &pairing.removed().collect::<Vec<_>>(),
    ));
    broad_steps::move_namespaces(&mut progress);
    broad_steps::rename(&mut progress);
    patches::change_identities(&mut progress);
    broad_steps::set_metadata(&mut progress, "labels");
    broad_steps::set_metadata(&mut progress, "annotations");
    images::change_images(&mut progress);

    let added: Vec<_> = pairing.added().map(|index| new_manifests[index]).collect();
    let proof = Proof {
        progress: &progress,
        old,
        new: &all_new,
        added: &added,
    };
    let ExactOverlay {
        text,
        skips_validation,
    } = proof.exact_overlay(patches::find_edits(&progress))?;
    let warnings = [
        skips_validation.then(|| {
            Diagnostic::warning(
                "the new side has errors that the old one lacks, so the overlay sets \
                `validate: false`; remove that line and run it to see them",
            )
        }),
        secret_warning(&progress, &added, &text),
        diff::left_out_warning(old, new),
    ];
    sink.report_all(warnings.into_iter().flatten());
    Ok(text)
}

/// A `drop` step for the resources that the new side lacks. It runs first, so that later steps need
/// not exclude them.
fn drop_step(old: &[&Resource], removed: &[usize]) -> Option<Node> {
    if removed.is_empty() {
        return None;
    }
    let identities = old.iter().map(|resource| resource.identity().clone());
    let selectors = Selectors::new(identities.collect(), std::iter::empty());
    Some(Node::map([
        ("select", selectors.by_name(removed)),
        ("drop", Node::empty_map()),
    ]))
}

/// A warning if the overlay `text` contains values of a Secret, since users are likely to commit
/// it.
fn secret_warning(
    progress: &DeriveProgress<'_>,
    added: &[&Resource],
    text: &str,
) -> Option<Diagnostic> {
    let mut secrets_written = added.to_vec();
    secrets_written.retain(|resource| secrets::holds_values(resource.object()));
    for pair in &progress.pairs {
        let is_written = |difference: &diff::Difference| {
            let field = difference.field.path();
            let is_content = |key: &str| secrets::CONTENT_KEYS.contains(&key);
            let is_secret_value = difference.secret_field(pair.target.is_secret()).is_some()
                && field.iter().filter_map(Segment::key).any(is_content);
            difference.new().exists()
                && (is_secret_value || SecretScope::new(difference.new(), false).holds_values())
        };
        if pair.differences.iter().any(is_written) {
            secrets_written.push(pair.target);
        }
    }
    let names: Vec<_> = secrets_written
        .iter()
        .map(|secret| secret.identity().to_string())
        .collect();
    let whose = if !names.is_empty() {
        names.join(", ")
    } else if contains_secret_value(text, progress.trial.sink) {
        "a Secret".to_owned()
    } else {
        return None;
    };
    Some(Diagnostic::warning(format!(
        "the overlay holds values of {whose}; guard it as you would the Secret, or make them parameters"
    )))
}

/// Whether any value in the overlay contains a known Secret value. Keys are not searched, since a
/// Secret may hold a YAML file with lines such as `metadata:`.
fn contains_secret_value(overlay: &str, sink: &Sink) -> bool {
    let Some(root) = diff::open_document(overlay) else {
        return false;
    };
    let texts = root.value().get("spec").scalar_texts();
    let mask = sink.value_mask_for(texts.iter().copied());
    texts.into_iter().any(|text| mask.apply(text) != text)
}
