//! Recognises the resources that deploy others, and passes each to the module for its kind.

use krm_yaml::Value;

use super::argo::{application, application_set};
use super::cluster::{Cluster, ObjectName};
use super::flux::{helm_release, kustomization};
use super::recipe::{Obstacle, Planned};
use super::repository::Repository;
use crate::diagnostic::{Frame, Sink};
use crate::stream::Resource;

/// Text that is in the file of every deployer.
pub const API_GROUP_ENDINGS: [&str; 2] = ["toolkit.fluxcd.io", "argoproj.io"];

#[derive(Clone, Copy, PartialEq)]
pub enum DeployerKind {
    FluxKustomization,
    HelmRelease,
    Application,
    ApplicationSet,
}

#[derive(Clone)]
pub struct Deployer {
    pub kind: DeployerKind,
    pub resource: Resource,
}

impl Deployer {
    pub fn of(resource: &Resource) -> Option<Self> {
        let identity = resource.identity();
        let kind = match (identity.group(), identity.kind()) {
            ("kustomize.toolkit.fluxcd.io", "Kustomization") => DeployerKind::FluxKustomization,
            ("helm.toolkit.fluxcd.io", "HelmRelease") => DeployerKind::HelmRelease,
            ("argoproj.io", "Application") => DeployerKind::Application,
            ("argoproj.io", "ApplicationSet") => DeployerKind::ApplicationSet,
            _ => return None,
        };
        Some(Self {
            kind,
            resource: resource.clone(),
        })
    }

    pub fn spec(&self) -> Value<'_> {
        self.resource.root().get("spec")
    }

    /// Such as `Kustomization flux-system/apps`.
    pub fn name(&self) -> String {
        let identity = self.resource.identity();
        match identity.namespace() {
            "" => format!("{} {}", identity.kind(), identity.name()),
            namespace => format!("{} {namespace}/{}", identity.kind(), identity.name()),
        }
    }

    pub fn frame(&self) -> Frame {
        let positions = [self.resource.root().position(), self.spec().position()];
        Frame {
            name: self.name(),
            position: positions.into_iter().flatten().next(),
        }
    }

    /// The other cluster that it deploys to, if any.
    pub fn destination(&self) -> &str {
        let kube_config = self.spec().get("kubeConfig");
        match self.kind {
            DeployerKind::Application => application::destination_of(&self.resource),
            _ => kube_config
                .entries()
                .next()
                .map_or("", |(_, reference)| reference.get("name").raw_text()),
        }
    }

    /// The resources that it would better wait for.
    pub fn references(&self) -> Vec<ObjectName> {
        match self.kind {
            DeployerKind::FluxKustomization => kustomization::references(&self.resource),
            _ => Vec::new(),
        }
    }

    pub fn plan(
        &self,
        cluster: &Cluster,
        repository: &Repository<'_>,
        sink: &Sink,
    ) -> Result<Planned, Obstacle> {
        let resource = &self.resource;
        match self.kind {
            DeployerKind::FluxKustomization => {
                kustomization::plan(resource, cluster, repository, sink)
            }
            DeployerKind::HelmRelease => helm_release::plan(resource, cluster, repository, sink),
            DeployerKind::Application => application::plan(resource, repository),
            DeployerKind::ApplicationSet => application_set::plan(resource, repository),
        }
    }
}
