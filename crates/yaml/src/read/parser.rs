//! Adapts `granit-parser`, a complete YAML parser, to our tree builder.
//!
//! It reads the documents that the fast scanner gives up on, and so finds all YAML syntax errors.
//! The writer needs the exact byte range of every node, but the parser's spans leave out block
//! scalar headers and indicators such as `-` and `:`. So [`EventReader`] moves a cursor through the
//! text in step with the parser's events, to find where each node starts.

use std::collections::HashMap;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use granit_parser::{
    ErrorKind, Event, Options, Parser, ScalarStyle, ScanError, StructureStyle, Tag,
};

use super::builder::TreeBuilder;
use crate::limits::MAX_DEPTH;
use crate::source::SyntaxError;
use crate::text::{
    self, BlockScalar, anchor_or_tag_length, byte, is_blank, quoted_end, skip_trivia,
};
use crate::tree::{NodeId, NodeStyle, flag};

/// Why a document could not be parsed.
#[derive(Debug)]
pub enum DocumentError {
    /// The text is not valid YAML. `hints::explain` may find a better message.
    Invalid(SyntaxError),
    /// The tree builder rejected the document, for example for exceeding a limit. The message is
    /// final.
    Refused(SyntaxError),
}

/// Parses the single document in `range` into `builder`.
pub fn parse(
    text: &str,
    range: Range<usize>,
    builder: &mut TreeBuilder<'_>,
) -> Result<(), DocumentError> {
    let mut options = Options::default();
    options.flow_nesting_limit = MAX_DEPTH + 1;
    options.block_nesting_limit = MAX_DEPTH + 1;
    let base = range.start;
    let text = &text[..range.end];
    let mut reader = EventReader {
        text,
        builder,
        cursor: base,
        open: Vec::new(),
        anchors: HashMap::new(),
    };
    let mut documents = 0;
    for event in Parser::new_from_str_with_options(&text[base..], options) {
        let (event, span) = event.map_err(|error| reader.scan_error(&error, base))?;
        let span = span
            .byte_range()
            .map_or(base..base, |span| base + span.start..base + span.end);
        match event {
            Event::DocumentStart { explicit, .. } => {
                documents += 1;
                if documents > 1 {
                    return Err(reader.invalid(span.start, "another document needs a `---` line"));
                }
                reader.cursor = if explicit { span.end } else { base };
            }
            Event::Scalar {
                value,
                style: parser_style,
                anchor_id,
                tag,
                ..
            } => {
                reader.scalar(&value, parser_style, span, anchor_id, tag.as_deref())?;
            }
            Event::Alias { anchor_id, .. } => reader.alias(anchor_id, span)?,
            Event::MappingStart {
                style: parser_style,
                anchor_id,
                tag,
                ..
            } => reader.open(map_style(parser_style), span, anchor_id, tag.as_deref())?,
            Event::SequenceStart {
                style: parser_style,
                anchor_id,
                tag,
                ..
            } => reader.open(seq_style(parser_style), span, anchor_id, tag.as_deref())?,
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => reader.close()?,
            _ => {}
        }
    }
    Ok(())
}

/// A collection whose end has not been read yet.
#[derive(Clone, Copy)]
struct OpenCollection {
    style: NodeStyle,
    start: usize,
    /// The number of child nodes so far. Keys and values count separately.
    children: usize,
    /// Whether it is a map without braces in a flow list: `[a: b]`.
    is_single_pair: bool,
}

impl OpenCollection {
    fn expects_key(&self) -> bool {
        self.style.is_map() && self.children.is_multiple_of(2)
    }

    fn has_brackets(&self) -> bool {
        self.style.is_flow() && !self.is_single_pair
    }
}

/// A node's anchor and tag, which YAML calls its properties.
struct Properties {
    anchor_id: usize,
    anchor_name: Option<Range<usize>>,
    is_tagged: bool,
}

/// Turns the parser's events into calls to the tree builder.
struct EventReader<'a, 'b> {
    text: &'a str,
    builder: &'a mut TreeBuilder<'b>,
    /// The offset just after the last token consumed.
    cursor: usize,
    open: Vec<OpenCollection>,
    /// The node of each anchor, by the parser's id for it. Ids start at 1; 0 means no anchor.
    anchors: HashMap<usize, NodeId>,
}

impl EventReader<'_, '_> {
    fn invalid(&self, offset: usize, reason: &str) -> DocumentError {
        DocumentError::Invalid(
            self.builder
                .error(offset, format!("invalid YAML: {reason}")),
        )
    }

    /// Converts the parser's error. Its offset is relative to `base`, the start of the document.
    fn scan_error(&self, error: &ScanError, base: usize) -> DocumentError {
        let offset = base + error.marker().byte_offset().unwrap_or(0);
        match error.kind() {
            ErrorKind::RecursionLimitExceeded => {
                DocumentError::Refused(self.builder.too_deep(offset))
            }
            _ => self.invalid(offset, &error.info()),
        }
    }

