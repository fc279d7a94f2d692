//! The fast scanner's methods for maps and lists, in block (indented) and flow (bracketed) style.
//!
//! Each method reads from the cursor and adds nodes to the tree builder. Returning `None` leaves
//! the document to the full parser. In the parameters, `column` is the column of a block
//! collection's keys or dashes, `parent` is that of the enclosing collection, and `min_indent` is
//! the indentation that a continuation line must have.

use super::cursor::Scanner;
use super::scalars::{BLOCK_STOPS, ByteSet, FLOW_STOPS};
use crate::limits::MAX_IMPLICIT_KEY;
use crate::read::keys::SeenKeys;
use crate::text::quoted_end;
use crate::tree::NodeStyle;

impl Scanner<'_, '_> {
    /// Reads a block map or list if one starts at the cursor. `Some(false)` means that some other
    /// value starts there, and that nothing was consumed.
    pub fn collection(&mut self, column: usize) -> Option<bool> {
        if self.at_dash() {
            return self.sequence(column).map(|()| true);
        }
        let stop = match self.peek() {
            b'"' | b'\'' => self.after_spaces(quoted_end(self.text, self.at)),
            b'{' | b'[' | b'|' | b'>' | b'*' => return Some(false),
            _ => self.plain(&BLOCK_STOPS)?,
        };
        if self.byte(stop) == b':' {
            self.map(column, stop).map(|()| true)
        } else {
            Some(false)
        }
    }

    /// Reads a block list, whose first dash is at the cursor.
    fn sequence(&mut self, column: usize) -> Option<()> {
        self.builder.open(NodeStyle::BlockSeq, self.at).ok()?;
        loop {
            let dash = self.at;
            self.at = self.after_spaces(dash + 1);
            if self.at_end_of_content() {
                self.value_below(dash + 1, column, NodeStyle::BlockSeq)?;
            } else if self.peek() == b'&' {
                self.anchored_value(column, NodeStyle::BlockSeq)?;
            } else if !self.collection(column + self.at - dash)? {
                self.inline_value(column)?;
            }
            if self.indent != Some(column) || !self.at_dash() {
                return self.close_block(column, None);
            }
        }
    }

    /// Reads a block map. The caller has already scanned the first key, up to `first_colon`.
    fn map(&mut self, column: usize, first_colon: usize) -> Option<()> {
        self.builder.open(NodeStyle::BlockMap, self.at).ok()?;
        let mut keys = SeenKeys::new();
        let mut known_stop = Some(first_colon);
        loop {
            self.key(&BLOCK_STOPS, known_stop.take(), &mut keys)?;
            let after_colon = self.at;
            if !self.is_blank(after_colon) {
                return None;
            }
            self.at = self.after_spaces(after_colon);
            if self.at_end_of_content() {
                self.value_below(after_colon, column, NodeStyle::BlockMap)?;
            } else if self.peek() == b'&' {
                self.anchored_value(column, NodeStyle::BlockMap)?;
            } else {
                self.inline_value(column)?;
            }
            if self.indent != Some(column) {
                return self.close_block(column, Some(keys));
            }
        }
    }

    /// Ends a block collection. Gives up if the next line is indented further than its entries.
    #[inline(always)]
    fn close_block(&mut self, column: usize, keys: Option<SeenKeys>) -> Option<()> {
        if self.indent > Some(column) {
            return None;
        }
        self.builder.close(self.end, keys).ok()
    }

    /// Reads a key and its colon. If [`Self::plain`] has just scanned this key, `known_stop` is its
    /// result, which saves scanning again.
    #[inline(always)]
    fn key(
        &mut self,
        stops: &ByteSet,
        known_stop: Option<usize>,
        keys: &mut SeenKeys,
    ) -> Option<()> {
        let start = self.at;
        let colon = if matches!(self.peek(), b'"' | b'\'') {
            if let Some(end) = self.simple_quoted_end() {
                self.end = end;
                self.builder.key(self.quote_style(), start..end, keys);
            } else {
                self.escaped_key(keys)?;
            }
            self.after_spaces(self.end)
        } else {
            let stop = if let Some(stop) = known_stop {
                stop
            } else {
                self.plain(stops)?
            };
            self.builder.key(NodeStyle::Plain, start..self.end, keys);
            stop
        };
        self.at = colon + 1;
        if self.byte(colon) != b':' || colon - start >= MAX_IMPLICIT_KEY {
            return None;
        }
        Some(())
    }

    /// Reads a quoted key with escapes, such as `"k:{\"port\":80}"` in `managedFields`.
    #[cold]
    fn escaped_key(&mut self, keys: &mut SeenKeys) -> Option<()> {
        let start = self.at;
        self.quoted(0)?;
        keys.note_unknown();
        let is_one_line = !self.text[start..self.end].contains('\n');
        is_one_line.then_some(())
    }

