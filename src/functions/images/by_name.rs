//! The `images` rules that match by name, such as `{name: nginx, newTag: "1.27"}`.
//!
//! Names are compared in full, so `nginx` equals `docker.io/library/nginx`. A rule also recognises
//! an image that it renamed in an earlier run, so that the step can run on its own output.

use foldhash::HashMap;
use krm_kube::image::{Image, full_name};

use super::config::{Digest, ImageName, Tag, WantedImage};

pub struct NameRule {
    /// The rule's index among all the rules of the step.
    pub config_index: usize,
    /// The rule's `name`, which may include a tag or digest.
    pub wanted: WantedImage,
    pub new_name: Option<ImageName>,
    pub tag: Option<Tag>,
    pub digest: Option<Digest>,
}

impl NameRule {
    /// Whether `image` has the tag and digest given in the rule's `name`, if it gives any.
    fn matches_version(&self, image: &Image<'_>) -> bool {
        let wanted = Image::split(self.wanted.as_ref());
        wanted.tag.is_none_or(|tag| image.tag == Some(tag))
            && wanted
                .digest
                .is_none_or(|digest| image.digest == Some(digest))
    }

    /// Whether `image`, which already has the rule's resulting name, may be the rule's output from
    /// an earlier run.
    fn may_be_earlier_result(&self, image: &Image<'_>) -> bool {
        let has_new_tag = self
            .tag
            .as_ref()
            .is_some_and(|tag| image.tag == Some(tag.as_ref()));
        has_new_tag || self.matches_version(image)
    }

    /// Applies the rule's tag and digest. A new tag drops the old digest, which pinned the old
    /// version.
    fn set_version<'a>(&'a self, image: &mut Image<'a>) {
        if let Some(tag) = &self.tag
            && image.tag != Some(tag.as_ref())
        {
            image.tag = Some(tag.as_ref());
            image.digest = None;
        }
        if let Some(digest) = &self.digest {
            image.digest = Some(digest.as_ref());
        }
    }
}

/// Maps an image's full name to indexes into `NameRules::rules`, in ascending order.
type Index = HashMap<String, Vec<usize>>;

/// All the name rules of a step, indexed for lookup.
pub struct NameRules {
    rules: Vec<NameRule>,
    /// The rules by the name that they look for.
    by_wanted_name: Index,
    /// The rules by the name that their image has after the step, for recognising it on a second
    /// run.
    by_result: Index,
}

impl NameRules {
    /// Indexes the rules. `moved` returns the name that the step's registry rules give to a full
    /// name, if any of them applies.
    pub fn new(rules: Vec<NameRule>, moved: impl Fn(&str) -> Option<String>) -> Self {
        let mut by_wanted_name = Index::default();
        let mut by_result = Index::default();
        for (index, rule) in rules.iter().enumerate() {
            let wanted = full_name(Image::split(rule.wanted.as_ref()).name);
            let renamed = match &rule.new_name {
                Some(name) => full_name(name.as_ref()),
                None => wanted.clone(),
            };
            let moved = moved(&renamed).map(|name| full_name(&name));
            for result in moved.into_iter().chain([renamed]) {
                by_result.entry(result).or_default().push(index);
            }
            by_wanted_name.entry(wanted).or_default().push(index);
        }
        Self {
            rules,
            by_wanted_name,
            by_result,
        }
    }

    /// What follows the last `/` in each name that a rule recognises.
    pub fn last_parts_of_names(&self) -> impl Iterator<Item = &str> {
        let names = self.by_wanted_name.keys().chain(self.by_result.keys());
        names.filter_map(|name| name.rsplit('/').next())
    }

    /// Returns the image after every matching rule, and the `config_index` of each of those rules.
    /// If several rules set the same part of the image, the last one wins.
    pub fn apply<'a>(&'a self, old: Image<'a>) -> (Image<'a>, Vec<usize>) {
        let name = full_name(old.name);
        let rules_in = |index: &'a Index| {
            let indexes = index.get(&name).into_iter().flatten();
            indexes.map(|&index| &self.rules[index])
        };
        let mut image = old;
        let mut matching: Vec<_> = rules_in(&self.by_wanted_name)
            .filter(|rule| rule.matches_version(&old))
            .collect();
        if let Some(name) = matching
            .iter()
            .rev()
            .find_map(|rule| rule.new_name.as_ref())
        {
            image.name = name.as_ref();
        }
        if matching.is_empty() {
            matching
                .extend(rules_in(&self.by_result).filter(|rule| rule.may_be_earlier_result(&old)));
        }
        for rule in &matching {
            rule.set_version(&mut image);
        }
        (
            image,
            matching.iter().map(|rule| rule.config_index).collect(),
        )
    }
}
