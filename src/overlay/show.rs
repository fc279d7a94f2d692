//! The `show` command for an overlay: checks it, and prints it with its parameters put in.
//!
//! The result is itself an overlay that does the same. Expressions that name `object` or `resource`
//! stay, because they have no value until a resource is known.

use krm_yaml::{Node, Path, Value};

use super::compile_overlay::MissingParams;
use super::config_file::ConfigFile;
use super::registry::Registry;
use crate::config::Setting;
use crate::diagnostic::{Result, Sink};
use crate::sources::ExecPermission;

pub fn show(
    file: ConfigFile,
    registry: &Registry,
    settings: &[Setting],
    sink: &mut Sink,
) -> Result<Node> {
    let mut root = file.root.clone();
    let (module, _, params) = file.read_overlay(settings, MissingParams::Fail)?;
    // Nothing runs, so `show` does not need --allow-exec.
    let exec = ExecPermission::Granted;
    let compiled = file.compile_overlay(registry, settings, MissingParams::Fail, exec, sink)?;

    let mut steps = Vec::new();
    for step in &module.steps {
        steps.push(params.substitute_step(step.value())?.to_config());
    }
    let steps = Node::seq(steps);
    let keeps_params = compiled.inputs.has_templates() || mentions_params(steps.value());
    if let Some(spec) = root.at_mut(&Path::of(&["spec"])) {
        spec.insert("steps", steps);
        if !keeps_params {
            spec.remove_key("params");
        }
        for (name, value) in params.to_map().value().entries() {
            if let Some(declaration) = spec.at_mut(&Path::of(&["params"]).join(name.to_owned())) {
                declaration.insert("default", value.to_node());
            }
        }
    }
    Ok(root)
}

/// Whether steps may still read parameters after substitution: in a `cel`, a `where` or a computed
/// value.
pub fn mentions_params(steps: Value<'_>) -> bool {
    let mut is_mentioned = false;
    steps.walk(|trail, value| {
        is_mentioned |= value.raw_text().contains("params") || trail.key(0).contains("params");
        !is_mentioned
    });
    is_mentioned
}
