//! [`parse`], the entry point for reading YAML or JSON text.
//!
//! It splits the input into documents and parses each one independently, on several threads if the
//! input is large. A document goes to the fast scanner first, and to the full parser if the scanner
//! gives up. It is then checked for mistakes that happen to be valid YAML.

use std::ops::Range;
use std::sync::Arc;

use super::builder::TreeBuilder;
use super::parser::{self, DocumentError};
use super::split::split;
use super::{hints, scanner};
use crate::document::Document;
use crate::parallel::{Workers, joined};
use crate::source::{SourceText, SyntaxError};
use crate::tree::{DetachedTree, NodeStyle};

/// Parses every document of an input, including those that have only comments. A syntax error in
/// any document fails the whole input.
pub fn parse(source: &Arc<SourceText>) -> Result<Vec<Document>, SyntaxError> {
    let ranges = split(&source.text);
    let workers = Workers::for_text(source.text.len(), ranges.len());
    // The documents of a batch share buffers.
    let batches = workers.map_batches(&ranges, |batch| parse_batch(source, batch));
    Ok(joined(batches.into_iter().collect::<Result<_, _>>()?))
}

fn parse_batch(
    source: &Arc<SourceText>,
    ranges: &[Range<usize>],
) -> Result<Vec<Document>, SyntaxError> {
    let mut builder = TreeBuilder::new(source);
    let mut trees = Vec::with_capacity(ranges.len());
    for range in ranges {
        trees.push(parse_document(source, range.clone(), &mut builder)?);
    }
    let to_document = |(range, tree): (&Range<usize>, Option<DetachedTree>)| Document {
        source: source.clone(),
        range: range.clone(),
        tree: tree.map(|tree| tree.attach(source)),
    };
    Ok(ranges.iter().zip(trees).map(to_document).collect())
}

/// Returns `Ok(None)` for a document without content.
fn parse_document(
    source: &Arc<SourceText>,
    range: Range<usize>,
    builder: &mut TreeBuilder<'_>,
) -> Result<Option<DetachedTree>, SyntaxError> {
    builder.reset();
    let fast_scan_succeeded = scanner::scan(&source.text, range.clone(), builder).is_some();
    if !fast_scan_succeeded {
        builder.reset();
        parse_fully(&source.text, range.clone(), builder)?;
    }
    let Some(tree) = builder.finish() else {
        return Ok(None);
    };

    // A block map is YAML even if its first key looks like a JavaScript comment, as `/*` does.
    let may_be_meant_as_json = !tree.is_json && tree.spans[0].style != NodeStyle::BlockMap;
    if may_be_meant_as_json && let Some(mistake) = hints::json_comment(source, range.clone()) {
        return Err(mistake);
    }
    // The scanner never accepts a template or a conflict marker, and ASCII text has no no-break
    // spaces, so most documents can skip this check.
    let may_hide_mistake = !fast_scan_succeeded || !source.text[range].is_ascii();
    if may_hide_mistake && let Some(mistake) = hints::mistake_in_valid_yaml(source, &tree.spans) {
        return Err(mistake);
    }
    Ok(Some(tree))
}

/// Runs the full parser, and replaces its error with a hint where the cause is recognisable.
fn parse_fully(
    text: &str,
    range: Range<usize>,
    builder: &mut TreeBuilder<'_>,
) -> Result<(), SyntaxError> {
    let mut content = range.clone();
    if text[range.clone()].starts_with('\u{feff}') {
        content.start += '\u{feff}'.len_utf8();
    }
    parser::parse(text, content, builder).map_err(|error| match error {
        DocumentError::Invalid(error) => hints::explain(error, range),
        DocumentError::Refused(error) => error,
    })
}
