//! The config and entry point of the `namespace` step, as in `namespace: {name: prod}`.
//!
//! The step works out which resources move, and then searches the whole stream, selected or not,
//! for references to them. All edits are made at the end, so that every decision is based on the
//! old namespaces. This file also reports a step that moves nothing, a SealedSecret that would no
//! longer decrypt, and an unknown kind that may be cluster-scoped.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use krm_kube::names::{StringFormat, is_dns_label};
use krm_kube::{Catalog, references, sealed_secrets};
use krm_yaml::jsonpath::JsonPath;
use krm_yaml::{Node, Path, Segment, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::moves::{MetadataField, NamespaceMoves};
use super::old_namespaces;
use super::rewriter::NamespaceRewriter;
use super::scopes::Scopes;
use crate::config::names::{KindName, NamespaceName, checked_string};
use crate::config::{Located, OneOrMany};
use crate::diagnostic::{Diagnostic, Error, Result, Severity, Sink};
use crate::functions::computed_key::{ComputedKey, key_at};
use crate::functions::shared::overrides::OverridePaths;
use crate::functions::shared::reference_updater::ReferenceUpdater;
use crate::functions::step::{Build, BuiltPart, Run, StepConfig, StreamStep};
use crate::stream::{Question, Resource, ResourceId, Stream, Within};

checked_string!(
    /// A namespace, or `*` for all.
    FromName,
    StringFormat {
        is_valid: |text| text == "*" || is_dns_label(text),
        noun: "namespace",
        advice: "give names, or \"*\" for all",
    }
);

/// Moves resources to a namespace, and updates the references to them.
///
/// ```yaml
/// - namespace: {name: prod}
/// ```
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Namespace {
    /// The namespace to move to.
    name: NamespaceName,
    /// The namespaces to move out of. Default: the one that the resources use. `[]` only fills in
    /// missing namespaces, and `["*"]` moves everything.
    from: Option<OneOrMany<FromName>>,
    /// More kinds that have no namespace, each as `Kind` or `Kind.group`.
    #[serde(default)]
    cluster_scoped: OneOrMany<KindName>,
    /// JSONPaths under which the old namespace is replaced wherever it is a whole word, instead of
    /// getting a warning.
    #[serde(default)]
    rewrite: OneOrMany<Located<JsonPath>>,
    /// JSONPaths under which a possible reference stays as it is, without a warning.
    #[serde(default)]
    ignore: OneOrMany<Located<JsonPath>>,
    /// JSONPaths under which nothing changes, not even a certain reference.
    #[serde(default)]
    keep: OneOrMany<Located<JsonPath>>,
}

impl StepConfig for Namespace {
    fn computed_key(path: &[Segment], _: Value<'_>) -> ComputedKey {
        match key_at(path, 0) {
            "name" | "from" => ComputedKey::Unchecked,
            _ => ComputedKey::FIXED,
        }
    }

    fn build(self, _: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        Ok(Box::new(self))
    }
}

/// A reference without a `namespace` that needs one, because its target moves away from the
/// resource that refers to it.
struct UnqualifiedReference {
    id: ResourceId,
    /// The path of the map that holds the reference's name, and that gets the `namespace` key.
    map: Path,
}

/// The fields that get the new namespace `to`, other than references in strings.
struct NamespaceEdits<'a> {
    to: &'a str,
    has_default_rules: bool,
    metadata: Vec<MetadataField>,
    unqualified: Vec<UnqualifiedReference>,
}

impl NamespaceEdits<'_> {
    fn apply(self, stream: &mut Stream) -> Result<()> {
        let name = Node::string(self.to);
        let mut moving = Vec::with_capacity(self.metadata.len());
        for field in self.metadata {
            if field.key == "namespace" {
                moving.push(field.id);
            } else {
                stream.set(field.id, &["metadata".into(), field.key.into()], &name)?;
            }
        }
        if self.has_default_rules {
            stream.move_to_namespace(&moving, self.to)?;
        } else {
            stream.edit_each(&moving, |resource, _| resource.set_namespace(self.to))?;
        }
        for UnqualifiedReference { id, map } in self.unqualified {
            stream.set(id, &map.join("namespace"), &name)?;
            stream.edit(id, |resource| resource.move_namespace_after_name(&map));
        }
        Ok(())
    }
}

impl StreamStep for Namespace {
    fn apply(&self, stream: &mut Stream, selected: &[ResourceId], run: &mut Run<'_>) -> Result<()> {
        self.apply_together(
            &[BuiltPart {
                step: self,
                selected,
            }],
            stream,
            run,
        )
    }

