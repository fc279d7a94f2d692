//! Reading configs: typing a YAML value with serde, and parameters. No disk.

mod de;
mod evaluate;
mod glob;
pub mod names;
mod params;
mod substitute;
mod types;

pub use de::{Numbers, read, read_with, unknown_key};
pub use evaluate::Params;
pub use glob::Glob;
pub use params::{Declarations, ParamValues, Setting, parse_setting_like};
pub use substitute::{escape_parameters, escape_text, is_parameter};
pub use types::{Argv, Located, OneOrMany, Timeout};

pub const API_VERSION: &str = "krm-overlay.dev/v1";
