//! The disk: reading, listing, the sandbox of a config, and staged writes.

mod changes;
mod commit;
mod folder;
mod glob;
mod list;
mod lock;
pub mod names;
mod permissions;
pub mod read;
mod sandbox;
mod staged_names;

pub use changes::{FileChange, FileChanges, TargetFile};
pub use commit::commit;
pub use folder::{Folder, real_path};
pub use list::{ListedFile, Listing, Recursion};
pub use permissions::Readers;
pub use sandbox::{Package, Sandbox};
