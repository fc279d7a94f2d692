//! Compiles a plan's hooks, sources, steps and validators, before any of them runs.
//!
//! This is the stage after `resolve.rs`, for both `render` and `show`. Each artifact to build gets
//! a [`Recipe`], which `build.rs` runs. Compiling also records every file that the plan names, even
//! in artifacts that this run skips, so that none of them is overwritten or pruned.

use krm_yaml::{Node, Value};

use super::apply::Applier;
use super::artifact::{Involvement, ResolvedArtifact};
use super::hooks::{self, PlanHook};
use super::resolve::ResolvedPlan;
use super::spec::Apply;
use crate::config::{self, Located, Params, Timeout, unknown_key};
use crate::diagnostic::{Result, Sink};
use crate::overlay::{
    Compiler, ConfigFile, FileScope, Program, Registry, Validation, all_or_first_error,
};
use crate::sources::{DeclaredInputs, ExecPermission, ResourceSource};

pub struct CompiledPlan {
    pub hooks: Vec<PlanHook>,
    /// One for each of the resolved plan's artifacts, in the same order.
    pub artifacts: Vec<CompiledArtifact>,
    /// All files that the plan names, inside or outside its artifacts.
    pub inputs: DeclaredInputs,
    pub validation: Validation,
}

impl CompiledPlan {
    /// Has each artifact's steps note whether they change something, for `--unused`.
    pub fn track_changes(&mut self) {
        let recipes = self
            .artifacts
            .iter_mut()
            .flat_map(|artifact| &mut artifact.recipe);
        for recipe in recipes.flatten() {
            recipe.steps.tracks_changes = true;
        }
    }

    /// The steps of each artifact that this run builds.
    pub fn programs(&self) -> Vec<&Program> {
        let recipes = self.artifacts.iter().flat_map(|artifact| &artifact.recipe);
        recipes.flatten().map(|recipe| &recipe.steps).collect()
    }
}

pub struct CompiledArtifact {
    /// `None` if this run does not build the artifact. A compile error is stored here, so that
    /// `--keep-going` can still build the other artifacts.
    pub recipe: Option<Result<Recipe>>,
    /// The files that this artifact names.
    pub inputs: DeclaredInputs,
}

/// Everything that is needed to build and apply one artifact.
pub struct Recipe {
    pub sources: Vec<ArtifactSource>,
    pub steps: Program,
    pub validators: Vec<Program>,
    /// An error here, such as a missing `--allow-exec`, only matters if the artifact is to be
    /// applied.
    pub apply: Result<Applier>,
}

/// One item of an artifact's `sources`.
pub enum ArtifactSource {
    /// An ordinary source, such as `helm` or `files`.
    Source(Box<dyn ResourceSource>),
    /// `artifact: NAME`: the result of another artifact, given by its index in the plan.
    Artifact(usize),
}

/// Compiles the plan, and takes `plan.shared` out of it. An error in an artifact does not fail this
/// call, but is stored in [`CompiledArtifact::recipe`].
pub fn compile(
    plan: &mut ResolvedPlan,
    file: &mut ConfigFile,
    registry: &Registry,
    exec: ExecPermission,
    sink: &mut Sink,
) -> Result<CompiledPlan> {
    let validation = plan.shared.validation;
    let mut compiler = Compiler::new(registry, &mut file.sandbox, exec, &file.fetcher, sink);
    let scope = compiler.loader.open_top_config(
        file.name.as_deref(),
        std::mem::take(&mut plan.shared),
        file.numbers,
    )?;
    let hooks = config::read(plan.hooks.as_ref().map_or(Value::MISSING, Node::value))?;
    let hooks = hooks::compile(&hooks, &compiler.setup(&scope, &plan.params))?;
    for hook in &hooks {
        compiler
            .loader
            .declare_command(&hook.process.command, &scope);
    }
    for artifact in &plan.unused_artifacts {
        compiler
            .loader
            .declare_unused_artifact(artifact.value(), &scope);
    }

    let mut all_inputs = compiler.loader.take_inputs();
    all_inputs.extend(&plan.entry_files);
    let mut artifacts = Vec::with_capacity(plan.artifacts.len());
    for artifact in &plan.artifacts {
        let recipe = if artifact.involvement == Involvement::None {
            // Compile it only to declare its files, which must not be pruned. Its errors are left
            // for the runs that build it.
            let _ = compiler.switched_off(|compiler| compile_recipe(artifact, compiler, &scope));
            None
        } else {
            Some(compile_recipe(artifact, &mut compiler, &scope))
        };
        let inputs = compiler.loader.take_inputs();
        all_inputs.extend(&inputs);
        artifacts.push(CompiledArtifact { recipe, inputs });
    }
    Ok(CompiledPlan {
        hooks,
        artifacts,
        inputs: all_inputs,
        validation,
    })
}

/// Compiles one artifact. Every part is compiled before any error is returned, so that all parts
/// declare their input files.
fn compile_recipe(
    artifact: &ResolvedArtifact,
    compiler: &mut Compiler<'_>,
    scope: &FileScope,
) -> Result<Recipe> {
    let ResolvedArtifact { spec, params, .. } = artifact;
    // There is one dependency for each `artifact:` source, in the same order.
    let mut dependencies = artifact.dependencies.iter();
    let sources = all_or_first_error(spec.sources.iter().map(Node::value).map(|source| {
        if source.get("artifact").exists()
            && let Some(&index) = dependencies.next()
        {
            return artifact_source(source, index);
        }
        compiler
            .source(source, &["artifact"], scope, params)
            .map(ArtifactSource::Source)
    }));
    let steps = compiler.program(&artifact.steps, scope, params);
    let validators = all_or_first_error(
        artifact
            .validators
            .iter()
            .map(|body| compiler.validator(body, scope, params)),
    );
    let apply = match &spec.apply {
        None => Ok(Applier::Kubectl(Timeout::default())),
        Some(apply) => compile_applier(apply, compiler, scope, params),
    };
    Ok(Recipe {
        sources: sources?,
        apply,
        steps: steps?,
        validators: validators?,
    })
}

/// Checks that an `artifact:` source has no other keys.
fn artifact_source(source: Value<'_>, index: usize) -> Result<ArtifactSource> {
    match source.pairs().find(|(key, _)| key.raw_text() != "artifact") {
        Some((key, _)) => Err(unknown_key(key.raw_text(), ["artifact"]).or_at(key.position())),
        None => Ok(ArtifactSource::Artifact(index)),
    }
}

fn compile_applier(
    apply: &Located<Apply>,
    compiler: &mut Compiler<'_>,
    scope: &FileScope,
    params: &Params,
) -> Result<Applier> {
    let Some(command) = &apply.exec else {
        return Ok(Applier::Kubectl(apply.timeout.unwrap_or_default()));
    };
    compiler.loader.declare_command(command, scope);
    let process = compiler
        .setup(scope, params)
        .exec_process(command.clone(), apply.timeout);
    process
        .map(Applier::Program)
        .map_err(|error| apply.locate(error))
}
