//! How each key of a step may depend on the resource, through `${{ object… }}`.
//!
//! What comes from a resource is data. So it may not name a file or a program, and where a key
//! holds code, such as a regex or a JSONPath, it is escaped first.

use krm_yaml::{Node, Segment};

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
    /// It is code. `example` is valid code, and `escape` makes a value literal text in it.
    InCode {
        example: &'static str,
        escape: fn(&str) -> String,
    },
    /// It must be the same for all resources. The text tells the user what to do instead.
    Refused(&'static str),
}

impl ComputedKey {
    pub const FIXED: Self = Self::Refused("write a step for each value, with a `select`");
    pub const FILE_OR_PROGRAM: Self =
        Self::Refused("a resource may not choose a file to read or a program to run");
    pub const CEL: Self = Self::Refused("this is CEL already, so write it without `${{ }}`");

    /// A JSONPath, in which a value may stand between quotes: `$.data['${{ object.spec.key }}']`.
    pub const JSON_PATH: Self = Self::InCode {
        example: "$['computed-for-each-resource']",
        escape: |text| {
            text.replace('\\', r"\\")
                .replace('\'', r"\u0027")
                .replace('"', r"\u0022")
        },
    };
    pub const REGEX: Self = Self::InCode {
        example: PLACEHOLDER,
        escape: regex::escape,
    };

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

/// The key at `index` of a path in a step's config, or "" for a list item.
pub fn key_at(path: &[Segment], index: usize) -> &str {
    path.get(index).and_then(Segment::key).unwrap_or_default()
}
