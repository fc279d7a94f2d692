//! Substitutes the variables of a Flux Kustomization's `postBuild` in its resources.
//!
//! Flux prints each resource as YAML, substitutes in that text and parses it again. This does the
//! same one scalar at a time, so that comments and line numbers survive.

use std::collections::BTreeMap;

use krm_kube::annotations;
use krm_yaml::{Node, SourceText, Value, ValueKind};

use super::envsubst::{self, VariableValue};
use crate::diagnostic::{Error, Result, Sink};
use crate::stream::secrets;

/// The label or annotation with which a resource opts out.
const SWITCH: &str = "kustomize.toolkit.fluxcd.io/substitute";

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Variables {
    /// `None` for a value that is encrypted.
    pub values: BTreeMap<String, Option<String>>,
    /// Whether a ConfigMap or Secret of `substituteFrom` is not in the repository.
    pub are_incomplete: bool,
    /// The variables whose values are from a Secret.
    pub secret_names: Vec<String>,
}

impl Variables {
    /// Whether a `${…}` may be left in a resource although Flux would replace it.
    pub fn may_leave_placeholders(&self) -> bool {
        self.are_incomplete || self.values.values().any(Option::is_none)
    }

    /// Masks each text of a resource that will hold a changed form of a Secret's value, as from
    /// `${PASSWORD^^}`. The mask for the value itself would not match that.
    pub fn hide_changed_secrets(&self, root: Value<'_>, sink: &Sink) {
        if self.secret_names.is_empty() {
            return;
        }
        let changes_secret = |after_brace: &str| {
            let mut rests = self
                .secret_names
                .iter()
                .filter_map(|name| after_brace.strip_prefix(name));
            rests.any(|rest| {
                let is_default = rest.starts_with(":-") || rest.starts_with(":=");
                rest.starts_with(['^', ',', ':', '/', '#', '%']) && !is_default
            })
        };
        root.walk_scalars(|_, scalar| {
            if scalar.raw_text().split("${").skip(1).any(changes_secret)
                && let Ok(Some(text)) = self.in_text(scalar)
            {
                secrets::note_copy(Node::string(text).value(), sink);
            }
        });
    }

    /// The resource with its variables substituted, or `None` if nothing changes.
    pub fn substitute_in(&self, root: Value<'_>) -> Result<Option<Node>> {
        let switches = [root.get("metadata").get("labels"), annotations::of(root)];
        let is_disabled = switches
            .iter()
            .any(|map| map.get(SWITCH).raw_text() == "disabled");
        if is_disabled || (self.values.is_empty() && !self.are_incomplete) {
            return Ok(None);
        }
        self.in_value(root)
    }

    fn in_value(&self, value: Value<'_>) -> Result<Option<Node>> {
        if value
            .verbatim_text()
            .is_some_and(|text| !text.contains('$'))
        {
            return Ok(None);
        }
        if let Some(text) = value.as_str() {
            return self
                .in_text(value)?
                .map(|new| parsed_again(value, text, new))
                .transpose();
        }
        let mut copy = None;
        for (index, item) in value.items().enumerate() {
            if let Some(new) = self.in_value(item)?
                && let Some(items) = copy.get_or_insert_with(|| value.to_node()).items_mut()
            {
                items[index] = new;
            }
        }
        for (key, child) in value.pairs() {
            let (new_key, new_child) = (self.in_text(key)?, self.in_value(child)?);
            if new_key.is_none() && new_child.is_none() {
                continue;
            }
            let map = copy.get_or_insert_with(|| value.to_node());
            let name = new_key.as_deref().unwrap_or(key.raw_text());
            map.insert(name, new_child.unwrap_or_else(|| child.to_node()));
            if new_key.is_some() {
                map.move_key_after(name, key.raw_text());
                map.remove_key(key.raw_text());
            }
        }
        Ok(copy)
    }

    fn in_text(&self, scalar: Value<'_>) -> Result<Option<String>> {
        let text = scalar.raw_text();
        if !text.contains('$') {
            return Ok(None);
        }
        let look_up = |name: &str| match self.values.get(name) {
            Some(Some(value)) => VariableValue::Known(value),
            Some(None) => VariableValue::Hidden,
            None if self.are_incomplete => VariableValue::MayBeDefined,
            None => VariableValue::Known(""),
        };
        let new = envsubst::substitute(text, &look_up).map_err(|why| Error::at(scalar, why))?;
        Ok((new != text).then_some(new))
    }
}

/// The value that Flux reads once `old`, the text of `scalar`, has become `new`. The quotes in the
/// file are gone by then, so `"${PORT}"` becomes a number.
fn parsed_again(scalar: Value<'_>, old: &str, new: String) -> Result<Node> {
    if !is_printed_without_quotes(old) {
        return Ok(Node::respelled(scalar, new));
    }
    let documents =
        krm_yaml::parse(&SourceText::new("", format!("key: {new}\n"))).unwrap_or_default();
    let [document] = &documents[..] else {
        let message =
            "with its variables, this is not valid YAML; put quotes into the variable's value";
        return Err(Error::at(scalar, message));
    };
    let value = document.root().get("key");
    Ok(match value.kind() {
        ValueKind::String => Node::respelled(scalar, value.raw_text().to_owned()),
        _ => detached(value).in_place_of(scalar),
    })
}

/// A copy that has no position of its own, so that messages point at the user's file.
fn detached(value: Value<'_>) -> Node {
    match value.kind() {
        ValueKind::Map => Node::map(value.entries().map(|(key, child)| (key, detached(child)))),
        ValueKind::Seq => Node::seq(value.items().map(detached)),
        ValueKind::String => Node::string(value.raw_text()),
        _ if value.is_unset() => Node::null(),
        _ => Node::plain(value.raw_text()),
    }
}

/// Whether Go's YAML library prints a string that has a `$` in it as a plain scalar.
fn is_printed_without_quotes(text: &str) -> bool {
    let starts_oddly = text.starts_with(|first| " #,[]{}&*!|>'\"%@`".contains(first))
        || ["- ", "? ", ": ", "---", "..."]
            .iter()
            .any(|start| text.starts_with(start));
    let has_syntax = text.contains(": ") || text.contains(" #") || text.contains(char::is_control);
    !starts_oddly && !has_syntax && !text.ends_with([' ', ':'])
}
