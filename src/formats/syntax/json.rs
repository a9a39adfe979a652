use std::sync::Arc;

use jsonc_parser::ast::Value as Ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, Scanner, ScannerOptions};

use super::{Data, Entry, Node, too_deep, within_depth};
use crate::source::{Diagnostic, Source, Span};

/// JSON, with the comments and trailing commas that editors allow in it.
const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub fn parse(source: &Arc<Source>) -> Result<Option<Node>, Diagnostic> {
    let parsed = jsonc_parser::parse_to_ast(&source.text, &CollectOptions::default(), &DIALECT).map_err(|cause| {
        let place = source.span(cause.range().start..cause.range().end);
        // The parser has a limit of its own, above ours.
        if matches!(cause.kind(), ParseErrorKind::NestingDepthExceeded) {
            return too_deep(&place);
        }
        place.error(format!("this is not valid JSON: {}", cause.kind().to_string().to_lowercase()))
    })?;
    parsed.value.map(|value| node(&value, source, 1)).transpose()
}

pub fn count_nodes(text: &str) -> usize {
    let mut scanner = Scanner::new(text, &ScannerOptions::default());
    let tokens = std::iter::from_fn(|| scanner.scan().ok().flatten());
    tokens.filter(|token| matches!(token, Token::Comma | Token::Colon | Token::OpenBrace | Token::OpenBracket)).count()
}

fn span(part: &impl Ranged, source: &Arc<Source>) -> Span {
    source.span(part.start()..part.end())
}

fn node(value: &Ast, source: &Arc<Source>, depth: usize) -> Result<Node, Diagnostic> {
    let place = span(value, source);
    within_depth(depth, &place)?;
    let data = match value {
        Ast::NullKeyword(_) => Data::Null,
        Ast::StringLit(text) => Data::Text(text.value.to_string()),
        Ast::BooleanLit(flag) => Data::scalar(flag.value, &flag.value.to_string()),
        Ast::NumberLit(number) => {
            let exact =
                number.value.parse::<serde_json::Number>().map_err(|_| place.error("this is not a JSON number"))?;
            Data::scalar(exact, number.value)
        }
        Ast::Array(array) => {
            Data::List(array.elements.iter().map(|item| node(item, source, depth + 1)).collect::<Result<_, _>>()?)
        }
        Ast::Object(object) => {
            let entries = object.properties.iter().map(|property| {
                let key = property.name.as_str().to_owned();
                let key_span = span(&property.name, source);
                Ok(Entry { key, key_span, value: node(&property.value, source, depth + 1)? })
            });
            Data::map(entries.collect::<Result<_, Diagnostic>>()?)?
        }
    };
    Ok(Node { span: place, data })
}
