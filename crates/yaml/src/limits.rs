//! Limits on the size and depth of a document.
//!
//! A few lines of YAML whose aliases refer to each other can expand to gigabytes (the "billion
//! laughs" attack), and deep nesting can overflow the stack. The parser enforces these limits, and
//! code that multiplies data in other ways, such as parameter substitution, uses [`Growth`] too.

use std::ops::Add;

/// The limit on one input's size, needed because the tree stores byte offsets as `u32`.
pub const MAX_INPUT_BYTES: usize = 1 << 31;
/// How many levels of maps and lists may be nested.
pub const MAX_DEPTH: usize = 256;
/// The longest key, in bytes, to use without the explicit `? key` syntax. YAML's own limit is 1024
/// characters.
pub const MAX_IMPLICIT_KEY: usize = 1000;
const MAX_ADDED_NODES: usize = 1_000_000;
const MAX_ADDED_BYTES: usize = 64 << 20;

/// How large a value is with its aliases expanded.
#[derive(Clone, Copy, Default)]
pub struct Size {
    pub nodes: usize,
    /// The total length of its keys and scalars.
    pub bytes: usize,
}

impl Size {
    /// The size of one node, without its children.
    pub fn of_node(text_bytes: usize) -> Self {
        Self {
            nodes: 1,
            bytes: text_bytes,
        }
    }

    /// The size of text that is not counted as a node, such as a key.
    pub fn of_text(bytes: usize) -> Self {
        Self { nodes: 0, bytes }
    }

    /// How much larger this is than `other`; zero where it is smaller.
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
    /// Adds `size` to the total, and fails if the total is then over a limit.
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

/// The limit that was exceeded. Its text completes a sentence such as "aliases expand to more
/// than".
#[derive(Debug, thiserror::Error)]
pub enum OverLimit {
    #[error("the limit of 1,000,000 nodes")]
    Nodes,
    #[error("the limit of 64 MiB")]
    Bytes,
}
