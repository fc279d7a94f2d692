//! The escapes with which a CRD's CEL rule names a property that is not a valid CEL identifier:
//! `self.a__dash__b` reads the property `a-b`, and `self.__namespace__` reads `namespace`.
//!
//! Only the `properties` of an object are escaped. The keys of a map never are.

/// Each special text and its escape. `__` must be escaped first, because the other escapes contain
/// it.
const ESCAPES: [(&str, &str); 4] = [
    ("__", "__underscores__"),
    (".", "__dot__"),
    ("-", "__dash__"),
    ("/", "__slash__"),
];

/// Whether the field names in an expression use these escapes.
#[derive(Clone, Copy, PartialEq)]
pub enum FieldNames {
    /// Field names are taken literally.
    Plain,
    /// Field names are escaped, as in a CRD's `x-kubernetes-validations`.
    Escaped,
}

/// The name of a property in a rule: `a-b` becomes `a__dash__b`. Reserved words are left as they
/// are, since the API server accepts `self.namespace` too.
pub fn escaped(property: &str) -> String {
    let mut name = property.to_owned();
    for (special, escape) in ESCAPES {
        name = name.replace(special, escape);
    }
    name
}

/// The property that an escaped field name stands for: `a__dash__b` becomes `a-b`.
pub fn property_name(field: &str) -> String {
    let mut name = field.to_owned();
    for (special, escape) in ESCAPES.into_iter().rev() {
        name = name.replace(escape, special);
    }
    name
}

/// The word inside an escaped reserved word, such as the `namespace` of `__namespace__`. Returns
/// `None` for any other name, including the escape `__dash__`.
pub fn reserved_word(field: &str) -> Option<&str> {
    let word = field.strip_prefix("__")?.strip_suffix("__")?;
    (property_name(field) == field).then_some(word)
}
