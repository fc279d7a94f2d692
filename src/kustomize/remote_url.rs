//! Reads the URL of a remote base, in every form that kustomize takes:
//!
//! ```text
//! https://example.com/org/repo//deploy/base?ref=v1.2&timeout=90s&submodules=false
//! git@example.com:org/repo.git/deploy/base?version=v1.2
//! github.com/org/repo/deploy/base
//! ```
//!
//! The repository ends after `_git/NAME`, at a `//`, after `.git`, or else after two path segments.
//! The rest is the folder of the kustomization.

use std::time::Duration;

use crate::config::Timeout;
use crate::diagnostic::{Error, Result};
use crate::fetch::GitRequest;
use crate::fs::names;

const FILE: &str = "file://";
const GITHUB: &str = "github.com";

/// A folder in a git repository.
pub struct RemoteBase {
    pub request: GitRequest,
    /// Relative to the top of the repository. Empty for the top itself.
    pub folder: String,
    /// The ref as it was written, which may be empty.
    pub reference: String,
}

fn strip_any_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let start = text.get(..prefix.len())?;
    start
        .eq_ignore_ascii_case(prefix)
        .then(|| &text[prefix.len()..])
}

/// Whether curl can download `entry`.
pub fn is_http(entry: &str) -> bool {
    ["http://", "https://"]
        .iter()
        .any(|scheme| strip_any_case(entry, scheme).is_some())
}

/// Whether the URL is more likely a file than a repository, so that a download is tried first.
pub fn looks_like_file(entry: &str) -> bool {
    let path = entry.split(['?', '#']).next().unwrap_or_default();
    is_http(entry) && names::has_extension(path.as_ref(), &names::MANIFEST_EXTENSIONS)
}

/// Whether the URL says where its repository ends, which that of a file hardly does.
pub fn marks_repository(entry: &str) -> bool {
    let path = entry.split_once("://").map_or(entry, |(_, path)| path);
    ["//", ".git/", "/_git/"]
        .iter()
        .any(|marker| path.contains(marker))
}

impl RemoteBase {
    /// Returns `None` if `entry` is not the URL of a repository, and an error if it is one that must
    /// not be fetched.
    pub fn parse(entry: &str) -> Result<Option<Self>> {
        let (address, query) = entry.split_once('?').unwrap_or((entry, ""));
        let address = strip_any_case(address, "git::").unwrap_or(address);
        if address
            .split('/')
            .next()
            .is_some_and(|start| start.contains("::") && !start.contains('['))
        {
            // Such as `ext::COMMAND`. This call fails, and says why.
            GitRequest::new(address, "")?;
        }
        let Some((host, path)) = split_host(address) else {
            return Ok(None);
        };
        let Some((repository, folder)) = split_repository(path, host == FILE) else {
            return Ok(None);
        };
        let folder = names::clean(folder.trim_start_matches('/'));
        if names::leaves_folder(folder.as_ref()) {
            return Err(Error::new(format!(
                "the folder `{folder}` is outside its repository"
            )));
        }
        let parameter = |name: &str| {
            let mut pairs = form_urlencoded::parse(query.as_bytes());
            let found = pairs.find(|(key, _)| key == name);
            found
                .map(|(_, value)| value.into_owned())
                .filter(|value| !value.is_empty())
        };
        let reference = parameter("ref")
            .or_else(|| parameter("version"))
            .unwrap_or_default();
        let mut request = GitRequest::new(&format!("{host}{repository}"), &reference)?;
        request.timeout = parameter("timeout").and_then(timeout);
        request.has_submodules = !matches!(
            parameter("submodules").as_deref(),
            Some("0" | "f" | "F" | "false" | "False" | "FALSE")
        );
        Ok(Some(Self {
            request,
            folder,
            reference,
        }))
    }
}

/// A number of seconds, or a duration such as `1m30s`. As in kustomize, anything else is ignored.
fn timeout(text: String) -> Option<Duration> {
    let text = if text.parse::<u32>().is_ok() {
        text + "s"
    } else {
        text
    };
    Timeout::try_from(text).ok().map(|timeout| timeout.0)
}

