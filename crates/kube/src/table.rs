//! Parses the text files in `tables/`, which are compiled into the program.
//!
//! A row is a line of words separated by spaces, and a line that starts with `#` is a comment. The
//! files have one of three layouts:
//!
//! - Each row starts with the kinds that it applies to, as in `Service spec.selector Pod own`.
//!   [`Table`] indexes these.
//! - Rows are grouped under the name of a type. [`blocks`] finds these sections.
//! - Rows are sorted by their first word. [`sorted_rows_with`] searches these.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};

use super::identity::Identity;

/// A kind in an API group, written `Kind.group`, or `Kind` for the core group.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GroupKind<'a> {
    pub kind: &'a str,
    pub group: &'a str,
}

impl<'a> GroupKind<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (kind, group) = text.split_once('.').unwrap_or((text, ""));
        Self { kind, group }
    }
}

/// The words of each row, skipping blank lines and comments.
pub fn rows(table: &'static str) -> impl Iterator<Item = std::str::SplitAsciiWhitespace<'static>> {
    table
        .lines()
        .map(str::trim_ascii_start)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(str::split_ascii_whitespace)
}

/// Finds the rows whose first word is `key`, and returns their remaining words. The table must be
/// sorted by first word; a binary search then reads only a few rows.
pub fn sorted_rows_with(
    table: &'static str,
    key: &str,
) -> impl Iterator<Item = std::str::SplitAsciiWhitespace<'static>> {
    let (mut low, mut high) = (0, table.len());
    while low < high {
        let middle = low.midpoint(high);
        let start = memchr::memrchr(b'\n', &table.as_bytes()[..middle]).map_or(0, |at| at + 1);
        let line = table[start..].lines().next().unwrap_or_default();
        // Comments sort before any word.
        if line.split(' ').next() < Some(key) {
            low = table.len().min(start + line.len() + 1);
        } else {
            high = start;
        }
    }
    rows(&table[low..]).map_while(move |mut words| (words.next() == Some(key)).then_some(words))
}

/// A heading line and the rows below it. Sections are separated by an empty line.
#[derive(Clone, Copy)]
pub struct TableSection {
    /// The name of the type, or types, that the rows describe.
    pub heading: &'static str,
    pub rows: &'static str,
}

/// Splits a table into sections, skipping any that starts with a comment. No row is parsed, so a
/// large table costs only as much as is used of it.
pub fn blocks(table: &'static str) -> impl Iterator<Item = TableSection> {
    let ends = memchr::memmem::find_iter(table.as_bytes(), "\n\n").chain([table.len()]);
    let mut start = 0;
    ends.filter_map(move |end| {
        let text = &table[start..end];
        start = end + "\n\n".len();
        let (heading, rows) = text.split_once('\n').unwrap_or((text, ""));
        (!heading.starts_with('#')).then_some(TableSection { heading, rows })
    })
}

/// Parses the rows of a section. `parse` returns `None` for a malformed row.
pub fn parse_rows<T>(text: &'static str, parse: impl Fn(&[&'static str]) -> Option<T>) -> Vec<T> {
    let mut parsed = Vec::new();
    let mut words = Vec::new();
    for row in rows(text) {
        words.clear();
        words.extend(row);
        let row = parse(&words);
        // The tables are compiled in, and the tests read each of them.
        debug_assert!(row.is_some(), "this row of a table is wrong: {words:?}");
        parsed.extend(row);
    }
    parsed
}

/// Parsed rows, indexed by their owner: the first word, which says what the row applies to.
///
/// An owner is `Kind.group`, `Kind1,Kind2.group`, `*.group` (every kind in the group), `@pod`
/// (every pod spec), `@container` (every container) or `@any` (every resource).
pub struct Table<T> {
    /// The owner of the row at the same index in `rows`.
    owners: Vec<GroupKind<'static>>,
    /// Sorted by owner, so that each owner's rows are adjacent.
    rows: Vec<T>,
    by_owner: HashMap<GroupKind<'static>, Range<usize>>,
}

impl<T> Table<T> {
    /// `parse` receives the words after the owner, and returns `None` for a malformed row.
    pub fn new(files: &[&'static str], parse: impl Fn(&[&'static str]) -> Option<T>) -> Self {
        let mut all = Vec::new();
        let mut words = Vec::new();
        for row in files.iter().flat_map(|file| rows(file)) {
            words.clear();
            words.extend(row);
            let owners = GroupKind::parse(words[0]);
            for kind in owners.kind.split(',') {
                let parsed = parse(&words[1..]);
                // The tables are compiled in, and the tests read each of them.
                debug_assert!(parsed.is_some(), "this row of a table is wrong: {words:?}");
                if let Some(parsed) = parsed {
                    all.push((GroupKind { kind, ..owners }, parsed));
                }
            }
        }
        // The sort only has to group equal owners. Comparing lengths first makes it faster.
        all.sort_by_key(|(owner, _)| (owner.kind.len(), owner.kind, owner.group));
        let (owners, rows): (Vec<_>, _) = all.into_iter().unzip();
        let mut by_owner = HashMap::with_capacity(owners.len());
        for (index, &owner) in owners.iter().enumerate() {
            by_owner.entry(owner).or_insert(index..index).end += 1;
        }
        Self {
            owners,
            rows,
            by_owner,
        }
    }

    pub fn for_kind(&self, identity: &Identity) -> &[T] {
        self.get(identity.kind(), identity.group())
    }

    /// The `*.group` rows for a resource's API group.
    pub fn for_group(&self, identity: &Identity) -> &[T] {
        self.get("*", identity.group())
    }

    pub fn for_any_kind(&self) -> &[T] {
        self.get("@any", "")
    }

    pub fn for_pod_specs(&self) -> &[T] {
        self.get("@pod", "")
    }

    pub fn for_containers(&self) -> &[T] {
        self.get("@container", "")
    }

    pub fn with_owners(&self) -> impl Iterator<Item = (GroupKind<'static>, &T)> {
        self.owners.iter().copied().zip(&self.rows)
    }

    fn get(&self, kind: &str, group: &str) -> &[T] {
        match self.by_owner.get(&GroupKind { kind, group }) {
            Some(range) => &self.rows[range.clone()],
            None => &[],
        }
    }
}
