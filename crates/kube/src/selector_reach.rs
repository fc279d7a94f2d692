//! Works out in which namespaces a label selector looks for matches.
//!
//! Most selectors look only in their own resource's namespace. A sibling field can change that, as
//! `namespaceSelector` does beside the `podSelector` of a NetworkPolicy peer. The `labels` step
//! needs this to know which resources a selector can match.

use krm_yaml::Value;

use super::mentions::ends_with_any_case;

/// The namespaces in which a selector looks.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Reach<'a> {
    /// The namespace of the resource that has the selector.
    Own,
    /// The namespaces with these names.
    Named(Vec<&'a str>),
    /// The namespaces that have certain labels.
    Labelled,
    All,
}

impl<'a> Reach<'a> {
    /// Reads the `namespaceSelector` or `namespaces` field of `parent`, the map that contains the
    /// label selector.
    pub fn from_parent(parent: Value<'a>) -> Self {
        let names = |list: Value<'a>| Self::Named(list.items().map(Value::raw_text).collect());
        let mut selectors = parent
            .entries()
            .filter(|(key, _)| ends_with_any_case(key, "namespaceSelector"));
        let Some((_, selector)) = selectors.next() else {
            return match parent.get("namespaces") {
                list if list.has_children() => names(list),
                _ => Self::Own,
            };
        };
        let name_label = selector
            .get("matchLabels")
            .get("kubernetes.io/metadata.name");
        if selectors.next().is_some()
            || !selector.has_children()
            || selector.get("any").as_bool() == Some(true)
        {
            Self::All
        } else if let Some(name) = name_label.text() {
            Self::Named(vec![name])
        } else if selector.get("matchNames").has_children() {
            names(selector.get("matchNames"))
        } else {
            Self::Labelled
        }
    }

    /// Whether the selector may look in `namespace`. `own` is the namespace of the selector's
    /// resource. An empty namespace has not been set yet, so it may turn out to be any.
    pub fn includes(&self, namespace: &str, own: &str) -> bool {
        namespace.is_empty()
            || match self {
                Self::Own => own.is_empty() || own == namespace,
                Self::Named(names) => names.contains(&namespace),
                Self::Labelled | Self::All => true,
            }
    }
}
