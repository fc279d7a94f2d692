//! The `show` command, which prints a plan with its parameters substituted and `each` expanded.
//!
//! The plan is checked as for `render`, but nothing runs. The result is itself a plan that renders
//! the same manifests, so any `${{` that is left in a value is escaped, to keep it from being
//! substituted a second time.

use krm_yaml::{Node, Path};

use super::artifact::{Involvement, ResolvedArtifact};
use super::compile::{CompiledArtifact, compile};
use super::filter::ArtifactFilter;
use super::resolve::resolve;
use crate::config::{Setting, Substituted, escape_parameters, escape_text};
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result, Severity, Sink};
use crate::overlay::{ConfigFile, Registry, mentions_params};
use crate::sources::ExecPermission;

/// Returns the expanded plan, with only the artifacts that `filter` selects.
pub fn show(
    mut file: ConfigFile,
    registry: &Registry,
    settings: &[Setting],
    filter: &ArtifactFilter,
    sink: &mut Sink,
) -> Result<Node> {
    let mut plan = resolve(&mut file, settings, filter, sink)?;
    // Nothing runs, so `show` does not need --allow-exec.
    let compiled = match compile(
        &mut plan,
        &mut file,
        registry,
        ExecPermission::Granted,
        sink,
    ) {
        Ok(compiled) => compiled.artifacts,
        Err(error) => {
            fail_unless_outside_sandbox(error, sink)?;
            Vec::new()
        }
    };
    let mut artifacts = Vec::new();
    for (index, artifact) in plan.artifacts.iter().enumerate() {
        if let Some(CompiledArtifact {
            recipe: Some(Err(error)),
            ..
        }) = compiled.get(index)
        {
            fail_unless_outside_sandbox(error.clone().within(&artifact.frame), sink)?;
        }
        if artifact.involvement == Involvement::Written {
            artifacts.push(expanded_artifact(artifact, compiled.get(index)));
        }
    }

    let mut root = file.root;
    if let Some(spec) = root.at_mut(&Path::of(&["spec"])) {
        spec.remove_key("params");
        spec.remove_key("each");
        // With only some of the artifacts listed, `owns` would prune the output of the others.
        if plan.owns.is_empty() || artifacts.len() < plan.artifacts.len() {
            spec.remove_key("owns");
        } else {
            let folders = plan
                .owns
                .iter()
                .map(|folder| Node::string(escape_text(folder)));
            spec.insert("owns", Node::seq(folders));
        }
        if let Some(hooks) = &plan.hooks {
            spec.insert("hooks", escape_parameters(hooks.value()));
        }
        spec.insert("artifacts", Node::seq(artifacts));
    }
    Ok(root)
}

/// Returns `error`, unless it is about a file outside the folders that the plan may read, which
/// becomes a warning. So a plan that needs `--root` can be shown without it, though not fully
/// checked.
fn fail_unless_outside_sandbox(error: Error, sink: &mut Sink) -> Result<()> {
    if !error.has_kind(ErrorKind::OutsideSandbox) {
        return Err(error);
    }
    sink.report_all(
        error
            .into_diagnostics()
            .into_iter()
            .map(|error| Diagnostic {
                severity: Severity::Warning,
                ..error
            }),
    );
    Ok(())
}

/// Returns the YAML to print for one artifact. `compiled` is `None` if the plan could not be
/// compiled.
fn expanded_artifact(artifact: &ResolvedArtifact, compiled: Option<&CompiledArtifact>) -> Node {
    let mut value = artifact.value.clone();
    value.remove_key("when");
    let lists = [
        ("steps", &artifact.steps),
        ("validators", &artifact.validators),
    ]
    .map(|(key, steps)| (key, Node::seq(steps.iter().map(Substituted::to_config))));
    // Templates and CEL conditions read parameters only when they are used, so pass those on in an
    // `each` with a single entry.
    let needs_params = compiled.is_none_or(|compiled| compiled.inputs.has_templates())
        || lists
            .iter()
            .any(|(_, steps)| mentions_params(steps.value()));
    if needs_params && !artifact.params.is_empty() {
        value.insert("each", Node::seq([artifact.params.to_map()]));
    }
    let mut value = escape_parameters(value.value());
    for (key, steps) in lists {
        if value.value().get(key).exists() {
            value.insert(key, steps);
        }
    }
    value
}
