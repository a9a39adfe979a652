//! The words and colours that the terminal's parts share.

use std::borrow::Cow;
use std::fmt::Display;
use std::time::Duration;

use anstyle::{AnsiColor, Style};

use crate::model::Verdict;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const WARY: Style = AnsiColor::Yellow.on_default();

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub fn badge(status: Verdict, is_flaky: bool) -> String {
    let (style, word) = match status {
        Verdict::Passed if is_flaky => (WARY, "FLAKY"),
        Verdict::Passed => (GOOD, "PASS"),
        Verdict::Failed => (BAD, "FAIL"),
        Verdict::Error => (AnsiColor::Magenta.on_default(), "ERROR"),
        Verdict::Skipped => (WARY, "SKIP"),
        Verdict::Scheduled | Verdict::Running => (DIM, "OPEN"),
    };
    paint(style.bold(), format_args!("{word:<5}"))
}

/// Users' text with every character that could control a terminal, or break a line, escaped.
pub fn inert(text: &str) -> Cow<'_, str> {
    let needs_escape = |character: char| {
        character.is_control()
            || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(needs_escape) {
        return text.into();
    }
    text.chars()
        .map(
            |character| {
                if needs_escape(character) { character.escape_default().to_string() } else { character.to_string() }
            },
        )
        .collect()
}

/// Escaped like [`inert`], and with at most `limit` characters of the original.
pub fn clipped(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}… ({} bytes)", inert(&text[..end]), text.len()),
        None => inert(text).into_owned(),
    }
}

pub fn time(duration: Duration) -> String {
    match duration.as_millis() {
        0 => format!("{:.1} ms", duration.as_secs_f64() * 1000.0),
        millis @ 1..1000 => format!("{millis} ms"),
        1000..60_000 => format!("{:.2} s", duration.as_secs_f64()),
        _ => format!("{} min {} s", duration.as_secs() / 60, duration.as_secs() % 60),
    }
}

/// With three digits, for latencies.
pub fn precise_time(micros: u64) -> String {
    let (value, unit) = match micros {
        0..1000 => return format!("{micros} µs"),
        1000..999_500 => (micros as f64 / 1e3, "ms"),
        _ => (micros as f64 / 1e6, "s"),
    };
    let decimals = if value < 10.0 { 2 } else { usize::from(value < 100.0) };
    format!("{value:.decimals$} {unit}")
}

pub fn short_id(id: &str) -> String {
    id.chars().take(12).collect()
}

pub fn counted(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
