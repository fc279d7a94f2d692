//! Tells the `namespace` step whether each resource is namespaced or cluster-scoped.
//!
//! A kind that is listed in the step's `clusterScoped` is cluster-scoped. For any other kind the
//! catalog decides, from CRDs and the built-in tables.

use std::cell::Cell;

use krm_kube::{Catalog, Identity, Scope};

use crate::config::names::KindName;
use crate::stream::{ResourceId, Stream};

/// Looks up the scope of resources.
pub struct Scopes<'a> {
    stream: &'a Stream,
    cluster_scoped: &'a [KindName],
    catalog: &'a Catalog,
    /// The answers for the last few kinds, as a stream has few kinds and many resources.
    recent: [Cell<Option<(&'a Identity, Scope)>>; 16],
}

impl<'a> Scopes<'a> {
    pub fn new(stream: &'a Stream, cluster_scoped: &'a [KindName], catalog: &'a Catalog) -> Self {
        Self {
            stream,
            cluster_scoped,
            catalog,
            recent: Default::default(),
        }
    }

    pub fn of(&self, id: ResourceId) -> Scope {
        let identity = self.stream[id].identity();
        let slot = &self.recent[identity.kind().len() % self.recent.len()];
        if let Some((other, scope)) = slot.get()
            && other.is(identity.kind(), identity.group())
        {
            return scope;
        }
        let scope = if self
            .cluster_scoped
            .iter()
            .any(|kind| kind.matches(identity))
        {
            Scope::Cluster
        } else {
            self.catalog.scope(identity)
        };
        slot.set(Some((identity, scope)));
        scope
    }
}
