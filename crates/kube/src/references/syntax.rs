//! Parses the value of a reference field into the names that it holds.
//!
//! Most fields hold a plain name, but some hold a list, or a name with more around it, such as
//! `shop/tls-cert` or `db.shop.svc`. An option in the field's row of `tables/references.txt`
//! selects the [`ReferenceSyntax`].

use crate::mentions::Mention;
use crate::pods::stateful_set_of;
use crate::table::GroupKind;

/// The format of a reference field's value.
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

/// A name in a field's value, with the namespace and kind if the same value states them.
pub struct ParsedName<'a> {
    pub name: Mention<'a>,
    pub namespace: Option<Mention<'a>>,
    pub kind: Option<GroupKind<'a>>,
}

pub const STATEFUL_SET: GroupKind<'static> = GroupKind {
    kind: "StatefulSet",
    group: "apps",
};

impl ReferenceSyntax {
    /// The syntax that an option in the table selects. `None` for an unknown option.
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

    /// Calls `found` for each non-empty name in `text`. Text that does not fit the syntax is
    /// skipped.
    pub fn read<'a>(self, text: &'a str, found: &mut impl FnMut(ParsedName<'a>)) {
        let mut emit = |name: &'a str, namespace: Option<&'a str>, kind| {
            if !name.is_empty() {
                found(ParsedName {
                    name: Mention::of_part(text, name),
                    namespace: namespace.map(|namespace| Mention::of_part(text, namespace)),
                    kind,
                });
            }
        };
        match self {
            Self::Whole => emit(text, None, None),
            Self::Host => read_host(text, emit),
            Self::Prefix => {
                if let Some((name, _)) = text.split_once('/') {
                    emit(name, None, None);
                }
            }
            Self::List | Self::Slash | Self::DependsOn => {
                for item in text.split(',').map(str::trim) {
                    self.read_item(item, &mut emit);
                }
            }
        }
    }

    /// Parses one item of a comma-separated list. `emit` takes the name, namespace and kind.
    fn read_item<'a>(
        self,
        item: &'a str,
        mut emit: impl FnMut(&'a str, Option<&'a str>, Option<GroupKind<'a>>),
    ) {
        // Multus appends a network interface to the name, as in `NAME@eth1`.
        let item = item.split_once('@').map_or(item, |(before, _)| before);
        let parts: Vec<_> = item.split('/').collect();
        match (self, &parts[..]) {
            (Self::List | Self::Slash, &[name]) => emit(name, None, None),
            (Self::Slash, &[namespace, name]) => emit(name, Some(namespace), None),
            (Self::DependsOn, &[group, kind, name]) => {
                emit(name, None, Some(GroupKind { kind, group }));
            }
            (Self::DependsOn, &[group, "namespaces", namespace, kind, name]) => {
                emit(name, Some(namespace), Some(GroupKind { kind, group }));
            }
            _ => {}
        }
    }
}

/// Parses the address of a Service. A host with two labels, such as `db.shop`, is skipped: it may
/// be a Service and its namespace, or a domain. That depends on which resources exist, so it is
/// left to `crate::forms`.
fn read_host<'a>(
    text: &'a str,
    mut emit: impl FnMut(&'a str, Option<&'a str>, Option<GroupKind<'a>>),
) {
    // Istio may put a namespace before a host, as in `NAMESPACE/HOST`.
    let host = text.split_once('/').map_or(text, |(_, host)| host);
    let labels: Vec<_> = host.split('.').collect();
    match labels[..] {
        [service] if host == text => emit(service, None, None),
        [service, namespace, "svc", ..] => emit(service, Some(namespace), None),
        [pod, service, namespace, "svc", ..] => {
            if let Some(stateful_set) = stateful_set_of(pod) {
                emit(stateful_set, Some(namespace), Some(STATEFUL_SET));
            }
            emit(service, Some(namespace), None);
        }
        _ => {}
    }
}
