//! Helpers for file names as configs, bundles and annotations write them: strings with `/` as the
//! separator on every platform, usually relative to some folder. Nothing here touches the disk.

use std::path::{Component, Path};

pub const MANIFEST_EXTENSIONS: [&str; 3] = [".yaml", ".yml", ".json"];

/// Whether the path ends with one of the extensions, in any letter case.
pub fn has_extension(path: &Path, extensions: &[impl AsRef<str>]) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    extensions
        .iter()
        .any(|extension| name.ends_with(&extension.as_ref().to_lowercase()))
}

const COMMIT_PREFIX: &str = "git@";

/// The folder that holds the files of a git commit. Bundles store names that start with it.
pub fn of_commit(id: &str) -> String {
    format!("{COMMIT_PREFIX}{}", id.to_ascii_lowercase())
}

/// The first segment of `name`, if that is the folder of a commit.
pub fn commit_folder(name: &str) -> Option<&str> {
    let first = name.split('/').next()?;
    let id = first.strip_prefix(COMMIT_PREFIX)?;
    (id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(first)
}

/// `folder/file`, normalised by [`clean`]. An absolute `file` ignores the folder, unless that is in a
/// commit, whose files may name no others.
pub fn join(folder: &str, file: &str) -> String {
    let is_absolute = Path::new(file).is_absolute() && commit_folder(folder).is_none();
    if is_absolute || folder.is_empty() || commit_folder(file).is_some() {
        clean(file)
    } else {
        clean(&format!("{folder}/{file}"))
    }
}

/// Removes `.` segments and resolves `..` lexically: `a/./b/../c` gives `a/c`. The folder of a commit
/// stays, so that a name which leads out of it can be refused.
pub fn clean(name: &str) -> String {
    let kept = usize::from(commit_folder(name).is_some());
    let mut parts: Vec<&str> = Vec::new();
    for part in name.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.len() > kept && parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    let root = if name.starts_with('/') { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}

/// All but the last part of a name.
pub fn folder_of(name: &str) -> &str {
    name.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn last_part(name: &str) -> &str {
    name.rsplit_once('/').map_or(name, |(_, file)| file)
}

/// A native path as a `/`-separated name.
pub fn of_path(path: &Path) -> String {
    path.to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

/// The name of `path` relative to `folder`.
pub fn below(folder: &Path, path: &Path) -> String {
    of_path(path.strip_prefix(folder).unwrap_or(path))
}

/// Whether an entry's name starts with a dot. The folder that is being walked never counts as
/// hidden.
pub fn is_hidden(entry: &walkdir::DirEntry) -> bool {
    entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".")
}

/// The segments of a name that start with a dot, other than `.` itself.
pub fn hidden_parts(name: &str) -> impl Iterator<Item = &str> {
    name.split('/')
        .filter(|part| part.starts_with('.') && *part != ".")
}

/// Whether a path is absolute or has a `..` segment.
pub fn leaves_folder(path: &Path) -> bool {
    !path
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// Why `name` is not usable for an output file, or `None` if it is. Such names come from configs
/// and resources.
pub fn problem(name: &str) -> Option<&'static str> {
    if leaves_folder(Path::new(name)) {
        Some("it would leave the output folder")
    } else if name.split('/').any(|part| part.len() > 255) || name.len() > 3800 {
        Some("it is too long; a file name holds at most 255 bytes")
    } else if name.contains(char::is_control) {
        Some("it holds a control character")
    } else if matches!(last_part(name), "" | ".") {
        Some("it has no file name")
    } else {
        None
    }
}
