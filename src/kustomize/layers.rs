//! Walks a kustomization and its bases and components recursively. This is the core of a build.
//!
//! Each kustomization accumulates a [`Layer`] of resources, in kustomize's order: `resources`
//! (files and bases), generators, components, transformers, validators. A base builds its own
//! layer, which is appended to its parent's; a component edits its parent's layer directly. `build`
//! runs the final passes on the top layer.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use krm_kube::annotations;
use krm_yaml::{Document, Node, Path as FieldPath, Value};

use super::field_config::FieldConfig;
use super::files::KustomizationPath;
use super::generated::{add_all, add_generated, behavior_warning};
use super::generators::{self, GeneratorEntry};
use super::inline::{inline_documents, is_inline};
use super::kustomization::{Kustomization, KustomizationKind};
use super::lookup::UniqueUpTo;
use super::origins::{self, BuildMetadata, OriginPath};
use super::plugin_runs::PluginRun;
use super::plugins::{PluginConfig, PluginRole};
use super::remote_url::RemoteBase;
use super::remotes::EntryKind;
use super::resources::{self, LoadedResource};
use super::tracking::Tracking;
use super::vars::Var;
use super::workspace::{Workspace, frame, step_record};
use super::{charts, crd_fields, field_transformers, prefetch};
use crate::diagnostic::{Error, Result};
use crate::stream::{Resource, ResourceId, secrets};

/// How deeply bases and components may be nested.
const MAX_DEPTH: usize = 100;
/// How many times one build may enter a base or component, counting repeated uses.
const MAX_USES: usize = 100_000;

/// What a kustomization has accumulated, including from its bases, and passes to its parent.
#[derive(Default)]
pub struct Layer {
    /// Its resources, in order. The resources themselves are in the [`Workspace`].
    pub ids: Vec<ResourceId>,
    /// The fieldSpecs that its transformers use.
    pub config: FieldConfig,
    /// The `vars` declared so far, which are substituted at the end of the build.
    pub vars: Vec<Var>,
    unique_up_to: UniqueUpTo,
}

/// The state of the walk through the bases and components.
pub struct KustomizationTree<'w, 'a> {
    workspace: &'w mut Workspace<'a>,
    /// The folder of the current kustomization, as origin annotations name it.
    origin_folder: OriginPath,
    /// The folders of the current kustomization and its ancestors, top first, to detect cycles.
    folder_stack: Vec<PathBuf>,
    /// The `namespace` of the nearest kustomization that has one, which charts get.
    chart_namespace: String,
    has_prefetched: bool,
    /// How many times a base or component has been entered.
    uses: usize,
    /// The resources of each file, by canonical path, cached for bases that are used repeatedly.
    loaded: HashMap<PathBuf, Vec<LoadedResource>>,
    /// The file that each resource was read from.
    files: HashMap<ResourceId, ResourceFile>,
}

/// A file that holds resources or plugin configs.
#[derive(Clone)]
struct ResourceFile {
    canonical: PathBuf,
    origin_path: OriginPath,
}

impl<'w, 'a> KustomizationTree<'w, 'a> {
    /// Builds `top` and everything below it, and returns the top layer. `given` comes before the
    /// `resources` of `top`.
    pub fn build(
        top: &Kustomization,
        given: Vec<Resource>,
        workspace: &'w mut Workspace<'a>,
    ) -> Result<Layer> {
        workspace.build_metadata = BuildMetadata::of(top)?;
        let origin_folder = if workspace.build_metadata.tracks_origins() {
            OriginPath::top_folder()
        } else {
            OriginPath::default()
        };
        let mut tree = Self {
            workspace,
            origin_folder,
            folder_stack: Vec::new(),
            chart_namespace: String::new(),
            has_prefetched: false,
            uses: 0,
            loaded: HashMap::new(),
            files: HashMap::new(),
        };
        let mut layer = Layer::default();
        for resource in given {
            layer
                .ids
                .push(tree.workspace.add(resource, Tracking::default())?);
        }
        tree.run(top, &mut layer)?;
        Ok(layer)
    }

