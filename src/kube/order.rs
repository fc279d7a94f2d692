//! The order in which Helm 3.11 installs kinds.

/// A key to sort by. Unknown kinds come last, by name.
pub fn install_rank(kind: &str) -> (usize, &str) {
    let mut known = super::table::rows(include_str!("tables/install-order.txt")).flatten();
    (known.position(|each| each == kind).unwrap_or(usize::MAX), kind)
}
