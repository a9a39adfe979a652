use std::sync::Arc;

use indexmap::IndexMap;

use super::Expr;
use crate::value::{self, Value};

/// The variables that one place declares: an environment, an env file, a data row, the command line.
pub type Layer = Arc<IndexMap<String, Variable>>;

#[derive(Clone, Debug)]
pub struct Variable {
    pub value: Expr,
    pub secret: bool,
}

impl Variable {
    pub fn plain(value: Expr) -> Self {
        Self { value, secret: false }
    }

    /// A value that is never expanded again.
    pub fn constant(value: impl Into<Value>) -> Self {
        Self::plain(Expr::constant(value))
    }
}

/// Each piece of a secret can show by itself.
pub fn texts_in(secret: &Value) -> Vec<String> {
    match secret {
        Value::Array(items) => items.iter().flat_map(texts_in).collect(),
        Value::Object(fields) => fields.values().flat_map(texts_in).collect(),
        Value::Null | Value::Bool(_) => Vec::new(),
        scalar => vec![value::text(scalar).into_owned()],
    }
}

/// A fresh value at every use.
pub fn built_in(name: &str) -> Option<Value> {
    Some(match name {
        "uuid" => uuid::Uuid::new_v4().to_string().into(),
        "random" => format!("{:06x}", fastrand::u32(..1 << 24)).into(),
        "now" => format!("{:.3}", jiff::Timestamp::now()).into(),
        "timestamp" => jiff::Timestamp::now().as_second().into(),
        _ => std::env::var(name.strip_prefix("env.")?).ok()?.into(),
    })
}
