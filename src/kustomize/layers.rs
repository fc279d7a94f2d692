//! Going down the tree: each kustomization gathers its resources, and then changes them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use krm_kube::annotations;
use krm_yaml::{Document, Node, Value};

use super::field_config::FieldConfig;
use super::field_transformers;
use super::files::KustomizationPath;
use super::generated::{absorb, behavior_warning};
use super::generators::{self, GeneratorEntry};
use super::inline::{inline_documents, is_inline};
use super::kustomization::{Kustomization, KustomizationKind};
use super::origins::{self, SpelledPath};
use super::plugins::PluginConfig;
use super::resources::{self, Loaded};
use super::tracking::Tracking;
use super::vars::Var;
use super::workspace::{Workspace, frame, step_record};
use crate::diagnostic::{Error, Result};
use crate::stream::{Resource, ResourceId, secrets};

const MAX_DEPTH: usize = 100;
const MAX_USES: usize = 100_000;

/// What a kustomization gives to the one above it.
#[derive(Default)]
pub struct Layer {
    pub ids: Vec<ResourceId>,
    pub config: FieldConfig,
    pub vars: Vec<Var>,
}

pub struct KustomizationTree<'w, 'a> {
    work: &'w mut Workspace<'a>,
    /// The folder that is being built.
    spelled_folder: SpelledPath,
    /// The folders that are being built, from the top down.
    chain: Vec<PathBuf>,
    uses: usize,
    /// By real path.
    loaded: HashMap<PathBuf, Vec<Loaded>>,
    /// The file that each resource was read from.
    files: HashMap<ResourceId, ResourceFile>,
}

#[derive(Clone)]
struct ResourceFile {
    real: PathBuf,
    spelled: SpelledPath,
}

impl<'w, 'a> KustomizationTree<'w, 'a> {
    pub fn build(top: &Kustomization, work: &'w mut Workspace<'a>) -> Result<Layer> {
        work.wants_origins = origins::are_wanted(top)?;
        let spelled_folder = if work.wants_origins {
            SpelledPath::top_folder()
        } else {
            SpelledPath::default()
        };
        let mut tree = Self {
            work,
            spelled_folder,
            chain: Vec::new(),
            uses: 0,
            loaded: HashMap::new(),
            files: HashMap::new(),
        };
        let mut layer = Layer::default();
        tree.run(top, &mut layer)?;
        Ok(layer)
    }

    /// A base starts with an empty layer, and a component with that of its user.
    fn run(&mut self, kustomization: &Kustomization, layer: &mut Layer) -> Result<()> {
        let (fields, root) = (kustomization.settings(), &kustomization.root);
        self.chain.push(root.clone());
        self.work.warnings.add(kustomization.warnings.clone());

        self.add_resources(
            &[fields.list("resources")?, fields.list("bases")?].concat(),
            root,
            layer,
        )?;
        let own_config = self.field_config(kustomization)?;
        layer
            .config
            .merge(&own_config)
            .map_err(|error| error.or_at(fields.key("configurations").position()))?;
        self.run_generators(kustomization, &mut layer.ids)?;
        for entry in fields.list("components")? {
            let folder = self
                .work
                .files
                .locate(KustomizationPath::new(root, entry))?;
            self.run_below(entry, &folder, KustomizationKind::Component, layer)?;
            // kustomize merges the specs once more here, which can drop some.
            let config = std::mem::take(&mut layer.config);
            layer.config.merge(&config)?;
        }

        self.run_transformers(kustomization, layer)?;
        self.run_validators(kustomization, &mut layer.ids)?;
        layer
            .vars
            .extend(Var::read_list(fields, &layer.ids, self.work)?);
        self.chain.pop();
        Ok(())
    }

    fn run_transformers(&mut self, kustomization: &Kustomization, layer: &mut Layer) -> Result<()> {
        let own_file = self.spelled_folder.join(kustomization.file_name);
        let mut transformers = Vec::new();
        for own in field_transformers::of_fields(kustomization, &layer.config, self.work)? {
            transformers.push((own.transformer, own_file.origin_of_built_in(own.plugin)));
        }
        for plugin in self.plugins(kustomization, "transformers")? {
            for transformer in plugin.transformers(&kustomization.root, self.work)? {
                transformers.push((transformer, plugin.origin.clone()));
            }
        }
        for (transformer, origin) in transformers {
            self.work.origin_of_plugin = origin;
            transformer.apply(&mut layer.ids, self.work)?;
        }
        self.work.origin_of_plugin = None;
        Ok(())
    }

