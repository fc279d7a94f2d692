//! Decides, for the `namespace` step, whether a mention of an old namespace is a reference.
//!
//! When moving out of `shop`, the `shop` in `db.shop.svc` is updated, the label `app: shop` is left
//! alone, and a mention that cannot be explained gets a warning. `fields.rs` is asked first, about
//! fields that are meant for a namespace. Otherwise the decision rests on the text patterns in
//! `krm_kube::forms`, and on whether the resource referred to moves.

use std::cell::Cell;

use krm_kube::forms::{self, Evidence, Meaning, Named, Site, TRAEFIK_SUFFIX};
use krm_kube::mentions::{Mention, ends_with_any_case, head, is_name_char, is_word_char};
use krm_kube::text_fields::Texts;

use super::moves::NamespaceMoves;
use super::{fields, old_namespaces};
use crate::functions::shared::reference_updater::{
    MentionAction, MentionRules, MovedHost, Uncertainty,
};
use crate::stream::Resource;

const WARN: MentionAction = MentionAction::Warn(Uncertainty::Reference);

/// The `namespace` step's rules for the mentions in one resource.
pub struct NamespaceRewriter<'a, 's> {
    pub moves: &'a NamespaceMoves<'s>,
    pub resource: &'a Resource,
    /// Becomes false at the first mention that is not left alone for certain.
    pub leaves_all: Cell<bool>,
}

impl MentionRules for NamespaceRewriter<'_, '_> {
    const NOUN: &'static str = "namespace";

    fn texts(&self) -> Texts<'_> {
        Texts::Containing(&self.moves.finder)
    }

    fn mentions<'t>(&self, text: &'t str) -> Vec<Mention<'t>> {
        let mut mentions: Vec<_> = self
            .moves
            .old_namespaces_in(text)
            .filter(Mention::starts_word)
            .filter(|mention| {
                !mention.after.starts_with(is_word_char) || starts_traefik_name(mention)
            })
            .collect();
        mentions.sort_by_key(|mention| (mention.start(), mention.end()));
        mentions
    }

    fn decide(&self, site: &Site<'_>, text: &str) -> MentionAction {
        let is_own_namespace = site.trail.crumbs().len() == 2
            && (site.trail.key(1), site.trail.key(0)) == ("metadata", "namespace");
        // The step sets `metadata.namespace` itself.
        if is_own_namespace {
            return MentionAction::Leave;
        }
        let action = fields::decide(self.resource, site, text, self.moves)
            .or_else(|| {
                forms::meanings(site).find_map(|meaning| self.action_for_meaning(meaning, site))
            })
            .unwrap_or(WARN);
        self.leaves_all
            .update(|so_far| so_far && action == MentionAction::Leave);
        match action {
            // If the old namespace is only a guess, change nothing, and warn only about what would
            // otherwise have been updated.
            MentionAction::Update if self.moves.from.is_guess => WARN,
            _ if self.moves.from.is_guess => MentionAction::Leave,
            action => action,
        }
    }

    fn replacement_for(&self, _: &Site<'_>) -> Option<String> {
        Some(self.moves.to.to_owned())
    }

    fn moved_host(&self, host: &str) -> Option<MovedHost> {
        // The host has the form `[POD.]SERVICE.NAMESPACE[.svc...]`.
        self.leaves_all.set(false);
        let mut labels: Vec<_> = host.split('.').collect();
        let end = labels.iter().take_while(|&&label| label != "svc").count();
        let [.., service, namespace] = labels[..end] else {
            return None;
        };
        if !self.moves.from.contains(namespace)
            || self.moves.is_left_behind(&["Service"], service, namespace)
        {
            return None;
        }
        let is_certain = self.moves.is_moved(&["Service"], service, namespace);
        labels[end - 1] = self.moves.to;
        (is_certain || !old_namespaces::is_shared(namespace)).then(|| MovedHost {
            new: labels.join("."),
            is_certain,
        })
    }
}

/// Whether the mention is the namespace in Traefik's `NAMESPACE-NAME@kubernetescrd`.
fn starts_traefik_name(mention: &Mention<'_>) -> bool {
    let rest_of_name = head(mention.after, is_name_char);
    rest_of_name.starts_with('-') && mention.after[rest_of_name.len()..].starts_with(TRAEFIK_SUFFIX)
}

impl NamespaceRewriter<'_, '_> {
    /// Chooses the action for one possible meaning of a mention. Returns `None` if that meaning
    /// does not decide it, so that the next one is tried.
    fn action_for_meaning(&self, meaning: Meaning<'_>, site: &Site<'_>) -> Option<MentionAction> {
        let old = site.mention.word;
        match meaning {
            Meaning::Namespace {
                evidence: Evidence::Weak,
                ..
            } => Some(MentionAction::Warn(uncertainty(site))),
            Meaning::Namespace { holds: None, .. } => Some(MentionAction::Update),
            Meaning::Namespace {
                holds: Some(target),
                evidence,
            } => self.action_for_target(target, old, evidence),
            Meaning::Name {
                evidence: Evidence::Certain,
                ..
            }
            | Meaning::Host {
                namespace: Some(_),
                evidence: Evidence::Certain,
                ..
            }
            | Meaning::Naming
            | Meaning::Nothing => Some(MentionAction::Leave),
            Meaning::Incidental if self.moves.is_common_word(old) => Some(MentionAction::Unlikely),
            Meaning::Incidental => Some(WARN),
            Meaning::Name { .. }
            | Meaning::Host { .. }
            | Meaning::HostAfterPodOf(_)
            | Meaning::Pod { .. } => None,
        }
    }

    /// Chooses the action for text that refers to the resource `target` in the namespace `old`.
    /// Returns `None` if the pattern counts only when its target moves, and this one does not.
    fn action_for_target(
        &self,
        target: Named<'_>,
        old: &str,
        evidence: Evidence,
    ) -> Option<MentionAction> {
        let Named { kinds, name } = target;
        // A Service in `default` or a system namespace may belong to the cluster itself.
        let may_belong_to_cluster = kinds == ["Service"] && old_namespaces::is_shared(old);
        if self.moves.is_moved(kinds, name, old) {
            Some(MentionAction::Update)
        } else if evidence == Evidence::IfPresent {
            None
        } else if self.moves.is_left_behind(kinds, name, old) {
            Some(MentionAction::Leave)
        } else if evidence == Evidence::Likely || may_belong_to_cluster {
            Some(WARN)
        } else {
            Some(MentionAction::Update)
        }
    }
}

/// Chooses the kind of warning. A label whose key ends in `-ns` gets one for the whole stream.
fn uncertainty(site: &Site<'_>) -> Uncertainty {
    let parent_key = site.trail.key(1);
    let is_label = ends_with_any_case(parent_key, "labels") || parent_key == "selector";
    if is_label && site.trail.key(0).ends_with("-ns") {
        Uncertainty::Label
    } else {
        Uncertainty::Reference
    }
}
