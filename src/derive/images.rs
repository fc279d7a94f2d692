//! Finds the `images` steps of a derived overlay.
//!
//! It first looks for a registry mirror, as when `docker.io/library/nginx` becomes
//! `mirror.example/library/nginx`. It then adds rules by image name for the new names, tags and
//! digests that remain.

use indexmap::{IndexMap, IndexSet};
use krm_kube::image::{self, Image};
use krm_kube::pods;
use krm_yaml::{Node, Segment};

use super::broad_steps::largest;
use super::progress::DeriveProgress;

/// An image reference as it is now, and as it is in the target. The two may be equal.
#[derive(PartialEq, Eq, Hash)]
struct ImageUse {
    old: String,
    new: String,
}

pub fn change_images(progress: &mut DeriveProgress<'_>) {
    let mut by_mirror: IndexMap<Mirror, Vec<String>> = IndexMap::new();
    for ImageUse { old, new } in uses(progress) {
        if let Some((mirror, old_registry)) = Mirror::between(&old, &new) {
            by_mirror.entry(mirror).or_default().push(old_registry);
        }
    }
    for (mirror, registries) in largest(by_mirror) {
        let registries: IndexSet<_> = registries.into_iter().collect();
        let of_each = registries.iter().map(|registry| mirror.rule(registry));
        let mut variants = [vec![step([mirror.rule("*")])], vec![step(of_each)]];
        // Of two equally good variants the first wins. A mirror of one registry should not be used
        // for other registries that the vendor adds later, so there the `*` rule comes second.
        if registries.len() == 1 && !mirror.keeps_host {
            variants.reverse();
        }
        progress.take_best(variants);
    }
    let rules = rules_by_name(&uses(progress));
    if !rules.is_empty() {
        progress.take_best([vec![step(rules)]]);
    }
}

fn step(rules: impl IntoIterator<Item = Node>) -> Node {
    Node::map([("images", Node::seq(rules))])
}

/// Every image that changes, and every container image that stays, which a rule must not touch.
fn uses(progress: &DeriveProgress<'_>) -> IndexSet<ImageUse> {
    let mut uses = IndexSet::new();
    for pair in &progress.pairs {
        for difference in &pair.differences {
            let path = difference.field.path();
            if let (Some(old), Some(new)) = (difference.old().as_str(), difference.new().as_str()) {
                let (old, new) = (without_flag(old), without_flag(new));
                let is_image_field = path
                    .last()
                    .and_then(Segment::key)
                    .is_some_and(image::is_image_key);
                let is_image = |text| {
                    Image::parse(text)
                        .is_some_and(|image| is_image_field || image.is_unmistakable())
                };
                if Image::parse(old).is_some() && is_image(new) {
                    uses.insert(ImageUse {
                        old: old.to_owned(),
                        new: new.to_owned(),
                    });
                }
            }
        }
        for container in pods::specs(pair.target.object())
            .iter()
            .flat_map(pods::containers)
        {
            let now = pair.current.root().at(&container.path).get("image");
            if now == container.value.get("image")
                && let Some(image) = now.as_str()
            {
                uses.insert(ImageUse {
                    old: image.to_owned(),
                    new: image.to_owned(),
                });
            }
        }
    }
    uses
}

/// The value of an argument such as `--sidecar-image=IMAGE`, or else the whole text.
fn without_flag(text: &str) -> &str {
    text.split_once('=').map_or(text, |(_, value)| value)
}

/// A registry, perhaps with a path, to which images are moved.
#[derive(PartialEq, Eq, Hash)]
struct Mirror {
    registry: String,
    /// Whether the old registry stays in the path, as in `mirror.example/quay.io/app`.
    keeps_host: bool,
}

impl Mirror {
    /// If `new` is the image `old` in another registry, returns that mirror and the old registry.
    fn between(old: &str, new: &str) -> Option<(Self, String)> {
        let (old, new) = (Image::split(old), Image::split(new));
        let full_name = image::full_name(old.name);
        if new.registry().is_none() || image::full_name(new.name) == full_name {
            return None;
        }
        let (old_registry, path) = full_name.split_once('/')?;
        let endings = [
            (&*full_name, true),
            (path, false),
            (path.trim_start_matches("library/"), false),
        ];
        endings.into_iter().find_map(|(ending, keeps_host)| {
            let registry = new.name.strip_suffix(ending)?.strip_suffix('/')?.to_owned();
            Some((
                Self {
                    registry,
                    keeps_host,
                },
                old_registry.to_owned(),
            ))
        })
    }

    fn rule(&self, old_registry: &str) -> Node {
        let mut rule = Node::map([
            ("registry", Node::string(old_registry)),
            ("newRegistry", Node::string(self.registry.as_str())),
        ]);
        if self.keeps_host {
            rule.insert("keepHost", Node::plain("true"));
        }
        rule
    }
}

/// One rule for each image name, if the same rule gives the right result for all its uses.
fn rules_by_name(uses: &IndexSet<ImageUse>) -> Vec<Node> {
    let mut by_name: IndexMap<String, Vec<&ImageUse>> = IndexMap::new();
    for one in uses {
        by_name
            .entry(image::full_name(Image::split(&one.old).name))
            .or_default()
            .push(one);
    }
    let mut rules = Vec::new();
    for uses in by_name.values() {
        let Some(first) = uses.iter().find(|one| one.old != one.new) else {
            continue;
        };
        let (old, new) = (Image::split(&first.old), Image::split(&first.new));
        let new_name = Some(new.name).filter(|name| *name != old.name);
        let new_tag = new
            .tag
            .filter(|_| new.tag != old.tag || (old.digest.is_some() && new.digest.is_none()));
        let digest = new
            .digest
            .filter(|_| new.digest != old.digest || new_tag.is_some());
        let agrees = |one: &&ImageUse| {
            let old = Image::split(&one.old);
            let result = Image {
                name: new_name.unwrap_or(old.name),
                tag: new_tag.or(old.tag),
                digest: digest.or(old.digest.filter(|_| new_tag.is_none())),
            };
            result.to_string() == one.new
        };
        if uses.iter().all(agrees) {
            let entries = [
                ("name", Some(old.name)),
                ("newName", new_name),
                ("newTag", new_tag),
                ("digest", digest),
            ];
            rules.push(Node::map(
                entries
                    .into_iter()
                    .filter_map(|(key, text)| Some((key, Node::string(text?)))),
            ));
        }
    }
    rules
}
