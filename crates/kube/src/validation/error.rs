//! [`ValidationError`]: one reason why an API server would refuse a resource, such as
//! "`spec.replicas`: `-1` is less than 0".
//!
//! Checks create these through a cursor. Callers outside this module turn them into diagnostics
//! with a file and a line.

use krm_yaml::{Path, Segment, Value};

use crate::message::Message;

/// The category of a validation error.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cause {
    /// The schema has no field of this name, at least in the target Kubernetes version.
    UnknownField,
    /// The value cannot be read as the field's type, such as a string where an integer belongs.
    WrongType,
    /// The field is required but missing, or is set but not allowed, whatever its value.
    Presence,
    /// The value has the right type, but is not allowed.
    Value,
    /// A check of everything below the field failed: a CRD's CEL rule, `anyOf`, `oneOf` or `not`.
    Subtree,
    /// The value is most likely wrong, but an API server may accept it. Users see a warning.
    Uncertain,
}

/// A problem with one field of a resource.
#[derive(Clone)]
pub struct ValidationError {
    /// The path of the field from the resource's root. The field may be missing.
    pub field: Path,
    pub cause: Cause,
    pub message: Message,
}

impl ValidationError {
    /// Whether an API server is sure to refuse the resource. If not, this is only a warning.
    pub fn is_certain(&self) -> bool {
        self.cause != Cause::Uncertain
    }

    /// Whether the problem is the field's value, as opposed to its name or its presence.
    pub fn is_about_value(&self) -> bool {
        matches!(
            self.cause,
            Cause::WrongType | Cause::Value | Cause::Uncertain
        )
    }

    /// The message, followed by the names of the list items on the field's path, as in "(container
    /// `web`, port `http`)". `root` is the resource.
    pub fn describe(&self, root: Value<'_>) -> Message {
        let items = named_items(root, &self.field);
        let mut message = self.message.clone();
        if items.is_empty() {
            return message;
        }
        for (index, (noun, name)) in items.into_iter().enumerate() {
            message = message.words(if index == 0 { " (" } else { ", " });
            message = message.words(noun).words(" `").value(name).words("`");
        }
        message.words(")")
    }
}

/// A noun and the `name` for each named list item on `path`, such as `("container", "web")`.
pub fn named_items<'a>(root: Value<'a>, path: &[Segment]) -> Vec<(&'static str, &'a str)> {
    let mut items = Vec::new();
    let (mut value, mut list) = (root, "");
    for segment in path {
        value = value.child(segment);
        match (segment.key(), value.get("name").text()) {
            (Some(key), _) => list = key,
            (None, Some(name)) if !name.is_empty() => items.push((noun_for_item(list), name)),
            (None, _) => {}
        }
    }
    items
}

fn noun_for_item(list: &str) -> &'static str {
    match list {
        "containers" | "ephemeralContainers" => "container",
        "initContainers" => "init container",
        "env" | "variables" => "variable",
        "ports" => "port",
        "volumes" => "volume",
        "volumeMounts" => "mount",
        "webhooks" => "webhook",
        "versions" => "version",
        "subjects" => "subject",
        "listeners" => "listener",
        _ => "item",
    }
}