    /// Runs the base or component that an entry names.
    fn run_below(
        &mut self,
        entry: Value<'_>,
        folder: &Path,
        wanted: KustomizationKind,
        layer: &mut Layer,
    ) -> Result<()> {
        self.check_may_enter(entry, folder)?;
        let (noun, advice) = match wanted {
            KustomizationKind::Kustomization => (
                "the base",
                "this is a Component; list it under `components`",
            ),
            KustomizationKind::Component => (
                "the component",
                "this has no `kind: Component`; add that, or list it under `resources`",
            ),
        };
        let within = |error: Error| error.or_at(entry.position()).within(&frame(noun, entry));
        let kustomization = Kustomization::load(folder, &mut self.work.files).map_err(within)?;
        if kustomization.kind != wanted {
            return Err(Error::at(entry, advice));
        }
        let inner_folder = self.spelled_folder.join(entry.raw_text());
        let outer_folder = std::mem::replace(&mut self.spelled_folder, inner_folder);
        self.run(&kustomization, layer).map_err(within)?;
        self.spelled_folder = outer_folder;
        Ok(())
    }

    fn check_may_enter(&mut self, entry: Value<'_>, folder: &Path) -> Result<()> {
        self.uses += 1;
        let shown = |path: &Path| self.work.files.shown(path).display().to_string();
        let problem = if !folder.is_dir() {
            "this is a file; a component is a folder".to_owned()
        } else if Path::new(entry.raw_text()).is_absolute() {
            "kustomize takes no absolute path for a folder; give a relative one".to_owned()
        } else if let Some(user) = self.chain.iter().find(|user| user.starts_with(folder)) {
            let relation = if user == folder {
                String::new()
            } else {
                format!(" holds {}, which", shown(user))
            };
            format!(
                "this makes a cycle: {}{relation} is being built already",
                shown(folder)
            )
        } else if self.chain.len() > MAX_DEPTH {
            format!("bases are nested deeper than the limit of {MAX_DEPTH}")
        } else if self.uses > MAX_USES {
            format!("bases and components are used more often than the limit of {MAX_USES} times")
        } else {
            return Ok(());
        };
        Err(Error::at(entry, problem))
    }

