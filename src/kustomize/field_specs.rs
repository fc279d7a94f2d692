//! A field spec says which field of which kinds a transformer changes.

use std::borrow::Cow;
use std::sync::Arc;

use krm_yaml::{MAX_DEPTH, Node, Path, Value};

use super::id::{Gvk, GvkPattern};
use super::settings::Settings;
use super::workspace::Workspace;
use crate::diagnostic::{Error, Result};
use crate::stream::{Resource, ResourceId};

#[derive(Clone)]
pub struct FieldSpec {
    pub owner: Arc<GvkPattern>,
    /// Keys with `/` between them. A list on the way stands for each of its items.
    pub path: Arc<str>,
    pub create: bool,
}

/// Whether a transformer makes a missing field where its spec allows that.
#[derive(Clone, Copy, PartialEq)]
pub enum Missing {
    Create,
    Skip,
}

impl FieldSpec {
    pub fn everywhere(path: &str) -> Self {
        Self {
            owner: Arc::default(),
            path: path.into(),
            create: true,
        }
    }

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

    pub fn is_for(&self, gvk: Gvk<'_>) -> bool {
        gvk.fits(self.owner.gvk())
    }

    /// The fields of a resource that it names. On the way, kustomize turns a null that the path
    /// marks with `[]` into a list.
    pub fn fields(
        &self,
        id: ResourceId,
        missing: Missing,
        work: &mut Workspace<'_>,
    ) -> Result<Vec<Path>> {
        if self.is_for(Gvk::of(work.stream[id].identity())) {
            self.fields_of_any_kind(id, missing, work)
        } else {
            Ok(Vec::new())
        }
    }

    pub fn fields_of_any_kind(
        &self,
        id: ResourceId,
        missing: Missing,
        work: &mut Workspace<'_>,
    ) -> Result<Vec<Path>> {
        let resource = &work.stream[id];
        let mut search = FieldSpecSearch {
            spec: self,
            resource,
            creates: self.create && missing == Missing::Create,
            path: Path::default(),
            fields: Vec::new(),
            empties: Vec::new(),
        };
        search.descend(
            resource.root(),
            Some(self.path.strip_prefix('/').unwrap_or(&self.path)),
        )?;
        let FieldSpecSearch {
            fields, empties, ..
        } = search;
        for (path, empty) in empties {
            work.set(id, &path, &empty)?;
        }
        Ok(fields)
    }
}

/// Adds the specs that a list lacks. To kustomize a list has a spec already if it has one with that
/// path for any of its kinds, so a narrow spec keeps a wider one out.
pub fn merge_into<'a>(
    list: &mut Vec<FieldSpec>,
    more: impl IntoIterator<Item = &'a FieldSpec>,
) -> Result<()> {
    for new in more {
        match list
            .iter()
            .find(|old| old.path == new.path && new.is_for(old.owner.gvk()))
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

/// The first key of a path, and the rest. `\/` is a slash in a key.
fn split_first(path: &str) -> (&str, Option<&str>) {
    let mut slashes = path.match_indices('/').map(|(at, _)| at);
    match slashes.find(|&at| !path[..at].ends_with('\\')) {
        Some(at) => (&path[..at], Some(&path[at + 1..])),
        None => (path, None),
    }
}

struct FieldSpecSearch<'a> {
    spec: &'a FieldSpec,
    resource: &'a Resource,
    creates: bool,
    path: Path,
    fields: Vec<Path>,
    /// The empty lists and maps that the search leaves behind.
    empties: Vec<(Path, Node)>,
}

impl FieldSpecSearch<'_> {
    /// `value` is missing if it is yet to be made.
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
        let is_made = self.creates && !is_list && child.is_unset();
        if !child.exists() && !is_made {
            if !map.exists() {
                self.empties.push((self.path.clone(), Node::empty_map()));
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
            self.empties.push((self.path.clone(), Node::seq([])));
        }
        self.descend(if is_made { Value::MISSING } else { child }, rest)?;
        self.path.pop();
        Ok(())
    }
}
