//! Turns a plan's config into its list of artifacts. This is the first stage of `render` and
//! `show`.
//!
//! An artifact is one file or folder of manifests. This stage binds the parameters, makes a copy of
//! an artifact for each entry of `each`, and sets aside those whose `when` is false. It then checks
//! dependencies and outputs, and applies `-l` and `--shard`. An entry of the plan's own
//! `spec.each`, such as `{env: prod}`, is called an environment.

use std::collections::HashMap;

use indexmap::IndexMap;
use krm_yaml::{Node, Value};

use super::artifact::{self, ResolvedArtifact};
use super::each::{EachEntry, EachExpander, ParamOverride};
use super::filter::ArtifactFilter;
use super::graph;
use super::spec::PlanSpec;
use crate::config::{
    self, Declarations, Located, Numbers, OneOrMany, ParamValues, Params, Setting,
};
use crate::diagnostic::{Error, Result, Sink};
use crate::fs::names;
use crate::overlay::{ConfigFile, ConfigKind, Shared, Validation, read_spec};
use crate::sources::{DeclaredInputs, one_or_many};

/// The limit on the number of artifacts, which grows fast because the plan's `each` and an
/// artifact's `each` multiply. Disabled artifacts count too, as they also take time.
const MAX_ARTIFACTS: usize = 100_000;

/// A plan with its artifacts expanded. Their sources and steps are not yet compiled.
pub struct ResolvedPlan {
    pub name: String,
    pub params: Params,
    /// The settings that all artifacts share: modules, schemas and validation.
    pub shared: Shared,
    /// `spec.hooks`, with parameters substituted.
    pub hooks: Option<Node>,
    pub artifacts: Vec<ResolvedArtifact>,
    /// The disabled artifacts: those whose `each` is empty, or whose `when` is false. They are kept
    /// so that their input files, and the files that they `keep`, are not pruned.
    pub unused_artifacts: Vec<Node>,
    /// The folders of `spec.owns`, with parameters substituted.
    pub owns: Vec<Located<String>>,
    /// The files that `each: {files: …}` reads.
    pub entry_files: DeclaredInputs,
}

/// Resolves the plan in `file`, with the values of `--set` and `--params` in `settings`. It also
/// adds the plan's `spec.files` to the sandbox of `file`.
pub fn resolve(
    file: &mut ConfigFile,
    settings: &[Setting],
    filter: &ArtifactFilter,
    sink: &mut Sink,
) -> Result<ResolvedPlan> {
    let root = file.root.value();
    let spec: PlanSpec = config::read(read_spec(root, ConfigKind::Plan)?)?;
    // `--set` may also name a key that only the entries of `each` have.
    let (undeclared, declared): (Vec<_>, Vec<_>) = settings.iter().cloned().partition(
        |setting| matches!(setting, Setting::Text { name, .. } if !spec.params.contains(name)),
    );
    let given = spec.params.parse_settings(&declared)?;
    let params = spec.params.bind(
        ParamValues {
            map: given.value(),
            numbers: Numbers::AsTyped,
        },
        Numbers::AsTyped,
    )?;
    let hooks = spec
        .hooks
        .map(|hooks| params.substitute(hooks.value()))
        .transpose()?;

    let owns = owned_folders(root.get("spec").get("owns"), &params)?;

    // Embed `spec.files` before expanding `each`, which may name one of them.
    for (name, text) in spec.files {
        file.sandbox.embed(&names::clean(&name), text);
    }
    if let Some(name) = &file.name {
        file.sandbox.mark_as_config(name);
    }
    let mut expander = EachExpander {
        sandbox: &file.sandbox,
        sink,
        inputs: DeclaredInputs::default(),
        overrides: overrides(settings, &params),
    };
    let copies = ArtifactCopies::new(
        &spec.artifacts,
        root.get("spec").get("each"),
        &params,
        &mut expander,
    )?;
    check_overrides_are_used(undeclared, &expander, &spec.params)?;
    let mut artifacts = copies.used;
    if artifacts.is_empty()
        && let Some(folder) = owns.first()
    {
        return Err(folder.error(format!(
            "the plan has no artifacts, so it would empty `{}`; check its `each` and `when`",
            folder.value
        )));
    }
    graph::link(&mut artifacts)?;
    let outputs: Vec<_> = artifacts.iter().map(ResolvedArtifact::output).collect();
    artifact::check_overlaps(&artifacts, &outputs)?;
    filter.mark(&mut artifacts)?;

    Ok(ResolvedPlan {
        name: root.get("metadata").get("name").raw_text().to_owned(),
        params,
        shared: Shared {
            modules: spec.modules,
            schemas: spec.schemas,
            files: IndexMap::new(),
            validation: Validation {
                is_on: spec.validate,
                kube_version: spec.kube_version,
            },
        },
        hooks,
        artifacts,
        unused_artifacts: copies.unused,
        owns,
        entry_files: expander.inputs,
    })
}

