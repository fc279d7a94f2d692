//! Builds a [`Recipe`] into the resources of one unit.
//!
//! For a comparison, a [`UnitBuilder`] remembers what it has built. The builder for the other side
//! then takes each result whose recipe and files are the same there.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use krm_kube::{Catalog, KubeVersion, Scope};
use krm_yaml::parallel::lock;
use krm_yaml::{Node, Path, Value};

use super::recipe::{Obstacle, Recipe, RecipePart};
use super::repository::{Repository, SourceTree};
use super::same_files::TwoCopies;
use super::variables::Variables;
use super::{charts, directory};
use crate::diagnostic::{Frame, Result, Sink};
use crate::kustomize::{self, BuiltKustomization, GivenKustomization, LoadRestrictor, Options};
use crate::stream::{Resource, ResourceOrigin, StepRecord, Stream, read, secrets};

/// The result of a recipe.
#[derive(Default)]
pub struct UnitBuild {
    /// With the history of each resource, which tells which patch wrote a field.
    pub stream: Stream,
    /// The canonical paths of the files and folders that were read.
    pub inputs: Vec<PathBuf>,
    /// Whether the result depends on more than the recipe and the content of `inputs`.
    pub has_hidden_inputs: bool,
}

pub struct UnitBuilder<'a> {
    pub repository: &'a Repository<'a>,
    /// `None` unless the results are kept for another side.
    built: Option<Mutex<HashMap<Recipe, Arc<UnitBuild>>>>,
    other_side: Option<&'a UnitBuilder<'a>>,
}

impl<'a> UnitBuilder<'a> {
    pub fn new(repository: &'a Repository<'a>) -> Self {
        Self {
            repository,
            built: None,
            other_side: None,
        }
    }

    pub fn remembering(repository: &'a Repository<'a>) -> Self {
        Self {
            built: Some(Mutex::default()),
            ..Self::new(repository)
        }
    }

    pub fn reusing(repository: &'a Repository<'a>, other_side: &'a Self) -> Self {
        Self {
            other_side: Some(other_side),
            ..Self::new(repository)
        }
    }

    /// Returns the result, and its inputs on this side. `frame` names the deployer.
    pub fn build(
        &self,
        recipe: &Recipe,
        frame: &Frame,
        sink: &mut Sink,
    ) -> Result<(Arc<UnitBuild>, Vec<PathBuf>), Obstacle> {
        if let Some(reused) = self.reuse(recipe) {
            return Ok(reused);
        }
        self.repository.options.interrupt.check()?;
        let mut unit = UnitBuild::default();
        for part in &recipe.parts {
            let built = self.build_part(part, sink)?;
            unit.add(built);
        }
        unit.stream.begin_step(StepRecord {
            frame: frame.clone(),
            configs: Vec::new(),
            follows_references: true,
        });
        if let Some(variables) = &recipe.variables {
            substitute(variables, &mut unit.stream, sink)?;
        }
        complete_metadata(recipe, &mut unit.stream)?;
        secrets::note_edits(&unit.stream, sink);
        unit.stream.end_step();

        let unit = Arc::new(unit);
        if let Some(built) = self.built.as_ref().filter(|_| !unit.has_hidden_inputs) {
            lock(built).insert(recipe.clone(), unit.clone());
        }
        let inputs = unit.inputs.clone();
        Ok((unit, inputs))
    }

    fn reuse(&self, recipe: &Recipe) -> Option<(Arc<UnitBuild>, Vec<PathBuf>)> {
        let other = self.other_side?;
        let unit = lock(other.built.as_ref()?).get(recipe)?.clone();
        let copies = TwoCopies {
            from: &other.repository.tree.top,
            to: &self.repository.tree.top,
        };
        let inputs = unit
            .inputs
            .iter()
            .map(|input| copies.counterpart(input))
            .collect();
        unit.inputs
            .iter()
            .all(|input| copies.is_same(input))
            .then(|| (unit.clone(), inputs))
    }

