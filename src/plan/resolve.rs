//! From a plan's config to its artifacts: `each` expanded, outputs and dependencies checked, and
//! some chosen.

use std::collections::HashMap;

use indexmap::IndexMap;
use krm_yaml::{Node, Value};

use super::artifact::{self, ResolvedArtifact};
use super::each::{EachEntry, EachExpander, ParamOverride};
use super::filter::ArtifactFilter;
use super::graph;
use super::spec::PlanSpec;
use crate::config::{self, Located, Numbers, OneOrMany, ParamValues, Params, Setting};
use crate::diagnostic::{Error, Result, Sink};
use crate::fs::names;
use crate::overlay::{ConfigFile, ConfigKind, Shared, Validation, read_spec};
use crate::sources::{DeclaredInputs, one_or_many};

/// Two lists under `each` multiply. Artifacts that are switched off count too, as they cost time.
const MAX_ARTIFACTS: usize = 100_000;

pub struct ResolvedPlan {
    pub name: String,
    pub params: Params,
    pub shared: Shared,
    /// With its parameters put in.
    pub hooks: Option<Node>,
    pub artifacts: Vec<ResolvedArtifact>,
    /// Those whose `each` is empty, or whose `when` is false.
    pub unused_artifacts: Vec<Node>,
    /// With their parameters put in.
    pub owns: Vec<Located<String>>,
    /// The files of `each`.
    pub entry_files: DeclaredInputs,
}

pub fn resolve(
    file: &mut ConfigFile,
    settings: &[Setting],
    choice: &ArtifactFilter,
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

    // `each` may name a file that the plan holds.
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
    let copies = Copies::new(
        &spec.artifacts,
        root.get("spec").get("each"),
        &params,
        &mut expander,
    )?;
    for setting in undeclared {
        if let Setting::Text { name, .. } = &setting
            && let Some(ParamOverride::Undeclared { is_used: false, .. }) =
                expander.overrides.get(name.as_str())
        {
            // This fails, and names the parameter that may have been meant.
            spec.params.parse_settings(&[setting])?;
        }
    }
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
    choice.mark(&mut artifacts)?;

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

/// The artifacts that `each` makes of those that are written.
#[derive(Default)]
struct Copies {
    used: Vec<ResolvedArtifact>,
    unused: Vec<Node>,
}

/// One artifact of the plan in one environment, with the entries of its own `each`.
struct ExpandedArtifact {
    /// The artifact without its `each`.
    body: Node,
    environment: usize,
    entries: Vec<EachEntry>,
}

impl Copies {
    /// `each` is that of the plan's `spec`.
    fn new(
        written: &[Node],
        each: Value<'_>,
        params: &Params,
        expander: &mut EachExpander<'_>,
    ) -> Result<Self> {
        let mut copies = Self::default();
        let environments = expander.expand(each, params)?;
        if environments.is_empty() {
            copies.unused = written.to_vec();
        }
        for ExpandedArtifact {
            body,
            environment,
            entries,
        } in expand_all(written, &environments, expander)?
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
        if artifact::is_off(body.value(), params)? {
            self.unused
                .push(params.substitute_switchable(body.value())?);
        } else {
            self.used
                .push(ResolvedArtifact::new(body, params.clone(), environment)?);
        }
        Ok(())
    }
}

/// Counts the copies before any is made, so that too many are refused at once.
fn expand_all(
    written: &[Node],
    environments: &[EachEntry],
    expander: &mut EachExpander<'_>,
) -> Result<Vec<ExpandedArtifact>> {
    let mut expansions = Vec::new();
    let mut count = 0;
    for (index, environment) in environments.iter().enumerate() {
        for artifact in written {
            let mut body = artifact.clone();
            body.remove_key("each");
            let params = &environment.params;
            let entries = match expander.expand(artifact.value().get("each"), params) {
                Ok(entries) => entries,
                // As in `when: ${{ has(params.teams) }}` with `each: ${{ params.teams }}`.
                Err(_) if artifact::is_off(body.value(), params).unwrap_or(false) => Vec::new(),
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

fn owned_folders(written: Value<'_>, params: &Params) -> Result<Vec<Located<String>>> {
    let owns = params.substitute(written)?;
    for folder in one_or_many(written) {
        artifact::check_not_widened(folder, params)?;
    }
    let OneOrMany(owns) = config::read::<Option<_>>(owns.value())?.unwrap_or_default();
    owns.iter().try_for_each(check_owned)?;
    Ok(owns)
}

fn check_owned(folder: &Located<String>) -> Result<()> {
    match artifact::output_problem(folder) {
        Some(fault) => Err(folder.error(format!(
            "the owned folder `{}` must be below the base folder, but {fault}",
            folder.value
        ))),
        None => Ok(()),
    }
}
