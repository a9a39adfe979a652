//! The text of a statement, as patterns see it.

use std::ops::Range;
use std::sync::OnceLock;

use itertools::Itertools;

use super::purpose::Purpose;
use super::tokens::{SqlToken, TokenKind, tokens};
use crate::value::Value;

const KEYWORDS: &str = "ALTER AND AS BY CALL CONFLICT COPY CREATE DELETE DISTINCT DO DROP FOR FROM GROUP IN INSERT INTO IS JOIN \
    LEFT LIMIT MERGE NOT NOTIFY NULL ON OR ORDER RETURNING SELECT SET TABLE TRUNCATE UPDATE VALUES WHERE WITH";

#[derive(Debug)]
pub struct Sql {
    /// Without comments, and with one space for any white space.
    pub text: String,
    pub purpose: Purpose,
    /// From a comment, as sqlcommenter writes it.
    pub traceparent: Option<String>,
    respellings: OnceLock<[Value; 2]>,
}

impl Sql {
    /// For a text that may hold only one.
    pub fn of(text: &str) -> Self {
        Self::split(text).into_iter().next().map_or_else(|| Self::new(String::new(), None), |(_, sql)| sql)
    }

    /// Each with its place in `text`. Empty ones are left out, and one without a tag gets the last of the others.
    pub fn split(text: &str) -> Vec<(Range<usize>, Self)> {
        let mut statements = Vec::with_capacity(1);
        let mut last_tag = None;
        let mut rest = tokens(text).peekable();
        let mut start = 0;
        while rest.peek().is_some() {
            let (length, plain, tag) = take_statement(&mut rest, text.len() - start);
            last_tag = tag.or(last_tag);
            if !plain.is_empty() {
                statements.push((start..start + length, Self::new(plain, tag)));
            }
            start += length;
        }
        for (_, sql) in statements.iter_mut().filter(|(_, sql)| sql.traceparent.is_none()) {
            sql.traceparent = last_tag.map(str::to_owned);
        }
        statements
    }

    /// A pattern's text, written as those of statements are.
    pub fn normalised(text: &str) -> String {
        Self::split(text).iter().map(|(_, sql)| &sql.text).join("; ")
    }

    /// With its keywords in upper and in lower case, and without quotes and the schema `public`.
    pub fn respellings(&self) -> &[Value] {
        self.respellings.get_or_init(|| {
            [str::to_ascii_uppercase, str::to_ascii_lowercase].map(|cased| {
                let respelt = tokens(&self.text).map(|token| match token.kind {
                    TokenKind::QuotedName => token.name(),
                    TokenKind::Word if KEYWORDS.split(' ').any(|keyword| token.is(keyword)) => cased(token.text),
                    _ => token.text.to_owned(),
                });
                respelt.collect::<String>().replace(" public.", " ").into()
            })
        })
    }

    fn new(text: String, traceparent: Option<&str>) -> Self {
        Self {
            purpose: Purpose::of(&text),
            text,
            traceparent: traceparent.map(str::to_owned),
            respellings: OnceLock::new(),
        }
    }
}

/// Gives how many bytes it took, its plain text, and its tag.
fn take_statement<'a>(
    tokens: &mut impl Iterator<Item = SqlToken<'a>>,
    most: usize,
) -> (usize, String, Option<&'a str>) {
    let mut plain = String::with_capacity(most.min(256));
    let mut tag = None;
    let mut length = 0;
    // A semicolon inside brackets, or in the `BEGIN ATOMIC` body of a function, ends nothing.
    let mut brackets = 0_usize;
    let mut blocks = 0_usize;
    let mut follows_begin = false;
    for token in tokens {
        length += token.text.len();
        match token.kind {
            TokenKind::Space | TokenKind::Comment => {
                if token.kind == TokenKind::Comment {
                    tag = tag.or_else(|| traceparent_in(token.text));
                }
                if !plain.is_empty() && !plain.ends_with(' ') {
                    plain.push(' ');
                }
                continue;
            }
            TokenKind::Sign if token.is(";") && brackets + blocks == 0 => break,
            TokenKind::Sign if token.is("(") => brackets += 1,
            TokenKind::Sign if token.is(")") => brackets = brackets.saturating_sub(1),
            TokenKind::Word if follows_begin && token.is("ATOMIC") => blocks += 1,
            TokenKind::Word if blocks > 0 && token.is("CASE") => blocks += 1,
            TokenKind::Word if blocks > 0 && token.is("END") => blocks -= 1,
            _ => {}
        }
        follows_begin = token.is("BEGIN");
        plain.push_str(token.text);
    }
    plain.truncate(plain.trim_end().len());
    (length, plain, tag)
}

fn traceparent_in(comment: &str) -> Option<&str> {
    let (_, after_key) = comment.split_once("traceparent")?;
    let value = after_key.trim_start_matches(['=', ':', '\'', '"', ' ']);
    value.split(|letter: char| !letter.is_ascii_hexdigit() && letter != '-').next()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(text: &str) -> Vec<String> {
        Sql::split(text).into_iter().map(|(_, sql)| sql.text).collect()
    }

    #[test]
    fn a_semicolon_ends_a_statement_only_outside_quotes_and_comments() {
        let text = "a  ';  ''' /* ; /* ; */ ; */ \"x;\" -- ;\n E'\\';' $f$ ; $$ ; $f$;; b$c$ ;\n d (e; f)";
        assert_eq!(texts(text), ["a ';  ''' \"x;\" E'\\';' $f$ ; $$ ; $f$", "b$c$", "d (e; f)"]);
    }

    #[test]
    fn the_body_of_a_function_stays_whole() {
        let function = "CREATE FUNCTION f() BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT 2; END";
        assert_eq!(texts(&format!("{function}; BEGIN; END")), [function, "BEGIN", "END"]);
    }

    #[test]
    fn a_tag_after_the_last_statement_is_that_of_each() {
        let statements = Sql::split("a; b; /*db_driver='x',traceparent='00-ab-cd-01'*/");
        assert!(statements.iter().all(|(_, sql)| sql.traceparent.as_deref() == Some("00-ab-cd-01")));
        assert_eq!(Sql::of("SELECT 'traceparent=00-ab-cd-01'").traceparent, None);
    }
}
