//! Parses and evaluates the `fieldPath` of replacements and vars, such as
//! `spec.containers.[name=app].image`.
//!
//! kustomize reads the same syntax in two ways. As a source, a path selects one field and
//! `[name=app]` is an exact match. As a target, it may select several fields or create missing
//! ones, and `app` is a regex.

use krm_yaml::{MAX_DEPTH, Node, Path, Segment, SetError, Value, ValueKind};

use super::pattern::{is_plain, plain_matches, regex};
use super::scalars;
use crate::diagnostic::{Error, Result};
use crate::stream::Resource;

#[derive(Clone)]
enum FieldPathSegment {
    /// A map key. In a source path, `-` means the last item of a list.
    Key(String),
    Index(usize),
    /// `[key=value]`, or `[=value]` in a list of scalars.
    Item {
        key: String,
        value: String,
    },
    /// `*`, which selects every item of a list.
    Wildcard,
}

impl FieldPathSegment {
    fn parse(text: String) -> Self {
        let inside = text
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'));
        match (
            inside.and_then(|inside| inside.split_once('=')),
            text.parse(),
        ) {
            (Some((key, value)), _) => Self::Item {
                key: key.to_owned(),
                value: value.to_owned(),
            },
            (None, Ok(index)) => Self::Index(index),
            _ if text == "*" => Self::Wildcard,
            _ => Self::Key(text),
        }
    }

    /// The one child of `parent` that this names in a source path.
    fn as_source_segment(&self, parent: Value<'_>) -> Option<Segment> {
        Some(match self {
            Self::Key(key) if key == "-" => parent.items().count().checked_sub(1)?.into(),
            Self::Key(key) => key.clone().into(),
            Self::Index(index) => (*index).into(),
            Self::Item { key, value } => {
                let is_named = |item| item_text(item, key) == Some(value);
                parent.items().position(is_named)?.into()
            }
            Self::Wildcard => return None,
        })
    }

    /// An empty container of the type that this segment can index: a map or a list.
    fn empty_parent(&self) -> Node {
        match self {
            Self::Key(_) => Node::empty_map(),
            _ => Node::seq([]),
        }
    }
}

/// A parsed `fieldPath`.
pub struct KustomizeFieldPath {
    /// The path as a string, for messages.
    pub text: String,
    parts: Vec<FieldPathSegment>,
}

/// Splits at dots, but not at `\.` or inside brackets. Brackets without `=` only quote a key, as in
/// `[example.com/team]`, and are removed.
fn split(text: &str) -> Vec<String> {
    let mut parts: Vec<String> = Vec::new();
    for piece in text.split('.') {
        match parts.last_mut() {
            Some(last) if last.ends_with('\\') => {
                last.pop();
                last.extend([".", piece]);
            }
            Some(last) if last.starts_with('[') && !last.ends_with(']') => {
                last.extend([".", piece]);
            }
            _ => parts.push(piece.to_owned()),
        }
    }
    for part in &mut parts {
        if part.starts_with('[') && !part.contains('=') {
            *part = part.trim_matches(['[', ']']).to_owned();
        }
    }
    parts.retain(|part| !part.trim().is_empty());
    parts
}

/// The text that `[key=value]` compares: the item's `key` field, or the item itself if `key` is
/// empty.
fn item_text<'a>(item: Value<'a>, key: &str) -> Option<&'a str> {
    if key.is_empty() { item } else { item.get(key) }.text()
}

impl KustomizeFieldPath {
    /// Parses a path. An empty one means `metadata.name`, which is kustomize's default.
    pub fn new(text: &str) -> Self {
        let text = if text.is_empty() {
            "metadata.name"
        } else {
            text
        };
        Self {
            text: text.to_owned(),
            parts: split(text)
                .into_iter()
                .map(FieldPathSegment::parse)
                .collect(),
        }
    }

    /// Parses the path of a var, where an index may also be written as `ports[0]`.
    pub fn of_var(text: &str) -> Self {
        let with_own_index = |part: &str| match part
            .strip_suffix(']')
            .and_then(|rest| rest.rsplit_once('['))
        {
            Some((key, index)) if index.parse::<usize>().is_ok() => format!("{key}.{index}"),
            _ => part.to_owned(),
        };
        let parts: Vec<_> = text.split('.').map(with_own_index).collect();
        Self::new(&parts.join("."))
    }

    /// Resolves this as a source path. `None` if the field does not exist or the path has a `*`.
    fn source_field(&self, root: Value<'_>) -> Option<Path> {
        let (mut field, mut parent) = (Path::default(), root);
        for part in &self.parts {
            let segment = part.as_source_segment(parent)?;
            parent = parent.child(&segment);
            field.push(segment);
        }
        parent.exists().then_some(field)
    }

    /// The value that this selects as a source path, or a missing value.
    pub fn get<'a>(&self, root: Value<'a>) -> Value<'a> {
        let field = self.source_field(root);
        field.map_or(Value::MISSING, |field| root.at(&field))
    }

    /// Whether the source field holds secret data, which messages must mask wherever it is copied.
    pub fn is_secret_in(&self, resource: &Resource) -> bool {
        let field = self.source_field(resource.root());
        field.is_some_and(|field| resource.is_secret_field(&field))
    }

    /// If this target path goes on inside a string, returns the string's field and the rest of the
    /// path. As for a source, the way to the string has no regex and no `*`.
    pub fn split_at_string(&self, root: Value<'_>) -> Option<(Path, Self)> {
        let with_parts = |parts: &[FieldPathSegment]| Self {
            text: self.text.clone(),
            parts: parts.to_vec(),
        };
        let mut parent = root;
        let mut field = Path::default();
        for (index, part) in self.parts.iter().enumerate() {
            if parent.kind() == ValueKind::String {
                return Some((field, with_parts(&self.parts[index..])));
            }
            let segment = part.as_source_segment(parent)?;
            parent = parent.child(&segment);
            field.push(segment);
        }
        None
    }

    /// Resolves this as a target path and returns every matching field. With `create`, missing
    /// fields are added to `root`. Errors point at `declaration`, the path in the config.
    pub fn find(
        &self,
        root: &mut Node,
        create: bool,
        declaration: Value<'_>,
    ) -> Result<Vec<FoundField>> {
        let mut search = FieldPathSearch {
            root,
            create,
            declaration,
            found: Vec::new(),
        };
        search.descend(Path::default(), &self.parts)?;
        Ok(search.found)
    }
}

