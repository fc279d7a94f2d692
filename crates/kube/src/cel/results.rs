//! Converts the result of a CEL expression to YAML, so that an expression such as
//! `${{ params.replicas + 1 }}` in a config can be replaced by its value.

use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelNull, CelOptional, CelString, CelUInt,
};
use cel::common::value::Val;
use krm_yaml::{MAX_DEPTH, Node, Number};

use super::support::sorted_entries;

/// The result of an expression, for use in YAML.
#[derive(Debug)]
pub enum YamlResult {
    /// A map's keys are sorted, as CEL gives them no order.
    Value(Node),
    /// An optional without a value, as `object.?field` gives for a missing field.
    Absent,
    /// The value is nested too deeply, or holds something that YAML cannot represent, such as a
    /// duration or infinity.
    NotYaml,
}

pub fn to_yaml(value: &dyn Val) -> YamlResult {
    let value = match value.downcast_ref().map(CelOptional::inner) {
        Some(None) => return YamlResult::Absent,
        Some(Some(inner)) => inner,
        None => value,
    };
    to_node_at_depth(value, 0).map_or(YamlResult::NotYaml, YamlResult::Value)
}

fn to_node_at_depth(value: &dyn Val, depth: usize) -> Option<Node> {
    if depth > MAX_DEPTH {
        return None;
    }
    if let Some(list) = value.downcast_ref::<CelList>() {
        let items = list.inner().iter();
        let nodes: Option<Vec<_>> = items
            .map(|item| to_node_at_depth(item.as_ref(), depth + 1))
            .collect();
        return nodes.map(Node::seq);
    }
    let Some(map) = value.downcast_ref::<CelMap>() else {
        return scalar_to_node(value);
    };
    let mut node = Node::empty_map();
    for (key, child) in sorted_entries(map) {
        let key = scalar_to_node(key.inner())?;
        node.insert(key.value().raw_text(), to_node_at_depth(child, depth + 1)?);
    }
    Some(node)
}

fn scalar_to_node(value: &dyn Val) -> Option<Node> {
    if let Some(text) = value.downcast_ref::<CelString>() {
        Some(Node::string(text.inner()))
    } else if let Some(boolean) = value.downcast_ref::<CelBool>() {
        Some(Node::plain(&boolean.inner().to_string()))
    } else if let Some(integer) = value.downcast_ref::<CelInt>() {
        Some(Node::plain(&integer.inner().to_string()))
    } else if let Some(integer) = value.downcast_ref::<CelUInt>() {
        Some(Node::plain(&integer.inner().to_string()))
    } else if let Some(double) = value.downcast_ref::<CelDouble>() {
        let double = *double.inner();
        double
            .is_finite()
            .then(|| Node::number(Number::Float(double)))
    } else {
        value.downcast_ref::<CelNull>().map(|_| Node::null())
    }
}
