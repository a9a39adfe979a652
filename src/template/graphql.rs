use super::{Template, Variables};
use crate::source::Diagnostic;
use crate::value::Value;

/// A string between these has no escapes.
const BLOCK_QUOTES: &str = r#"""""#;

impl Template {
    /// A GraphQL document. Unless it comes first or is `raw`, a value stays inside its string, or is one word.
    pub fn graphql(&self, variables: &dyn Variables) -> Result<String, Diagnostic> {
        let mut is_sound = true;
        let document = self.fill(variables, |filled, text| {
            let is_word = || text.chars().all(|letter| letter.is_alphanumeric() || "_.+-".contains(letter));
            match open_quotes(filled) {
                Some(BLOCK_QUOTES) => {
                    is_sound &= !text.contains(BLOCK_QUOTES) && !text.starts_with('"') && !text.ends_with(['"', '\\']);
                    filled.push_str(text);
                }
                Some(_) => {
                    let quoted = Value::from(text).to_string();
                    filled.push_str(&quoted[1..quoted.len() - 1]);
                }
                None => {
                    is_sound &= filled.is_empty() || is_word();
                    filled.push_str(text);
                }
            }
        })?;
        let problem = || self.span.error("a value here would change the query, and not only fill its place");
        is_sound.then_some(document).ok_or_else(|| problem().help("pass it under `variables`, or add `| raw`"))
    }
}

/// Those of the string that `document` ends in.
fn open_quotes(document: &str) -> Option<&'static str> {
    let mut open = None;
    let mut rest = document.as_bytes();
    loop {
        (open, rest) = match (open, rest) {
            (_, []) => return open,
            (None, [b'"', b'"', b'"', rest @ ..]) => (Some(BLOCK_QUOTES), rest),
            (None, [b'"', rest @ ..]) => (Some("\""), rest),
            (None, [b'#', rest @ ..]) => (None, &rest[memchr::memchr(b'\n', rest).unwrap_or(rest.len())..]),
            (Some(BLOCK_QUOTES), [b'\\', b'"', b'"', b'"', rest @ ..]) | (Some("\""), [b'\\', _, rest @ ..]) => {
                (open, rest)
            }
            (Some(BLOCK_QUOTES), [b'"', b'"', b'"', rest @ ..]) | (Some("\""), [b'"', rest @ ..]) => (None, rest),
            (_, [_, rest @ ..]) => (open, rest),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::{BLOCK_QUOTES, open_quotes};

    #[test]
    fn a_document_ends_in_a_string_a_block_or_neither() {
        for (document, quotes) in [
            (r#"{ a(b: "x\" "#, Some("\"")),
            (r#"{ a(b: "", c: "#, None),
            (r#"{ a(b: """x " \""" "#, Some(BLOCK_QUOTES)),
            (r#"{ a(b: """x\n""") "#, None),
            ("# \"\n{ a(b: ", None),
        ] {
            assert_eq!(open_quotes(document), quotes, "{document}");
        }
    }
}
