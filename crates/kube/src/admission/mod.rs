//! Predicts what a cluster's admission control says about a resource that is valid in itself.
//!
//! - [`PodSecurity`] applies the Pod Security Standards to pods and pod templates.
//! - [`PolicyChecker`] applies ValidatingAdmissionPolicies.
//! - `stored/` works out the object that a policy sees, which has the API server's defaults.
//! - Both take the labels of a resource's namespace from [`Namespaces`].
//!
//! Every resource is checked as if it were being created.

mod namespaces;
mod pod_security;
mod policies;
mod stored;

pub use namespaces::Namespaces;
pub use pod_security::{PodSecurity, PodSecurityLevel};
pub use policies::{Binding, Policy, PolicyChecker, PolicyOutcome, PolicySubject};
pub use stored::{HiddenValues, PLACEHOLDER, has_placeholder, stored_form};
