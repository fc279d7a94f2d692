//! How each key of a step may depend on the resource, through `${{ object… }}`.
//!
//! What comes from a resource is data. So it may not name a file or a program, and where a key
//! holds code, such as a regex or a JSONPath, it is escaped first.

use krm_yaml::{Node, Segment};

use crate::config::{Escape, Refuse};

/// Stands for a computed value while a step's config is checked. It is valid as a name, a label and
/// a tag.
pub const PLACEHOLDER: &str = "computed-for-each-resource";

/// What a step says about a computed value at some path of its config.
pub enum ComputedKey {
    /// It may be computed. If the step does not take [`PLACEHOLDER`] there, its config is checked
    /// only when it runs.
    Unchecked,
    /// It may be computed, and the step takes any string there.
    Anything,
    /// It may be computed, and the step takes this value there.
    Like(Node),
    /// Like `Anything`, but without a value the map that holds it is left out.
    Required,
    /// It is code. `example` is valid code, and `escape` makes a value literal text in it.
    InCode {
        example: &'static str,
        escape: Escape,
    },
    /// Some values would be read as instructions, and cannot be escaped. `refuse` finds them. The
    /// step takes `example` there, or if that is `None`, any string.
    Data {
        example: Option<Node>,
        refuse: Refuse,
    },
    /// It must be the same for all resources. The text tells the user what to do instead.
    Refused(&'static str),
}

impl ComputedKey {
    pub const FIXED: Self = Self::Refused("write a step for each value, with a `select`");
    pub const FILE_OR_PROGRAM: Self =
        Self::Refused("a resource may not choose a file to read or a program to run");
    pub const CEL: Self = Self::Refused("this is CEL already, so write it without `${{ }}`");

    pub const JSON_PATH: Self = Self::InCode {
        example: "$['computed-for-each-resource']",
        escape: escape_in_json_path,
    };
    pub const REGEX: Self = Self::InCode {
        example: PLACEHOLDER,
        escape: |_, text| Ok(regex::escape(text)),
    };
    pub const GLOB: Self = Self::InCode {
        example: PLACEHOLDER,
        escape: |_, text| Ok(globset::escape(&text.replace('\\', r"\\"))),
    };

    /// The rule for the keys of `labels` and `annotations`.
    pub fn of_metadata_key(key: &str) -> Self {
        match key {
            "set" => Self::Unchecked,
            "remove" => Self::GLOB,
            _ => Self::FIXED,
        }
    }

    /// The rule for the keys that all steps with `at` and `where` share.
    pub fn of_place_key(key: &str) -> Self {
        match key {
            "where" | "cel" => Self::CEL,
            "path" | "in" => Self::JSON_PATH,
            "file" | "exec" => Self::FILE_OR_PROGRAM,
            _ => Self::FIXED,
        }
    }
}

/// Any text may stand between the quotes of a JSONPath: `$.data['${{ object.spec.key }}']`.
/// Elsewhere, only a plain name or an index means nothing but itself.
fn escape_in_json_path(before: &str, text: &str) -> Result<String, &'static str> {
    let mut open_quote = None;
    let mut characters = before.chars();
    while let Some(character) = characters.next() {
        match (character, open_quote) {
            ('\\', Some(_)) => _ = characters.next(),
            ('\'' | '"', None) => open_quote = Some(character),
            (_, Some(quote)) if quote == character => open_quote = None,
            _ => {}
        }
    }
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    if open_quote.is_some() {
        Ok(text
            .replace('\\', r"\\")
            .replace('\'', r"\u0027")
            .replace('"', r"\u0022"))
    } else if !before.is_empty() && !text.is_empty() && text.bytes().all(is_plain) {
        Ok(text.to_owned())
    } else {
        Err(
            "is not a plain name or index, so it must stand between quotes in the path, \
            as in $.data['${{ … }}']",
        )
    }
}

/// The key at `index` of a path in a step's config, or "" for a list item.
pub fn key_at(path: &[Segment], index: usize) -> &str {
    path.get(index).and_then(Segment::key).unwrap_or_default()
}
