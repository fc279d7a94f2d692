//! The scanner's position, and moving it over blanks and comments.

use foldhash::HashMap;

use crate::read::builder::TreeBuilder;
use crate::tree::NodeId;

pub struct Scanner<'a, 'b> {
    pub text: &'a str,
    pub bytes: &'a [u8],
    pub builder: &'a mut TreeBuilder<'b>,
    pub at: usize,
    /// The end of the last node.
    pub end: usize,
    /// Once a line is finished, the column of `at`; none at the end of the document.
    pub indent: Option<usize>,
    /// The last node with each anchor.
    pub anchors: HashMap<&'a str, NodeId>,
}

impl Scanner<'_, '_> {
    #[inline]
    pub fn byte(&self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(b'\n')
    }

    #[inline]
    pub fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    #[inline]
    pub fn is_blank(&self, at: usize) -> bool {
        matches!(self.byte(at), b' ' | b'\n' | b'\r')
    }

    /// Whether a line ends at `at`. The scanner gets no text with a CR that no LF follows.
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

    #[inline]
    pub fn word_at(&self, at: usize) -> Option<u64> {
        self.bytes
            .get(at..at + 8)
            .and_then(<[u8]>::first_chunk)
            .copied()
            .map(u64::from_le_bytes)
    }

    /// Tests eight bytes at a time.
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

    /// Passes the blanks and comment that end this line, and goes to the next content.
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

    /// Goes to the first content at or below the line that starts at `line`.
    #[inline(always)]
    pub fn find_content(&mut self, mut line: usize) -> Option<()> {
        while line < self.bytes.len() {
            let at = self.after_spaces(line);
            match self.byte(at) {
                b'\n' | b'\r' => line = self.after_break(at),
                b'#' => line = self.next_line(at),
                b'\t' => return None,
                // Perhaps a `...` line.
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

    #[inline]
    pub fn at_dash(&self) -> bool {
        self.peek() == b'-' && self.is_blank(self.at + 1)
    }
}
