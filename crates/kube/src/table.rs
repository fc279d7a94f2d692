//! Reading the files in `tables/`: rows of words, which are parsed once into types.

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

/// The words of each row that is no comment.
pub fn rows(table: &'static str) -> impl Iterator<Item = std::str::SplitAsciiWhitespace<'static>> {
    table
        .lines()
        .map(str::trim_ascii_start)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(str::split_ascii_whitespace)
}

/// The other words of the rows that start with `key`, in a table that is sorted by its first words.
/// It reads only the few rows that a binary search meets.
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

/// A heading and the rows below it, in a table whose blocks have an empty line between them.
#[derive(Clone, Copy)]
pub struct TableSection {
    /// The names of the types that the rows are about.
    pub heading: &'static str,
    pub rows: &'static str,
}

/// Finding the blocks reads none of their rows, so a large table costs only what is used of it.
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

/// Parses the rows of a block. `parse` gives none for a row that it does not understand.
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

/// Rows by their first word: `Kind.group`, `Kind1,Kind2.group`, `*.group`, `@pod`, `@container` or
/// `@any`.
pub struct Table<T> {
    /// For each row.
    owners: Vec<GroupKind<'static>>,
    rows: Vec<T>,
    by_owner: HashMap<GroupKind<'static>, Range<usize>>,
}

impl<T> Table<T> {
    /// `parse` gets the words after the owner, and gives none for a row that it does not
    /// understand.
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
        // Comparing lengths first settles most comparisons.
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

    /// The rows for every kind of a group.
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
