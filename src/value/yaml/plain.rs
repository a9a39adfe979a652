//! Which texts every YAML reader, of version 1.1 too, takes as they are without quotes.

use std::sync::LazyLock;

use regex::Regex;

const WORDS: [&str; 17] =
    ["", "~", "<<", "=", "-", "?", "null", "true", "false", "yes", "no", "on", "off", "y", "n", "nan", "inf"];

#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    let radix = "0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+";
    let decimal = r"([0-9]+|[0-9]*\.[0-9.]*)([eE][+-]?[0-9]+)?";
    Regex::new(&format!("^([+-]?({radix}|{decimal})|0o[+-][0-7]+|0b[+-][01]+)$")).unwrap()
});

#[expect(clippy::unwrap_used, reason = "the expression is a constant")]
static OTHER_SCALAR: LazyLock<Regex> = LazyLock::new(|| {
    let special = r"(?i-u:[+-]?\.(inf|nan)|[+-]inf)|[+-]?0[xXoObB]_+";
    let base_60 = r"[+-]?([1-9][0-9_]*(:[0-5]?[0-9])+|[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*)";
    let time = r"([Tt]| +)[0-9]{1,2}(:[0-9]{1,2}){2}([.,][0-9]*)? *(Z|[+-][0-9]{1,2}(:[0-9]{2})?)?";
    Regex::new(&format!("^({special}|{base_60}|[0-9]{{4}}(-[0-9]{{1,2}}){{2}}({time})?)$")).unwrap()
});

pub fn needs_escape(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

pub fn is_plain(text: &str) -> bool {
    let first_word = text.split(' ').next().unwrap_or_default();
    let starts_comment = |(at, _)| text[..at].ends_with(char::is_whitespace);
    !(reads_as_other_type(text)
        || matches!(first_word, "" | "-" | "?" | "---" | "...")
        || text.starts_with(|letter| ",:[]{}#&*!|>'\"%@`".contains(letter))
        || text.ends_with(' ')
        || text.trim_end().ends_with(':')
        || text.contains(": ")
        || text.contains(needs_escape)
        || text.match_indices('#').any(starts_comment))
}

fn reads_as_other_type(text: &str) -> bool {
    let may_be_number = text.starts_with(|letter: char| letter.is_ascii_digit() || "+-._".contains(letter));
    WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
        || may_be_number && (NUMBER.is_match(&text.replace('_', "")) || OTHER_SCALAR.is_match(text))
}
