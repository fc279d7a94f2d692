//! The order in which kinds are installed.

use super::identity::Identity;
use super::kinds::is_built_in;
use super::table;

/// A key to sort by.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum InstallRank {
    /// Any pod may need it, and it needs nothing.
    PriorityClass,
    Listed(usize),
    /// These come last, by kind.
    Other(String),
}

/// The rank in Helm 3.11, which goes by the kind alone. kubectl-slice sorts by it.
pub fn helm_rank(kind: &str) -> InstallRank {
    let mut listed = table::rows(include_str!("tables/install-order.txt")).flatten();
    listed
        .position(|listed| listed == kind)
        .map_or_else(|| InstallRank::Other(kind.to_owned()), InstallRank::Listed)
}

/// Helm's order, mended where that would fail to apply.
pub fn install_rank(identity: &Identity) -> InstallRank {
    if identity.is("PriorityClass", "scheduling.k8s.io") {
        return InstallRank::PriorityClass;
    }
    let rank = helm_rank(identity.kind());
    // Such as Calico's NetworkPolicy. The group of a custom kind has a dot.
    let is_custom = identity.group().contains('.') && !is_built_in(identity);
    if is_custom && rank < helm_rank("CustomResourceDefinition") {
        InstallRank::Other(identity.kind().to_owned())
    } else {
        rank
    }
}
