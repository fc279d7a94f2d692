//! Errors, warnings and notes as data. Code builds a [`Diagnostic`] where a problem arises, and
//! every diagnostic leaves through one [`Sink`], which masks the values of Secrets.
//!
//! `record` defines a diagnostic, and `error` the [`Error`] that carries one or more. `sink`
//! collects them and, using `secrets`, turns them into the types in `masked`, which are the only
//! ones that may be printed. `describe` formats a diagnostic as text, `excerpt` adds the source
//! line with a caret, and `escape` neutralises control characters. `credentials` hides the passwords
//! in URLs. `hints` limits the searches for similar names.

mod credentials;
mod describe;
mod error;
mod escape;
mod excerpt;
mod hints;
mod masked;
mod record;
mod secrets;
mod sink;

pub use credentials::without_credentials;
pub use error::{Error, Result};
pub use escape::escape;
pub use hints::{Hint, HintBudget};
pub use krm_kube::message::Message;
pub use krm_yaml::wording::{counted, io_reason, nearest, some_of, suggestion};
pub use masked::{MaskedDiagnostic, MaskedLine};
pub use record::{
    Diagnostic, ErrorKind, Frame, Note, OrchestratorFile, QuotedLine, ResourceRef, RootNames,
    Severity, TraceFrame,
};
pub use secrets::{MASK, Secrets, ValueMask};
pub use sink::{Sink, Strictness};
