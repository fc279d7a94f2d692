//! The resources of a run: reading, selecting, editing and writing them.

mod container;
mod growth;
mod history;
mod id;
mod identities;
mod index;
pub mod layout;
mod marks;
mod origin;
pub mod read;
mod resource;
pub mod resource_list;
pub mod results;
pub mod secrets;
mod selection;
mod selector;
mod store;
mod targets;
mod words;
pub mod write;

pub use history::{Change, Edit, StepRecord};
pub use id::ResourceId;
pub use identities::check_identities;
pub use marks::ChecksumState;
pub use origin::{FileName, Origin};
pub use resource::{Author, Resource};
pub use selection::{LocalConfig, Selection, Visible, near_misses};
pub use selector::Selector;
pub use store::{Revision, Stream};
pub use targets::{Targets, Wanted, references_of};
pub use words::Within;
