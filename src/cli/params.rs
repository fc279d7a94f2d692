//! The flags that give a config its parameters.

use std::path::PathBuf;

use clap::{Args, ValueHint};

use super::values::setting;
use crate::config::Setting;
use crate::diagnostic::{Result, Sink};
use crate::pipeline::Writes;
use crate::{fs, overlay};

#[derive(Args)]
pub struct ParamArgs {
    /// Set a parameter; it beats --params
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    set: Vec<Setting>,
    /// Take parameters from a YAML map; may be repeated, and later files win
    #[arg(long = "params", value_name = "FILE", value_hint = ValueHint::FilePath)]
    files: Vec<PathBuf>,
}

impl ParamArgs {
    pub fn settings(&self, sink: &mut Sink) -> Result<Vec<Setting>> {
        let mut settings = Vec::new();
        for file in &self.files {
            let documents = krm_yaml::parse(&fs::read::text(file)?)?;
            settings.push(Setting::Map(overlay::parameters_in(&documents, sink)?));
        }
        settings.extend(self.set.iter().cloned());
        Ok(settings)
    }

    /// Writes that keep the parameter files safe. One may be a pipe, which has no real path.
    pub fn guarded_writes(&self) -> Writes {
        let mut writes = Writes::default();
        for real in self.files.iter().flat_map(|file| file.canonicalize()) {
            writes.protect_file(real, "a parameter file");
        }
        writes
    }
}
