//! Finds the container images in one string of a resource, for the `images` step.
//!
//! A container's `image` field is certain, and [`container_image`] handles it. Images also appear
//! in flags, environment variables and custom resources, as in
//! `--sidecar-image=quay.io/org/proxy:1.2`. [`in_text`] splits such a string into tokens, and
//! classifies each by its form and by the name of the field or flag that holds it.

use std::cell::LazyCell;

use krm_kube::forms::Site;
use krm_kube::image::{self, Image};
use krm_kube::mentions::{self, Mention};
use krm_kube::pods;

use super::fields::{self, Purpose};

/// Tells whether a host, with an optional path, is known to be a registry.
pub type IsRegistry<'a> = &'a dyn Fn(&str) -> bool;

/// What a token is taken for. The step changes only an `Image`; the others can get a warning.
#[derive(Clone, Copy, PartialEq)]
pub enum ImageMatchKind {
    /// An image, in a field or flag that is meant to hold one.
    Image(Purpose),
    /// A token that has the form of an image, although nothing shows that it is used as one.
    PossibleImage,
    /// A registry's host, perhaps with a path, that is not known to be part of an image.
    Registry,
}

/// An image or registry that was found in a string.
pub struct FoundImage<'a> {
    /// The token, with the text before and after it.
    pub mention: Mention<'a>,
    pub image: Image<'a>,
    pub kind: ImageMatchKind,
}

/// Returns the images and registries in a string field. The mention in `field` must span the whole
/// string.
pub fn in_field<'a>(field: &Site<'a>, is_known_registry: IsRegistry<'_>) -> Vec<FoundImage<'a>> {
    match container_image(field) {
        Some(image) if pods::may_hold_pods(field.identity) => vec![image],
        _ => in_text(field, is_known_registry),
    }
}

/// Returns the image if `field` is the `image` of a container, or of something shaped like one. The
/// value is not checked for form, because its name or tag may be a placeholder.
fn container_image<'a>(field: &Site<'a>) -> Option<FoundImage<'a>> {
    let image = LazyCell::new(|| Image::split(field.mention.word));
    let purpose = if fields::is_container_image(field.trail) {
        Purpose::Image
    } else if fields::is_in_container_shape(field.trail)
        && !fields::is_other_kind_of_image(field, &image)
    {
        fields::purpose(field)?
    } else {
        return None;
    };
    (!image.name.is_empty()).then_some(FoundImage {
        mention: field.mention,
        image: *image,
        kind: ImageMatchKind::Image(purpose),
    })
}

/// Returns the images and registries in a string, from left to right.
fn in_text<'a>(field: &Site<'a>, is_known_registry: IsRegistry<'_>) -> Vec<FoundImage<'a>> {
    let has_separator = |text: &str| text.bytes().any(|byte| matches!(byte, b'/' | b':' | b'.'));
    let mut found = Vec::new();
    if !has_separator(field.mention.word) {
        return found;
    }
    for mention in mentions::runs(field.mention.word, is_image_char) {
        if !has_separator(mention.word) {
            continue;
        }
        let site = Site { mention, ..*field };
        let as_image = Image::parse(mention.word)
            .and_then(|image| Some((image, classify_image(&site, &image)?)));
        if let Some((image, kind)) = as_image.or_else(|| as_registry(&site, is_known_registry)) {
            found.push(FoundImage {
                mention,
                image,
                kind,
            });
        }
    }
    found
}

fn is_image_char(character: char) -> bool {
    mentions::is_word_char(character) || matches!(character, '.' | '/' | ':' | '@')
}

/// Classifies a token that parses as an image. Returns `None` if it should not be treated as one.
fn classify_image(site: &Site<'_>, image: &Image<'_>) -> Option<ImageMatchKind> {
    if !image.has_version() && !image.name.contains('/') {
        return None;
    }
    // The token may be only the start of an image, as in `org/app-$(VERSION)` or a template.
    let is_complete = !site.mention.after.starts_with(['$', '{', '%']);
    match fields::purpose(site) {
        Some(_) if fields::is_other_kind_of_image(site, image) => return None,
        // If a repository has no host, the application may prepend a registry of its own.
        Some(Purpose::NameBesideTag) if is_for_repository(site) && image.registry().is_none() => {
            return Some(ImageMatchKind::PossibleImage);
        }
        Some(purpose) if is_complete => return Some(ImageMatchKind::Image(purpose)),
        _ if !image.is_unmistakable() => return None,
        _ => {}
    }
    // The token has both a registry and a version. That is enough in a flag or an environment
    // variable of any name.
    let setting = site.setting();
    let is_flag = setting.is_some_and(|name| name.starts_with("--"));
    let is_variable =
        setting.is_some() && site.mention.is_whole_value() && site.trail.key(0) == "value";
    Some(if is_flag || is_variable {
        ImageMatchKind::Image(Purpose::Image)
    } else {
        ImageMatchKind::PossibleImage
    })
}

/// Whether the token's flag, variable or key is named like `image-repository`.
fn is_for_repository(site: &Site<'_>) -> bool {
    image::is_repository_key(site.setting().unwrap_or(site.trail.key(0)))
}

/// Recognises a token that names a registry, such as `quay.io/org` or `oci://quay.io/org`. The
/// returned image has the host and path as its name, and no version.
fn as_registry<'a>(
    site: &Site<'a>,
    is_known_registry: IsRegistry<'_>,
) -> Option<(Image<'a>, ImageMatchKind)> {
    let word = site.mention.word;
    let address = ["docker://", "oci://"]
        .iter()
        .find_map(|scheme| word.strip_prefix(scheme))
        .unwrap_or(word);
    let name = match address.split_once('/') {
        Some(_) => Image::split(address).name.trim_end_matches('/'),
        None => address,
    };
    let host = name.split('/').next()?;
    let is_registry = is_known_registry(name)
        || (host.contains('.')
            && fields::is_for_registry(site)
            && image::is_name(&format!("{name}/x")));
    let image = Image {
        name,
        tag: None,
        digest: None,
    };
    is_registry.then_some((image, ImageMatchKind::Registry))
}
