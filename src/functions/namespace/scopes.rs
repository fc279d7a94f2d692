//! Which resources have a namespace.

use std::cell::OnceCell;

use krm_kube::{Catalog, Scope};

use crate::config::names::KindName;
use crate::stream::{ResourceId, Stream};

/// The scope of each resource: by the step's `clusterScoped`, and else by the catalog.
pub struct Scopes<'a> {
    stream: &'a Stream,
    cluster_scoped: &'a [KindName],
    catalog: &'a Catalog,
    /// By id.
    known: Vec<OnceCell<Scope>>,
}

impl<'a> Scopes<'a> {
    pub fn new(stream: &'a Stream, cluster_scoped: &'a [KindName], catalog: &'a Catalog) -> Self {
        Self {
            stream,
            cluster_scoped,
            catalog,
            known: vec![OnceCell::new(); stream.next_id().index()],
        }
    }

    pub fn of(&self, id: ResourceId) -> Scope {
        *self.known[id.index()].get_or_init(|| {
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
