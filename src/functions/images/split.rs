//! Images that are split over the fields of a map, as most Helm charts and many operators have them:
//!
//! ```yaml
//! image: {registry: ghcr.io, repository: shop/web, tag: "1.2"}
//! ```
//!
//! [`SplitImage`] joins the fields into one reference for the rules, and splits the result again.

use krm_kube::helm;
use krm_kube::image::{self, Image};
use krm_kube::mentions::ends_with_any_case;
use krm_yaml::{Trail, Value};

const REGISTRY: &str = "registry";
pub const REPOSITORY: &str = "repository";
const TAG: &str = "tag";
const VERSION: &str = "version";
const DIGEST: &str = "digest";

/// Keys that show the map to be something else: a git or chart source, or an image whose
/// `repository` is only the start of its name, or whose digest is in a form of its own.
const OTHER_KEYS: [&str; 7] = ["branch", "chart", "image", "ref", "revision", "sha", "url"];
/// The ends of keys under which `repository` and `tag` are not those of an image.
const OTHER_PARENTS: [&str; 6] = ["chart", "git", "helm", "repo", "source", "artifact"];
const GIT_HOSTS: [&str; 4] = ["bitbucket.org", "codeberg.org", "github.com", "gitlab.com"];

pub struct SplitImage<'a> {
    map: Value<'a>,
    /// `registry` and `repository`, joined.
    name: String,
    /// `tag`, or `version` in a map that has that instead.
    tag_key: &'static str,
    /// In Helm values, a field that is removed would get the chart's default back.
    is_in_helm_values: bool,
}

/// A change to one field of the map. A `text` of `None` removes the field.
pub struct FieldChange {
    pub key: &'static str,
    pub text: Option<String>,
}

/// The text of a field, unless it is missing, null or empty.
fn filled<'a>(map: Value<'a>, key: &str) -> Option<&'a str> {
    map.get(key).text().filter(|text| !text.is_empty())
}

impl<'a> SplitImage<'a> {
    /// The image whose `repository` or `registry` is the field at `trail`, if it is one.
    pub fn around(trail: &Trail<'a>) -> Option<Self> {
        if !matches!(trail.key(0), REPOSITORY | REGISTRY) {
            return None;
        }
        let (map, parent_key) = (trail.parent(0), trail.key(1));
        let repository = filled(map, REPOSITORY)?;
        let is_under_image = ends_with_any_case(parent_key, "image");
        let has_version_key = map.get(TAG).exists() || map.get(DIGEST).exists();
        let is_other = OTHER_KEYS.iter().any(|key| filled(map, key).is_some())
            || (filled(map, "name").is_some() && is_under_image)
            || OTHER_PARENTS
                .iter()
                .any(|key| ends_with_any_case(parent_key, key));
        if is_other || !(is_under_image || has_version_key) {
            return None;
        }
        let name = match filled(map, REGISTRY) {
            Some(registry) => format!("{}/{repository}", registry.trim_end_matches('/')),
            None => repository.to_owned(),
        };
        let is_git = name.ends_with(".git")
            || Image::split(&name)
                .registry()
                .is_some_and(|host| GIT_HOSTS.contains(&host));
        // Under any other key, `{repository: my-backups, tag: nightly}` is too weak a sign.
        let looks_like_image = image::is_name(&name) && (is_under_image || name.contains('/'));
        let uses_version = !map.get(TAG).exists() && map.get(VERSION).exists();
        (looks_like_image && !is_git).then(|| Self {
            map,
            name,
            tag_key: if uses_version { VERSION } else { TAG },
            is_in_helm_values: trail.keys().any(helm::is_values_key),
        })
    }

    /// The whole reference. Many repositories pin a digest inside the tag: `1.2@sha256:…`.
    pub fn image(&self) -> Image<'_> {
        let (tag, digest_in_tag) =
            match filled(self.map, self.tag_key).map(|tag| tag.split_once('@')) {
                Some(Some((tag, digest))) => (Some(tag), Some(digest)),
                _ => (filled(self.map, self.tag_key), None),
            };
        Image {
            name: &self.name,
            tag,
            digest: digest_in_tag.or(filled(self.map, DIGEST)),
        }
    }

    /// Whether `new` gives a registry to a repository that had none, in values of a chart that may
    /// put a default registry of its own in front.
    pub fn may_get_two_registries(&self, new: &Image<'_>) -> bool {
        self.is_in_helm_values
            && !self.map.get(REGISTRY).exists()
            && self.image().registry().is_none()
            && new.registry().is_some()
    }

    /// The changes that make the fields spell `new`.
    pub fn changes_for(&self, new: &Image<'_>) -> Vec<FieldChange> {
        let mut changes = Vec::new();
        let mut set = |key, text: &str| {
            if filled(self.map, key).unwrap_or_default() != text {
                let keeps_key = !text.is_empty() || self.is_in_helm_values;
                let text = keeps_key.then(|| text.to_owned());
                changes.push(FieldChange { key, text });
            }
        };
        let old = self.image();
        if new.name != old.name {
            let (registry, repository) = self.split_name(new);
            set(REGISTRY, registry);
            set(REPOSITORY, repository);
        }
        if (new.tag, new.digest) == (old.tag, old.digest) {
            return changes;
        }
        let has_digest_in_tag = self.map.get(self.tag_key).raw_text().contains('@');
        match (new.tag, new.digest) {
            // Without a `digest` key, the chart may have no such setting. Any chart takes this form.
            (Some(tag), Some(digest)) if has_digest_in_tag || !self.map.get(DIGEST).exists() => {
                set(self.tag_key, &format!("{tag}@{digest}"));
            }
            (tag, digest) => {
                set(self.tag_key, tag.unwrap_or_default());
                set(DIGEST, digest.unwrap_or_default());
            }
        }
        changes
    }

    /// Splits a new name into `registry` and `repository`, keeping one of them as it is if it can.
    fn split_name<'n>(&self, new: &Image<'n>) -> (&'n str, &'n str) {
        let Some(old_registry) = filled(self.map, REGISTRY) else {
            return ("", new.name);
        };
        let old_registry = old_registry.trim_end_matches('/');
        let old_repository = self.map.get(REPOSITORY).raw_text();
        let splits = new
            .name
            .match_indices('/')
            .map(|(slash, _)| (&new.name[..slash], &new.name[slash + 1..]));
        let keeps_one = |&(registry, repository): &(&str, &str)| {
            registry == old_registry
                || repository == old_repository
                || repository.strip_prefix("library/") == Some(old_repository)
        };
        match new.registry() {
            None => (image::DOCKER_HUB, new.name),
            Some(host) => splits
                .into_iter()
                .find(keeps_one)
                .unwrap_or((host, &new.name[host.len() + 1..])),
        }
    }
}
