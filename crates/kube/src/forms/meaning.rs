//! Where a word stands, and what a form of text can say of it.

use krm_yaml::Trail;

use crate::identity::Identity;
use crate::mentions::{Mention, is_word_char, tail};
use crate::text_fields::setting_name;

/// A word in a string of a resource.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub identity: &'a Identity,
    pub trail: &'a Trail<'a>,
    pub mention: Mention<'a>,
}

impl<'a> Site<'a> {
    /// The flag or variable whose value starts with the word, in the text or by the field.
    pub fn setting(&self) -> Option<&'a str> {
        if self.mention.before.is_empty() {
            setting_name(self.trail)
        } else {
            self.mention.assigned_to()
        }
    }

    /// The site as if the items before the word in `a,b,WORD` or `a|b|WORD` were not there.
    pub fn at_start_of_list(&self) -> Self {
        let before = self.mention.before;
        if !before.ends_with([',', '|']) {
            return *self;
        }
        let earlier_items = tail(before, |character| {
            is_word_char(character) || matches!(character, ',' | '|')
        });
        let mention = Mention {
            before: &before[..before.len() - earlier_items.len()],
            ..self.mention
        };
        Self { mention, ..*self }
    }
}

/// How much a form proves.
#[derive(Clone, Copy, PartialEq)]
pub enum Evidence {
    Certain,
    /// Certain if the stream holds what the text names, and else in doubt.
    Likely,
    /// Certain if the stream holds what the text names. Otherwise the form says nothing.
    IfPresent,
    /// In doubt, whatever the stream holds.
    Weak,
}

/// A resource that text names.
#[derive(Clone, Copy)]
pub struct Named<'a> {
    /// Empty for any.
    pub kinds: &'static [&'static str],
    pub name: &'a str,
}

/// What a word is. Where a `namespace` is none, it is that of the resource with the text.
#[derive(Clone, Copy)]
pub enum Meaning<'a> {
    Namespace {
        /// What the text looks for in it.
        holds: Option<Named<'a>>,
        evidence: Evidence,
    },
    /// The name of a resource.
    Name {
        /// Empty for any.
        kinds: &'static [&'static str],
        namespace: Option<&'a str>,
        evidence: Evidence,
    },
    /// The Service in an address.
    Host {
        namespace: Option<&'a str>,
        /// A port that the Service must have: a number, or a URL's scheme.
        port: Option<&'a str>,
        evidence: Evidence,
    },
    /// A Service, if the word before it is the name of a pod of this StatefulSet.
    HostAfterPodOf(&'a str),
    /// The StatefulSet in the name of a pod.
    Pod {
        /// The Service that follows, if this is an address.
        service: Option<&'a str>,
        namespace: Option<&'a str>,
    },
    /// A name or a label, which is mostly the own name of what it is in.
    Naming,
    /// Common words turn up here for other reasons.
    Incidental,
    /// No reference.
    Nothing,
}

impl<'a> Meaning<'a> {
    pub fn namespace(evidence: Evidence) -> Self {
        Self::Namespace {
            holds: None,
            evidence,
        }
    }

    pub fn namespace_of(kinds: &'static [&'static str], name: &'a str, evidence: Evidence) -> Self {
        Self::Namespace {
            holds: Some(Named { kinds, name }),
            evidence,
        }
    }

    /// A Service beside the resource with the text.
    pub fn local_host(evidence: Evidence) -> Self {
        Self::Host {
            namespace: None,
            port: None,
            evidence,
        }
    }
}
