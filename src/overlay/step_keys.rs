//! Reads the top-level keys of a step, before the step itself is compiled.
//!
//! A step has exactly one key that says what it does, and may have options beside it. In
//! `{select: {kind: Service}, patch: {file: a.yaml}}`, `patch` and its value are the *body*, and
//! `select` is an option.

use krm_yaml::{Node, Path, Value};

use super::computed_step::refusal;
use super::registry::{Registry, USE};
use super::spec::{FLAT_OPTION_KEYS, STEP_OPTION_KEYS};
use crate::config::{self, Substituted, unknown_key};
use crate::diagnostic::{Error, Result};
use crate::functions::key_at;
use crate::sources::{Declarer, Usage, declare_git_files};

/// The key that says what a step does, and its value.
#[derive(Clone, Copy)]
pub struct StepBody<'a> {
    pub key: &'static str,
    pub value: Value<'a>,
}

/// Finds a step's body. Fails on an unknown key, and unless there is exactly one body.
pub fn body<'a>(step: Value<'a>, registry: &Registry) -> Result<StepBody<'a>> {
    let mut bodies = Vec::new();
    for (key, value) in step.pairs() {
        let name = key.raw_text();
        if STEP_OPTION_KEYS.contains(&name) {
            continue;
        }
        if matches!(name, "where" | "at") {
            let message = format!(
                "`{name}` goes inside `patch`, `set`, `delete` or `validate`; \
                for other steps, choose resources with `select: {{cel: …}}`"
            );
            return Err(Error::at(key, message));
        }
        let Some(known) = registry.step_keys().find(|known| *known == name) else {
            return Err(
                unknown_key(name, registry.step_keys().chain(STEP_OPTION_KEYS))
                    .or_at(key.position()),
            );
        };
        bodies.push(StepBody { key: known, value });
    }
    let message = match bodies[..] {
        [only] => return Ok(only),
        [] => format!(
            "a step needs one of: {}",
            registry.step_keys().collect::<Vec<_>>().join(", ")
        ),
        [first, second, ..] => {
            format!(
                "a step has one function, but this has {} and {}; start the next with `- `",
                first.key, second.key
            )
        }
    };
    Err(Error::at(step, message))
}

/// Whether the step is switched off with `when: false`.
pub fn is_off(step: Value<'_>) -> bool {
    step.get("when").as_bool() == Some(false)
}

/// Checks the options that must be right even in a step that is switched off.
pub fn check_options(step: Value<'_>) -> Result<()> {
    // Wrong indentation can leave `select` or `when` empty. Treating it as absent would apply the
    // step to every resource.
    for (key, value) in step.pairs() {
        if matches!(key.raw_text(), "select" | "when") && value.is_unset() {
            return Err(Error::at(
                key,
                format!(
                    "`{}` is empty; indent its value under it, or \
                remove it",
                    key.raw_text()
                ),
            ));
        }
    }
    config::read::<Option<bool>>(step.get("when"))?;
    Ok(())
}

/// Records the files that a step names as inputs of the config, even if the step is invalid.
pub fn declare(step: Value<'_>, registry: &Registry, declarer: &mut Declarer<'_>) {
    for (key, body) in step.entries() {
        match registry.step(key) {
            Some(step_type) => (step_type.declare)(body, &registry.sources, declarer),
            None if key == USE => {
                declarer.declare(body.get("file"), Usage::Content);
                declare_git_files(body.get("git"), "file", declarer);
            }
            None => {}
        }
    }
}

/// Makes a step from a map that mixes step options with the keys of the body, as a plan's validator
/// does. `{select: S, a: 1}` becomes `{select: S, KEY: {a: 1}}`.
pub fn from_flat_map(key: &'static str, flat: &Substituted) -> Substituted {
    let mut body = flat.node.clone();
    let mut step = Node::empty_map();
    for option in FLAT_OPTION_KEYS {
        if let Some(value) = body.remove_key(option) {
            step.insert(option, value);
        }
    }
    step.insert(key, body);
    let mut computed = flat.computed.clone();
    for field in &mut computed {
        if !FLAT_OPTION_KEYS.contains(&key_at(&field.path, 0)) {
            field.path = Path::of(&[key]).concat(&field.path);
        }
    }
    Substituted {
        node: step.in_place_of(flat.node.value()),
        computed,
    }
}

/// A step's body with its computed fields, whose paths then start there. Fails for a field anywhere
/// else in the step, as the options are needed before any resource is known.
pub fn computed_body(step: &Substituted, body: StepBody<'_>) -> Result<Substituted> {
    let mut computed = step.computed.clone();
    for field in &mut computed {
        let advice = match key_at(&field.path, 0) {
            USE => "the module's own steps can read the resource",
            key if key == body.key => {
                field.path = Path::from(&field.path[1..]);
                continue;
            }
            _ => "to choose resources by their fields, give a selector `cel`, without `${{ }}`",
        };
        return Err(refusal(field, advice));
    }
    Ok(Substituted {
        node: body.value.to_node(),
        computed,
    })
}
