//! Cuts SQL into tokens as PostgreSQL does. It takes any text, since only the server says what is valid.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TokenKind {
    Space,
    Comment,
    Word,
    QuotedName,
    /// A number, a text in any kind of quotes, or a parameter.
    Literal,
    Sign,
}

#[derive(Clone, Copy, Debug)]
pub struct SqlToken<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
}

impl SqlToken<'_> {
    /// For a keyword or a sign.
    pub fn is(self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }

    pub fn is_among(self, words: &[&str]) -> bool {
        words.iter().any(|word| self.is(word))
    }

    /// As the server takes it.
    pub fn name(self) -> String {
        match self.kind {
            TokenKind::QuotedName => self.text.trim_matches('"').to_owned(),
            _ => self.text.to_ascii_lowercase(),
        }
    }
}

pub fn tokens(mut sql: &str) -> impl Iterator<Item = SqlToken<'_>> + Clone {
    std::iter::from_fn(move || {
        let (kind, length) = first_token(sql.as_bytes())?;
        let (text, rest) = sql.split_at_checked(length)?;
        sql = rest;
        Some(SqlToken { kind, text })
    })
}

/// Without white space and comments.
pub fn solid_tokens(sql: &str) -> impl Iterator<Item = SqlToken<'_>> + Clone {
    tokens(sql).filter(|token| !matches!(token.kind, TokenKind::Space | TokenKind::Comment))
}

fn first_token(bytes: &[u8]) -> Option<(TokenKind, usize)> {
    let run = |fits: fn(u8) -> bool| 1 + bytes[1..].iter().take_while(|byte| fits(**byte)).count();
    Some(match bytes {
        [] => return None,
        [first, ..] if first.is_ascii_whitespace() => (TokenKind::Space, run(|byte| byte.is_ascii_whitespace())),
        [b'-', b'-', ..] => (TokenKind::Comment, run(|byte| !matches!(byte, b'\n' | b'\r'))),
        [b'/', b'*', ..] => (TokenKind::Comment, block_comment(bytes)),
        [b'\'', ..] => (TokenKind::Literal, quoted(bytes, false)),
        [b'e' | b'E', b'\'', ..] => (TokenKind::Literal, 1 + quoted(&bytes[1..], true)),
        [b'"', ..] => (TokenKind::QuotedName, quoted(bytes, false)),
        [b'$', b'0'..=b'9', ..] => (TokenKind::Literal, run(|byte| byte.is_ascii_digit())),
        [b'$', ..] if let Some(length) = dollar_quoted(bytes) => (TokenKind::Literal, length),
        [b'0'..=b'9', ..] => {
            (TokenKind::Literal, run(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_')))
        }
        [first, ..] if is_in_name(*first) => (TokenKind::Word, run(|byte| is_in_name(byte) || byte == b'$')),
        _ => (TokenKind::Sign, 1),
    })
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// They nest.
fn block_comment(bytes: &[u8]) -> usize {
    let mut depth = 0;
    let mut length = 0;
    while let Some(pair) = bytes.get(length..length + 2) {
        match pair {
            b"/*" => depth += 1,
            b"*/" if depth == 1 => return length + 2,
            b"*/" => depth -= 1,
            _ => {
                length += 1;
                continue;
            }
        }
        length += 2;
    }
    bytes.len()
}

/// Its first byte is the quote, which stands for itself where it is doubled.
fn quoted(bytes: &[u8], has_escapes: bool) -> usize {
    let quote = bytes[0];
    let mut length = 1;
    while let Some(&byte) = bytes.get(length) {
        let is_pair = byte == b'\\' && has_escapes || byte == quote && bytes.get(length + 1) == Some(&quote);
        length += 1 + usize::from(is_pair);
        if byte == quote && !is_pair {
            return length;
        }
    }
    bytes.len()
}

fn dollar_quoted(bytes: &[u8]) -> Option<usize> {
    let name_length = bytes[1..].iter().take_while(|byte| is_in_name(**byte)).count();
    let mark = bytes.get(..name_length + 2).filter(|mark| mark.ends_with(b"$"))?;
    Some(memchr::memmem::find(&bytes[mark.len()..], mark).map_or(bytes.len(), |inner| inner + 2 * mark.len()))
}
