//! Pulls a Helm chart into the cache with the user's own `helm`.
//!
//! An exact version is pulled once. A range, or no version at all, is pulled on each run, since a
//! newer release may match.

use std::path::{Path, PathBuf};
use std::time::Duration;

use walkdir::WalkDir;

use super::cache::{CacheEntry, short_hash};
use super::policy::{FetchPolicy, Network};
use crate::config::{Argv, Timeout};
use crate::diagnostic::{Error, Result};
use crate::fs::names;
use crate::process::Process;

const TIMEOUT: Timeout = Timeout(Duration::from_mins(5));

/// How to start Helm.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct HelmProgram {
    /// `helm`, or an absolute path.
    command: String,
    /// A folder for Helm's config, cache and data, in place of the user's own.
    config_home: Option<PathBuf>,
}

impl HelmProgram {
    /// A `command` that is a path is made absolute, as Helm runs in other folders too.
    pub fn new(command: &str, config_home: Option<PathBuf>) -> Self {
        let is_path = Path::new(command).components().count() > 1;
        let absolute = std::path::absolute(command).ok().filter(|_| is_path);
        Self {
            command: absolute.map_or_else(|| command.to_owned(), |path| path.display().to_string()),
            config_home,
        }
    }

    pub fn process(&self, arguments: Vec<String>, folder: &Path) -> Process {
        let mut process = Process::new(Argv::new(&self.command, arguments), folder, TIMEOUT);
        if let Some(home) = &self.config_home {
            process.variables = vec![
                ("HELM_CONFIG_HOME".into(), home.into()),
                ("HELM_CACHE_HOME".into(), home.join(".cache").into()),
                ("HELM_DATA_HOME".into(), home.join(".data").into()),
            ];
        }
        process
    }
}

/// A chart to pull.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ChartRequest {
    /// The URL of a chart repository, or an `oci://` address.
    pub repository: String,
    pub name: String,
    /// A version or a range. Empty for the newest.
    pub version: String,
    /// Whether a pre-release may be the newest.
    pub allows_prerelease: bool,
    pub helm: HelmProgram,
}

impl ChartRequest {
    fn describe(&self) -> String {
        let words = [
            "the chart",
            &self.name,
            &self.version,
            "of",
            &self.repository,
        ];
        Vec::from_iter(words.into_iter().filter(|word| !word.is_empty())).join(" ")
    }

    fn arguments(&self) -> Vec<String> {
        let mut arguments = vec!["pull".to_owned(), "--untar".to_owned()];
        if !self.version.is_empty() {
            arguments.push(format!("--version={}", self.version));
        }
        if self.allows_prerelease {
            arguments.push("--devel".to_owned());
        }
        let chart = if self.repository.starts_with("oci://") {
            format!("{}/{}", self.repository.trim_end_matches('/'), self.name)
        } else {
            arguments.push(format!("--repo={}", self.repository));
            self.name.clone()
        };
        arguments.extend(["--untardir=pulled".to_owned(), "--".to_owned(), chart]);
        arguments
    }
}

/// Whether `version` names one release, as `1.2.3` and `v1.2.3-rc.1` do. `1.2` is a range.
fn is_exact(version: &str) -> bool {
    let numbers = version.strip_prefix('v').unwrap_or(version);
    let numbers = numbers.split(['-', '+']).next().unwrap_or_default();
    let is_number = |part: &str| part.parse::<u64>().is_ok();
    !version.contains([' ', ',', '|'])
        && numbers.split('.').count() == 3
        && numbers.split('.').all(is_number)
}

/// A hash of all the files of a chart, since a version may be published again with other content.
fn content_hash(chart: &Path) -> String {
    let mut hashes = String::new();
    for entry in WalkDir::new(chart)
        .sort_by_file_name()
        .into_iter()
        .flatten()
    {
        hashes += &short_hash(names::below(chart, entry.path()));
        hashes += &short_hash(std::fs::read(entry.path()).unwrap_or_default());
    }
    short_hash(hashes)
}

/// Returns the canonical path of the chart's folder in the cache.
pub fn fetch(request: &ChartRequest, policy: &FetchPolicy) -> Result<PathBuf> {
    let what = request.describe();
    policy.check_not_forbidden(&what)?;
    let cache = CacheEntry::new(
        "charts",
        &format!("{} {}", request.repository, request.name),
    )?;
    let pointer = format!("{} {}", request.version, request.allows_prerelease);
    if (is_exact(&request.version) || policy.network == Network::Offline)
        && let Some(folder) = cache
            .pointer(&pointer)
            .and_then(|name| cache.version(&name))
    {
        return Ok(folder);
    }
    policy.online(&what, || {
        let workplace = cache.workplace()?;
        let process = request.helm.process(request.arguments(), workplace.path());
        let finished = process.run(Vec::new(), policy.interrupt)?;
        if !finished.status.success() {
            return Err(process.error(&format!("cannot pull {what}"), &finished.stderr));
        }
        let pulled = std::fs::read_dir(workplace.path().join("pulled"));
        let mut folders = pulled
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        let chart = folders
            .find(|chart| chart.join("Chart.yaml").is_file())
            .ok_or_else(|| Error::new(format!("{what} has no Chart.yaml")))?;
        let name = content_hash(&chart);
        let folder = cache.publish(&chart, &name)?;
        cache.set_pointer(&pointer, &name)?;
        Ok(folder)
    })
}

#[cfg(test)]
mod tests {
    use super::is_exact;

    #[test]
    fn only_one_release_is_an_exact_version() {
        for version in ["1.2.3", "v1.2.3", "1.2.3-rc.1+build"] {
            assert!(is_exact(version), "{version}");
        }
        for version in [
            "",
            "1.2",
            "1.2.x",
            "^1.2.3",
            "1.2.3 - 2.0.0",
            "1.2.3-0 || 2.0.0",
        ] {
            assert!(!is_exact(version), "{version}");
        }
    }
}
