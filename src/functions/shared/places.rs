//! `at`: the pod specs, pod templates or containers of any kind.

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

pub struct Places {
    pub at: At,
    /// The kinds that the step's `select` spells out.
    named_kinds: Vec<String>,
}

/// What looks like a pod spec in a chart's values is the chart's own business.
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

    pub fn schema(&self) -> Schema<'static> {
        Schema::named(match self.at {
            At::PodSpec => ApiType::POD_SPEC,
            At::PodTemplate => ApiType::POD_TEMPLATE,
            At::Container => ApiType::CONTAINER,
        })
    }

    pub fn paths(&self, resource: &Resource) -> Vec<Path> {
        let mut paths = Vec::new();
        for spec in self.specs(resource) {
            match self.at {
                At::PodSpec => paths.push(spec.path),
                At::Container => {
                    paths.extend(pods::containers(&spec).into_iter().map(|part| part.path));
                }
                // A Pod is its own template.
                At::PodTemplate if resource.identity().is("Pod", "") => paths.push(Path::default()),
                At::PodTemplate => paths.extend(pods::template_of(&spec.path)),
            }
        }
        paths
    }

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

    /// For a custom resource whose operator makes pods from fields of its own.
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

/// One that is run has a version, unlike a picture, or a repository to watch.
fn is_image(value: Value<'_>, holder: Value<'_>) -> bool {
    let has_version_beside = holder.get("tag").exists() || holder.get("version").exists();
    match value.as_str().and_then(Image::parse) {
        Some(image) => image.has_version() || (has_version_beside && image.name.contains('/')),
        None => value.get("repository").exists(),
    }
}
