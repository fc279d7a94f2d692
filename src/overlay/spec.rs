//! The config types for the `spec` of an `Overlay`, including the parts that a `Plan` shares.
//!
//! Steps stay as raw YAML nodes here, because they can be checked only after their parameters are
//! substituted. The doc comments on types that derive `JsonSchema` are shown to users in their
//! editors, through `kubectl overlay schema`.

use indexmap::IndexMap;
use krm_kube::KubeVersion;
use krm_yaml::Node;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::{Declarations, Located, OneOrMany};
use crate::sources::Validation;
use crate::stream::Selector;

/// The `spec` of an Overlay, which changes manifests with a list of steps.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Overlay")]
pub struct OverlaySpec {
    /// The parameters that this file takes, from `--set`, `--params` or the `with` of `use`.
    #[serde(default)]
    pub params: Declarations,
    /// Modules by name, each with `params` and `steps`, for `use: {name: …}`.
    #[serde(default)]
    pub modules: IndexMap<String, Module>,
    /// Files or globs that hold CRDs, for their scope, list keys and schema.
    #[serde(default)]
    pub schemas: OneOrMany<Located<String>>,
    /// The contents of files, by name, as `bundle` writes them. They take precedence over files on
    /// disk.
    #[serde(default)]
    pub files: IndexMap<String, String>,
    /// The Kubernetes version to validate for and to render charts for, such as "1.34". Default:
    /// the newest known, and for charts Helm's own.
    #[serde(rename = "kubeVersion")]
    pub kube_version: Option<KubeVersion>,
    /// `false` writes the result even if an API server would refuse what the steps wrote.
    pub validate: Option<bool>,
    /// The steps, in order.
    #[schemars(with = "Vec<StepOptions>")]
    pub steps: Vec<Node>,
}

/// Steps with parameters of their own.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Module {
    /// The parameters that it takes.
    #[serde(default)]
    pub params: Declarations,
    /// The steps, in order.
    #[schemars(with = "Vec<StepOptions>")]
    pub steps: Vec<Node>,
}

/// The parts of a `spec` that apply to all the steps in the file, in an overlay or a plan.
#[derive(Default)]
pub struct Shared {
    pub modules: IndexMap<String, Module>,
    pub schemas: OneOrMany<Located<String>>,
    pub files: IndexMap<String, String>,
    /// Ignored in a module file: a run has one result, so only the top-level config decides.
    pub validation: Validation,
}

/// One function key, and what it works on.
#[derive(Default, Deserialize, JsonSchema)]
#[schemars(rename = "Step")]
pub struct StepOptions {
    /// Chooses the resources that a step works on. Every key of a selector must match; with a list
    /// of selectors, any one may. Default: all resources.
    ///
    /// ```yaml
    /// - select: {kind: [Deployment, StatefulSet], name: web-*}
    ///   labels: {set: {tier: web}}
    /// ```
    pub select: Option<OneOrMany<Selector>>,
    /// Leaves resources out of the step. It takes selectors, as `select` does.
    #[serde(default)]
    pub except: OneOrMany<Selector>,
    /// Allows a selector, a patch's target, an image or a path to match nothing. On `use`, it
    /// covers all the module's steps.
    #[serde(default)]
    pub optional: bool,
    /// Skips the step if it is false. It is usually an expression, such as `${{ params.env ==
    /// 'prod' }}`.
    #[expect(
        dead_code,
        reason = "it is read before the rest, and is here for the schema"
    )]
    when: Option<bool>,
}

/// The keys that any step may have beside the one that says what it does.
pub const STEP_OPTION_KEYS: [&str; 4] = ["select", "except", "optional", "when"];

/// The step options that a plan's validator takes, in the same map as its own keys.
pub const FLAT_OPTION_KEYS: [&str; 3] = ["select", "except", "optional"];

/// Runs the steps of another overlay, called a module, on the selected resources. Give `file`,
/// `name` or `git`.
///
/// ```yaml
/// - use: {file: modules/team.yaml, with: {team: red}}
/// ```
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UseModule {
    /// Another overlay, relative to this one.
    pub file: Option<Located<String>>,
    /// An entry of this file's `spec.modules`.
    pub name: Option<Located<String>>,
    /// An overlay at a commit of a git repository: `url`, `ref` and `file`.
    pub git: Option<GitModule>,
    /// The module's parameters. With a list of maps, the module runs once for each.
    pub with: Option<OneOrMany<Node>>,
    /// Whether the module sees and changes only the resources that it adds, as a kustomize base
    /// does.
    #[serde(default)]
    pub isolated: bool,
}

/// An overlay at a commit of a git repository, fetched with the `git` on the PATH.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GitModule {
    /// The repository, as `git clone` takes it.
    pub url: Located<String>,
    /// A whole commit id.
    pub r#ref: Option<Located<String>>,
    /// The overlay, relative to the top of the repository.
    pub file: Located<String>,
}

impl OverlaySpec {
    /// Separates the overlay's own steps, which are compiled like any module, from the rest.
    pub fn split(self) -> (Module, Shared) {
        let Self {
            params,
            modules,
            schemas,
            files,
            kube_version,
            validate,
            steps,
        } = self;
        (
            Module { params, steps },
            Shared {
                modules,
                schemas,
                files,
                validation: Validation {
                    is_on: validate,
                    kube_version,
                },
            },
        )
    }
}
