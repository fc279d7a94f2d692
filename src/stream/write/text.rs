//! Choosing between YAML and JSON.

use super::documents::{self, Grouping};
use super::json::{self, JsonRule};
use super::yaml;
use crate::diagnostic::Result;
use crate::stream::resource::Resource;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OutputFormat {
    Yaml,
    Json,
}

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
    /// The style in which a resource came.
    pub fn of(resource: &Resource) -> Self {
        if resource.origin.is_json {
            Self::Json(JsonRule::KeepText)
        } else {
            Self::Yaml
        }
    }
}

pub fn text<'a>(
    resources: impl IntoIterator<Item = &'a Resource>,
    grouping: Grouping,
    style: Style,
) -> Result<String> {
    text_in_parts(resources, grouping, style, &mut |_| {})
}

/// `drain` sees the text after each document, and may take it away; the rest is returned. Any error
/// comes before that.
pub fn text_in_parts<'a>(
    resources: impl IntoIterator<Item = &'a Resource>,
    grouping: Grouping,
    style: Style,
    drain: &mut dyn FnMut(&mut String),
) -> Result<String> {
    let resources: Vec<_> = resources.into_iter().collect();
    let units = documents::of(&resources, grouping);
    let mut out = String::new();
    let first = resources
        .first()
        .zip(units.first().and_then(|unit| unit.container.document()));
    if let Some((resource, document)) = first {
        let keeps_format = resource.origin.is_json == matches!(style, Style::Json(_));
        if document.source.has_bom && keeps_format && style != Style::Json(JsonRule::OneValue) {
            out.push('\u{feff}');
        }
    }
    match style {
        Style::Yaml => yaml::write(&units, &mut out, drain),
        Style::Json(rule) => {
            json::check_numbers(resources.iter().copied())?;
            json::write(&units, rule, &mut out);
        }
    }
    Ok(out)
}
