//! `vars`: `$(NAME)` in some fields becomes a value of a resource, as it is at the very end.

use foldhash::{HashMap, HashSet};
use krm_yaml::{Node, Number, Path, Value, ValueKind};

use super::field_paths::KustomizeFieldPath;
use super::field_specs::{FieldSpec, Missing};
use super::id::{GvkPattern, KustomizeId};
use super::scalars;
use super::settings::Settings;
use super::target::near_misses;
use super::tracking::Tracking;
use super::workspace::{Workspace, step_record};
use crate::diagnostic::{Error, Result};
use crate::stream::{ResourceId, secrets};

pub struct Var {
    written: Node,
    name: String,
    /// The resource that its `objref` named at the end of its own layer.
    source: Result<ResourceId>,
    path: KustomizeFieldPath,
}

impl Var {
    pub fn read_list(
        kustomization: Settings<'_>,
        ids: &[ResourceId],
        work: &Workspace<'_>,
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
                written: entry.map.to_node(),
                name: entry.text("name")?,
                source: source_of(object, ids, work)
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

    fn value(&self, work: &Workspace<'_>) -> Result<Node> {
        let id = self.source.clone()?;
        let value = self.path.get(work.root(id));
        let problem = if work.stream.position(id).is_none() {
            "has been deleted".to_owned()
        } else if !value.exists() {
            format!("has no field `{}`", self.path.text)
        } else {
            if self.path.is_secret_in(&work.stream[id]) {
                secrets::note_copy(value, work.sink);
            }
            return Ok(match (value.kind(), value.as_number()) {
                (ValueKind::String | ValueKind::Null, _) => Node::string(scalars::as_typed(value)),
                (_, Some(Number::Float(float))) => Node::plain(&float.to_string()),
                (ValueKind::Bool, _) => Node::plain(&value.raw_text().to_ascii_lowercase()),
                _ => value.to_node(),
            });
        };
        Err(Error::at(
            self.written.value(),
            format!(
                "the var `{}` comes from {}, which {problem}",
                self.name,
                work.id(id)
            ),
        ))
    }
}

fn source_of(object: Settings<'_>, ids: &[ResourceId], work: &Workspace<'_>) -> Result<ResourceId> {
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
    let is_it = |id: KustomizeId<'_>| {
        id.name == name
            && id.gvk == gvk.gvk()
            && (namespace.is_empty() || id.is_cluster_scoped() || id.namespace == namespace)
    };
    let mut matching = ids
        .iter()
        .copied()
        .filter(|&id| work.all_ids(id).any(is_it));
    let problem = match (matching.next(), matching.next()) {
        (Some(only), None) => return Ok(only),
        (None, _) => format!(
            "matches nothing; {}",
            near_misses(&gvk.kind, &name, ids, work)
        ),
        (Some(first), Some(second)) => {
            format!(
                "matches both {} and {}; give its `namespace`",
                work.id(first),
                work.id(second)
            )
        }
    };
    Err(Error::at(
        object.map,
        format!("the `objref` of this var {problem}"),
    ))
}

pub fn resolve(
    vars: &[Var],
    specs: &[FieldSpec],
    ids: &[ResourceId],
    work: &mut Workspace<'_>,
) -> Result<()> {
    let Some(first) = vars.first() else {
        return Ok(());
    };
    let mut expander = VarExpander::default();
    for var in vars {
        if expander
            .values
            .insert(&var.name, var.value(work)?)
            .is_some()
        {
            let message = format!(
                "the var `{}` is declared twice, perhaps by two uses of one base",
                var.name
            );
            return Err(Error::at(var.written.value(), message));
        }
    }
    let mut record = step_record("vars", first.written.value());
    record.configs.clear();
    work.step(record, |work| {
        for &id in ids {
            for spec in specs {
                for field in spec.fields(id, Missing::Skip, work)? {
                    for (path, value) in
                        expander.edits(&field, work.root(id).at(&field), work.tracking(id))
                    {
                        work.set(id, &path, &value)?;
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
        let warning = format!("no field that takes vars has `$({})`", var.name);
        work.warnings.note_match(var.written.value(), Some(warning));
    }
    Ok(())
}

#[derive(Default)]
struct VarExpander<'a> {
    values: HashMap<&'a str, Node>,
    used: HashSet<&'a str>,
}

impl VarExpander<'_> {
    /// The field is a string, or a map or list of them.
    fn edits(&mut self, field: &Path, value: Value<'_>, tracking: &Tracking) -> Vec<(Path, Node)> {
        let mut edits = Vec::new();
        value.walk(|trail, string| {
            // A string that kustomize has looked at here is no `>` block any more.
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
            trail.crumbs().is_empty()
        });
        edits
    }

    /// None for an unknown name, and for a map or a list.
    fn scalar(&mut self, name: &str) -> Option<Node> {
        let (&name, value) = self.values.get_key_value(name)?;
        self.used.insert(name);
        value.value().text().map(|_| value.clone())
    }

    /// A var that is the whole text keeps its type. `$$` is a `$`.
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
            // Without a `)` there is none for any later `$(` either.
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
            if new.len() > MOST_BYTES {
                break;
            }
        }
        Node::string(new + rest)
    }
}

/// Past the limit for one resource, so that the edit is refused before it can fill the memory.
const MOST_BYTES: usize = 128 << 20;
