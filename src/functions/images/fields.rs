//! What a field or a setting says about the image that it may hold.

use krm_kube::forms::Site;
use krm_kube::image::{self, Image};
use krm_kube::mentions::ends_with_any_case;
use krm_kube::pods;
use krm_yaml::Trail;

/// What a field or setting is meant to hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Image,
    /// An image's name, whose tag is given elsewhere.
    NameBesideTag,
    /// An image's name, for all of its tags.
    Repository,
    /// A part of an image's name, which some program joins to the rest.
    Part,
}

/// The `image` of a container in a pod spec, or an image volume.
pub fn is_container_image(trail: &Trail<'_>) -> bool {
    match trail.key(0) {
        "image" => trail.key(1).is_empty() && pods::CONTAINER_LISTS.contains(&trail.key(2)),
        "reference" => trail.key(1) == "image",
        _ => false,
    }
}

/// The `image` of something like a container, such as a step of Tekton or a template of Argo.
pub fn is_in_container_shape(trail: &Trail<'_>) -> bool {
    const HOLDERS: [&str; 7] = [
        "container",
        "containers",
        "script",
        "sidecar",
        "sidecars",
        "steps",
        "stepTemplate",
    ];
    const LISTS: [&str; 5] = ["args", "command", "env", "envFrom", "volumeMounts"];
    if trail.key(0) != "image" {
        return false;
    }
    let holder = trail.keys().rev().nth(1).unwrap_or_default();
    HOLDERS
        .iter()
        .any(|known| ends_with_any_case(holder, known))
        || LISTS.iter().any(|key| trail.parent(0).get(key).is_seq())
        || trail.parent(0).get("imagePullPolicy").exists()
}

/// None if nothing says that the word is for an image.
pub fn purpose(site: &Site<'_>) -> Option<Purpose> {
    let of_setting = site.setting().and_then(purpose_by_name);
    if !site.mention.is_whole_value() {
        return of_setting;
    }
    let (key, siblings) = (site.trail.key(0), site.trail.parent(0));
    if matches!(key, "repository" | "name") && ends_with_any_case(site.trail.key(1), "image") {
        return Some(Purpose::Part);
    }
    // A ConfigMap's keys may be many, and have nothing to do with each other.
    if of_setting.is_some() {
        return of_setting;
    }
    let of_key = purpose_by_name(key)?;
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
    Some(of_key)
}

fn purpose_by_name(name: &str) -> Option<Purpose> {
    if image::is_repository_key(name) {
        Some(Purpose::NameBesideTag)
    } else {
        image::is_image_key(name).then_some(Purpose::Image)
    }
}

/// Whether a setting is for the registry, or the start of the names, of some images.
pub fn is_for_registry(site: &Site<'_>) -> bool {
    let is_registry_name =
        |name: &str| name == "hub" || name == "repository" || ends_with_any_case(name, "registry");
    site.setting().is_some_and(is_registry_name)
        || (site.mention.is_whole_value() && is_registry_name(site.trail.key(0)))
}

/// A picture, a disk or a machine's image, under a key that ends in `image`.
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