    /// Runs one kustomization on `layer`, which is empty for a base and the parent's for a
    /// component.
    fn run(&mut self, kustomization: &Kustomization, layer: &mut Layer) -> Result<()> {
        let (fields, root) = (kustomization.settings(), &kustomization.root);
        self.folder_stack.push(root.clone());
        self.workspace.warnings.add(kustomization.warnings.clone());
        self.workspace
            .open_api
            .choose(kustomization, &mut self.workspace.files)?;
        let own_namespace = kustomization.namespace_or(&self.chart_namespace).to_owned();
        let outer_namespace = std::mem::replace(&mut self.chart_namespace, own_namespace);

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
            let folder = self.locate(KustomizationPath::new(root, entry), EntryKind::Folder)?;
            self.run_child(entry, &folder, KustomizationKind::Component, layer)?;
            // kustomize merges the fieldSpecs into an empty config here. That can drop some as
            // duplicates: see `field_specs::merge_into`.
            let config = std::mem::take(&mut layer.config);
            layer.config.merge(&config)?;
        }

        self.run_transformers(kustomization, layer)?;
        self.run_validators(kustomization, &mut layer.ids)?;
        layer
            .vars
            .extend(Var::read_list(fields, &layer.ids, self.workspace)?);
        self.chart_namespace = outer_namespace;
        self.folder_stack.pop();
        Ok(())
    }

    fn locate(&mut self, entry: KustomizationPath<'_>, kind: EntryKind) -> Result<PathBuf> {
        if entry.is_remote() {
            self.prefetch();
        }
        self.workspace.files.locate(entry, kind)
    }

    /// At the first remote or chart, gets all those of the tree side by side.
    fn prefetch(&mut self) {
        if !std::mem::replace(&mut self.has_prefetched, true) {
            prefetch::fetch_and_render(&self.folder_stack[0], self.workspace);
        }
    }

    /// Runs the transformers for fields such as `namespace` and `patches`, then the plugins listed
    /// under `transformers`.
    fn run_transformers(&mut self, kustomization: &Kustomization, layer: &mut Layer) -> Result<()> {
        let kustomization_file = self.origin_folder.join(kustomization.file_name);
        let of_fields =
            field_transformers::of_fields(kustomization, &layer.config, self.workspace)?;
        let mut of_plugins = Vec::new();
        for plugin in self.plugins(kustomization, "transformers")? {
            let root = &kustomization.root;
            let transformers =
                plugin.transformers(PluginRole::Transformer, root, self.workspace)?;
            of_plugins.push((transformers, plugin.origin));
        }
        for fields in of_fields.chunk_by(|left, right| left.plugin == right.plugin) {
            let plugin = fields[0].plugin;
            let run = PluginRun {
                transformers: fields
                    .iter()
                    .map(|field| field.transformer.as_ref())
                    .collect(),
                origin: kustomization_file.origin_of_built_in(plugin),
                instances: field_transformers::instance_count(plugin, kustomization.settings()),
            };
            run.apply(&mut layer.ids, self.workspace)?;
        }
        for (transformers, origin) in of_plugins {
            let run = PluginRun {
                transformers: transformers.iter().map(AsRef::as_ref).collect(),
                origin,
                instances: 1,
            };
            run.apply(&mut layer.ids, self.workspace)?;
        }
        Ok(())
    }

    /// Runs the base or component in `folder`, which `entry` lists. Its kind must be `wanted`.
    fn run_child(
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
        let add_context = |error: Error| error.or_at(entry.position()).within(&frame(noun, entry));
        let kustomization =
            Kustomization::load(folder, &mut self.workspace.files).map_err(add_context)?;
        if kustomization.kind != wanted {
            return Err(Error::at(entry, advice));
        }
        let inner_folder = self.origin_folder.join(entry.raw_text());
        let outer_folder = std::mem::replace(&mut self.origin_folder, inner_folder);
        self.run(&kustomization, layer).map_err(add_context)?;
        self.origin_folder = outer_folder;
        Ok(())
    }

    /// Counts one use of a base or component. Rejects files, absolute paths, cycles and trees that
    /// are over the limits.
    fn check_may_enter(&mut self, entry: Value<'_>, folder: &Path) -> Result<()> {
        self.uses += 1;
        // A repository's top may list its own folders by URL, and the other way round.
        let is_url = RemoteBase::parse(entry.raw_text()).is_ok_and(|base| base.is_some());
        let display_path = |path: &Path| {
            self.workspace
                .files
                .display_path(path)
                .display()
                .to_string()
        };
        let problem = if !folder.is_dir() {
            "this is a file; a component is a folder".to_owned()
        } else if Path::new(entry.raw_text()).is_absolute() {
            "kustomize takes no absolute path for a folder; give a relative one".to_owned()
        } else if let Some(ancestor) = self
            .folder_stack
            .iter()
            .find(|ancestor| *ancestor == folder || (!is_url && ancestor.starts_with(folder)))
        {
            let relation = if ancestor == folder {
                String::new()
            } else {
                format!(" holds {}, which", display_path(ancestor))
            };
            format!(
                "this makes a cycle: {}{relation} is being built already; remove this entry",
                display_path(folder)
            )
        } else if self.folder_stack.len() > MAX_DEPTH {
            format!("bases are nested deeper than the limit of {MAX_DEPTH}")
        } else if self.uses > MAX_USES {
            format!("bases and components are used more often than the limit of {MAX_USES} times")
        } else {
            return Ok(());
        };
        Err(Error::at(entry, problem))
    }

    /// Adds the files and bases that `entries` list to `layer`, and checks for duplicate ids.
    fn add_resources(
        &mut self,
        entries: &[Value<'_>],
        root: &Path,
        layer: &mut Layer,
    ) -> Result<()> {
        // The length of `layer.ids` after each entry, to find the entry that added a duplicate.
        let mut ends = Vec::new();
        for &declaration in entries {
            let entry = KustomizationPath::new(root, declaration);
            let canonical = self.locate(entry, EntryKind::FileOrFolder)?;
            if canonical.is_dir() {
                let mut base = Layer::default();
                self.run_child(
                    declaration,
                    &canonical,
                    KustomizationKind::Kustomization,
                    &mut base,
                )?;
                layer.ids.extend(base.ids);
                layer.vars.extend(base.vars);
                layer
                    .config
                    .merge(&base.config)
                    .map_err(|error| error.or_at(declaration.position()))?;
            } else {
                self.workspace.files.check_allowed(entry, &canonical)?;
                let add_context = |error: Error| {
                    error
                        .or_at(declaration.position())
                        .within(&frame("resources", declaration))
                };
                let origin_path = self.origin_folder.join(declaration.raw_text());
                self.add_file(
                    &ResourceFile {
                        canonical,
                        origin_path,
                    },
                    &mut layer.ids,
                )
                .map_err(add_context)?;
            }
            ends.push(layer.ids.len());
        }
        self.workspace
            .check_still_unique(&layer.ids, &mut layer.unique_up_to)
            .map_err(|duplicate| {
                let entry = entries.get(ends.partition_point(|&end| end <= duplicate.index));
                duplicate
                    .error
                    .or_at(entry.and_then(|entry| entry.position()))
            })
    }

    fn add_file(&mut self, file: &ResourceFile, ids: &mut Vec<ResourceId>) -> Result<()> {
        let canonical = &file.canonical;
        if !self.loaded.contains_key(canonical) {
            let loaded = resources::read(&self.workspace.files.documents(canonical)?)?;
            let resources: Vec<_> = loaded.iter().map(|each| each.resource.clone()).collect();
            secrets::note_new(&resources, self.workspace.sink);
            self.loaded.insert(canonical.to_owned(), loaded);
        }
        let origin = file.origin_path.origin_of_resource();
        for LoadedResource {
            mut resource,
            output_errors,
        } in self.loaded[canonical].clone()
        {
            if let Some(origin) = &origin {
                resource.set_text(&annotations::path(origins::ANNOTATION), origin)?;
            }
            let id = self.workspace.add(
                resource,
                Tracking {
                    output_errors,
                    ..Tracking::default()
                },
            )?;
            self.files.insert(id, file.clone());
            ids.push(id);
        }
        Ok(())
    }

    /// Reads the files under `configurations` and `crds`. Only the first document of each counts.
    fn field_config(&mut self, kustomization: &Kustomization) -> Result<FieldConfig> {
        let mut configs = Vec::new();
        for key in ["configurations", "crds"] {
            for entry in kustomization.settings().list(key)? {
                let path = KustomizationPath::new(&kustomization.root, entry);
                let documents = self.workspace.files.documents_at(path)?;
                match documents
                    .iter()
                    .map(Document::root)
                    .find(|root| root.exists())
                {
                    Some(types) if key == "crds" => {
                        configs.push(crd_fields::as_configuration(types)?);
                    }
                    config => configs.extend(config.map(Value::to_node)),
                }
            }
        }
        FieldConfig::read(&Vec::from_iter(configs.iter().map(Node::value)))
    }

    /// Runs `configMapGenerator`, `secretGenerator`, `helmCharts`, and then the plugins under `generators`.
    fn run_generators(
        &mut self,
        kustomization: &Kustomization,
        ids: &mut Vec<ResourceId>,
    ) -> Result<()> {
        let (fields, root) = (kustomization.settings(), &kustomization.root);
        let shared_options = fields.settings("generatorOptions", &generators::OPTION_KEYS)?;
        let kustomization_file = self.origin_folder.join(kustomization.file_name);
        // The older key `env` is accepted in a kustomization, but not in a plugin config.
        for (key, kind, more_keys) in [
            ("configMapGenerator", "ConfigMap", &["env"][..]),
            ("secretGenerator", "Secret", &["env", "type"]),
        ] {
            self.workspace.origin_of_plugin =
                kustomization_file.origin_of_built_in(&format!("{kind}Generator"));
            for entry in fields.each(key, &[&generators::KEYS, more_keys].concat())? {
                self.workspace.warnings.add(behavior_warning(entry));
                let generator = GeneratorEntry {
                    kind,
                    entry,
                    env_file: entry.get("env"),
                    metadata: Value::MISSING,
                    shared_options,
                    root,
                };
                self.workspace
                    .step(step_record(key, entry.map), |workspace| {
                        add_generated(generator.generate(workspace)?, ids, workspace)
                    })?;
            }
        }
        self.workspace.origin_of_plugin =
            kustomization_file.origin_of_built_in(charts::PLUGIN_KIND);
        for chart in charts::of_kustomization(kustomization, &self.chart_namespace, self.workspace)?
        {
            self.prefetch();
            let record = step_record("helmCharts", chart.declaration.value());
            self.workspace.step(record, |workspace| {
                add_all(chart.generate(workspace)?, ids, workspace)
            })?;
        }
        self.workspace.origin_of_plugin = None;
        for plugin in self.plugins(kustomization, "generators")? {
            let identity = plugin.resource.identity();
            self.workspace.origin_of_plugin = plugin.origin.clone();
            self.workspace.step(
                step_record(identity.kind(), plugin.resource.root()),
                |workspace| add_all(plugin.generate(root, workspace)?, ids, workspace),
            )?;
        }
        self.workspace.origin_of_plugin = None;
        Ok(())
    }

    /// Runs the plugins under `validators`. They are transformers that must not change anything.
    fn run_validators(
        &mut self,
        kustomization: &Kustomization,
        ids: &mut Vec<ResourceId>,
    ) -> Result<()> {
        for plugin in self.plugins(kustomization, "validators")? {
            // kustomize lets a validator leave this label as its mark.
            let mark = FieldPath::of(&["metadata", "labels", "validated-by"]);
            let without_mark = |root: Value<'_>| {
                let mut root = root.to_node();
                if root.remove(&mark).is_some() && !root.value().at(&mark.parent()).has_children() {
                    root.remove(&mark.parent());
                }
                root
            };
            let values = |ids: &[ResourceId], workspace: &Workspace<'_>| {
                Node::seq(ids.iter().map(|&id| without_mark(workspace.root(id))))
            };
            let before = values(ids, self.workspace);
            let root = &kustomization.root;
            for validator in plugin.transformers(PluginRole::Validator, root, self.workspace)? {
                validator.apply(ids, self.workspace)?;
            }
            if values(ids, self.workspace).value() != before.value() {
                let message = "a validator may change nothing, but this one does; list it under `transformers`";
                return Err(Error::at(plugin.resource.root(), message));
            }
        }
        Ok(())
    }

    /// Loads the plugin configs under `key`: `generators`, `transformers` or `validators`. Inline
    /// configs come first, then those from files and folders.
    fn plugins(&mut self, kustomization: &Kustomization, key: &str) -> Result<Vec<PluginConfig>> {
        let kustomization_file = ResourceFile {
            canonical: kustomization.file.clone(),
            origin_path: self.origin_folder.join(kustomization.file_name),
        };
        let config = |resource: Resource, file: &ResourceFile| PluginConfig {
            origin: file.origin_path.origin_of_plugin(resource.identity()),
            file: file.canonical.clone(),
            resource,
        };
        let mut plugins = Vec::new();
        let mut paths = Vec::new();
        for entry in kustomization.settings().list(key)? {
            if !is_inline(entry) {
                paths.push(entry);
                continue;
            }
            for LoadedResource { resource, .. } in resources::read(&inline_documents(entry)?)? {
                plugins.push(config(resource, &kustomization_file));
            }
        }
        // Files and folders are built like `resources`. The results are configs, not output, so
        // they are taken out of the stream again.
        let mut layer = Layer::default();
        self.add_resources(&paths, &kustomization.root, &mut layer)?;
        for id in layer.ids {
            let file = self.files.get(&id).unwrap_or(&kustomization_file);
            plugins.push(config(self.workspace.stream[id].clone(), file));
            self.workspace.stream.remove(id);
        }
        Ok(plugins)
    }
}
