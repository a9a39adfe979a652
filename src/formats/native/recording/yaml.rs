//! Writes YAML in which a number keeps its digits, which serde's writers round.

use std::fmt::Write;

use crate::value::Value;

/// A map or list that is shorter than this stays on one line.
const SHORT: usize = 80;

/// As an item of a list at the left margin.
pub fn item(value: &Value) -> String {
    let mut text = String::new();
    block(&Value::Array(vec![value.clone()]), 0, &mut text);
    text
}

fn block(value: &Value, depth: usize, text: &mut String) {
    let parts: Vec<_> = match value {
        Value::Array(items) => items.iter().map(|item| ("-".to_owned(), item)).collect(),
        Value::Object(members) => members.iter().map(|(key, member)| (format!("{}:", string(key)), member)).collect(),
        _ => Vec::new(),
    };
    for (lead, part) in parts {
        if !text.ends_with("- ") {
            *text += &"  ".repeat(depth);
        }
        let line = flow(part);
        let is_item = lead == "-";
        *text += &lead;
        if !line.starts_with(['{', '[']) || line.len() <= SHORT && depth > 0 {
            let _ = writeln!(text, " {line}");
        } else {
            text.push(if is_item { ' ' } else { '\n' });
            block(part, depth + 1, text);
        }
    }
}

fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => string(text),
        Value::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::Object(members) => {
            let members = members.iter().map(|(key, member)| format!("{}: {}", string(key), flow(member)));
            format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

fn string(text: &str) -> String {
    const NOT_TEXT: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let is_plain = text.starts_with(|letter: char| letter.is_ascii_alphabetic() || matches!(letter, '/' | '$' | '_'))
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || "/$_-.+= ".contains(letter))
        && !text.ends_with(' ')
        && !NOT_TEXT.contains(&&*text.to_lowercase());
    if is_plain {
        return text.to_owned();
    }
    // JSON's quoting is YAML's too, but for the characters that YAML takes for line breaks or forbids.
    let is_awkward = |letter: char| {
        letter.is_control() || matches!(letter, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
    };
    let escaped =
        |letter: char| if is_awkward(letter) { format!("\\u{:04x}", u32::from(letter)) } else { letter.to_string() };
    Value::from(text).to_string().chars().map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::formats::syntax::Syntax;
    use crate::source::Source;
    use crate::value::Value;

    fn any_json() -> impl Strategy<Value = Value> {
        let text = || prop_oneof![any::<String>(), "[a-z:#, \\-\u{85}\u{2028}]{0,40}", "no|null|007|1e3|~"];
        let number = "-?[1-9][0-9]{0,30}(\\.[0-9]{1,30})?".prop_map(|digits| Value::Number(digits.parse().unwrap()));
        prop_oneof![Just(Value::Null), number, text().prop_map(Value::from)].prop_recursive(4, 30, 4, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn what_is_written_reads_back_digit_for_digit(json in any_json()) {
            let fixture = Value::from_iter([("json", json)]);
            let documents = Syntax::Yaml.parse(&Source::new("a.yaml", super::item(&fixture))).unwrap();
            prop_assert_eq!(documents[0].items()[0].to_value(), fixture);
        }
    }
}