/// Splits an address after its host. The first part is ready for the repository's path to be
/// appended: `https://example.com/` or `git@example.com:`.
fn split_host(address: &str) -> Option<(String, &str)> {
    let schemes = ["ssh://", "https://", "http://", FILE];
    let (scheme, rest) = schemes
        .into_iter()
        .find_map(|scheme| Some((scheme, strip_any_case(address, scheme)?)))
        .unwrap_or(("", address));
    if scheme == FILE {
        return Some((FILE.to_owned(), rest));
    }
    let is_user = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    let user_length = rest
        .find('@')
        .filter(|&at| is_user(&rest[..at]))
        .map_or(0, |at| at + 1);
    let (user, rest) = rest.split_at(user_length);
    let is_github = strip_any_case(rest, GITHUB).is_some_and(|after| after.starts_with(['/', ':']));
    // Without a scheme, this is the form of scp, in which a colon ends the host.
    let separators: &[char] = match scheme {
        "" if user.is_empty() && !is_github => return None,
        "" => &['/', ':'],
        _ => &['/'],
    };
    let (host, path) = rest.split_at(rest.find(separators)? + 1);
    let host = match (is_github, scheme, user) {
        (false, _, _) => format!("{scheme}{user}{host}"),
        (true, "" | "http://" | "https://", "") => format!("https://{GITHUB}/"),
        (true, _, _) => format!("{user}{GITHUB}:"),
    };
    Some((host, path))
}

/// Splits the path of a URL into the repository and the folder in it. On this machine a repository
/// may be at any depth, so without a marker it takes the whole path.
fn split_repository(path: &str, is_on_this_machine: bool) -> Option<(&str, &str)> {
    let end_of_segment = |from: usize| path[from..].find('/').map_or(path.len(), |at| from + at);
    let end = if let Some(at) = path.find("_git/") {
        end_of_segment(at + "_git/".len())
    } else if let Some(at) = path.find("//") {
        at
    } else if let Some(at) = path.find(".git") {
        at + ".git".len()
    } else if is_on_this_machine {
        path.len()
    } else {
        end_of_segment(path.find('/')? + 1)
    };
    (end > 0).then(|| path.split_at(end))
}

#[cfg(test)]
mod tests {
    use super::RemoteBase;

    #[test]
    fn every_form_gives_its_repository_folder_and_ref() {
        for (entry, wanted) in [
            (
                "https://h.test/o/r//a/b?ref=v1",
                "https://h.test/o/r at v1: a/b",
            ),
            (
                "https://h.test/o/r/a?version=x&ref=api/v1",
                "https://h.test/o/r at api/v1: a",
            ),
            (
                "HTTPS://h.test:8443/g/sub/r.git/a?version=v2",
                "https://h.test:8443/g/sub/r.git at v2: a",
            ),
            ("git::https://h.test/o/r", "https://h.test/o/r at HEAD: "),
            (
                "https://h.test/o/p/_git/r/a",
                "https://h.test/o/p/_git/r at HEAD: a",
            ),
            (
                "git@h.test:o/r.git//a/../b",
                "git@h.test:o/r.git at HEAD: b",
            ),
            (
                "ssh://git@h.test:22/o/r/a",
                "ssh://git@h.test:22/o/r at HEAD: a",
            ),
            (
                "GitHub.com/o/r/a?ref=a%2Bb",
                "https://github.com/o/r at a+b: a",
            ),
            ("github.com:o/r", "https://github.com/o/r at HEAD: "),
            ("ssh://git@github.com/o/r", "git@github.com:o/r at HEAD: "),
            (
                "https://me:pw@h.test/o/r",
                "https://(masked)@h.test/o/r at HEAD: ",
            ),
            ("file:///a/b/c", "file:///a/b/c at HEAD: "),
            ("file:///a/b//c", "file:///a/b at HEAD: c"),
        ] {
            let base = RemoteBase::parse(entry).unwrap().expect(entry);
            assert_eq!(
                format!("{}: {}", base.request.describe(), base.folder),
                wanted
            );
        }
    }

    #[test]
    fn paths_are_not_remote_and_unsafe_urls_are_errors() {
        for entry in [
            "../base",
            "a/b/c",
            "/abs/a.git",
            "https://h.test/one",
            "example.com/o/r",
        ] {
            assert!(RemoteBase::parse(entry).unwrap().is_none(), "{entry}");
        }
        for entry in [
            "git::ext::sh -c x/a/b",
            "https://h.test/o/r//../x",
            "file:///a?ref=-x",
        ] {
            assert!(RemoteBase::parse(entry).is_err(), "{entry}");
        }
    }

    #[test]
    fn timeout_and_submodules_are_read() {
        let read = |query: &str| {
            let request = RemoteBase::parse(&format!("file:///a?{query}"))
                .unwrap()
                .unwrap()
                .request;
            (
                request.timeout.map(|timeout| timeout.as_secs()),
                request.has_submodules,
            )
        };
        assert_eq!(read("timeout=90&submodules=false"), (Some(90), false));
        assert_eq!(read("timeout=1m30s&submodules=maybe"), (Some(90), true));
        assert_eq!(read("timeout=0"), (None, true));
    }
}
