//! What the files that define functions share.

use cel::ExecutionError;
use cel::common::types::{CelList, CelMap, CelMapKey, CelString};
use cel::common::value::{CowVal, FromVal, Val};

pub type CelResult<T> = Result<T, ExecutionError>;
pub type CallArguments<'b, 'v> = Vec<CowVal<'b, 'v>>;
pub type CelItems<'v> = [Box<dyn Val + 'v>];

/// An error that an API server would have too.
pub fn failure(function: &str, why: &str) -> ExecutionError {
    ExecutionError::function_error(function, why)
}

/// An error for what an API server can do, and this program cannot.
pub fn unsupported(why: &str) -> ExecutionError {
    ExecutionError::InternalError(why.to_owned())
}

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

/// Makes a CEL type of a struct that is `Clone` and `PartialEq`. More methods of `Val` may follow.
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

/// The crate's own order differs from run to run.
pub fn sorted_entries<'m, 'v>(map: &'m CelMap<'v>) -> Vec<(&'m CelMapKey<'v>, &'m (dyn Val + 'v))> {
    let entries = map.inner().iter();
    let mut sorted: Vec<_> = entries.map(|(key, value)| (key, value.as_ref())).collect();
    sorted.sort_by_key(|&(key, _)| key);
    sorted
}
