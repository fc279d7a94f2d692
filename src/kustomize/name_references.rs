//! kustomize's nameReference transformer, which updates references to resources whose name or
//! namespace has changed. It runs once, at the end of the build.
//!
//! For example, when the ConfigMap `app` has become `prod-app-5g7kh2m9tc`, a Deployment's
//! `configMapRef: {name: app}` gets the new name. The `nameReference` fieldSpecs say which fields
//! refer to which kinds. The resource with the reference is the *referrer*; the resource that it
//! names is the *target*.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;
use krm_yaml::{Path, Value, ValueKind};

use super::field_config::FieldConfig;
use super::field_specs::{FieldSpec, MissingField};
use super::id::{Gvk, GvkPattern, KustomizeId, NO_NAMESPACE};
use super::reference_targets::{ByNamespace, Candidates};
use super::workspace::Workspace;
use crate::diagnostic::Result;
use crate::stream::ResourceId;

/// Says that the field in `spec` may hold the name of a resource of the kind `target`.
#[derive(Clone, Copy)]
struct NameReferenceRule<'a> {
    target: &'a GvkPattern,
    spec: &'a FieldSpec,
}

/// The resources that references may point at.
#[derive(Default)]
struct PossibleTargets {
    /// By each name that they had earlier. Only a resource with a previous id can be a target.
    by_name: HashMap<String, ByNamespace>,
    /// All resources, by the namespace that they started out in.
    by_original_namespace: OnceCell<HashMap<String, ByNamespace>>,
    /// The candidates for a name that many resources had, by all that they depend on.
    candidates: RefCell<HashMap<Vec<String>, Rc<Candidates>>>,
}

impl PossibleTargets {
    fn started_in(&self, namespace: &str, workspace: &Workspace<'_>) -> Option<&ByNamespace> {
        let index = self.by_original_namespace.get_or_init(|| {
            let mut index: HashMap<_, ByNamespace> = HashMap::default();
            for id in workspace.stream.ids() {
                let namespace = workspace.original_id(id).namespace.to_owned();
                index.entry(namespace).or_default().push(id);
            }
            index
        });
        index.get(namespace)
    }
}

/// Updates the references in the resources `ids`. Fails if a reference is ambiguous.
pub fn fix(ids: &[ResourceId], config: &FieldConfig, workspace: &mut Workspace<'_>) -> Result<()> {
    let mut targets = PossibleTargets::default();
    for &id in ids {
        check_subjects(id, workspace)?;
        for previous in workspace.previous_ids(id) {
            targets
                .by_name
                .entry(previous.name.to_owned())
                .or_default()
                .push(id);
        }
    }
    if targets.by_name.is_empty() {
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
                    targets: &targets,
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
    targets: &'a PossibleTargets,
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
        let Some(all) = name
            .text()
            .and_then(|name| self.candidates(name, reference, workspace))
        else {
            return Ok(None);
        };
        // Break ties by name prefixes and suffixes, first loosely and then strictly.
        let mut candidates = all.near(self.id, workspace);
        let mut is_tie = all.ids.len() > 1;
        for empty_affixes in [EmptyAffixes::MatchAny, EmptyAffixes::MatchOnlyEmpty] {
            if is_tie {
                candidates.retain(|&id| self.has_matching_affixes(id, empty_affixes, workspace));
                is_tie = candidates.len() > 1;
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
                    "may mean {} or {}; give them different names in the files that define them",
                    workspace.id(first),
                    workspace.id(other)
                ),
            )),
        }
    }

    /// The resources that once had the `name` in `reference`, and are of the right kind and
    /// namespace. `None` if no resource had that name.
    fn candidates(
        &self,
        name: &str,
        reference: Value<'_>,
        workspace: &Workspace<'_>,
    ) -> Option<Rc<Candidates>> {
        let with_name = self.targets.by_name.get(name)?;
        let namespace = Some(reference.get("namespace")).filter(|value| value.exists());
        let namespace = namespace.map(Value::raw_text);
        let find = || {
            Rc::new(Candidates::new(
                self.find_candidates(with_name, namespace, workspace),
            ))
        };
        if !with_name.is_many() {
            return Some(find());
        }
        let (target, role) = (self.rule.target, workspace.root(self.id).get("roleRef"));
        let mut key = vec![
            name,
            &target.group,
            &target.version,
            &target.kind,
            &self.rule.spec.path,
        ];
        key.extend(
            [role.get("apiGroup"), role.get("kind")].map(|field| field.text().unwrap_or("-")),
        );
        key.extend([namespace.unwrap_or("-"), workspace.id(self.id).namespace]);
        key.extend(
            subject_namespaces(self.id, workspace).map(|(_, named)| named.text().unwrap_or("-")),
        );
        let key = key.into_iter().map(str::to_owned).collect();
        Some(
            self.targets
                .candidates
                .borrow_mut()
                .entry(key)
                .or_insert_with(find)
                .clone(),
        )
    }

    /// `namespace` is the one that the reference gives, if any.
    fn find_candidates(
        &self,
        with_name: &ByNamespace,
        namespace: Option<&str>,
        workspace: &Workspace<'_>,
    ) -> Vec<ResourceId> {
        let visible = self.visible_namespaces(workspace);
        let started_in_namespace = |id| Some(workspace.original_id(id).namespace) == namespace;
        // If any visible resource started out in that namespace, match on original namespaces.
        // Otherwise match on current ones.
        let matches_original = namespace.is_some_and(|namespace| {
            let started_there = self.targets.started_in(namespace, workspace);
            let mut near = started_there
                .into_iter()
                .flat_map(|all| all.within(visible.as_deref(), workspace));
            near.any(|id| self.can_see(id, workspace))
        });
        let searched = match namespace {
            Some(namespace) if !matches_original => Some(vec![namespace]),
            _ => visible,
        };
        let is_in_namespace = |id| match namespace {
            None => true,
            Some(_) if matches_original => started_in_namespace(id),
            Some(namespace) => workspace.id(id).namespace == namespace,
        };
        let found = with_name
            .within(searched.as_deref(), workspace)
            .filter(|&id| {
                self.has_right_type(id, workspace)
                    && self.can_refer_to(id, workspace)
                    && is_in_namespace(id)
            });
        workspace.stream.in_order(found.collect())
    }

    /// The namespaces of the resources for which [`Self::can_see`] may be true. `None` stands for all.
    fn visible_namespaces<'w>(&self, workspace: &'w Workspace<'_>) -> Option<Vec<&'w str>> {
        let own = Some(workspace.id(self.id)).filter(|own| !own.is_cluster_scoped())?;
        let of_subjects =
            subject_namespaces(self.id, workspace).filter_map(|(_, named)| named.text());
        let of_subjects = of_subjects.map(|name| if name.is_empty() { "default" } else { name });
        Some(of_subjects.chain([own.namespace, NO_NAMESPACE]).collect())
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
