//! The flag and the set-up that `validate`, `diff` and `build` share for working on a repository.

use std::path::Path;

use clap::Args;

use crate::diagnostic::Result;
use crate::fs;
use crate::kustomize::Options;
use crate::repo::{self, Repository, SourceMapping};

#[derive(Args)]
pub struct SourceArgs {
    /// The files of a Flux source (KIND/NAME=DIR) or of another repository (URL=DIR); may be repeated
    #[arg(long = "source", value_name = "SOURCE=DIR", value_parser = mapping)]
    #[arg(help_heading = "For Flux and Argo CD")]
    pub mappings: Vec<SourceMapping>,
}

fn mapping(text: &str) -> Result<SourceMapping, String> {
    match text.split_once('=') {
        Some((source, folder)) if source.contains('/') => Ok(SourceMapping {
            source: source.to_owned(),
            folder: folder.into(),
        }),
        _ => Err(
            "write KIND/NAME=DIR, such as GitRepository/vendor=../vendor, or URL=DIR".to_owned(),
        ),
    }
}

impl SourceArgs {
    /// The repository that holds `folder`. Outside git, that is the working folder if `folder` is in it.
    pub fn repository_around<'a>(
        &'a self,
        folder: &Path,
        options: Options<'a>,
    ) -> Result<Repository<'a>> {
        let (folder, working_folder) = (fs::real_path(folder)?, fs::real_path(Path::new("."))?);
        let fallback = if folder.starts_with(&working_folder) {
            &working_folder
        } else {
            &folder
        };
        Ok(Repository::new(
            repo::top_of(&folder, fallback),
            &self.mappings,
            options,
        ))
    }
}
