//! `--kind`, `--name` and `-l`, which choose resources for the one-step commands and for `diff`.

use clap::Args;
use krm_yaml::Node;
use serde::de::DeserializeOwned;

use crate::config::{self, Params, escape_text};
use crate::diagnostic::Result;

const HEADING: &str = "To choose resources";

#[derive(Args)]
pub struct SelectArgs {
    /// Only resources of these kinds; globs work
    #[arg(long, value_delimiter = ',', help_heading = HEADING)]
    kind: Vec<String>,
    /// Only resources with these names; globs work
    #[arg(long, value_delimiter = ',', help_heading = HEADING)]
    name: Vec<String>,
    /// Only resources with these labels, as in kubectl
    #[arg(short = 'l', long, help_heading = HEADING)]
    selector: Option<String>,
}

impl SelectArgs {
    /// The flags as the `select` of a step, or `None` if none was given.
    pub fn as_config(&self) -> Option<Node> {
        let mut selector = Node::empty_map();
        for (key, globs) in [("kind", &self.kind), ("name", &self.name)] {
            if !globs.is_empty() {
                selector.insert(key, texts(globs));
            }
        }
        if let Some(labels) = &self.selector {
            selector.insert("labels", text(labels));
        }
        selector.value().has_children().then_some(selector)
    }

    /// The flags as a selector, or `None` if none was given.
    pub fn read<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let read =
            |selector: Node| config::read(Params::default().substitute(selector.value())?.value());
        self.as_config().map(read).transpose()
    }
}

/// An argument as a string in a config, escaped so that `${{ … }}` is not read as a parameter.
pub fn text(argument: &str) -> Node {
    Node::string(escape_text(argument))
}

/// A list of arguments. Empty ones are dropped, so `--from ''` gives an empty list.
pub fn texts(arguments: &[String]) -> Node {
    let given = arguments.iter().filter(|argument| !argument.is_empty());
    Node::seq(given.map(|argument| text(argument)))
}
