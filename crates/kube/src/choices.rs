//! The fields of a type that exclude each other. A patch that gives one drops the others, and
//! validation refuses two.

use std::sync::LazyLock;

use super::table::{self, TableSection};

/// What the API server wants of a choice.
#[derive(Clone, Copy, PartialEq)]
pub enum Demand {
    ExactlyOne,
    AtMostOne,
    /// It lets a needless field pass.
    Nothing,
}

pub enum FieldChoice {
    OneOf(OneOf),
    Tied(TiedField),
}

pub struct OneOf {
    pub fields: Vec<&'static str>,
    pub demand: Demand,
}

/// A field that goes with one value of another, as `rollingUpdate` goes with `type: RollingUpdate`.
pub struct TiedField {
    pub field: &'static str,
    pub switch: &'static str,
    pub value: &'static str,
    pub demand: Demand,
}

impl FieldChoice {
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

pub fn of_type(name: &str) -> Vec<FieldChoice> {
    static BLOCKS: LazyLock<Vec<TableSection>> =
        LazyLock::new(|| table::blocks(include_str!("tables/choices.txt")).collect());
    match BLOCKS.iter().find(|block| block.heading == name) {
        Some(block) => table::parse_rows(block.rows, FieldChoice::parse),
        None => Vec::new(),
    }
}
