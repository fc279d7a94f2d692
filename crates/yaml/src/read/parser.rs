//! The full YAML parser, `granit-parser`, behind one function.
//!
//! Its spans leave out block scalar headers and indicators, so a cursor follows its events through
//! the text and finds where each node starts.

use std::collections::HashMap;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use granit_parser::{
    ErrorKind, Event, Options, Parser, ScalarStyle, ScanError, StructureStyle, Tag,
};

use super::builder::TreeBuilder;
use crate::limits::MAX_DEPTH;
use crate::source::SyntaxError;
use crate::text::{self, BlockScalar, byte, is_blank, property_length, quoted_end, skip_trivia};
use crate::tree::{NodeId, NodeStyle, flag};

/// Why a document was not read.
#[derive(Debug)]
pub enum DocumentError {
    /// The text is not YAML, perhaps for a reason that a hint can name better.
    Invalid(SyntaxError),
    /// The builder refused it, as when it is over a limit.
    Refused(SyntaxError),
}

/// Parses the one document in `range`.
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
                style,
                anchor_id,
                tag,
                ..
            } => {
                reader.scalar(&value, style, span, anchor_id, tag.as_deref())?;
            }
            Event::Alias { anchor_id, .. } => reader.alias(anchor_id, span)?,
            Event::MappingStart {
                style,
                anchor_id,
                tag,
                ..
            } => reader.open(map_form(style), span, anchor_id, tag.as_deref())?,
            Event::SequenceStart {
                style,
                anchor_id,
                tag,
                ..
            } => reader.open(seq_form(style), span, anchor_id, tag.as_deref())?,
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => reader.close()?,
            _ => {}
        }
    }
    Ok(())
}

/// A collection whose end has not been read yet.
#[derive(Clone, Copy)]
struct OpenCollection {
    form: NodeStyle,
    start: usize,
    children: usize,
    /// Whether it is a map without braces in a flow list: `[a: b]`.
    is_single_pair: bool,
}

impl OpenCollection {
    fn expects_key(&self) -> bool {
        self.form.is_map() && self.children.is_multiple_of(2)
    }

    fn has_brackets(&self) -> bool {
        self.form.is_flow() && !self.is_single_pair
    }
}

/// A node's anchor and tag, as found in the text.
struct Properties {
    anchor_id: usize,
    anchor_name: Option<Range<usize>>,
    is_tagged: bool,
}

struct EventReader<'a, 'b> {
    text: &'a str,
    builder: &'a mut TreeBuilder<'b>,
    /// The end of the last token passed.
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

    /// `base` is where the text that the parser was given starts.
    fn scan_error(&self, error: &ScanError, base: usize) -> DocumentError {
        let offset = base + error.marker().byte_offset().unwrap_or(0);
        match error.kind() {
            ErrorKind::RecursionLimitExceeded => {
                DocumentError::Refused(self.builder.too_deep(offset))
            }
            _ => self.invalid(offset, &error.info()),
        }
    }

    /// Passes `indicator` if it comes next, and returns whether it did.
    fn pass(&mut self, indicator: u8) -> bool {
        let at = skip_trivia(self.text, self.cursor);
        let is_next = byte(self.text, at) == indicator;
        if is_next {
            self.cursor = at + 1;
        }
        is_next
    }

    /// Passes a `-` or `?`, which is an indicator only before a blank.
    fn pass_before_blank(&mut self, indicator: u8) {
        let at = skip_trivia(self.text, self.cursor);
        if byte(self.text, at) == indicator && is_blank(byte(self.text, at + 1)) {
            self.cursor = at + 1;
        }
    }

    /// Passes what introduces the next node: `-`, `,`, `?` or `:`.
    fn pass_indicators(&mut self) {
        let Some(open) = self.open.last_mut() else {
            return;
        };
        let parent = *open;
        open.children += 1;
        if parent.form == NodeStyle::BlockSeq {
            self.pass_before_blank(b'-');
        } else if parent.form == NodeStyle::FlowSeq {
            self.pass(b',');
        } else if parent.expects_key() {
            if parent.has_brackets() {
                self.pass(b',');
            }
            self.pass_before_blank(b'?');
        } else if parent.form == NodeStyle::FlowMap || !self.lacks_colon(parent.start) {
            self.pass(b':');
        }
    }

    /// After `? key` in the block map at `map_start`, a `:` on a later line may belong to an outer
    /// map, or start a plain scalar.
    fn lacks_colon(&self, map_start: usize) -> bool {
        let next = skip_trivia(self.text, self.cursor);
        if !self.text[self.cursor..next].contains(['\n', '\r']) {
            return false;
        }
        text::column(self.text, next) < text::column(self.text, map_start)
            || !is_blank(byte(self.text, next + 1))
    }

