//! One artifact of a plan, after `each` is expanded and its parameters are substituted.
//!
//! An artifact is one file or folder of manifests that `render` builds, such as
//! `output: deploy/prod/ingress/`. `resolve.rs` creates a [`ResolvedArtifact`] for each. The checks
//! of output paths are here too. They are strict because `render` prunes an output folder: it
//! deletes the manifests in it that the artifact no longer produces.

use std::path::{Path, PathBuf};

use krm_yaml::{Node, Value};

use super::spec::ArtifactSpec;
use crate::config::{self, Params, Substituted};
use crate::diagnostic::{Error, Frame, Result};
use crate::fs::names;
use crate::pipeline::{IfEmpty, OutputDestination, Prune, Stale};

/// What this run does with an artifact.
#[derive(Clone, Copy, PartialEq)]
pub enum Involvement {
    /// `-l` or `--shard` leaves it out, and no selected artifact needs it.
    None,
    /// It is built but not written, because it is only needed as a source of a selected artifact.
    Built,
    /// It is selected, so it is built and becomes part of the output.
    Written,
}

/// An artifact's config, with its place in the dependency graph and its part in this run.
pub struct ResolvedArtifact {
    pub spec: ArtifactSpec,
    /// The YAML that `spec` was read from, which `show` prints.
    pub value: Node,
    /// The entries of `spec.steps` and `spec.validators`, with their computed fields.
    pub steps: Vec<Substituted>,
    pub validators: Vec<Substituted>,
    /// The plan's parameters, with those of this artifact's `each` entries.
    pub params: Params,
    /// The context to add to messages: the artifact's name and its position in the plan.
    pub frame: Frame,
    /// The indexes of the artifacts that this one names as `artifact:` sources, in the order of
    /// `spec.sources`. Set by `graph::link`.
    pub dependencies: Vec<usize>,
    /// The depth in the dependency graph: 0 without dependencies, and otherwise one more than the
    /// highest level among them.
    pub level: usize,
    pub involvement: Involvement,
    /// Whether it matches `-l`, and is not a source of another matching artifact in any shard. Only
    /// final artifacts are printed or applied.
    pub is_final: bool,
    /// The index of the entry of the plan's `spec.each` that it was made for.
    pub environment: usize,
}

impl ResolvedArtifact {
    /// Substitutes `params` in an artifact's config, and checks its `output`. `config_node` is the
    /// artifact as the user wrote it, without its `each`.
    pub fn new(config_node: &Node, params: Params, environment: usize) -> Result<Self> {
        let mut without_steps = config_node.clone();
        for key in STEP_LISTS {
            if config_node.value().get(key).is_seq() {
                without_steps.insert(key, Node::null());
            }
        }
        let value = params.substitute(without_steps.value())?;
        let spec: ArtifactSpec = config::read(value.value())?;
        let steps = substitute_steps(config_node.value().get("steps"), &spec.steps, &params)?;
        let validators = config_node.value().get("validators");
        let validators = substitute_steps(validators, &spec.validators, &params)?;
        let frame = Frame {
            name: format!("artifact {}", spec.name.value),
            position: config_node.value().position(),
        };
        let artifact = Self {
            spec,
            value,
            steps,
            validators,
            params,
            frame,
            dependencies: Vec::new(),
            level: 0,
            involvement: Involvement::None,
            is_final: false,
            environment,
        };
        check_no_empty_segment(config_node.value().get("output"), &artifact.params)
            .map_err(|error| error.within(&artifact.frame))?;
        if let Some(problem) = output_problem(&artifact.spec.output) {
            let output = &artifact.spec.output.value;
            return Err(artifact.locate_at_output(Error::new(format!(
                "the output `{output}` must be below the base folder, but {problem}"
            ))));
        }
        Ok(artifact)
    }

    /// Whether `--stdout` prints it, and `--apply` applies it.
    pub fn is_printed_or_applied(&self) -> bool {
        self.is_final && self.involvement == Involvement::Written
    }

    /// Whether one of its sources runs another program.
    pub fn has_program_source(&self) -> bool {
        let mut sources = self.spec.sources.iter().map(Node::value);
        sources.any(|source| {
            ["helm", "exec", "git"]
                .iter()
                .any(|key| source.get(key).exists())
        })
    }

    pub fn name(&self) -> &str {
        &self.spec.name
    }

    /// The artifact's file or folder, relative to the base folder (`-o`).
    pub fn output(&self) -> PathBuf {
        names::clean(&self.spec.output).into()
    }

    /// Makes `error` point to the artifact's `output` in the plan.
    pub fn locate_at_output(&self, error: Error) -> Error {
        self.spec.output.locate(error).within(&self.frame)
    }

    /// Says where to write the artifact: an `output` that ends in `/` is a folder to write and
    /// prune, and any other is a single file.
    pub fn destination(&self, base: &Path) -> OutputDestination {
        if !self.spec.output.ends_with('/') {
            return OutputDestination::File {
                folder: base.to_owned(),
                name: self.output(),
            };
        }
        // Pruning everything is safe here: an empty artifact gets this far only with `allowEmpty`.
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

/// The keys of an artifact whose entries are substituted one by one, because each can be switched
/// off by its own `when`, and can read the resource.
const STEP_LISTS: [&str; 2] = ["steps", "validators"];

/// Substitutes parameters in each step of the list `configured`. If that is one whole expression,
/// its result is in `from_expression` already.
fn substitute_steps(
    configured: Value<'_>,
    from_expression: &[Node],
    params: &Params,
) -> Result<Vec<Substituted>> {
    let listed = configured.items().map(|step| params.substitute_step(step));
    let given = from_expression.iter().cloned().map(Substituted::constant);
    listed.chain(given.map(Ok)).collect()
}

/// Whether the artifact has a `when` that is false.
pub fn is_disabled(artifact: Value<'_>, params: &Params) -> Result<bool> {
    let when = artifact.get("when");
    if !when.exists() {
        return Ok(false);
    }
    if when.is_unset() {
        let position = artifact.position_of_entry(&krm_yaml::Path::of(&["when"]));
        return Err(
            Error::new("`when` is empty; give it a condition, or remove it").or_at(position),
        );
    }
    Ok(!config::read::<bool>(params.condition(when)?.value())?)
}

/// Fails if an empty parameter leaves a segment of an `output` or `owns` path empty. For example,
/// `deploy/${{ params.env }}/` would become `deploy/`, where pruning would remove the files of
/// other environments.
pub fn check_no_empty_segment(path: Value<'_>, params: &Params) -> Result<()> {
    match params.empty_path_segment(path.raw_text()) {
        Some(segment) => Err(Error::at(
            path,
            format!(
                "`{segment}` leaves a part of the path `{}` empty, so the plan would write to and \
                prune the wrong folder; give the parameter a value",
                path.raw_text()
            ),
        )),
        None => Ok(()),
    }
}

/// Returns the reason why an `output`, or a folder of `owns`, is not below the base folder, if any.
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

/// Fails if one artifact's output is the same as another's, or inside it. `outputs` has the path of
/// each artifact, in the same order.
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
