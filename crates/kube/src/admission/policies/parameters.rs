//! [`BindingParameters`]: the resources that a binding's `paramRef` gives to its policy as `params`.

use foldhash::HashMap;
use indexmap::IndexMap;

use super::policy::{Binding, ParamRef, Policy};
use super::request::{PolicySubject, Request};
use crate::admission::namespaces::{namespace_of, scope_of};
use crate::admission::stored::{has_placeholder, stored_form};
use crate::cel::{Arena, CelValue};
use crate::{Catalog, Identity, Scope};

#[derive(Clone, Copy)]
pub struct Parameter<'a> {
    pub value: CelValue<'a>,
    pub holds_secrets: bool,
}

/// The `params` of a policy that has none.
const NO_PARAMETER: Parameter<'_> = Parameter {
    value: CelValue::Null,
    holds_secrets: false,
};

/// Why a binding has no parameters for a request.
pub enum ParameterError {
    /// The API server would deny the request. The text continues a sentence about the binding.
    Denied(String),
    /// They are in the resource's namespace, which is a placeholder.
    Undecided,
}

pub struct BindingParameters<'a> {
    is_namespaced: bool,
    /// The kind, and how the binding chooses among its resources. `None` if there are no parameters.
    reference: Option<(&'a str, &'a ParamRef)>,
    /// The resources that match by name or labels. A cluster-scoped one is under `None`.
    by_namespace: HashMap<Option<&'a str>, Vec<Parameter<'a>>>,
}

impl<'a> BindingParameters<'a> {
    /// `candidates` are the known resources of the policy's `paramKind` that the binding may choose.
    pub fn find(
        policy: &'a Policy,
        binding: &'a Binding,
        candidates: &[PolicySubject<'a>],
        catalog: &Catalog,
        arena: &'a Arena,
    ) -> Self {
        let kind = policy.param_kind.as_ref();
        let reference = kind.map(Identity::kind).zip(binding.param_ref.as_ref());
        let mut latest = IndexMap::new();
        for subject in candidates {
            let (identity, root) = (subject.object.identity, subject.object.root);
            let labels = root.get("metadata").get("labels");
            let is_chosen = |(_, chosen): (_, &ParamRef)| match chosen.name.as_str() {
                "" => chosen.selector.matches_with(|key| labels.get(key).text()),
                name => identity.name() == name,
            };
            if reference.is_some_and(is_chosen) {
                let is_namespaced = scope_of(identity, catalog) == Some(Scope::Namespaced);
                let namespace = is_namespaced.then(|| namespace_of(identity));
                latest.insert((namespace, identity.name()), subject);
            }
        }
        let mut by_namespace: HashMap<_, Vec<_>> = HashMap::default();
        for ((namespace, _), subject) in latest {
            by_namespace.entry(namespace).or_default().push(Parameter {
                value: stored_form(subject.object, subject.hidden, catalog, arena),
                holds_secrets: subject.holds_secrets(),
            });
        }
        Self {
            is_namespaced: kind.and_then(|kind| catalog.known_scope(kind))
                == Some(Scope::Namespaced),
            reference,
            by_namespace,
        }
    }

    /// The policy is evaluated once with each of these.
    pub fn for_request(&self, request: &Request<'a>) -> Result<&[Parameter<'a>], ParameterError> {
        let Some((kind, reference)) = self.reference else {
            return Ok(&[NO_PARAMETER]);
        };
        let namespace = match reference.namespace.as_str() {
            "" => request.namespace,
            namespace => Some(namespace),
        };
        let found = self.by_namespace.get(&None);
        match found.or_else(|| self.by_namespace.get(&namespace)) {
            Some(parameters) => Ok(parameters),
            None if namespace.is_some_and(has_placeholder) => Err(ParameterError::Undecided),
            None if namespace.is_none() && self.is_namespaced => Err(ParameterError::Denied(
                "needs a `paramRef.namespace` for a resource that has no namespace".to_owned(),
            )),
            None if reference.is_required => {
                let which = match reference.name.as_str() {
                    "" => format!("a {kind} with the labels `{}`", reference.selector),
                    name => format!("the {kind} `{name}`"),
                };
                let place = namespace.map(|name| format!(" for the namespace `{name}`"));
                Err(ParameterError::Denied(format!(
                    "needs {which}{}; add that to the input or to the policies",
                    place.unwrap_or_default()
                )))
            }
            None => Ok(&[]),
        }
    }
}
