//! Errors and warnings as data. They are worded where they arise, and all leave through one
//! [`Sink`].

mod describe;
mod error;
mod escape;
mod excerpt;
mod hints;
mod masked;
mod record;
mod secrets;
mod sink;

pub use error::{Error, Result};
pub use escape::escape;
pub use hints::{Hint, HintBudget};
pub use krm_kube::message::Message;
pub use krm_yaml::wording::{counted, io_reason, nearest, suggestion};
pub use masked::{MaskedDiagnostic, MaskedLine};
pub use record::{
    Diagnostic, DoubtfulLine, ErrorKind, Frame, Note, OrchestratorFile, ResourceRef, Severity,
    TraceFrame,
};
pub use secrets::{MASK, Secrets, ValueMask};
pub use sink::{Sink, Strictness};
