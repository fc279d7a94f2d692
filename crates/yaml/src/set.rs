//! Writing a value at a path.

use super::limits::MAX_DEPTH;
use super::node::Node;
use super::path::{Path, Segment};
use super::update::updated;
use super::value::ValueKind;

/// Why a path cannot be written.
#[derive(Debug, thiserror::Error)]
pub enum SetError {
    /// The value at the path is not the map or list that the next segment needs.
    #[error("`{path}` is {found}, not {wanted}")]
    WrongKind {
        path: Path,
        found: ValueKind,
        wanted: ValueKind,
    },
    #[error("`{0}` does not exist")]
    NoSuchItem(Path),
    #[error("nesting would be deeper than the limit of {MAX_DEPTH} levels")]
    TooDeep,
}

impl Node {
    /// Makes the value at `path` equal to `value`, changing only what differs. Missing and null
    /// maps on the way are made.
    pub fn set(&mut self, path: &[Segment], value: &Self) -> Result<(), SetError> {
        if path.len() > MAX_DEPTH || value.value().is_deeper_than(MAX_DEPTH - path.len()) {
            return Err(SetError::TooDeep);
        }
        let mut node = self;
        for (depth, segment) in path.iter().enumerate() {
            let wanted = if segment.key().is_some() {
                ValueKind::Map
            } else {
                ValueKind::Seq
            };
            let found = node.value().kind();
            if wanted == ValueKind::Map && found == ValueKind::Null {
                *node = Self::empty_map().in_place_of(node.value());
            } else if found != wanted {
                return Err(SetError::WrongKind {
                    path: path[..depth].into(),
                    found,
                    wanted,
                });
            }
            let child = match segment {
                Segment::Index(_) => node.child_mut(segment),
                Segment::Key(key) if depth + 1 == path.len() => {
                    node.get_or_insert(key, || value.clone())
                }
                Segment::Key(key) => node.get_or_insert(key, Self::null),
            };
            node = child.ok_or_else(|| SetError::NoSuchItem(path[..=depth].into()))?;
        }
        *node = updated(node.value(), value.value());
        Ok(())
    }

    fn get_or_insert(&mut self, key: &str, default: impl FnOnce() -> Self) -> Option<&mut Self> {
        let map = self.map_mut()?;
        let index = map
            .index_of(key)
            .unwrap_or_else(|| map.push(key, default()));
        map.value_mut(index)
    }
}
