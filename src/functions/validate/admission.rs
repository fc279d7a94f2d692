//! The `podSecurity` and `policies` checks of the `validate` step and command: would a cluster's
//! admission control accept the resources?
//!
//! The rules are in [`krm_kube::admission`]. This module gathers the Namespaces, policies and
//! parameters from the stream and from the user's policy files, runs the checks in parallel, and
//! tells the user what could not be checked.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use krm_kube::Catalog;
use krm_kube::admission::{
    Binding, HiddenValues, Namespaces, PLACEHOLDER, PodSecurity, PodSecurityLevel, Policy,
    PolicyChecker, PolicySubject, has_placeholder,
};
use krm_kube::cel::Arena;
use krm_kube::validation::{ValidationError, Validator};
use krm_yaml::Path;
use krm_yaml::parallel::Workers;

use super::schema::is_excused;
use crate::diagnostic::{Diagnostic, Severity, Sink, counted};
use crate::stream::{Resource, Stream};

/// Resources, with the policies and bindings among them compiled.
#[derive(Default)]
pub struct PolicySet {
    /// They may also hold Namespaces, parameters and the CRDs of those.
    resources: Vec<Resource>,
    policies: Vec<Policy>,
    bindings: Vec<Binding>,
    /// The policies that cannot be applied, because they or their binding hold a placeholder.
    unfinished: Vec<String>,
}

impl PolicySet {
    /// Reads the resources that `--policies` or `policies` names. Returns the errors for which an
    /// API server would refuse a policy or a binding; such a one is left out.
    pub fn of_files(resources: Vec<Resource>, catalog: &Catalog) -> (Self, Vec<Diagnostic>) {
        let mut set = Self::default();
        let errors = set.compile(resources.iter(), catalog);
        set.resources = resources;
        (set, errors)
    }

    pub fn has_nothing_to_apply(&self) -> bool {
        let matters = |resource: &Resource| {
            is_policy_or_binding(resource) || resource.identity().is_namespace()
        };
        !self.resources.iter().any(matters)
    }

    fn compile<'a>(
        &mut self,
        resources: impl Iterator<Item = &'a Resource>,
        catalog: &Catalog,
    ) -> Vec<Diagnostic> {
        let validator = Validator::new(catalog);
        let mut diagnostics = Vec::new();
        for resource in resources.filter(|resource| is_policy_or_binding(resource)) {
            if has_placeholders(resource) {
                let of_binding = resource.root().get("spec").get("policyName").text();
                let name = of_binding.unwrap_or(resource.identity().name());
                self.unfinished.push(name.to_owned());
                continue;
            }
            let mut errors = validator.errors(resource.object());
            errors.retain(ValidationError::is_certain);
            if !errors.is_empty() {
                let describe = |error| resource.validation_diagnostic(Severity::Error, error);
                diagnostics.extend(errors.iter().map(describe));
            } else if Binding::is_kind_of(resource.identity()) {
                self.bindings.push(Binding::read(resource.root()));
            } else {
                match Policy::compile(resource.root()) {
                    Ok(policy) => self.policies.push(policy),
                    Err(why) => diagnostics.push(resource.warning(
                        &Path::of(&["spec"]),
                        format!("the policy is not applied, because {why}"),
                    )),
                }
            }
        }
        diagnostics
    }
}

fn is_policy_or_binding(resource: &Resource) -> bool {
    Policy::is_kind_of(resource.identity()) || Binding::is_kind_of(resource.identity())
}

fn has_placeholders(resource: &Resource) -> bool {
    let mut is_found = false;
    if resource.marks().may_have_placeholders {
        let spec = resource.root().get("spec");
        spec.walk_scalars(|_, value| is_found |= has_placeholder(value.raw_text()));
    }
    is_found
}

/// What the admission checks see besides the resources that they check.
pub struct AdmissionCheck<'a> {
    pub stream: &'a Stream,
    pub files: &'a PolicySet,
    pub catalog: &'a Catalog,
}

