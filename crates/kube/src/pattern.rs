//! Path patterns such as `spec.rules[].host`, with which the files in `tables/` point to fields.
//!
//! A [`PathPattern`] can be tested against the path of a value during a tree walk. A
//! [`PatternFinder`] works the other way round, and looks up all the values that a pattern matches.

use krm_yaml::{Path, PathLink, Segment, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum PatternSegment {
    Key(&'static str),
    /// `*`: every value of a map.
    EveryKey,
    /// `[]`: every item of a list.
    EveryItem,
}

impl PatternSegment {
    fn matches(self, link: &PathLink<'_>) -> bool {
        match self {
            Self::Key(key) => link.segment.key() == Some(key),
            Self::EveryKey => link.segment.key().is_some(),
            Self::EveryItem => link.segment.key().is_none(),
        }
    }
}

/// A path such as `spec.rules[].host`, where `[]` is every item and `*` every key. A last key that
/// contains dots is written in braces: `metadata.annotations{example.com/key}`.
pub struct PathPattern(Vec<PatternSegment>);

/// A value that a pattern matches.
pub struct PatternMatch<'a> {
    pub path: Path,
    /// The map or list that contains `value`.
    pub parent: Value<'a>,
    pub value: Value<'a>,
}

impl PathPattern {
    pub fn new(text: &'static str) -> Self {
        let (dotted, braced) = text.split_once('{').unwrap_or((text, ""));
        let mut steps = Vec::new();
        for part in dotted.split('.') {
            let key = part.trim_end_matches("[]");
            steps.push(if key == "*" {
                PatternSegment::EveryKey
            } else {
                PatternSegment::Key(key)
            });
            if key != part {
                steps.push(PatternSegment::EveryItem);
            }
        }
        steps.extend(braced.strip_suffix('}').map(PatternSegment::Key));
        Self(steps)
    }

    pub fn steps(&self) -> &[PatternSegment] {
        &self.0
    }

    /// The one path that the pattern matches. `None` if the pattern has a `*` or `[]`.
    pub fn as_path(&self) -> Option<Path> {
        let key = |step: &PatternSegment| {
            if let PatternSegment::Key(key) = step {
                Some(Segment::from(*key))
            } else {
                None
            }
        };
        self.0.iter().map(key).collect()
    }

    /// Whether the pattern matches a whole path, given as the links from the root to a value.
    pub fn matches(&self, links: &[PathLink<'_>]) -> bool {
        self.0.len() == links.len() && self.matches_end(links)
    }

    /// Whether the pattern matches the last segments of a path, at any depth.
    pub fn matches_end(&self, links: &[PathLink<'_>]) -> bool {
        let mut pairs = self.0.iter().rev().zip(links.iter().rev());
        self.0.len() <= links.len() && pairs.all(|(step, link)| step.matches(link))
    }
}

/// Looks up one pattern after another below the same value.
pub struct PatternFinder<'a, 'p> {
    base: &'p Path,
    root: Value<'a>,
    /// A prefix of the last pattern tried that matched nothing. Later patterns with this prefix are
    /// skipped, which pays because neighbouring rows of a table mostly start alike.
    dead_end: Option<&'p [PatternSegment]>,
}

impl<'a, 'p> PatternFinder<'a, 'p> {
    /// `base` is the path of `root` in its resource. The path of each match starts with it.
    pub fn new(base: &'p Path, root: Value<'a>) -> Self {
        Self {
            base,
            root,
            dead_end: None,
        }
    }

    /// Calls `found` with each match.
    pub fn find(&mut self, pattern: &'p PathPattern, found: &mut impl FnMut(PatternMatch<'a>)) {
        let steps = pattern.steps();
        if self.dead_end.is_some_and(|start| steps.starts_with(start)) {
            return;
        }
        let route = PatternRoute::Start(self.base);
        let taken = descend(steps, &route, Value::MISSING, self.root, found);
        // The prefix up to the first step that failed. After a match no step failed, so the range
        // is out of bounds and this is `None`.
        self.dead_end = steps.get(..=taken);
    }
}

/// The path to the current value, as a linked list on the stack. Most patterns match nothing, and
/// this avoids allocating a `Path` for them.
enum PatternRoute<'r> {
    Start(&'r Path),
    Below(&'r Self, Segment),
}

impl PatternRoute<'_> {
    /// Collects the path into a vector that has capacity for `spare` more segments.
    fn segments(&self, spare: usize) -> Vec<Segment> {
        match self {
            Self::Start(base) => {
                let mut segments = Vec::with_capacity(base.len() + spare);
                segments.extend_from_slice(base);
                segments
            }
            Self::Below(above, last) => {
                let mut segments = above.segments(spare + 1);
                segments.push(last.clone());
                segments
            }
        }
    }
}

/// Follows `steps` down from `value`, and calls `found` for each match. Returns the largest number
/// of steps that succeeded on any branch.
fn descend<'a>(
    steps: &[PatternSegment],
    route: &PatternRoute<'_>,
    parent: Value<'a>,
    value: Value<'a>,
    found: &mut impl FnMut(PatternMatch<'a>),
) -> usize {
    let Some((step, rest)) = steps.split_first() else {
        found(PatternMatch {
            path: route.segments(0).into(),
            parent,
            value,
        });
        return 0;
    };
    let mut taken = 0;
    let mut enter = |segment: Segment, child: Value<'a>| {
        let below = descend(
            rest,
            &PatternRoute::Below(route, segment),
            value,
            child,
            found,
        );
        taken = taken.max(1 + below);
    };
    match *step {
        PatternSegment::EveryItem => {
            for (index, item) in value.items().enumerate() {
                enter(index.into(), item);
            }
        }
        PatternSegment::EveryKey => {
            for (key, child) in value.entries() {
                enter(key.to_owned().into(), child);
            }
        }
        PatternSegment::Key(key) => {
            let child = value.get(key);
            if child.exists() {
                enter(key.into(), child);
            }
        }
    }
    taken
}
