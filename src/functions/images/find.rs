//! Finding the images in a string.

use std::cell::LazyCell;

use foldhash::HashSet;
use krm_kube::forms::Site;
use krm_kube::image::{self, Image};
use krm_kube::mentions::{self, Mention};

use super::fields::{self, Purpose};

#[derive(Clone, Copy, PartialEq)]
pub enum ImageMatchKind {
    Image(Purpose),
    /// It has the form of an image, but nothing says that it is used as one.
    PossibleImage,
    /// A registry's host, perhaps with a path, that is not known to be part of an image.
    Registry,
}

pub struct FoundImage<'a> {
    pub mention: Mention<'a>,
    pub image: Image<'a>,
    pub finding: ImageMatchKind,
}

/// The image of a container. Its name or its tag may be a placeholder.
pub fn container_image<'a>(field: &Site<'a>) -> Option<FoundImage<'a>> {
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
        finding: ImageMatchKind::Image(purpose),
    })
}

/// `field` has the whole string as its word. `registries` are the hosts known to hold images.
pub fn in_text<'a>(field: &Site<'a>, registries: &HashSet<String>) -> Vec<FoundImage<'a>> {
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
            .and_then(|image| Some((image, image_finding(&site, &image)?)));
        if let Some((image, finding)) = as_image.or_else(|| as_registry(&site, registries)) {
            found.push(FoundImage {
                mention,
                image,
                finding,
            });
        }
    }
    found
}

fn is_image_char(character: char) -> bool {
    mentions::is_word_char(character) || matches!(character, '.' | '/' | ':' | '@')
}

/// None if the word is no image.
fn image_finding(site: &Site<'_>, image: &Image<'_>) -> Option<ImageMatchKind> {
    if !image.has_version() && !image.name.contains('/') {
        return None;
    }
    // `a/b` may be cut short by `$(VERSION)` or a template.
    let is_complete = !site.mention.after.starts_with(['$', '{', '%']);
    match fields::purpose(site) {
        Some(_) if fields::is_other_kind_of_image(site, image) => return None,
        // Without a host, the program may have a registry of its own to put before it.
        Some(Purpose::NameBesideTag) if is_for_repository(site) && image.registry().is_none() => {
            return Some(ImageMatchKind::PossibleImage);
        }
        Some(purpose) if is_complete => return Some(ImageMatchKind::Image(purpose)),
        _ if !image.is_unmistakable() => return None,
        _ => {}
    }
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

fn is_for_repository(site: &Site<'_>) -> bool {
    image::is_repository_key(site.setting().unwrap_or(site.trail.key(0)))
}

/// The image has the host and path as its name.
fn as_registry<'a>(
    site: &Site<'a>,
    registries: &HashSet<String>,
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
    let is_registry = registries.contains(host)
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
