//! How a CRD's rule spells a property whose name is no CEL identifier: `self.a__dash__b` is `a-b`,
//! and `self.__namespace__` is `namespace`. The keys of a map are never escaped.

/// `__` comes first, as the other escapes bring more of it.
const ESCAPES: [(&str, &str); 4] = [
    ("__", "__underscores__"),
    (".", "__dot__"),
    ("-", "__dash__"),
    ("/", "__slash__"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum FieldNames {
    Plain,
    /// As in a CRD's rules.
    Escaped,
}

/// Reserved words stay as they are, since the server takes `self.namespace` too.
pub fn escaped(property: &str) -> String {
    let mut name = property.to_owned();
    for (sign, escape) in ESCAPES {
        name = name.replace(sign, escape);
    }
    name
}

/// The property that a field in a rule stands for.
pub fn property_name(field: &str) -> String {
    let mut name = field.to_owned();
    for (sign, escape) in ESCAPES.into_iter().rev() {
        name = name.replace(escape, sign);
    }
    name
}

/// The `namespace` of `__namespace__`.
pub fn reserved_word(field: &str) -> Option<&str> {
    let word = field.strip_prefix("__")?.strip_suffix("__")?;
    (property_name(field) == field).then_some(word)
}
