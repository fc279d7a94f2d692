//! [`PolicyChecker`] applies policies to resources, and words what they say.

use std::cell::OnceCell;

use foldhash::HashMap;
use indexmap::IndexMap;
use krm_yaml::Path;

use super::binding_index::BindingIndex;
use super::evaluation::{Objection, PolicyEvaluation, RequestVariables};
use super::matching::{KnownLabel, LabelOwner, NamespaceLabels, RequiredLabel, SelectorMatch};
use super::parameters::{BindingParameters, ParameterError};
use super::policy::{self, Binding, BindingAction, Policy};
use super::request::{PolicySubject, Request};
use crate::Catalog;
use crate::admission::namespaces::{NAME_LABEL, Namespaces};
use crate::admission::stored::{Fields, PLACEHOLDER, stored_form};
use crate::cel::Arena;
use crate::cel::CelValue::{self, Null, Str, Unknown};
use crate::message::Message;
use crate::validation::{Cause, ValidationError};

const MISSING_NAMESPACE: &str = "a Namespace that is not in the input";

pub struct PolicyChecker<'a> {
    bound: Vec<BoundPolicy<'a>>,
    /// Gives indexes into `bound`.
    index: BindingIndex<'a>,
    namespaces: Namespaces<'a>,
    /// The value of `namespaceObject` for each of `namespaces`.
    namespace_objects: HashMap<&'a str, CelValue<'a>>,
    catalog: &'a Catalog,
}

/// A policy with one of its bindings.
struct BoundPolicy<'a> {
    policy: &'a Policy,
    binding: &'a Binding,
    parameters: BindingParameters<'a>,
}

impl<'a> BoundPolicy<'a> {
    fn required_labels(&self) -> Vec<RequiredLabel<'a>> {
        let of_policy = self.policy.constraints.required_labels();
        of_policy
            .chain(self.binding.resources.required_labels())
            .collect()
    }

    /// Whether the selectors of the policy and of the binding match.
    fn matches(
        &self,
        labels: CelValue<'_>,
        namespace: Option<&NamespaceLabels<'_>>,
    ) -> SelectorMatch {
        let both = [&self.policy.constraints, &self.binding.resources];
        let [first, second] = both.map(|own| {
            own.matches_namespace(namespace)
                .min(own.matches_labels(labels))
        });
        first.min(second)
    }
}

/// What the policies say about one resource.
#[derive(Default)]
pub struct PolicyOutcome<'a> {
    /// A denial is certain, and a warning is `Cause::Uncertain`.
    pub errors: Vec<ValidationError>,
    /// The policies that could not be checked in full, each by its name and with the reason.
    pub passed_over: Vec<(&'a str, String)>,
}

impl<'a> PolicyChecker<'a> {
    /// `known` are the resources in which to look for Namespaces and parameters. Of two policies,
    /// bindings or resources with the same name, the later one wins.
    pub fn new(
        policies: impl IntoIterator<Item = &'a Policy>,
        bindings: impl IntoIterator<Item = &'a Binding>,
        known: &[PolicySubject<'a>],
        catalog: &'a Catalog,
        arena: &'a Arena,
    ) -> Self {
        let policies = IndexMap::<_, _>::from_iter(policies.into_iter().map(|it| (&it.name, it)));
        let bindings = IndexMap::<_, _>::from_iter(bindings.into_iter().map(|it| (&it.name, it)));
        // Each resource is listed under its name, and also under an empty one.
        let mut by_name: HashMap<_, Vec<_>> = HashMap::default();
        for subject in known {
            let identity = subject.object.identity;
            for name in ["", identity.name()] {
                let key = (identity.kind(), identity.group(), name);
                by_name.entry(key).or_default().push(*subject);
            }
        }
        let mut by_policy: IndexMap<_, Vec<_>> = IndexMap::new();
        for binding in bindings.into_values() {
            let Some(&policy) = policies.get(&binding.policy_name) else {
                continue;
            };
            let reference = policy.param_kind.as_ref().zip(binding.param_ref.as_ref());
            let candidates = reference
                .and_then(|(kind, chosen)| by_name.get(&(kind.kind(), kind.group(), &chosen.name)));
            let candidates = candidates.map_or(&[][..], Vec::as_slice);
            by_policy
                .entry(&policy.name)
                .or_default()
                .push(BoundPolicy {
                    policy,
                    binding,
                    parameters: BindingParameters::find(
                        policy, binding, candidates, catalog, arena,
                    ),
                });
        }
        let bound = Vec::from_iter(by_policy.into_values().flatten());
        let namespaces = Namespaces::among(known.iter().map(|subject| subject.object));
        let stored = |subject: &PolicySubject<'a>| {
            let value = stored_form(subject.object, subject.hidden, catalog, arena);
            (subject.object.identity.name(), value)
        };
        let of_namespaces = by_name.get(&("Namespace", "", "")).into_iter().flatten();
        Self {
            index: BindingIndex::new(&Vec::from_iter(
                bound.iter().map(BoundPolicy::required_labels),
            )),
            bound,
            namespace_objects: of_namespaces.map(stored).collect(),
            namespaces,
            catalog,
        }
    }

