//! The config format of a `kind: Plan` file, which `render` and `show` read.
//!
//! These types are deserialised from the plan's `spec`, and also generate its JSON Schema, so their
//! doc comments are help text for users. Fields of type [`Node`] are parsed later: in `resolve.rs`
//! once parameters are substituted, or in `compile.rs`. The user manual is `docs/plans.md`.

use indexmap::IndexMap;
use krm_kube::KubeVersion;
use krm_yaml::Node;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::names::{LabelValue, MetadataKey};
use crate::config::{Argv, Declarations, Glob, Located, OneOrMany, Timeout};
use crate::overlay::{Module, StepOptions};

/// The `spec` of a Plan, which builds many outputs from sources and steps.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Plan")]
pub struct PlanSpec {
    /// The parameters that this file takes, from `--set` and `--params`.
    #[serde(default)]
    pub params: Declarations,
    /// Modules by name, each with `params` and `steps`, for `use: {name: …}`.
    #[serde(default)]
    pub modules: IndexMap<String, Module>,
    /// Files or globs that hold CRDs, for their scope, list keys and schema.
    #[serde(default)]
    pub schemas: OneOrMany<Located<String>>,
    /// The contents of files, by name. They take precedence over files on disk.
    #[serde(default)]
    pub files: IndexMap<String, String>,
    /// The Kubernetes version to validate for and to render charts for, such as "1.34". Default:
    /// the newest known, and for charts Helm's own.
    #[serde(rename = "kubeVersion")]
    pub kube_version: Option<KubeVersion>,
    /// `false` writes the result even if an API server would refuse what the steps wrote.
    pub validate: Option<bool>,
    /// Programs to run before and after rendering or applying. They need --allow-exec.
    #[schemars(with = "Option<PlanHooks>")]
    pub hooks: Option<Node>,
    /// Makes every artifact once for each entry, with its keys as further parameters.
    #[schemars(with = "Option<EachSchema>")]
    #[expect(
        dead_code,
        reason = "`resolve.rs` reads it from the YAML; the field is for the JSON Schema"
    )]
    each: Option<Node>,
    /// Folders below the base folder, in which manifests that belong to no artifact are pruned.
    #[schemars(with = "Option<OneOrMany<String>>")]
    #[expect(
        dead_code,
        reason = "`resolve.rs` reads it from the YAML; the field is for the JSON Schema"
    )]
    owns: Option<Node>,
    /// The outputs to build. An artifact is one file or folder of manifests.
    #[schemars(with = "Vec<ArtifactSpec>")]
    pub artifacts: Vec<Node>,
}

/// A list of entries, or files that hold one entry each.
#[derive(JsonSchema)]
#[schemars(untagged, rename = "Each")]
#[expect(dead_code, reason = "it is here for the schema")]
enum EachSchema {
    List(Vec<Node>),
    Files(EachFiles),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EachFiles {
    /// Files or globs, relative to the plan. Each file is a map of parameters.
    pub files: OneOrMany<Located<String>>,
}

/// Each program gets a JSON context on stdin.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct PlanHooks {
    /// Before any source runs. A failure stops the run.
    #[serde(default)]
    pub begin: OneOrMany<Located<PlanCommand>>,
    /// Last, whatever has happened since the plan was checked.
    #[serde(default)]
    pub end: OneOrMany<Located<PlanCommand>>,
    /// With --apply, before the first artifact is applied. A failure stops the run.
    #[serde(default)]
    pub before_apply: OneOrMany<Located<PlanCommand>>,
    /// With --apply, after the last artifact is applied, or one has failed.
    #[serde(default)]
    pub after_apply: OneOrMany<Located<PlanCommand>>,
}

/// A program to run in the plan's folder.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlanCommand {
    /// The program and its arguments.
    pub exec: Argv,
    /// How long it may run. Default: 60s.
    pub timeout: Option<Timeout>,
}

/// How --apply sends an artifact to the cluster.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Apply {
    /// A program to run in the plan's folder, with the manifests on stdin. Default:
    /// `kubectl apply --server-side -f -`, with Namespaces and CRDs first.
    pub exec: Option<Argv>,
    /// How long each call may run. Default: 60s.
    pub timeout: Option<Timeout>,
}

/// One folder or file of manifests.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(rename = "Artifact")]
pub struct ArtifactSpec {
    /// Makes one artifact for each entry, with its keys as further parameters.
    #[expect(
        dead_code,
        reason = "it is expanded before the rest is read, and is here for the schema"
    )]
    #[schemars(with = "Option<EachSchema>")]
    each: Option<Node>,
    /// If false, the artifact is left out of the plan.
    #[expect(
        dead_code,
        reason = "it is read before the rest, and is here for the schema"
    )]
    when: Option<bool>,
    /// A name that no other artifact has.
    pub name: Located<String>,
    /// Labels, for `-l`.
    #[serde(default)]
    pub labels: IndexMap<MetadataKey, LabelValue>,
    /// The file to write, relative to the base folder. With a trailing `/` it is a folder, whose
    /// other manifests are pruned.
    pub output: Located<String>,
    /// Globs for files in the output folder that are never pruned.
    #[serde(default)]
    pub keep: OneOrMany<Glob>,
    /// Where the resources come from. Sources run in parallel, and are joined in this order.
    #[schemars(extend("items" = {"$ref": "#/$defs/PlanSource"}))]
    pub sources: Vec<Node>,
    /// The steps, in order.
    #[serde(default)]
    #[schemars(with = "Option<Vec<StepOptions>>", !default)]
    pub steps: Vec<Node>,
    /// Checks of the result, which run in parallel. Each has the keys of a `validate` step, and may
    /// have `select`, `except` and `optional` among them.
    #[serde(default)]
    #[schemars(extend("items" = {"$ref": "#/$defs/Validator"}))]
    pub validators: Vec<Node>,
    /// How --apply sends the artifact to the cluster.
    pub apply: Option<Located<Apply>>,
    /// Allows the artifact to have no resources.
    #[serde(default)]
    pub allow_empty: bool,
}
