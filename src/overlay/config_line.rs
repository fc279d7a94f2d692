//! Finds the line in a step's config that wrote an invalid field, so that the validation error can
//! point there. `new_errors.rs` calls it once it knows which step is to blame.
//!
//! An edited value remembers the text that it replaced, not the config that it came from, so the
//! line is a best guess. The step's config and patch files are searched for a matching value under
//! similar keys. For an error at `spec.replicas`, that finds `replicas: many` in a merge patch.

use krm_kube::validation::ValidationError;
use krm_yaml::{Node, Position, Segment, Trail, Value};

use crate::diff::name_of;
use crate::stream::StepRecord;

/// The most config values to visit in one run. Each error costs a walk of its step's config, and
/// there may be many errors and large configs. Past this limit, errors get the step's first line.
const MAX_VISITS: usize = 5_000_000;

/// Finds config lines for the errors of one run, within the limit of `MAX_VISITS`.
#[derive(Default)]
pub struct LineFinder {
    visits: usize,
}

impl LineFinder {
    /// The position in `step` that most likely caused `error` in the resource `root`. Falls back to
    /// the start of the step if nothing in it resembles the field, as an edit can cause an error
    /// elsewhere in the resource.
    pub fn find(
        &mut self,
        step: &StepRecord,
        root: Value<'_>,
        error: &ValidationError,
    ) -> Option<Position> {
        let best_match = if self.visits < MAX_VISITS {
            self.search(step, root, error)
        } else {
            None
        };
        best_match
            .or_else(|| step.frame.position.clone())
            .or_else(|| step.configs.first()?.value().position())
    }

    fn search(
        &mut self,
        step: &StepRecord,
        root: Value<'_>,
        error: &ValidationError,
    ) -> Option<Position> {
        // For a missing field, look for the map that lacks it.
        let mut path = &error.field[..];
        if !root.at(path).exists() {
            path = &path[..path.len().saturating_sub(1)];
        }
        let value = root.at(path);
        let keys: Vec<_> = path.iter().filter_map(Segment::key).collect();
        let names = names_along_path(root, path);

        // A candidate must beat this, and so must share at least one key with the field.
        let mut best = Similarity {
            shared_keys: 0,
            names_match: true,
        };
        let mut position = None;
        for config in step.configs.iter().map(Node::value) {
            config.walk(|trail, in_config| {
                self.visits += 1;
                if matches!(trail.keys().next(), Some("select" | "except")) {
                    return false;
                }
                let shared_keys = shared_keys(trail, &keys);
                // Most candidates are ruled out here, before the costlier comparison of names.
                if shared_keys < best.shared_keys.max(1) {
                    return true;
                }
                let similarity = Similarity {
                    shared_keys,
                    names_match: has_only_names(trail, &names),
                };
                if similarity > best && could_have_produced(in_config, value) {
                    best = similarity;
                    position = config.position_of_entry(&trail.path()).or(position.take());
                }
                true
            });
        }
        position
    }
}

/// How closely a location in a config resembles the invalid field. The derived ordering compares
/// `shared_keys` first, and uses the names to break a tie.
#[derive(PartialEq, PartialOrd)]
struct Similarity {
    shared_keys: usize,
    names_match: bool,
}

/// The names of the resource and of the named maps along `path`, such as a container's.
fn names_along_path<'a>(root: Value<'a>, path: &[Segment]) -> Vec<&'a str> {
    (0..=path.len())
        .filter_map(|length| name_of(root.at(&path[..length])))
        .collect()
}

/// Whether every named map around a config location has one of `names`, or `*`. If not, that part
/// of the config is about another resource or list item.
fn has_only_names(trail: &Trail<'_>, names: &[&str]) -> bool {
    let maps = trail.crumbs().iter().map(|crumb| crumb.parent);
    maps.filter_map(name_of)
        .all(|name| name == "*" || names.contains(&name))
}

/// How many trailing keys a config location has in common with the field's `keys`. The `value` key
/// of a `set` step or of a JSON patch matches any one key, and ends the comparison.
fn shared_keys(trail: &Trail<'_>, keys: &[&str]) -> usize {
    let mut shared = 0;
    for (in_config, key) in trail.keys().rev().zip(keys.iter().rev()) {
        if in_config != *key {
            return shared + usize::from(in_config == "value");
        }
        shared += 1;
    }
    shared
}

/// Whether a string of a step still has an expression, which may give any value.
fn is_computed(in_config: Value<'_>) -> bool {
    in_config.raw_text().contains("${{")
}

/// Whether writing `in_config` could have produced `value`. Scalars must be equal. For maps, only
/// the scalar entries are compared, ignoring `*` and directives such as `$patch`. Any two lists
/// match.
fn could_have_produced(in_config: Value<'_>, value: Value<'_>) -> bool {
    if is_computed(in_config) {
        true
    } else if in_config.is_map() {
        let agrees = |(key, child): (&str, Value<'_>)| {
            key.starts_with('$')
                || is_computed(child)
                || child
                    .text()
                    .is_none_or(|text| text == "*" || value.get(key).text() == Some(text))
        };
        value.is_map() && in_config.entries().all(agrees)
    } else if in_config.is_seq() {
        value.is_seq()
    } else {
        in_config.text() == value.text() && !value.is_map() && !value.is_seq()
    }
}

#[cfg(test)]
mod tests {
    use krm_yaml::SourceText;

    use super::*;

    fn node(yaml: &str) -> Node {
        let documents = krm_yaml::parse(&SourceText::new("test", yaml.to_owned())).unwrap();
        documents[0].root().to_node()
    }

    #[test]
    fn shared_keys_are_counted_from_the_end_of_the_path() {
        for (config, expected) in [
            ("{patch: {spec: {replicas: here}}}", 2),
            ("{patch: {status: {replicas: here}}}", 1),
            ("{patch: {spec: {paused: here}}}", 0),
            ("{set: {value: here}}", 1),
            ("{set: {value: {replicas: here}}}", 2),
            ("{spec: {value: here}}", 1),
        ] {
            let mut count = None;
            node(config).value().walk_scalars(|trail, _| {
                count = Some(shared_keys(trail, &["spec", "replicas"]));
            });
            assert_eq!(count, Some(expected), "{config}");
        }
    }

    #[test]
    fn a_config_value_must_agree_with_the_field() {
        for (in_config, field, expected) in [
            ("many", "many", true),
            ("3", "many", false),
            ("{name: web}", "{name: web, image: a}", true),
            ("{name: db}", "{name: web}", false),
            ("{name: '*', $patch: replace}", "{name: web}", true),
            ("{ports: [80]}", "{ports: [443]}", true),
            ("[a]", "[b]", true),
            ("[a]", "a", false),
            ("{}", "[]", false),
        ] {
            let matches = could_have_produced(node(in_config).value(), node(field).value());
            assert_eq!(matches, expected, "{in_config} for {field}");
        }
    }
}
