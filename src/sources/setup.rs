//! What a source or a step can see: while it is built from its config, and while it runs.

use std::collections::HashMap;

use krm_kube::{KubeVersion, annotations};
use krm_yaml::Value;
use serde::de::DeserializeOwned;

use super::inputs::{DeclaredInputs, Usage};
use super::previous::PreviousOutput;
use crate::config::{self, Argv, Numbers, Params, Timeout};
use crate::diagnostic::{Error, Result};
use crate::fs::{Sandbox, names};
use crate::process::{Interrupt, Process};
use crate::stream::Resource;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum ExecPermission {
    #[default]
    Denied,
    Granted,
}

/// What a step or source can see while it is built from its config.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub sandbox: &'a Sandbox,
    /// The folder of the file that holds the config, as a name in the sandbox.
    pub folder: &'a str,
    pub params: &'a Params,
    pub exec: ExecPermission,
    pub numbers: Numbers,
}

impl Setup<'_> {
    pub fn read<T: DeserializeOwned>(&self, value: Value<'_>) -> Result<T> {
        config::read_with(value, self.numbers)
    }

    /// The name in the sandbox of a file that this config names.
    pub fn name_of(&self, file: &str) -> String {
        names::join(self.folder, file)
    }

    /// A program of our choice, which runs in this config's folder.
    pub fn process(&self, command: Argv, timeout: Option<Timeout>) -> Process {
        Process::new(
            command,
            self.sandbox.disk_path(self.folder),
            timeout.unwrap_or_default(),
        )
    }

    /// A program that the config chooses, which needs permission.
    pub fn exec_process(&self, command: Argv, timeout: Option<Timeout>) -> Result<Process> {
        if self.exec == ExecPermission::Denied {
            let program = command.program();
            return Err(Error::new(format!(
                "running `{program}` needs --allow-exec, or KRM_OVERLAY_ALLOW_EXEC=1, \
                if you trust this config"
            )));
        }
        Ok(self.process(command, timeout))
    }
}

/// What to do about a file of manifests that cannot be read.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum OnError {
    #[default]
    Stop,
    KeepGoing,
}

/// How the result of a run is judged.
#[derive(Clone, Copy, Default)]
pub struct Validation {
    /// Whether what the steps wrote is checked. None means yes.
    pub is_on: Option<bool>,
    pub kube_version: Option<KubeVersion>,
}

impl Validation {
    pub const OFF: Self = Self {
        is_on: Some(false),
        kube_version: None,
    };

    pub fn checks_what_steps_wrote(self) -> bool {
        self.is_on.unwrap_or(true)
    }

    /// These settings, and for what they leave open the others.
    pub fn or(self, others: Self) -> Self {
        Self {
            is_on: self.is_on.or(others.is_on),
            kube_version: self.kube_version.or(others.kube_version),
        }
    }
}

/// What a run does to the files that it has read.
#[derive(Clone, Copy, PartialEq)]
pub enum InputFiles {
    Kept,
    /// As under `-i`. The next run then reads the result of this one.
    Replaced,
}

impl InputFiles {
    /// Whether the result will take the place of the file that this resource was read from. kpt
    /// does that too.
    pub fn will_replace(self, resource: &Resource) -> bool {
        // kustomize may send a file's path too, but never writes to it.
        let is_from_kpt = resource.origin.is_named_by_orchestrator
            && !annotations::of(resource.root())
                .get(annotations::KUSTOMIZE_ID)
                .exists();
        resource.origin.input.is_some() && (self == Self::Replaced || is_from_kpt)
    }
}

/// What a step or source can see while it runs.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub sandbox: &'a Sandbox,
    pub inputs: &'a DeclaredInputs,
    pub interrupt: Interrupt,
    pub on_error: OnError,
    /// None if the run has no files for its output.
    pub previous: Option<&'a PreviousOutput>,
    pub input_files: InputFiles,
    pub validation: Validation,
}

impl<'a> Environment<'a> {
    /// For a run that stops at the first error, and replaces no output.
    pub fn new(sandbox: &'a Sandbox, inputs: &'a DeclaredInputs, interrupt: Interrupt) -> Self {
        Self {
            sandbox,
            inputs,
            interrupt,
            on_error: OnError::Stop,
            previous: None,
            input_files: InputFiles::Kept,
            validation: Validation::default(),
        }
    }

    /// The config's patches and templates by name, each with the pattern that gives it.
    pub fn fragments(&self) -> HashMap<String, &'a str> {
        let mut fragments = self.inputs.files(Usage::Patch, self.sandbox);
        fragments.extend(self.inputs.files(Usage::Template, self.sandbox));
        fragments
    }
}
