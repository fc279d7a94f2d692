//! The limits that keep a small input from making huge or deep data.

use std::ops::Add;

/// Offsets are `u32`.
pub const MAX_INPUT_BYTES: usize = 1 << 31;
pub const MAX_DEPTH: usize = 256;
/// In bytes. YAML allows a key without `?` 1024 characters.
pub const MAX_IMPLICIT_KEY: usize = 1000;
const MAX_ADDED_NODES: usize = 1_000_000;
const MAX_ADDED_BYTES: usize = 64 << 20;

/// How large a value is with its aliases expanded.
#[derive(Clone, Copy, Default)]
pub struct Size {
    pub nodes: usize,
    /// Of the text of its keys and scalars.
    pub bytes: usize,
}

impl Size {
    pub fn of_node(text_bytes: usize) -> Self {
        Self {
            nodes: 1,
            bytes: text_bytes,
        }
    }

    pub fn of_text(bytes: usize) -> Self {
        Self { nodes: 0, bytes }
    }

    /// By how much this is larger than `other`.
    pub fn beyond(self, other: Self) -> Self {
        Self {
            nodes: self.nodes.saturating_sub(other.nodes),
            bytes: self.bytes.saturating_sub(other.bytes),
        }
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            nodes: self.nodes.saturating_add(other.nodes),
            bytes: self.bytes.saturating_add(other.bytes),
        }
    }
}

/// Counts what aliases, parameters or copies have added to one document.
#[derive(Clone, Copy, Default)]
pub struct Growth(Size);

impl Growth {
    pub fn add(&mut self, size: Size) -> Result<(), OverLimit> {
        self.0 = self.0 + size;
        if self.0.nodes > MAX_ADDED_NODES {
            Err(OverLimit::Nodes)
        } else if self.0.bytes > MAX_ADDED_BYTES {
            Err(OverLimit::Bytes)
        } else {
            Ok(())
        }
    }
}

/// Displays as the end of a sentence such as "aliases expand to more than".
#[derive(Debug, thiserror::Error)]
pub enum OverLimit {
    #[error("the limit of 1,000,000 nodes")]
    Nodes,
    #[error("the limit of 64 MiB")]
    Bytes,
}