    pub fn check(&self, subject: PolicySubject<'_>) -> PolicyOutcome<'a> {
        let mut outcome = PolicyOutcome::default();
        if policy::is_exempt(subject.object.identity) {
            return outcome;
        }
        let request = &Request::new(subject, self.catalog);
        let (arena, mut scratch) = (&Arena::new(), Arena::new());
        // Most resources match no policy, and need not be converted.
        let own_variables = OnceCell::new();
        let own = || *own_variables.get_or_init(|| self.variables(request, arena));
        let labels = || own().object.field("metadata").field("labels");
        let namespace = NamespaceLabels::of(request, &self.namespaces);
        let candidates = self
            .index
            .candidates(|owner, key| match (owner, &namespace) {
                (LabelOwner::Namespace, Some(namespace)) => namespace.known(key),
                (LabelOwner::Namespace, None) => KnownLabel::Unknown,
                (LabelOwner::Object, _) => match labels().field(key) {
                    Unknown(_) => KnownLabel::Unknown,
                    value => value.text().map_or(KnownLabel::Absent, KnownLabel::Is),
                },
            });
        for bound in candidates.into_iter().map(|number| &self.bound[number]) {
            let BoundPolicy {
                policy,
                binding,
                parameters,
            } = bound;
            let Some(version) = policy.constraints.matched_version(request, self.catalog) else {
                continue;
            };
            let selector_match = bound.matches(labels(), namespace.as_ref());
            if selector_match == SelectorMatch::No
                || binding
                    .resources
                    .matched_version(request, self.catalog)
                    .is_none()
            {
                continue;
            }
            let mut report = BindingReport {
                policy,
                action: binding.action,
                selector_match,
                request,
                outcome: &mut outcome,
            };
            let parameters = parameters.for_request(request).unwrap_or_else(|missing| {
                report.add_missing_parameter(binding, &missing);
                &[]
            });
            for &parameter in parameters {
                let evaluation = PolicyEvaluation {
                    policy,
                    request,
                    variables: self.in_version(own(), version, request, arena),
                    parameter,
                };
                scratch.reset();
                for objection in evaluation.objections(&scratch) {
                    report.add(objection);
                }
            }
        }
        outcome
    }

    fn variables<'v>(&'v self, request: &'v Request<'v>, arena: &'v Arena) -> RequestVariables<'v> {
        let subject = request.subject;
        RequestVariables {
            object: stored_form(subject.object, subject.hidden, self.catalog, arena),
            request: request.variable(request.identity.version(), arena),
            namespace: request
                .namespace
                .map_or(Null, |name| self.namespace_object(name, arena)),
        }
    }

    fn namespace_object<'v>(&'v self, name: &'v str, arena: &'v Arena) -> CelValue<'v> {
        if let Some(&object) = self.namespace_objects.get(name) {
            return object;
        }
        let mut metadata = Fields::new(arena);
        metadata.set("name", Str(name));
        if self.namespaces.knows(name) {
            metadata.set("labels", Fields::map(arena, &[(NAME_LABEL, Str(name))]));
        } else {
            for key in ["labels", "annotations"] {
                metadata.set(key, Unknown(MISSING_NAMESPACE));
            }
        }
        let status = Fields::map(arena, &[("phase", Str("Active"))]);
        Fields::map(
            arena,
            &[("metadata", metadata.finish()), ("status", status)],
        )
    }

    /// The variables for a policy that wants to see the resource in another version of its API. We
    /// can convert only a custom resource whose versions differ in nothing but their name.
    fn in_version<'v>(
        &self,
        own: RequestVariables<'v>,
        version: &'v str,
        request: &'v Request<'v>,
        arena: &'v Arena,
    ) -> RequestVariables<'v> {
        if version == request.identity.version() {
            return own;
        }
        let object = match self.catalog.crd_spec(request.identity) {
            Some(spec) if spec.get("conversion").get("strategy").raw_text() != "Webhook" => {
                let api_version = format!("{}/{version}", request.identity.group());
                let mut fields = Fields::of(arena, own.object);
                fields.set("apiVersion", Str(arena.alloc_str(&api_version)));
                fields.finish()
            }
            _ => Unknown("a resource in another API version"),
        };
        RequestVariables {
            object,
            request: request.variable(version, arena),
            ..own
        }
    }
}

