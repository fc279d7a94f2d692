//! Implements a kustomization's `vars`, which replace `$(NAME)` with a field of some resource, as
//! in `args: ["--host=$(DB_SERVICE)"]`.
//!
//! A var is bound to its resource when the kustomization that declares it has been built. Its value
//! is read and substituted at the end of the whole build, so it reflects later renames. Only the
//! fields in the `varReference` fieldSpecs are searched.

use foldhash::{HashMap, HashSet};
use krm_yaml::{Node, Number, Path, Value, ValueKind};

use super::field_paths::KustomizeFieldPath;
use super::field_specs::{FieldSpec, MissingField};
use super::id::{GvkPattern, KustomizeId};
use super::scalars;
use super::settings::Settings;
use super::target::near_misses;
use super::tracking::Tracking;
use super::workspace::{Workspace, step_record};
use crate::diagnostic::{Error, Result};
use crate::stream::{ResourceId, secrets};

/// One entry of `vars`.
pub struct Var {
    /// The entry in the config, for the position of messages.
    declaration: Node,
    name: String,
    /// The resource that `objref` matched. A failure is kept, and only reported when the var is
    /// resolved.
    source: Result<ResourceId>,
    path: KustomizeFieldPath,
}

impl Var {
    /// Reads a kustomization's `vars`, and binds each to one of its resources, `ids`.
    pub fn read_list(
        kustomization: Settings<'_>,
        ids: &[ResourceId],
        workspace: &Workspace<'_>,
    ) -> Result<Vec<Self>> {
        let read = |entry: Settings<'_>| {
            let object = entry.settings(
                "objref",
                &[
                    "apiVersion",
                    "group",
                    "version",
                    "kind",
                    "name",
                    "namespace",
                ],
            )?;
            Ok(Self {
                declaration: entry.map.to_node(),
                name: entry.text("name")?,
                source: source_of(object, ids, workspace)
                    .map_err(|error| error.or_at(entry.map.position())),
                path: KustomizeFieldPath::of_var(
                    &entry
                        .settings("fieldref", &["fieldPath"])?
                        .text("fieldPath")?,
                ),
            })
        };
        kustomization
            .each("vars", &["name", "objref", "fieldref"])?
            .into_iter()
            .map(read)
            .collect()
    }

    /// Reads the var's value from the current state of its resource.
    fn value(&self, workspace: &Workspace<'_>) -> Result<Node> {
        let id = self.source.clone()?;
        let value = self.path.get(workspace.root(id));
        let problem = if workspace.stream.position(id).is_none() {
            "has been deleted".to_owned()
        } else if !value.exists() {
            format!("has no field `{}`", self.path.text)
        } else {
            if self.path.is_secret_in(&workspace.stream[id]) {
                secrets::note_copy(value, workspace.sink);
            }
            return Ok(match (value.kind(), value.as_number()) {
                (ValueKind::String | ValueKind::Null, _) => {
                    Node::string(scalars::original_text(value))
                }
                (_, Some(Number::Float(float))) => Node::plain(&float.to_string()),
                (ValueKind::Bool, _) => Node::plain(&value.raw_text().to_ascii_lowercase()),
                _ => value.to_node(),
            });
        };
        Err(Error::at(
            self.declaration.value(),
            format!(
                "the var `{}` comes from {}, which {problem}",
                self.name,
                workspace.id(id)
            ),
        ))
    }
}

/// Finds the one resource whose current or previous id matches the `objref` in `object`.
fn source_of(
    object: Settings<'_>,
    ids: &[ResourceId],
    workspace: &Workspace<'_>,
) -> Result<ResourceId> {
    let mut gvk = GvkPattern::read(object)?;
    let (api_version, name, namespace) = (
        object.text("apiVersion")?,
        object.text("name")?,
        object.text("namespace")?,
    );
    if !api_version.is_empty() {
        let (group, version) = api_version.split_once('/').unwrap_or(("", &api_version));
        (gvk.group, gvk.version) = (group.to_owned(), version.to_owned());
    }
    let matches_objref = |id: KustomizeId<'_>| {
        id.name == name
            && id.gvk == gvk.gvk()
            && (namespace.is_empty() || id.is_cluster_scoped() || id.namespace == namespace)
    };
    let mut matching = workspace
        .candidates_named(ids, &name)
        .into_iter()
        .filter(|&id| workspace.all_ids(id).any(matches_objref));
    let problem = match (matching.next(), matching.next()) {
        (Some(only), None) => return Ok(only),
        (None, _) => format!(
            "matches nothing; {}",
            near_misses(&gvk.kind, &name, ids, workspace)
        ),
        (Some(first), Some(second)) => {
            format!(
                "matches both {} and {}; give its `namespace`",
                workspace.id(first),
                workspace.id(second)
            )
        }
    };
    Err(Error::at(
        object.map,
        format!("the `objref` of this var {problem}"),
    ))
}

