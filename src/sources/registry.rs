//! The list of built-in sources.
//!
//! `overlay/registry.rs` starts from this list. A source that is added here can be used in the
//! `add` step and in the `sources` of a plan's artifacts.

use super::source::SourceType;
use super::{exec, files, generator, git, helm, resources};

pub const BUILT_IN: [SourceType; 8] = [
    files::FILES,
    files::TEMPLATES,
    resources::RESOURCES,
    generator::CONFIG_MAP,
    generator::SECRET,
    git::GIT,
    helm::HELM,
    exec::EXEC,
];
