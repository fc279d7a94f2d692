//! The state of the fast scanner, and the methods that move its cursor over white space and
//! comments.
//!
//! The sibling files add the methods that read nodes. Positions are byte offsets into the whole
//! input. A method that returns `None` has met text that it leaves to the full parser, such as a
//! tab in the indentation.

use foldhash::HashMap;

use crate::read::builder::TreeBuilder;
use crate::tree::NodeId;

/// The fast scanner's state while it reads one document.
pub struct Scanner<'a, 'b> {
    /// The input, up to the end of this document.
    pub text: &'a str,
    /// The same as `text`, as bytes.
    pub bytes: &'a [u8],
    pub builder: &'a mut TreeBuilder<'b>,
    /// The cursor: the offset of the next byte to read.
    pub at: usize,
    /// The offset just after the last node that was read.
    pub end: usize,
    /// The column of the cursor, once it has moved to a new line's content. `None` at the end of
    /// the document.
    pub indent: Option<usize>,
    /// The most recent node with each anchor name.
    pub anchors: HashMap<&'a str, NodeId>,
}

impl Scanner<'_, '_> {
    /// The byte at `at`, or a line feed past the end of the document.
    #[inline]
    pub fn byte(&self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(b'\n')
    }

    #[inline]
    pub fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    /// Whether the byte at `at` is a space or a line break. Tabs do not count here.
    #[inline]
    pub fn is_blank(&self, at: usize) -> bool {
        matches!(self.byte(at), b' ' | b'\n' | b'\r')
    }

    /// Whether a line ends at `at`. A CR always starts a CRLF, because `scan` rejects any other.
    #[inline]
    pub fn is_break(&self, at: usize) -> bool {
        matches!(self.byte(at), b'\n' | b'\r')
    }

    /// The start of the line after the line break at `at`.
    #[inline]
    pub fn after_break(&self, at: usize) -> usize {
        at + 1 + usize::from(self.byte(at) == b'\r')
    }

    /// Whether nothing but a comment is left on this line.
    #[inline]
    pub fn at_end_of_content(&self) -> bool {
        matches!(self.peek(), b'\n' | b'\r' | b'#')
    }

    /// The eight bytes at `at` as one integer, so that they can be tested together. `None` if fewer
    /// are left.
    #[inline]
    pub fn word_at(&self, at: usize) -> Option<u64> {
        self.bytes
            .get(at..at + 8)
            .and_then(<[u8]>::first_chunk)
            .copied()
            .map(u64::from_le_bytes)
    }

    /// The offset of the first byte at or after `at` that is not a space. Tests eight bytes at a
    /// time.
    #[inline(always)]
    pub fn after_spaces(&self, mut at: usize) -> usize {
        while let Some(word) = self.word_at(at) {
            let others = word ^ u64::from_le_bytes([b' '; 8]);
            if others != 0 {
                return at + others.trailing_zeros() as usize / 8;
            }
            at += 8;
        }
        while self.byte(at) == b' ' {
            at += 1;
        }
        at
    }

    fn next_line(&self, at: usize) -> usize {
        memchr::memchr(b'\n', &self.bytes[at..]).map_or(self.bytes.len(), |found| at + found + 1)
    }

    /// Skips any spaces and comment at the end of this line, and moves to the next content. Gives
    /// up if the line has anything else left.
    #[inline(always)]
    pub fn finish_line(&mut self) -> Option<()> {
        let at = if self.is_break(self.at) {
            self.at
        } else {
            self.after_spaces(self.at)
        };
        match self.byte(at) {
            b'\n' | b'\r' => self.find_content(self.after_break(at)),
            b'#' if self.byte(at - 1) == b' ' => self.find_content(self.next_line(at)),
            _ => None,
        }
    }

    /// Moves to the first content at or after the line that starts at `line`, skipping blank lines
    /// and comments, and sets `indent`.
    #[inline(always)]
    pub fn find_content(&mut self, mut line: usize) -> Option<()> {
        while line < self.bytes.len() {
            let at = self.after_spaces(line);
            match self.byte(at) {
                b'\n' | b'\r' => line = self.after_break(at),
                b'#' => line = self.next_line(at),
                b'\t' => return None,
                // This may be a `...` marker, which is left to the full parser.
                b'.' if at == line => return None,
                _ => {
                    self.at = at;
                    self.indent = Some(at - line);
                    return Some(());
                }
            }
        }
        self.at = self.bytes.len();
        self.indent = None;
        Some(())
    }

    /// Whether the cursor is at the `-` of a list item.
    #[inline]
    pub fn at_dash(&self) -> bool {
        self.peek() == b'-' && self.is_blank(self.at + 1)
    }
}
