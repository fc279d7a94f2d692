//! Builds a plan as a root. Each artifact is a unit, and nothing is written.

use std::sync::Arc;

use super::deployment::{Deployment, Unit};
use super::follow::follow;
use super::survey::FoundPath;
use super::unit::{UnitBuild, UnitBuilder};
use crate::diagnostic::Sink;
use crate::overlay::ConfigFile;
use crate::plan::{self, InMemoryOptions};

pub fn build(found: &FoundPath, builder: &UnitBuilder<'_>, sink: &Sink) -> Deployment {
    let (tree, options) = (&builder.repository.tree, builder.repository.options);
    let mut own_sink = sink.fork();
    let mut files = Vec::new();
    let in_memory = InMemoryOptions {
        registry: options.registry,
        exec: options.exec,
        kube_version: options.validation.kube_version,
        interrupt: options.interrupt,
    };
    let artifacts = ConfigFile::load(&found.path, std::slice::from_ref(&tree.top), &mut own_sink)
        .and_then(|file| {
            plan::build_in_memory(
                file.with_fetcher(options.fetcher.clone()),
                in_memory,
                &mut files,
                &mut own_sink,
            )
        });
    let mut units = vec![Unit {
        inputs: files,
        has_failed: artifacts.is_err(),
        ..Unit::default()
    }];
    match artifacts {
        // Artifacts may be for different clusters, so each has a space of names of its own.
        Ok(artifacts) => units.extend(artifacts.into_iter().map(|(name, resources)| Unit {
            cluster: name,
            build: Arc::new(UnitBuild::of_resources(resources, Vec::new())),
            may_have_placeholders: true,
            ..Unit::default()
        })),
        Err(error) => own_sink.report_error(error),
    }
    let mut deployment = Deployment {
        name: found.name.clone(),
        path: found.shown(),
        is_loose: false,
        units,
        messages: own_sink.into_pending(),
    };
    follow(&mut deployment, builder, sink);
    deployment
}
