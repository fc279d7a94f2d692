//! The fast scanner's methods for scalars: plain (unquoted), quoted, and `|` or `>` blocks.
//!
//! A one-line scalar without escapes is stored as just a byte range. Others are decoded into a
//! string here. Returning `None` leaves the document to the full parser. In the parameters,
//! `parent` is the column of the enclosing block collection, and `min_indent` is the indentation
//! that a continuation line must have.

use super::cursor::Scanner;
use crate::text::{BlockScalar, line_end};
use crate::tree::NodeStyle;

/// A lookup table of which bytes are in a set.
pub type ByteSet = [bool; 256];

const fn byte_set(members: &[u8]) -> ByteSet {
    let mut set = [false; 256];
    let mut index = 0;
    while index < members.len() {
        set[members[index] as usize] = true;
        index += 1;
    }
    set
}

/// The bytes that cannot start a plain scalar.
static INDICATORS: ByteSet = byte_set(b"-?:,[]{}#&*!|>'\"%@` \t\n\r");
/// The bytes that may end a plain scalar outside brackets.
pub static BLOCK_STOPS: ByteSet = byte_set(b":#\t\n\r");
/// The bytes that may end a plain scalar inside brackets.
pub static FLOW_STOPS: ByteSet = byte_set(b":#\t\n\r,[]{}?");

/// Where a quoted scalar continues on a later line, and how many line breaks come before that.
struct Continuation {
    at: usize,
    breaks: usize,
}

impl Scanner<'_, '_> {
    /// The next byte that may end a plain scalar. In block style, eight bytes are tested at a time.
    #[inline(always)]
    fn next_stop(&self, mut at: usize, stops: &ByteSet) -> usize {
        const ONES: u64 = u64::from_le_bytes([1; 8]);
        // Sets the high bit of the first byte in `word` that is less than `limit`; later bits may
        // be wrong. To find a particular byte, XOR turns it into zero, which is less than 1.
        let below =
            |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word & (ONES << 7);
        let is_block = !stops[usize::from(b',')];
        while is_block && let Some(word) = self.word_at(at) {
            let found = below(word, b' ')
                | below(word ^ (ONES * u64::from(b':')), 1)
                | below(word ^ (ONES * u64::from(b'#')), 1);
            if found != 0 {
                return at + found.trailing_zeros() as usize / 8;
            }
            at += 8;
        }
        let rest = self.bytes.get(at..).unwrap_or_default();
        at + rest
            .iter()
            .position(|&byte| stops[usize::from(byte)])
            .unwrap_or(rest.len())
    }

    /// The offset of the byte that really ends a plain scalar on this line. The `:` in `nginx:1`
    /// and the `#` in `a#b` do not.
    #[inline(always)]
    fn plain_stop(&self, mut at: usize, stops: &ByteSet) -> usize {
        loop {
            at = self.next_stop(at, stops);
            match self.byte(at) {
                b':' if !self.is_blank(at + 1) && !stops[usize::from(self.byte(at + 1))] => at += 1,
                b'#' if at > 0 && self.byte(at - 1) != b' ' => at += 1,
                _ => return at,
            }
        }
    }

    /// Scans the first line of a plain scalar without moving the cursor. Sets `self.end` to the end
    /// of its text, and returns the offset of the byte that stopped it, such as a key's colon.
    #[inline(always)]
    pub fn plain(&mut self, stops: &ByteSet) -> Option<usize> {
        let is_dashed_word = || {
            self.peek() == b'-'
                && !self.is_blank(self.at + 1)
                && !stops[usize::from(self.byte(self.at + 1))]
        };
        if INDICATORS[usize::from(self.peek())] && !is_dashed_word() {
            return None;
        }
        Some(self.plain_line(stops))
    }

    /// Like [`Self::plain`], but without checking that the first byte may start a plain scalar.
    #[inline(always)]
    fn plain_line(&mut self, stops: &ByteSet) -> usize {
        let stop = self.plain_stop(self.at, stops);
        self.end = stop;
        while self.byte(self.end - 1) == b' ' {
            self.end -= 1;
        }
        stop
    }