/// A field that a target path selects.
pub struct FoundField {
    pub path: Path,
    /// Whether the search created the field as a placeholder scalar, whose type need not be kept.
    pub is_new: bool,
}

/// The state of one [`KustomizeFieldPath::find`] call.
struct FieldPathSearch<'a> {
    root: &'a mut Node,
    create: bool,
    declaration: Value<'a>,
    found: Vec<FoundField>,
}

impl FieldPathSearch<'_> {
    /// Follows the remaining `parts` from the value at `path`, and collects the fields at their
    /// end.
    fn descend(&mut self, path: Path, parts: &[FieldPathSegment]) -> Result<()> {
        let Some((part, rest)) = parts.split_first() else {
            self.found.push(FoundField {
                path,
                is_new: false,
            });
            return Ok(());
        };
        let parent = self.root.value().at(&path);
        let wanted = part.empty_parent().value().kind();
        match parent.kind() {
            ValueKind::Null if !self.create => return Ok(()),
            ValueKind::String => {
                let message = format!(
                    "`{path}` is a string; a path can go on inside it only if it holds YAML or JSON, \
                    and there is no `*` or regex on the way to it"
                );
                return Err(Error::at(self.declaration, message));
            }
            kind if kind != wanted => {
                return Err(Error::at(
                    self.declaration,
                    format!("`{path}` is {kind}, but this path needs {wanted}"),
                ));
            }
            _ => {}
        }
        let count = parent.items().count();
        let children: Vec<_> = match part {
            FieldPathSegment::Key(key) if parent.get(key).exists() => vec![path.join(key.clone())],
            FieldPathSegment::Key(_) => Vec::new(),
            FieldPathSegment::Index(index) if *index < count => vec![path.join(*index)],
            FieldPathSegment::Index(index) if *index == count && self.create => Vec::new(),
            FieldPathSegment::Index(_) => {
                return Err(Error::at(
                    self.declaration,
                    format!("`{path}` has only {count} items"),
                ));
            }
            FieldPathSegment::Wildcard => (0..count).map(|index| path.join(index)).collect(),
            FieldPathSegment::Item { key, value } => {
                let indexes = self.matching_items(parent, key, value)?;
                indexes.into_iter().map(|index| path.join(index)).collect()
            }
        };
        if children.is_empty() && self.create {
            return self.create_child(&path, part, rest);
        }
        children
            .into_iter()
            .try_for_each(|child| self.descend(child, rest))
    }

    /// The indexes of the items that match `[key=value]`. In a target path kustomize treats `value`
    /// as an unanchored regex, so `[name=app]` also matches `my-app-2`.
    fn matching_items(&self, list: Value<'_>, key: &str, value: &str) -> Result<Vec<usize>> {
        let compiled = if is_plain(value) {
            None
        } else {
            Some(regex(value, self.declaration)?)
        };
        let matches = |text: &str| match &compiled {
            Some(compiled) => compiled.is_match(text),
            None => (0..=text.len()).any(|start| {
                text.get(start..start + value.len())
                    .is_some_and(|part| plain_matches(value, part))
            }),
        };
        let items = list.items().enumerate();
        Ok(items
            .filter(|&(_, item)| item_text(item, key).is_some_and(matches))
            .map(|(index, _)| index)
            .collect())
    }

    /// Creates the key or item that `part` names in the container at `path`, then follows `rest`.
    fn create_child(
        &mut self,
        path: &Path,
        part: &FieldPathSegment,
        rest: &[FieldPathSegment],
    ) -> Result<()> {
        if path.len() + rest.len() >= MAX_DEPTH {
            return Err(Error::at(self.declaration, SetError::TooDeep.to_string()));
        }
        let new = match part {
            FieldPathSegment::Wildcard => return Ok(()),
            FieldPathSegment::Item { key, value } if key.is_empty() => scalars::plain(value),
            FieldPathSegment::Item { key, value } => Node::map([(key, scalars::plain(value))]),
            FieldPathSegment::Key(_) | FieldPathSegment::Index(_) => rest
                .first()
                .map_or_else(|| Node::string(""), FieldPathSegment::empty_parent),
        };
        let is_scalar = new.value().text().is_some();
        let Some(parent) = self.root.at_mut(path) else {
            return Ok(());
        };
        let child = match (part, parent.items_mut()) {
            (FieldPathSegment::Key(key), _) => {
                parent.insert(key, new);
                path.join(key.clone())
            }
            (_, Some(items)) => {
                items.push(new);
                path.join(items.len() - 1)
            }
            (_, None) => return Ok(()),
        };
        if rest.is_empty() {
            self.found.push(FoundField {
                path: child,
                is_new: is_scalar,
            });
            return Ok(());
        }
        self.descend(child, rest)
    }
}
