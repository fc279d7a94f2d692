//! kustomize's nameReference transformer, which updates references to resources whose name or
//! namespace has changed. It runs once, at the end of the build.
//!
//! For example, when the ConfigMap `app` has become `prod-app-5g7kh2m9tc`, a Deployment's
//! `configMapRef: {name: app}` gets the new name. The `nameReference` fieldSpecs say which fields
//! refer to which kinds. The resource with the reference is the *referrer*; the resource that it
//! names is the *target*.

use foldhash::HashMap;
use krm_yaml::{Path, Value, ValueKind};

use super::field_config::FieldConfig;
use super::field_specs::{FieldSpec, MissingField};
use super::id::{Gvk, GvkPattern, KustomizeId};
use super::workspace::Workspace;
use crate::diagnostic::Result;
use crate::stream::ResourceId;

/// Says that the field in `spec` may hold the name of a resource of the kind `target`.
#[derive(Clone, Copy)]
struct NameReferenceRule<'a> {
    target: &'a GvkPattern,
    spec: &'a FieldSpec,
}

/// Resources by each name that they had earlier. Only a resource with a previous id can be a
/// target.
type ByPreviousName = HashMap<String, Vec<ResourceId>>;

/// Updates the references in the resources `ids`. Fails if a reference is ambiguous.
pub fn fix(ids: &[ResourceId], config: &FieldConfig, workspace: &mut Workspace<'_>) -> Result<()> {
    let mut by_name = ByPreviousName::default();
    for &id in ids {
        check_subjects(id, workspace)?;
        for previous in workspace.previous_ids(id) {
            let with_name = by_name.entry(previous.name.to_owned()).or_default();
            if with_name.last() != Some(&id) {
                with_name.push(id);
            }
        }
    }
    if by_name.is_empty() {
        return Ok(());
    }

    let sections = config.name_references();
    let mut rules_by_type: HashMap<[String; 3], Vec<NameReferenceRule<'_>>> = HashMap::default();
    for &id in ids {
        let gvk = workspace.original_id(id).gvk;
        let rules = rules_by_type
            .entry([gvk.group, gvk.version, gvk.kind].map(str::to_owned))
            .or_insert_with(|| {
                let all = sections.iter().flat_map(|&(target, specs)| {
                    specs
                        .iter()
                        .map(move |spec| NameReferenceRule { target, spec })
                });
                all.filter(|rule| rule.spec.applies_to(gvk)).collect()
            });
        for &rule in rules.iter() {
            for field in rule
                .spec
                .fields_of_any_kind(id, MissingField::Skip, workspace)?
            {
                let referrer = Referrer {
                    id,
                    rule,
                    by_name: &by_name,
                };
                for (path, text) in referrer.edits(&field, workspace)? {
                    workspace.set_text(id, &path, &text)?;
                }
            }
        }
    }
    Ok(())
}

/// The index and `namespace` of each ServiceAccount in a RoleBinding's `subjects`. Empty for any
/// other kind.
fn subject_namespaces<'a>(
    id: ResourceId,
    workspace: &'a Workspace<'_>,
) -> impl Iterator<Item = (usize, Value<'a>)> {
    let is_binding = workspace.stream[id].identity().kind() == "RoleBinding";
    let subjects = if is_binding {
        workspace.root(id).get("subjects")
    } else {
        Value::MISSING
    };
    let accounts = subjects
        .items()
        .enumerate()
        .filter(|(_, subject)| subject.get("kind").raw_text() == "ServiceAccount");
    accounts.map(|(index, subject)| (index, subject.get("namespace")))
}

/// Rejects a RoleBinding whose ServiceAccount has a non-string `namespace`, as kustomize does.
fn check_subjects(id: ResourceId, workspace: &Workspace<'_>) -> Result<()> {
    match subject_namespaces(id, workspace)
        .find(|(_, namespace)| namespace.exists() && namespace.kind() != ValueKind::String)
    {
        Some((index, namespace)) => Err(workspace.stream[id].error(
            &Path::of(&["subjects"]).join(index).join("namespace"),
            format!(
                "is {}, which kustomize refuses; give a namespace, or remove the key",
                namespace.kind()
            ),
        )),
        None => Ok(()),
    }
}

/// A resource that may hold references, with the rule being applied to it.
struct Referrer<'a> {
    id: ResourceId,
    rule: NameReferenceRule<'a>,
    by_name: &'a ByPreviousName,
}

