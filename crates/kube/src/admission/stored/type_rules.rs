//! [`TypeRules`]: what the API server does with the missing and empty fields of one built-in type,
//! according to `tables/generated-empty-values.txt` and `tables/defaults.txt`.

use std::sync::{LazyLock, OnceLock};

use krm_yaml::Value;

use crate::types::{ApiField, ApiType};
use crate::{defaults, table};

/// How Go writes a field that is missing or empty. The head of the table explains each.
#[derive(Clone, Copy, PartialEq)]
pub enum EmptyValue {
    Omit,
    Zero,
    Null,
    Other,
}

pub struct FieldRule {
    pub field: &'static ApiField,
    pub empty_value: EmptyValue,
    /// Missing if the field has no default, or one that depends on other fields.
    pub default: Value<'static>,
}

pub struct TypeRules {
    pub fields: Vec<FieldRule>,
    /// The positions in `fields` of those that get a value even if the manifest has none.
    pub always_present: Vec<usize>,
}

impl TypeRules {
    pub fn of(api_type: &'static ApiType) -> &'static Self {
        static RULES: LazyLock<Vec<OnceLock<TypeRules>>> =
            LazyLock::new(|| ApiType::all().iter().map(|_| OnceLock::new()).collect());
        RULES[api_type.index].get_or_init(|| Self::read(api_type))
    }

    fn read(api_type: &'static ApiType) -> Self {
        let table = include_str!("../../tables/generated-empty-values.txt");
        let words = table::sorted_rows_with(table, api_type.name()).flatten();
        let rules: Vec<_> = words.filter_map(|word| word.split_once('=')).collect();
        let rule_for = |field: &'static ApiField| FieldRule {
            field,
            empty_value: match rules.iter().find(|(name, _)| *name == field.name) {
                Some((_, "omit")) => EmptyValue::Omit,
                Some((_, "zero")) => EmptyValue::Zero,
                Some((_, "null")) => EmptyValue::Null,
                _ => EmptyValue::Other,
            },
            default: defaults::unconditional(api_type.name(), field.name),
        };
        let fields: Vec<_> = api_type.fields().iter().map(rule_for).collect();
        let is_always_present = |&position: &usize| {
            let rule = &fields[position];
            rule.default.exists() || matches!(rule.empty_value, EmptyValue::Zero | EmptyValue::Null)
        };
        Self {
            always_present: (0..fields.len()).filter(is_always_present).collect(),
            fields,
        }
    }
}
