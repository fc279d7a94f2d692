//! Ranks kinds in the order in which Helm installs them: Namespaces first, workloads later.
//!
//! The `sort` step and the `slice` command sort by these ranks. The list of kinds is in
//! `tables/install-order.txt`. `--apply` uses the coarser [`crate::apply_order`] instead.

use super::identity::Identity;
use super::kinds::is_built_in;
use super::table;

/// A sort key. Lower ranks are installed first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum InstallRank {
    /// Comes first, because any pod may need a PriorityClass and it depends on nothing.
    PriorityClass,
    /// The position of the kind in Helm's list.
    Listed(usize),
    /// Any other kind. These come last, in alphabetical order.
    Other(String),
}

/// The rank of a kind in Helm 3.11, which ignores the API group. kubectl-slice uses this order.
pub fn helm_rank(kind: &str) -> InstallRank {
    let mut listed = table::rows(include_str!("tables/install-order.txt")).flatten();
    listed
        .position(|listed| listed == kind)
        .map_or_else(|| InstallRank::Other(kind.to_owned()), InstallRank::Listed)
}

/// Helm's order, corrected where it would fail to apply: PriorityClasses come first, and a custom
/// resource never comes before the CRDs.
pub fn install_rank(identity: &Identity) -> InstallRank {
    if identity.is("PriorityClass", "scheduling.k8s.io") {
        return InstallRank::PriorityClass;
    }
    let rank = helm_rank(identity.kind());
    // A custom kind may share its name with a built-in one, as Calico's NetworkPolicy does. The
    // group of a custom kind always has a dot.
    let is_custom = identity.group().contains('.') && !is_built_in(identity);
    if is_custom && rank < helm_rank("CustomResourceDefinition") {
        InstallRank::Other(identity.kind().to_owned())
    } else {
        rank
    }
}
