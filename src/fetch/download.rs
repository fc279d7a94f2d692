//! Downloads a file into the cache with the user's own `curl`.
//!
//! What a URL gives can change, so it is downloaded on each run. The copy is for `--offline`.

use std::path::PathBuf;
use std::time::Duration;

use super::cache::{CacheEntry, short_hash};
use super::policy::{FetchPolicy, Network};
use crate::config::{Argv, Timeout};
use crate::diagnostic::{Error, Result};
use crate::process::Process;

const MAX_BYTES: usize = 256 << 20;
const TIMEOUT: Timeout = Timeout(Duration::from_mins(2));
/// The name of the pointer to the last download.
const LATEST: &str = "latest";

/// Returns the canonical path of the file in the cache. `url` starts with `http://` or `https://`.
pub fn fetch(url: &str, policy: &FetchPolicy) -> Result<PathBuf> {
    policy.check_not_forbidden(url)?;
    let cache = CacheEntry::new("files", url)?;
    if policy.network == Network::Offline
        && let Some(file) = cache.pointer(LATEST).and_then(|name| cache.version(&name))
    {
        return Ok(file);
    }
    policy.online(url, || {
        let workplace = cache.workplace()?;
        let bytes = curl(url, workplace.path().to_owned(), policy)?;
        let name = short_hash(&bytes);
        let made = workplace.path().join("file");
        std::fs::write(&made, bytes).map_err(|error| cache.error(&error))?;
        let file = cache.publish(&made, &name)?;
        cache.set_pointer(LATEST, &name)?;
        Ok(file)
    })
}

fn curl(url: &str, folder: PathBuf, policy: &FetchPolicy) -> Result<Vec<u8>> {
    if url.contains(char::is_control) {
        return Err(Error::new("this URL has a control character in it"));
    }
    let arguments = [
        "--silent",
        "--show-error",
        "--fail",
        "--location",
        "--globoff",
        "--proto",
        "=http,https",
        "--proto-redir",
        "=http,https",
        "--connect-timeout",
        "30",
        "--config",
        "-",
    ];
    let process = Process {
        max_stdout: MAX_BYTES,
        ..Process::new(
            Argv::new("curl", arguments.map(str::to_owned)),
            folder,
            TIMEOUT,
        )
    };
    // On stdin, a password in the URL does not show in the list of processes.
    let quoted = url
        .replace(' ', "%20")
        .replace('\\', "%5C")
        .replace('"', "%22");
    let finished = process.run(
        format!("url = \"{quoted}\"\n").into_bytes(),
        policy.interrupt,
    )?;
    if !finished.status.success() {
        return Err(process.error(&format!("cannot download {url}"), &finished.stderr));
    }
    Ok(finished.stdout)
}
