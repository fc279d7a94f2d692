//! Small functions that find lines, comments and the ends of tokens in YAML source text.
//!
//! The parser and the writer share them. Positions such as `at` are byte offsets into `text`, and a
//! line may end in LF, CRLF or CR. "Trivia" means white space and comments.

/// The byte at `at`, or a line feed past the end of the text, so that callers need no bounds check.
pub fn byte(text: &str, at: usize) -> u8 {
    text.as_bytes().get(at).copied().unwrap_or(b'\n')
}

pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

/// The offset of the first line break at or after `at`, or the end of the text.
#[inline]
pub fn line_end(text: &str, at: usize) -> usize {
    let rest = text.as_bytes().get(at..).unwrap_or_default();
    if rest.first() == Some(&b'\n') {
        return at;
    }
    memchr::memchr2(b'\n', b'\r', rest).map_or(text.len(), |found| at + found)
}

pub fn line_start(text: &str, at: usize) -> usize {
    text.as_bytes()[..at]
        .iter()
        .rposition(|byte| matches!(byte, b'\n' | b'\r'))
        .map_or(0, |found| found + 1)
}

/// The start of the line after the one that contains `at`.
pub fn next_line(text: &str, at: usize) -> usize {
    let end = line_end(text, at);
    if text.as_bytes()[end..].starts_with(b"\r\n") {
        end + 2
    } else {
        text.len().min(end + 1)
    }
}

/// The end of the line before the one that contains `at`, without its line break.
pub fn previous_line_end(text: &str, at: usize) -> usize {
    let start = line_start(text, at);
    if text[..start].ends_with("\r\n") {
        start - 2
    } else {
        start.saturating_sub(1)
    }
}

/// Whether the document marker `marker` (`---` or `...`) is at `at`, at the start of a line.
pub fn is_marker(text: &str, at: usize, marker: &str) -> bool {
    text[at..].starts_with(marker)
        && is_blank(byte(text, at + 3))
        && (at == 0 || matches!(byte(text, at - 1), b'\n' | b'\r'))
}

/// The distance in bytes from the start of the line to `at`.
pub fn column(text: &str, at: usize) -> usize {
    at - line_start(text, at)
}

/// The number of consecutive spaces from `at` on.
pub fn spaces_at(text: &str, at: usize) -> usize {
    text.as_bytes()
        .get(at..)
        .unwrap_or_default()
        .iter()
        .take_while(|&&byte| byte == b' ')
        .count()
}

/// The indentation of the line that contains `at`.
pub fn line_indent(text: &str, at: usize) -> usize {
    spaces_at(text, line_start(text, at))
}

/// The offset of the first byte at or after `at` that is neither white space nor in a comment.
pub fn skip_trivia(text: &str, mut at: usize) -> usize {
    loop {
        match text.as_bytes().get(at) {
            Some(&byte) if is_blank(byte) => at += 1,
            Some(b'#') => at = line_end(text, at),
            _ => return at,
        }
    }
}

/// The layout of a `|` or `>` scalar.
pub struct BlockScalar {
    /// The header's chomping indicator: `+` keeps trailing line breaks, and `-` strips them.
    pub chomping: Option<u8>,
    /// The column at which the content starts.
    pub indent: usize,
    /// The end of the last line. Trailing blank lines are included only with `+`.
    pub end: usize,
}

impl BlockScalar {
    /// Measures the scalar whose `|` or `>` is at `header`. `parent` is the column of the enclosing
    /// collection, or `None` at the root.
    pub fn at(text: &str, header: usize, parent: Option<usize>) -> Self {
        let indicators = text
            .bytes()
            .skip(header + 1)
            .take(2)
            .take_while(|byte| b"+-123456789".contains(byte));
        let chomping = indicators.clone().find(|byte| !byte.is_ascii_digit());
        let digit = indicators.clone().find(u8::is_ascii_digit);
        let mut indent = digit.map(|digit| parent.unwrap_or(0) + usize::from(digit - b'0'));
        let min_indent = parent.map_or(0, |column| column + 1);
        let mut end = line_end(text, header);
        let mut line = next_line(text, end);
        while line < text.len() {
            let spaces = spaces_at(text, line);
            let stop = line_end(text, line + spaces);
            let is_empty = stop == line + spaces && indent.is_none_or(|indent| spaces <= indent);
            // Without a digit in the header, the first line with content sets the indentation.
            if !is_empty && spaces < *indent.get_or_insert(spaces.max(min_indent)) {
                break;
            }
            if !is_empty || chomping == Some(b'+') {
                end = stop;
            }
            line = next_line(text, stop);
        }
        Self {
            chomping,
            indent: indent.unwrap_or(min_indent),
            end,
        }
    }
}

/// The length of the `&anchor`, `!tag` or `!<verbatim tag>` that starts `text`.
pub fn anchor_or_tag_length(text: &str) -> usize {
    if text.starts_with("!<")
        && let Some(end) = text.find('>')
    {
        return end + 1;
    }
    text.bytes()
        .position(|byte| is_blank(byte) || b",[]{}".contains(&byte))
        .unwrap_or(text.len())
}

/// The offset just past the closing quote of the scalar that opens at `start`, or the end of the
/// text if the quote is never closed.
pub fn quoted_end(text: &str, start: usize) -> usize {
    let quote = byte(text, start);
    let mut at = start + 1;
    while at < text.len() {
        match byte(text, at) {
            b'\\' if quote == b'"' => at += 2,
            b'\'' if quote == b'\'' && byte(text, at + 1) == b'\'' => at += 2,
            found if found == quote => return at + 1,
            _ => at += 1,
        }
    }
    text.len()
}
