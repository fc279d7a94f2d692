//! How a tree is built.

use crate::fs::Sandbox;
use crate::overlay::{Explain, Registry, Validation};
use crate::process::Interrupt;
use crate::sources::ExecPermission;

/// Which files a kustomization may read. Its bases may be anywhere.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum LoadRestrictor {
    /// Those in or below its own folder.
    #[default]
    RootOnly,
    None,
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub restrictor: LoadRestrictor,
    /// If a config names the tree, what that config may read.
    pub sandbox: Option<&'a Sandbox>,
    /// For the Overlays in the tree.
    pub registry: &'a Registry,
    /// For the Overlays in the tree. It wins over their own settings.
    pub validation: Validation,
    pub exec: ExecPermission,
    pub explain: Explain,
    pub interrupt: Interrupt,
    /// For the program, if the tree is handed over to it.
    pub program_flags: &'a [&'a str],
}
