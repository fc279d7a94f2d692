//! Fetches one commit of a git repository into the cache, with the user's own `git`.
//!
//! A commit id is fetched once. A branch or a tag is looked up on each run, and fetched only if it
//! has moved. The URL and the ref come from a file, so they are checked before git sees them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::cache::CacheEntry;
use super::policy::{FetchPolicy, Network};
use crate::config::{Argv, Timeout};
use crate::diagnostic::{Error, Result, without_credentials};
use crate::process::{Finished, Process, Terminal};

/// How long each git command may take, unless the config says otherwise.
const DEFAULT_TIMEOUT: Duration = Duration::from_mins(5);

/// A commit's files are cached for good, so they must not depend on the user's line endings.
const SETTINGS: [&str; 5] = [
    "protocol.ext.allow=never",
    "gc.auto=0",
    "maintenance.auto=false",
    "core.autocrlf=false",
    "core.eol=lf",
];

/// In a git hook, these would send the fetch into the user's own repository.
const REPOSITORY_VARIABLES: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
];

/// What git and ssh print when they would have asked a question.
const WANTED_TO_ASK: [&str; 3] = [
    "terminal prompts disabled",
    "Permission denied (",
    "Host key verification failed",
];

/// A commit to fetch.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct GitRequest {
    url: String,
    /// A branch, a tag, a commit id or `HEAD`.
    reference: String,
    pub has_submodules: bool,
    pub timeout: Option<Duration>,
}

/// The files of a commit.
#[derive(Clone)]
pub struct Checkout {
    /// A canonical path in the cache.
    pub folder: PathBuf,
    pub commit: String,
}

/// Whether `text` is a whole commit id, of SHA-1 or SHA-256.
pub fn is_commit_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl GitRequest {
    /// Refuses a URL or a ref that would make git do anything but fetch. An empty `reference` is the
    /// default branch.
    pub fn new(url: &str, reference: &str) -> Result<Self> {
        let before_path = url.split('/').next().unwrap_or_default();
        let host = url.split_once("://").map_or(url, |(_, rest)| rest);
        let host = host.split('/').next().unwrap_or_default();
        // With `ext::COMMAND`, git runs a program. ssh would take a host such as `-oX=Y` for a flag.
        let names_helper = before_path
            .split('[')
            .next()
            .is_some_and(|start| start.contains("::"));
        let has_flag = host.split('@').any(|part| part.starts_with('-'));
        if names_helper || has_flag || !url.contains(':') || url.contains(char::is_control) {
            return Err(Error::new(format!(
                "`{url}` is not a URL that git may fetch; \
                write it as https://…, ssh://…, USER@HOST:PATH or file://…"
            )));
        }
        let is_special =
            |character: char| character.is_control() || " :*?[\\^~".contains(character);
        if reference.starts_with(['-', '+']) || reference.contains(is_special) {
            return Err(Error::new(format!(
                "`{reference}` is not a branch, a tag or a commit id; correct the `ref`"
            )));
        }
        Ok(Self {
            url: url.to_owned(),
            reference: match reference {
                "" => "HEAD".to_owned(),
                id if is_commit_id(id) => id.to_ascii_lowercase(),
                name => name.to_owned(),
            },
            has_submodules: true,
            timeout: None,
        })
    }

    /// The URL without its credentials.
    pub fn public_url(&self) -> String {
        without_credentials(&self.url).into_owned()
    }

    pub fn is_on_this_machine(&self) -> bool {
        self.url.starts_with("file://")
    }

    pub fn pinned_commit(&self) -> Option<&str> {
        is_commit_id(&self.reference).then_some(&self.reference)
    }

    pub fn describe(&self) -> String {
        format!("{} at {}", self.public_url(), self.reference)
    }

    /// What decides which files the request gives.
    pub(super) fn without_timeout(&self) -> Self {
        Self {
            timeout: None,
            ..self.clone()
        }
    }

    fn version_name(&self, commit: &str) -> String {
        if self.has_submodules {
            commit.to_owned()
        } else {
            format!("{commit}-without-submodules")
        }
    }
}

