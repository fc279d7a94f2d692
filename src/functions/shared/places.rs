//! The `at` and `where` keys of `patch`, `set`, `delete` and `validate`, which choose the places
//! that the step works on.
//!
//! `at: podSpec` means `spec` in a Pod, `spec.template.spec` in a Deployment and
//! `spec.jobTemplate.spec.template.spec` in a CronJob, so one step serves them all. Without `at`,
//! the place is the whole resource. `where` is a CEL condition that a place must meet.

use krm_kube::Catalog;
use krm_kube::helm::is_values_key;
use krm_kube::image::Image;
use krm_kube::is_built_in;
use krm_kube::pods::{self, PodPart};
use krm_kube::schema::Schema;
use krm_kube::types::ApiType;
use krm_yaml::{Path, Segment, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::Located;
use crate::diagnostic::{Diagnostic, Error, Result, Severity, Sink};
use crate::functions::step::{Build, Place, Run};
use crate::stream::{Condition, Resource, ResourceId, Selector, Stream};

pub const NO_POD: &str = "`at` finds no pod in the selected resources";

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum At {
    PodSpec,
    PodTemplate,
    Container,
}

/// Finds the parts of a resource that a step's `at` and `where` refer to. The default is each whole
/// resource.
#[derive(Default)]
pub struct Places {
    pub at: Option<At>,
    /// The step's `where`.
    condition: Option<Condition>,
    /// For a step with computed values, the place that they were computed for. It is known to meet
    /// `at` and `where`.
    only: Option<Path>,
    /// The kinds that the step's `select` names explicitly. Only in these are Helm values searched.
    named_kinds: Vec<String>,
}

/// Fails if a step has both `at` and `in`.
pub fn check_not_both<T>(at: Option<At>, r#in: Option<&T>) -> Result<()> {
    if at.is_some() && r#in.is_some() {
        return Err(Error::new("give `at` or `in`, not both"));
    }
    Ok(())
}

impl Places {
    pub fn new(
        at: Option<At>,
        r#where: Option<&Located<String>>,
        build: &Build<'_>,
    ) -> Result<Self> {
        let mut places = Self {
            at,
            condition: None,
            only: build.computed_for.cloned(),
            named_kinds: Vec::new(),
        };
        if places.only.is_none() {
            let kinds = build
                .select
                .unwrap_or_default()
                .iter()
                .flat_map(Selector::kinds);
            places.named_kinds = kinds.map(|kind| kind.as_str().to_owned()).collect();
            let condition = r#where.map(|text| Condition::new(text, build.setup.params));
            places.condition = condition.transpose()?;
        }
        Ok(places)
    }