    fn build_part(&self, part: &RecipePart, sink: &mut Sink) -> Result<UnitBuild, Obstacle> {
        let repository = self.repository;
        Ok(match part {
            RecipePart::Root { tree, folder } => {
                let options = Options {
                    parsed: Some(&repository.parsed),
                    ..repository.options
                };
                kustomize::build(&tree.top.join(folder), options, sink)?.into()
            }
            RecipePart::Kustomization {
                tree,
                folder,
                content,
            } => {
                let given = GivenKustomization {
                    folder: tree.resolve(folder)?,
                    content: content.clone(),
                    resources: Vec::new(),
                };
                kustomize::build_given(given, self.confined_options(tree), sink)?.into()
            }
            RecipePart::Files { tree, files } => {
                let (mut resources, mut inputs) = (Vec::new(), Vec::new());
                for file in files {
                    let canonical = tree.resolve(file)?;
                    let documents = directory::documents(&canonical, tree, repository)?;
                    resources.extend(read::of_source(documents, ResourceOrigin::unnamed(), sink));
                    inputs.push(tree.top.join(file));
                }
                resources.retain(Resource::is_manifest);
                UnitBuild::of_resources(resources, inputs)
            }
            RecipePart::Generated(roots) => UnitBuild::of_resources(
                roots.iter().cloned().map(Resource::generated).collect(),
                Vec::new(),
            ),
            RecipePart::Chart(chart) => {
                let (resources, folder) = charts::render(chart, repository, sink)?;
                let mut unit = UnitBuild::of_resources(resources, Vec::new());
                for content in &chart.post_renderers {
                    let given = GivenKustomization {
                        folder: repository.tree.top.clone(),
                        content: content.clone(),
                        resources: unit.stream.resources().cloned().collect(),
                    };
                    unit = kustomize::build_given(
                        given,
                        self.confined_options(&repository.tree),
                        sink,
                    )?
                    .into();
                }
                unit.inputs.extend(folder);
                unit
            }
        })
    }

    /// A controller lets a kustomization read any file of its source, and no other.
    fn confined_options<'o>(&'o self, tree: &'o SourceTree) -> Options<'o> {
        Options {
            restrictor: LoadRestrictor::None,
            source: Some(kustomize::ConfinedSource {
                top: &tree.top,
                originals: &tree.originals,
            }),
            parsed: Some(&self.repository.parsed),
            ..self.repository.options
        }
    }
}

impl From<BuiltKustomization> for UnitBuild {
    fn from(built: BuiltKustomization) -> Self {
        Self {
            stream: built.stream,
            inputs: built.canonical_inputs,
            has_hidden_inputs: built.has_hidden_inputs,
        }
    }
}

impl UnitBuild {
    pub fn of_resources(resources: Vec<Resource>, inputs: Vec<PathBuf>) -> Self {
        Self {
            stream: Stream::new(resources),
            inputs,
            has_hidden_inputs: false,
        }
    }

    /// Adds one more source. As in Argo CD, its resources replace earlier ones of the same name.
    fn add(&mut self, later: Self) {
        self.inputs.extend(later.inputs);
        self.has_hidden_inputs |= later.has_hidden_inputs;
        if self.stream.ids().next().is_none() {
            self.stream = later.stream;
            return;
        }
        for resource in later.stream.resources() {
            for id in self
                .stream
                .same_kind_and_name(resource, Some(resource.identity().namespace()))
            {
                self.stream.remove(id);
            }
        }
        let ids: Vec<_> = later.stream.ids().collect();
        self.stream.absorb(later.stream, &ids);
    }
}

fn substitute(variables: &Variables, stream: &mut Stream, sink: &Sink) -> Result<()> {
    for id in stream.ids().collect::<Vec<_>>() {
        variables.hide_changed_secrets(stream[id].root(), sink);
        if let Some(root) = variables.substitute_in(stream[id].root())? {
            stream.set_within_limits(id, &[], &root)?;
        }
    }
    Ok(())
}

/// Gives each resource the recipe's namespace, if it needs one, and its labels and annotations.
fn complete_metadata(recipe: &Recipe, stream: &mut Stream) -> Result<()> {
    let common = recipe
        .common_metadata
        .as_ref()
        .map_or(Value::MISSING, Node::value);
    let ids: Vec<_> = stream.ids().collect();
    for map in ["labels", "annotations"] {
        for (key, value) in common.get(map).entries() {
            let path = Path::of(&["metadata", map]).join(key.to_owned());
            ids.iter()
                .try_for_each(|&id| stream.set_text(id, &path, value.raw_text()))?;
        }
    }
    if recipe.default_namespace.is_empty() {
        return Ok(());
    }
    let crds = stream
        .resources()
        .filter(|resource| resource.identity().is_crd());
    let catalog = Catalog::new(crds.map(Resource::root), KubeVersion::NEWEST);
    for id in ids {
        let identity = stream[id].identity();
        if identity.namespace().is_empty() && catalog.scope(identity) == Scope::Namespaced {
            stream.set_text(
                id,
                &Path::of(&["metadata", "namespace"]),
                &recipe.default_namespace,
            )?;
        }
    }
    Ok(())
}
