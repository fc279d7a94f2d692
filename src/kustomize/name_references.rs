//! Making references follow the names and namespaces that have changed. It is done once, at the end.

use foldhash::HashMap;
use krm_yaml::{Path, Value, ValueKind};

use super::field_config::FieldConfig;
use super::field_specs::{FieldSpec, Missing};
use super::id::{Gvk, GvkPattern, KustomizeId};
use super::workspace::Workspace;
use crate::diagnostic::Result;
use crate::stream::ResourceId;

/// A field that may name a resource of some kind.
#[derive(Clone, Copy)]
struct NameReferenceRule<'a> {
    target: &'a GvkPattern,
    spec: &'a FieldSpec,
}

/// Only a resource that has a previous id can be a target.
type ByPreviousName = HashMap<String, Vec<ResourceId>>;

pub fn fix(ids: &[ResourceId], config: &FieldConfig, work: &mut Workspace<'_>) -> Result<()> {
    let mut by_name = ByPreviousName::default();
    for &id in ids {
        check_subjects(id, work)?;
        for previous in work.previous_ids(id) {
            let namesakes = by_name.entry(previous.name.to_owned()).or_default();
            if namesakes.last() != Some(&id) {
                namesakes.push(id);
            }
        }
    }
    if by_name.is_empty() {
        return Ok(());
    }

    let sections = config.name_references();
    let mut rules_by_type: HashMap<[String; 3], Vec<NameReferenceRule<'_>>> = HashMap::default();
    for &id in ids {
        let gvk = work.original_id(id).gvk;
        let rules = rules_by_type
            .entry([gvk.group, gvk.version, gvk.kind].map(str::to_owned))
            .or_insert_with(|| {
                let all = sections.iter().flat_map(|&(target, specs)| {
                    specs
                        .iter()
                        .map(move |spec| NameReferenceRule { target, spec })
                });
                all.filter(|rule| rule.spec.is_for(gvk)).collect()
            });
        for &rule in rules.iter() {
            for field in rule.spec.fields_of_any_kind(id, Missing::Skip, work)? {
                let referrer = Referrer {
                    id,
                    rule,
                    by_name: &by_name,
                };
                for (path, text) in referrer.edits(&field, work)? {
                    work.set_text(id, &path, &text)?;
                }
            }
        }
    }
    Ok(())
}

/// The namespaces of a RoleBinding's ServiceAccounts.
fn subject_namespaces<'a>(
    id: ResourceId,
    work: &'a Workspace<'_>,
) -> impl Iterator<Item = (usize, Value<'a>)> {
    let is_binding = work.stream[id].identity().kind() == "RoleBinding";
    let subjects = if is_binding {
        work.root(id).get("subjects")
    } else {
        Value::MISSING
    };
    let accounts = subjects
        .items()
        .enumerate()
        .filter(|(_, subject)| subject.get("kind").raw_text() == "ServiceAccount");
    accounts.map(|(index, subject)| (index, subject.get("namespace")))
}

fn check_subjects(id: ResourceId, work: &Workspace<'_>) -> Result<()> {
    match subject_namespaces(id, work)
        .find(|(_, namespace)| namespace.exists() && namespace.kind() != ValueKind::String)
    {
        Some((index, namespace)) => Err(work.stream[id].error(
            &Path::of(&["subjects"]).join(index).join("namespace"),
            format!(
                "is {}, which kustomize refuses; give a namespace, or remove the key",
                namespace.kind()
            ),
        )),
        None => Ok(()),
    }
}

struct Referrer<'a> {
    id: ResourceId,
    rule: NameReferenceRule<'a>,
    by_name: &'a ByPreviousName,
}

