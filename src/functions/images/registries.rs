//! Tells whether a host name is a container registry, so that the `images` step can warn about a
//! registry that is named outside an image, as in `--registry=quay.io/org`.
//!
//! A host is known to be one if a rule names it, or if a container pulls from it.

use std::sync::OnceLock;

use foldhash::HashSet;
use krm_kube::image::{self, Image};
use krm_kube::pods;

use super::by_registry::RegistryRules;
use crate::stream::{Resource, ResourceId, Stream};

pub struct KnownRegistries<'a> {
    rules: &'a RegistryRules,
    /// The hosts in the rules. A glob such as `*.io` is among them, and equals no host.
    of_rules: HashSet<&'a str>,
    stream: &'a Stream,
    /// The resources whose containers count. `None` for the whole stream.
    part: Option<&'a [ResourceId]>,
    /// Found on first use. Most rules never need it.
    of_containers: OnceLock<HashSet<String>>,
}

impl<'a> KnownRegistries<'a> {
    pub fn new(
        rules: &'a RegistryRules,
        stream: &'a Stream,
        part: Option<&'a [ResourceId]>,
    ) -> Self {
        let hosts = rules
            .all()
            .iter()
            .filter_map(|rule| rule.host.as_str().split('/').next());
        Self {
            rules,
            of_rules: hosts.collect(),
            stream,
            part,
            of_containers: OnceLock::new(),
        }
    }

    /// Whether `name`, a host with an optional path, is a registry whose images a rule moves.
    pub fn is_covered_registry(&self, name: &str) -> bool {
        let host = name.split('/').next().unwrap_or_default();
        if self.of_rules.contains(host) {
            return self.rules.covers(name);
        }
        let is_pulled_from = || {
            let hosts = self.of_containers.get_or_init(|| self.find_in_containers());
            hosts.contains(host)
        };
        if self.rules.has_globs() {
            return is_pulled_from() && self.rules.covers(name);
        }
        // `docker.io` has other names. Without a glob, the step may be one of a thousand that each
        // search a few resources, so it reads all containers only as a last resort.
        host.ends_with(image::DOCKER_HUB) && self.rules.covers(name) && is_pulled_from()
    }

    fn find_in_containers(&self) -> HashSet<String> {
        let resources: Vec<&Resource> = match self.part {
            Some(ids) => ids.iter().map(|&id| &self.stream[id]).collect(),
            None => self
                .stream
                .manifests()
                .map(|(_, resource)| resource)
                .collect(),
        };
        let specs = resources
            .into_iter()
            .flat_map(|resource| pods::specs(resource.object()));
        let containers = specs.flat_map(|spec| pods::containers(&spec));
        let images =
            containers.map(|container| Image::split(container.value.get("image").raw_text()));
        images
            .map(|image| image.registry().unwrap_or(image::DOCKER_HUB).to_owned())
            .collect()
    }
}
