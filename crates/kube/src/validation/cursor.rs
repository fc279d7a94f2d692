//! [`Cursor`], the way in which every validation check reads a resource and reports errors.
//!
//! A cursor is a YAML value that remembers its path, so a check needs no bookkeeping:
//! `spec.get("replicas").invalid("is less than 0")` records an error at `spec.replicas` in the
//! resource's [`ErrorCollector`]. A cursor can also carry the value from before an edit, which lets
//! checks skip the parts that did not change.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::hash::Hash;
use std::ops::Deref;

use krm_yaml::{Path, Segment, SegmentRef, Value};

use super::error::{Cause, ValidationError};
use crate::KubeVersion;
use crate::message::Message;
use crate::names::StringFormat;
use crate::secrets::SecretScope;

/// One segment of a cursor's path. Following `parent` to the root yields the whole path.
#[derive(Clone, Copy)]
struct CursorLink<'a> {
    /// The index of the parent's link, or `None` for a child of the root.
    parent: Option<u32>,
    segment: SegmentRef<'a>,
}

/// Whether the resource is a Secret, whose values messages must not quote.
#[derive(Clone, Copy, PartialEq)]
pub enum Sensitivity {
    Public,
    Secret,
}

/// Collects the validation errors of one resource.
pub struct ErrorCollector<'a> {
    /// The Kubernetes version to validate against.
    version: KubeVersion,
    sensitivity: Sensitivity,
    /// The value that the paths start from.
    root: Cell<Value<'a>>,
    /// A link for each move of any cursor. This is cheaper than giving each cursor a `Path`, which
    /// is built only when there is an error to report.
    links: RefCell<Vec<CursorLink<'a>>>,
    errors: RefCell<Vec<ValidationError>>,
}

impl<'a> ErrorCollector<'a> {
    pub fn new(version: KubeVersion, sensitivity: Sensitivity) -> Self {
        Self {
            version,
            sensitivity,
            root: Cell::new(Value::MISSING),
            links: RefCell::new(Vec::with_capacity(128)),
            errors: RefCell::default(),
        }
    }

    /// A cursor at the root of a resource. If `before` is the resource before an edit, checks may
    /// skip the parts that the edit did not touch.
    pub fn cursor(&'a self, root: Value<'a>, before: Option<Value<'a>>) -> Cursor<'a> {
        self.root.set(root);
        Cursor {
            value: root,
            before,
            collector: self,
            link: None,
        }
    }

    /// Removes and returns the errors so far, keeping only the first for most fields. Other errors
    /// at or below a value of the wrong type are dropped, as they only follow from that.
    pub fn take(&self) -> Vec<ValidationError> {
        let mut errors = self.errors.take();
        if errors.is_empty() {
            return errors;
        }
        let mistyped = errors
            .iter()
            .filter(|error| error.cause == Cause::WrongType);
        let mistyped: HashSet<Path> = mistyped.map(|error| error.field.clone()).collect();
        let mut seen = HashSet::new();
        errors.retain(|error| {
            let follows_from_wrong_type = error.cause != Cause::WrongType
                && (1..=error.field.len())
                    .any(|length| mistyped.contains(&Path::from(&error.field[..length])));
            // Two causes are exempt from "one error per field": several rules of a CRD often report
            // on the same field, and a warning must not hide a later error.
            !follows_from_wrong_type
                && (matches!(error.cause, Cause::Subtree | Cause::Uncertain)
                    || seen.insert(error.field.clone()))
        });
        // A warning adds nothing if its field also has an error.
        errors.retain(|error| error.is_certain() || !seen.contains(&error.field));
        errors
    }
}

/// A value in a resource, together with its path. It dereferences to the [`Value`], which may be
/// missing, so lookups such as `spec.get("a").get("b")` never fail.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub value: Value<'a>,
    /// The value at this path before the edits, or `None` if all of the value must be checked.
    before: Option<Value<'a>>,
    collector: &'a ErrorCollector<'a>,
    /// The index of the last link of this cursor's path, or `None` at the root.
    link: Option<u32>,
}

impl<'a> Deref for Cursor<'a> {
    type Target = Value<'a>;

    fn deref(&self) -> &Value<'a> {
        &self.value
    }
}

/// Moving through the resource.
impl<'a> Cursor<'a> {
    fn child(self, segment: SegmentRef<'a>, value: Value<'a>, before: Option<Value<'a>>) -> Self {
        let mut links = self.collector.links.borrow_mut();
        links.push(CursorLink {
            parent: self.link,
            segment,
        });
        Self {
            value,
            before,
            link: Some(links.len() as u32 - 1),
            ..self
        }
    }

