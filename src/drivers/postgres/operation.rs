//! A statement as the sweep sees it.

use itertools::Itertools;
use serde_json::json;

use super::tokens::{SqlToken, TokenKind, solid_tokens, tokens};
use crate::model::CallOperation;

/// Its text with `?` for each literal.
pub fn of(sql: &str) -> CallOperation {
    let is_literal = |token: &SqlToken| {
        token.kind == TokenKind::Literal && !matches!(token.text.as_bytes(), [b'$', b'0'..=b'9', ..])
    };
    if !tokens(sql).any(|token| is_literal(&token)) {
        return CallOperation::new(sql, "sql", sql);
    }
    let name: String = tokens(sql).map(|token| if is_literal(&token) { "?" } else { token.text }).collect();
    let piece = |token: SqlToken| if is_literal(&token) { ".+?".to_owned() } else { regex::escape(token.text) };
    CallOperation::new(name, "sql", json!({"$regex": format!("(?s)^{}$", tokens(sql).map(piece).join(""))}))
}

/// `tag` is what the server said of it. An upsert counts the rows that it only changed too, so it is taken for safe.
pub fn has_added_rows(sql: &str, tag: &[u8]) -> bool {
    let is_an_upsert = solid_tokens(sql).tuple_windows().any(|(first, second)| first.is("DO") && second.is("UPDATE"));
    tag.starts_with(b"INSERT ") && !tag.ends_with(b" 0") && !is_an_upsert
}
