//! Converts the result of a CEL expression to YAML, so that an expression such as
//! `${{ params.replicas + 1 }}` in a config can be replaced by its value.

use krm_yaml::{MAX_DEPTH, Node, Number};

use super::cost::Meter;
use super::error::{CelResult, Failure};
use super::value::CelValue;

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

/// This is charged for, because a small value can hold the same large list many times.
pub fn to_yaml<'a>(value: CelValue<'a>, meter: &mut Meter<'a>) -> CelResult<'a, YamlResult> {
    let value = match value {
        CelValue::Optional(None) => return Ok(YamlResult::Absent),
        CelValue::Optional(Some(inner)) => *inner,
        _ => value,
    };
    match to_node(value, 0, meter) {
        Ok(node) => Ok(YamlResult::Value(node)),
        Err(Failure::NoOverload) => Ok(YamlResult::NotYaml),
        Err(failure) => Err(failure),
    }
}

/// Fails with `NoOverload` for a value that YAML does not have.
fn to_node<'a>(value: CelValue<'a>, depth: usize, meter: &mut Meter<'a>) -> CelResult<'a, Node> {
    meter.charge_values(1)?;
    meter.charge_bytes(value.size_for_cost())?;
    Ok(match value.ordered() {
        _ if depth > MAX_DEPTH => return Err(Failure::NoOverload),
        CelValue::List(items) => {
            let nodes = items.iter().map(|&item| to_node(item, depth + 1, meter));
            Node::seq(nodes.collect::<CelResult<'a, Vec<_>>>()?)
        }
        CelValue::Map(map) => {
            let mut node = Node::empty_map();
            for &(key, child) in map.entries() {
                let key = to_node(key, depth, meter)?;
                node.insert(key.value().raw_text(), to_node(child, depth + 1, meter)?);
            }
            node
        }
        CelValue::Str(text) => Node::string(text),
        CelValue::Bool(boolean) => Node::plain(&boolean.to_string()),
        CelValue::Int(integer) => Node::plain(&integer.to_string()),
        CelValue::UInt(integer) => Node::plain(&integer.to_string()),
        CelValue::Double(double) if double.is_finite() => Node::number(Number::Float(double)),
        CelValue::Null => Node::null(),
        _ => return Err(Failure::NoOverload),
    })
}
