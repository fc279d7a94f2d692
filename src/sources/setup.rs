//! The context that sources and steps receive.
//!
//! They get a [`Setup`] while they are built from their config, with the parameters and the
//! permission to run programs. They get an [`Environment`] while they run, with the settings of
//! that run. Both hold the [`Sandbox`], the set of files that a config may read.

use std::collections::HashMap;

use krm_kube::{KubeVersion, annotations};
use krm_yaml::Value;
use serde::de::DeserializeOwned;

use super::inputs::{DeclaredInputs, Usage};
use super::previous::PreviousOutput;
use crate::config::{self, Argv, Numbers, Params, Timeout};
use crate::diagnostic::{Error, Result};
use crate::fetch::Fetcher;
use crate::fs::{Sandbox, names};
use crate::process::{Interrupt, Process};
use crate::stream::Resource;

/// Whether a config may run programs of its own choice, which `--allow-exec` grants.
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
    pub fetcher: &'a Fetcher,
    /// Whether the config is compiled only to be bundled, for which its remote files are needed now.
    pub is_for_bundle: bool,
    /// Whether the config's numbers are still as the user wrote them. kustomize turns `1.20` into
    /// `1.2` before it passes a config on.
    pub numbers: Numbers,
}

impl Setup<'_> {
    /// Deserialises a part of the config.
    pub fn read<T: DeserializeOwned>(&self, value: Value<'_>) -> Result<T> {
        config::read_with(value, self.numbers)
    }

    /// Converts a path that is relative to this config into a name in the sandbox.
    pub fn name_of(&self, file: &str) -> String {
        names::join(self.folder, file)
    }

    /// Prepares a program to run in this config's folder. It checks no permission, so it is only
    /// for programs that we choose, such as `helm`.
    pub fn process(&self, command: Argv, timeout: Option<Timeout>) -> Process {
        Process::new(
            command,
            self.sandbox.disk_path(self.folder),
            timeout.unwrap_or_default(),
        )
    }

    /// Prepares a program that the config chooses. Fails without `--allow-exec`.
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

/// What to do when a file of manifests cannot be read, or a plan's artifact fails.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum OnError {
    #[default]
    Stop,
    /// `--keep-going`: report the error and continue with the rest.
    KeepGoing,
}

/// The settings for validating a run's result, from the flags or the config.
#[derive(Clone, Copy, Default)]
pub struct Validation {
    /// Whether to validate what the steps wrote. `None` means not set, which defaults to true.
    pub is_on: Option<bool>,
    /// The Kubernetes version to validate for, if the user gave one.
    pub kube_version: Option<KubeVersion>,
}

impl Validation {
    pub const OFF: Self = Self {
        is_on: Some(false),
        kube_version: None,
    };

    /// The same Kubernetes version, with the check after a run as it is by default.
    pub fn with_default_check(self) -> Self {
        Self {
            is_on: None,
            ..self
        }
    }

    pub fn checks_what_steps_wrote(self) -> bool {
        self.is_on.unwrap_or(true)
    }

    /// Fills in the settings that are not set here from `fallback`.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            is_on: self.is_on.or(fallback.is_on),
            kube_version: self.kube_version.or(fallback.kube_version),
        }
    }
}

/// What a run does to the files that it has read.
#[derive(Clone, Copy, PartialEq)]
pub enum InputFiles {
    Kept,
    /// The files are edited in place, as with `-i`. The next run then reads this run's result.
    Replaced,
}

impl InputFiles {
    /// Whether the result will overwrite the file that `resource` was read from. That is also the
    /// case when kpt runs us, since kpt writes the result back itself.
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
    /// The files that the config names.
    pub inputs: &'a DeclaredInputs,
    pub interrupt: Interrupt,
    pub on_error: OnError,
    /// The output that this run replaces, for `preserve`. `None` if the output does not go to
    /// files.
    pub previous: Option<&'a PreviousOutput>,
    pub input_files: InputFiles,
    pub validation: Validation,
}

impl<'a> Environment<'a> {
    /// Creates the environment of a run that stops at the first error, and replaces no files.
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

    /// Returns the config's patch and template files, which are not manifests to read as they are.
    /// The map is from each file's name to the pattern that matches it.
    pub fn fragments(&self) -> HashMap<String, &'a str> {
        let mut fragments = self.inputs.files(Usage::Patch, self.sandbox);
        fragments.extend(self.inputs.files(Usage::Template, self.sandbox));
        fragments
    }
}
