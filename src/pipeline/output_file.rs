//! One file that a run will write or remove, and the choice between YAML and JSON for it.
//!
//! `files.rs` and `in_place.rs` both make these. The format depends on the file's extension, on
//! `--format`, and on the format that the resources were read in.

use std::path::{Path, PathBuf};

use crate::diagnostic::{Diagnostic, Result, Sink};
use crate::fs::names;
use crate::stream::Resource;
use crate::stream::write::{self, Grouping, JsonRule, OutputFormat, Style};

/// A file to write or remove, before it is compared with what is on the disk.
pub struct OutputFile {
    pub folder: PathBuf,
    /// The file's path below `folder`.
    pub name: PathBuf,
    /// Whether the user named this very file. Only then may it be a symlink out of `folder`.
    pub is_named_by_user: bool,
    /// The new content, or `None` to remove the file.
    pub text: Option<String>,
    pub resources: Vec<Resource>,
    /// The input files that its content comes from. It is made no more readable than any of them.
    pub source_files: Vec<PathBuf>,
}

impl OutputFile {
    pub fn new(folder: &Path, name: PathBuf, text: String, resources: Vec<Resource>) -> Self {
        Self {
            folder: folder.to_owned(),
            name,
            is_named_by_user: false,
            text: Some(text),
            resources,
            source_files: Vec::new(),
        }
    }

    pub fn is_json(&self) -> bool {
        format_of_name(&self.name) == OutputFormat::Json
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(&self.name)
    }
}

/// JSON for a `.json` file, and YAML for any other.
pub fn format_of_name(name: &Path) -> OutputFormat {
    if names::has_extension(name, &[".json"]) {
        OutputFormat::Json
    } else {
        OutputFormat::Yaml
    }
}

/// The style to write a file in. A `.json` file always holds JSON. Any other file has the `format`
/// that the user asked for, or else `default`.
pub fn style_for(name: &Path, format: Option<OutputFormat>, default: Style) -> Style {
    match (format, format_of_name(name)) {
        (Some(OutputFormat::Json), _) => Style::from(OutputFormat::Json),
        (_, OutputFormat::Json) => Style::Json(JsonRule::ValidText),
        (Some(OutputFormat::Yaml), OutputFormat::Yaml) => Style::Yaml,
        (None, OutputFormat::Yaml) => default,
    }
}

/// The style for a file if neither its name nor `--format` decides: YAML if any resource in it was
/// sliced, and otherwise the style that the first resource was read in.
pub fn default_style(resources: &[Resource]) -> Style {
    match resources.first() {
        Some(first) if resources.iter().all(|resource| resource.sliced.is_none()) => {
            Style::of(first)
        }
        _ => Style::Yaml,
    }
}

/// The text of the file `name`. Warns if YAML that was read from a `.json` file becomes JSON.
pub fn text_of_file(
    name: &Path,
    resources: &[Resource],
    grouping: Grouping,
    format: Option<OutputFormat>,
    sink: &mut Sink,
) -> Result<String> {
    let style = style_for(name, format, default_style(resources));
    // The user did not ask for this conversion, and it drops comments.
    let is_yaml_named_json = |resource: &&Resource| {
        resource.sliced.is_none()
            && !resource.origin.is_json
            && !resource.is_blank()
            && resource.file().as_path() == name
    };
    if style == Style::Json(JsonRule::ValidText)
        && let Some(resource) = resources.iter().find(is_yaml_named_json)
    {
        let message = "this is YAML in a .json file, so it is rewritten as JSON; \
            to keep it, rename the file";
        sink.report(Diagnostic::warning(message).at(resource.root().position()));
    }
    write::text(resources, grouping, style)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_json_file_holds_json_and_any_other_follows_the_format_flag() {
        let (json, yaml) = (Some(OutputFormat::Json), Some(OutputFormat::Yaml));
        let as_read = Style::Json(JsonRule::KeepText);
        let valid_json = Style::Json(JsonRule::ValidText);
        let requested_json = Style::from(OutputFormat::Json);
        for (case, name, format, expected) in [
            ("no flag", "a.yaml", None, as_read),
            ("no flag", "a.json", None, valid_json),
            ("--format yaml", "a.yaml", yaml, Style::Yaml),
            ("--format yaml", "a.json", yaml, valid_json),
            ("--format json", "a.yaml", json, requested_json),
            ("--format json", "a.json", json, requested_json),
        ] {
            let style = style_for(Path::new(name), format, as_read);
            assert!(style == expected, "{name} with {case}");
        }
    }
}