/// Adds what one binding of a policy says about a resource to the outcome.
struct BindingReport<'r, 'a> {
    policy: &'a Policy,
    action: BindingAction,
    selector_match: SelectorMatch,
    request: &'r Request<'r>,
    outcome: &'r mut PolicyOutcome<'a>,
}

impl BindingReport<'_, '_> {
    fn add(&mut self, objection: Objection) {
        let ignores_failures = self.policy.ignores_failures || self.request.subject.is_invalid;
        match objection {
            Objection::Failure(..) | Objection::AuditFailure(_) if ignores_failures => {}
            Objection::Violation(field, why) | Objection::Failure(field, why) => {
                self.add_error(self.action, field, why);
            }
            Objection::AuditFailure(why) => {
                self.add_error(BindingAction::Deny, Path::default(), why);
            }
            Objection::PassedOver(_) if self.action == BindingAction::Audit => {}
            Objection::PassedOver(why) => self.outcome.passed_over.push((&self.policy.name, why)),
        }
    }

    /// The API server then denies, whatever the binding's action.
    fn add_missing_parameter(&mut self, binding: &Binding, error: &ParameterError) {
        match error {
            ParameterError::Undecided => self.pass_over(PLACEHOLDER),
            ParameterError::Denied(_) if self.policy.ignores_failures => {}
            ParameterError::Denied(why) => {
                let why = format!("its binding `{}` {why}", binding.name);
                self.add_error(BindingAction::Deny, Path::default(), why.into());
            }
        }
    }

    fn pass_over(&mut self, needed: &str) {
        let why = format!("it needs {needed}");
        self.outcome.passed_over.push((&self.policy.name, why));
    }

    fn add_error(&mut self, action: BindingAction, field: Path, why: Message) {
        let namespace = self.request.namespace.unwrap_or_default();
        let (cause, verdict) = match (action, self.selector_match) {
            (BindingAction::Audit, _) | (_, SelectorMatch::No) => return,
            (_, SelectorMatch::Undecided) => return self.pass_over(PLACEHOLDER),
            (_, SelectorMatch::IfLabelled) => return self.pass_over(MISSING_NAMESPACE),
            (BindingAction::Warn, _) => (Cause::Uncertain, "warns".to_owned()),
            (_, SelectorMatch::Yes) => (Cause::Subtree, "denies it".to_owned()),
            (_, SelectorMatch::UnlessLabelled) => (
                Cause::Uncertain,
                format!(
                    "denies it, unless the Namespace `{namespace}`, which is not in the input, has labels that exempt it"
                ),
            ),
        };
        let start = format!("the policy `{}` {verdict}: ", self.policy.name);
        let message = Message::from(start).then(why);
        // Several bindings or parameters may give the same message.
        let mut earlier = self.outcome.errors.iter();
        if !earlier.any(|error| error.message.unmasked() == message.unmasked()) {
            self.outcome.errors.push(ValidationError {
                field,
                cause,
                message,
            });
        }
    }
}
