//! The address of a change, as a reader would give it: `spec.containers[name=web].image`.

use std::fmt;

use krm_yaml::{Path, Segment};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Part {
    Key(String),
    Item(Item),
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

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Field(pub Vec<Part>);

impl Field {
    /// Up to the first string that was opened.
    pub fn path(&self) -> Path {
        let segment = |part: &Part| match part {
            Part::Key(key) => Some(Segment::from(key.clone())),
            Part::Item(item) => Some(item.index.into()),
            Part::Inside => None,
        };
        self.0.iter().map_while(segment).collect()
    }

    pub fn outside_strings(&self) -> Self {
        Self(
            self.0
                .iter()
                .take_while(|part| **part != Part::Inside)
                .cloned()
                .collect(),
        )
    }

    /// What it has in common with the same field of other resources.
    pub fn generalised(&self) -> Self {
        let mut field = self.clone();
        for part in &mut field.0 {
            if let Part::Item(item) = part {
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

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut dot = "";
        for part in &self.0 {
            match part {
                Part::Key(key) => write!(f, "{dot}{key}")?,
                Part::Item(Item {
                    label: Some(label), ..
                }) => write!(f, "[{label}]")?,
                Part::Item(Item { index, .. }) => write!(f, "[{index}]")?,
                Part::Inside => f.write_str(" > ")?,
            }
            dot = if *part == Part::Inside { "" } else { "." };
        }
        Ok(())
    }
}
