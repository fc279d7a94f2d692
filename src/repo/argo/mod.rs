//! Turns Argo CD's Applications and ApplicationSets into recipes.
//!
//! `application` reads an Application, with `kustomize` and `helm` for those two types of source.
//! `application_set` makes Applications from the parameters that `generators` gives, by filling in
//! `templates`.

pub mod application;
pub mod application_set;
mod generators;
mod helm;
mod kustomize;
mod sources;
mod templates;
