//! kubectl-slice's `--include` and `--exclude` flags.

use krm_kube::Identity;

use super::args::Settings;
use crate::config::Glob;
use crate::diagnostic::{Error, Result};
use crate::stream::Resource;

/// The `--include…` flags, or the `--exclude…` ones.
struct FilterGlobs {
    /// For `kind/name`.
    globs: Vec<Glob>,
    groups: Vec<String>,
}

impl FilterGlobs {
    fn new(both: &[String], kinds: &[String], names: &[String], groups: &[String]) -> Result<Self> {
        if let Some(bad) = both
            .iter()
            .find(|pattern| pattern.matches('/').count() != 1)
        {
            return Err(Error::new(format!(
                "`{bad}` is not a pattern of the form kind/name; try {bad}/*"
            )));
        }
        let mut patterns = both.to_vec();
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

    fn has_name(&self, identity: &Identity) -> bool {
        self.globs
            .iter()
            .any(|glob| glob.matches_any_case(&identity.to_string()))
    }

    fn has_group(&self, identity: &Identity) -> bool {
        self.groups
            .iter()
            .any(|group| group.eq_ignore_ascii_case(identity.group()))
    }
}

pub struct Filter {
    included: FilterGlobs,
    excluded: FilterGlobs,
    skips_other_documents: bool,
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
        let twins = [
            ("", include, exclude),
            ("-kind", include_kind, exclude_kind),
            ("-name", include_name, exclude_name),
            ("-group", include_group, exclude_group),
        ];
        for (suffix, included, excluded) in twins {
            if !included.is_empty() && !excluded.is_empty() {
                return Err(Error::new(format!(
                    "give --include{suffix} or --exclude{suffix}, not both"
                )));
            }
        }
        Ok(Self {
            included: FilterGlobs::new(include, include_kind, include_name, include_group)?,
            excluded: FilterGlobs::new(exclude, exclude_kind, exclude_name, exclude_group)?,
            skips_other_documents: settings.skip_non_k8s,
            allows_empty_kinds: settings.allow_empty_kinds,
            allows_empty_names: settings.allow_empty_names,
        })
    }

    pub fn accepts(&self, resource: &Resource) -> Result<bool> {
        let identity = resource.identity();
        if self.skips_other_documents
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
        let is_name_included = included.globs.is_empty() || included.has_name(identity);
        let is_group_included = included.groups.is_empty() || included.has_group(identity);
        Ok(is_name_included
            && is_group_included
            && !excluded.has_name(identity)
            && !excluded.has_group(identity))
    }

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
