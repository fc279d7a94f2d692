//! What each mention of an old namespace asks of the step.

use krm_kube::forms::{self, Evidence, Meaning, Named, Site, TRAEFIK_SUFFIX};
use krm_kube::mentions::{Mention, ends_with_any_case, head, is_name_char, is_word_char};
use krm_kube::text_fields::Texts;

use super::moves::NamespaceMoves;
use super::{fields, old_namespaces};
use crate::functions::shared::reference_updater::{Doubt, MovedHost, OldWords, RewriteDecision};
use crate::stream::Resource;

const WARN: RewriteDecision = RewriteDecision::Warn(Doubt::Reference);

/// The old namespaces, as one resource sees them.
pub struct NamespaceRewriter<'a, 's> {
    pub moves: &'a NamespaceMoves<'s>,
    pub resource: &'a Resource,
}

impl OldWords for NamespaceRewriter<'_, '_> {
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

    fn verdict(&self, site: &Site<'_>, text: &str) -> RewriteDecision {
        let is_own_namespace = site.trail.crumbs().len() == 2
            && (site.trail.key(1), site.trail.key(0)) == ("metadata", "namespace");
        if is_own_namespace {
            return RewriteDecision::Stay;
        }
        let verdict = fields::verdict(self.resource, site, text, self.moves)
            .or_else(|| forms::meanings(site).find_map(|meaning| self.of_meaning(meaning, site)))
            .unwrap_or(WARN);
        match verdict {
            // A guess about the old namespace is no reason for a change.
            RewriteDecision::Follow if self.moves.from.is_guess => WARN,
            _ if self.moves.from.is_guess => RewriteDecision::Stay,
            verdict => verdict,
        }
    }

    fn new_word(&self, _: &Mention<'_>) -> String {
        self.moves.to.to_owned()
    }

    fn moved_host(&self, host: &str) -> Option<MovedHost> {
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

fn starts_traefik_name(mention: &Mention<'_>) -> bool {
    let rest_of_name = head(mention.after, is_name_char);
    rest_of_name.starts_with('-') && mention.after[rest_of_name.len()..].starts_with(TRAEFIK_SUFFIX)
}

impl NamespaceRewriter<'_, '_> {
    /// None if the meaning says nothing about namespaces.
    fn of_meaning(&self, meaning: Meaning<'_>, site: &Site<'_>) -> Option<RewriteDecision> {
        let old = site.mention.word;
        match meaning {
            Meaning::Namespace {
                evidence: Evidence::Weak,
                ..
            } => Some(RewriteDecision::Warn(doubt(site))),
            Meaning::Namespace { holds: None, .. } => Some(RewriteDecision::Follow),
            Meaning::Namespace {
                holds: Some(target),
                evidence,
            } => self.of_target(target, old, evidence),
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
            | Meaning::Nothing => Some(RewriteDecision::Stay),
            Meaning::Incidental if self.moves.is_common_word(old) => {
                Some(RewriteDecision::Unlikely)
            }
            Meaning::Incidental => Some(WARN),
            Meaning::Name { .. }
            | Meaning::Host { .. }
            | Meaning::HostAfterPodOf(_)
            | Meaning::Pod { .. } => None,
        }
    }

    fn of_target(
        &self,
        target: Named<'_>,
        old: &str,
        evidence: Evidence,
    ) -> Option<RewriteDecision> {
        let Named { kinds, name } = target;
        // A Service there may be the cluster's own.
        let may_be_foreign = kinds == ["Service"] && old_namespaces::is_shared(old);
        if self.moves.is_moved(kinds, name, old) {
            Some(RewriteDecision::Follow)
        } else if evidence == Evidence::IfPresent {
            None
        } else if self.moves.is_left_behind(kinds, name, old) {
            Some(RewriteDecision::Stay)
        } else if evidence == Evidence::Likely || may_be_foreign {
            Some(WARN)
        } else {
            Some(RewriteDecision::Follow)
        }
    }
}

fn doubt(site: &Site<'_>) -> Doubt {
    let holder = site.trail.key(1);
    let is_label = ends_with_any_case(holder, "labels") || holder == "selector";
    if is_label && site.trail.key(0).ends_with("-ns") {
        Doubt::Label
    } else {
        Doubt::Reference
    }
}
