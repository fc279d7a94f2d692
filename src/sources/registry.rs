//! The built-in sources.

use super::source::SourceType;
use super::{exec, files, generator, helm, resources};

pub const BUILT_IN: [SourceType; 7] = [
    files::FILES,
    files::TEMPLATES,
    resources::RESOURCES,
    generator::CONFIG_MAP,
    generator::SECRET,
    helm::HELM,
    exec::EXEC,
];