    /// Reads a plain scalar that is a value in a block collection, and moves to the next content.
    #[inline(always)]
    pub fn plain_value(&mut self, parent: usize) -> Option<()> {
        let start = self.at;
        self.at = self.plain(&BLOCK_STOPS)?;
        self.finish_line()?;
        if self.indent <= Some(parent) {
            self.builder.scalar(NodeStyle::Plain, start..self.end);
            return Some(());
        }
        self.folded_plain_value(start, parent)
    }

    /// Reads the remaining lines of a plain scalar that has several, and joins them.
    #[inline(never)]
    fn folded_plain_value(&mut self, start: usize, parent: usize) -> Option<()> {
        let mut value = self.text[start..self.end].to_owned();
        while self.indent > Some(parent) {
            let line = self.at;
            let gap = &self.text[self.end..line];
            if gap.contains('#') || self.peek() == b':' {
                return None;
            }
            fold(
                &mut value,
                gap.bytes().filter(|&byte| byte == b'\n').count(),
            );
            self.at = self.plain_line(&BLOCK_STOPS);
            value.push_str(&self.text[line..self.end]);
            self.finish_line()?;
        }
        self.builder
            .decoded_scalar(NodeStyle::Plain, start..self.end, value.into());
        Some(())
    }

    /// The end of the quoted scalar at the cursor, or `None` if it has escapes or several lines.
    #[inline]
    pub fn simple_quoted_end(&self) -> Option<usize> {
        let quote = self.peek();
        let is_special =
            |&byte: &u8| byte == quote || byte == b'\n' || (byte == b'\\' && quote == b'"');
        let close = self.at + 1 + self.bytes[self.at + 1..].iter().position(is_special)?;
        let is_closed =
            self.byte(close) == quote && (quote == b'"' || self.byte(close + 1) != quote);
        is_closed.then_some(close + 1)
    }

    /// Whether the scalar at the cursor has single or double quotes.
    #[inline]
    pub fn quote_style(&self) -> NodeStyle {
        if self.peek() == b'"' {
            NodeStyle::Double
        } else {
            NodeStyle::Single
        }
    }

    /// Reads the quoted scalar at the cursor, decoding its escapes and joining its lines.
    pub fn quoted(&mut self, min_indent: usize) -> Option<()> {
        let (start, quote) = (self.at, self.peek());
        let style = self.quote_style();
        if let Some(end) = self.simple_quoted_end() {
            self.builder.scalar(style, start..end);
            self.at = end;
            self.end = end;
            return Some(());
        }
        let mut value = String::new();
        let mut at = start + 1;
        loop {
            let escape = if quote == b'"' { b'\\' } else { quote };
            let stop = at + memchr::memchr3(quote, escape, b'\n', self.bytes.get(at..)?)?;
            let piece = &self.text[at..stop];
            value.push_str(if self.byte(stop) == b'\n' {
                piece.trim_end_matches([' ', '\t', '\r'])
            } else {
                piece
            });
            at = match (self.byte(stop), self.byte(stop + 1)) {
                (b'\'', b'\'') => {
                    value.push('\'');
                    stop + 2
                }
                (b'\\', b'\n' | b'\r') => {
                    let next = self.next_quoted_line(stop + 1, min_indent)?;
                    if next.breaks > 1 {
                        return None;
                    }
                    next.at
                }
                (b'\\', _) => stop + 1 + unescape(&self.text[stop + 1..], &mut value)?,
                (b'\n', _) => {
                    let next = self.next_quoted_line(stop, min_indent)?;
                    fold(&mut value, next.breaks);
                    next.at
                }
                _ => {
                    self.at = stop + 1;
                    self.end = self.at;
                    self.builder
                        .decoded_scalar(style, start..self.end, value.into());
                    return Some(());
                }
            };
        }
    }

