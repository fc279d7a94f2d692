//! Builds the report of the `diff` command: the changes between an old and a new set of resources.
//!
//! Equal changes are grouped, so a label that was added to fifty resources is one entry that lists
//! them all. Values of Secrets are masked, and changes to immutable fields are flagged.
//! `formats.rs` prints the result.

use foldhash::{HashMap, HashMapExt, HashSet};
use indexmap::IndexMap;
use krm_kube::immutable::Update;
use krm_kube::{Catalog, Identity, KubeVersion};
use krm_yaml::jsonpath::JsonPath;
use krm_yaml::{Node, Path};

use super::compare::Difference;
use super::field::FieldPath;
use super::ignoring::differences_without;
use super::masking::{self, DisplayedChange, Masking};
use super::pairing::{pair, without_equal_copies};
use super::secret_data;
use super::sides::Sides;
use crate::diagnostic::{Result, Sink};
use crate::stream::Resource;

/// Whether a diff masks the values of Secrets or shows them.
#[derive(Clone, Copy, PartialEq)]
pub enum Secrecy {
    Mask,
    Show,
}

/// What a report leaves out, and what it knows beyond the compared resources.
pub struct ReportOptions<'a> {
    /// The fields to leave out, from `--ignore`.
    pub ignored: Vec<&'a JsonPath>,
    pub secrecy: Secrecy,
    /// All new resources, for when the sides hold only the files that change. They supply CRDs, and
    /// show which names need a namespace to be unambiguous.
    pub context: &'a [&'a Resource],
    /// Whether an added resource is given whole, and not just named.
    pub shows_added: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ChangeType {
    Added,
    Removed,
    Changed,
}

/// A changed file whose effect on resources is not known, such as a template of a chart that was not
/// rendered.
pub struct ChangedFile {
    pub name: String,
    pub roots: Vec<String>,
}

/// One change, and all the resources that have it.
#[derive(Clone)]
pub struct ReportedChange {
    pub change_type: ChangeType,
    /// The changed field. `None` if whole resources were added or removed.
    pub path: Option<String>,
    pub old: Option<Node>,
    pub new: Option<Node>,
    /// Whether the API server would refuse this change in an update.
    pub is_immutable: bool,
    /// The resources, as `Kind/name`.
    pub resources: Vec<String>,
    /// The roots of a repository in which all of those resources have the change.
    pub roots: Vec<String>,
}

/// The grouped changes between old and new resources.
pub struct DiffReport {
    /// Sorted so that the changes that affect the most resources come first.
    pub changes: Vec<ReportedChange>,
    /// How many resources were added, removed or changed.
    pub resource_count: usize,
    /// Whether text names the roots of a change, which is of no use if there is just one.
    pub shows_roots: bool,
    pub files: Vec<ChangedFile>,
    /// The roots that could not be compared, or only in part.
    pub failed_roots: Vec<String>,
}

impl DiffReport {
    /// Compares each of `all_sides`. `sink` must already know the Secrets of all of them.
    pub fn new(all_sides: &[Sides], options: &ReportOptions<'_>, sink: &Sink) -> Result<Self> {
        let sides = all_sides
            .iter()
            .flat_map(|sides| sides.old.iter().chain(&sides.new));
        let crds = options
            .context
            .iter()
            .copied()
            .chain(sides)
            .filter(|resource| resource.identity().is_crd());
        let mut builder = DiffReportBuilder {
            options,
            masking: Masking::new(sink),
            catalog: Catalog::new(crds.map(Resource::root), KubeVersion::NEWEST),
            changes: IndexMap::new(),
            resource_count: 0,
            root: None,
        };
        for sides in all_sides {
            builder.compare(sides)?;
        }
        let mut changes: Vec<_> = builder
            .changes
            .into_values()
            .flat_map(GroupedChange::by_roots)
            .collect();
        if options.secrecy == Secrecy::Mask {
            let values = changes
                .iter_mut()
                .flat_map(|change| change.old.iter_mut().chain(&mut change.new));
            builder.masking.mask_copies(values.collect());
        }
        changes.sort_by_key(|change| std::cmp::Reverse(change.resources.len()));
        Ok(Self {
            changes,
            resource_count: builder.resource_count,
            shows_roots: all_sides
                .iter()
                .any(|sides| sides.root.as_ref().is_some_and(|root| root != ".")),
            files: Vec::new(),
            failed_roots: Vec::new(),
        })
    }

