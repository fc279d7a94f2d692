//! CEL values as YAML.

use cel::common::types::{
    CelBool, CelDouble, CelInt, CelList, CelMap, CelNull, CelString, CelUInt,
};
use cel::common::value::Val;
use krm_yaml::{MAX_DEPTH, Node, Number};

use super::support::sorted_entries;

/// None for what YAML has no value for, such as a duration, an optional or infinity. A map's keys
/// are sorted, as CEL gives them no order.
pub fn to_node(value: &dyn Val) -> Option<Node> {
    converted(value, 0)
}

fn converted(value: &dyn Val, depth: usize) -> Option<Node> {
    if depth > MAX_DEPTH {
        return None;
    }
    if let Some(list) = value.downcast_ref::<CelList>() {
        let items = list.inner().iter();
        let nodes: Option<Vec<_>> = items
            .map(|item| converted(item.as_ref(), depth + 1))
            .collect();
        return nodes.map(Node::seq);
    }
    let Some(map) = value.downcast_ref::<CelMap>() else {
        return scalar(value);
    };
    let mut node = Node::empty_map();
    for (key, child) in sorted_entries(map) {
        let key = scalar(key.inner())?;
        node.insert(key.value().raw_text(), converted(child, depth + 1)?);
    }
    Some(node)
}

fn scalar(value: &dyn Val) -> Option<Node> {
    if let Some(text) = value.downcast_ref::<CelString>() {
        Some(Node::string(text.inner()))
    } else if let Some(truth) = value.downcast_ref::<CelBool>() {
        Some(Node::plain(&truth.inner().to_string()))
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