impl AdmissionCheck<'_> {
    /// The resources that the cluster will have. One in the stream replaces one in the files.
    fn known(&self) -> impl Iterator<Item = &Resource> {
        let manifests = self.stream.manifests().map(|(_, resource)| resource);
        let manifests = manifests.filter(|resource| !resource.marks().may_be_patch);
        self.files.resources.iter().chain(manifests)
    }

    /// The violations of Pod Security. Without a `level`, each Namespace's labels give it.
    pub fn pod_security(
        &self,
        resources: &[&Resource],
        level: Option<PodSecurityLevel>,
    ) -> Vec<Diagnostic> {
        let pod_security = PodSecurity {
            level,
            namespaces: &Namespaces::among(self.known().map(Resource::object)),
            kube_version: self.catalog.kube_version,
        };
        if !pod_security.has_any_level() {
            return Vec::new();
        }
        let found = Workers::for_resources(resources.len()).map(resources, |resource| {
            let mut errors = pod_security.errors(resource.object());
            errors.retain(|error| !is_excused(error, resource));
            diagnostics(resource, &errors)
        });
        found.into_iter().flatten().collect()
    }

    /// What the policies of the files and of the stream say. `earlier` holds the errors that
    /// validation has found, which are not repeated.
    pub fn policies(
        &self,
        resources: &[&Resource],
        earlier: &[Diagnostic],
        sink: &mut Sink,
    ) -> Vec<Diagnostic> {
        let mut own = PolicySet::default();
        let in_stream = self.known().skip(self.files.resources.len());
        let mut found = own.compile(in_stream, self.catalog);
        let invalid: HashSet<_> = earlier.iter().filter_map(name_of_subject).collect();
        found.retain(|error| name_of_subject(error).is_none_or(|name| !invalid.contains(&name)));
        found.extend(self.unbound_policies());
        let mut passed_over: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
        for name in &own.unfinished {
            passed_over.insert(name, [format!("it needs {PLACEHOLDER}")].into());
        }
        if own.policies.is_empty() && self.files.policies.is_empty() {
            sink.report_all(note_about(passed_over));
            return found;
        }

        let crds = self.known().filter(|resource| resource.identity().is_crd());
        let crds = self.catalog.crds().chain(crds.map(Resource::root));
        let catalog = Catalog::new(crds, self.catalog.kube_version);
        let arena = Arena::new();
        let checker = PolicyChecker::new(
            self.files.policies.iter().chain(&own.policies),
            self.files.bindings.iter().chain(&own.bindings),
            &Vec::from_iter(self.known().map(subject)),
            &catalog,
            &arena,
        );
        let outcomes = Workers::for_slow_items(resources.len()).map(resources, |resource| {
            let identity = resource.identity();
            let name = [identity.kind(), identity.namespace(), identity.name()];
            let subject = PolicySubject {
                is_invalid: invalid.contains(&name),
                ..subject(resource)
            };
            if resource.marks().may_be_patch {
                return Default::default();
            }
            let outcome = checker.check(subject);
            (diagnostics(resource, &outcome.errors), outcome.passed_over)
        });
        for (diagnostics, unchecked) in outcomes {
            found.extend(diagnostics);
            for (policy, why) in unchecked {
                passed_over.entry(policy).or_default().insert(why);
            }
        }
        sink.report_all(note_about(passed_over));
        found
    }

    /// The user has asked for the policies in the files, and would not expect one to do nothing.
    fn unbound_policies(&self) -> Vec<Diagnostic> {
        fn policy_of(binding: &Resource) -> &str {
            binding.root().get("spec").get("policyName").raw_text()
        }
        let (mut defined, mut bound) = (HashSet::new(), HashSet::new());
        for resource in self.known().filter(|_| !self.files.resources.is_empty()) {
            if Policy::is_kind_of(resource.identity()) {
                defined.insert(resource.identity().name());
            } else if Binding::is_kind_of(resource.identity()) {
                bound.insert(policy_of(resource));
            }
        }
        let mut warnings = Vec::new();
        for resource in &self.files.resources {
            let identity = resource.identity();
            if Policy::is_kind_of(identity) && !bound.contains(identity.name()) {
                let why =
                    "the policy is not applied, as no ValidatingAdmissionPolicyBinding names it";
                warnings.push(resource.warning(&[], why));
            } else if Binding::is_kind_of(identity) && !defined.contains(policy_of(resource)) {
                let why = "there is no policy of this name, so the binding has no effect; correct \
                    the name, or add the policy";
                warnings.push(resource.warning(&Path::of(&["spec", "policyName"]), why));
            }
        }
        warnings
    }
}

/// Reports the warnings among `found`, and returns the errors.
pub fn report_warnings(mut found: Vec<Diagnostic>, sink: &mut Sink) -> Vec<Diagnostic> {
    sink.report_all(found.extract_if(.., |found| found.severity() != Severity::Error));
    found
}

fn subject(resource: &Resource) -> PolicySubject<'_> {
    let marks = resource.marks();
    PolicySubject {
        object: resource.object(),
        hidden: HiddenValues {
            has_placeholders: marks.may_have_placeholders,
            is_encrypted: marks.may_be_encrypted && resource.root().get("sops").is_map(),
        },
        has_secret_copies: !marks.secret_copies.is_empty(),
        is_invalid: false,
    }
}

fn name_of_subject(diagnostic: &Diagnostic) -> Option<[&str; 3]> {
    let resource = diagnostic.resource.as_ref()?;
    Some([&resource.kind, &resource.namespace, &resource.name])
}

fn diagnostics(resource: &Resource, errors: &[ValidationError]) -> Vec<Diagnostic> {
    let describe = |error: &ValidationError| {
        let severity = if error.is_certain() {
            Severity::Error
        } else {
            Severity::Warning
        };
        resource.validation_diagnostic(severity, error)
    };
    let mut diagnostics = Vec::from_iter(errors.iter().map(describe));
    diagnostics.sort_by_cached_key(Diagnostic::line);
    diagnostics
}

/// One line about all the policies that could not be checked in full, each with its reasons.
fn note_about(passed_over: BTreeMap<&str, BTreeSet<String>>) -> Option<Diagnostic> {
    let describe =
        |(policy, reasons)| format!("`{policy}` ({})", Vec::from_iter(reasons).join("; "));
    let policies: Vec<_> = passed_over.into_iter().map(describe).collect();
    let message = format!(
        "passed over expressions of {}: {}",
        counted(policies.len(), "policy"),
        policies.join(", ")
    );
    (!policies.is_empty()).then(|| Diagnostic::new(Severity::Info, message))
}
