//! [`Library`]: a group of CEL functions, such as those on quantities.

use crate::cel::cost::Meter;
use crate::cel::error::CelResult;
use crate::cel::value::CelValue;

pub struct Library {
    /// The names that are called as `name(a, b)`.
    pub functions: &'static [&'static str],
    /// The names that are called as `a.name(b)`.
    pub methods: &'static [&'static str],
    /// Calls a function by its name, and charges what the API server does. The receiver of a method
    /// is the first argument. Fails with `NoOverload` if the function does not take the arguments.
    pub call: for<'a> fn(&str, &[CelValue<'a>], &mut Meter<'a>) -> CelResult<'a>,
}
