//! The fieldSpecs in effect for a kustomization: kustomize's built-in ones (from
//! `tables/field-specs.txt`) plus those in the files listed under `configurations`.
//!
//! A fieldSpec names a field that a transformer edits, such as `spec/replicas` in a Deployment.
//! They are grouped into sections, one for each top-level key of a `configurations` file (`images`,
//! `nameReference` and so on). `layers` merges each base's config into that of its parent.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use krm_kube::table;
use krm_yaml::Value;

use super::field_specs::{FieldSpec, merge_into};
use super::id::GvkPattern;
use super::order::KindOrder;
use super::settings::ConfigStrictness;
use crate::diagnostic::Result;

/// The top-level keys of a `configurations` file.
const SECTIONS: [&str; 11] = [
    "namePrefix",
    "nameSuffix",
    "namespace",
    "commonLabels",
    "labels",
    "templateLabels",
    "commonAnnotations",
    "varReference",
    "images",
    "replicas",
    NAME_REFERENCE,
];
const NAME_REFERENCE: &str = "nameReference";

/// The kinds that an `@pod` row of the table expands to, each with the path of its pod spec.
const POD_SPECS: [(&str, &str); 4] = [
    ("Pod/v1", "spec"),
    ("PodTemplate", "template/spec"),
    (
        "Deployment,ReplicaSet,DaemonSet,StatefulSet,Job",
        "spec/template/spec",
    ),
    ("CronJob", "spec/jobTemplate/spec/template/spec"),
];

/// Identifies one list of fieldSpecs. `nameReference` has one list for each referenced kind.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Section {
    name: &'static str,
    /// For `nameReference`, the kind that the fields refer to. Empty in other sections.
    target: GvkPattern,
}

type Sections = IndexMap<Section, Arc<Vec<FieldSpec>>>;

/// Parses the table's `Kind1,Kind2.group/version` into one pattern for each kind. The group and
/// version are optional, and `*` is any kind.
fn patterns(text: &str) -> impl Iterator<Item = GvkPattern> {
    let (rest, version) = text.split_once('/').unwrap_or((text, ""));
    let (kinds, group) = rest.split_once('.').unwrap_or((rest, ""));
    kinds.split(',').map(move |kind| GvkPattern {
        group: group.to_owned(),
        version: version.to_owned(),
        kind: kind.trim_matches('*').to_owned(),
    })
}

/// Expands a row of the table into one fieldSpec for each kind in `owners`.
fn specs_of_row(owners: &str, path: &str, create: bool) -> Vec<FieldSpec> {
    if owners == "@pod" {
        let of_kinds =
            |(owners, spec): (&str, &str)| specs_of_row(owners, &format!("{spec}/{path}"), create);
        return POD_SPECS.into_iter().flat_map(of_kinds).collect();
    }
    let path: Arc<str> = path.into();
    let spec = |owner| FieldSpec {
        owner: Arc::new(owner),
        path: path.clone(),
        create,
    };
    patterns(owners).map(spec).collect()
}

/// Parses the built-in sections called `name`. Most builds use only a few, so the rest of the table
/// is left unparsed.
fn built_in_sections(name: &'static str) -> Sections {
    let mut sections = Sections::new();
    for block in table::blocks(include_str!("tables/field-specs.txt")) {
        let (names, targets) = block
            .heading
            .split_once(' ')
            .unwrap_or((block.heading, "*"));
        if !names.split(',').any(|listed| listed == name) {
            continue;
        }
        let specs = table::parse_rows(block.rows, |row| match *row {
            [owners, path] => Some(specs_of_row(owners, path, false)),
            [owners, path, "create"] => Some(specs_of_row(owners, path, true)),
            _ => None,
        });
        for target in patterns(targets) {
            let section = sections.entry(Section { name, target }).or_default();
            Arc::make_mut(section).extend(specs.iter().flatten().cloned());
        }
    }
    sections
}

