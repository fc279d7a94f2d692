//! The environment in which every CEL expression runs: the standard library, the `cel` crate's
//! extensions, and the Kubernetes functions from the other files of this folder.
//!
//! It also says whether a name is a known function or type, so that a typo can be reported before
//! an expression is evaluated.

use std::sync::{Arc, LazyLock};

use cel::common::ast::{Expr, IdedExpr, LiteralValue};
use cel::{Context, Env, ExecutionError, extensions};

use super::prepare::call;
use super::{addresses, collections, cost, quantities, strings, time};

/// Every function that an expression can call. It is built on first use.
pub static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    for declare in [
        extensions::strings,
        extensions::lists,
        extensions::math,
        addresses::declare,
        collections::declare,
        cost::declare,
        quantities::declare,
        strings::declare,
        time::declare,
    ] {
        // Only a name that is declared twice could fail, and the tests would show that.
        let outcome = env.add_extension(declare);
        debug_assert!(outcome.is_ok(), "{outcome:?}");
    }
    Arc::new(env)
});

/// A new evaluation context, with all functions and no variables.
pub fn context<'p, 'v>() -> Context<'p, 'v> {
    Context::with_env(ENVIRONMENT.clone())
}

/// Whether a function or method of this name exists. The `cel` crate cannot list them, so this
/// tries to call the name in both ways.
pub fn has_function(name: &str) -> bool {
    let null = || IdedExpr {
        id: 0,
        expr: Expr::Literal(LiteralValue::Null),
    };
    is_declared(&call(name, None, Vec::new())) || is_declared(&call(name, Some(null()), Vec::new()))
}

/// Whether `name` is a type, such as `int`, or the first part of a type's qualified name, such as
/// the `google` of `google.protobuf.Duration`.
pub fn has_type(name: &str) -> bool {
    matches!(name, "google" | "kubernetes" | "net")
        || is_declared(&IdedExpr {
            id: 0,
            expr: Expr::Ident(name.to_owned()),
        })
}

/// Evaluates `probe`, and returns false only if that fails because of an undeclared name.
fn is_declared(probe: &IdedExpr) -> bool {
    !matches!(
        context().resolve(probe),
        Err(ExecutionError::UndeclaredReference(_))
    )
}
