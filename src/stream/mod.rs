//! The resources of a run: reading, selecting, editing and writing them. A [`Stream`] (`store`) is
//! the ordered list of [`Resource`]s that the steps of an overlay work on.
//!
//! `read` makes resources from parsed YAML, and `origin` and `container` remember the file and the
//! document or List that each came from. `selector` and `selection` choose the resources for a
//! step; `name_index`, `token_index` and `targets` serve searches. `edit` and `parallel_edit` change
//! resources, and `history` records every edit, which `identity_check` and `secrets` inspect after
//! each step. `growth` limits what steps may add. `layout` and `write` produce the output, and
//! `resource_list` and `results` implement the KRM function protocol.

mod container;
mod edit;
mod expressions;
mod growth;
mod history;
mod id;
mod identity_check;
pub mod layout;
mod marks;
mod metadata_index;
mod name_index;
mod origin;
mod parallel_edit;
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

pub use expressions::{ComputedValues, Condition};
pub use history::{EditKind, RecordedEdit, StepRecord};
pub use id::ResourceId;
pub use identity_check::check_identities;
pub use marks::ChecksumState;
pub use metadata_index::{AnyOfClues, MetadataClue, MetadataField, clues_of_query};
pub use origin::{FileName, ResourceOrigin};
pub use parallel_edit::EditJob;
pub use resource::{Resource, ResourceAuthor};
pub use selection::{LocalConfig, Selection, Visible, near_misses};
pub use selector::Selector;
pub use store::{Revision, Stream};
pub use targets::{ReferenceTargets, TargetQuery, references_of};
pub use token_index::{Question, Within};
