//! The resources of a run: reading, selecting, editing and writing them.

mod container;
mod growth;
mod history;
mod id;
mod identity_check;
pub mod layout;
mod marks;
mod name_index;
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
mod token_index;
pub mod write;

pub use history::{EditKind, RecordedEdit, StepRecord};
pub use id::ResourceId;
pub use identity_check::check_identities;
pub use marks::ChecksumState;
pub use origin::{FileName, ResourceOrigin};
pub use resource::{Resource, ResourceAuthor};
pub use selection::{LocalConfig, Selection, Visible, near_misses};
pub use selector::Selector;
pub use store::{Revision, Stream};
pub use targets::{ReferenceTargets, TargetQuery, references_of};
pub use token_index::Within;
