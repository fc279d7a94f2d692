//! Helpers for implementing CEL functions and types on top of the `cel` crate: errors, conversions
//! and the `cel_type!` macro. The files that define functions, such as `strings.rs` and `time.rs`,
//! share them.

use cel::ExecutionError;
use cel::common::types::{CelList, CelMap, CelMapKey, CelString};
use cel::common::value::{CowVal, FromVal, Val};

pub type CelResult<T> = Result<T, ExecutionError>;
/// The arguments of a call. For a method, the receiver comes first.
pub type CallArguments<'b, 'v> = Vec<CowVal<'b, 'v>>;
/// The items of a CEL list.
pub type CelItems<'v> = [Box<dyn Val + 'v>];

/// An error that an API server would raise too, such as for `ip('x')`.
pub fn failure(function: &str, why: &str) -> ExecutionError {
    ExecutionError::function_error(function, why)
}

/// An error for something that an API server can evaluate and we cannot. Validation skips a CRD's
/// rule that fails in this way, instead of refusing the resource.
pub fn unsupported(why: &str) -> ExecutionError {
    ExecutionError::InternalError(why.to_owned())
}

/// Downcasts a CEL value to `T`, or fails with a type error.
pub fn cast<'b, 'v, T: FromVal<'b, 'v> + Val>(value: &'b (dyn Val + 'v)) -> CelResult<&'b T> {
    value
        .downcast_ref()
        .ok_or_else(|| ExecutionError::UnexpectedType {
            got: value.get_type().name().to_owned(),
            want: T::cel_type().name().to_owned(),
        })
}

pub fn string(text: impl Into<String>) -> CelString<'static> {
    CelString::from(text.into())
}

pub fn list_of_strings<'a>(texts: impl IntoIterator<Item = &'a str>) -> CelList<'static> {
    let boxed = |text| Box::new(string(text)) as Box<dyn Val>;
    texts.into_iter().map(boxed).collect::<Vec<_>>().into()
}

/// Makes a struct usable as a CEL value, by implementing `Val` for it. The struct must be `Clone`
/// and `PartialEq`. Any arguments after the CEL type are further methods of `Val`.
macro_rules! cel_type {
    ($name:ident, $cel_type:expr $(, $method:item)*) => {
        impl cel::common::value::StaticVal for $name {}

        impl cel::common::value::Val for $name {
            fn get_type(&self) -> &cel::common::types::Type {
                Self::cel_type()
            }

            fn cel_type() -> &'static cel::common::types::Type {
                static TYPE: std::sync::LazyLock<cel::common::types::Type> =
                    std::sync::LazyLock::new(|| $cel_type);
                &TYPE
            }

            fn equals(&self, other: &dyn cel::common::value::Val) -> bool {
                other.downcast_ref::<Self>() == Some(self)
            }

            fn clone_as_boxed<'v>(&self) -> Box<dyn cel::common::value::Val + 'v> {
                Box::new(self.clone())
            }

            fn as_any(&self) -> Option<&dyn std::any::Any> {
                Some(self)
            }

            $($method)*
        }
    };
}
pub(super) use cel_type;

/// The entries of a map, sorted by key. The `cel` crate's own order differs from run to run.
pub fn sorted_entries<'m, 'v>(map: &'m CelMap<'v>) -> Vec<(&'m CelMapKey<'v>, &'m (dyn Val + 'v))> {
    let entries = map.inner().iter();
    let mut sorted: Vec<_> = entries.map(|(key, value)| (key, value.as_ref())).collect();
    sorted.sort_by_key(|&(key, _)| key);
    sorted
}
