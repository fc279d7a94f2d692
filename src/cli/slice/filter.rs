//! Chooses the documents that the `slice` command writes, from kubectl-slice's `--include…`,
//! `--exclude…` and `--skip-non-k8s` flags.
//!
//! Kind and name filters all become case-insensitive globs over `kind/name`:
//! `--include-kind Secret` is `Secret/*`. A document must match one include glob and one include
//! group, where any are given, and no exclusion.

use krm_kube::Identity;

use super::args::Settings;
use crate::config::Glob;
use crate::diagnostic::{Error, Result};
use crate::stream::Resource;

/// The values of all the `--include…` flags, or of all the `--exclude…` flags.
struct FilterGlobs {
    /// Patterns for `kind/name`.
    globs: Vec<Glob>,
    /// API groups, which are not globs.
    groups: Vec<String>,
}

impl FilterGlobs {
    fn new(
        kind_names: &[String],
        kinds: &[String],
        names: &[String],
        groups: &[String],
    ) -> Result<Self> {
        if let Some(bad) = kind_names
            .iter()
            .find(|pattern| pattern.matches('/').count() != 1)
        {
            return Err(Error::new(format!(
                "`{bad}` is not a pattern of the form kind/name; try {bad}/*"
            )));
        }
        let mut patterns = kind_names.to_vec();
        patterns.extend(kinds.iter().map(|kind| format!("{kind}/*")));
        patterns.extend(names.iter().map(|name| format!("*/{name}")));
        let globs = patterns
            .iter()
            .map(|pattern| Glob::any_case(pattern).map_err(Error::new));
        Ok(Self {
            globs: globs.collect::<Result<_>>()?,
            groups: groups.to_vec(),
        })
    }

    fn matches_name(&self, identity: &Identity) -> bool {
        self.globs
            .iter()
            .any(|glob| glob.matches_any_case(&identity.to_string()))
    }

    fn matches_group(&self, identity: &Identity) -> bool {
        self.groups
            .iter()
            .any(|group| group.eq_ignore_ascii_case(identity.group()))
    }
}

pub struct Filter {
    included: FilterGlobs,
    excluded: FilterGlobs,
    /// `--skip-non-k8s`.
    skips_non_kubernetes: bool,
    allows_empty_kinds: bool,
    allows_empty_names: bool,
}

impl Filter {
    pub fn new(settings: &Settings) -> Result<Self> {
        let Settings {
            include,
            include_kind,
            include_name,
            include_group,
            ..
        } = settings;
        let Settings {
            exclude,
            exclude_kind,
            exclude_name,
            exclude_group,
            ..
        } = settings;
        let flag_pairs = [
            ("", include, exclude),
            ("-kind", include_kind, exclude_kind),
            ("-name", include_name, exclude_name),
            ("-group", include_group, exclude_group),
        ];
        for (suffix, included, excluded) in flag_pairs {
            if !included.is_empty() && !excluded.is_empty() {
                return Err(Error::new(format!(
                    "give --include{suffix} or --exclude{suffix}, not both"
                )));
            }
        }
        Ok(Self {
            included: FilterGlobs::new(include, include_kind, include_name, include_group)?,
            excluded: FilterGlobs::new(exclude, exclude_kind, exclude_name, exclude_group)?,
            skips_non_kubernetes: settings.skip_non_k8s,
            allows_empty_kinds: settings.allow_empty_kinds,
            allows_empty_names: settings.allow_empty_names,
        })
    }

    /// Whether the document is to be written. Fails if it lacks a kind or name to filter by.
    pub fn accepts(&self, resource: &Resource) -> Result<bool> {
        let identity = resource.identity();
        if self.skips_non_kubernetes
            && [identity.api_version(), identity.kind(), identity.name()].contains(&"")
        {
            return Ok(false);
        }
        if let Some(field) = self.missing_field(identity) {
            let message = format!(
                "this document has no {field} to filter by; \
                use --allow-empty-{field}s or --skip-non-k8s"
            );
            return Err(resource.error(&[], message));
        }
        let Self {
            included, excluded, ..
        } = self;
        let is_name_included = included.globs.is_empty() || included.matches_name(identity);
        let is_group_included = included.groups.is_empty() || included.matches_group(identity);
        Ok(is_name_included
            && is_group_included
            && !excluded.matches_name(identity)
            && !excluded.matches_group(identity))
    }

    /// The field that the globs need but the document lacks, unless a flag allows it to be empty.
    fn missing_field(&self, identity: &Identity) -> Option<&'static str> {
        if self.included.globs.is_empty() && self.excluded.globs.is_empty() {
            None
        } else if identity.kind().is_empty() && !self.allows_empty_kinds {
            Some("kind")
        } else if identity.name().is_empty() && !self.allows_empty_names {
            Some("name")
        } else {
            None
        }
    }
}
