//! [`SourceText`], the text of one input, and [`Position`], a location in it for messages.
//!
//! An input is usually a file or standard input. It can also be a string inside another file, such
//! as an inline patch, or the output of a program such as `helm template`. In those cases positions
//! are translated, so that a message names the enclosing file or the template.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::limits::MAX_INPUT_BYTES;
use super::text::{line_end, spaces_at};

/// The interval at which character counts are cached, to find columns in very long lines.
const BLOCK_BYTES: usize = 1024;

/// The text of one input, without its byte order mark.
pub struct SourceText {
    /// The name that messages show, usually a file path.
    pub name: String,
    pub text: String,
    pub has_bom: bool,
    /// The line ending of the first line, which the writer uses for new lines.
    pub newline: &'static str,
    /// If this text is a string inside another file, the number of lines above it in that file.
    lines_before: usize,
    /// If this text is a string inside another file, how far its lines are indented there.
    indent: usize,
    /// The offset of each line, computed when a position is first shown.
    line_starts: OnceLock<Vec<usize>>,
    /// The number of characters before each block of `BLOCK_BYTES`.
    characters_before_blocks: OnceLock<Vec<usize>>,
    /// Set if a program generated the text, which means that the user has no such file to open.
    rendered_sections: OnceLock<Vec<TextSection>>,
}

/// A part of a program's output with its own name and line numbers, such as the output of one Helm
/// template. It ends where the next section starts.
pub struct TextSection {
    pub name: String,
    /// The byte offset in the whole text.
    pub start: usize,
}

impl SourceText {
    pub fn new(name: impl Into<String>, text: String) -> Arc<Self> {
        Arc::new(Self::standalone(name.into(), text))
    }

    /// A text that is a string inside another input, beginning on the line of `start`. Its
    /// positions are reported as positions in that input.
    pub fn embedded(start: &Position, text: String) -> Arc<Self> {
        Arc::new(Self {
            lines_before: start.line() - 1,
            indent: start.column() - 1 + spaces_at(&start.source.text, start.offset),
            ..Self::standalone(start.file().to_owned(), text)
        })
    }

    /// A source with different text but the same name, and the same line and column offsets.
    pub fn with_text(&self, text: String) -> Arc<Self> {
        Arc::new(Self {
            lines_before: self.lines_before,
            indent: self.indent,
            ..Self::standalone(self.name.clone(), text)
        })
    }

    pub fn renamed(self: &Arc<Self>, name: String) -> Arc<Self> {
        if name == self.name {
            return self.clone();
        }
        Arc::new(Self {
            lines_before: self.lines_before,
            indent: self.indent,
            ..Self::standalone(name, self.text.clone())
        })
    }

    /// A text whose positions start at line 1, column 1.
    fn standalone(name: String, mut text: String) -> Self {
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
            rendered_sections: OnceLock::new(),
        }
    }

    /// Records that a program generated this text. `sections` must be sorted, and may be empty.
    pub fn mark_as_rendered(&self, sections: Vec<TextSection>) {
        self.rendered_sections.get_or_init(|| sections);
    }

    pub fn is_rendered(&self) -> bool {
        self.rendered_sections.get().is_some()
    }

    /// Decodes UTF-8, or UTF-16 with a byte order mark. Fails if the bytes are malformed or too
    /// many.
    pub fn decode(name: impl Into<String>, bytes: Vec<u8>) -> Result<Arc<Self>, SyntaxError> {
        let (decoded, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        let text = match decoded {
            Cow::Owned(text) => text,
            // The bytes are valid UTF-8, so reuse them. A copy can cost a tenth of a whole run.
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
                "the input is over the limit of 2 GiB; split it into several files",
            ));
        }
        Ok(source)
    }

    /// The number, from 1, of the line that contains `offset`.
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
        if range.len() <= BLOCK_BYTES {
            return count_characters(self.text.as_bytes().get(range).unwrap_or_default());
        }
        self.characters_before(range.end) - self.characters_before(range.start)
    }

    fn characters_before(&self, offset: usize) -> usize {
        let bytes = self.text.as_bytes();
        let before_blocks = self.characters_before_blocks.get_or_init(|| {
            let mut counts = vec![0];
            for (index, block) in bytes.chunks(BLOCK_BYTES).enumerate() {
                counts.push(counts[index] + count_characters(block));
            }
            counts
        });
        let offset = offset.min(bytes.len());
        let block = offset / BLOCK_BYTES;
        before_blocks[block] + count_characters(&bytes[block * BLOCK_BYTES..offset])
    }
}

/// Counts the characters that start in `bytes`, which may begin or end inside a UTF-8 sequence.
fn count_characters(bytes: &[u8]) -> usize {
    let is_continuation = |byte: u8| byte & 0b1100_0000 == 0b1000_0000;
    bytes.iter().filter(|&&byte| !is_continuation(byte)).count()
}

/// A byte offset in an input. Its line and column count from 1, and are computed only on request.
#[derive(Clone)]
pub struct Position {
    pub source: Arc<SourceText>,
    pub offset: usize,
}

impl Position {
    /// The name to show: that of the enclosing [`TextSection`] if there is one, or else the
    /// input's.
    pub fn file(&self) -> &str {
        self.section()
            .map_or(&self.source.name, |section| &section.name)
    }

    /// The line number within [`Self::file`].
    pub fn line(&self) -> usize {
        match self.section() {
            Some(section) => self.line_in_source() + 1 - self.source.line_at(section.start),
            None => self.source.lines_before + self.line_in_source(),
        }
    }

    fn section(&self) -> Option<&TextSection> {
        let sections = self.source.rendered_sections.get()?;
        sections[..sections.partition_point(|section| section.start <= self.offset)].last()
    }

    fn line_in_source(&self) -> usize {
        self.source.line_at(self.offset)
    }

    /// The column, counted in characters rather than bytes.
    pub fn column(&self) -> usize {
        self.source.characters_in(self.line_start()..self.offset) + self.source.indent + 1
    }

    pub fn line_text(&self) -> &str {
        let start = self.line_start();
        &self.source.text[start..line_end(&self.source.text, start)]
    }

    fn line_start(&self) -> usize {
        self.source.line_starts()[self.line_in_source() - 1]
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

/// An error in decoding or parsing an input. The message never quotes the input, which may be a
/// Secret.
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
