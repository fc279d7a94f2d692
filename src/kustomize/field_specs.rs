//! kustomize's fieldSpecs, which say which field of which kinds a transformer edits:
//!
//! ```yaml
//! {kind: Deployment, path: spec/template/metadata/labels, create: true}
//! ```
//!
//! This module parses and merges fieldSpecs, and finds the fields that one selects in a resource.
//! `field_config` holds the lists of them that are in effect.

use std::borrow::Cow;
use std::sync::Arc;

use krm_yaml::{MAX_DEPTH, Node, Path, Value};

use super::id::{Gvk, GvkPattern};
use super::settings::Settings;
use super::workspace::Workspace;
use crate::diagnostic::{Error, Result};
use crate::stream::{Resource, ResourceId};

/// One entry of a `fieldSpecs` list or of a `configurations` section.
#[derive(Clone)]
pub struct FieldSpec {
    /// The group, version and kind of the resources that have the field.
    pub owner: Arc<GvkPattern>,
    /// Keys separated by `/`. Where the path crosses a list, it continues in every item.
    pub path: Arc<str>,
    /// Whether a transformer may create the field if it is missing.
    pub create: bool,
}

/// Whether the calling transformer creates missing fields. A field is only created if its fieldSpec
/// also has `create: true`.
#[derive(Clone, Copy, PartialEq)]
pub enum MissingField {
    Create,
    Skip,
}

impl FieldSpec {
    /// A fieldSpec for `path` in resources of every kind, with `create: true`.
    pub fn for_all_kinds(path: &str) -> Self {
        Self {
            owner: Arc::default(),
            path: path.into(),
            create: true,
        }
    }

    /// Parses the list of fieldSpecs under `key`.
    pub fn read_list(settings: Settings<'_>, key: &str) -> Result<Vec<Self>> {
        let read = |spec: Settings<'_>| {
            Ok(Self {
                owner: Arc::new(GvkPattern::read(spec)?),
                path: spec.text("path")?.into(),
                create: spec.flag("create")?,
            })
        };
        let specs = settings.each(key, &["group", "version", "kind", "path", "create"])?;
        specs.into_iter().map(read).collect()
    }

    pub fn applies_to(&self, gvk: Gvk<'_>) -> bool {
        gvk.matches(self.owner.gvk())
    }

    /// The paths that this fieldSpec selects in a resource, including fields for the caller to
    /// create. Empty if the resource is of another kind.
    ///
    /// As in kustomize, the search can edit the resource: a null at a key marked with `[]`, as in
    /// `volumes[]/name`, becomes an empty list.
    pub fn fields(
        &self,
        id: ResourceId,
        missing: MissingField,
        workspace: &mut Workspace<'_>,
    ) -> Result<Vec<Path>> {
        if self.applies_to(Gvk::of(workspace.stream[id].identity())) {
            self.fields_of_any_kind(id, missing, workspace)
        } else {
            Ok(Vec::new())
        }
    }

    /// Like [`Self::fields`], but does not check the resource's kind.
    pub fn fields_of_any_kind(
        &self,
        id: ResourceId,
        missing: MissingField,
        workspace: &mut Workspace<'_>,
    ) -> Result<Vec<Path>> {
        let resource = &workspace.stream[id];
        let mut search = FieldSpecSearch {
            spec: self,
            resource,
            creates: self.create && missing == MissingField::Create,
            path: Path::default(),
            fields: Vec::new(),
            empty_containers: Vec::new(),
        };
        search.descend(
            resource.root(),
            Some(self.path.strip_prefix('/').unwrap_or(&self.path)),
        )?;
        let FieldSpecSearch {
            fields,
            empty_containers,
            ..
        } = search;
        for (path, empty) in empty_containers {
            workspace.set(id, &path, &empty)?;
        }
        Ok(fields)
    }
}