    /// Passes the anchor and the tag that the parser saw, which may stand in either order.
    fn pass_properties(&mut self, anchor_id: usize, tag: Option<&Tag>) -> Properties {
        let mut properties = Properties {
            anchor_id,
            anchor_name: None,
            is_tagged: tag.is_some(),
        };
        for _ in 0..usize::from(anchor_id != 0) + usize::from(tag.is_some()) {
            let start = skip_trivia(self.text, self.cursor);
            let rest = self.text.get(start..).unwrap_or_default();
            self.cursor = start + property_length(rest);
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

    fn scalar(
        &mut self,
        value: &str,
        style: ScalarStyle,
        span: Range<usize>,
        anchor_id: usize,
        tag: Option<&Tag>,
    ) -> Result<(), DocumentError> {
        let is_key = self.open.last().is_some_and(OpenCollection::expects_key);
        let before = self.cursor;
        self.pass_indicators();
        let properties = self.pass_properties(anchor_id, tag);
        let start = skip_trivia(self.text, self.cursor);
        let is_implicit = matches!(style, ScalarStyle::Plain { implicit: true, .. });
        let is_unmarked = self.cursor == before || self.text[..self.cursor].ends_with(',');
        if is_key && is_unmarked && is_implicit {
            return Err(self.invalid(
                start,
                "this `:` has no key, which Kubernetes does not allow",
            ));
        }

        let form = scalar_form(style);
        let range = match form {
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
        let quotes = usize::from(form.is_quoted());
        let written = match self
            .text
            .get(range.start + quotes..range.end.saturating_sub(quotes))
        {
            Some(written) if range.is_empty() || range.start == start => written,
            _ => return Err(self.invalid(start, "this value cannot stand here")),
        };
        // The parser takes the `?` of `{?}` for a string, and Kubernetes for the start of a key.
        if form == NodeStyle::Plain
            && written == "?"
            && b",]}".contains(&byte(self.text, range.end))
        {
            return Err(self.invalid(start, "this `?` has no key; put a question mark in quotes"));
        }
        self.cursor = range.end;

        let id = self.add_scalar(form, range, written, value, tag);
        self.attach(id, properties);
        Ok(())
    }

    /// Adds a scalar with the value and the type that its tag gives it. `written` is its text
    /// without quotes.
    fn add_scalar(
        &mut self,
        form: NodeStyle,
        range: Range<usize>,
        written: &str,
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
        let id = if range.is_empty() || (written == value && !form.is_block_scalar()) {
            self.builder.scalar(form, range)
        } else {
            self.builder.decoded_scalar(form, range, value.into())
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
        self.pass_indicators();
        self.cursor = span.end;
        let added = match self.anchors.get(&anchor_id) {
            Some(&target) => self.builder.alias(span, target),
            None => Err(self.builder.error(span.start, "this alias has no anchor")),
        };
        added.map_err(DocumentError::Refused)
    }

    fn open(
        &mut self,
        form: NodeStyle,
        span: Range<usize>,
        anchor_id: usize,
        tag: Option<&Tag>,
    ) -> Result<(), DocumentError> {
        self.pass_indicators();
        let properties = self.pass_properties(anchor_id, tag);
        let start = skip_trivia(self.text, self.cursor);
        let is_single_pair =
            form == NodeStyle::FlowMap && (span.is_empty() || byte(self.text, start) != b'{');
        let collection = OpenCollection {
            form,
            start,
            children: 0,
            is_single_pair,
        };
        self.cursor = self
            .text
            .ceil_char_boundary(start + usize::from(collection.has_brackets()));
        let id = self
            .builder
            .open(form, start)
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
            self.pass(b',');
            let closer = if collection.form.is_map() { b'}' } else { b']' };
            if !self.pass(closer) {
                return Err(self.invalid(self.cursor, "expected a closing bracket"));
            }
        }
        self.builder
            .close(self.cursor, None)
            .map_err(DocumentError::Refused)
    }
}

fn map_form(style: StructureStyle) -> NodeStyle {
    match style {
        StructureStyle::Flow => NodeStyle::FlowMap,
        _ => NodeStyle::BlockMap,
    }
}

fn seq_form(style: StructureStyle) -> NodeStyle {
    match style {
        StructureStyle::Flow => NodeStyle::FlowSeq,
        _ => NodeStyle::BlockSeq,
    }
}

fn scalar_form(style: ScalarStyle) -> NodeStyle {
    match style {
        ScalarStyle::Plain { .. } => NodeStyle::Plain,
        ScalarStyle::SingleQuoted { .. } => NodeStyle::Single,
        ScalarStyle::DoubleQuoted { .. } => NodeStyle::Double,
        ScalarStyle::Literal { .. } => NodeStyle::Literal,
        _ => NodeStyle::Folded,
    }
}

fn decode_binary(text: &str) -> Option<String> {
    String::from_utf8(
        BASE64_STANDARD
            .decode(text.split_whitespace().collect::<String>())
            .ok()?,
    )
    .ok()
}
