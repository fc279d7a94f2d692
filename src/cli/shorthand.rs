//! Translates a ConfigMap that is given as the KRM function's config into an overlay.
//!
//! `kpt fn eval -- namespace=prod slice=true` sends its `key=value` arguments as the `data` of a
//! ConfigMap. kpt's `package-context.yaml` is a ConfigMap too, and sets the namespace to the
//! package's name.

use krm_yaml::{Node, Value};
use serde::Deserialize;

use crate::config;
use crate::diagnostic::{Error, Result};
use crate::overlay::overlay_of_steps;

/// The name of the ConfigMap in `package-context.yaml`.
const PACKAGE_CONTEXT: &str = "kptfile.kpt.dev";

/// The keys that the ConfigMap's `data` may have.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Shorthand {
    /// The namespace to move resources to.
    namespace: Option<Node>,
    /// The namespaces to move them out of, separated by commas.
    from: Option<Node>,
    /// `true`, `false`, or a template for the file names.
    slice: Option<Node>,
}

/// The overlay that the ConfigMap is short for.
pub fn overlay(config_map: Value<'_>) -> Result<Node> {
    let data = config_map.get("data");
    // As for kpt's own `set-namespace`, the package's name is the namespace.
    if config_map.get("metadata").get("name").text() == Some(PACKAGE_CONTEXT)
        && data.get("name").exists()
    {
        return Ok(overlay_of_steps([namespace_step(data.get("name"), None)]));
    }

    let Shorthand {
        namespace,
        from,
        slice,
    } = config::read(data)?;
    let mut steps = Vec::new();
    match (&namespace, &from) {
        (Some(name), from) => {
            steps.push(namespace_step(name.value(), from.as_ref().map(Node::value)));
        }
        (None, Some(_)) => return Err(Error::at(config_map, "`from` needs `namespace`")),
        (None, None) if slice.is_none() => {
            return Err(Error::at(
                config_map,
                "the ConfigMap needs `namespace=NAME` or `slice=true`",
            ));
        }
        (None, None) => {}
    }
    if let Some(slice) = &slice {
        match slice.value().raw_text() {
            "false" => {}
            "true" => steps.push(Node::map([("slice", Node::empty_map())])),
            template => steps.push(Node::map([(
                "slice",
                Node::map([("template", text(template, slice.value()))]),
            )])),
        }
    }
    Ok(overlay_of_steps(steps))
}

/// A string for the overlay, with the position of `original` for error messages. What the user
/// typed after `=` is always text, even if the orchestrator sent it as a number or a boolean.
fn text(text: &str, original: Value<'_>) -> Node {
    Node::string(text).in_place_of(original)
}

fn namespace_step(name: Value<'_>, from: Option<Value<'_>>) -> Node {
    let mut body = Node::map([("name", text(name.raw_text(), name))]);
    if let Some(from) = from {
        let names = from
            .raw_text()
            .split(',')
            .map(str::trim)
            .filter(|name| !name.is_empty());
        body.insert("from", Node::seq(names.map(|name| text(name, from))));
    }
    Node::map([("namespace", body)])
}
