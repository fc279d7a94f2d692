//! Where one of kubectl-slice's settings gets its value: a flag beats a variable, which beats the
//! config file.

use krm_yaml::Value;

use crate::config::{self, OneOrMany};
use crate::diagnostic::{Error, Result};

/// A setting's value, from its variable or its key in the config file.
pub trait SettingValue: Default {
    fn from_variable(text: &str) -> Option<Self>;
    fn from_config(value: Value<'_>) -> Result<Self>;
}

impl SettingValue for String {
    fn from_variable(text: &str) -> Option<Self> {
        Some(text.to_owned())
    }

    fn from_config(value: Value<'_>) -> Result<Self> {
        config::read(value)
    }
}

impl SettingValue for bool {
    fn from_variable(text: &str) -> Option<Self> {
        match text.to_lowercase().as_str() {
            "1" | "t" | "true" => Some(true),
            "0" | "f" | "false" => Some(false),
            _ => None,
        }
    }

    fn from_config(value: Value<'_>) -> Result<Self> {
        Self::from_variable(value.raw_text()).map_or_else(|| config::read(value), Ok)
    }
}

impl SettingValue for Vec<String> {
    fn from_variable(text: &str) -> Option<Self> {
        Some(text.split(',').map(|item| item.trim().to_owned()).collect())
    }

    fn from_config(value: Value<'_>) -> Result<Self> {
        Ok(config::read::<OneOrMany<String>>(value)?
            .iter()
            .filter_map(|item| Self::from_variable(item))
            .flatten()
            .collect())
    }
}

/// `key` is the long flag with `_` for `-`.
pub fn resolve<T: SettingValue>(flag: Option<T>, key: &str, config: Value<'_>) -> Result<T> {
    if let Some(value) = flag {
        return Ok(value);
    }
    let variable = format!("KUBECTL_SLICE_{}", key.to_uppercase());
    if let Some(text) = std::env::var(&variable)
        .ok()
        .filter(|text| !text.is_empty())
    {
        return T::from_variable(&text)
            .ok_or_else(|| Error::new(format!("{variable} must be true or false")));
    }
    match config
        .entries()
        .find(|(name, value)| name.replace('-', "_") == key && !value.is_unset())
    {
        Some((_, value)) => T::from_config(value),
        None => Ok(T::default()),
    }
}