    /// Moves the cursor past `indicator` if it is the next token, and returns whether it was.
    fn skip(&mut self, indicator: u8) -> bool {
        let at = skip_trivia(self.text, self.cursor);
        let is_next = byte(self.text, at) == indicator;
        if is_next {
            self.cursor = at + 1;
        }
        is_next
    }

    /// Moves the cursor past a `-` or `?`, which is an indicator only if white space follows it.
    fn skip_before_blank(&mut self, indicator: u8) {
        let at = skip_trivia(self.text, self.cursor);
        if byte(self.text, at) == indicator && is_blank(byte(self.text, at + 1)) {
            self.cursor = at + 1;
        }
    }

    /// Moves the cursor past the `-`, `,`, `?` or `:` that introduces the next node, and counts
    /// that node as a child of its parent.
    fn skip_indicators(&mut self) {
        let Some(open) = self.open.last_mut() else {
            return;
        };
        let parent = *open;
        open.children += 1;
        if parent.style == NodeStyle::BlockSeq {
            self.skip_before_blank(b'-');
        } else if parent.style == NodeStyle::FlowSeq {
            self.skip(b',');
        } else if parent.expects_key() {
            if parent.has_brackets() {
                self.skip(b',');
            }
            self.skip_before_blank(b'?');
        } else if parent.style == NodeStyle::FlowMap || !self.lacks_colon(parent.start) {
            self.skip(b':');
        }
    }

    /// Whether the `? key` just read, in the block map at `map_start`, has no `:` of its own. A `:`
    /// on a later line may belong to an outer map, or start an unquoted scalar.
    fn lacks_colon(&self, map_start: usize) -> bool {
        let next = skip_trivia(self.text, self.cursor);
        if !self.text[self.cursor..next].contains(['\n', '\r']) {
            return false;
        }
        text::column(self.text, next) < text::column(self.text, map_start)
            || !is_blank(byte(self.text, next + 1))
    }

    /// Moves the cursor past the anchor and the tag that the parser reported, which may come in
    /// either order.
    fn read_properties(&mut self, anchor_id: usize, tag: Option<&Tag>) -> Properties {
        let mut properties = Properties {
            anchor_id,
            anchor_name: None,
            is_tagged: tag.is_some(),
        };
        for _ in 0..usize::from(anchor_id != 0) + usize::from(tag.is_some()) {
            let start = skip_trivia(self.text, self.cursor);
            let rest = self.text.get(start..).unwrap_or_default();
            self.cursor = start + anchor_or_tag_length(rest);
            if rest.starts_with('&') {
                properties.anchor_name = Some(start + 1..self.cursor);
            }
        }
        properties
    }

    fn attach(&mut self, id: NodeId, properties: Properties) {
        if let Some(name) = properties.anchor_name {
            self.anchors.insert(properties.anchor_id, id);
            self.builder.anchor(id, name);
        }
        if properties.is_tagged {
            self.builder.set_flag(id, flag::TAGGED);
        }
    }

    /// Finds the exact byte range of a scalar that the parser reported, and adds it to the tree.
    fn scalar(
        &mut self,
        value: &str,
        parser_style: ScalarStyle,
        span: Range<usize>,
        anchor_id: usize,
        tag: Option<&Tag>,
    ) -> Result<(), DocumentError> {
        let is_key = self.open.last().is_some_and(OpenCollection::expects_key);
        let before = self.cursor;
        self.skip_indicators();
        let properties = self.read_properties(anchor_id, tag);
        let start = skip_trivia(self.text, self.cursor);
        let is_implicit = matches!(parser_style, ScalarStyle::Plain { implicit: true, .. });
        let is_unmarked = self.cursor == before || self.text[..self.cursor].ends_with(',');
        if is_key && is_unmarked && is_implicit {
            return Err(self.invalid(
                start,
                "this `:` has no key, which Kubernetes does not allow",
            ));
        }

        let style = scalar_style(parser_style);
        let range = match style {
            NodeStyle::Plain if is_implicit || value.is_empty() => self.cursor..self.cursor,
            NodeStyle::Plain => span,
            NodeStyle::Single | NodeStyle::Double => span.start..quoted_end(self.text, span.start),
            _ => {
                let parent = self
                    .open
                    .last()
                    .map(|parent| text::column(self.text, parent.start));
                start..BlockScalar::at(self.text, start, parent).end
            }
        };
        let quotes = usize::from(style.is_quoted());
        let source_text = match self
            .text
            .get(range.start + quotes..range.end.saturating_sub(quotes))
        {
            Some(source_text) if range.is_empty() || range.start == start => source_text,
            _ => {
                return Err(self.invalid(
                    start,
                    "unexpected value; check the indentation and punctuation before it",
                ));
            }
        };
        // The parser reads the `?` of `{?}` as a string, but Kubernetes reads it as the start of a
        // key.
        if style == NodeStyle::Plain
            && source_text == "?"
            && b",]}".contains(&byte(self.text, range.end))
        {
            return Err(self.invalid(start, "this `?` has no key; put a question mark in quotes"));
        }
        self.cursor = range.end;

        let id = self.add_scalar(style, range, source_text, value, tag);
        self.attach(id, properties);
        Ok(())
    }

