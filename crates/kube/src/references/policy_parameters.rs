//! Reads the `spec.paramRef` of an admission policy binding, such as a
//! ValidatingAdmissionPolicyBinding.
//!
//! The table of references cannot describe this field, because the binding gives only the target's
//! name. The target's kind is in another resource: the `spec.paramKind` of the policy.

use krm_yaml::{Path, Value};

use super::reference::{Presence, Reference};
use crate::mentions::Mention;
use crate::object::Object;

const GROUP: &str = "admissionregistration.k8s.io";

/// The reference to the resource that a binding passes to its policy. `None` if `binding` is not a
/// policy binding, or names no parameter.
///
/// `find_policy` looks up the policy by kind and name. If it finds none, the reference matches any
/// kind.
pub fn policy_parameter<'a>(
    binding: Object<'a>,
    find_policy: impl FnOnce(&str, &str) -> Option<Value<'a>>,
) -> Option<Reference<'a>> {
    let policy_kind = binding.identity.kind().strip_suffix("Binding")?;
    if binding.identity.group() != GROUP {
        return None;
    }
    let spec = binding.root.get("spec");
    let parent = spec.get("paramRef");
    let name = parent.get("name").text()?;
    let policy = find_policy(policy_kind, spec.get("policyName").raw_text());
    let param_kind = policy
        .unwrap_or(Value::MISSING)
        .get("spec")
        .get("paramKind");
    let group = param_kind
        .get("apiVersion")
        .text()
        .map(|api_version| api_version.split_once('/').map_or("", |(group, _)| group));
    Some(Reference {
        path: Path::of(&["spec", "paramRef", "name"]),
        name: Mention::of_part(name, name),
        kind: param_kind.get("kind").text().unwrap_or("*"),
        group,
        namespace: parent.get("namespace").text(),
        presence: Presence::Weak,
        needs_namespace: false,
        parent,
    })
}