pub fn fetch(request: &GitRequest, policy: &FetchPolicy) -> Result<Checkout> {
    let what = request.describe();
    policy.check_not_forbidden(&what)?;
    let cache = CacheEntry::new("git", &request.url)?;
    let cached = |commit: String| {
        let folder = cache.version(&request.version_name(&commit))?;
        Some(Checkout { folder, commit })
    };
    let last_seen = cache.pointer(&request.reference);
    let without_asking = match request.pinned_commit() {
        Some(commit) => Some(commit.to_owned()),
        None => last_seen
            .clone()
            .filter(|_| policy.network == Network::Offline),
    };
    if let Some(checkout) = without_asking.and_then(cached) {
        return Ok(checkout);
    }
    policy.online(&what, || {
        let workplace = cache.workplace()?;
        let git = RemoteGit {
            request,
            policy,
            folder: workplace.path(),
        };
        // Asking first saves the download if the ref has not moved, but is wasted on a new one.
        let current = match last_seen {
            Some(_) => git.current_commit()?,
            None => None,
        };
        let checkout = match current.and_then(cached) {
            Some(checkout) => checkout,
            None => {
                let (files, commit) = git.check_out()?;
                std::fs::remove_dir_all(files.join(".git")).map_err(|error| cache.error(&error))?;
                let folder = cache.publish(&files, &request.version_name(&commit))?;
                Checkout { folder, commit }
            }
        };
        if request.pinned_commit().is_none() {
            cache.set_pointer(&request.reference, &checkout.commit)?;
        }
        Ok(checkout)
    })
}

/// Runs git for one request, in an empty folder.
#[derive(Clone, Copy)]
struct RemoteGit<'a> {
    request: &'a GitRequest,
    policy: &'a FetchPolicy,
    folder: &'a Path,
}

impl RemoteGit<'_> {
    /// Asks the remote which commit the ref names now.
    fn current_commit(&self) -> Result<Option<String>> {
        let GitRequest { url, reference, .. } = self.request;
        let peeled = format!("{reference}^{{}}");
        let listing = self.run(&["ls-remote", "--", url, reference, &peeled])?;
        Ok(commit_in_listing(&listing, reference).map(str::to_owned))
    }

    /// Fetches the commit, and returns the folder with its files, and its id.
    fn check_out(&self) -> Result<(PathBuf, String)> {
        let GitRequest { url, reference, .. } = self.request;
        let mut init = vec!["init", "--quiet", "--template=", "files"];
        if self
            .request
            .pinned_commit()
            .is_some_and(|id| id.len() == 64)
        {
            init.push("--object-format=sha256");
        }
        self.run(&init)?;
        let files = self.folder.join("files");
        let git = RemoteGit {
            folder: &files,
            ..*self
        };
        git.run(&[
            "fetch",
            "--quiet",
            "--depth=1",
            "--no-tags",
            "--",
            url,
            reference,
        ])?;
        git.run(&["checkout", "--quiet", "--detach", "FETCH_HEAD"])?;
        if self.request.has_submodules && files.join(".gitmodules").exists() {
            // A submodule's URL may be relative to that of `origin`.
            git.run(&["remote", "add", "--", "origin", url])?;
            git.run(&["submodule", "--quiet", "update", "--init", "--recursive"])?;
        }
        let commit = match self.request.pinned_commit() {
            Some(commit) => commit.to_owned(),
            None => git.run(&["rev-parse", "HEAD"])?.trim().to_owned(),
        };
        Ok((files, commit))
    }

    /// Returns git's stdout. It first runs with no way to ask a question, as many run side by side.
    /// If it wanted to ask and there is a terminal, it then runs again there, alone.
    fn run(&self, arguments: &[&str]) -> Result<String> {
        let settings = SETTINGS.iter().flat_map(|&setting| ["-c", setting]);
        let words = settings.chain(arguments.iter().copied()).map(str::to_owned);
        let timeout = Timeout(self.request.timeout.unwrap_or(DEFAULT_TIMEOUT));
        let mut process = Process {
            variables: variables_against_prompts(),
            unset_variables: &REPOSITORY_VARIABLES,
            ..Process::new(Argv::new("git", words), self.folder, timeout)
        };
        let mut outcome = process.run(Vec::new(), self.policy.interrupt);
        if let Some(observer) = &self.policy.observer
            && outcome.as_ref().is_ok_and(wanted_to_ask)
        {
            process.variables.clear();
            process.terminal = Terminal::Shared;
            observer
                .with_terminal(&mut || outcome = process.run(Vec::new(), self.policy.interrupt));
        }
        let finished = outcome?;
        if !finished.status.success() {
            let what = format!("cannot fetch {}", self.request.describe());
            return Err(process.error(&what, &finished.stderr));
        }
        Ok(String::from_utf8_lossy(&finished.stdout).into_owned())
    }
}

