//! The config of the `patch` step, and its conversion into a runnable [`PatchStep`].
//!
//! Patches are read and their syntax is checked here, before any resource is seen. Without
//! `select`, `at` or `in`, a merge patch names its own target:
//!
//! ```yaml
//! - patch: {merge: {kind: Deployment, metadata: {name: web}, spec: {replicas: 3}}}
//! ```

use krm_kube::{Identity, annotations};
use krm_yaml::jsonpath::JsonPath;
use krm_yaml::{Document, Node, Path, Segment, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::body::PatchBody;
use super::directives::{self, Mode};
use super::json_patch::{JsonPatch, MissingParents};
use super::step::{NamedTarget, PatchStep, TargetedPatch};
use crate::config::Located;
use crate::diagnostic::{Error, Result};
use crate::functions::computed_key::{ComputedKey, key_at};
use crate::functions::shared::places::{self, At, Places};
use crate::functions::step::{Build, StepConfig, StreamStep};
use crate::sources::{Declarer, SourceType, Usage};

/// Patches resources. Give one of `merge`, `defaults`, `json`, `jsonMerge` and `file`.
///
/// ```yaml
/// - select: {kind: Deployment, name: web}
///   patch:
///     merge:
///       spec: {replicas: 3}
/// ```
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Patch {
    /// A strategic merge patch. Without `select` or `at`, its own `kind` and `metadata.name` choose
    /// the target.
    merge: Option<Node>,
    /// A strategic merge patch that only fills in what is missing.
    defaults: Option<Node>,
    /// A JSON patch (RFC 6902).
    json: Option<Node>,
    /// A JSON merge patch (RFC 7386).
    json_merge: Option<Node>,
    /// A file that holds a JSON patch, or one or more strategic merge patches.
    file: Option<Located<String>>,
    /// Whether the `add` of a JSON patch creates the maps and lists that are missing in its path. A
    /// list is created only for `-` or index 0.
    #[serde(default)]
    create_parents: bool,
    /// Applies the patch to each pod spec, pod template or container, in any kind of resource.
    at: Option<At>,
    /// A CEL condition. Only the resources, or the places under `at`, that meet it are patched.
    r#where: Option<Located<String>>,
    /// A JSONPath to a string that holds one YAML or JSON document. The patch is applied to that
    /// document.
    r#in: Option<Located<JsonPath>>,
}

impl StepConfig for Patch {
    fn declare(body: Value<'_>, _: &[SourceType], declarer: &mut Declarer<'_>) {
        declarer.declare(body.get("file"), Usage::Patch);
    }

    fn computed_key(path: &[Segment], _: Value<'_>) -> ComputedKey {
        match (key_at(path, 0), path.len()) {
            ("merge" | "defaults", depth) => ComputedKey::Data {
                example: (depth == 1).then(Node::empty_map),
                refuse: directives::from_resource,
            },
            ("jsonMerge", 1) => ComputedKey::Like(Node::empty_map()),
            ("jsonMerge", _) => ComputedKey::Anything,
            ("json", 1) => ComputedKey::Like(Node::seq([])),
            ("json", 2) => ComputedKey::Refused("compute the whole list, or the `value`"),
            ("json", _) => match key_at(path, 2) {
                "path" | "from" => ComputedKey::InCode {
                    example: "/placeholder",
                    escape: escape_in_pointer,
                },
                "op" => ComputedKey::FIXED,
                "value" if path.len() == 3 => ComputedKey::Required,
                _ => ComputedKey::Anything,
            },
            (other, _) => ComputedKey::of_place_key(other),
        }
    }

    fn build(self, build: &Build<'_>) -> Result<Box<dyn StreamStep>> {
        self.check_has_one_patch()?;
        let files = self.documents_in_file(build)?;
        let bodies = self.bodies(&files)?;
        places::check_not_both(self.at, self.r#in.as_ref())?;
        let mut patches = Vec::new();
        for mut body in bodies {
            let mut target = None;
            if self.at.is_none() && self.r#in.is_none() {
                if build.select.is_none() {
                    target = named_target(&body);
                    if target.is_none() && self.r#where.is_none() {
                        return Err(Error::new(
                            "the patch has no target; add `select` (--kind, --name or -l), \
                            or give a merge patch a `kind` and `metadata.name`",
                        ));
                    }
                }
                remove_identity(&mut body);
            }
            patches.push(TargetedPatch { body, target });
        }
        Ok(Box::new(PatchStep {
            patches,
            places: Places::new(self.at, self.r#where.as_ref(), build)?,
            r#in: self.r#in,
            files,
        }))
    }
}

impl Patch {
    fn check_has_one_patch(&self) -> Result<()> {
        let inline = [&self.merge, &self.defaults, &self.json, &self.json_merge];
        let count = inline.into_iter().flatten().count() + usize::from(self.file.is_some());
        if count != 1 {
            return Err(Error::new(
                "give exactly one of `merge`, `defaults`, `json`, `jsonMerge` and `file`",
            ));
        }
        Ok(())
    }

    /// Reads the non-empty YAML documents of `file`. Returns none if the config has no `file`.
    fn documents_in_file(&self, build: &Build<'_>) -> Result<Vec<Node>> {
        let Some(file) = &self.file else {
            return Ok(Vec::new());
        };
        let name = build.setup.name_of(file);
        let documents = build
            .setup
            .sandbox
            .documents(&name)
            .map_err(|error| file.locate(error))?;
        let roots = documents
            .iter()
            .map(Document::root)
            .filter(|root| !root.is_unset());
        let roots: Vec<_> = roots.map(Value::to_node).collect();
        if roots.is_empty() {
            return Err(file.error(format!("{} holds no patch", file.value)));
        }
        Ok(roots)
    }

    /// Returns the inline patch, or one patch for each document of the patch file. In a file, a
    /// list is a JSON patch and a map is a strategic merge patch.
    fn bodies(&self, in_file: &[Node]) -> Result<Vec<PatchBody>> {
        let mut bodies = Vec::new();
        if let Some(patch) = &self.merge {
            bodies.push(self.merge_body(patch.clone(), Mode::Overwrite)?);
        } else if let Some(patch) = &self.defaults {
            bodies.push(self.merge_body(patch.clone(), Mode::FillIn)?);
        } else if let Some(patch) = &self.json {
            bodies.push(self.json_body(patch.value())?);
        } else if let Some(patch) = &self.json_merge {
            if !patch.value().is_map() && self.r#in.is_none() {
                return Err(Error::at(patch.value(), "a merge patch is a map"));
            }
            bodies.push(PatchBody::JsonMerge(patch.clone()));
        }
        for root in in_file.iter().map(Node::value) {
            if root.is_seq() {
                bodies.push(self.json_body(root)?);
            } else if root.get("kind").exists() {
                // The `local-config` annotation keeps kpt or kustomize from deploying the patch
                // file itself. It must not be copied to the target.
                let without_annotation =
                    annotations::without(root, |key| key == annotations::LOCAL_CONFIG);
                bodies.push(self.merge_body(without_annotation, Mode::Overwrite)?);
            } else {
                bodies.push(self.merge_body(root.to_node(), Mode::Overwrite)?);
            }
        }
        Ok(bodies)
    }

    fn json_body(&self, patch: Value<'_>) -> Result<PatchBody> {
        let missing_parents = if self.create_parents {
            MissingParents::Create
        } else {
            MissingParents::Fail
        };
        JsonPatch::read(patch, missing_parents).map(PatchBody::Json)
    }

    /// Checks a strategic merge patch and wraps it.
    fn merge_body(&self, patch: Node, mode: Mode) -> Result<PatchBody> {
        let value = patch.value();
        // Under `in`, the embedded document may be a list, so the patch may be one too. But a list
        // that does not start with a `$patch` directive is most likely a misplaced JSON patch.
        let is_list_patch = self.r#in.is_some() && value.index(0).get(directives::PATCH).exists();
        if !value.is_map() && !is_list_patch {
            return Err(Error::at(
                value,
                format!("a merge patch is a map, but this is {}", value.kind()),
            ));
        }
        directives::check(value, mode)?;
        Ok(PatchBody::Merge(patch, mode))
    }
}

