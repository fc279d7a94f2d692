//! One input's text, and positions in it.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::limits::MAX_INPUT_BYTES;
use super::text::{line_end, spaces_at};

const BLOCK: usize = 1024;

/// The text of one input, without its byte order mark.
pub struct SourceText {
    pub name: String,
    pub text: String,
    pub has_bom: bool,
    pub newline: &'static str,
    /// For a text that is a string in another file, the lines of that file before it.
    lines_before: usize,
    /// The same for the columns before each of its lines.
    indent: usize,
    line_starts: OnceLock<Vec<usize>>,
    /// The number of characters before each `BLOCK` of bytes, for columns in a very long line.
    characters_before_blocks: OnceLock<Vec<usize>>,
    /// Set if a program has rendered the text, so that the user has no such file to open.
    rendered_parts: OnceLock<Vec<TextSection>>,
}

/// A stretch of a rendered text that has a name and lines of its own. It ends at the next one.
pub struct TextSection {
    pub name: String,
    pub start: usize,
}

impl SourceText {
    pub fn new(name: impl Into<String>, text: String) -> Arc<Self> {
        Arc::new(Self::at_top(name.into(), text))
    }

    /// A string of another text, which begins on the line of `start`.
    pub fn embedded(start: &Position, text: String) -> Arc<Self> {
        Arc::new(Self {
            lines_before: start.line() - 1,
            indent: start.column() - 1 + spaces_at(&start.source.text, start.offset),
            ..Self::at_top(start.file().to_owned(), text)
        })
    }

    /// The same input, with other text on the same lines.
    pub fn with_text(&self, text: String) -> Arc<Self> {
        Arc::new(Self {
            lines_before: self.lines_before,
            indent: self.indent,
            ..Self::at_top(self.name.clone(), text)
        })
    }

    pub fn renamed(self: &Arc<Self>, name: String) -> Arc<Self> {
        if name == self.name {
            return self.clone();
        }
        Arc::new(Self {
            lines_before: self.lines_before,
            indent: self.indent,
            ..Self::at_top(name, self.text.clone())
        })
    }

    fn at_top(name: String, mut text: String) -> Self {
        let has_bom = text.starts_with('\u{feff}');
        if has_bom {
            text.remove(0);
        }
        let newline = match &text.as_bytes()[line_end(&text, 0)..] {
            [b'\r', b'\n', ..] => "\r\n",
            [b'\r', ..] if !text.contains('\n') => "\r",
            _ => "\n",
        };
        Self {
            name,
            text,
            has_bom,
            newline,
            lines_before: 0,
            indent: 0,
            line_starts: OnceLock::new(),
            characters_before_blocks: OnceLock::new(),
            rendered_parts: OnceLock::new(),
        }
    }

    /// `parts` are in order, and may be none.
    pub fn mark_as_rendered(&self, parts: Vec<TextSection>) {
        self.rendered_parts.get_or_init(|| parts);
    }

    pub fn is_rendered(&self) -> bool {
        self.rendered_parts.get().is_some()
    }

    /// Reads UTF-8, or UTF-16 with a byte order mark.
    pub fn decode(name: impl Into<String>, bytes: Vec<u8>) -> Result<Arc<Self>, SyntaxError> {
        let (decoded, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        let text = match decoded {
            Cow::Owned(text) => text,
            // The bytes are the text already, and a copy would cost as much as a tenth of a run.
            Cow::Borrowed(_) => String::from_utf8(bytes).unwrap_or_default(),
        };
        let source = Self::new(name, text);
        if is_malformed {
            let offset = source.text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            let message = format!(
                "the text is not {} here; save the file as UTF-8",
                encoding.name()
            );
            return Err(SyntaxError::new(&source, offset, message));
        }
        if source.text.len() >= MAX_INPUT_BYTES {
            return Err(SyntaxError::new(
                &source,
                0,
                "the input is over the limit of 2 GiB",
            ));
        }
        Ok(source)
    }

    fn line_at(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= offset)
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let ending = if self.newline == "\r" { b'\r' } else { b'\n' };
            std::iter::once(0)
                .chain(memchr::memchr_iter(ending, self.text.as_bytes()).map(|at| at + 1))
                .collect()
        })
    }

    fn characters_in(&self, range: Range<usize>) -> usize {
        if range.len() <= BLOCK {
            return count_characters(self.text.as_bytes().get(range).unwrap_or_default());
        }
        self.characters_before(range.end) - self.characters_before(range.start)
    }

    fn characters_before(&self, offset: usize) -> usize {
        let bytes = self.text.as_bytes();
        let before_blocks = self.characters_before_blocks.get_or_init(|| {
            let mut counts = vec![0];
            for (index, block) in bytes.chunks(BLOCK).enumerate() {
                counts.push(counts[index] + count_characters(block));
            }
            counts
        });
        let offset = offset.min(bytes.len());
        let block = offset / BLOCK;
        before_blocks[block] + count_characters(&bytes[block * BLOCK..offset])
    }
}

/// The characters that start in a piece of UTF-8.
fn count_characters(bytes: &[u8]) -> usize {
    let is_continuation = |byte: u8| byte & 0b1100_0000 == 0b1000_0000;
    bytes.iter().filter(|&&byte| !is_continuation(byte)).count()
}

/// A byte of an input. Lines and columns count from 1, and are worked out only when asked for.
#[derive(Clone)]
pub struct Position {
    pub source: Arc<SourceText>,
    pub offset: usize,
}

impl Position {
    /// The name of its text, or of its part of that.
    pub fn file(&self) -> &str {
        self.part().map_or(&self.source.name, |part| &part.name)
    }

    pub fn line(&self) -> usize {
        match self.part() {
            Some(part) => self.own_line() + 1 - self.source.line_at(part.start),
            None => self.source.lines_before + self.own_line(),
        }
    }

    fn part(&self) -> Option<&TextSection> {
        let parts = self.source.rendered_parts.get()?;
        parts[..parts.partition_point(|part| part.start <= self.offset)].last()
    }

    fn own_line(&self) -> usize {
        self.source.line_at(self.offset)
    }

    pub fn column(&self) -> usize {
        self.source.characters_in(self.line_start()..self.offset) + self.source.indent + 1
    }

    pub fn line_text(&self) -> &str {
        let start = self.line_start();
        &self.source.text[start..line_end(&self.source.text, start)]
    }

    fn line_start(&self) -> usize {
        self.source.line_starts()[self.own_line() - 1]
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file(), self.line())
    }
}

impl fmt::Debug for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}:{}", self.column())
    }
}

/// Text that cannot be read. The message never quotes the input, which may be a Secret.
#[derive(Debug, Clone)]
pub struct SyntaxError {
    pub position: Position,
    pub message: String,
}

impl SyntaxError {
    pub(super) fn new(source: &Arc<SourceText>, offset: usize, message: impl Into<String>) -> Self {
        let offset = source.text.floor_char_boundary(offset);
        Self {
            position: Position {
                source: source.clone(),
                offset,
            },
            message: message.into(),
        }
    }
}
