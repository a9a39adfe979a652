use super::{Template, Variables};
use crate::source::Diagnostic;

impl Template {
    /// A script for `sh -c`, and the environment variables that it needs.
    ///
    /// Values travel beside the script and never in it, so that the shell cannot read one as code.
    pub fn shell(&self, variables: &dyn Variables) -> Result<(String, Vec<(String, String)>), Diagnostic> {
        let mut words = Vec::new();
        let script = self.fill(variables, |script, text| {
            let name = format!("SEAMTEST_WORD_{}", words.len() + 1);
            script.push_str(&match open_quote(script) {
                Some('"') => format!("${{{name}}}"),
                Some('\'') => format!("'\"${{{name}}}\"'"),
                _ => format!("\"${{{name}}}\""),
            });
            words.push((name, text.to_owned()));
        })?;
        Ok((script, words))
    }
}

/// The innermost quote or parenthesis that is open at the end of `script`.
pub fn open_quote(script: &str) -> Option<char> {
    let mut open = Vec::new();
    let mut chars = script.chars().peekable();
    while let Some(c) = chars.next() {
        match (open.last(), c) {
            (Some('\''), '\'') | (Some('"'), '"') | (Some('('), ')') => drop(open.pop()),
            (Some('\''), _) => {}
            (_, '\\') => drop(chars.next()),
            (_, '$') => open.extend(chars.next_if_eq(&'(')),
            (Some('"'), _) => {}
            (_, '"' | '\'' | '(') => open.push(c),
            _ => {}
        }
    }
    open.pop()
}
