//! Tells whether a host name is a container registry, so that the `images` step can warn about a
//! registry that is named outside an image, as in `--registry=quay.io/org`.
//!
//! A host is known to be one if a rule names it, or if a container pulls from it.

use std::sync::OnceLock;

use foldhash::HashSet;
use krm_kube::image::{self, Image};
use krm_kube::pods;
use krm_yaml::parallel::Workers;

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
        // The first test is a shortcut for the last. Once the containers have been read, it is the
        // cheapest way to reject an address such as `db:5432`.
        let known = self.of_containers.get();
        known.is_none_or(|hosts| hosts.contains(host))
            && self.may_cover_other_host(host)
            && self.rules.covers(name)
            && self.of_containers().contains(host)
    }

    /// A glob covers hosts that no rule spells out, and so does `docker.io`, which has other names.
    fn may_cover_other_host(&self, host: &str) -> bool {
        self.rules.has_globs() || host.ends_with(image::DOCKER_HUB)
    }

    fn of_containers(&self) -> &HashSet<String> {
        self.of_containers.get_or_init(|| {
            let stream = self.stream;
            let ids = match self.part {
                Some(ids) => ids.to_vec(),
                None => stream.manifests().map(|(id, _)| id).collect(),
            };
            let hosts =
                Workers::for_resources(ids.len()).flat_map(&ids, |&id| registries_of(&stream[id]));
            hosts.into_iter().map(str::to_owned).collect()
        })
    }
}

/// The host that each container of a resource pulls from.
fn registries_of(resource: &Resource) -> impl Iterator<Item = &str> {
    let specs = pods::specs(resource.object()).into_iter();
    specs
        .flat_map(|spec| pods::containers(&spec))
        .map(|container| {
            let image = Image::split(container.value.get("image").raw_text());
            image.registry().unwrap_or(image::DOCKER_HUB)
        })
}
