//! Why the evaluation of a CEL expression produced no value.
//!
//! No description quotes a value that the expression computed with, as it may come from a Secret.

use super::value::CelValue;

/// Why an evaluation produced no value.
#[derive(Debug, PartialEq)]
pub enum EvaluationError {
    /// The expression read a field or map key, of this name, that does not exist.
    NoSuchField(String),
    /// The expression read a list at this index, which is out of range.
    NoSuchItem(String),
    TooCostly(CostLimit),
    /// Any other error, with a description.
    Other(FailureKind, String),
}

/// The limit that an evaluation went over.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CostLimit {
    /// The API server's limit on cost, so the API server would stop too.
    OfServer,
    /// Our limit on the bytes that are copied and compared. The API server might succeed.
    OfBytes,
}

/// The cause of an evaluation error, which decides whether an API server would fail too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureKind {
    /// The API server would fail too: for example, a string is not a duration, or a divisor is zero.
    BadValue,
    /// A function or an operator does not take values of these types.
    WrongType,
    /// The API server might succeed, as it has other limits, and a later one has more functions.
    Unsupported,
    /// The result depends on a `CelValue::Unknown`. The description says what that value is.
    NeedsCluster,
}

/// An [`EvaluationError`] while the evaluation still runs. It is cheap to make, because `&&` and
/// `||` often discard one.
#[derive(Clone, Copy)]
pub enum Failure<'a> {
    NoSuchField(&'a str),
    NoSuchItem(i64),
    TooCostly(CostLimit),
    /// A function or operator does not take these arguments. The evaluator adds its name and their
    /// types.
    NoOverload,
    Other(FailureKind, &'a str),
}

pub type CelResult<'a, T = CelValue<'a>> = Result<T, Failure<'a>>;

impl<'a> Failure<'a> {
    /// An error that an API server would raise too, such as for `ip('x')`.
    pub fn bad_value(why: &'a str) -> Self {
        Self::Other(FailureKind::BadValue, why)
    }

    /// Whether a cluster might compute a value where we cannot.
    pub fn is_uncertain(self) -> bool {
        matches!(
            self,
            Self::Other(FailureKind::Unsupported | FailureKind::NeedsCluster, _)
        )
    }
}

/// Fails if only a cluster knows the value.
pub fn known(value: CelValue<'_>) -> CelResult<'_> {
    match value {
        CelValue::Unknown(what) => Err(Failure::Other(FailureKind::NeedsCluster, what)),
        _ => Ok(value),
    }
}

impl From<Failure<'_>> for EvaluationError {
    fn from(failure: Failure<'_>) -> Self {
        match failure {
            Failure::NoSuchField(name) => Self::NoSuchField(name.to_owned()),
            Failure::NoSuchItem(index) => Self::NoSuchItem(format!("[{index}]")),
            Failure::TooCostly(limit) => Self::TooCostly(limit),
            Failure::NoOverload => Self::Other(
                FailureKind::WrongType,
                "a value has the wrong type".to_owned(),
            ),
            Failure::Other(kind, why) => Self::Other(kind, why.to_owned()),
        }
    }
}
