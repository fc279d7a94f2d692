//! [`Request`]: the request to an API server that creates a resource, as far as a manifest shows it.

use crate::admission::namespaces::{namespace_of, scope_of};
use crate::admission::stored::{Fields, HiddenValues};
use crate::cel::Arena;
use crate::cel::CelValue::{self, Bool, Str, Unknown};
use crate::{Catalog, Identity, Object, Scope, is_built_in, secrets};

/// A resource that policies are applied to, or that gives them parameters.
#[derive(Clone, Copy)]
pub struct PolicySubject<'a> {
    pub object: Object<'a>,
    pub hidden: HiddenValues,
    /// Whether a step has copied a value from a Secret into it.
    pub has_secret_copies: bool,
    /// Whether validation refuses it. An expression that then fails only repeats that error.
    pub is_invalid: bool,
}

impl PolicySubject<'_> {
    pub(super) fn holds_secrets(&self) -> bool {
        self.has_secret_copies || secrets::holds_values(self.object)
    }
}

pub struct Request<'a> {
    pub subject: PolicySubject<'a>,
    pub identity: &'a Identity,
    /// The kind's name in URLs, such as `deployments`.
    pub resource: String,
    /// Whether the kind is custom and its CRD is not known, nor therefore its defaults.
    pub lacks_crd: bool,
    /// `None` for a cluster-scoped resource.
    pub namespace: Option<&'a str>,
}

impl<'a> Request<'a> {
    pub fn new(subject: PolicySubject<'a>, catalog: &Catalog) -> Self {
        let identity = subject.object.identity;
        let is_namespaced = scope_of(identity, catalog) == Some(Scope::Namespaced);
        Self {
            subject,
            identity,
            resource: catalog.plural(identity),
            lacks_crd: !is_built_in(identity) && catalog.crd(identity).is_none(),
            namespace: is_namespaced.then(|| namespace_of(identity)),
        }
    }

    /// Whether an item of a rule's `resources` names this kind. Without a CRD, [`Self::resource`] is
    /// a guess, so the other common plurals count too.
    pub fn has_resource_name(&self, name: &str) -> bool {
        let is_kind = |name: &str| name.eq_ignore_ascii_case(self.identity.kind());
        name == self.resource
            || name == "*"
            || (self.lacks_crd && (is_kind(name) || name.strip_suffix('s').is_some_and(is_kind)))
    }

    /// The value of the variable `request`, for a policy that matched the resource in `version`.
    pub fn variable(&'a self, version: &'a str, arena: &'a Arena) -> CelValue<'a> {
        let identity = self.identity;
        let with_version = |version, key, name| {
            let group = Str(identity.group());
            Fields::map(
                arena,
                &[
                    ("group", group),
                    ("version", Str(version)),
                    (key, Str(name)),
                ],
            )
        };
        let mut fields = Fields::new(arena);
        for (version, kind, resource) in [
            (version, "kind", "resource"),
            (identity.version(), "requestKind", "requestResource"),
        ] {
            fields.push(kind, with_version(version, "kind", identity.kind()));
            fields.push(resource, with_version(version, "resource", &self.resource));
        }
        fields.push("operation", Str("CREATE"));
        fields.push("dryRun", Bool(false));
        fields.push("userInfo", Unknown("the user"));
        fields.push("options", Unknown("the options of the request"));
        match identity.name() {
            "" => fields.push("name", Unknown("the generated name")),
            name => fields.push("name", Str(name)),
        }
        let of_namespace = identity.is_namespace().then(|| identity.name());
        if let Some(namespace) = self.namespace.or(of_namespace) {
            fields.push("namespace", Str(namespace));
        }
        fields.finish()
    }
}
