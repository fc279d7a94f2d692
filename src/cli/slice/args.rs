//! The settings of the `slice` command, which are those of kubectl-slice.
//!
//! Each can be given in three ways. In order of precedence they are a flag (`--output-dir`), an
//! environment variable (`KUBECTL_SLICE_OUTPUT_DIR`), and a key in the `--config` file
//! (`output_dir`).

use std::path::PathBuf;

use krm_yaml::Value;

use crate::config::{self, OneOrMany, unknown_key};
use crate::diagnostic::{Error, Result};
use crate::fs::read;

/// Generates, from one list of settings, the clap struct `SliceArgs`, the resolved `Settings`, and
/// the `KEYS` that a config file may have.
macro_rules! slice_args {
    (
        texts { $($(#[$text_attribute:meta])* $text:ident,)* }
        lists { $($(#[$list_attribute:meta])* $list:ident,)* }
        switches { $($(#[$switch_attribute:meta])* $switch:ident,)* }
    ) => {
        #[derive(clap::Args)]
        pub struct SliceArgs {
            $($(#[$text_attribute])* #[arg(long)] $text: Option<String>,)*
            $(
                $(#[$list_attribute])*
                #[arg(long, value_delimiter = ',')]
                $list: Option<Vec<String>>,
            )*
            $(
                $(#[$switch_attribute])*
                #[arg(long, num_args = 0..=1, require_equals = true)]
                #[arg(default_missing_value = "true")]
                #[arg(value_name = "BOOL", hide_possible_values = true)]
                $switch: Option<bool>,
            )*
            /// A YAML file with the long flags as keys, `_` for `-`
            #[arg(short, long, env = "KUBECTL_SLICE_CONFIG", hide_env = true)]
            config: Option<PathBuf>,
        }

        /// The final value of each setting. One that was not given anywhere is empty or false.
        pub struct Settings {
            $(pub $text: String,)*
            $(pub $list: Vec<String>,)*
            $(pub $switch: bool,)*
            pub config: Option<PathBuf>,
        }

        const KEYS: &[&str] = &[
            $(stringify!($text),)*
            $(stringify!($list),)*
            $(stringify!($switch),)*
        ];

        impl SliceArgs {
            fn resolve_all(self, config: Value<'_>) -> Result<Settings> {
                Ok(Settings {
                    $($text: resolve(self.$text, stringify!($text), config)?,)*
                    $($list: without_empty(resolve(self.$list, stringify!($list), config)?),)*
                    $($switch: resolve(self.$switch, stringify!($switch), config)?,)*
                    config: self.config,
                })
            }
        }
    };
}

fn without_empty(mut items: Vec<String>) -> Vec<String> {
    items.retain(|item| !item.is_empty());
    items
}

slice_args! {
    texts {
        /// The file to read [default: stdin]
        #[arg(short = 'f', value_name = "FILE")] input_file,
        /// A folder to read, in name order
        #[arg(short = 'd', value_name = "DIR")] input_folder,
        /// The folder to write to
        #[arg(short = 'o', value_name = "DIR")] output_dir,
        /// A Go template for each file's name [default: {{.kind | lower}}-{{.metadata.name}}.yaml]
        #[arg(short = 't')] template,
    }
    lists {
        /// The extensions to read in a folder [default: .yaml,.yml]
        extensions,
        /// Only these kind/name globs
        include,
        /// All but these kind/name globs
        exclude,
        /// Only these kinds (globs)
        include_kind,
        /// All but these kinds (globs)
        exclude_kind,
        /// Only these names (globs)
        include_name,
        /// All but these names (globs)
        exclude_name,
        /// Only these API groups
        include_group,
        /// All but these API groups
        exclude_group,
    }
    switches {
        /// Read the folder's subfolders too
        #[arg(short = 'r')] recurse,
        /// Print the files instead of writing them
        stdout,
        /// Let filters see documents that have no kind
        allow_empty_kinds,
        /// Let filters see documents that have no name
        allow_empty_names,
        /// Skip documents without apiVersion, kind and metadata.name
        #[arg(short = 's')] skip_non_k8s,
        /// Order the files as Helm installs them
        sort_by_kind,
        /// Start each file with ---
        include_triple_dash,
        /// Leave out the "# File:" lines of --stdout
        remove_comments,
        /// Remove all else from the output folder, but for hidden entries and inputs
        prune,
        /// Let --prune go ahead with no resources at all
        allow_empty,
        /// Write nothing
        dry_run,
        /// Print no messages
        #[arg(short = 'q')] quiet,
        /// Say where each document goes
        debug,
    }
}

impl SliceArgs {
    /// Reads the config file, if there is one, and resolves every setting.
    pub fn settings(self) -> Result<Settings> {
        let documents = match &self.config {
            Some(path) => krm_yaml::parse(&read::text(path)?)?,
            None => Vec::new(),
        };
        let config = documents
            .iter()
            .map(krm_yaml::Document::root)
            .find(|root| root.exists())
            .unwrap_or(Value::MISSING);
        if config.exists() && !config.is_map() {
            return Err(Error::at(
                config,
                "the config is a map with the long flags as keys",
            ));
        }
        match config
            .pairs()
            .find(|(key, _)| !KEYS.contains(&key.raw_text().replace('-', "_").as_str()))
        {
            Some((key, _)) => Err(unknown_key(key.raw_text(), KEYS).or_at(key.position())),
            None => self.resolve_all(config),
        }
    }
}

/// A type of setting that can be read from an environment variable or from the config file.
trait SettingValue: Default {
    /// Returns `None` if the text is not valid for the type, which only happens for a boolean.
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

/// The value of one setting: from its flag, or else its variable, or else the config file, or else
/// the default. `key` is the long flag with `_` for `-`.
fn resolve<T: SettingValue>(flag: Option<T>, key: &str, config: Value<'_>) -> Result<T> {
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