    /// Finds where a quoted scalar continues after the line break at `at`.
    fn next_quoted_line(&self, mut at: usize, min_indent: usize) -> Option<Continuation> {
        let mut breaks = 0;
        let mut line = at;
        while matches!(self.bytes.get(at)?, b'\n' | b'\r') {
            breaks += 1;
            line = self.after_break(at);
            at = self.after_spaces(line);
        }
        if at - line < min_indent.max(1) || self.byte(at) == b'\t' {
            return None;
        }
        Some(Continuation { at, breaks })
    }

    /// Reads the `|` or `>` scalar at the cursor. Gives up on rare forms, such as a header with a
    /// digit or a comment, or empty content.
    pub fn block_scalar(&mut self, parent: usize) -> Option<()> {
        let start = self.at;
        let style = if self.peek() == b'|' {
            NodeStyle::Literal
        } else {
            NodeStyle::Folded
        };
        let block = BlockScalar::at(self.text, start, Some(parent));
        let header_end = self.after_spaces(start + 1 + usize::from(block.chomping.is_some()));
        if !self.is_break(header_end) || header_end >= block.end || block.end >= self.bytes.len() {
            return None;
        }
        let mut value = String::with_capacity(block.end - header_end);
        // `was_flush`: the last line with content had no extra indentation, so `>` may join it to
        // the next. `breaks`: the number of line breaks since that line.
        let mut was_flush = false;
        let mut breaks = 0;
        let mut line = self.after_break(header_end);
        while line <= block.end {
            let end = line_end(self.text, line);
            let content = self.text.get(line + block.indent..end).unwrap_or_default();
            line = self.after_break(end);
            if content.is_empty() {
                breaks += 1;
                continue;
            }
            let is_flush = !content.starts_with([' ', '\t']);
            if !is_flush && value.is_empty() {
                return None;
            }
            if style == NodeStyle::Folded && is_flush && was_flush {
                fold(&mut value, breaks);
            } else {
                value.extend(std::iter::repeat_n('\n', breaks));
            }
            value.push_str(content);
            was_flush = is_flush;
            breaks = 1;
        }
        if value.is_empty() {
            return None;
        }
        if block.chomping != Some(b'-') {
            value.extend(std::iter::repeat_n('\n', breaks));
        }
        self.end = block.end;
        self.builder
            .decoded_scalar(style, start..block.end, value.into());
        self.find_content(self.after_break(block.end))
    }
}

/// Applies YAML's line folding: a single line break becomes a space, and of several the first is
/// dropped.
fn fold(value: &mut String, breaks: usize) {
    if breaks == 1 {
        value.push(' ');
    }
    value.extend(std::iter::repeat_n('\n', breaks.saturating_sub(1)));
}

/// Decodes one of JSON's escapes, or an escaped space, and appends it to `value`. `text` starts
/// after the backslash. Returns the number of bytes of `text` that were used.
fn unescape(text: &str, value: &mut String) -> Option<usize> {
    let (character, length) = match text.bytes().next()? {
        b'n' => ('\n', 1),
        b't' => ('\t', 1),
        b'r' => ('\r', 1),
        b'b' => ('\u{8}', 1),
        b'f' => ('\u{c}', 1),
        byte @ (b'"' | b'\\' | b'/' | b' ') => (char::from(byte), 1),
        b'u' => unescape_utf16(text)?,
        _ => return None,
    };
    value.push(character);
    Some(length)
}

/// Decodes `u00e9`, or a surrogate pair such as `ud83d\ude00`. Returns the character and the number
/// of bytes used.
fn unescape_utf16(text: &str) -> Option<(char, usize)> {
    let code_unit = |text: &str| {
        let digits = text.strip_prefix('u')?.get(..4)?;
        let is_hex = digits.bytes().all(|byte| byte.is_ascii_hexdigit());
        u16::from_str_radix(digits, 16).ok().filter(|_| is_hex)
    };
    let first = code_unit(text)?;
    if let Some(character) = char::from_u32(first.into()) {
        return Some((character, "u00e9".len()));
    }
    let second = code_unit(text["ud83d".len()..].strip_prefix('\\')?)?;
    let character = char::decode_utf16([first, second]).next()?.ok()?;
    Some((character, r"ud83d\ude00".len()))
}
