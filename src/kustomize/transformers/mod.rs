//! kustomize's built-in transformers, one per file, each implementing the trait in `transformer`.
//!
//! `field_transformers` creates them from the fields of a kustomization, such as `namePrefix` or
//! `images`, and `plugins` from configs with `apiVersion: builtin`. `layers` then runs them on the
//! resources that the kustomization has accumulated.

mod hashes;
mod images;
mod metadata;
mod names;
mod namespace;
mod patches;
mod replacements;
mod replicas;
mod transformer;
mod value_add;

pub use hashes::HashTransformer;
pub use images::ImageTransformer;
pub use metadata::MetadataTransformer;
pub use names::{Affix, PrefixSuffixTransformer};
pub use namespace::NamespaceTransformer;
pub use patches::PatchTransformer;
pub use replacements::Replacement;
pub use replicas::ReplicaCountTransformer;
pub use transformer::Transformer;
pub use value_add::ValueAddTransformer;
