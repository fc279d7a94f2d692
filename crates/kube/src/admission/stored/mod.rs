//! Works out the object that an API server would store for a manifest, which is what an admission
//! policy sees as `object`.
//!
//! That object differs from the manifest. It has defaults such as `replicas: 1`. It lacks
//! `hostNetwork: false`, and has `resources: {}`, because of how Go writes empty values. `cpu: 0.5`
//! has become `500m`.
//!
//! `conversion.rs` walks the manifest with the rules of `type_rules.rs`, which come from tables.
//! `computed.rs` has the defaults that depend on other fields, and edits through `fields.rs`.

mod computed;
mod conversion;
mod fields;
mod type_rules;

pub use conversion::{HiddenValues, PLACEHOLDER, has_placeholder, stored_form};
pub(super) use fields::Fields;
