//! String types for config fields that must hold a valid Kubernetes name, label or kind.
//!
//! They are validated while the config is deserialized, so `namespace: {name: My_Shop}` is an error
//! at that line, before any step runs.

use krm_kube::{GroupKind, Identity, names};
use schemars::JsonSchema;
use serde::Deserialize;

/// Defines a string newtype that deserializes only if it has the given [`names::StringFormat`].
macro_rules! checked_string {
    ($(#[$doc:meta])* $name:ident, $rule:expr) => {
        $(#[$doc])*
        #[derive(Clone, PartialEq, Eq, Hash, serde::Deserialize, schemars::JsonSchema)]
        #[serde(try_from = "String")]
        #[schemars(with = "String")]
        pub struct $name(String);

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                $rule.check(&text)?;
                Ok(Self(text))
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }
    };
}
pub(crate) use checked_string;

checked_string!(
    /// A namespace's name.
    NamespaceName,
    names::NAMESPACE
);

checked_string!(
    /// A resource's name.
    ResourceName,
    names::RESOURCE_NAME
);

checked_string!(
    /// The key of an annotation.
    AnnotationKey,
    names::ANNOTATION_KEY
);

checked_string!(
    /// The key of a label.
    MetadataKey,
    names::METADATA_KEY
);

checked_string!(
    /// A label's value.
    LabelValue,
    names::LABEL_VALUE
);

/// `Kind`, or `Kind.group`.
#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct KindName {
    kind: String,
    /// `None` matches the kind in any API group.
    group: Option<String>,
}

impl TryFrom<String> for KindName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let GroupKind { kind, group } = GroupKind::parse(&text);
        if kind.is_empty()
            || !kind.bytes().all(|byte| byte.is_ascii_alphanumeric())
            || group.contains('/')
        {
            return Err(format!(
                "`{text}` is not a kind; write `Kind` or `Kind.group`"
            ));
        }
        Ok(Self {
            kind: kind.to_owned(),
            group: (!group.is_empty()).then(|| group.to_owned()),
        })
    }
}

impl KindName {
    pub fn matches(&self, identity: &Identity) -> bool {
        self.kind.eq_ignore_ascii_case(identity.kind())
            && self
                .group
                .as_ref()
                .is_none_or(|group| group == identity.group())
    }
}