    pub fn has_changes(&self) -> bool {
        !self.changes.is_empty() || !self.files.is_empty()
    }
}

impl ChangeType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Added => "added",
            Self::Removed => "removed",
            Self::Changed => "changed",
        }
    }
}

/// Changes with equal keys are reported as one.
#[derive(PartialEq, Eq, Hash)]
struct ChangeKey {
    change_type: ChangeType,
    field: Option<FieldPath>,
    old: Option<Node>,
    new: Option<Node>,
    is_immutable: bool,
}

/// A change while the report is being built.
struct GroupedChange<'a> {
    /// Without its resources and roots.
    change: ReportedChange,
    roots_by_resource: IndexMap<String, Vec<&'a str>>,
}

impl GroupedChange<'_> {
    /// One change for each set of roots.
    fn by_roots(self) -> Vec<ReportedChange> {
        let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
        for (resource, roots) in self.roots_by_resource {
            groups.entry(roots).or_default().push(resource);
        }
        let change = |(roots, resources): (Vec<&str>, _)| ReportedChange {
            resources,
            roots: roots.into_iter().map(str::to_owned).collect(),
            ..self.change.clone()
        };
        groups.into_iter().map(change).collect()
    }
}

struct DiffReportBuilder<'a> {
    options: &'a ReportOptions<'a>,
    masking: Masking<'a>,
    catalog: Catalog,
    changes: IndexMap<ChangeKey, GroupedChange<'a>>,
    resource_count: usize,
    /// That of the sides that are being compared.
    root: Option<&'a str>,
}

impl<'a> DiffReportBuilder<'a> {
    fn compare(&mut self, sides: &'a Sides) -> Result<()> {
        self.root = sides.root.as_deref();
        let old = without_equal_copies(&Vec::from_iter(&sides.old));
        let new = without_equal_copies(&Vec::from_iter(&sides.new));
        let pairing = pair(&old, &new)?;
        let removed: Vec<_> = pairing.removed().map(|index| old[index]).collect();
        // A title already sets these resources apart from all others, so the context is not needed.
        let context = if sides.title.is_some() {
            &[]
        } else {
            self.options.context
        };
        let names = ResourceLabels::new(sides, [&new, &removed, context]);
        for (resource, partner) in new.iter().zip(&pairing.partners) {
            match partner {
                Some(index) => self.add_fields(old[*index], resource, &names),
                None => {
                    let content = self.options.shows_added.then(|| self.shown_whole(resource));
                    self.add_whole_resource(
                        ChangeType::Added,
                        content,
                        names.of(resource.identity()),
                    );
                }
            }
        }
        for resource in removed {
            self.add_whole_resource(ChangeType::Removed, None, names.of(resource.identity()));
        }
        Ok(())
    }

    fn shown_whole(&self, resource: &Resource) -> Node {
        match self.options.secrecy {
            Secrecy::Mask => masking::masked_value(resource.standalone().value(), &Path::default()),
            Secrecy::Show => resource.standalone(),
        }
    }

    fn add_whole_resource(&mut self, change_type: ChangeType, new: Option<Node>, name: String) {
        self.resource_count += 1;
        let key = ChangeKey {
            change_type,
            field: None,
            old: None,
            new,
            is_immutable: false,
        };
        self.add(key, None, name);
    }

