//! Describes the fields of built-in types that are mutually exclusive, from `tables/choices.txt`.
//!
//! For example, a webhook's `clientConfig` takes either `service` or `url`. A patch that sets one
//! such field removes the others, and validation reports a resource that sets two.

use std::sync::LazyLock;

use super::table::{self, TableSection};

/// How strictly the API server enforces a choice.
#[derive(Clone, Copy, PartialEq)]
pub enum Demand {
    /// One of the fields must be set. A [`TiedField`] is required when its switch has the value.
    ExactlyOne,
    /// The fields exclude each other, but all may be left out.
    AtMostOne,
    /// The API server tolerates a needless field, so validation does not check the choice.
    Nothing,
}

/// A rule about which fields of one type may be set together.
pub enum FieldChoice {
    OneOf(OneOf),
    Tied(TiedField),
}

/// Fields that are alternatives to each other.
pub struct OneOf {
    pub fields: Vec<&'static str>,
    pub demand: Demand,
}

/// A field that only applies when another field has a certain value, as `rollingUpdate` only
/// applies with `type: RollingUpdate`.
pub struct TiedField {
    pub field: &'static str,
    /// The other field: `type` in the example.
    pub switch: &'static str,
    /// The value that `switch` must have: `RollingUpdate` in the example.
    pub value: &'static str,
    pub demand: Demand,
}

impl FieldChoice {
    /// Parses a row such as `exactly-one service url` or
    /// `exactly-one webhook with strategy=Webhook`.
    fn parse(row: &[&'static str]) -> Option<Self> {
        let (demand, words) = row.split_first()?;
        let demand = match *demand {
            "exactly-one" => Demand::ExactlyOne,
            "at-most-one" => Demand::AtMostOne,
            "lenient" => Demand::Nothing,
            _ => return None,
        };
        let [field, "with", condition] = *words else {
            let fields = words.to_vec();
            return Some(Self::OneOf(OneOf { fields, demand }));
        };
        let (switch, value) = condition.split_once('=')?;
        Some(Self::Tied(TiedField {
            field,
            switch,
            value,
            demand,
        }))
    }
}

/// The choices of the built-in type with this name, such as `core.v1.Volume`.
pub fn of_type(name: &str) -> Vec<FieldChoice> {
    static BLOCKS: LazyLock<Vec<TableSection>> =
        LazyLock::new(|| table::blocks(include_str!("tables/choices.txt")).collect());
    match BLOCKS.iter().find(|block| block.heading == name) {
        Some(block) => table::parse_rows(block.rows, FieldChoice::parse),
        None => Vec::new(),
    }
}
