//! The types and clap value parsers for the values of flags and arguments, such as `NAME=VALUE`.
//!
//! clap reports a parser's error as wrong usage. The `…Arg` enums mirror types of other layers, so
//! that those layers need not depend on clap.

use std::path::PathBuf;

use crate::config::Setting;
use crate::kustomize::LoadRestrictor;
use crate::stream::write::OutputFormat;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum FormatArg {
    Yaml,
    Json,
}

impl From<FormatArg> for OutputFormat {
    fn from(format: FormatArg) -> Self {
        match format {
            FormatArg::Yaml => Self::Yaml,
            FormatArg::Json => Self::Json,
        }
    }
}

/// An argument of `label` or `annotate`: `KEY=VALUE` or `KEY-`.
#[derive(Clone)]
pub enum MetadataChange {
    Set { key: String, value: String },
    Remove { key: String },
}

/// An argument of `image`: `OLD=NEW`.
#[derive(Clone)]
pub struct ImageChange {
    pub old: String,
    pub new: String,
}

/// Parses the `NAME=VALUE` of `--set`.
pub fn setting(text: &str) -> Result<Setting, &'static str> {
    let (name, text) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok(Setting::Text {
        name: name.to_owned(),
        text: text.to_owned(),
    })
}

pub fn image_change(text: &str) -> Result<ImageChange, &'static str> {
    let (old, new) = text.split_once('=').ok_or(
        "expected OLD=NEW, such as nginx=example.com/nginx, nginx=:1.27 or nginx=@sha256:…",
    )?;
    Ok(ImageChange {
        old: old.to_owned(),
        new: new.to_owned(),
    })
}

pub fn metadata_change(text: &str) -> Result<MetadataChange, &'static str> {
    if let Some((key, value)) = text.split_once('=') {
        return Ok(MetadataChange::Set {
            key: key.to_owned(),
            value: value.to_owned(),
        });
    }
    let key = text
        .strip_suffix('-')
        .ok_or("expected KEY=VALUE, or KEY- to remove")?;
    Ok(MetadataChange::Remove {
        key: key.to_owned(),
    })
}

/// Parses `-o`. Rejects `-o yaml` and `-o json`, which kubectl users type out of habit, and `-o -`.
pub fn output_path(text: &str) -> Result<PathBuf, String> {
    match text {
        "yaml" | "json" => Err(format!(
            "-o names a folder or a file; use --format {text}, or -o ./{text} for a folder of that name"
        )),
        "" | "-" => Err("-o names a folder or a file; leave it out to print to stdout".to_owned()),
        _ => Ok(text.into()),
    }
}

/// The values of `--load-restrictor`, named as in kustomize.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum LoadRestrictorArg {
    /// Those in or below its own folder
    #[value(name = "LoadRestrictionsRootOnly")]
    RootOnly,
    /// Any
    #[value(name = "LoadRestrictionsNone")]
    None,
}

impl From<LoadRestrictorArg> for LoadRestrictor {
    fn from(argument: LoadRestrictorArg) -> Self {
        match argument {
            LoadRestrictorArg::RootOnly => Self::RootOnly,
            LoadRestrictorArg::None => Self::None,
        }
    }
}
