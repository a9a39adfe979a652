//! Numbers and flags, which WireMock also takes in quotes.

use crate::source::Diagnostic;
use crate::value::{self, Value};

/// `None` for one that is not there.
pub fn whole_number(written: &Value) -> Result<Option<i64>, Diagnostic> {
    let text = value::text(written);
    let read = || {
        text.trim()
            .trim_end_matches(".0")
            .parse()
            .map_err(|_| Diagnostic::error(format!("`{text}` is not a whole number")))
    };
    (!written.is_null()).then(read).transpose()
}

pub fn is_set(flag: &Value) -> bool {
    value::text(flag).eq_ignore_ascii_case("true")
}
