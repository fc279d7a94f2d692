//! The namespaces in which a label selector looks.

use krm_yaml::Value;

use super::mentions::ends_with_any_case;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Reach<'a> {
    /// That of its resource.
    Own,
    Named(Vec<&'a str>),
    /// Those with some labels.
    Labelled,
    All,
}

impl<'a> Reach<'a> {
    /// `holder` is the map that holds the selector.
    pub fn given_by(holder: Value<'a>) -> Self {
        let names = |list: Value<'a>| Self::Named(list.items().map(Value::raw_text).collect());
        let mut selectors = holder
            .entries()
            .filter(|(key, _)| ends_with_any_case(key, "namespaceSelector"));
        let Some((_, selector)) = selectors.next() else {
            return match holder.get("namespaces") {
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

    /// `own` is the namespace of the selector's resource. One that is not set yet may be any.
    pub fn includes(&self, namespace: &str, own: &str) -> bool {
        namespace.is_empty()
            || match self {
                Self::Own => own.is_empty() || own == namespace,
                Self::Named(names) => names.contains(&namespace),
                Self::Labelled | Self::All => true,
            }
    }
}
