//! Two texts side by side, with a mark where they differ.

use itertools::Itertools;
use maud::{Markup, html};

use crate::report::contrast::{MarkedText, marked};
use crate::report::style::{clipped, inert};
use crate::value::Value;

const MOST_MARKED_CHARS: usize = 4000;

pub fn contrasted(texts: [&str; 2]) -> [Markup; 2] {
    let Some(both) = marked(texts[0], texts[1]) else {
        return texts.map(|text| html! { @if text.is_empty() { i { "nothing" } } @else { (lines(&indented(text))) } });
    };
    both.map(|text| {
        let MarkedText { before, after, .. } = &text;
        html! { (lines(before)) mark { (clipped(&text.visible_difference(), MOST_MARKED_CHARS)) } (lines(after)) }
    })
}

/// Only compact JSON is laid out, which is how a value is recorded. Any other text has its own spacing.
pub fn indented(text: &str) -> String {
    let json = serde_json::from_str::<Value>(text).ok().filter(|json| json.to_string().len() == text.len());
    json.map_or_else(|| text.to_owned(), |json| format!("{json:#}"))
}

/// Escapes control characters, but keeps the line breaks and the tabs.
pub fn lines(text: &str) -> String {
    text.replace("\r\n", "\n").split('\n').map(|line| line.split('\t').map(inert).join("\t")).join("\n")
}
