//! One reason for an API server to refuse a resource.

use krm_yaml::{Path, Segment, Value};

use crate::message::Message;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cause {
    UnknownField,
    WrongType,
    /// The field is missing, or may not be there, whatever it holds.
    Presence,
    Value,
    /// A CRD's rule or its choice of schemas, which looks at all that is below the field.
    Subtree,
    /// The value is most likely wrong, but a server may take it.
    Doubtful,
}

#[derive(Clone)]
pub struct ValidationError {
    /// It need not exist.
    pub field: Path,
    pub cause: Cause,
    pub message: Message,
}

impl ValidationError {
    pub fn is_certain(&self) -> bool {
        self.cause != Cause::Doubtful
    }

    pub fn is_about_value(&self) -> bool {
        matches!(
            self.cause,
            Cause::WrongType | Cause::Value | Cause::Doubtful
        )
    }

    /// The message, and the names of the list items on the way: "(container `web`, port `http`)".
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

/// What each list item on a path is, and its `name`, for those that have one.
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