impl Referrer<'_> {
    /// The field holds a name, a map with a `name` and a `namespace`, or a list of either.
    fn edits(&self, field: &Path, work: &Workspace<'_>) -> Result<Vec<(Path, String)>> {
        let value = work.root(self.id).at(field);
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
            let Some(target) = self.target(&path, reference, work)? else {
                continue;
            };
            let identity = work.stream[target].identity();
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

    fn target(
        &self,
        path: &Path,
        reference: Value<'_>,
        work: &Workspace<'_>,
    ) -> Result<Option<ResourceId>> {
        let name = if reference.is_map() {
            reference.get("name")
        } else {
            reference
        };
        let Some(namesakes) = name.text().and_then(|name| self.by_name.get(name)) else {
            return Ok(None);
        };
        let mut candidates = namesakes.clone();
        candidates.retain(|&id| self.has_right_type(id, work) && self.can_refer_to(id, work));
        if reference.get("namespace").exists() && !candidates.is_empty() {
            let namespace = reference.get("namespace").raw_text();
            // If anything was ever in that namespace, only such resources count.
            let was_there = |id: ResourceId| work.original_id(id).namespace == namespace;
            let goes_by_original = candidates.iter().any(|&id| was_there(id))
                || work
                    .stream
                    .ids()
                    .any(|id| was_there(id) && self.sees(id, work));
            candidates.retain(|&id| {
                if goes_by_original {
                    was_there(id)
                } else {
                    work.id(id).namespace == namespace
                }
            });
        }
        for blanks in [Blanks::FitAll, Blanks::FitBlanks] {
            if candidates.len() > 1 {
                candidates.retain(|&id| self.has_like_affixes(id, blanks, work));
            }
        }

        let Some(&first) = candidates.first() else {
            return Ok(None);
        };
        let differs = |id: &&ResourceId| {
            let [one, other] = [first, **id].map(|id| work.id(id));
            one.name != other.name || (reference.is_map() && one.namespace != other.namespace)
        };
        match candidates.iter().find(differs) {
            None => Ok(Some(first)),
            Some(&other) => Err(work.stream[self.id].error(
                path,
                format!(
                    "may mean {} or {}; give them different names from the start",
                    work.id(first),
                    work.id(other)
                ),
            )),
        }
    }

    fn has_right_type(&self, id: ResourceId, work: &Workspace<'_>) -> bool {
        let once_fitted = |pattern: Gvk<'_>| {
            work.previous_ids(id)
                .any(|previous| previous.gvk.fits(pattern))
        };
        let role = work.root(self.id).get("roleRef");
        let role_type = Gvk {
            group: role.get("apiGroup").raw_text(),
            version: "",
            kind: role.get("kind").raw_text(),
        };
        let is_typed_role =
            self.rule.spec.path.ends_with("roleRef/name") && role.get("apiGroup").exists();
        once_fitted(self.rule.target.gvk()) && (!is_typed_role || once_fitted(role_type))
    }

    fn is_beside(&self, other: KustomizeId<'_>, work: &Workspace<'_>) -> bool {
        let own = work.id(self.id);
        own.is_cluster_scoped() || other.is_cluster_scoped() || own.namespace == other.namespace
    }

    /// A RoleBinding also sees into the namespaces of its subjects.
    fn sees(&self, id: ResourceId, work: &Workspace<'_>) -> bool {
        let namespace = work.stream[id].identity().namespace();
        self.is_beside(work.id(id), work)
            || subject_namespaces(self.id, work).any(|(_, named)| named.text() == Some(namespace))
    }

    fn can_refer_to(&self, id: ResourceId, work: &Workspace<'_>) -> bool {
        let other = work.id(id);
        self.is_beside(other, work) || (other.gvk.kind == "ServiceAccount" && self.sees(id, work))
    }

    /// Of several copies of a base, the right one has got the same prefixes and suffixes last.
    fn has_like_affixes(&self, id: ResourceId, blanks: Blanks, work: &Workspace<'_>) -> bool {
        let [own, other] = [self.id, id].map(|id| &work.tracking(id).history);
        let end_alike = |own: &[String], other: &[String]| match (own.is_empty(), other.is_empty())
        {
            (false, false) => own.ends_with(other) || other.ends_with(own),
            (true, true) => true,
            _ => blanks == Blanks::FitAll,
        };
        end_alike(&own.prefixes, &other.prefixes) && end_alike(&own.suffixes, &other.suffixes)
    }
}

/// What a resource without prefixes, or without suffixes, is like.
#[derive(Clone, Copy, PartialEq)]
enum Blanks {
    FitAll,
    FitBlanks,
}
