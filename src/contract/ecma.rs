//! Respells an ECMA-262 pattern for the validator, which knows only the strict syntax.
//!
//! Documents use the web's looser one (Annex B), where what is no operator stands for itself.

use std::fmt::Write;

const ANYTHING: &str = r"\u{0}-\u{10FFFF}";
/// Escapes that the validator reads as they are. `\A` and `\z` are not ECMA's, but they never mean a letter.
const KNOWN_ESCAPES: &str = "dDsSwWbBfnrtvAz0123456789^$\\.*+?()[]{}|/";

pub fn strict(pattern: &str) -> String {
    let mut spelt = String::new();
    let mut rest = pattern;
    while let Some(character) = take(&mut rest) {
        match character {
            '\\' => spelt.push_str(&escape(&mut rest)),
            '[' => spelt.push_str(&class(&mut rest)),
            '{' if let Some((counts, after)) = rest.split_once('}').filter(|(counts, _)| is_quantifier(counts)) => {
                let _ = write!(spelt, "{{{counts}}}");
                rest = after;
            }
            '{' | '}' | ']' => spelt.extend(['\\', character]),
            _ => spelt.push(character),
        }
    }
    spelt
}

fn take(rest: &mut &str) -> Option<char> {
    let character = rest.chars().next()?;
    *rest = &rest[character.len_utf8()..];
    Some(character)
}

fn is_quantifier(counts: &str) -> bool {
    let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
    !least.is_empty() && least.bytes().chain(most.bytes()).all(|byte| byte.is_ascii_digit())
}

/// `rest` starts after the `[`.
fn class(rest: &mut &str) -> String {
    for (empty, meaning) in [("]", "^"), ("^]", "")] {
        if let Some(after) = rest.strip_prefix(empty) {
            *rest = after;
            return format!("[{meaning}{ANYTHING}]");
        }
    }
    let is_set =
        |text: &str| matches!(text.as_bytes(), [b'\\', b'd' | b'D' | b's' | b'S' | b'w' | b'W' | b'p' | b'P', ..]);
    let mut spelt = "[".to_owned();
    let mut follows_set = false;
    while let Some(character) = take(rest) {
        let atom = match character {
            '\\' => escape(rest),
            '-' if follows_set || is_set(rest) => r"\x2D".to_owned(),
            _ => character.to_string(),
        };
        follows_set = is_set(&atom);
        spelt.push_str(&atom);
        if character == ']' {
            break;
        }
    }
    spelt
}

/// `rest` starts after the backslash.
fn escape(rest: &mut &str) -> String {
    let Some(letter) = take(rest) else { return "\\".to_owned() };
    match letter {
        'u' if let Some(unit) = hex(rest, 4) => code_point(unit, rest),
        'x' if let Some(byte) = hex(rest, 2) => format!("\\x{byte:02X}"),
        'p' | 'P' | 'u' | 'x'
            if rest.starts_with('{')
                && let Some((inside, after)) = rest.split_once('}') =>
        {
            *rest = after;
            format!("\\{letter}{inside}}}")
        }
        'k' if rest.starts_with('<') => r"\k".to_owned(),
        'c' | 'p' | 'P' if rest.starts_with(|next: char| next.is_ascii_alphabetic()) => format!("\\{letter}"),
        _ if KNOWN_ESCAPES.contains(letter) => format!("\\{letter}"),
        _ if letter.is_ascii() => format!("\\x{:02X}", u32::from(letter)),
        _ => letter.to_string(),
    }
}

fn hex(rest: &mut &str, length: usize) -> Option<u32> {
    let digits = rest.get(..length).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
    *rest = &rest[length..];
    u32::from_str_radix(digits, 16).ok()
}

/// A pair of surrogates is one character. A lone one is left as it is, and refused.
fn code_point(unit: u32, rest: &mut &str) -> String {
    if (0xD800..0xDC00).contains(&unit)
        && let Some(mut after) = rest.strip_prefix("\\u")
        && let Some(low @ 0xDC00..0xE000) = hex(&mut after, 4)
    {
        *rest = after;
        return format!("\\u{{{:X}}}", 0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00));
    }
    format!("\\u{unit:04X}")
}