    // The parts differ only in `name` and `from`.
    fn apply_together(
        &self,
        parts: &[BuiltPart<'_>],
        stream: &mut Stream,
        run: &mut Run<'_>,
    ) -> Result<()> {
        let all: Vec<_> = parts
            .iter()
            .flat_map(|part| part.selected)
            .copied()
            .collect();
        self.overrides().check_all_match(stream, run)?;
        let scopes = Scopes::new(stream, &self.cluster_scoped, run.catalog);
        let in_use = LazyCell::new(|| old_namespaces::in_use(stream, &all, &scopes));
        let mut updater = ReferenceUpdater::new(self.overrides());
        let mut edits = Vec::new();
        for (step, selected) in BuiltPart::as_type::<Self>(parts) {
            let mut given: Option<Vec<&str>> = step
                .from
                .as_ref()
                .map(|names| names.iter().map(AsRef::as_ref).collect());
            // A namespace that only other parts have resources in is theirs to move.
            if let Some(given) = given.as_mut().filter(|_| parts.len() > 1) {
                let own = old_namespaces::in_use(stream, selected, &scopes);
                given.retain(|name| own.contains(name) || !in_use.contains(name));
            }
            let to = step.name.as_ref();
            let from = old_namespaces::resolve(given.as_deref(), to, stream, selected, &scopes)?;
            let moves = NamespaceMoves::new(to, from, stream, selected, &scopes, self.overrides())?;
            run.sink
                .report_all(step.nothing_moved_warning(&moves, stream, selected));
            edits.push(step.find_edits(moves, stream, &mut updater, run)?);
        }
        drop(in_use);
        if parts.len() > 1 {
            updater.reconcile(stream, run.sink);
        }
        edits
            .into_iter()
            .try_for_each(|edits| edits.apply(stream))?;
        updater.apply(stream)
    }

    fn follows_references(&self) -> bool {
        true
    }
}

impl Namespace {
    fn overrides(&self) -> OverridePaths<'_> {
        OverridePaths {
            rewrite: &self.rewrite,
            ignore: &self.ignore,
            keep: &self.keep,
        }
    }

    /// Whether the step judges references as any other would, so that they can share findings.
    fn has_default_rules(&self) -> bool {
        self.rewrite.is_empty() && self.keep.is_empty() && self.cluster_scoped.is_empty()
    }

    /// Works out what `moves` changes. The edits to references in strings go to `updater`.
    fn find_edits(
        &self,
        moves: NamespaceMoves<'_>,
        stream: &Stream,
        updater: &mut ReferenceUpdater<'_>,
        run: &mut Run<'_>,
    ) -> Result<NamespaceEdits<'_>> {
        let (to, overrides) = (self.name.as_ref(), self.overrides());
        let mut unqualified = Vec::new();
        let mut errors = Vec::new();
        let mut settled = Vec::new();
        let ids = moves.resources_to_check(self.has_default_rules());
        for (&id, may_mention) in ids.iter().zip(moves.may_be_mentioned_in(&ids)) {
            let resource = &stream[id];
            let rewriter = NamespaceRewriter {
                moves: &moves,
                resource,
                leaves_all: true.into(),
            };
            if may_mention {
                updater.scan(id, resource, &rewriter, run.sink);
            }
            if self.has_default_rules() && rewriter.leaves_all.get() && !moves.changes_namespace(id)
            {
                settled.push(id);
            }
            unqualified.extend(unqualified_references(id, resource, &moves));
            if moves.changes_namespace(id) {
                run.sink
                    .report_all(unknown_scope_warning(resource, run.catalog));
                errors.extend(sealed_secret_error(resource, to, overrides, run.sink));
            }
        }
        Error::if_any(errors)?;
        settled.sort_unstable();
        let is_settled = |id| settled.binary_search(&id).is_ok();
        stream.settle(
            &moves.from.names,
            Within::Text,
            Question::FollowsMove,
            is_settled,
        );

