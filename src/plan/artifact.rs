//! One artifact of a plan, with its parameters put in.

use std::path::{Path, PathBuf};

use krm_yaml::{Node, Value};

use super::spec::ArtifactSpec;
use crate::config::{self, Params};
use crate::diagnostic::{Error, Frame, Result};
use crate::fs::names;
use crate::pipeline::{IfEmpty, OutputDestination, Prune, Stale};

/// What this run does with an artifact.
#[derive(Clone, Copy, PartialEq)]
pub enum Involvement {
    None,
    /// It is only the source of one that is written.
    Built,
    Written,
}

pub struct ResolvedArtifact {
    pub spec: ArtifactSpec,
    /// What `spec` was read from.
    pub value: Node,
    pub params: Params,
    pub frame: Frame,
    /// The indexes of the artifacts that are its sources, in the order of `spec.sources`.
    pub needs: Vec<usize>,
    /// One more than the highest among those.
    pub level: usize,
    pub involvement: Involvement,
    /// Whether `-l` chooses it, and no other chosen artifact is made from it, in any shard.
    pub is_final: bool,
    /// The index of its entry in `spec.each`.
    pub environment: usize,
}

impl ResolvedArtifact {
    /// `written` is without its `each`.
    pub fn new(written: &Node, params: Params, environment: usize) -> Result<Self> {
        let value = substitute(written, &params)?;
        let spec: ArtifactSpec = config::read(value.value())?;
        let frame = Frame {
            name: format!("artifact {}", spec.name.value),
            position: written.value().position(),
        };
        let artifact = Self {
            spec,
            value,
            params,
            frame,
            needs: Vec::new(),
            level: 0,
            involvement: Involvement::None,
            is_final: false,
            environment,
        };
        check_not_widened(written.value().get("output"), &artifact.params)
            .map_err(|error| error.within(&artifact.frame))?;
        if let Some(fault) = output_problem(&artifact.spec.output) {
            let output = &artifact.spec.output.value;
            return Err(artifact.at_output(Error::new(format!(
                "the output `{output}` must be below the base folder, but {fault}"
            ))));
        }
        Ok(artifact)
    }

    /// Whether `--stdout` prints it, and `--apply` applies it.
    pub fn is_sent(&self) -> bool {
        self.is_final && self.involvement == Involvement::Written
    }

    pub fn name(&self) -> &str {
        &self.spec.name
    }

    /// Its file or folder, below the base.
    pub fn output(&self) -> PathBuf {
        names::clean(&self.spec.output).into()
    }

    pub fn at_output(&self, error: Error) -> Error {
        self.spec.output.locate(error).within(&self.frame)
    }

    pub fn destination(&self, base: &Path) -> OutputDestination {
        if !self.spec.output.ends_with('/') {
            return OutputDestination::File {
                folder: base.to_owned(),
                name: self.output(),
            };
        }
        // An artifact without resources has failed already, unless it has `allowEmpty`.
        let prune = Prune {
            stale: Stale::Manifests,
            if_empty: IfEmpty::Prune,
            keep: self.spec.keep.to_vec(),
        };
        OutputDestination::Folder {
            path: base.join(self.output()),
            format: None,
            prune: Some(prune),
        }
    }
}

/// Each step has its own `when`, so the steps get their parameters one by one.
fn substitute(written: &Node, params: &Params) -> Result<Node> {
    let steps = written.value().get("steps");
    if !steps.is_seq() {
        return params.substitute(written.value());
    }
    let mut without_steps = written.clone();
    without_steps.insert("steps", Node::null());
    let mut value = params.substitute(without_steps.value())?;
    let filled: Result<Vec<_>> = steps
        .items()
        .map(|step| params.substitute_switchable(step))
        .collect();
    value.insert("steps", Node::seq(filled?).in_place_of(steps));
    Ok(value)
}

pub fn is_off(artifact: Value<'_>, params: &Params) -> Result<bool> {
    let when = artifact.get("when");
    if !when.exists() {
        return Ok(false);
    }
    if when.is_unset() {
        let position = artifact.position_of_entry(&krm_yaml::Path::of(&["when"]));
        return Err(Error::new("`when` is empty").or_at(position));
    }
    Ok(!config::read::<bool>(params.condition(when)?.value())?)
}

/// Fails if an empty parameter would make an `output` or an owned folder point at the folder above,
/// where pruning would remove the files of other environments.
pub fn check_not_widened(written: Value<'_>, params: &Params) -> Result<()> {
    match params.empty_path_segment(written.raw_text()) {
        Some(segment) => Err(Error::at(
            written,
            format!(
                "`{segment}` leaves a part of the path `{}` empty, so the plan would write to and \
                prune the wrong folder; give the parameter a value",
                written.raw_text()
            ),
        )),
        None => Ok(()),
    }
}

/// Why an `output`, or a folder of `owns`, is not below the base.
pub fn output_problem(output: &str) -> Option<&'static str> {
    if names::clean(output).is_empty() {
        return Some("it is the base folder itself, which pruning would empty");
    }
    names::problem(if output.starts_with('/') {
        output
    } else {
        output.trim_end_matches('/')
    })
}

/// `outputs` has one path for each artifact.
pub fn check_overlaps(artifacts: &[ResolvedArtifact], outputs: &[PathBuf]) -> Result<()> {
    let mut sorted: Vec<_> = outputs.iter().zip(artifacts).collect();
    sorted.sort_by_key(|&(output, _)| output);
    let describe = |artifact: &ResolvedArtifact| {
        format!("`{}` ({})", artifact.name(), artifact.spec.output.value)
    };
    for [(outer_path, outer), (inner_path, inner)] in sorted.array_windows() {
        if inner_path.starts_with(outer_path) {
            let message = format!(
                "the outputs of {} and {} overlap; give each its own",
                describe(outer),
                describe(inner)
            );
            return Err(inner.spec.output.error(message));
        }
    }
    Ok(())
}
