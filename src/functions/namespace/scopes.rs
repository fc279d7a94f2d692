//! Tells the `namespace` step whether each resource is namespaced or cluster-scoped.
//!
//! A kind that is listed in the step's `clusterScoped` is cluster-scoped. For any other kind the
//! catalog decides, from CRDs and the built-in tables.

use std::cell::OnceCell;

use krm_kube::{Catalog, Scope};

use crate::config::names::KindName;
use crate::stream::{ResourceId, Stream};

/// Looks up the scope of resources, and caches the answers.
pub struct Scopes<'a> {
    stream: &'a Stream,
    cluster_scoped: &'a [KindName],
    catalog: &'a Catalog,
    /// The cache, indexed by `ResourceId`.
    cache: Vec<OnceCell<Scope>>,
}

impl<'a> Scopes<'a> {
    pub fn new(stream: &'a Stream, cluster_scoped: &'a [KindName], catalog: &'a Catalog) -> Self {
        Self {
            stream,
            cluster_scoped,
            catalog,
            cache: vec![OnceCell::new(); stream.next_id().index()],
        }
    }

    pub fn of(&self, id: ResourceId) -> Scope {
        *self.cache[id.index()].get_or_init(|| {
            let identity = self.stream[id].identity();
            if self
                .cluster_scoped
                .iter()
                .any(|kind| kind.matches(identity))
            {
                Scope::Cluster
            } else {
                self.catalog.scope(identity)
            }
        })
    }
}
