//! The CEL functions that the `cel` crate computes for us: conversions such as `int('1')`, the math
//! extension, and the rarer functions on strings, such as `format` and `substring`.
//!
//! Each call is turned into a small expression whose arguments are literals.

use std::sync::{Arc, LazyLock};

use cel::common::ast::{
    CallExpr, EntryExpr, Expr, IdedEntryExpr, IdedExpr, ListExpr, LiteralValue, MapEntryExpr,
    MapExpr,
};
use cel::{Context, Env, ExecutionError, extensions};

use super::library::Library;
use super::time;
use crate::cel::cost::Meter;
use crate::cel::error::{CelResult, Failure, FailureKind, known};
use crate::cel::value::CelValue;

pub const LIBRARY: Library = Library {
    functions: &[
        "bool",
        "bytes",
        "double",
        "int",
        "string",
        "uint",
        "strings.quote",
        "math.abs",
        "math.bitAnd",
        "math.bitNot",
        "math.bitOr",
        "math.bitShiftLeft",
        "math.bitShiftRight",
        "math.bitXor",
        "math.ceil",
        "math.floor",
        "math.isFinite",
        "math.isInf",
        "math.isNaN",
        "math.round",
        "math.sign",
        "math.sqrt",
        "math.trunc",
    ],
    methods: &[
        "charAt",
        "format",
        "indexOf",
        "lastIndexOf",
        "reverse",
        "substring",
        "trim",
    ],
    call,
};

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut environment = Env::stdlib();
    for extension in [extensions::strings, extensions::math] {
        // Only a name that is declared twice could fail, and the tests would show that.
        let outcome = environment.add_extension(extension);
        debug_assert!(outcome.is_ok(), "{outcome:?}");
    }
    Arc::new(environment)
});

fn call<'a>(name: &str, arguments: &[CelValue<'a>], meter: &mut Meter<'a>) -> CelResult<'a> {
    // The `cel` crate refuses to search from past the end, where the API server finds nothing.
    if let ("indexOf" | "lastIndexOf", &[CelValue::Str(text), _, CelValue::Int(start)]) =
        (name, arguments)
        && start > text.chars().count() as i64
    {
        return Ok(CelValue::Int(-1));
    }
    // Its search compares the part at every position.
    if let ("indexOf" | "lastIndexOf", [CelValue::Str(text), CelValue::Str(part), ..]) =
        (name, arguments)
    {
        meter.charge_bytes(text.len().saturating_mul(part.len() / 64))?;
    }
    let mut literals = Vec::new();
    for &argument in arguments {
        literals.push(literal(argument, 0, meter)?);
    }
    let is_method = LIBRARY.methods.contains(&name);
    let call = node(Expr::Call(CallExpr {
        func_name: name.to_owned(),
        target: is_method.then(|| Box::new(literals.remove(0))),
        args: literals,
    }));
    match Context::with_env(ENVIRONMENT.clone()).resolve(&call) {
        Ok(cel::Value::String(text)) => meter.string(&text),
        Ok(cel::Value::Bytes(bytes)) => Ok(CelValue::Bytes(meter.arena.alloc_slice_copy(&bytes))),
        Ok(cel::Value::Bool(answer)) => Ok(CelValue::Bool(answer)),
        Ok(cel::Value::Int(number)) => Ok(CelValue::Int(number)),
        Ok(cel::Value::UInt(number)) => Ok(CelValue::UInt(number)),
        Ok(cel::Value::Float(number)) => Ok(CelValue::Double(number)),
        Ok(_) | Err(ExecutionError::NoSuchOverload(_)) => Err(Failure::NoOverload),
        // The error's own text quotes the arguments, which may come from a Secret.
        Err(_) => {
            let why = format!("an argument of {name}() is not valid, or is out of range");
            meter.charge_bytes(why.len())?;
            Err(Failure::bad_value(meter.arena.alloc_str(&why)))
        }
    }
}

fn node(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}

/// An expression that has `value` as its value. Only `format` takes lists and maps.
fn literal<'a>(
    value: CelValue<'a>,
    depth: usize,
    meter: &mut Meter<'a>,
) -> CelResult<'a, IdedExpr> {
    const MAX_DEPTH: usize = 8;
    meter.charge_bytes(size_of::<IdedExpr>() + value.size_for_cost())?;
    let literal = match known(value)?.ordered() {
        _ if depth > MAX_DEPTH => {
            let why = "the arguments of format() are nested too deeply";
            return Err(Failure::Other(FailureKind::Unsupported, why));
        }
        CelValue::Null => LiteralValue::Null,
        CelValue::Bool(answer) => LiteralValue::Boolean(answer.into()),
        CelValue::Int(number) => LiteralValue::Int(number.into()),
        CelValue::UInt(number) => LiteralValue::UInt(number.into()),
        CelValue::Double(number) => LiteralValue::Double(number.into()),
        CelValue::Str(text) => LiteralValue::String(text.to_owned().into()),
        CelValue::Bytes(bytes) => LiteralValue::Bytes(bytes.to_vec().into()),
        CelValue::List(items) => {
            let items = items.iter().map(|&item| literal(item, depth + 1, meter));
            let items = items.collect::<CelResult<'a, _>>()?;
            return Ok(node(Expr::List(ListExpr::new(items))));
        }
        CelValue::Map(map) => {
            let mut entries = Vec::new();
            for &(key, value) in map.entries() {
                let expr = EntryExpr::MapEntry(MapEntryExpr {
                    key: literal(key, depth + 1, meter)?,
                    value: literal(value, depth + 1, meter)?,
                    optional: false,
                });
                entries.push(IdedEntryExpr { id: 0, expr });
            }
            return Ok(node(Expr::Map(MapExpr { entries })));
        }
        CelValue::Type(name) if depth > 0 => LiteralValue::String(name.into()),
        other => {
            let text = time::to_text(other).filter(|_| depth > 0);
            LiteralValue::String(text.ok_or(Failure::NoOverload)?.into())
        }
    };
    Ok(node(Expr::Literal(literal)))
}
