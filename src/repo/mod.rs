//! Works out what a repository deploys, for `validate` and `diff` of a folder, `build --follow` and
//! `build --all`.
//!
//! A *root* is a kustomization, a plan or a set of plain manifests that nothing else uses. A
//! *deployer* is a resource that makes a controller deploy more: a Flux Kustomization or
//! HelmRelease, or an Argo CD Application or ApplicationSet. A *unit* is what one root or one
//! deployer builds by itself.
//!
//! - `survey` lists a folder's files, and `roots` finds the roots among them, with `loose` and `plans`.
//! - `follow` builds a root, then its deployers, then theirs. `deployer` recognises those.
//! - `flux` and `argo` turn a deployer into a `recipe`, looking up other resources in `cluster`.
//!   `unit` builds a recipe, with the help of `charts`, `directory` and `variables`.
//! - `top` and `repository` know where the files are, and which URLs mean this repository.
//!   `pinned` is about sources at another revision of it.
//! - `deployment` is the result for one root. `validate`, `compare` and `output` use those, and
//!   `messages` merges what they have to say.
//! - `pairing`, `same_files` and `unfollowed_files` are the parts of `compare`.

mod argo;
mod charts;
mod cluster;
mod compare;
mod deployer;
mod deployment;
mod directory;
mod envsubst;
mod flux;
mod follow;
mod loose;
mod messages;
mod output;
mod pairing;
mod pinned;
mod plans;
mod recipe;
mod repository;
mod roots;
mod same_files;
mod schema_catalog;
mod survey;
mod top;
mod unfollowed_files;
mod unit;
mod validate;
mod variables;

pub use compare::{Comparison, FolderSide, compare};
pub use deployer::API_GROUP_ENDINGS;
pub use deployment::Deployment;
pub use messages::report_messages;
pub use output::{all_in_folders, one_stream};
pub use repository::{Repository, SourceMapping, in_parallel};
pub use roots::{Folders, build_all, build_folder};
pub use schema_catalog::SchemaCatalog;
pub use top::{top_of, top_within, tops_of};
pub use validate::{ValidationRun, validate};
