//! Reading the files in `tables/`: rows of words, in which a path is a pattern.

use super::Identity;
use crate::yaml::{Crumb, Path, Value};

/// The owner of rows that hold for every pod spec, every container, or every resource.
pub const POD: &str = "@pod";
pub const CONTAINER: &str = "@container";
pub const ANY: &str = "@any";

/// The words of each row that is no comment.
pub fn rows(table: &'static str) -> impl Iterator<Item = std::str::SplitAsciiWhitespace<'static>> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(str::split_ascii_whitespace)
}

/// `Kind.group` as its kind and group.
pub fn kind_and_group(text: &str) -> (&str, &str) {
    text.split_once('.').unwrap_or((text, ""))
}

/// Rows grouped by their first word, which is `Kind.group` or `Kind1,Kind2.group`.
pub struct ByOwner<T> {
    /// Sorted; the length first, which settles most comparisons.
    owners: Vec<(usize, &'static str, &'static str)>,
    rows: Vec<T>,
}

impl<T> ByOwner<T> {
    pub fn new(tables: &[&'static str], parse: impl Fn(&[&'static str]) -> T) -> Self {
        let (mut all, mut words) = (Vec::new(), Vec::new());
        for row in tables.iter().flat_map(|table| rows(table)) {
            words.clear();
            words.extend(row);
            let (kinds, group) = kind_and_group(words[0]);
            all.extend(kinds.split(',').map(|kind| ((kind.len(), kind, group), parse(&words[1..]))));
        }
        all.sort_by_key(|row| row.0);
        let (owners, rows) = all.into_iter().unzip();
        Self { owners, rows }
    }

    pub fn of(&self, id: &Identity) -> &[T] {
        self.get(id.kind(), id.group())
    }

    pub fn get(&self, kind: &str, group: &str) -> &[T] {
        let wanted = (kind.len(), kind, group);
        let start = self.owners.partition_point(|owner| *owner < wanted);
        &self.rows[start..start + self.owners[start..].iter().take_while(|owner| **owner == wanted).count()]
    }

    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.rows.iter()
    }
}

/// A path such as `spec.rules[].host`, where `[]` is every item and `*` every key. A last key that holds dots is
/// written in braces.
pub struct Pattern(Vec<&'static str>);

const ITEMS: &str = "[]";

impl Pattern {
    pub fn new(text: &'static str) -> Self {
        let (dotted, last) =
            text.split_once('{').map_or((text, None), |(dotted, last)| (dotted, last.strip_suffix('}')));
        let steps = dotted
            .split('.')
            .flat_map(|step| step.strip_suffix(ITEMS).map_or([Some(step), None], |key| [Some(key), Some(ITEMS)]));
        Self(steps.flatten().chain(last).collect())
    }

    /// For a pattern of plain keys.
    pub fn as_path(&self) -> Path {
        Path::of(&self.0)
    }

    pub fn matches(&self, crumbs: &[Crumb<'_>]) -> bool {
        self.0.len() == crumbs.len() && self.matches_end(crumbs)
    }

    pub fn matches_end(&self, crumbs: &[Crumb<'_>]) -> bool {
        let is_step =
            |(step, crumb): (&&str, &Crumb<'_>)| crumb.key.map_or(*step == ITEMS, |key| key == *step || *step == "*");
        self.0.len() <= crumbs.len() && self.0.iter().rev().zip(crumbs.iter().rev()).all(is_step)
    }

    /// Calls `found` with the path, the parent and the value of each match below `root`, which stands at `base`.
    pub fn find<'a>(&self, base: &Path, root: Value<'a>, found: &mut impl FnMut(Path, Value<'a>, Value<'a>)) {
        fn descend<'a>(
            steps: &[&'static str],
            path: &mut Path,
            parent: Value<'a>,
            value: Value<'a>,
            found: &mut impl FnMut(Path, Value<'a>, Value<'a>),
        ) {
            let Some((&step, rest)) = steps.split_first() else { return found(path.clone(), parent, value) };
            let mut enter = |segment: crate::yaml::Segment, child| {
                path.push(segment);
                descend(rest, path, value, child, found);
                path.pop();
            };
            match step {
                ITEMS => value.items().enumerate().for_each(|(index, item)| enter(index.into(), item)),
                "*" => value.entries().for_each(|(key, child)| enter(key.to_owned().into(), child)),
                key => Some(value.get(key))
                    .filter(|child| child.exists())
                    .into_iter()
                    .for_each(|child| enter(key.into(), child)),
            }
        }
        if self.0[0] == "*" || root.get(self.0[0]).exists() {
            descend(&self.0, &mut base.clone(), Value::MISSING, root, found);
        }
    }
}
