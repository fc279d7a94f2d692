//! The `at` option of the `patch` and `validate` steps, which targets every pod spec, pod template
//! or container, wherever the resource's kind keeps them.
//!
//! For example, `at: podSpec` means `spec` in a Pod, `spec.template.spec` in a Deployment and
//! `spec.jobTemplate.spec.template.spec` in a CronJob, so one patch serves them all.

use krm_kube::image::Image;
use krm_kube::is_built_in;
use krm_kube::pods::{self, PodPart};
use krm_kube::schema::Schema;
use krm_kube::types::ApiType;
use krm_yaml::{Path, Segment, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::diagnostic::Sink;
use crate::functions::step::Build;
use crate::stream::{Resource, Selector};

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum At {
    PodSpec,
    PodTemplate,
    Container,
}

/// Finds the parts of a resource that a step's `at` refers to.
pub struct Places {
    pub at: At,
    /// The kinds that the step's `select` names explicitly. Only in these are Helm values searched.
    named_kinds: Vec<String>,
}

/// Whether a key holds the values of a Helm chart. Something in them may look like a pod spec, but
/// only the chart knows what it means.
fn holds_helm_values(key: &str) -> bool {
    matches!(
        key,
        "values" | "valuesObject" | "helmValues" | "chartValues"
    )
}

impl Places {
    pub fn new(at: At, build: &Build<'_>) -> Self {
        let kinds = build
            .select
            .unwrap_or_default()
            .iter()
            .flat_map(Selector::kinds);
        Self {
            at,
            named_kinds: kinds.map(|kind| kind.as_str().to_owned()).collect(),
        }
    }

    /// Returns the schema of the part that `at` names.
    pub fn schema(&self) -> Schema<'static> {
        Schema::named(match self.at {
            At::PodSpec => ApiType::POD_SPEC,
            At::PodTemplate => ApiType::POD_TEMPLATE,
            At::Container => ApiType::CONTAINER,
        })
    }

    /// Returns the path of each pod spec, pod template or container in a resource.
    pub fn paths(&self, resource: &Resource) -> Vec<Path> {
        let mut paths = Vec::new();
        for spec in self.specs(resource) {
            match self.at {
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
            specs.retain(|spec| {
                !spec
                    .path
                    .iter()
                    .filter_map(Segment::key)
                    .any(holds_helm_values)
            });
        }
        specs
    }

    /// Warns about a custom resource that names a container image but has no pod spec. Its operator
    /// builds pods from fields of its own, which `at` cannot find.
    pub fn warn_if_out_of_reach(&self, resource: &Resource, sink: &mut Sink) {
        let identity = resource.identity();
        if is_built_in(identity)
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
            first_image.is_none() && !holds_helm_values(trail.key(0))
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
