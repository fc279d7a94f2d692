//! The rules that change an image by its name.

use foldhash::HashMap;
use krm_kube::image::{Image, full_name};

use super::config::{Digest, ImageName, Tag, WantedImage};

pub struct NameRule {
    /// Its index among all rules.
    pub number: usize,
    pub wanted: WantedImage,
    pub new_name: Option<ImageName>,
    pub tag: Option<Tag>,
    pub digest: Option<Digest>,
}

impl NameRule {
    /// Whether an image of the right name has the tag and digest that the rule asks for, if any.
    fn wants_version(&self, image: &Image<'_>) -> bool {
        let wanted = Image::split(self.wanted.as_ref());
        wanted.tag.is_none_or(|tag| image.tag == Some(tag))
            && wanted
                .digest
                .is_none_or(|digest| image.digest == Some(digest))
    }

    /// Whether an image with the name that the rule gives may be what it made in an earlier run.
    fn may_have_made(&self, image: &Image<'_>) -> bool {
        let has_new_tag = self
            .tag
            .as_ref()
            .is_some_and(|tag| image.tag == Some(tag.as_ref()));
        has_new_tag || self.wants_version(image)
    }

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

/// Indexes into the list of rules, in order, by an image's full name.
type Index = HashMap<String, Vec<usize>>;

pub struct NameRules {
    rules: Vec<NameRule>,
    by_wanted_name: Index,
    /// By the names that an image has after this step, by which a second run knows it.
    by_result: Index,
}

impl NameRules {
    /// `moved` gives the name that the step's other rules make of a full one.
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

    /// The image after its rules, and their numbers.
    pub fn apply<'a>(&'a self, old: Image<'a>) -> (Image<'a>, Vec<usize>) {
        let name = full_name(old.name);
        let listed = |index: &'a Index| {
            let indexes = index.get(&name).into_iter().flatten();
            indexes.map(|&index| &self.rules[index])
        };
        let mut image = old;
        let mut matching: Vec<_> = listed(&self.by_wanted_name)
            .filter(|rule| rule.wants_version(&old))
            .collect();
        if let Some(name) = matching
            .iter()
            .rev()
            .find_map(|rule| rule.new_name.as_ref())
        {
            image.name = name.as_ref();
        }
        if matching.is_empty() {
            matching.extend(listed(&self.by_result).filter(|rule| rule.may_have_made(&old)));
        }
        for rule in &matching {
            rule.set_version(&mut image);
        }
        (image, matching.iter().map(|rule| rule.number).collect())
    }
}