    fn add_resources(
        &mut self,
        entries: &[Value<'_>],
        root: &Path,
        layer: &mut Layer,
    ) -> Result<()> {
        // For each entry, where its resources end.
        let mut ends = Vec::new();
        for &written in entries {
            let entry = KustomizationPath::new(root, written);
            let real = self.work.files.locate(entry)?;
            if real.is_dir() {
                let mut base = Layer::default();
                self.run_below(written, &real, KustomizationKind::Kustomization, &mut base)?;
                layer.ids.extend(base.ids);
                layer.vars.extend(base.vars);
                layer
                    .config
                    .merge(&base.config)
                    .map_err(|error| error.or_at(written.position()))?;
            } else {
                self.work.files.check_allowed(entry, &real)?;
                let within = |error: Error| {
                    error
                        .or_at(written.position())
                        .within(&frame("resources", written))
                };
                let spelled = self.spelled_folder.join(written.raw_text());
                self.add_file(&ResourceFile { real, spelled }, &mut layer.ids)
                    .map_err(within)?;
            }
            ends.push(layer.ids.len());
        }
        self.work.check_unique(&layer.ids).map_err(|duplicate| {
            let entry = entries.get(ends.partition_point(|&end| end <= duplicate.index));
            duplicate
                .error
                .or_at(entry.and_then(|entry| entry.position()))
        })
    }

    fn add_file(&mut self, file: &ResourceFile, ids: &mut Vec<ResourceId>) -> Result<()> {
        let real = &file.real;
        if !self.loaded.contains_key(real) {
            let loaded = resources::read(&self.work.files.documents(real)?)?;
            let resources: Vec<_> = loaded.iter().map(|each| each.resource.clone()).collect();
            secrets::note_new(&resources, self.work.sink);
            self.loaded.insert(real.to_owned(), loaded);
        }
        let origin = file.spelled.origin_of_resource();
        for Loaded {
            mut resource,
            unwritable,
        } in self.loaded[real].clone()
        {
            if let Some(origin) = &origin {
                resource.set_text(&annotations::path(origins::ANNOTATION), origin)?;
            }
            let id = self.work.add(
                resource,
                Tracking {
                    unwritable,
                    ..Tracking::default()
                },
            )?;
            self.files.insert(id, file.clone());
            ids.push(id);
        }
        Ok(())
    }

    fn field_config(&mut self, kustomization: &Kustomization) -> Result<FieldConfig> {
        let mut documents = Vec::new();
        for entry in kustomization.settings().list("configurations")? {
            let in_file = self
                .work
                .files
                .documents_at(KustomizationPath::new(&kustomization.root, entry))?;
            documents.extend(
                in_file
                    .into_iter()
                    .find(|document| document.root().exists()),
            );
        }
        FieldConfig::read(&Vec::from_iter(documents.iter().map(Document::root)))
    }

    fn run_generators(
        &mut self,
        kustomization: &Kustomization,
        ids: &mut Vec<ResourceId>,
    ) -> Result<()> {
        let (fields, root) = (kustomization.settings(), &kustomization.root);
        let shared_options = fields.settings("generatorOptions", &generators::OPTION_KEYS)?;
        let own_file = self.spelled_folder.join(kustomization.file_name);
        // Only a kustomization still has the old key `env`.
        for (key, kind, more_keys) in [
            ("configMapGenerator", "ConfigMap", &["env"][..]),
            ("secretGenerator", "Secret", &["env", "type"]),
        ] {
            self.work.origin_of_plugin = own_file.origin_of_built_in(&format!("{kind}Generator"));
            for entry in fields.each(key, &[&generators::KEYS, more_keys].concat())? {
                self.work.warnings.add(behavior_warning(entry));
                let generator = GeneratorEntry {
                    kind,
                    entry,
                    env_file: entry.get("env"),
                    metadata: Value::MISSING,
                    shared_options,
                    root,
                };
                self.work.step(step_record(key, entry.map), |work| {
                    absorb(generator.generate(work)?, ids, work)
                })?;
            }
        }
        self.work.origin_of_plugin = None;
        for plugin in self.plugins(kustomization, "generators")? {
            let identity = plugin.resource.identity();
            self.work.origin_of_plugin = plugin.origin.clone();
            self.work.step(
                step_record(identity.kind(), plugin.resource.root()),
                |work| {
                    let mut generated = plugin.generate(root, work)?.into_iter();
                    generated.try_for_each(|each| absorb(each, ids, work))
                },
            )?;
        }
        self.work.origin_of_plugin = None;
        Ok(())
    }

    fn run_validators(
        &mut self,
        kustomization: &Kustomization,
        ids: &mut Vec<ResourceId>,
    ) -> Result<()> {
        for plugin in self.plugins(kustomization, "validators")? {
            let values = |ids: &[ResourceId], work: &Workspace<'_>| {
                Node::seq(ids.iter().map(|&id| work.root(id).to_node()))
            };
            let before = values(ids, self.work);
            for validator in plugin.transformers(&kustomization.root, self.work)? {
                validator.apply(ids, self.work)?;
            }
            if values(ids, self.work).value() != before.value() {
                let message = "a validator may change nothing, but this one does; list it under `transformers`";
                return Err(Error::at(plugin.resource.root(), message));
            }
        }
        Ok(())
    }

    /// The configs under a key. Those that are written there come first, and then those of files and
    /// of kustomizations.
    fn plugins(&mut self, kustomization: &Kustomization, key: &str) -> Result<Vec<PluginConfig>> {
        let own_file = ResourceFile {
            real: kustomization.file.clone(),
            spelled: self.spelled_folder.join(kustomization.file_name),
        };
        let config = |resource: Resource, file: &ResourceFile| PluginConfig {
            origin: file.spelled.origin_of_plugin(resource.identity()),
            file: file.real.clone(),
            resource,
        };
        let mut plugins = Vec::new();
        let mut paths = Vec::new();
        for entry in kustomization.settings().list(key)? {
            if !is_inline(entry) {
                paths.push(entry);
                continue;
            }
            for Loaded { resource, .. } in resources::read(&inline_documents(entry)?)? {
                plugins.push(config(resource, &own_file));
            }
        }
        let mut layer = Layer::default();
        self.add_resources(&paths, &kustomization.root, &mut layer)?;
        for id in layer.ids {
            let file = self.files.get(&id).unwrap_or(&own_file);
            plugins.push(config(self.work.stream[id].clone(), file));
            self.work.stream.remove(id);
        }
        Ok(plugins)
    }
}
