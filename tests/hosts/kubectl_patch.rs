//! Seeded strategic merge patches give the same result as `kubectl patch --local`.
//!
//! The generator stays clear of the differences that `functions/patch/README.md` lists, except for
//! the order of keyed lists, which is compared only where the patch sets it.

use fastrand::Rng;
use serde_json::{Map, Value, json};

use crate::common::{Sandbox, values};

const NAMES: [&str; 4] = ["a", "b", "c", "d"];

struct Generator {
    rng: Rng,
    is_patch: bool,
}

impl Generator {
    /// In a resource, every part is there; in a patch, each may be left out.
    fn map<const N: usize>(&mut self, entries: [(&str, Value); N]) -> Map<String, Value> {
        entries
            .into_iter()
            .filter(|_| !self.is_patch || self.rng.bool())
            .map(|(key, value)| (key.to_owned(), value))
            .collect()
    }

    fn names(&mut self) -> Vec<&'static str> {
        let mut names = NAMES.to_vec();
        self.rng.shuffle(&mut names);
        names.truncate(self.rng.usize(1..=3));
        names
    }

    fn text(&mut self) -> Value {
        format!("v{}", self.rng.u8(..3)).into()
    }

    fn strings(&mut self) -> Value {
        let replaces = self.is_patch && self.rng.u8(..5) == 0;
        let mut map: Map<_, _> = self
            .names()
            .into_iter()
            .map(|name| {
                (
                    name.to_owned(),
                    if self.is_patch && !replaces && self.rng.u8(..3) == 0 {
                        Value::Null
                    } else {
                        self.text()
                    },
                )
            })
            .collect();
        map.extend(replaces.then(|| ("$patch".to_owned(), "replace".into())));
        map.into()
    }

    fn keyed(
        &mut self,
        key: &str,
        may_delete: bool,
        item: impl Fn(&mut Self) -> Map<String, Value>,
    ) -> Value {
        let one = |name: &str| {
            let mut map = if self.is_patch && may_delete && self.rng.u8(..5) == 0 {
                Map::from_iter([("$patch".to_owned(), "delete".into())])
            } else {
                item(self)
            };
            if key == "containerPort" {
                map.insert(key.to_owned(), name.as_bytes()[0].into());
                // Unlike kubectl we match a port by its name first, so each number keeps one name.
                if map.contains_key("hostIP") {
                    map.insert("name".to_owned(), name.into());
                }
            } else {
                map.insert(key.to_owned(), name.into());
            }
            Value::from(map)
        };
        let mut items: Vec<Value> = NAMES.into_iter().map(one).collect();
        self.rng.shuffle(&mut items);
        items.truncate(self.rng.usize(1..=3));
        items.into()
    }

    fn container(&mut self, may_delete: bool) -> Map<String, Value> {
        let entries = [
            ("image", self.text()),
            ("args", self.names().into()),
            (
                "env",
                self.keyed("name", may_delete, |this| {
                    Map::from_iter([("value".to_owned(), this.text())])
                }),
            ),
            (
                "ports",
                self.keyed("containerPort", may_delete, |this| {
                    Map::from_iter([("hostIP".to_owned(), this.text())])
                }),
            ),
            (
                "volumeMounts",
                self.keyed("mountPath", may_delete, |this| {
                    Map::from_iter([("name".to_owned(), this.text())])
                }),
            ),
        ];
        self.map(entries)
    }

    fn deployment(&mut self) -> Value {
        // kubectl leaves directives in an item that it adds, so only the container that is always
        // there gets any.
        let mut main = self.container(true);
        main.insert("name".to_owned(), "main".into());
        let mut containers = self.keyed("name", true, |this| this.container(false));
        containers.as_array_mut().unwrap().push(main.into());
        let pod = [
            ("containers", containers),
            ("nodeSelector", self.strings()),
            ("tolerations", json!([{"key": self.text()}])),
        ];
        let strategy = if self.is_patch {
            json!({"$retainKeys": ["type"], "type": "Recreate"})
        } else {
            json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1}})
        };
        let replicas = if self.is_patch && self.rng.bool() {
            Value::Null
        } else {
            self.rng.u8(..5).into()
        };
        let spec = [
            ("replicas", replicas),
            ("strategy", strategy),
            ("template", json!({"spec": self.map(pod)})),
        ];
        let metadata = [
            ("labels", self.strings()),
            ("finalizers", self.names().into()),
        ];
        let mut metadata = self.map(metadata);
        if self.is_patch && !metadata.contains_key("finalizers") {
            metadata.insert(
                "$deleteFromPrimitiveList/finalizers".to_owned(),
                self.names().into(),
            );
        }
        metadata.insert("name".to_owned(), "web".into());
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": self.map(spec)})
    }
}

/// Asks for a random order of the containers that the patch names, among them any that only the
/// resource has.
fn set_order(patch: &mut Value, rng: &mut Rng) -> bool {
    let Some(containers) = patch
        .pointer_mut("/spec/template/spec/containers")
        .and_then(Value::as_array_mut)
    else {
        return false;
    };
    containers.retain(|container| container.get("$patch").is_none());
    rng.shuffle(containers);
    let order: Vec<_> = containers
        .iter()
        .map(|container| json!({"name": container["name"]}))
        .collect();
    patch["spec"]["template"]["spec"]["$setElementOrder/containers"] = order.into();
    true
}

fn sort_keyed_lists(value: &mut Value, spared: &str) {
    for (key, child) in value.as_object_mut().into_iter().flatten() {
        sort_keyed_lists(child, spared);
        if let Some(items) = child.as_array_mut() {
            items
                .iter_mut()
                .for_each(|item| sort_keyed_lists(item, spared));
            items.iter_mut().for_each(Value::sort_all_objects);
            if !["args", spared].contains(&key.as_str()) {
                items.sort_by_key(Value::to_string);
            }
        }
    }
}

#[test]
fn generated_patches_agree_with_kubectl() {
    let sandbox = Sandbox::new();
    for seed in 0..200 {
        let mut generator = Generator {
            rng: Rng::with_seed(seed),
            is_patch: false,
        };
        let resource = generator.deployment();
        generator.is_patch = true;
        let mut patch = generator.deployment();
        let is_ordered = seed % 3 == 0 && set_order(&mut patch, &mut generator.rng);
        sandbox
            .write("resource.json", &resource.to_string())
            .write("patch.json", &patch.to_string());
        let [ours, theirs] = [
            // The generated resources are no valid Deployments, which a merge does not need.
            "kubectl-overlay patch patch.json -f resource.json --validate=false",
            "kubectl patch --local -f resource.json --patch-file patch.json -o json",
        ]
        .map(|command| {
            let mut result = serde_json::to_value(&values(&sandbox.output_of(command))[0]).unwrap();
            sort_keyed_lists(&mut result, if is_ordered { "containers" } else { "" });
            result
        });
        assert!(
            ours == theirs,
            "seed {seed}\nresource {resource}\npatch {patch}\nours {ours}\ntheirs {theirs}"
        );
    }
}