    /// Adds a scalar, applying its tag: `!!binary` is decoded, and tags such as `!!int` and `!!str`
    /// decide whether it is a string. `source_text` excludes any quotes.
    fn add_scalar(
        &mut self,
        style: NodeStyle,
        range: Range<usize>,
        source_text: &str,
        value: &str,
        tag: Option<&Tag>,
    ) -> NodeId {
        let core_tag = tag.and_then(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:"));
        let binary = if core_tag.as_deref() == Some("binary") {
            decode_binary(value)
        } else {
            None
        };
        let value = binary.as_deref().unwrap_or(value);
        let id = if range.is_empty() || (source_text == value && !style.is_block_scalar()) {
            self.builder.scalar(style, range)
        } else {
            self.builder.decoded_scalar(style, range, value.into())
        };
        if matches!(
            core_tag.as_deref(),
            Some("int" | "float" | "bool" | "null" | "merge")
        ) {
            self.builder.set_flag(id, flag::TYPED);
        } else if tag.is_some() {
            self.builder.clear_flag(id, flag::TYPED);
        }
        id
    }

    fn alias(&mut self, anchor_id: usize, span: Range<usize>) -> Result<(), DocumentError> {
        self.skip_indicators();
        self.cursor = span.end;
        let added = match self.anchors.get(&anchor_id) {
            Some(&target) => self.builder.alias(span, target),
            None => Err(self.builder.error(span.start, "this alias has no anchor")),
        };
        added.map_err(DocumentError::Refused)
    }

    fn open(
        &mut self,
        style: NodeStyle,
        span: Range<usize>,
        anchor_id: usize,
        tag: Option<&Tag>,
    ) -> Result<(), DocumentError> {
        self.skip_indicators();
        let properties = self.read_properties(anchor_id, tag);
        let start = skip_trivia(self.text, self.cursor);
        let is_single_pair =
            style == NodeStyle::FlowMap && (span.is_empty() || byte(self.text, start) != b'{');
        let collection = OpenCollection {
            style,
            start,
            children: 0,
            is_single_pair,
        };
        self.cursor = self
            .text
            .ceil_char_boundary(start + usize::from(collection.has_brackets()));
        let id = self
            .builder
            .open(style, start)
            .map_err(DocumentError::Refused)?;
        if is_single_pair {
            self.builder.set_flag(id, flag::SINGLE_PAIR);
        }
        self.attach(id, properties);
        self.open.push(collection);
        Ok(())
    }

    fn close(&mut self) -> Result<(), DocumentError> {
        if let Some(collection) = self.open.pop()
            && collection.has_brackets()
        {
            self.skip(b',');
            let closing_bracket = if collection.style.is_map() {
                b'}'
            } else {
                b']'
            };
            if !self.skip(closing_bracket) {
                return Err(self.invalid(self.cursor, "expected a closing bracket"));
            }
        }
        self.builder
            .close(self.cursor, None)
            .map_err(DocumentError::Refused)
    }
}

fn map_style(parser_style: StructureStyle) -> NodeStyle {
    match parser_style {
        StructureStyle::Flow => NodeStyle::FlowMap,
        _ => NodeStyle::BlockMap,
    }
}

fn seq_style(parser_style: StructureStyle) -> NodeStyle {
    match parser_style {
        StructureStyle::Flow => NodeStyle::FlowSeq,
        _ => NodeStyle::BlockSeq,
    }
}

fn scalar_style(parser_style: ScalarStyle) -> NodeStyle {
    match parser_style {
        ScalarStyle::Plain { .. } => NodeStyle::Plain,
        ScalarStyle::SingleQuoted { .. } => NodeStyle::Single,
        ScalarStyle::DoubleQuoted { .. } => NodeStyle::Double,
        ScalarStyle::Literal { .. } => NodeStyle::Literal,
        _ => NodeStyle::Folded,
    }
}

/// Decodes the base64 of a `!!binary` scalar. `None` if it is invalid or the result is not UTF-8.
fn decode_binary(text: &str) -> Option<String> {
    String::from_utf8(
        BASE64_STANDARD
            .decode(text.split_whitespace().collect::<String>())
            .ok()?,
    )
    .ok()
}
