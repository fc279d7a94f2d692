//! Changes the content of a kustomization, as Flux and Argo CD do before they build it.

use krm_yaml::{Node, Value};

pub struct KustomizationEdit {
    content: Node,
}

impl KustomizationEdit {
    pub fn new(content: Node) -> Self {
        Self { content }
    }

    /// Does nothing if `value` is missing or empty.
    pub fn set(&mut self, key: &str, value: Value<'_>) {
        if value.has_children() || value.text().is_some_and(|text| !text.is_empty()) {
            self.content.insert(key, value.to_node());
        }
    }

    fn items(&self, key: &str) -> Vec<Node> {
        self.content
            .value()
            .get(key)
            .items()
            .map(Value::to_node)
            .collect()
    }

    pub fn append(&mut self, key: &str, items: impl IntoIterator<Item = Node>) {
        let mut items = items.into_iter().peekable();
        if items.peek().is_some() {
            self.content
                .insert(key, Node::seq(self.items(key).into_iter().chain(items)));
        }
    }

    /// Adds the entries of `map` to the map under `key`.
    pub fn add_entries(&mut self, key: &str, map: Value<'_>) {
        if map.has_children() {
            let old = self.content.value().get(key);
            let entries = old
                .entries()
                .filter(|(name, _)| !map.get(name).exists())
                .chain(map.entries());
            let merged = Node::map(entries.map(|(name, value)| (name, value.to_node())));
            self.content.insert(key, merged);
        }
    }

    /// Puts `item` in place of the one with the same `name` in the list under `key`, or appends it.
    pub fn replace_named(&mut self, key: &str, item: Node) {
        let mut items = self.items(key);
        match items
            .iter()
            .position(|old| old.value().get("name") == item.value().get("name"))
        {
            Some(index) => items[index] = item,
            None => items.push(item),
        }
        self.content.insert(key, Node::seq(items));
    }

    pub fn finish(self) -> Node {
        self.content
    }
}
