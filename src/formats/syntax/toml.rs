use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};
use toml_parser::lexer::TokenKind::{Comma, Dot, Equals, LeftCurlyBracket, LeftSquareBracket};

use super::{Data, Entry, Node, within_depth};
use crate::source::{Diagnostic, Source};
use crate::value::{Number, number_in};

pub fn parse(source: &Arc<Source>) -> Result<Node, Diagnostic> {
    // The parser keeps a file's line endings inside a text of several lines.
    let unified = source.text.contains("\r\n").then(|| Source::new(&source.path, source.text.replace("\r\n", "\n")));
    let source = unified.as_ref().unwrap_or(source);
    let table = DeTable::parse(&source.text).map_err(|cause| {
        source
            .span(cause.span().unwrap_or_default())
            .error(format!("this is not valid TOML: {}", cause.message().trim()))
    })?;
    Ok(Node { span: source.span(0..source.text.len()), data: map(table.get_ref(), source, 1)? })
}

pub fn count_nodes(text: &str) -> usize {
    let tokens = toml_parser::Source::new(text).lex().map(|token| token.kind());
    tokens.filter(|kind| matches!(kind, Comma | Equals | Dot | LeftSquareBracket | LeftCurlyBracket)).count()
}

fn map(table: &DeTable, source: &Arc<Source>, depth: usize) -> Result<Data, Diagnostic> {
    let entries = table.iter().map(|(key, value)| {
        Ok(Entry {
            key: key.get_ref().to_string(),
            key_span: source.span(key.span()),
            value: node(value, source, depth + 1)?,
        })
    });
    entries.collect::<Result<_, _>>().map(Data::Map)
}

fn node(value: &Spanned<DeValue>, source: &Arc<Source>, depth: usize) -> Result<Node, Diagnostic> {
    let span = source.span(value.span());
    within_depth(depth, &span)?;
    let number = |exact: Option<Number>| match exact {
        Some(number) => Ok(Data::scalar(number.clone(), number.as_str())),
        None => Err(span.error("JSON has no such number").help("quote it")),
    };
    let data = match value.get_ref() {
        DeValue::String(text) => Data::Text(text.to_string()),
        DeValue::Datetime(time) => Data::Text(time.to_string()),
        DeValue::Boolean(flag) => Data::scalar(*flag, &flag.to_string()),
        DeValue::Integer(whole) if whole.radix() == 10 => number(number_in(whole.as_str()))?,
        DeValue::Integer(whole) => {
            number(i128::from_str_radix(whole.as_str(), whole.radix()).ok().and_then(Number::from_i128))?
        }
        DeValue::Float(float) => number(number_in(float.as_str()))?,
        DeValue::Array(items) => {
            Data::List(items.iter().map(|item| node(item, source, depth + 1)).collect::<Result<_, _>>()?)
        }
        DeValue::Table(table) => map(table, source, depth)?,
    };
    Ok(Node { span, data })
}
