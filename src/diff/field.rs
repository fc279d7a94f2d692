//! A path to a field that names list items by their keys, as in `spec.containers[name=web].image`.
//!
//! Diff reports use it because an index says little to a reader. A path can continue into a
//! document embedded in a string, which is shown with `>`: `data.config.yaml > server.port`.

use std::fmt;

use krm_yaml::{Path, Segment};

/// One step of a [`FieldPath`]: a map key, a list item, or the move into a string.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum FieldPathPart<I = Item> {
    Key(String),
    Item(I),
    /// The rest of the path is inside the document that this string holds.
    Inside,
}

/// A list item, as a diff report identifies it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Item {
    /// The index in the new list or, for a removed item, in the old one.
    pub index: usize,
    /// The item's key, such as `name=web`, if it has one.
    pub label: Option<String>,
    /// Whether the change is clear without saying which item it is: the item is the only one in its
    /// list, or is a scalar.
    pub is_implied: bool,
}

/// A path to a field. `I` identifies a list item: a report needs its index and label, and a derived
/// patch needs its merge keys.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FieldPath<I = Item>(pub Vec<FieldPathPart<I>>);

impl<I> Default for FieldPath<I> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<I: Clone> FieldPath<I> {
    pub fn key(&self, key: &str) -> Self {
        self.join(FieldPathPart::Key(key.to_owned()))
    }

    pub fn item(&self, item: I) -> Self {
        self.join(FieldPathPart::Item(item))
    }

    fn join(&self, part: FieldPathPart<I>) -> Self {
        Self(self.0.iter().cloned().chain([part]).collect())
    }

    /// Splits the path into its parent and its last key. `None` if it does not end in a map key.
    pub fn split_key(&self) -> Option<(Self, &str)> {
        let (FieldPathPart::Key(key), parent) = self.0.split_last()? else {
            return None;
        };
        Some((Self(parent.to_vec()), key))
    }
}

impl FieldPath {
    /// The plain path, with indexes for list items. It stops at the first embedded document.
    pub fn path(&self) -> Path {
        let segment = |part: &FieldPathPart| match part {
            FieldPathPart::Key(key) => Some(Segment::from(key.clone())),
            FieldPathPart::Item(item) => Some(item.index.into()),
            FieldPathPart::Inside => None,
        };
        self.0.iter().map_while(segment).collect()
    }

    /// The part of the path before the first embedded document.
    pub fn outside_strings(&self) -> Self {
        Self(
            self.0
                .iter()
                .take_while(|part| **part != FieldPathPart::Inside)
                .cloned()
                .collect(),
        )
    }

    /// The path without the details that vary between resources, so that equal changes can be
    /// grouped. Implied items become `[*]`, and labelled items lose their index.
    pub fn generalised(&self) -> Self {
        let mut field = self.clone();
        for part in &mut field.0 {
            if let FieldPathPart::Item(item) = part {
                if item.is_implied {
                    item.label = Some("*".to_owned());
                }
                if item.label.is_some() {
                    item.index = 0;
                }
            }
        }
        field
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut dot = "";
        for part in &self.0 {
            match part {
                FieldPathPart::Key(key) => write!(f, "{dot}{key}")?,
                FieldPathPart::Item(Item {
                    label: Some(label), ..
                }) => write!(f, "[{label}]")?,
                FieldPathPart::Item(Item { index, .. }) => write!(f, "[{index}]")?,
                FieldPathPart::Inside => f.write_str(" > ")?,
            }
            dot = if *part == FieldPathPart::Inside {
                ""
            } else {
                "."
            };
        }
        Ok(())
    }
}
