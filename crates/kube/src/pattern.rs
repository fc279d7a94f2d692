//! The paths in tables, such as `spec.rules[].host`, and the values that they match.

use krm_yaml::{Path, PathLink, Segment, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum PatternSegment {
    Key(&'static str),
    EveryKey,
    EveryItem,
}

impl PatternSegment {
    fn matches(self, crumb: &PathLink<'_>) -> bool {
        match self {
            Self::Key(key) => crumb.segment.key() == Some(key),
            Self::EveryKey => crumb.segment.key().is_some(),
            Self::EveryItem => crumb.segment.key().is_none(),
        }
    }
}

/// A path such as `spec.rules[].host`, where `[]` is every item and `*` every key. A last key that
/// holds dots is written in braces.
pub struct PathPattern(Vec<PatternSegment>);

/// A value that a pattern matches.
pub struct PatternMatch<'a> {
    pub path: Path,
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

    /// None unless it is plain keys.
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

    pub fn matches(&self, crumbs: &[PathLink<'_>]) -> bool {
        self.0.len() == crumbs.len() && self.matches_end(crumbs)
    }

    pub fn matches_end(&self, crumbs: &[PathLink<'_>]) -> bool {
        let mut pairs = self.0.iter().rev().zip(crumbs.iter().rev());
        self.0.len() <= crumbs.len() && pairs.all(|(step, crumb)| step.matches(crumb))
    }
}

/// Tries patterns on one value.
pub struct Finder<'a, 'p> {
    base: &'p Path,
    root: Value<'a>,
    /// The start of an earlier pattern that led nowhere. Neighbours in a table mostly start alike.
    dead_end: Option<&'p [PatternSegment]>,
}

impl<'a, 'p> Finder<'a, 'p> {
    /// `root` stands at `base`.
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
        // None after a match, which takes all steps.
        self.dead_end = steps.get(..=taken);
    }
}

/// The way to a value. Most patterns match nothing, and then no path is made.
enum PatternRoute<'r> {
    Start(&'r Path),
    Below(&'r Self, Segment),
}

impl PatternRoute<'_> {
    /// With room for `spare` more segments.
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

/// Returns the most steps that could be taken.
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
