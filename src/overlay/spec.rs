//! The shape of an `Overlay`, and of what it shares with a `Plan`.

use indexmap::IndexMap;
use krm_kube::KubeVersion;
use krm_yaml::Node;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::{Declarations, Located, OneOrMany};
use crate::sources::Validation;
use crate::stream::Selector;

/// Steps that change Kubernetes manifests.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Overlay")]
pub struct OverlaySpec {
    /// The parameters that this file takes, from `--set` or from `with`.
    #[serde(default)]
    pub params: Declarations,
    /// Modules, for `use: {name}`.
    #[serde(default)]
    pub modules: IndexMap<String, Module>,
    /// Files or globs that hold CRDs, for their scope, list keys and schema.
    #[serde(default)]
    pub schemas: OneOrMany<Located<String>>,
    /// The text of files, by name. They are found here before any other place.
    #[serde(default)]
    pub files: IndexMap<String, String>,
    /// The Kubernetes version to judge resources for, such as "1.34". Default: the newest known.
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

/// What a file offers to all the steps in it.
#[derive(Default)]
pub struct Shared {
    pub modules: IndexMap<String, Module>,
    pub schemas: OneOrMany<Located<String>>,
    pub files: IndexMap<String, String>,
    /// Only the top config's counts, as a run has one result.
    pub validation: Validation,
}

/// One function key, and what it works on.
#[derive(Default, Deserialize, JsonSchema)]
#[schemars(rename = "Step")]
pub struct StepOptions {
    /// The resources to work on; any of the selectors may match. Default: all but local config.
    pub select: Option<OneOrMany<Selector>>,
    /// Resources to leave out.
    #[serde(default)]
    pub except: OneOrMany<Selector>,
    /// Allows a selector, target, image or path to match nothing.
    #[serde(default)]
    pub optional: bool,
    /// The step is skipped if this is false.
    #[expect(
        dead_code,
        reason = "it is read before the rest, and is here for the schema"
    )]
    when: Option<bool>,
}

pub const STEP_OPTION_KEYS: [&str; 4] = ["select", "except", "optional", "when"];

/// Those that a plan's validator takes, among the keys of its own.
pub const FLAT_OPTION_KEYS: [&str; 3] = ["select", "except", "optional"];

/// Runs a module on the selected resources. Give `file` or `name`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UseModule {
    /// Another overlay, relative to this one.
    pub file: Option<Located<String>>,
    /// An entry of this file's `spec.modules`.
    pub name: Option<Located<String>>,
    /// Its parameters. With a list, the module runs once for each.
    pub with: Option<OneOrMany<Node>>,
    /// The module sees and changes only what it adds, as a kustomize base does.
    #[serde(default)]
    pub isolated: bool,
}

impl OverlaySpec {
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
