//! The functions that a CEL expression can call. Each file of this folder is a [`Library`].
//!
//! To add a function, list its name in a library, and add an arm to that library's `call`.

mod addresses;
mod delegated;
mod formats;
mod library;
mod lists;
mod quantities;
mod standard;
mod strings;
mod time;
mod versions;

use self::library::Library;
pub use self::lists::sort_by_keys;
use super::cost::Meter;
use super::error::{CelResult, Failure, FailureKind};
use super::value::CelValue;
use crate::KubeVersion;

/// If several libraries have a function of one name, they are tried in this order.
const LIBRARIES: [&Library; 10] = [
    &standard::LIBRARY,
    &strings::LIBRARY,
    &lists::LIBRARY,
    &quantities::LIBRARY,
    &addresses::LIBRARY,
    &time::LIBRARY,
    &versions::LIBRARY,
    &formats::LIBRARY,
    &standard::AUTHORIZER,
    &delegated::LIBRARY,
];

/// The first parts of function names, such as the `math` of `math.least(1, 2)`.
pub const NAMESPACES: [&str; 7] = [
    "math", "strings", "lists", "optional", "sets", "ip", "format",
];

/// The name under which [`is_in_kubernetes`] knows macros such as `all(key, value, condition)`.
pub const TWO_VARIABLE_MACROS: &str = "macros with two variables";

/// Whether an API server of this version lets a new expression use one of our functions. It allows
/// a library one version after the one that brought it, so that a downgrade breaks nothing.
pub fn is_in_kubernetes(name: &str, version: KubeVersion) -> bool {
    let first_minor = match name.split('.').next().unwrap_or_default() {
        "math" => return false,
        "sets" => 30,
        "ip" | "isIP" | "cidr" | "isCIDR" => 31,
        "format" if name != "format" => 32,
        TWO_VARIABLE_MACROS => 33,
        "semver" | "isSemver" => 34,
        "lists" | "slice" | "flatten" | "distinct" | "reverse" | "sort" | "sortBy" => 35,
        "includes" => 38,
        _ => 0,
    };
    version >= KubeVersion::v1(first_minor)
}

#[derive(Clone, Copy, PartialEq)]
pub enum CallStyle {
    /// `size(list)`
    Function,
    /// `list.size()`
    Method,
}

/// A function that an expression calls, which need not exist.
#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub style: CallStyle,
    /// The libraries that have a function of this name and style.
    libraries: Vec<&'static Library>,
}

impl Function {
    pub fn find(name: &str, style: CallStyle) -> Self {
        let has_function = |library: &&Library| match style {
            CallStyle::Function => library.functions.contains(&name),
            CallStyle::Method => library.methods.contains(&name),
        };
        Self {
            name: name.to_owned(),
            style,
            libraries: LIBRARIES.into_iter().filter(has_function).collect(),
        }
    }

    pub fn exists(&self) -> bool {
        !self.libraries.is_empty()
    }

    pub fn call<'a>(&self, arguments: &[CelValue<'a>], meter: &mut Meter<'a>) -> CelResult<'a> {
        for library in &self.libraries {
            match (library.call)(&self.name, arguments, meter) {
                Err(Failure::NoOverload) => {}
                outcome => return outcome,
            }
        }
        if !self.exists() {
            let why = "a function is not known";
            return Err(Failure::Other(FailureKind::Unsupported, why));
        }
        Err(meter.no_overload(&self.name, arguments))
    }
}
