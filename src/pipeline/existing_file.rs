//! Decides whether a file that is already in an output folder may be pruned or overwritten.
//!
//! An output folder has no record of which files an earlier run wrote, so the decision rests on
//! each file's content. A file of Kubernetes manifests counts as generated. Anything else, such as
//! a `values.yaml` or a README, may be hand-written and must not be lost.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use krm_kube::lists;
use krm_kube::secrets::SecretScope;
use krm_yaml::{Document, SourceText, Value};

use crate::diagnostic::Sink;
use crate::fs::{self, names};
use crate::stream::layout::{self, KUSTOMIZATION};
use crate::stream::read::{self, ResourceLists};
use crate::stream::{Resource, ResourceOrigin};

/// Whether `--prune` may remove a file: it is blank, holds only manifests, or is the
/// `kustomization.yaml` that `slice` generates. A file that cannot be read or parsed is kept.
pub fn is_prunable(path: &Path) -> bool {
    if !names::has_extension(path, &names::MANIFEST_EXTENSIONS) || !path.is_file() {
        return false;
    }
    let Ok(source) = fs::read::text(path) else {
        return false;
    };
    if is_blank(&source) || is_generated_kustomization(path, &source) {
        return true;
    }
    let documents = documents_with_values(&source);
    !documents.is_empty() && documents.iter().all(holds_only_manifests)
}

/// Whether any document in the file holds Secret values. False if the file cannot be read.
pub fn holds_secret(path: &Path) -> bool {
    let documents = fs::read::text(path).map(|source| documents_with_values(&source));
    let holds_values =
        |document: &Document| SecretScope::of_document(document.root()).holds_values();
    documents.is_ok_and(|documents| documents.iter().any(holds_values))
}

/// What would be lost by overwriting an existing file.
#[derive(Debug, PartialEq)]
pub enum Overwrite {
    Safe,
    /// Only items of top-level lists would go. They may have been added by hand, or simply have
    /// been removed from the input, so the user gets a warning.
    LosesListItems,
    /// The file has content that looks hand-written, so the run fails.
    LosesWork,
}

/// Checks what would be lost if the file at `path`, which holds `old`, were replaced by `new`.
///
/// Manifests may always be replaced. A run also copies the other documents of its input, such as a
/// `values.yaml`. An old file with such documents counts as an earlier copy, and may be replaced,
/// if the new text still has all their top-level keys and all of the file's comments.
pub fn check_overwrite(path: &Path, old: &[u8], new: &str) -> Overwrite {
    let Ok(old) = SourceText::decode("", old.to_vec()) else {
        return Overwrite::LosesWork;
    };
    if is_blank(&old) || is_generated_kustomization(path, &old) {
        return Overwrite::Safe;
    }
    let mut non_manifests = documents_with_values(&old);
    let has_values = !non_manifests.is_empty();
    non_manifests.retain(|document| !holds_only_manifests(document));
    if has_values && non_manifests.is_empty() {
        return Overwrite::Safe;
    }

    let Ok(new) = SourceText::decode("", new.into()) else {
        return Overwrite::LosesWork;
    };
    let new_documents = documents_with_values(&new);
    let new_keys: HashSet<_> = new_documents.iter().flat_map(top_level_keys).collect();
    let keeps_keys = non_manifests
        .iter()
        .flat_map(top_level_keys)
        .all(|key| new_keys.contains(&key));
    let is_unparsable = !has_values && krm_yaml::parse(&old).is_err();
    if is_unparsable
        || !keeps_keys
        || !comments(&old.text).is_subset(&comments(&new.text))
        || is_generated_kustomization(path, &new)
    {
        Overwrite::LosesWork
    } else if list_items(&non_manifests).is_subset(&list_items(&new_documents)) {
        Overwrite::Safe
    } else {
        Overwrite::LosesListItems
    }
}

/// The text of each comment. This is approximate: a ` #` inside a string counts too.
fn comments(text: &str) -> HashSet<&str> {
    let comment_of =
        |line| str::strip_prefix(line, '#').or(line.split_once(" #").map(|(_, comment)| comment));
    text.lines().filter_map(comment_of).collect()
}

/// The scalars in top-level lists, such as the `resources` of a kustomization.
fn list_items(documents: &[Document]) -> HashSet<&str> {
    let values = documents
        .iter()
        .flat_map(|document| document.root().entries());
    values
        .flat_map(|(_, list)| list.items())
        .filter_map(Value::text)
        .collect()
}

/// Whether the text has only white space and document markers.
fn is_blank(source: &SourceText) -> bool {
    let mut words = source.text.split_whitespace();
    words.all(|word| matches!(word, "---" | "..."))
}

fn is_generated_kustomization(path: &Path, source: &Arc<SourceText>) -> bool {
    path.ends_with(KUSTOMIZATION) && layout::is_generated_kustomization(source)
}

/// The documents that are not empty. Returns none if the text is not YAML, or holds only comments.
fn documents_with_values(source: &Arc<SourceText>) -> Vec<Document> {
    let mut documents = krm_yaml::parse(source).unwrap_or_default();
    documents.retain(|document| document.root().exists());
    documents
}

/// A document that is not a map is treated as having the single key `None`.
fn top_level_keys(document: &Document) -> Vec<Option<&str>> {
    let root = document.root();
    if root.is_map() {
        root.entries().map(|(key, _)| Some(key)).collect()
    } else {
        vec![None]
    }
}

fn holds_only_manifests(document: &Document) -> bool {
    // A ResourceList may hold a function's config besides its items.
    if lists::is_resource_list(document.root()) {
        return false;
    }
    let resources = read::resources(
        vec![document.clone()],
        ResourceOrigin::unnamed(),
        ResourceLists::Keep,
        &mut Sink::default(),
    );
    resources
        .iter()
        .all(|resource| resource.is_manifest() || is_empty_list(resource))
}

/// Whether this is a Kubernetes List with no items. A `kind` that ends in `List` is not proof
/// enough, so `apiVersion` and `items` must be there too.
fn is_empty_list(resource: &Resource) -> bool {
    resource.is_empty_list()
        && !resource.identity().api_version().is_empty()
        && resource.root().get("items").exists()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MANIFEST: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n";

    fn may_replace(old: &str, new: &str) -> bool {
        check(old, new) == Overwrite::Safe
    }

    fn check(old: &str, new: &str) -> Overwrite {
        check_overwrite(Path::new("out/a.yaml"), old.as_bytes(), new)
    }

    #[test]
    fn manifests_and_empty_files_may_be_replaced_by_anything() {
        for old in [MANIFEST, "", "---\n", &format!("# note\n---\n{MANIFEST}")] {
            assert!(may_replace(old, "replicas: 1\n"), "{old}");
        }
    }

    #[test]
    fn other_content_is_not_replaced_by_a_manifest() {
        let mixed = format!("{MANIFEST}---\nreplicas: 3\n");
        for old in ["replicas: 3\n", "# notes\n", "some prose\n", "a: [", &mixed] {
            assert!(!may_replace(old, MANIFEST), "{old}");
        }
    }

    #[test]
    fn an_earlier_copy_of_another_document_is_updated() {
        assert!(may_replace("replicas: 1\n", "replicas: 2\nimage: a\n"));
        assert!(may_replace("# note\n", "# note\n# more\n"));
        assert!(!may_replace("replicas: 3 # tuned\n", "replicas: 1\n"));
        assert_eq!(
            check("resources: [a, mine]\n", "resources: [a]\n"),
            Overwrite::LosesListItems
        );
        assert!(!may_replace("replicas: 1\nmine: 2\n", "replicas: 2\n"));
    }
}
