//! A config file, as its steps see it.

use indexmap::IndexMap;
use krm_yaml::Node;

use super::spec::Module;
use crate::config::{Located, Numbers};
use crate::diagnostic::{Error, Result, Sink, suggestion};
use crate::fs::{Sandbox, names};
use crate::sources::Validation;
use crate::stream::{Origin, read};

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
        let count_before = self.crds.len();
        for name in sandbox.expand(&names::join(&self.folder, pattern))? {
            let documents = sandbox.documents(&name)?;
            // These files are not output, so warnings about them would not help.
            for resource in read::of_source(documents, Origin::unnamed(), &mut sink.fork()) {
                if resource.identity().is_crd() {
                    self.crds.push(resource.root().to_node());
                }
            }
        }
        if self.crds.len() == count_before {
            return Err(Error::new(format!(
                "{pattern} holds no CustomResourceDefinition"
            )));
        }
        Ok(())
    }
}
