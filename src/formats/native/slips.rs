//! Finds checks that a slip in YAML has moved or emptied. What is left is valid, so these are warnings.

use crate::formats::reader::Field;
use crate::formats::syntax::{Data, Entry};
use crate::value;

/// In a pattern: a value that was left out, or a key of the enclosing entry that was indented too far.
pub fn in_pattern(map: Field) {
    for entry in map.node.entries() {
        let is_duration = || entry.value.as_text().is_some_and(|text| value::duration_in(text).is_ok());
        if is_left_empty(entry) && entry.key != "$not" {
            let help =
                "write `null` if that is meant; else check the indentation, the commas, and any `#` without quotes";
            warn(map, entry, "has no value, so it stands for null", help);
        } else if follows_a_tag(entry) {
            warn(map, entry, "has a YAML tag, which has no meaning here", "write `$not`, or put the value in quotes");
        } else if entry.key == "$regex"
            && entry.value.as_text().is_some_and(|text| text.starts_with('/') && text.ends_with("/i"))
        {
            warn(map, entry, "takes the slashes and the `i` as text", "write `(?i)` at the start to ignore case");
        } else if entry.key == "within" && is_duration() {
            warn(map, entry, "is taken for a member of the body", "indent it less to make it the entry's");
        }
    }
}

/// In a map of the user's own names, such as a request's body or `variables`.
pub fn in_data(map: Field) {
    for entry in map.node.entries() {
        let is_expect = entry.key == "expect"
            && ["status", "json", "calls", "text"].iter().any(|key| entry.value.get(key).is_some());
        let is_calls = entry.key == "calls" && entry.value.items().iter().any(|call| call.get("service").is_some());
        if is_expect || is_calls {
            warn(map, entry, "is taken for data here, and checks nothing", "indent it less");
        }
    }
}

/// Under `headers` in a pattern.
pub fn in_headers(map: Field, methods: &[&str]) {
    for entry in map.node.entries().iter().filter(|entry| methods.contains(&&*entry.key)) {
        warn(map, entry, "is taken for a header here", "indent it less");
    }
}

pub fn is_left_empty(entry: &Entry) -> bool {
    let written = entry.value.span.source.text.get(entry.value.span.range()).unwrap_or_default();
    matches!(entry.value.data, Data::Null) && !written.eq_ignore_ascii_case("null") && written != "~"
}

fn follows_a_tag(entry: &Entry) -> bool {
    let between = entry.key_span.source.text.get(entry.key_span.range().end..entry.value.span.range().start);
    let first_word = between.unwrap_or_default().trim_start_matches([':', ' ']);
    first_word.starts_with('!') && !first_word.starts_with("!!")
}

fn warn(map: Field, entry: &Entry, what: &str, help: &str) {
    map.reader.report(entry.key_span.error(format!("`{}` {what}", entry.key)).help(help).into_warning());
}
