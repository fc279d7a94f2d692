//! ValidatingAdmissionPolicies and their bindings, applied as an API server applies them when a
//! resource is created.
//!
//! - `policy.rs` reads a policy and a binding, and compiles their expressions.
//! - `request.rs` describes the request that creates a resource, and `matching.rs` decides whether
//!   a policy or a binding is about it. `binding_index.rs` finds those that may be.
//! - `parameters.rs` finds the resources that a binding names in `paramRef`.
//! - `evaluation.rs` evaluates one policy for one request.
//! - `checker.rs` is the entry point, which puts these together.

mod binding_index;
mod checker;
mod evaluation;
mod matching;
mod parameters;
mod policy;
mod request;

pub use checker::{PolicyChecker, PolicyOutcome};
pub use policy::{Binding, Policy};
pub use request::PolicySubject;
