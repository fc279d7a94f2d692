//! Parsing each document of an input on its own.

use std::ops::Range;
use std::sync::Arc;

use super::builder::TreeBuilder;
use super::parser::{self, DocumentError};
use super::split::split;
use super::{hints, scanner};
use crate::document::Document;
use crate::parallel::Workers;
use crate::source::{SourceText, SyntaxError};
use crate::tree::{DetachedTree, NodeStyle};

/// Parses every document of an input. Broken text anywhere is an error.
pub fn parse(source: &Arc<SourceText>) -> Result<Vec<Document>, SyntaxError> {
    let ranges = split(&source.text);
    let workers = Workers::for_text(source.text.len(), ranges.len());
    // The documents of a batch share buffers.
    let batches = workers.map_batches(&ranges, |batch| parse_batch(source, batch));
    let batches = batches.into_iter().collect::<Result<Vec<_>, _>>()?;

    let mut documents = Vec::with_capacity(ranges.len());
    for (range, tree) in ranges.into_iter().zip(batches.into_iter().flatten()) {
        let tree = tree.map(|tree| tree.attach(source));
        documents.push(Document {
            source: source.clone(),
            range,
            tree,
        });
    }
    Ok(documents)
}

fn parse_batch(
    source: &Arc<SourceText>,
    ranges: &[Range<usize>],
) -> Result<Vec<Option<DetachedTree>>, SyntaxError> {
    let mut builder = TreeBuilder::new(source);
    ranges
        .iter()
        .map(|range| parse_document(source, range.clone(), &mut builder))
        .collect()
}

/// A document without content has no tree.
fn parse_document(
    source: &Arc<SourceText>,
    range: Range<usize>,
    builder: &mut TreeBuilder<'_>,
) -> Result<Option<DetachedTree>, SyntaxError> {
    builder.reset();
    let is_scanned = scanner::scan(&source.text, range.clone(), builder).is_some();
    if !is_scanned {
        builder.reset();
        parse_fully(&source.text, range.clone(), builder)?;
    }
    let Some(tree) = builder.finish() else {
        return Ok(None);
    };

    // A block map is YAML even if it starts as a comment would, with a key such as `/*`.
    let may_be_meant_as_json = !tree.is_json && tree.spans[0].form != NodeStyle::BlockMap;
    if may_be_meant_as_json && let Some(mistake) = hints::json_comment(source, range.clone()) {
        return Err(mistake);
    }
    // The scanner takes no template or conflict marker, and ASCII has no no-break space.
    let may_hide_mistake = !is_scanned || !source.text[range].is_ascii();
    if may_hide_mistake && let Some(mistake) = hints::disguised_mistake(source, &tree.spans) {
        return Err(mistake);
    }
    Ok(Some(tree))
}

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