    /// Reads an entry's value that starts with an `&anchor`.
    #[inline(never)]
    fn anchored_value(&mut self, parent: usize, parent_style: NodeStyle) -> Option<()> {
        self.anchored(|scanner| {
            let after_anchor = scanner.at;
            scanner.at = scanner.after_spaces(after_anchor);
            if scanner.at_end_of_content() {
                scanner.value_below(after_anchor, parent, parent_style)
            } else {
                scanner.inline_value(parent)
            }
        })
    }

    /// Reads an entry's value when nothing follows the `:` or `-` on its line. The value is on the
    /// lines below, or else it is empty (null).
    fn value_below(
        &mut self,
        after_indicator: usize,
        parent: usize,
        parent_style: NodeStyle,
    ) -> Option<()> {
        self.finish_line()?;
        match self.indent {
            Some(column) if column > parent => {
                if !self.collection(column)? {
                    self.inline_value(parent)?;
                }
            }
            // A list's dashes may be in the same column as its key.
            Some(column)
                if column == parent && parent_style == NodeStyle::BlockMap && self.at_dash() =>
            {
                self.sequence(column)?;
            }
            _ => {
                self.end = after_indicator;
                self.builder.scalar(NodeStyle::Plain, self.end..self.end);
            }
        }
        Some(())
    }

    /// Reads a scalar, alias or flow collection at the cursor, and moves to the next line with
    /// content.
    #[inline(always)]
    fn inline_value(&mut self, parent: usize) -> Option<()> {
        match self.peek() {
            b'"' | b'\'' => self.quoted(parent + 1)?,
            b'{' | b'[' => self.flow(parent + 1)?,
            b'*' => self.alias()?,
            b'|' | b'>' => return self.block_scalar(parent),
            _ => return self.plain_value(parent),
        }
        self.finish_line()
    }

    /// Skips white space and line breaks inside brackets. Gives up at a line that is indented too
    /// little or may be a document marker.
    fn skip_flow_space(&mut self, min_indent: usize) -> Option<()> {
        loop {
            self.at = self.after_spaces(self.at);
            match self.bytes.get(self.at)? {
                b'\n' | b'\r' => {}
                // JSON may be indented with tabs.
                b'\t' if min_indent == 0 => {
                    self.at += 1;
                    continue;
                }
                _ => return Some(()),
            }
            let line = self.after_break(self.at);
            self.at = self.after_spaces(line);
            let may_be_marker = self.at == line && matches!(self.peek(), b'-' | b'.');
            if self.at - line < min_indent || may_be_marker {
                return None;
            }
        }
    }

    /// Reads the `{ }` map or `[ ]` list at the cursor.
    pub fn flow(&mut self, min_indent: usize) -> Option<()> {
        let (style, closing_bracket) = if self.peek() == b'{' {
            (NodeStyle::FlowMap, b'}')
        } else {
            (NodeStyle::FlowSeq, b']')
        };
        self.builder.open(style, self.at).ok()?;
        self.at += 1;
        self.skip_flow_space(min_indent)?;
        let mut keys = SeenKeys::new();
        while self.peek() != closing_bracket {
            if style == NodeStyle::FlowMap {
                let is_quoted = matches!(self.peek(), b'"' | b'\'');
                self.key(&FLOW_STOPS, None, &mut keys)?;
                if !is_quoted && !self.is_blank(self.at) {
                    return None;
                }
                self.skip_flow_space(min_indent)?;
            }
            if self.peek() == b'&' {
                self.anchored(|scanner| {
                    scanner.at = scanner.after_spaces(scanner.at);
                    scanner.flow_value(min_indent)
                })?;
            } else {
                self.flow_value(min_indent)?;
            }
            self.skip_flow_space(min_indent)?;
            if self.peek() != closing_bracket {
                if self.peek() != b',' {
                    return None;
                }
                self.at += 1;
                self.skip_flow_space(min_indent)?;
            }
        }
        self.at += 1;
        self.end = self.at;
        self.builder.close(self.end, Some(keys)).ok()
    }

    #[inline(always)]
    fn flow_value(&mut self, min_indent: usize) -> Option<()> {
        match self.peek() {
            b'"' | b'\'' => self.quoted(min_indent),
            b'{' | b'[' => self.flow(min_indent),
            b'*' => self.alias(),
            _ => {
                let start = self.at;
                self.at = self.plain(&FLOW_STOPS)?;
                if self.byte(self.end - 1) == b'-' {
                    return None;
                }
                self.builder.scalar(NodeStyle::Plain, start..self.end);
                Some(())
            }
        }
    }
}
