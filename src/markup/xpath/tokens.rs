use std::sync::LazyLock;

use regex::Regex;

/// Parsing and evaluating recurse once for each bracket or operator.
const MOST_TOKENS: usize = 400;

#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"[^\W\d][\w.-]*";
    let symbols = r"//|::|\.\.|!=|<=|>=|[/.@,()\[\]|+*=<>-]";
    Regex::new(&format!(r#"^\s*('[^']*'|"[^"]*"|[0-9]+\.?[0-9]*|\.[0-9]+|{name}(?::(?:{name}|\*))?|{symbols})"#))
        .unwrap()
});

#[derive(Debug, thiserror::Error)]
pub enum QueryError {
    #[error("`{0}` is not expected here")]
    Unexpected(String),
    #[error("it ends too early")]
    Unfinished,
    #[error("it has more than {MOST_TOKENS} parts")]
    TooLong,
    #[error("`{name}` is not {what} that seamtest knows")]
    Unknown { name: String, what: &'static str },
    #[error("`{0}` has the wrong number of arguments")]
    Arguments(&'static str),
    #[error("`{0}` needs nodes")]
    NeedsNodes(&'static str),
}

pub fn split(text: &str) -> Result<Vec<&str>, QueryError> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_end();
    while !rest.is_empty() {
        let unexpected = || QueryError::Unexpected(rest.trim_start().chars().take(20).collect());
        let (whole, [token]) = TOKEN.captures(rest).ok_or_else(unexpected)?.extract();
        tokens.push(token);
        rest = &rest[whole.len()..];
    }
    if tokens.len() > MOST_TOKENS { Err(QueryError::TooLong) } else { Ok(tokens) }
}

pub fn is_name(token: &str) -> bool {
    token.starts_with(|letter: char| letter.is_alphabetic() || letter == '_')
}

pub fn text_in(token: &str) -> Option<&str> {
    token.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])
}
