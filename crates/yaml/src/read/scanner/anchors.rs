//! The fast scanner's methods for anchors (`&name`) and aliases (`*name`) on values.
//!
//! Returning `None` leaves the document to the full parser. That happens for an anchor or alias on
//! a key, a name with unusual characters, and any error.

use std::ops::Range;

use super::cursor::Scanner;

impl Scanner<'_, '_> {
    /// Reads the `&name` at the cursor, and then the anchored node with `read_node`.
    pub fn anchored(&mut self, read_node: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        let name = self.anchor_name()?;
        if !self.is_blank(name.end) {
            return None;
        }
        let id = self.builder.next_id();
        // Register the anchor first, so that an alias inside the node does not resolve to an
        // earlier anchor with the same name.
        self.anchors.insert(&self.text[name.clone()], id);
        read_node(self)?;
        if self.builder.is_alias(id) {
            return None;
        }
        self.builder.anchor(id, name);
        Some(())
    }

    /// Reads the `*name` at the cursor.
    pub fn alias(&mut self) -> Option<()> {
        let start = self.at;
        let name = self.anchor_name()?;
        if !self.is_blank(name.end) && !matches!(self.peek(), b',' | b']' | b'}') {
            return None;
        }
        self.end = name.end;
        let target = *self.anchors.get(&self.text[name])?;
        self.builder.alias(start..self.end, target).ok()
    }

    /// Moves past the `&` or `*` at the cursor and the name after it, and returns the name's range.
    fn anchor_name(&mut self) -> Option<Range<usize>> {
        let start = self.at + 1;
        let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"-_.".contains(byte);
        self.at = start + self.bytes[start..].iter().take_while(is_in_name).count();
        (self.at > start).then_some(start..self.at)
    }
}