    /// Adds the changed fields between two versions of a resource.
    fn add_fields(&mut self, old: &Resource, new: &Resource, names: &ResourceLabels<'_>) {
        // Both sides often share the resources that no change reaches.
        if old.root().is(new.root()) {
            return;
        }
        let schema = self.catalog.schema(new.identity());
        let sides = self.comparable_values(old, new);
        let differences = differences_without(&self.options.ignored, &sides, schema);
        // A renamed or moved resource is created anew, so its immutable fields may change.
        let is_update = old.identity().key() == new.identity().key();
        let is_refused = |difference: &&Difference| {
            let update = Update {
                object: old.object(),
                field: &difference.field.path(),
                old: difference.old(),
                new: difference.new(),
            };
            is_update && update.is_refused(schema)
        };
        let refused: HashSet<_> = differences
            .iter()
            .filter(is_refused)
            .map(|difference| difference.field.outside_strings())
            .collect();
        let shown = match self.options.secrecy {
            Secrecy::Mask => self.masking.mask_differences(&differences, old, new),
            Secrecy::Show => differences.iter().map(masking::unmasked).collect(),
        };
        self.resource_count += usize::from(!shown.is_empty());
        let identity = new.identity();
        for DisplayedChange { field, old, new } in shown {
            let key = ChangeKey {
                change_type: match (&old, &new) {
                    (None, _) => ChangeType::Added,
                    (_, None) => ChangeType::Removed,
                    _ => ChangeType::Changed,
                },
                field: Some(field.generalised()),
                old,
                new,
                is_immutable: refused.contains(&field.outside_strings()),
            };
            self.add(key, Some(field.to_string()), names.of(identity));
        }
    }

    /// The old and new value to compare. Secrets are normalised, and decoded if they are to be
    /// shown.
    fn comparable_values(&self, old: &Resource, new: &Resource) -> [Node; 2] {
        let mut sides = [old.standalone(), new.standalone()];
        if old.is_secret() && new.is_secret() {
            secret_data::align(&mut sides);
            if self.options.secrecy == Secrecy::Show {
                sides.iter_mut().for_each(secret_data::decode);
            }
        }
        sides
    }

    /// Adds the resource `name` to the change with this `key`. If the grouped changes have
    /// different paths, the generalised path is shown, such as `containers[*].image`.
    fn add(&mut self, key: ChangeKey, path: Option<String>, name: String) {
        let general_path = key.field.as_ref().map(FieldPath::to_string);
        let grouped = self
            .changes
            .entry(key)
            .or_insert_with_key(|key| GroupedChange {
                change: ReportedChange {
                    change_type: key.change_type,
                    path: path.clone(),
                    old: key.old.clone(),
                    new: key.new.clone(),
                    is_immutable: key.is_immutable,
                    resources: Vec::new(),
                    roots: Vec::new(),
                },
                roots_by_resource: IndexMap::new(),
            });
        if grouped.change.path != path {
            grouped.change.path = general_path;
        }
        // Several items of a list may have the same change.
        let roots = grouped.roots_by_resource.entry(name).or_default();
        roots.extend(self.root.filter(|root| roots.last() != Some(root)));
    }
}

/// Names resources in the report as `Kind/name`, adding the namespace only where two would
/// otherwise be called the same.
struct ResourceLabels<'a> {
    title: Option<&'a str>,
    /// By kind and name, the resource's namespace, or `None` if there are several.
    namespaces: HashMap<(&'a str, &'a str), Option<&'a str>>,
}

impl<'a> ResourceLabels<'a> {
    fn new(sides: &'a Sides, resources: [&[&'a Resource]; 3]) -> Self {
        let mut namespaces = HashMap::new();
        for identity in resources
            .into_iter()
            .flatten()
            .map(|resource| resource.identity())
        {
            let known = namespaces
                .entry((identity.kind(), identity.name_or_generate_name()))
                .or_insert(Some(identity.namespace()));
            if *known != Some(identity.namespace()) {
                *known = None;
            }
        }
        Self {
            title: sides.title.as_deref(),
            namespaces,
        }
    }

    fn of(&self, identity: &Identity) -> String {
        let name = match self
            .namespaces
            .get(&(identity.kind(), identity.name_or_generate_name()))
        {
            Some(None) => identity.with_namespace(),
            _ => identity.to_string(),
        };
        match self.title {
            Some(title) => format!("{name} ({title})"),
            None => name,
        }
    }
}
