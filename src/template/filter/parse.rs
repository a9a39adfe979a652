use super::{Argument, ByteEncoding, Filter, FilterKind, arithmetic};
use crate::source::Diagnostic;
use crate::value::{self, Value};

/// Each with an example of its argument, if it takes one.
const FILTERS: [(&str, FilterKind, Option<&str>); 22] = [
    ("int", FilterKind::Int, None),
    ("number", FilterKind::Number, None),
    ("bool", FilterKind::Bool, None),
    ("base64", FilterKind::Encode(ByteEncoding::Base64), None),
    ("base64url", FilterKind::Encode(ByteEncoding::Base64Url), None),
    ("raw", FilterKind::Raw, None),
    ("default", FilterKind::Default, Some(r#"`default: 5` or `default: "text"`"#)),
    ("json", FilterKind::Json, None),
    ("from_json", FilterKind::FromJson, None),
    ("text", FilterKind::Text, None),
    ("regex", FilterKind::Regex, Some("`regex: 'id=([0-9]+)'`")),
    ("pick", FilterKind::Pick, Some(r#"`pick: 100` or `pick: ["a", "b"]`"#)),
    ("lower", FilterKind::Lower, None),
    ("upper", FilterKind::Upper, None),
    ("len", FilterKind::Len, None),
    ("sha256", FilterKind::Sha256(ByteEncoding::Hex), None),
    (
        "hmac_sha256",
        FilterKind::HmacSha256(ByteEncoding::Hex),
        Some("`hmac_sha256: key`, with a variable or a quoted text"),
    ),
    ("jwt", FilterKind::Jwt, Some("`jwt: key`, with a variable or a quoted text")),
    ("jwt_claims", FilterKind::JwtClaims, None),
    ("plus", FilterKind::Plus, Some("`plus: 1` or `plus: 90m`")),
    ("minus", FilterKind::Minus, Some("`minus: 1` or `minus: 2d`")),
    ("format", FilterKind::Format, Some("`format: '%Y-%m-%d'`")),
];

impl Filter {
    /// From the pieces between the bars.
    pub fn parse_all(pieces: &[&str]) -> Result<Vec<Self>, Diagnostic> {
        let mut filters: Vec<Self> = Vec::new();
        for piece in pieces {
            let filter = Self::parse(piece)?;
            // After a digest, an encoding is for its bytes and not for its hex digits.
            match (filters.last_mut().map(|last| &mut last.kind), filter.kind) {
                (
                    Some(FilterKind::Sha256(own @ ByteEncoding::Hex) | FilterKind::HmacSha256(own @ ByteEncoding::Hex)),
                    FilterKind::Encode(encoding),
                ) => *own = encoding,
                _ => filters.push(filter),
            }
        }
        Ok(filters)
    }

    /// With the bar before it.
    pub fn source(&self, rename: &dyn Fn(&str) -> String) -> String {
        let (own, encoding) = match self.kind {
            FilterKind::Sha256(encoding) => (FilterKind::Sha256(ByteEncoding::Hex), Some(FilterKind::Encode(encoding))),
            FilterKind::HmacSha256(encoding) => {
                (FilterKind::HmacSha256(ByteEncoding::Hex), Some(FilterKind::Encode(encoding)))
            }
            other => (other, None),
        };
        let named = |kind| {
            FILTERS
                .into_iter()
                .find(|(_, known, _)| Some(*known) == kind)
                .map(|(name, ..)| format!(" | {name}"))
                .unwrap_or_default()
        };
        let argument = match &self.argument {
            Some(Argument::Literal(literal)) => format!(": {literal}"),
            Some(Argument::Variable(name)) => format!(": {}", rename(name)),
            None => String::new(),
        };
        named(Some(own)) + &argument + &named(encoding)
    }

    fn parse(text: &str) -> Result<Self, Diagnostic> {
        let (name, rest) = text.split_at(text.find([' ', ':', '(']).unwrap_or(text.len()));
        let unknown =
            || Diagnostic::error(format!("`{name}` is not a filter")).suggest(name, FILTERS.map(|(known, ..)| known));
        let (_, kind, example) = FILTERS.into_iter().find(|(known, ..)| *known == name).ok_or_else(unknown)?;
        let Some(example) = example else {
            let filter = rest.is_empty().then_some(Self { kind, argument: None });
            return filter.ok_or_else(|| Diagnostic::error(format!("the filter `{name}` takes no value")));
        };
        let refusal = |message: String| Diagnostic::error(message).help(format!("write {example}"));
        let written = unwrapped(rest).ok_or_else(|| refusal(format!("`{name}` needs a value")))?;
        let argument = argument_of(kind, written).filter(|argument| argument.suits(kind));
        let argument = argument.ok_or_else(|| refusal(format!("`{name}` cannot take `{written}`")))?;
        Ok(Self { kind, argument: Some(argument) })
    }
}

impl Argument {
    /// A variable's value is known only when the filter is applied.
    fn suits(&self, kind: FilterKind) -> bool {
        let Self::Literal(literal) = self else { return true };
        match kind {
            FilterKind::Plus | FilterKind::Minus => arithmetic::Amount::of(literal).is_some(),
            FilterKind::Regex => regex::Regex::new(&value::text(literal)).is_ok(),
            FilterKind::Pick => super::pick("", literal).is_some(),
            FilterKind::Format => {
                let format = value::text(literal);
                format.contains('%') && arithmetic::format_time(&0.into(), &format).is_ok()
            }
            _ => true,
        }
    }
}

/// What stands in `: 5`, ` "text"` or `('text')`.
fn unwrapped(rest: &str) -> Option<&str> {
    let rest = rest.trim();
    let bare = between(rest, '(', ')').or(rest.strip_prefix(':')).unwrap_or(rest);
    Some(bare.trim()).filter(|text| !text.is_empty())
}

fn argument_of(kind: FilterKind, written: &str) -> Option<Argument> {
    let is_name = written.starts_with(|letter: char| letter.is_alphabetic() || letter == '_')
        && !written.contains(char::is_whitespace);
    if is_name && kind != FilterKind::Default {
        return Some(Argument::Variable(written.to_owned()));
    }
    let takes_bare_text = matches!(kind, FilterKind::Default | FilterKind::Plus | FilterKind::Minus);
    let text = between(written, '\'', '\'').or(takes_bare_text.then_some(written));
    let literal = serde_json::from_str(written).ok().or(text.map(Value::from))?;
    Some(Argument::Literal(Box::new(literal)))
}

fn between(text: &str, open: char, close: char) -> Option<&str> {
    text.strip_prefix(open)?.strip_suffix(close)
}
