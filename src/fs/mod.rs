//! All access to the disk.
//!
//! - Reading: `read` reads one file, and `list` finds the manifests in a folder. A config reads its
//!   own files only through the [`Sandbox`], which uses `glob`.
//! - Writing: [`FileChanges`] plans and checks every write and removal, and [`commit()`] then
//!   carries them out, with `lock`, `permissions` and `staged_names`.
//!
//! Throughout, a `real` path is absolute with its symlinks resolved, and is used to compare files.
//! A `shown` path is the one that the user would type, and is used in messages.

mod changes;
mod commit;
mod folder;
mod glob;
mod list;
mod lock;
pub mod names;
mod permissions;
pub mod read;
mod remote_tree;
mod sandbox;
mod staged_names;

pub use changes::{FileChange, FileChanges, TargetFile};
pub use commit::commit;
pub use folder::{Folder, real_path};
pub use list::{ListedFile, Listing, Recursion};
pub use permissions::Readers;
pub use remote_tree::RemoteTree;
pub use sandbox::{Package, Sandbox};
