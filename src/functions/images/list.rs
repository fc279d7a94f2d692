//! `image --list`: the images that the `images` step would find in some resources.

use std::collections::BTreeSet;

use krm_kube::forms::Site;
use krm_kube::mentions::Mention;
use krm_kube::text_fields::{self, Texts};

use super::fields::Purpose;
use super::find::{self, ImageMatchKind};
use super::split::SplitImage;
use crate::stream::Resource;

/// Returns each image once, as it is written. Those in Secrets are left out.
pub fn list_images<'a>(resources: impl Iterator<Item = &'a Resource>) -> BTreeSet<String> {
    let mut images = BTreeSet::new();
    for resource in resources {
        text_fields::visit(resource.object(), Texts::All, |trail, value| {
            let site = Site {
                identity: resource.identity(),
                trail,
                mention: Mention::whole(value.text().unwrap_or_default()),
            };
            let found = match SplitImage::around(trail) {
                Some(split) => vec![split.image().to_string()],
                None => images_in(&site),
            };
            if !found.is_empty() && !resource.is_secret_field(&trail.path()) {
                images.extend(found);
            }
        });
    }
    images
}

fn images_in(site: &Site<'_>) -> Vec<String> {
    let mut images = Vec::new();
    for found in find::in_field(site, &|_| false) {
        let mut image = found.image;
        match found.kind {
            ImageMatchKind::Image(Purpose::Image) => {}
            ImageMatchKind::Image(Purpose::NameBesideTag) => {
                let tag_keys = ["tag".to_owned(), format!("{}Tag", site.trail.key(0))];
                let mut tags = tag_keys
                    .iter()
                    .filter_map(|key| site.trail.parent(0).get(key).text());
                image.tag = image.tag.or(tags.find(|tag| !tag.is_empty()));
            }
            _ => continue,
        }
        images.push(image.to_string());
    }
    images
}
