//! A value that knows where it stands, so that a rule can read a resource and report a fault in
//! one expression.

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

/// A step from another crumb, or from the root.
#[derive(Clone, Copy)]
struct CursorLink<'a> {
    from: Option<u32>,
    step: SegmentRef<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sensitivity {
    Public,
    Secret,
}

/// The faults of one resource. Paths are made only for faults, from the crumbs that cursors leave.
pub struct Findings<'a> {
    version: KubeVersion,
    content: Sensitivity,
    /// The value that the paths start from.
    root: Cell<Value<'a>>,
    crumbs: RefCell<Vec<CursorLink<'a>>>,
    faults: RefCell<Vec<ValidationError>>,
}

impl<'a> Findings<'a> {
    pub fn new(version: KubeVersion, content: Sensitivity) -> Self {
        Self {
            version,
            content,
            root: Cell::new(Value::MISSING),
            crumbs: RefCell::new(Vec::with_capacity(32)),
            faults: RefCell::default(),
        }
    }

    /// With `before`, rules may pass over whatever is still that same stored value.
    pub fn cursor(&'a self, root: Value<'a>, before: Option<Value<'a>>) -> Cursor<'a> {
        self.root.set(root);
        Cursor {
            value: root,
            before,
            findings: self,
            crumb: None,
        }
    }

    /// One fault for each field. Rules have nothing useful to say about a value of the wrong type,
    /// nor about its parts.
    pub fn take(&self) -> Vec<ValidationError> {
        let mut faults = self.faults.take();
        if faults.is_empty() {
            return faults;
        }
        let mistyped = faults
            .iter()
            .filter(|fault| fault.cause == Cause::WrongType);
        let mistyped: HashSet<Path> = mistyped.map(|fault| fault.field.clone()).collect();
        let mut seen = HashSet::new();
        faults.retain(|fault| {
            let is_explained = fault.cause != Cause::WrongType
                && (1..=fault.field.len())
                    .any(|length| mistyped.contains(&Path::from(&fault.field[..length])));
            // The rules of a CRD often share one field, and a doubt must not hide a refusal.
            !is_explained
                && (matches!(fault.cause, Cause::Subtree | Cause::Doubtful)
                    || seen.insert(fault.field.clone()))
        });
        // A refusal says all that a doubt about its field would.
        faults.retain(|fault| fault.is_certain() || !seen.contains(&fault.field));
        faults
    }
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    pub value: Value<'a>,
    /// What stood here before the edits. None if all of it is to be judged.
    before: Option<Value<'a>>,
    findings: &'a Findings<'a>,
    crumb: Option<u32>,
}

impl<'a> Deref for Cursor<'a> {
    type Target = Value<'a>;

    fn deref(&self) -> &Value<'a> {
        &self.value
    }
}

/// Moving.
impl<'a> Cursor<'a> {
    fn child(self, step: SegmentRef<'a>, value: Value<'a>, before: Option<Value<'a>>) -> Self {
        let mut crumbs = self.findings.crumbs.borrow_mut();
        crumbs.push(CursorLink {
            from: self.crumb,
            step,
        });
        Self {
            value,
            before,
            crumb: Some(crumbs.len() as u32 - 1),
            ..self
        }
    }

    fn map_before(self) -> Option<Value<'a>> {
        self.before.filter(|before| before.is_map())
    }

    #[inline]
    pub fn get(self, key: &'a str) -> Self {
        let before = self.map_before().map(|before| before.get(key));
        self.child(SegmentRef::Key(key), self.value.get(key), before)
    }

    pub fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        let map_before = self.map_before();
        self.value.entries().map(move |(key, value)| {
            let before = map_before.map(|before| before.get(key));
            (key, self.child(SegmentRef::Key(key), value, before))
        })
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        let mut before = self.before.unwrap_or(Value::MISSING).items();
        let numbered = self.value.items().enumerate();
        numbered.map(move |(index, item)| self.child(SegmentRef::Index(index), item, before.next()))
    }

    pub fn is_unchanged(self) -> bool {
        self.before.is_some_and(|before| before.is(self.value))
    }

    /// Visits the entries that are new or have changed, and with a missing value those that are gone.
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

    /// Whether there is no earlier map to compare it with.
    pub fn is_new(self) -> bool {
        self.map_before().is_none()
    }

    /// For a rule that must see unchanged parts too.
    pub fn whole(self) -> Self {
        Self {
            before: None,
            ..self
        }
    }

    pub fn path(self) -> Path {
        let crumbs = self.findings.crumbs.borrow();
        let crumb_at = |index: Option<u32>| index.map(|index| crumbs[index as usize]);
        let upwards: Vec<_> =
            std::iter::successors(crumb_at(self.crumb), |crumb| crumb_at(crumb.from)).collect();
        let segment = |crumb: &CursorLink<'_>| Segment::from(crumb.step);
        upwards.iter().rev().map(segment).collect()
    }
}

/// Reading, with Go's zero values for what is missing.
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

    /// Whether it is there, and no empty string or list.
    pub fn is_given(self) -> bool {
        is_given(self.value)
    }

    pub fn version(self) -> KubeVersion {
        self.findings.version
    }
}

pub fn is_given(value: Value<'_>) -> bool {
    match value.text() {
        Some(text) => !text.is_empty(),
        None => value.is_map() || value.has_children(),
    }
}

/// Reporting.
impl Cursor<'_> {
    pub fn report(self, cause: Cause, message: impl Into<Message>) {
        let fault = ValidationError {
            field: self.path(),
            cause,
            message: message.into(),
        };
        self.findings.faults.borrow_mut().push(fault);
    }

    /// For a field that is missing, or that may not be there.
    pub fn refuse(self, why: impl Into<Message>) {
        self.report(Cause::Presence, why);
    }

    /// `complaint` follows the value, as in "`1GB` is not a quantity".
    pub fn invalid(self, complaint: &str) {
        self.report(Cause::Value, self.subject().words(complaint));
    }

    /// The start of a sentence about this value. It never shows a Secret's.
    pub fn subject(self) -> Message {
        let is_secret = self.findings.content == Sensitivity::Secret;
        let is_hidden =
            SecretScope::new(self.findings.root.get(), is_secret).is_secret_field(&self.path());
        match self.value.text() {
            Some(text) if !is_hidden => Message::from("`").value(text).words("` "),
            _ => Message::from("this "),
        }
    }

    pub fn check(self, rule: &StringFormat) {
        if !(rule.is_valid)(self.string()) {
            self.invalid(&rule.complaint());
        }
    }

    /// Whether `judge` finds no fault in this value. Those that it finds are not reported.
    pub fn passes(self, judge: impl FnOnce(Self)) -> bool {
        let earlier = self.findings.faults.borrow().len();
        judge(self);
        self.findings.faults.borrow_mut().drain(earlier..).count() == 0
    }
}

/// The cursors whose key an earlier one has too.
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
