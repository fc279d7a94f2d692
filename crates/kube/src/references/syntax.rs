//! The ways in which a field spells the names that it holds.

use crate::mentions::Mention;
use crate::pods::stateful_set_of;
use crate::table::GroupKind;

#[derive(Clone, Copy, PartialEq)]
pub enum ReferenceSyntax {
    /// `NAME`
    Whole,
    /// `NAME,NAME`
    List,
    /// `[NAMESPACE/]NAME`, or several with commas between them
    Slash,
    /// `NAME/…`
    Prefix,
    /// `GROUP/[namespaces/NAMESPACE/]KIND/NAME`, or several
    DependsOn,
    /// `SERVICE` or `[POD.]SERVICE.NAMESPACE.svc…`
    Host,
}

/// A name in a field, with what else the field says of it.
pub struct Spelled<'a> {
    pub name: Mention<'a>,
    pub namespace: Option<Mention<'a>>,
    pub kind: Option<GroupKind<'a>>,
}

pub const STATEFUL_SET: GroupKind<'static> = GroupKind {
    kind: "StatefulSet",
    group: "apps",
};

impl ReferenceSyntax {
    pub fn named(option: &str) -> Option<Self> {
        match option {
            "list" => Some(Self::List),
            "slash" => Some(Self::Slash),
            "prefix" => Some(Self::Prefix),
            "depends-on" => Some(Self::DependsOn),
            "host" => Some(Self::Host),
            _ => None,
        }
    }

    pub fn read<'a>(self, text: &'a str, found: &mut impl FnMut(Spelled<'a>)) {
        let mut note = |name: &'a str, namespace: Option<&'a str>, kind| {
            if !name.is_empty() {
                found(Spelled {
                    name: Mention::of_part(text, name),
                    namespace: namespace.map(|namespace| Mention::of_part(text, namespace)),
                    kind,
                });
            }
        };
        match self {
            Self::Whole => note(text, None, None),
            Self::Host => read_host(text, note),
            Self::Prefix => {
                if let Some((name, _)) = text.split_once('/') {
                    note(name, None, None);
                }
            }
            Self::List | Self::Slash | Self::DependsOn => {
                for item in text.split(',').map(str::trim) {
                    self.read_item(item, &mut note);
                }
            }
        }
    }

    fn read_item<'a>(
        self,
        item: &'a str,
        mut note: impl FnMut(&'a str, Option<&'a str>, Option<GroupKind<'a>>),
    ) {
        // Multus puts an interface after the name.
        let item = item.split_once('@').map_or(item, |(before, _)| before);
        let parts: Vec<_> = item.split('/').collect();
        match (self, &parts[..]) {
            (Self::List | Self::Slash, &[name]) => note(name, None, None),
            (Self::Slash, &[namespace, name]) => note(name, Some(namespace), None),
            (Self::DependsOn, &[group, kind, name]) => {
                note(name, None, Some(GroupKind { kind, group }));
            }
            (Self::DependsOn, &[group, "namespaces", namespace, kind, name]) => {
                note(name, Some(namespace), Some(GroupKind { kind, group }));
            }
            _ => {}
        }
    }
}

/// Two labels may be a Service and its namespace, or a domain. Only the stream can tell, so they
/// are left to the rules for text.
fn read_host<'a>(
    text: &'a str,
    mut note: impl FnMut(&'a str, Option<&'a str>, Option<GroupKind<'a>>),
) {
    // Istio may put a namespace before a host.
    let host = text.split_once('/').map_or(text, |(_, host)| host);
    let labels: Vec<_> = host.split('.').collect();
    match labels[..] {
        [service] if host == text => note(service, None, None),
        [service, namespace, "svc", ..] => note(service, Some(namespace), None),
        [pod, service, namespace, "svc", ..] => {
            if let Some(stateful_set) = stateful_set_of(pod) {
                note(stateful_set, Some(namespace), Some(STATEFUL_SET));
            }
            note(service, Some(namespace), None);
        }
        _ => {}
    }
}