/// Fails on a `--set` whose name is neither a declared parameter nor a key of an entry of `each`.
fn check_overrides_are_used(
    undeclared: Vec<Setting>,
    expander: &EachExpander<'_>,
    declarations: &Declarations,
) -> Result<()> {
    for setting in undeclared {
        if let Setting::Text { name, .. } = &setting
            && let Some(ParamOverride::Undeclared { is_used: false, .. }) =
                expander.overrides.get(name.as_str())
        {
            // This call fails, and suggests a similar parameter name.
            declarations.parse_settings(&[setting])?;
        }
    }
    Ok(())
}

/// Collects the `--set` values by name, so that they can override the keys of `each` entries.
fn overrides<'a>(settings: &'a [Setting], params: &Params) -> HashMap<&'a str, ParamOverride<'a>> {
    let mut overrides = HashMap::new();
    for setting in settings {
        if let Setting::Text { name, text } = setting {
            let given = match params.get(name) {
                Some(value) => ParamOverride::Declared(value.clone()),
                None => ParamOverride::Undeclared {
                    text,
                    is_used: false,
                },
            };
            overrides.insert(name.as_str(), given);
        }
    }
    overrides
}

/// The artifacts that result from expanding `each`, split into the enabled and the disabled.
#[derive(Default)]
struct ArtifactCopies {
    used: Vec<ResolvedArtifact>,
    unused: Vec<Node>,
}

/// One artifact of the plan in one environment, with the entries of its own `each`.
struct ExpandedArtifact {
    /// The artifact without its `each`.
    body: Node,
    /// The index of the entry of the plan's `spec.each`.
    environment: usize,
    entries: Vec<EachEntry>,
}

impl ArtifactCopies {
    /// Makes a copy of each artifact in `configured` for every environment, and for every entry of
    /// the artifact's own `each`. The argument `each` is the plan's `spec.each`.
    fn new(
        configured: &[Node],
        each: Value<'_>,
        params: &Params,
        expander: &mut EachExpander<'_>,
    ) -> Result<Self> {
        let mut copies = Self::default();
        let environments = expander.expand(each, params)?;
        if environments.is_empty() {
            copies.unused = configured.to_vec();
        }
        for ExpandedArtifact {
            body,
            environment,
            entries,
        } in expand_all(configured, &environments, expander)?
        {
            if entries.is_empty() {
                copies.unused.push(body.clone());
            }
            for entry in entries {
                copies
                    .add(&body, &entry.params, environment)
                    .map_err(|error| environments[environment].locate(entry.locate(error)))?;
            }
        }
        Ok(copies)
    }

    fn add(&mut self, body: &Node, params: &Params, environment: usize) -> Result<()> {
        if artifact::is_disabled(body.value(), params)? {
            self.unused.push(params.substitute_step(body.value())?.node);
        } else {
            self.used
                .push(ResolvedArtifact::new(body, params.clone(), environment)?);
        }
        Ok(())
    }
}

/// Expands the `each` of every artifact in every environment. It counts the copies before any is
/// made, so that a plan with too many fails quickly.
fn expand_all(
    configured: &[Node],
    environments: &[EachEntry],
    expander: &mut EachExpander<'_>,
) -> Result<Vec<ExpandedArtifact>> {
    let mut expansions = Vec::new();
    let mut count = 0;
    for (index, environment) in environments.iter().enumerate() {
        for artifact in configured {
            let mut body = artifact.clone();
            body.remove_key("each");
            let params = &environment.params;
            let entries = match expander.expand(artifact.value().get("each"), params) {
                Ok(entries) => entries,
                // A disabled artifact's `each` may be invalid, as with `each: ${{ params.teams }}`
                // and `when: ${{ has(params.teams) }}`.
                Err(_) if artifact::is_disabled(body.value(), params).unwrap_or(false) => {
                    Vec::new()
                }
                Err(error) => return Err(environment.locate(error)),
            };
            count += entries.len().max(1);
            if count > MAX_ARTIFACTS {
                return Err(Error::at(
                    artifact.value(),
                    "`each` makes more than the limit of 100,000 artifacts; split the plan",
                ));
            }
            expansions.push(ExpandedArtifact {
                body,
                environment: index,
                entries,
            });
        }
    }
    Ok(expansions)
}

/// Reads `spec.owns`, and checks that each folder is below the base folder.
fn owned_folders(configured: Value<'_>, params: &Params) -> Result<Vec<Located<String>>> {
    let owns = params.substitute(configured)?;
    for folder in one_or_many(configured) {
        artifact::check_no_empty_segment(folder, params)?;
    }
    let OneOrMany(owns) = config::read::<Option<_>>(owns.value())?.unwrap_or_default();
    owns.iter().try_for_each(check_owned)?;
    Ok(owns)
}

fn check_owned(folder: &Located<String>) -> Result<()> {
    match artifact::output_problem(folder) {
        Some(problem) => Err(folder.error(format!(
            "the owned folder `{}` must be below the base folder, but {problem}",
            folder.value
        ))),
        None => Ok(()),
    }
}