/// The built-in sections called `name`, parsed on first use.
fn defaults(name: &'static str) -> &'static Sections {
    static PARSED: [OnceLock<Sections>; SECTIONS.len()] =
        [const { OnceLock::new() }; SECTIONS.len()];
    let index = SECTIONS.iter().position(|known| *known == name);
    debug_assert!(index.is_some(), "there is no section `{name}`");
    PARSED[index.unwrap_or_default()].get_or_init(|| built_in_sections(name))
}

/// The fieldSpecs of one layer (a kustomization with its bases), stored as differences from the
/// built-in ones.
#[derive(Clone, Default)]
pub struct FieldConfig {
    /// Whether the built-in fieldSpecs are included. A new layer has none until its first merge.
    has_defaults: bool,
    /// The complete list of each section that has been added to.
    changed: Sections,
}

impl FieldConfig {
    /// Returns the built-in fieldSpecs plus those in `files`, the parsed `configurations` files.
    pub fn read(files: &[Value<'_>]) -> Result<Self> {
        let mut config = Self {
            has_defaults: true,
            changed: Sections::new(),
        };
        for &file in files {
            config
                .add_file(file)
                .map_err(|error| error.or_at(file.position()))?;
        }
        Ok(config)
    }

    fn add_file(&mut self, file: Value<'_>) -> Result<()> {
        let settings = ConfigStrictness::Strict.settings(file, &SECTIONS)?;
        for name in SECTIONS.into_iter().filter(|&name| name != NAME_REFERENCE) {
            let mut specs = FieldSpec::read_list(settings, name)?;
            sort_by_kind(&mut specs);
            self.add(
                &Section {
                    name,
                    target: GvkPattern::default(),
                },
                &specs,
            )?;
        }
        for reference in
            settings.each(NAME_REFERENCE, &["group", "version", "kind", "fieldSpecs"])?
        {
            let section = Section {
                name: NAME_REFERENCE,
                target: GvkPattern::read(reference)?,
            };
            self.add(&section, &FieldSpec::read_list(reference, "fieldSpecs")?)?;
        }
        Ok(())
    }

    fn add(&mut self, section: &Section, specs: &[FieldSpec]) -> Result<()> {
        if specs.is_empty() {
            return Ok(());
        }
        let mut merged = self.specs_of(section).to_vec();
        merge_into(&mut merged, specs)?;
        if section.name != NAME_REFERENCE {
            sort_by_kind(&mut merged);
        }
        self.changed.insert(section.clone(), Arc::new(merged));
        Ok(())
    }

    /// Adds the fieldSpecs of `other` that this config lacks. Fails if two disagree about `create`.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        let only_in_self = self
            .changed
            .keys()
            .filter(|section| !other.changed.contains_key(*section));
        let sections: Vec<_> = only_in_self.chain(other.changed.keys()).cloned().collect();
        for section in sections {
            self.add(&section, other.specs_of(&section))?;
        }
        self.has_defaults = true;
        Ok(())
    }

    fn specs_of(&self, section: &Section) -> &[FieldSpec] {
        match self.changed.get(section) {
            Some(specs) => specs,
            None if self.has_defaults => defaults(section.name)
                .get(section)
                .map_or(&[], |specs| specs),
            None => &[],
        }
    }

    /// The fieldSpecs of a section. `name` is a key of a `configurations` file, such as `images`.
    pub fn specs(&self, name: &'static str) -> &[FieldSpec] {
        self.specs_of(&Section {
            name,
            target: GvkPattern::default(),
        })
    }

    /// Each kind that can be referred to by name, with the fields that refer to it, in the order in
    /// which kustomize tries them.
    pub fn name_references(&self) -> Vec<(&GvkPattern, &[FieldSpec])> {
        let built_in_sections = defaults(NAME_REFERENCE)
            .keys()
            .filter(|section| !self.changed.contains_key(*section));
        let changed = self
            .changed
            .keys()
            .filter(|section| section.name == NAME_REFERENCE);
        let mut all: Vec<_> = built_in_sections
            .chain(changed)
            .map(|section| (&section.target, self.specs_of(section)))
            .collect();
        let order = KindOrder::default();
        all.sort_by_cached_key(|(target, _)| order.type_key(target.gvk()));
        all
    }
}

/// Sorts by kind in kustomize's legacy order.
fn sort_by_kind(specs: &mut [FieldSpec]) {
    if specs.len() > 1 {
        let order = KindOrder::default();
        specs.sort_by_cached_key(|spec| order.type_key(spec.owner.gvk()));
    }
}