fn escape_in_pointer(before: &str, text: &str) -> Result<String, &'static str> {
    if before.is_empty() {
        return Err(
            "cannot be the whole pointer, because a `/` in it is escaped; \
            compute the parts, as in /spec/containers/${{ … }}/image",
        );
    }
    Ok(jsonptr::Token::new(text).encoded().to_owned())
}

/// Reads the target of a patch from its own `kind` and `metadata`. A JSON patch never has one.
fn named_target(body: &PatchBody) -> Option<NamedTarget> {
    let (PatchBody::Merge(patch, _) | PatchBody::JsonMerge(patch)) = body else {
        return None;
    };
    let identity = Identity::of(patch.value());
    let is_named = !identity.kind().is_empty() && !identity.name_or_generate_name().is_empty();
    is_named.then(|| NamedTarget {
        identity,
        position: patch.value().position(),
    })
}

/// Removes `apiVersion`, `kind`, name and namespace from a strategic merge patch. These fields say
/// which resource to patch, and are not values to set.
fn remove_identity(body: &mut PatchBody) {
    const FIELDS: [&[&str]; 4] = [
        &["apiVersion"],
        &["kind"],
        &["metadata", "name"],
        &["metadata", "namespace"],
    ];
    if let PatchBody::Merge(patch, _) = body {
        for field in FIELDS {
            patch.remove(&Path::of(field));
        }
    }
}
