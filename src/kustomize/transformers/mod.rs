//! The transformers that kustomize has built in.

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

pub use hashes::Hashes;
pub use images::ImageTransformer;
pub use metadata::Metadata;
pub use names::{Affix, NameAffix};
pub use namespace::NamespaceTransformer;
pub use patches::PatchTransformer;
pub use replacements::Replacement;
pub use replicas::Replicas;
pub use transformer::Transformer;
pub use value_add::ValueAdd;
