//! Finding the images in a value.

use crate::kube::image::{self, Image};
use crate::kube::mentions::{self, Mention, ends_with_any_case};
use crate::kube::pods;
use crate::yaml::{Trail, Value};

pub struct Found<'a> {
    pub mention: Mention<'a>,
    pub image: Image<'a>,
    /// False if it has the form of an image, but nothing says that it is used as one.
    pub is_certain: bool,
}

pub fn images<'a>(trail: &Trail<'a>, value: Value<'a>, holds_pods: bool) -> Vec<Found<'a>> {
    let text = value.text().unwrap_or_default();
    if holds_pods && is_container_image(trail) && image::is_name(Image::split(text).name) {
        return vec![Found {
            mention: Mention { before: "", word: text, after: "" },
            image: Image::split(text),
            is_certain: true,
        }];
    }
    let has_separator = |text: &str| text.bytes().any(|byte| matches!(byte, b'/' | b':'));
    if !has_separator(text) {
        return Vec::new();
    }
    let found =
        mentions::runs(text, is_image_char).filter(|mention| has_separator(mention.word)).filter_map(|mention| {
            let image = Image::parse(mention.word)?;
            Some(Found { mention, image, is_certain: is_image(trail, &mention, &image)? })
        });
    found.collect()
}

fn names_image(name: &str) -> bool {
    ends_with_any_case(name, "image") || name.starts_with("RELATED_IMAGE_")
}

fn is_image_char(character: char) -> bool {
    mentions::is_word_char(character) || matches!(character, '.' | '/' | ':' | '@')
}

/// Whether a word in a string is certainly an image, may be one, or is none.
fn is_image(trail: &Trail<'_>, mention: &Mention<'_>, image: &Image<'_>) -> Option<bool> {
    let is_whole = mention.is_whole_value();
    let setting = if is_whole { mentions::setting_name(trail) } else { mention.assigned_to() };
    let is_named = setting.is_some_and(names_image) || is_whole && names_image(trail.key(0));
    let is_argument = setting.is_some_and(|name| name.starts_with("--") || is_whole && trail.key(0) == "value");
    // `a/b` may be cut short by `$(VERSION)` or a template.
    let is_complete = !mention.after.starts_with(['$', '{', '%']);
    if is_named && is_complete && (image.has_version() || image.name.contains('/'))
        || is_argument && image.is_unmistakable()
    {
        Some(true)
    } else {
        image.is_unmistakable().then_some(false)
    }
}

fn is_container_image(trail: &Trail<'_>) -> bool {
    trail.key(0) == "image" && trail.key(1).is_empty() && pods::CONTAINER_LISTS.contains(&trail.key(2))
        || trail.key(0) == "reference" && trail.key(1) == "image"
}