fn wanted_to_ask(finished: &Finished) -> bool {
    !finished.status.success()
        && WANTED_TO_ASK
            .iter()
            .any(|text| finished.stderr.contains(text))
}

/// Makes git, its credential manager and ssh fail where they would ask. Stored credentials, agents
/// and the user's own `SSH_ASKPASS` still work.
fn variables_against_prompts() -> Vec<(String, OsString)> {
    let mut variables = vec![
        ("GIT_TERMINAL_PROMPT", "0"),
        ("GCM_INTERACTIVE", "never"),
        ("SSH_ASKPASS_REQUIRE", "force"),
    ];
    if std::env::var_os("SSH_ASKPASS").is_none() {
        variables.push(("SSH_ASKPASS", "false"));
    }
    let owned = |(name, value): (&str, &str)| (name.to_owned(), value.into());
    variables.into_iter().map(owned).collect()
}

/// Finds the commit of `reference` in the output of `git ls-remote`. Where a tag and a branch share
/// a name, the tag wins, as in `git fetch`. An annotated tag's commit is on its `^{}` line.
fn commit_in_listing<'a>(listing: &'a str, reference: &str) -> Option<&'a str> {
    let id_of = |wanted: &str| {
        let mut rows = listing.lines().filter_map(|line| line.split_once('\t'));
        rows.find(|&(id, name)| name == wanted && is_commit_id(id))
            .map(|(id, _)| id)
    };
    ["", "refs/", "refs/tags/", "refs/heads/"]
        .iter()
        .find_map(|prefix| {
            id_of(&format!("{prefix}{reference}^{{}}"))
                .or_else(|| id_of(&format!("{prefix}{reference}")))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_or_ref_cannot_be_a_command_or_a_flag() {
        for (url, reference) in [
            ("ext::sh -c touch% x", ""),
            ("--upload-pack=a:b", ""),
            ("ssh://-oProxyCommand=a/b", ""),
            ("git@-oProxyCommand=a:b", ""),
            ("../relative", ""),
            ("https://example.com/a", "--upload-pack=a"),
            ("https://example.com/a", "main:refs/heads/other"),
            ("https://example.com/a", "refs/*"),
        ] {
            assert!(
                GitRequest::new(url, reference).is_err(),
                "{url} {reference}"
            );
        }
        for url in ["git@example.com:a/b", "ssh://[::1]:22/a", "file:///a/-b"] {
            assert!(GitRequest::new(url, "api/v1.2+x").is_ok(), "{url}");
        }
    }

    #[test]
    fn a_tag_wins_over_a_branch_and_is_peeled() {
        let [tag, commit, branch] = ["a", "b", "c"].map(|digit| digit.repeat(40));
        let listing = format!(
            "{branch}\trefs/heads/old/v1\n{branch}\trefs/heads/v1\n\
            {tag}\trefs/tags/v1\n{commit}\trefs/tags/v1^{{}}\n"
        );
        assert_eq!(commit_in_listing(&listing, "v1"), Some(commit.as_str()));
        assert_eq!(
            commit_in_listing(&listing, "heads/v1"),
            Some(branch.as_str())
        );
        assert_eq!(commit_in_listing(&listing, "old"), None);
    }
}
