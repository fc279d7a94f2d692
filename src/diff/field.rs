//! A path to a field that names list items by their keys: `spec.containers[name=web].image`.

use std::fmt;

use krm_yaml::{Path, Segment};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum FieldPathPart<I = Item> {
    Key(String),
    Item(I),
    /// What follows is in the document that this string holds.
    Inside,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Item {
    /// In the new list, or for a removed item in the old one.
    pub index: usize,
    /// Such as `name=web`. None if the item has no key.
    pub label: Option<String>,
    /// Whether the change says the same without saying which item: it is the list's only one, or a
    /// word of a list of words.
    pub is_implied: bool,
}

/// `I` identifies a list item. A report needs its index and a label, and a patch its merge keys.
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

    /// The path of the map that holds this field, and the field's key.
    pub fn split_key(&self) -> Option<(Self, &str)> {
        let (FieldPathPart::Key(key), parent) = self.0.split_last()? else {
            return None;
        };
        Some((Self(parent.to_vec()), key))
    }
}

impl FieldPath {
    /// Up to the first string that was opened.
    pub fn path(&self) -> Path {
        let segment = |part: &FieldPathPart| match part {
            FieldPathPart::Key(key) => Some(Segment::from(key.clone())),
            FieldPathPart::Item(item) => Some(item.index.into()),
            FieldPathPart::Inside => None,
        };
        self.0.iter().map_while(segment).collect()
    }

    pub fn outside_strings(&self) -> Self {
        Self(
            self.0
                .iter()
                .take_while(|part| **part != FieldPathPart::Inside)
                .cloned()
                .collect(),
        )
    }

    /// What it has in common with the same field of other resources.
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
