//! Heuristics that tell from a field's name and its siblings whether it holds a container image.
//!
//! `find.rs` uses them to tell `image: org/app:1.2` from `image: logo.png`, and to notice an image
//! that is split over several fields, such as `repository` and `tag`. A *setting* is a flag or
//! variable, such as `--image=`. `trail.key(0)` is a field's own key, `key(1)` is its parent's, and
//! so on; the key of a list item is empty.

use krm_kube::forms::Site;
use krm_kube::image::{self, Image};
use krm_kube::mentions::ends_with_any_case;
use krm_kube::pods;
use krm_yaml::Trail;

/// How much of an image reference a field or setting is meant to hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// A whole image, which may have a tag or digest.
    Image,
    /// Only the name; the tag is given in another field or flag.
    NameBesideTag,
    /// Only the name, meaning all of its tags, as in Flux's ImageRepository.
    Repository,
    /// A part of the name, which some other program joins to the rest. The step never changes it.
    Part,
}

/// Whether the field is the `image` of a container in a pod spec, or an image volume's `reference`.
pub fn is_container_image(trail: &Trail<'_>) -> bool {
    match trail.key(0) {
        "image" => trail.key(1).is_empty() && pods::CONTAINER_LISTS.contains(&trail.key(2)),
        "reference" => trail.key(1) == "image",
        _ => false,
    }
}

/// Whether the field is the `image` of something like a container, such as a Tekton step or an Argo
/// template. The evidence is the parent's key, or sibling fields that containers have.
pub fn is_in_container_shape(trail: &Trail<'_>) -> bool {
    const PARENT_KEYS: [&str; 7] = [
        "container",
        "containers",
        "script",
        "sidecar",
        "sidecars",
        "steps",
        "stepTemplate",
    ];
    const CONTAINER_FIELDS: [&str; 5] = ["args", "command", "env", "envFrom", "volumeMounts"];
    if trail.key(0) != "image" {
        return false;
    }
    let parent_key = trail.keys().rev().nth(1).unwrap_or_default();
    PARENT_KEYS
        .iter()
        .any(|known| ends_with_any_case(parent_key, known))
        || CONTAINER_FIELDS
            .iter()
            .any(|key| trail.parent(0).get(key).is_seq())
        || trail.parent(0).get("imagePullPolicy").exists()
}

/// Returns what the setting or field around a token is for, or `None` if nothing links it to
/// images.
pub fn purpose(site: &Site<'_>) -> Option<Purpose> {
    let setting_purpose = site.setting().and_then(purpose_by_name);
    if !site.mention.is_whole_value() {
        return setting_purpose;
    }
    let (key, siblings) = (site.trail.key(0), site.trail.parent(0));
    if matches!(key, "repository" | "name") && ends_with_any_case(site.trail.key(1), "image") {
        return Some(Purpose::Part);
    }
    // For a setting, skip the checks of sibling fields below: a ConfigMap may have many keys that
    // are unrelated to each other.
    if setting_purpose.is_some() {
        return setting_purpose;
    }
    let key_purpose = purpose_by_name(key)?;
    let has = |key: &str| !siblings.get(key).raw_text().is_empty();
    if key == "image" && (has("registry") || has("repository")) {
        return Some(Purpose::Part);
    }
    if site
        .identity
        .is("ImageRepository", "image.toolkit.fluxcd.io")
    {
        return Some(Purpose::Repository);
    }
    if (key == "image" && has("tag")) || has(&format!("{key}Tag")) {
        return Some(Purpose::NameBesideTag);
    }
    Some(key_purpose)
}

/// Returns the purpose that the name of a key, flag or variable suggests.
fn purpose_by_name(name: &str) -> Option<Purpose> {
    if image::is_repository_key(name) {
        Some(Purpose::NameBesideTag)
    } else {
        image::is_image_key(name).then_some(Purpose::Image)
    }
}

/// Whether the field or setting is named as a registry or a common prefix for images, such as
/// `hub`.
pub fn is_for_registry(site: &Site<'_>) -> bool {
    let is_registry_name =
        |name: &str| name == "hub" || name == "repository" || ends_with_any_case(name, "registry");
    site.setting().is_some_and(is_registry_name)
        || (site.mention.is_whole_value() && is_registry_name(site.trail.key(0)))
}

/// Whether a value under an image-like key is a picture, a disk image or a virtual machine image
/// rather than a container image.
pub fn is_other_kind_of_image(site: &Site<'_>, image: &Image<'_>) -> bool {
    const EXTENSIONS: [&str; 15] = [
        "avif", "bmp", "gif", "ico", "jpeg", "jpg", "png", "svg", "tiff", "webp", "img", "iso",
        "ova", "qcow2", "vhd",
    ];
    const KEYS: [&str; 4] = ["machineImage", "diskImage", "osImage", "vmImage"];
    if image.is_unmistakable() {
        return false;
    }
    let extension = image.name.rsplit_once('.').map(|(_, extension)| extension);
    let is_file = !image.has_version() && extension.is_some_and(|it| EXTENSIONS.contains(&it));
    let key = site
        .setting()
        .unwrap_or(site.trail.key(0))
        .replace(['-', '_'], "");
    let is_for_machine = image.name.contains("global/images/")
        || site.identity.group() == "infrastructure.cluster.x-k8s.io"
        || image.name.starts_with("ami-")
        || KEYS.iter().any(|ending| ends_with_any_case(&key, ending));
    is_file || is_for_machine || site.trail.key(1) == "rbd"
}