/// Appends the fieldSpecs in `more` that `list` lacks.
///
/// kustomize counts a new fieldSpec as a duplicate if an existing one has the same path and a kind
/// that the new one covers. So an existing one for Deployments blocks a new one for all kinds.
pub fn merge_into<'a>(
    list: &mut Vec<FieldSpec>,
    more: impl IntoIterator<Item = &'a FieldSpec>,
) -> Result<()> {
    for new in more {
        match list
            .iter()
            .find(|old| old.path == new.path && new.applies_to(old.owner.gvk()))
        {
            Some(old) if old.create != new.create => {
                return Err(Error::new(format!(
                    "two field specs for `{}` disagree about `create`; give the same in both, \
                    or remove the one that is built in already",
                    new.path
                )));
            }
            Some(_) => {}
            None => list.push(new.clone()),
        }
    }
    Ok(())
}

/// Splits a path into its first key and the rest. `\/` is an escaped slash within a key.
fn split_first(path: &str) -> (&str, Option<&str>) {
    let mut slashes = path.match_indices('/').map(|(at, _)| at);
    match slashes.find(|&at| !path[..at].ends_with('\\')) {
        Some(at) => (&path[..at], Some(&path[at + 1..])),
        None => (path, None),
    }
}

/// The state of a search for one fieldSpec's fields in one resource.
struct FieldSpecSearch<'a> {
    spec: &'a FieldSpec,
    resource: &'a Resource,
    /// Whether missing fields count as found, so that the caller creates them.
    creates: bool,
    /// The path of the value being visited.
    path: Path,
    fields: Vec<Path>,
    /// Empty lists and maps to write afterwards, which kustomize's search creates as a side effect.
    empty_containers: Vec<(Path, Node)>,
}

impl FieldSpecSearch<'_> {
    /// Follows `rest`, the remainder of the fieldSpec's path, from `value`. `value` is missing if
    /// the field has yet to be created.
    fn descend(&mut self, value: Value<'_>, rest: Option<&str>) -> Result<()> {
        let Some(rest) = rest else {
            self.fields.push(self.path.clone());
            return Ok(());
        };
        if value.is_map() || !value.exists() {
            return self.enter_map(value, rest);
        }
        if !value.is_seq() && !value.is_unset() {
            let message = format!(
                "is {}, but the field spec `{}` needs a map or a list",
                value.kind(),
                self.spec.path
            );
            return Err(self.resource.error(&self.path, message));
        }
        for (index, item) in value.items().enumerate() {
            self.path.push(index);
            self.descend(item, Some(rest))?;
            self.path.pop();
        }
        Ok(())
    }

    /// Looks up the first key of `path` in `map`, and continues from there.
    fn enter_map(&mut self, map: Value<'_>, path: &str) -> Result<()> {
        let (part, rest) = split_first(path);
        let is_list = part.ends_with("[]");
        let key = part.strip_suffix("[]").unwrap_or(part).trim();
        let key = if key.contains('\\') {
            Cow::from(key.replace("\\/", "/"))
        } else {
            Cow::from(key)
        };
        if key.is_empty() {
            return Err(Error::new(format!(
                "the field spec `{}` has an empty key",
                self.spec.path
            )));
        }
        let child = map.get(&key);
        let will_create = self.creates && !is_list && child.is_unset();
        if !child.exists() && !will_create {
            if !map.exists() {
                self.empty_containers
                    .push((self.path.clone(), Node::empty_map()));
            }
            return Ok(());
        }
        if self.path.len() >= MAX_DEPTH {
            return Err(Error::new(format!(
                "a field spec would make maps that are nested deeper than the limit of {MAX_DEPTH}"
            )));
        }
        self.path.push(key.into_owned());
        if is_list && child.is_unset() {
            self.empty_containers
                .push((self.path.clone(), Node::seq([])));
        }
        self.descend(if will_create { Value::MISSING } else { child }, rest)?;
        self.path.pop();
        Ok(())
    }
}
