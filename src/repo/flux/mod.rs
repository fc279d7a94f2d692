//! Turns Flux's Kustomizations and HelmReleases into recipes.
//!
//! `kustomization` and `helm_release` read the two kinds. `sources` finds the files that they name,
//! and `artifacts` puts together those of an ArtifactGenerator.

mod artifacts;
pub mod helm_release;
pub mod kustomization;
mod sources;
