//! Finds the label selectors in a resource, and the labels that selectors can match.
//!
//! The `labels` step uses this to keep selectors working: if it changes a pod's `app` label, the
//! `spec.selector` of a Service must still match that pod. Selectors are found from
//! `tables/selectors.txt`, beside pod templates, and by their shape in custom resources. For
//! selectors written as a string (`app=web`), see [`crate::selector_syntax`].

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use krm_yaml::{Path, Value};

use super::kinds::is_built_in;
use super::label_query::LabelQuery;
use super::object::Object;
use super::pattern::{PathPattern, PatternFinder};
use super::pods::{self, PodPart};
use super::selector_reach::Reach;
use super::table::Table;

/// The kind under which selectors match pod templates as well as Pods.
const POD: &str = "Pod";

pub type LabelMap = BTreeMap<String, String>;

/// Copies a YAML map of labels. A value that is not a scalar becomes an empty string.
pub fn labels_in(map: Value<'_>) -> LabelMap {
    map.entries()
        .map(|(key, value)| (key.to_owned(), value.text().unwrap_or_default().to_owned()))
        .collect()
}

/// The `target` of a selector that selects resources of any kind, or of an unknown kind.
pub const ANY: &str = "*";

/// What a selector is used for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum SelectorRole {
    /// Selects the pods that its resource manages or applies to, as a Deployment's selector does.
    Own,
    /// Selects other resources, such as the peers of those pods.
    Peer,
    /// The selector's purpose or target is a guess, so losing a match is a warning, not an error.
    Weak,
}

/// A row of `tables/selectors.txt`: the path of a selector, and the kind that it selects.
struct SelectorRule {
    pattern: PathPattern,
    target: &'static str,
    role: SelectorRole,
}

static RULES: LazyLock<Table<SelectorRule>> = LazyLock::new(|| {
    Table::new(&[include_str!("tables/selectors.txt")], |row| {
        let (path, target, role) = match *row {
            [path, target] => (path, target, SelectorRole::Peer),
            [path, target, "own"] => (path, target, SelectorRole::Own),
            [path, target, "weak"] => (path, target, SelectorRole::Weak),
            _ => return None,
        };
        Some(SelectorRule {
            pattern: PathPattern::new(path),
            target,
            role,
        })
    })
});

/// A label value that a selector asks for.
pub struct WantedLabel<'a> {
    pub key: &'a str,
    pub value: &'a str,
    /// The path of the value in the resource.
    pub path: Path,
}

/// A label selector found in a resource.
#[derive(Clone)]
pub struct LabelSelector<'a> {
    pub path: Path,
    /// The selector: a plain map of labels, or a map with `matchLabels` or `matchExpressions`.
    pub value: Value<'a>,
    /// The kind that the selector selects, or [`ANY`].
    pub target: &'static str,
    pub role: SelectorRole,
    /// The namespaces in which the selector looks.
    pub reach: Reach<'a>,
}

/// Whether a selector has `matchLabels` or `matchExpressions`, rather than being a map of labels.
fn is_structured(selector: Value<'_>) -> bool {
    selector.get("matchLabels").exists() || selector.get("matchExpressions").exists()
}

impl<'a> LabelSelector<'a> {
    /// The path of [`Self::labels`] in the resource.
    pub fn labels_path(&self) -> Path {
        if is_structured(self.value) {
            self.path.join("matchLabels")
        } else {
            self.path.clone()
        }
    }

    /// The selector's `key: value` pairs: its `matchLabels`, or the whole of a plain selector.
    pub fn labels(&self) -> Value<'a> {
        if is_structured(self.value) {
            self.value.get("matchLabels")
        } else {
            self.value
        }
    }

    /// The label values in the `key: value` pairs and in the `In` expressions.
    pub fn wanted_labels(&self) -> Vec<WantedLabel<'a>> {
        let mut wanted = Vec::new();
        for (key, value) in self.labels().entries() {
            wanted.push(WantedLabel {
                key,
                value: value.raw_text(),
                path: self.labels_path().join(key.to_owned()),
            });
        }
        for (number, expression) in self.value.get("matchExpressions").items().enumerate() {
            if expression.get("operator").raw_text() != "In" {
                continue;
            }
            let values = self
                .path
                .join("matchExpressions")
                .join(number)
                .join("values");
            for (index, value) in expression.get("values").items().enumerate() {
                wanted.push(WantedLabel {
                    key: expression.get("key").raw_text(),
                    value: value.raw_text(),
                    path: values.join(index),
                });
            }
        }
        wanted
    }

    pub fn can_pick(&self, kind: &str) -> bool {
        self.target == kind || self.target == ANY
    }

    pub fn is_empty(&self) -> bool {
        !self.labels().has_children() && !self.value.get("matchExpressions").has_children()
    }

    /// The label keys that the selector tests, in its pairs and in its expressions.
    pub fn keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let expressions = self.value.get("matchExpressions").items();
        let in_expressions = expressions.filter_map(|expression| expression.get("key").text());
        self.labels()
            .entries()
            .map(|(key, _)| key)
            .chain(in_expressions)
    }

    pub fn mentions(&self, key: &str) -> bool {
        self.keys().any(|own| own == key)
    }

    /// Converts the selector to a form that can be matched against labels.
    pub fn compile(&self) -> LabelQuery {
        LabelQuery::new(self.labels(), self.value.get("matchExpressions"))
    }
}

