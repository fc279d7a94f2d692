//! The input and the result of a form: a function that recognises one way in which a string can
//! mention a namespace or a resource.
//!
//! The input is a [`Site`], such as `db` in the value `http://db.shop.svc` of some field. The
//! result is a [`Meaning`], such as "a Service in the namespace `shop`", with the [`Evidence`] for
//! it. "The stream" below means all the resources of the run.

use krm_yaml::Trail;

use crate::identity::Identity;
use crate::mentions::{Mention, is_word_char, tail};
use crate::text_fields::setting_name;

/// One occurrence of a name in a string of a resource, with its surroundings.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    /// The resource that contains the string.
    pub identity: &'a Identity,
    /// The path from the resource's root to the string, with the parent values.
    pub trail: &'a Trail<'a>,
    /// The name, and the text before and after it.
    pub mention: Mention<'a>,
}

impl<'a> Site<'a> {
    /// The flag or variable whose value starts with the name. It may be in the same string
    /// (`--namespace=shop`) or in a nearby field, such as the `name` of an `env` entry.
    pub fn setting(&self) -> Option<&'a str> {
        if self.mention.before.is_empty() {
            setting_name(self.trail)
        } else {
            self.mention.assigned_to()
        }
    }

    /// A copy without the earlier items of a list such as `a,b,NAME` or `a|b|NAME`, so that
    /// [`Self::setting`] finds the flag in front of the list.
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

/// How sure a form is of the meaning that it returns.
#[derive(Clone, Copy, PartialEq)]
pub enum Evidence {
    /// The text alone proves the meaning.
    Certain,
    /// Certain if the stream contains the resource that the text names, and otherwise uncertain.
    Likely,
    /// Certain if the stream contains the resource that the text names. Otherwise the form does not
    /// apply.
    IfPresent,
    /// Uncertain, whatever the stream contains.
    Weak,
}

/// A resource that a string refers to by name.
#[derive(Clone, Copy)]
pub struct Named<'a> {
    /// The kinds that the resource may have. Empty means any kind.
    pub kinds: &'static [&'static str],
    pub name: &'a str,
}

/// What a name inside a string refers to, such as the Service `db` in `db.shop.svc`.
/// `namespace: None` means the namespace of the containing resource.
#[derive(Clone, Copy)]
pub enum Meaning<'a> {
    /// A namespace, such as `shop` in `db.shop.svc`.
    Namespace {
        /// The resource that the text refers to in that namespace: the Service `db` in the example.
        holds: Option<Named<'a>>,
        evidence: Evidence,
    },
    /// The name of a resource.
    Name {
        /// The kinds that the resource may have. Empty means any kind.
        kinds: &'static [&'static str],
        namespace: Option<&'a str>,
        evidence: Evidence,
    },
    /// A Service that is used as a host name, such as `cart` in `http://cart:8080`.
    Host {
        namespace: Option<&'a str>,
        /// A port that the Service must have: a number, or a URL's scheme that implies one.
        port: Option<&'a str>,
        evidence: Evidence,
    },
    /// A Service, provided that a StatefulSet with the given name exists. For `peers` in
    /// `db-0.peers`, the given name is `db`.
    HostAfterPodOf(&'a str),
    /// The StatefulSet in the name of a pod, such as `db` in `db-0`.
    Pod {
        /// The Service after the pod's name, if this is an address such as `db-0.peers`.
        service: Option<&'a str>,
        namespace: Option<&'a str>,
    },
    /// Part of a name or label field. It usually names the enclosing item, such as a container,
    /// rather than referring to another resource.
    Naming,
    /// Probably a coincidence, as in a comment or the path of a URL.
    Incidental,
    /// Not a reference, as in an image or a file path.
    Nothing,
}

impl<'a> Meaning<'a> {
    /// A namespace, where the text names no resource inside it.
    pub fn namespace(evidence: Evidence) -> Self {
        Self::Namespace {
            holds: None,
            evidence,
        }
    }

    /// The namespace in which the text refers to the resource `name`, of one of `kinds`.
    pub fn namespace_of(kinds: &'static [&'static str], name: &'a str, evidence: Evidence) -> Self {
        Self::Namespace {
            holds: Some(Named { kinds, name }),
            evidence,
        }
    }

    /// A Service in the same namespace as the containing resource, on any port.
    pub fn local_host(evidence: Evidence) -> Self {
        Self::Host {
            namespace: None,
            port: None,
            evidence,
        }
    }
}