    fn map_before(self) -> Option<Value<'a>> {
        self.before.filter(|before| before.is_map())
    }

    #[inline(never)]
    pub fn get(self, key: &'a str) -> Self {
        let value = self.value.get(key);
        let before = match self.map_before() {
            Some(before) if before.is(self.value) => Some(value),
            before => before.map(|before| before.get(key)),
        };
        self.child(SegmentRef::Key(key), value, before)
    }

    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        let map_before = self.map_before();
        self.value.entries().map(move |(key, value)| {
            let before = map_before.map(|before| before.get(key));
            (key, self.child(SegmentRef::Key(key), value, before))
        })
    }

    /// The items of a list. Each is compared with the item at the same index before the edits.
    pub fn items(self) -> impl Iterator<Item = Self> {
        let mut before = self.before.unwrap_or(Value::MISSING).items();
        let numbered = self.value.items().enumerate();
        numbered.map(move |(index, item)| self.child(SegmentRef::Index(index), item, before.next()))
    }

    /// Whether the edits certainly left this value alone. It compares identity, not content, so an
    /// equal value may still count as changed.
    pub fn is_unchanged(self) -> bool {
        self.before.is_some_and(|before| before.is(self.value))
    }

    /// Visits the entries of a map that were added, changed or removed; a removed entry has a
    /// missing value. Without an earlier map to compare with, it visits every entry.
    pub fn for_each_change(self, mut visit: impl FnMut(&'a str, Self)) {
        let Some(before) = self.map_before() else {
            for (key, value) in self.value.entries() {
                visit(key, self.child(SegmentRef::Key(key), value, None));
            }
            return;
        };
        krm_yaml::for_each_edited_entry(before, self.value, |key, before, value| {
            visit(key, self.child(SegmentRef::Key(key), value, Some(before)));
        });
    }

    /// Whether there is no earlier map to compare this value with.
    pub fn is_new(self) -> bool {
        self.map_before().is_none()
    }

    /// Forgets the value before the edits, for a check that must see the unchanged parts too.
    pub fn treat_as_new(self) -> Self {
        Self {
            before: None,
            ..self
        }
    }

    pub fn path(self) -> Path {
        let links = self.collector.links.borrow();
        let link_at = |index: Option<u32>| index.map(|index| links[index as usize]);
        let upwards: Vec<_> =
            std::iter::successors(link_at(self.link), |link| link_at(link.parent)).collect();
        let to_segment = |link: &CursorLink<'_>| Segment::from(link.segment);
        upwards.iter().rev().map(to_segment).collect()
    }
}

/// Reading values. As on the API server, a missing string is empty and a missing boolean is false.
impl<'a> Cursor<'a> {
    pub fn string(self) -> &'a str {
        self.value.text().unwrap_or_default()
    }

    pub fn integer(self) -> Option<i64> {
        self.value.as_number()?.as_i64()
    }

    pub fn is_true(self) -> bool {
        self.value.as_bool() == Some(true)
    }

    /// Whether the value is set: not missing, null, an empty string or an empty list. `0`, `false`
    /// and `{}` count as set.
    pub fn is_given(self) -> bool {
        is_given(self.value)
    }

    /// The Kubernetes version to validate against.
    pub fn version(self) -> KubeVersion {
        self.collector.version
    }
}

/// [`Cursor::is_given`] for a plain value.
pub fn is_given(value: Value<'_>) -> bool {
    match value.text() {
        Some(text) => !text.is_empty(),
        None => value.is_map() || value.has_children(),
    }
}

/// Reporting errors.
impl Cursor<'_> {
    /// Records an error at this cursor's path.
    pub fn report(self, cause: Cause, message: impl Into<Message>) {
        let error = ValidationError {
            field: self.path(),
            cause,
            message: message.into(),
        };
        self.collector.errors.borrow_mut().push(error);
    }

    /// Reports a field that is missing, or that may not be set. `why` is the whole message.
    pub fn refuse(self, why: impl Into<Message>) {
        self.report(Cause::Presence, why);
    }

    /// Reports a wrong value. The message starts with the value, so the complaint "is not a
    /// quantity" becomes "`1GB` is not a quantity".
    pub fn invalid(self, complaint: &str) {
        self.report(Cause::Value, self.subject().words(complaint));
    }

    /// The start of a message about this value: the value in backticks, or "this" for a list, a
    /// map, or a Secret's value, which must never be shown.
    pub fn subject(self) -> Message {
        let is_secret = self.collector.sensitivity == Sensitivity::Secret;
        let is_hidden =
            SecretScope::new(self.collector.root.get(), is_secret).is_secret_field(&self.path());
        match self.value.text() {
            Some(text) if !is_hidden => Message::from("`").value(text).words("` "),
            _ => Message::from("this "),
        }
    }

    /// Reports an error unless this string has the given format, such as that of a DNS label.
    pub fn check_format(self, format: &StringFormat) {
        if !(format.is_valid)(self.string()) {
            self.invalid(&format.complaint());
        }
    }

    /// Runs `check` as a trial, and returns whether it found no error. Any errors are discarded.
    pub fn passes(self, check: impl FnOnce(Self)) -> bool {
        let earlier = self.collector.errors.borrow().len();
        check(self);
        self.collector.errors.borrow_mut().drain(earlier..).count() == 0
    }
}

/// Finds duplicates: returns each cursor whose key has already occurred.
pub fn repeats<'a, K: Eq + Hash>(
    keyed: impl IntoIterator<Item = (K, Cursor<'a>)>,
) -> Vec<Cursor<'a>> {
    let mut seen = foldhash::HashSet::default();
    let mut repeats = Vec::new();
    for (key, cursor) in keyed {
        if !seen.insert(key) {
            repeats.push(cursor);
        }
    }
    repeats
}