/// Finds every label selector in a resource.
pub fn of(object: Object<'_>) -> Vec<LabelSelector<'_>> {
    let mut selectors = Vec::new();
    collect(
        RULES.for_kind(object.identity),
        &PodPart {
            path: Path::default(),
            value: object.root,
        },
        &mut selectors,
    );
    for spec in pods::specs(object) {
        collect(RULES.for_pod_specs(), &spec, &mut selectors);
    }
    // Every workload keeps its selector beside its template.
    for template in pods::templates(object) {
        let path = template.parent().join("selector");
        selectors.push(LabelSelector {
            value: object.root.at(&path),
            path,
            target: POD,
            role: SelectorRole::Own,
            reach: Reach::Own,
        });
    }
    selectors.retain(|selector| selector.value.is_map());
    if !is_built_in(object.identity) && pods::may_hold_pods(object.identity) {
        let mut guessed = find_by_shape(object);
        let known: HashSet<_> = selectors.iter().map(|listed| &listed.path).collect();
        guessed.retain(|selector| !known.contains(&selector.path));
        selectors.extend(guessed);
    }
    selectors
}

/// Guesses the selectors of a custom resource: every map with `matchLabels` or `matchExpressions`,
/// and every `selector` or `podSelector` that is a map of scalars. `status` is not searched.
fn find_by_shape(object: Object<'_>) -> Vec<LabelSelector<'_>> {
    let mut selectors = Vec::new();
    object.root.walk(|trail, value| {
        let is_plain = matches!(trail.key(0), "selector" | "podSelector")
            && value.has_children()
            && value.is_map()
            && value.entries().all(|(_, label)| label.text().is_some());
        let is_selector = is_plain || is_structured(value);
        if is_selector {
            let key = trail.keys().next_back().unwrap_or_default();
            let target = likely_target(object.identity.kind(), key);
            selectors.push(LabelSelector {
                path: trail.path(),
                value,
                target,
                role: SelectorRole::Weak,
                reach: if target == ANY {
                    Reach::All
                } else {
                    Reach::from_parent(trail.parent(0))
                },
            });
        }
        !is_selector && (trail.crumbs().len() != 1 || trail.key(0) != "status")
    });
    selectors
}

/// Guesses which kind a selector selects, from its key and the kind of the resource that has it.
fn likely_target(owner_kind: &str, key: &str) -> &'static str {
    let is_for = |noun: &str| key.to_ascii_lowercase().contains(noun);
    match key {
        "selector" if owner_kind.contains("Service") => "Service",
        "selector" | "labelSelector" => POD,
        _ if is_for("namespace") => "Namespace",
        _ if is_for("node") || key == "preference" => "Node",
        _ if is_for("podselector") || is_for("endpoint") || is_for("workload") => POD,
        _ => ANY,
    }
}

/// Adds the selectors that `rules` find in `part`, which is a whole resource or a pod spec.
fn collect<'a>(rules: &[SelectorRule], part: &PodPart<'a>, selectors: &mut Vec<LabelSelector<'a>>) {
    let mut finder = PatternFinder::new(&part.path, part.value);
    for rule in rules {
        finder.find(&rule.pattern, &mut |found| {
            selectors.push(LabelSelector {
                path: found.path,
                value: found.value,
                target: rule.target,
                role: rule.role,
                reach: if rule.role == SelectorRole::Weak {
                    Reach::All
                } else {
                    Reach::from_parent(found.parent)
                },
            });
        });
    }
}

/// Something that a selector can match: a resource, or a pod template in it.
#[derive(PartialEq, Eq, Hash)]
pub struct Selectable<'a> {
    pub kind: &'a str,
    pub labels: LabelMap,
}

/// The labels of each pod template in a resource, then those of the resource itself.
pub fn selectables(object: Object<'_>) -> Vec<Selectable<'_>> {
    let labels_of = |holder: Value<'_>| labels_in(holder.get("metadata").get("labels"));
    let mut selectables = Vec::new();
    for template in pods::templates(object) {
        selectables.push(Selectable {
            kind: POD,
            labels: labels_of(object.root.at(&template)),
        });
    }
    selectables.push(Selectable {
        kind: object.identity.kind(),
        labels: labels_of(object.root),
    });
    selectables
}