impl Referrer<'_> {
    /// The paths and new values that update the references in `field`. The field holds a name, a
    /// map with a `name` and a `namespace`, or a list of either.
    fn edits(&self, field: &Path, workspace: &Workspace<'_>) -> Result<Vec<(Path, String)>> {
        let value = workspace.root(self.id).at(field);
        let references = if value.is_seq() {
            value
                .items()
                .enumerate()
                .map(|(index, item)| (field.join(index), item))
                .collect()
        } else {
            vec![(field.clone(), value)]
        };
        let mut edits = Vec::new();
        for (path, reference) in references {
            let Some(target) = self.target(&path, reference, workspace)? else {
                continue;
            };
            let identity = workspace.stream[target].identity();
            if !reference.is_map() {
                edits.push((path, identity.name().to_owned()));
                continue;
            }
            edits.push((path.join("name"), identity.name().to_owned()));
            if !identity.namespace().is_empty() {
                edits.push((path.join("namespace"), identity.namespace().to_owned()));
            }
        }
        Ok(edits)
    }

    /// Finds the resource that `reference` names. `None` if no resource with that previous name
    /// qualifies; an error if several do and they would give different results.
    fn target(
        &self,
        path: &Path,
        reference: Value<'_>,
        workspace: &Workspace<'_>,
    ) -> Result<Option<ResourceId>> {
        let name = if reference.is_map() {
            reference.get("name")
        } else {
            reference
        };
        let Some(with_name) = name.text().and_then(|name| self.by_name.get(name)) else {
            return Ok(None);
        };
        let mut candidates = with_name.clone();
        candidates
            .retain(|&id| self.has_right_type(id, workspace) && self.can_refer_to(id, workspace));
        if reference.get("namespace").exists() && !candidates.is_empty() {
            let namespace = reference.get("namespace").raw_text();
            // If any visible resource started out in that namespace, match on original namespaces.
            // Otherwise match on current ones.
            let started_in_namespace =
                |id: ResourceId| workspace.original_id(id).namespace == namespace;
            let match_original_namespace = candidates.iter().any(|&id| started_in_namespace(id))
                || workspace
                    .stream
                    .ids()
                    .any(|id| started_in_namespace(id) && self.can_see(id, workspace));
            candidates.retain(|&id| {
                if match_original_namespace {
                    started_in_namespace(id)
                } else {
                    workspace.id(id).namespace == namespace
                }
            });
        }
        // Break ties by name prefixes and suffixes, first loosely and then strictly.
        for empty_affixes in [EmptyAffixes::MatchAny, EmptyAffixes::MatchOnlyEmpty] {
            if candidates.len() > 1 {
                candidates.retain(|&id| self.has_matching_affixes(id, empty_affixes, workspace));
            }
        }

        let Some(&first) = candidates.first() else {
            return Ok(None);
        };
        let differs = |id: &&ResourceId| {
            let [one, other] = [first, **id].map(|id| workspace.id(id));
            one.name != other.name || (reference.is_map() && one.namespace != other.namespace)
        };
        match candidates.iter().find(differs) {
            None => Ok(Some(first)),
            Some(&other) => Err(workspace.stream[self.id].error(
                path,
                format!(
                    "may mean {} or {}; give them different names from the start",
                    workspace.id(first),
                    workspace.id(other)
                ),
            )),
        }
    }

    /// Whether a previous id of the candidate has the kind that the rule refers to. For a
    /// `roleRef`, it must also match the `apiGroup` and `kind` given there.
    fn has_right_type(&self, id: ResourceId, workspace: &Workspace<'_>) -> bool {
        let previously_matched = |pattern: Gvk<'_>| {
            workspace
                .previous_ids(id)
                .any(|previous| previous.gvk.matches(pattern))
        };
        let role = workspace.root(self.id).get("roleRef");
        let role_type = Gvk {
            group: role.get("apiGroup").raw_text(),
            version: "",
            kind: role.get("kind").raw_text(),
        };
        let is_typed_role =
            self.rule.spec.path.ends_with("roleRef/name") && role.get("apiGroup").exists();
        previously_matched(self.rule.target.gvk())
            && (!is_typed_role || previously_matched(role_type))
    }

    /// Whether `other` is in the referrer's namespace, or either of them is cluster-scoped.
    fn shares_scope(&self, other: KustomizeId<'_>, workspace: &Workspace<'_>) -> bool {
        let own = workspace.id(self.id);
        own.is_cluster_scoped() || other.is_cluster_scoped() || own.namespace == other.namespace
    }

    /// Whether the candidate is in the referrer's scope or, if the referrer is a RoleBinding, in
    /// the namespace of one of its ServiceAccount subjects.
    fn can_see(&self, id: ResourceId, workspace: &Workspace<'_>) -> bool {
        let namespace = workspace.stream[id].identity().namespace();
        self.shares_scope(workspace.id(id), workspace)
            || subject_namespaces(self.id, workspace)
                .any(|(_, named)| named.text() == Some(namespace))
    }

    /// Whether the referrer can name the candidate. Only a ServiceAccount can be named across
    /// namespaces.
    fn can_refer_to(&self, id: ResourceId, workspace: &Workspace<'_>) -> bool {
        let other = workspace.id(id);
        self.shares_scope(other, workspace)
            || (other.gvk.kind == "ServiceAccount" && self.can_see(id, workspace))
    }

    /// Whether the candidate and the referrer got the same outermost name prefixes and suffixes.
    /// When a base is used several times, this picks the target from the referrer's own copy.
    fn has_matching_affixes(
        &self,
        id: ResourceId,
        empty_affixes: EmptyAffixes,
        workspace: &Workspace<'_>,
    ) -> bool {
        let [own, other] = [self.id, id].map(|id| &workspace.tracking(id).history);
        let endings_match =
            |own: &[String], other: &[String]| match (own.is_empty(), other.is_empty()) {
                (false, false) => own.ends_with(other) || other.ends_with(own),
                (true, true) => true,
                _ => empty_affixes == EmptyAffixes::MatchAny,
            };
        endings_match(&own.prefixes, &other.prefixes)
            && endings_match(&own.suffixes, &other.suffixes)
    }
}

/// What an empty list of name prefixes, or of suffixes, matches.
#[derive(Clone, Copy, PartialEq)]
enum EmptyAffixes {
    MatchAny,
    MatchOnlyEmpty,
}