        unqualified.retain(|reference| !overrides.keeps(&stream[reference.id], &reference.map));
        Ok(NamespaceEdits {
            to,
            has_default_rules: self.has_default_rules(),
            metadata: moves.into_metadata_fields(),
            unqualified,
        })
    }

    /// Returns a warning if the step changes no resource and that looks like a mistake.
    fn nothing_moved_warning(
        &self,
        moves: &NamespaceMoves<'_>,
        stream: &Stream,
        selected: &[ResourceId],
    ) -> Option<Diagnostic> {
        let only_fills_in = self.from.is_some() && moves.from.names.is_empty();
        if moves.changes_anything() || only_fills_in {
            return None;
        }
        let used: BTreeSet<_> = selected
            .iter()
            .filter_map(|&id| moves.namespace_after(id))
            .collect();
        // It is no mistake if a resource is already in the new namespace, or if it is in a `from`
        // namespace and so must have been left there on purpose.
        let is_intended = |namespace: &&str| {
            *namespace == moves.to || (self.from.is_some() && moves.from.contains(namespace))
        };
        if used.is_empty() {
            return self.only_references_warning(moves, stream, selected);
        }
        if used.iter().any(is_intended) {
            return None;
        }
        Some(Diagnostic::warning(format!(
            "nothing was moved, because the resources are in {}; \
            to move them, name it in `from` (--from)",
            Vec::from_iter(used).join(", ")
        )))
    }

    /// Returns a warning if only cluster-scoped resources are selected and they refer to
    /// namespaces. Without `from`, nothing then shows which namespace is the old one.
    fn only_references_warning(
        &self,
        moves: &NamespaceMoves<'_>,
        stream: &Stream,
        selected: &[ResourceId],
    ) -> Option<Diagnostic> {
        let named: BTreeSet<_> = selected
            .iter()
            .flat_map(|&id| references::listed(stream[id].object()))
            .filter_map(|reference| reference.namespace)
            .collect();
        if self.from.is_some() || named.is_empty() || named.contains(moves.to) {
            return None;
        }
        Some(Diagnostic::warning(format!(
            "nothing was moved, because no resource has a namespace; they refer to {}; \
            to move those references, name it in `from` (--from)",
            Vec::from_iter(named).join(", ")
        )))
    }
}

/// Returns the error for a SealedSecret that would no longer decrypt in the namespace `to`. If it
/// does not show which namespace it was sealed for, a warning goes to `sink` instead.
fn sealed_secret_error(
    resource: &Resource,
    to: &str,
    overrides: OverridePaths<'_>,
    sink: &mut Sink,
) -> Option<Diagnostic> {
    if !sealed_secrets::is_sealed_for_namespace(resource.object())
        || overrides.suppresses_problems(resource, &sealed_secrets::encrypted_field())
    {
        return None;
    }
    let field = Path::of(&["metadata", "namespace"]);
    let Some(sealed_for) = sealed_secrets::sealed_namespace(resource.object()) else {
        let message = format!(
            "it decrypts only if it was sealed for the namespace `{to}`; if it was, \
            list $.spec.encryptedData under `ignore`"
        );
        sink.report(resource.warning(&field, message));
        return None;
    };
    (sealed_for != to)
        .then(|| resource.diagnostic(Severity::Error, &field, sealed_secrets::advice("namespace")))
}

/// Returns a warning if a resource of an unknown kind is given a namespace although the kind's
/// name, such as `ClusterWidget`, suggests that it is cluster-scoped.
fn unknown_scope_warning(resource: &Resource, catalog: &Catalog) -> Option<Diagnostic> {
    let identity = resource.identity();
    let is_named_for_cluster = identity
        .kind()
        .strip_prefix("Cluster")
        .is_some_and(|rest| rest.starts_with(char::is_uppercase));
    if !is_named_for_cluster
        || !identity.namespace().is_empty()
        || catalog.known_scope(identity).is_some()
    {
        return None;
    }
    let message = "this kind is not known, and was given the namespace; if it is cluster-scoped, \
        list it under `clusterScoped`, and if it is namespaced, give its CRD under `schemas`";
    Some(resource.warning(&Path::of(&["metadata", "namespace"]), message))
}

/// Returns the references in a resource that need an explicit `namespace` after the move.
fn unqualified_references(
    id: ResourceId,
    resource: &Resource,
    moves: &NamespaceMoves<'_>,
) -> Vec<UnqualifiedReference> {
    let ends_in_new_namespace = moves.namespace_after(id) == Some(moves.to);
    if ends_in_new_namespace {
        return Vec::new();
    }
    let mut unqualified = Vec::new();
    for reference in references::bare(resource.object()) {
        if moves.is_moved(
            &[reference.kind],
            reference.name.word,
            resource.identity().namespace(),
        ) {
            unqualified.push(UnqualifiedReference {
                id,
                map: reference.path.parent(),
            });
        }
    }
    unqualified
}