/// Substitutes the vars in the fields that `specs` selects, and warns about unused vars.
pub fn resolve(
    vars: &[Var],
    specs: &[FieldSpec],
    ids: &[ResourceId],
    workspace: &mut Workspace<'_>,
) -> Result<()> {
    let Some(first) = vars.first() else {
        return Ok(());
    };
    let mut expander = VarExpander::default();
    for var in vars {
        if expander
            .values
            .insert(&var.name, var.value(workspace)?)
            .is_some()
        {
            let message = format!(
                "the var `{}` is declared twice, perhaps by two uses of one base; declare it \
                once, or rename one",
                var.name
            );
            return Err(Error::at(var.declaration.value(), message));
        }
    }
    let mut record = step_record("vars", first.declaration.value());
    record.configs.clear();
    workspace.step(record, |workspace| {
        for &id in ids {
            for spec in specs {
                for field in spec.fields(id, MissingField::Skip, workspace)? {
                    for (path, value) in expander.edits(
                        &field,
                        workspace.root(id).at(&field),
                        workspace.tracking(id),
                    ) {
                        workspace.set(id, &path, &value)?;
                    }
                }
            }
        }
        Ok(())
    })?;
    for var in vars
        .iter()
        .filter(|var| !expander.used.contains(var.name.as_str()))
    {
        let warning = format!(
            "`$({})` is not used in any field that takes vars; remove the var, \
            or list the field under `varReference` in a file of `configurations`",
            var.name
        );
        workspace
            .warnings
            .record_match(var.declaration.value(), Some(warning));
    }
    Ok(())
}

/// The value of each var by name, and the names that have been referred to.
#[derive(Default)]
struct VarExpander<'a> {
    values: HashMap<&'a str, Node>,
    used: HashSet<&'a str>,
}

impl VarExpander<'_> {
    /// The paths and new values that expand the vars in `field`, which holds a string, or a map or
    /// list of strings.
    fn edits(&mut self, field: &Path, value: Value<'_>, tracking: &Tracking) -> Vec<(Path, Node)> {
        let mut edits = Vec::new();
        value.walk(|trail, string| {
            // kustomize rewrites every string that it checks for vars, so a `>` block loses that
            // style and keeps its original line breaks (see `folded_blocks`).
            let is_block = string.raw_text().contains('\n');
            let text = if is_block {
                tracking.text_of(string)
            } else {
                string.raw_text()
            };
            if string.kind() == ValueKind::String
                && (text.contains('$') || text != string.raw_text())
            {
                edits.push((field.concat(&trail.path()), self.expanded(text)));
            }
            // Descend only into the field's direct children.
            trail.crumbs().is_empty()
        });
        edits
    }

    /// Looks up a var and marks it as used. `None` if it is unknown, or is a map or a list.
    fn scalar(&mut self, name: &str) -> Option<Node> {
        let (&name, value) = self.values.get_key_value(name)?;
        self.used.insert(name);
        value.value().text().map(|_| value.clone())
    }

    /// Expands each `$(NAME)` in `text`, leaving unknown names as they are. A var that is the whole
    /// text keeps its type, such as a number. `$$` is an escaped `$`.
    fn expanded(&mut self, text: &str) -> Node {
        let whole = text
            .strip_prefix("$(")
            .and_then(|rest| rest.strip_suffix(')'));
        if let Some(value) = whole.and_then(|name| self.scalar(name)) {
            return value;
        }
        let mut new = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            new += before;
            // If this `$(` is never closed, no later one is either, so the rest is literal text.
            let (piece, next) = match after.strip_prefix('(').map(|inside| inside.split_once(')')) {
                Some(Some((name, next))) => match self.scalar(name) {
                    Some(value) => (value.value().raw_text().to_owned(), next),
                    None => (format!("$({name})"), next),
                },
                Some(None) => (format!("${}", after.replace("$$", "$")), ""),
                None => ("$".to_owned(), after.strip_prefix('$').unwrap_or(after)),
            };
            new += &piece;
            rest = next;
            if new.len() > MAX_EXPANDED_BYTES {
                break;
            }
        }
        Node::string(new + rest)
    }
}

/// Expansion stops at this length so that it cannot exhaust memory. It is above the size limit for
/// a resource, so the incomplete result is rejected when it is written.
const MAX_EXPANDED_BYTES: usize = 128 << 20;
