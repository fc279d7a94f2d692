//! Validates what each root deploys, one cluster at a time.
//!
//! A finding about a value that a patch wrote is moved to that patch's line.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use krm_kube::admission::PodSecurityLevel;
use krm_kube::{Catalog, KubeVersion};
use krm_yaml::{Node, Path};
use rayon::prelude::*;

use super::deployment::{Deployed, Deployment};
use super::schema_catalog::SchemaCatalog;
use crate::diagnostic::{Diagnostic, Severity, Sink};
use crate::functions::{PolicySet, ValidateInput};
use crate::overlay::{self, Compiled, Program};
use crate::process::Interrupt;
use crate::stream::Resource;

/// The settings of the `validate` command.
pub struct ValidationRun<'a> {
    /// From `--schemas`.
    pub crds: &'a [Node],
    pub catalog: &'a SchemaCatalog,
    pub kube_version: Option<KubeVersion>,
    pub checks_references: bool,
    pub pod_security: Option<PodSecurityLevel>,
    /// From `--policies`. They apply to every root, besides its own.
    pub policies: Arc<PolicySet>,
    /// Collects the kinds that have no schema, for one note about all roots.
    pub kinds_without_schema: Arc<Mutex<BTreeSet<String>>>,
    pub interrupt: Interrupt,
}

impl ValidationRun<'_> {
    /// The program that validates a stream, knowing `crds` besides those in it.
    pub fn program(&self, crds: Vec<Node>) -> Program {
        let step = ValidateInput {
            checks_references: self.checks_references,
            pod_security: self.pod_security,
            policies: self.policies.clone(),
            kinds_without_schema: self.kinds_without_schema.clone(),
        };
        let mut program = Program::of_step("validate", step).with_crds(crds);
        program.validation.kube_version = self.kube_version;
        program
    }
}

/// Adds the findings to the messages of each deployment.
pub fn validate(deployments: &mut [Deployment], run: &ValidationRun<'_>, sink: &Sink) {
    let shared_crds = crds_by_kind(deployments);
    deployments
        .par_iter_mut()
        .with_max_len(1)
        .for_each(|deployment| {
            let mut by_cluster: IndexMap<_, Vec<_>> = IndexMap::new();
            for deployed in deployment.resources() {
                by_cluster
                    .entry(&deployment.units[deployed.unit].cluster)
                    .or_default()
                    .push(deployed);
            }
            let mut findings = Vec::new();
            for resources in by_cluster.into_values() {
                findings.extend(validate_cluster(
                    &resources,
                    deployment,
                    &shared_crds,
                    run,
                    sink,
                ));
            }
            deployment.messages.extend(findings);
        });
}

/// The CRDs of all roots, by group and kind. One root often installs what another uses. They have no
/// name, so that they are not validated again in each root.
fn crds_by_kind(deployments: &[Deployment]) -> HashMap<(String, String), Node> {
    let units = deployments.iter().flat_map(|deployment| &deployment.units);
    let resources = units.flat_map(|unit| unit.build.stream.resources());
    let mut crds = HashMap::new();
    for crd in resources.filter(|resource| resource.identity().is_crd()) {
        let mut nameless = crd.standalone();
        nameless.remove(&Path::of(&["metadata", "name"]));
        crds.insert(defined_kind(crd), nameless);
    }
    crds
}

fn defined_kind(crd: &Resource) -> (String, String) {
    let spec = crd.root().get("spec");
    let [group, kind] =
        [spec.get("group"), spec.get("names").get("kind")].map(|text| text.raw_text().to_owned());
    (group, kind)
}

fn validate_cluster(
    deployed: &[Deployed<'_>],
    deployment: &Deployment,
    shared_crds: &HashMap<(String, String), Node>,
    run: &ValidationRun<'_>,
    sink: &Sink,
) -> Vec<Diagnostic> {
    let mut sink = sink.fork();
    let mut resources = Vec::with_capacity(deployed.len());
    for &Deployed { resource, unit, .. } in deployed {
        let mut resource = resource.clone().into_input();
        let marks = resource.marks_mut();
        marks.may_be_encrypted = true;
        marks.may_have_placeholders = deployment.units[unit].may_have_placeholders;
        resources.push(resource);
    }
    // Of two CRDs for one kind, the later one wins.
    let kinds: HashSet<_> = resources
        .iter()
        .map(|resource| (resource.identity().group(), resource.identity().kind()))
        .collect();
    let of_other_roots = kinds
        .into_iter()
        .filter_map(|(group, kind)| shared_crds.get(&(group.to_owned(), kind.to_owned())));
    let mut crds = run.catalog.crds_for(&resources, &mut sink);
    crds.extend(of_other_roots.chain(run.crds).cloned());
    let own_crds = resources
        .iter()
        .filter(|resource| resource.identity().is_crd())
        .map(Resource::root);
    let catalog = Catalog::new(
        crds.iter().map(Node::value).chain(own_crds),
        run.kube_version.unwrap_or_default(),
    );

    let compiled = Compiled::without_config(run.program(crds));
    if let Err(error) = compiled.run(resources, run.interrupt, &mut sink) {
        sink.report_error(error);
    }
    let mut findings = sink.into_pending();
    // That one root is empty says nothing about the others. Only that warning has no resource.
    findings.retain(|finding| finding.severity != Severity::Warning || finding.resource.is_some());
    for finding in &mut findings {
        finding.frames.clear();
    }
    blame_patches(&mut findings, deployed, deployment, &catalog);
    findings
}

/// Moves each finding about a field that a transformer wrote to the line of that transformer.
fn blame_patches(
    findings: &mut [Diagnostic],
    deployed: &[Deployed<'_>],
    deployment: &Deployment,
    catalog: &Catalog,
) {
    let subject = |finding: &Diagnostic| {
        let resource = finding.resource.as_ref()?;
        Some((
            [&resource.kind, &resource.namespace, &resource.name].map(String::clone),
            finding.field.clone(),
        ))
    };
    let faulty: HashSet<_> = findings
        .iter()
        .filter_map(subject)
        .map(|(name, _)| name)
        .collect();
    let is_faulty = |deployed: &&Deployed<'_>| {
        let identity = deployed.resource.identity();
        faulty.contains(
            &[
                identity.kind(),
                identity.namespace(),
                identity.name_or_generate_name(),
            ]
            .map(str::to_owned),
        )
    };
    let units: BTreeSet<_> = deployed
        .iter()
        .filter(|_| !faulty.is_empty())
        .filter(is_faulty)
        .map(|deployed| deployed.unit)
        .collect();
    let written = units
        .into_iter()
        .flat_map(|unit| overlay::introduced_errors(&deployment.units[unit].build.stream, catalog));
    let lines: HashMap<_, _> = written
        .filter_map(|fault| Some((subject(&fault)?, fault.position?)))
        .collect();
    for finding in findings {
        if let Some(position) = subject(finding).and_then(|subject| lines.get(&subject)) {
            finding.position = Some(position.clone());
        }
    }
}
