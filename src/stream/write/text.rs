//! The entry point for serialising resources, to standard output or to one file. It groups them
//! into documents, keeps the input's byte order mark where the format allows, and calls the YAML or
//! JSON writer.

use super::documents::{self, Grouping};
use super::json::{self, JsonRule};
use super::yaml;
use crate::diagnostic::Result;
use crate::stream::resource::Resource;

/// A format that the user can ask for with `--format`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OutputFormat {
    Yaml,
    Json,
}

/// The format to write, with the rule for reusing JSON source text.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Yaml,
    Json(JsonRule),
}

/// The style of a format that the user has asked for.
impl From<OutputFormat> for Style {
    fn from(format: OutputFormat) -> Self {
        match format {
            OutputFormat::Yaml => Self::Yaml,
            OutputFormat::Json => Self::Json(JsonRule::OneValue),
        }
    }
}

impl Style {
    /// The style that keeps the format of the resource's input.
    pub fn of(resource: &Resource) -> Self {
        if resource.origin.is_json {
            Self::Json(JsonRule::KeepText)
        } else {
            Self::Yaml
        }
    }
}

/// Serialises `resources` into one string.
pub fn text<'a>(
    resources: impl IntoIterator<Item = &'a Resource>,
    grouping: Grouping,
    style: Style,
) -> Result<String> {
    text_in_parts(resources, grouping, style, &mut |_| {})
}

/// Like `text`, but lets the caller stream the output. `drain` is called with the buffer between
/// YAML documents and may empty it; whatever remains is returned. Any error is returned before the
/// first call to `drain`.
pub fn text_in_parts<'a>(
    resources: impl IntoIterator<Item = &'a Resource>,
    grouping: Grouping,
    style: Style,
    drain: &mut dyn FnMut(&mut String),
) -> Result<String> {
    let resources: Vec<_> = resources.into_iter().collect();
    let docs = documents::of(&resources, grouping);
    let mut out = String::new();
    let first = resources
        .first()
        .zip(docs.first().and_then(|doc| doc.container.document()));
    if let Some((resource, document)) = first {
        let keeps_format = resource.origin.is_json == matches!(style, Style::Json(_));
        if document.source.has_bom && keeps_format && style != Style::Json(JsonRule::OneValue) {
            out.push('\u{feff}');
        }
    }
    match style {
        Style::Yaml => yaml::write(&docs, &mut out, drain),
        Style::Json(rule) => {
            json::check_numbers(resources.iter().copied())?;
            json::write(&docs, rule, &mut out);
        }
    }
    Ok(out)
}
