//! One file of an output, and the format that its name asks for.

use std::path::{Path, PathBuf};

use crate::diagnostic::{Diagnostic, Result, Sink};
use crate::fs::names;
use crate::stream::Resource;
use crate::stream::write::{self, Grouping, JsonRule, OutputFormat, Style};

pub struct OutputFile {
    pub folder: PathBuf,
    /// Its path below that folder.
    pub name: PathBuf,
    /// Whether it may be a symlink that leads out of the folder, as the user has named it.
    pub is_named_by_user: bool,
    /// None to remove it.
    pub text: Option<String>,
    pub resources: Vec<Resource>,
    /// The files whose permissions it must keep to.
    pub parts: Vec<PathBuf>,
}

impl OutputFile {
    pub fn new(folder: &Path, name: PathBuf, text: String, resources: Vec<Resource>) -> Self {
        Self {
            folder: folder.to_owned(),
            name,
            is_named_by_user: false,
            text: Some(text),
            resources,
            parts: Vec::new(),
        }
    }

    pub fn is_json(&self) -> bool {
        format_of_name(&self.name) == OutputFormat::Json
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(&self.name)
    }
}

pub fn format_of_name(name: &Path) -> OutputFormat {
    if names::has_extension(name, &[".json"]) {
        OutputFormat::Json
    } else {
        OutputFormat::Yaml
    }
}

/// A `.json` file always holds JSON. Any other has the format that was asked for, or else `usual`.
pub fn style_for(name: &Path, format: Option<OutputFormat>, usual: Style) -> Style {
    match (format, format_of_name(name)) {
        (Some(OutputFormat::Json), _) => Style::from(OutputFormat::Json),
        (_, OutputFormat::Json) => Style::Json(JsonRule::ValidText),
        (Some(OutputFormat::Yaml), OutputFormat::Yaml) => Style::Yaml,
        (None, OutputFormat::Yaml) => usual,
    }
}

/// Slices are YAML unless their name says otherwise, and other resources stay as they came.
pub fn usual_style(resources: &[Resource]) -> Style {
    match resources.first() {
        Some(first) if resources.iter().all(|resource| resource.sliced.is_none()) => {
            Style::of(first)
        }
        _ => Style::Yaml,
    }
}

pub fn text_of_file(
    name: &Path,
    resources: &[Resource],
    grouping: Grouping,
    format: Option<OutputFormat>,
    sink: &mut Sink,
) -> Result<String> {
    let style = style_for(name, format, usual_style(resources));
    // Nobody has asked for this conversion, and it drops comments.
    let is_yaml_named_json = |resource: &&Resource| {
        resource.sliced.is_none()
            && !resource.origin.is_json
            && !resource.is_blank()
            && resource.file().as_path() == name
    };
    if style == Style::Json(JsonRule::ValidText)
        && let Some(resource) = resources.iter().find(is_yaml_named_json)
    {
        let message = "this is YAML in a .json file, so it is written anew as JSON; \
            to keep it, rename the file";
        sink.report(Diagnostic::warning(message).at(resource.root().position()));
    }
    write::text(resources, grouping, style)
}
