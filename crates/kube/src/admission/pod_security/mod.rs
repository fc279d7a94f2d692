//! Pod Security admission: the `baseline` and `restricted` levels of the Pod Security Standards.
//!
//! `levels.rs` decides which level applies to a resource, and `checks.rs` has the rules of each.

mod checks;
mod levels;

pub use levels::{PodSecurity, PodSecurityLevel};