    /// Returns the schema of a place in `resource`.
    pub fn schema<'a>(&self, resource: &Resource, catalog: &'a Catalog) -> Schema<'a> {
        match self.at {
            None => catalog.schema(resource.identity()),
            Some(At::PodSpec) => Schema::named(ApiType::POD_SPEC),
            Some(At::PodTemplate) => Schema::named(ApiType::POD_TEMPLATE),
            Some(At::Container) => Schema::named(ApiType::CONTAINER),
        }
    }

    /// Returns the places in the selected resources, in order.
    ///
    /// If `at` finds nothing, that is reported with the severity `if_none`. It is never a mistake
    /// that no place meets `where`: the step may have nothing left to do.
    pub fn find(
        &self,
        stream: &Stream,
        selected: &[ResourceId],
        if_none: Option<Severity>,
        run: &mut Run<'_>,
    ) -> Result<Vec<Place>> {
        let mut places = Vec::with_capacity(selected.len());
        for &id in selected {
            self.warn_if_out_of_reach(&stream[id], run.sink);
            match self.at {
                None => places.push(Place::whole_resource(id)),
                Some(_) => {
                    places.extend(
                        self.paths(&stream[id])
                            .into_iter()
                            .map(|path| Place { id, path }),
                    );
                }
            }
        }
        if let Some(severity) = if_none.filter(|_| self.at.is_some() && places.is_empty()) {
            run.no_match(severity, |_| Diagnostic::warning(NO_POD))?;
        }
        self.meeting_where(places, stream)
    }

    /// Keeps those of `places` for which `where` is true.
    pub fn meeting_where(&self, places: Vec<Place>, stream: &Stream) -> Result<Vec<Place>> {
        let Some(condition) = &self.condition else {
            return Ok(places);
        };
        let mut kept = Vec::new();
        for place in places {
            if condition.matches(&stream[place.id], &place.path)? {
                kept.push(place);
            }
        }
        Ok(kept)
    }

    /// Whether the step has `at` or `where`, so that there may be no place in a selected resource.
    pub fn is_restricted(&self) -> bool {
        self.at.is_some() || self.condition.is_some()
    }

    /// Returns the path of each pod spec, pod template or container in a resource, or else that of
    /// the resource itself. `where` is not applied.
    pub fn paths(&self, resource: &Resource) -> Vec<Path> {
        let (Some(at), None) = (self.at, &self.only) else {
            return vec![self.only.clone().unwrap_or_default()];
        };
        let mut paths = Vec::new();
        for spec in self.specs(resource) {
            match at {
                At::PodSpec => paths.push(spec.path),
                At::Container => {
                    paths.extend(pods::containers(&spec).into_iter().map(|part| part.path));
                }
                // A Pod has `metadata` and `spec` at its root, so it serves as its own template.
                At::PodTemplate if resource.identity().is("Pod", "") => paths.push(Path::default()),
                At::PodTemplate => paths.extend(pods::template_of(&spec.path)),
            }
        }
        paths
    }

    /// Returns a resource's pod specs. Those in Helm values count only if `select` names the kind.
    fn specs<'a>(&self, resource: &'a Resource) -> Vec<PodPart<'a>> {
        let mut specs = pods::specs(resource.object());
        let kind = resource.identity().kind();
        if !self
            .named_kinds
            .iter()
            .any(|named| named.eq_ignore_ascii_case(kind))
        {
            specs.retain(|spec| !spec.path.iter().filter_map(Segment::key).any(is_values_key));
        }
        specs
    }

    /// Warns about a custom resource that names a container image but has no pod spec. Its operator
    /// builds pods from fields of its own, which `at` cannot find.
    pub fn warn_if_out_of_reach(&self, resource: &Resource, sink: &mut Sink) {
        let identity = resource.identity();
        if self.at.is_none()
            || self.only.is_some()
            || is_built_in(identity)
            || !pods::may_hold_pods(identity)
            || !self.specs(resource).is_empty()
        {
            return;
        }
        let mut first_image = None;
        resource.root().get("spec").walk(|trail, value| {
            if first_image.is_none()
                && matches!(trail.key(0), "image" | "imageName")
                && is_image(value, trail.parent(0))
            {
                first_image = Some(Path::of(&["spec"]).concat(&trail.path()));
            }
            first_image.is_none() && !is_values_key(trail.key(0))
        });
        if let Some(field) = first_image {
            let message = "this runs an image but has no pod spec, so `at` does not reach it; \
                give it a step of its own, and leave it out here with `except`";
            sink.report(resource.warning(&field, message));
        }
    }
}

/// Whether an `image` field is a container image. Icons and watched repositories use the same key,
/// but have no tag or digest. `parent` is the map that contains the field, where the version may be
/// in a separate key. A map with a `repository` counts as an image too.
fn is_image(value: Value<'_>, parent: Value<'_>) -> bool {
    let has_version_beside = parent.get("tag").exists() || parent.get("version").exists();
    match value.as_str().and_then(Image::parse) {
        Some(image) => image.has_version() || (has_version_beside && image.name.contains('/')),
        None => value.get("repository").exists(),
    }
}
