//! A config file, as its steps see it.

use indexmap::IndexMap;
use krm_yaml::Node;

use super::spec::Module;
use crate::config::{Located, Numbers};
use crate::diagnostic::{Result, Sink, suggestion};
use crate::fs::{Sandbox, names};
use crate::sources::Validation;
use crate::stream::{ResourceOrigin, read};

pub struct FileScope {
    pub(super) name: String,
    pub(super) folder: String,
    pub(super) modules: IndexMap<String, Module>,
    pub(super) crds: Vec<Node>,
    pub(super) numbers: Numbers,
    pub(super) validation: Validation,
}

impl FileScope {
    pub(super) fn module(&self, name: &Located<String>) -> Result<&Module> {
        self.modules.get(&name.value).ok_or_else(|| {
            let hint = suggestion(name, self.modules.keys());
            name.error(format!("`spec.modules` has no `{}`; {hint}", name.value))
        })
    }

    /// Reads the files of one entry of `spec.schemas`.
    pub(super) fn add_crds(&mut self, pattern: &str, sandbox: &Sandbox, sink: &Sink) -> Result<()> {
        let mut resources = Vec::new();
        for name in sandbox.expand(&names::join(&self.folder, pattern))? {
            let documents = sandbox.documents(&name)?;
            // These files are not output, so warnings about them would not help.
            resources.extend(read::of_source(
                documents,
                ResourceOrigin::unnamed(),
                &mut sink.fork(),
            ));
        }
        self.crds.extend(read::crds(&resources, pattern)?);
        Ok(())
    }
}
