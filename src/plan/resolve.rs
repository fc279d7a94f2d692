//! From a plan's config to its artifacts: `each` expanded, outputs and dependencies checked, and
//! some chosen.

use indexmap::IndexMap;

use super::artifact::{self, ResolvedArtifact};
use super::choice::Choice;
use super::each::Expander;
use super::graph;
use super::spec::PlanSpec;
use crate::config::{self, Arguments, Located, Numbers, OneOrMany, Params, Setting};
use crate::diagnostic::{Result, Sink};
use crate::fs::names;
use crate::overlay::{ConfigFile, ConfigKind, Shared, Validation, read_spec};
use crate::sources::DeclaredInputs;
use crate::yaml::Node;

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
    choice: &Choice,
    sink: &mut Sink,
) -> Result<ResolvedPlan> {
    let root = file.root.value();
    let spec: PlanSpec = config::read(read_spec(root, ConfigKind::Plan)?)?;
    let given = spec.params.parse_settings(settings)?;
    let params = spec.params.bind(
        Arguments {
            map: given.value(),
            numbers: Numbers::AsTyped,
        },
        Numbers::AsTyped,
    )?;
    let hooks = spec
        .hooks
        .map(|hooks| params.substitute(hooks.value()))
        .transpose()?;

    let owns = params.substitute(root.get("spec").get("owns"))?;
    let OneOrMany(owns) = config::read::<Option<_>>(owns.value())?.unwrap_or_default();

    // `each` may name a file that the plan holds.
    for (name, text) in spec.files {
        file.sandbox.embed(&names::clean(&name), text);
    }
    let mut expander = Expander {
        sandbox: &file.sandbox,
        sink,
        inputs: DeclaredInputs::default(),
    };
    let mut copies = Copies::default();
    let environments = expander.expand(root.get("spec").get("each"), &params)?;
    if environments.is_empty() {
        copies.unused.clone_from(&spec.artifacts);
    }
    for environment in &environments {
        for written in &spec.artifacts {
            copies
                .add(written, &environment.params, &mut expander)
                .map_err(|error| environment.locate(error))?;
        }
    }
    let mut artifacts = copies.used;
    for folder in &owns {
        check_owned(folder)?;
    }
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

/// The artifacts that `each` makes of those that are written.
#[derive(Default)]
struct Copies {
    used: Vec<ResolvedArtifact>,
    unused: Vec<Node>,
}

impl Copies {
    fn add(
        &mut self,
        written: &Node,
        environment: &Params,
        expander: &mut Expander<'_>,
    ) -> Result<()> {
        let mut body = written.clone();
        body.remove_key("each");
        let entries = match expander.expand(written.value().get("each"), environment) {
            Ok(entries) => entries,
            // As in `when: ${{ has(params.teams) }}` with `each: ${{ params.teams }}`.
            Err(_) if artifact::is_off(body.value(), environment).unwrap_or(false) => Vec::new(),
            Err(error) => return Err(error),
        };
        if entries.is_empty() {
            self.unused.push(body.clone());
        }
        for entry in entries {
            self.add_copy(&body, &entry.params)
                .map_err(|error| entry.locate(error))?;
        }
        Ok(())
    }

    fn add_copy(&mut self, body: &Node, params: &Params) -> Result<()> {
        if artifact::is_off(body.value(), params)? {
            self.unused
                .push(params.substitute_switchable(body.value())?);
        } else {
            self.used.push(ResolvedArtifact::new(body, params.clone())?);
        }
        Ok(())
    }
}

fn check_owned(folder: &Located<String>) -> Result<()> {
    match artifact::output_fault(folder) {
        Some(fault) => Err(folder.error(format!(
            "the owned folder `{}` must be below the base folder, but {fault}",
            folder.value
        ))),
        None => Ok(()),
    }
}
