//! The functions that expressions can call.

use std::sync::{Arc, LazyLock};

use cel::common::ast::{Expr, IdedExpr, LiteralValue};
use cel::{Context, Env, ExecutionError, extensions};

use super::prepare::call;
use super::{addresses, collections, cost, quantities, strings, time};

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

pub fn context<'p, 'v>() -> Context<'p, 'v> {
    Context::with_env(ENVIRONMENT.clone())
}

/// The crate can be asked only by trying: as a function, and as a method.
pub fn has_function(name: &str) -> bool {
    let null = || IdedExpr {
        id: 0,
        expr: Expr::Literal(LiteralValue::Null),
    };
    is_declared(&call(name, None, Vec::new())) || is_declared(&call(name, Some(null()), Vec::new()))
}

/// Such as `int`, or the start of such as `google.protobuf.Duration`.
pub fn has_type(name: &str) -> bool {
    matches!(name, "google" | "kubernetes" | "net")
        || is_declared(&IdedExpr {
            id: 0,
            expr: Expr::Ident(name.to_owned()),
        })
}

fn is_declared(probe: &IdedExpr) -> bool {
    !matches!(
        context().resolve(probe),
        Err(ExecutionError::UndeclaredReference(_))
    )
}
