//! Reads the argument of `--rev` as `git diff` does: `A`, `A..B` or `A...B`.

use std::path::Path;

use super::work_tree::PathInRepository;
use crate::diagnostic::Result;
use crate::process::Interrupt;

pub struct RevisionRange {
    pub old: String,
    /// What messages call `old`.
    pub old_label: String,
    /// `None` for the work tree.
    pub new: Option<String>,
}

impl RevisionRange {
    /// `path` is what will be compared, and tells which repository is meant.
    pub fn parse(text: &str, path: &Path, interrupt: Interrupt) -> Result<Self> {
        // In `:/text`, which searches commit messages, dots are part of the text.
        let Some((left, rest)) = text.split_once("..").filter(|_| !text.starts_with(':')) else {
            return Ok(Self {
                old: text.to_owned(),
                old_label: text.to_owned(),
                new: None,
            });
        };
        let or_head = |name: &str| if name.is_empty() { "HEAD" } else { name }.to_owned();
        let (left, right) = (
            or_head(left),
            or_head(rest.strip_prefix('.').unwrap_or(rest)),
        );
        let old = if rest.starts_with('.') {
            let found =
                PathInRepository::find(path, interrupt)?.relative_to_working_repository(&left)?;
            found.repository.merge_base(&left, &right)?
        } else {
            left.clone()
        };
        Ok(Self {
            old_label: if old == left {
                left
            } else {
                old.chars().take(12).collect()
            },
            old,
            new: Some(right),
        })
    }
}
