use std::sync::Arc;

use proptest::prelude::*;
use serde_json::json;

use super::*;

fn template(text: &str) -> Template {
    Template::parse(text, &Span::of_argument(text)).unwrap()
}

fn with(value: impl Into<Value>) -> Scope {
    Scope::new(vec![Arc::new([("x".to_owned(), Variable::constant(value))].into())], Layer::default())
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_text_makes_the_parser_panic(text in r#"[{}|"'\\ a:(é]{0,16}"#) {
        if let Ok(parsed) = Template::parse(&text, &Span::of_argument(&text)) {
            let all_defined = parsed.placeholders().all(Placeholder::has_default);
            prop_assert_eq!(parsed.text(&with(1)).is_ok(), all_defined);
        }
    }

    #[test]
    fn a_value_is_never_expanded_again(text in r#"[{}x"\\\n]{0,12}"#) {
        prop_assert_eq!(template("<{{x}}>").text(&with(text.clone())).unwrap(), format!("<{text}>"));
    }

    #[test]
    fn a_value_stays_one_component_of_a_url(text in any::<String>()) {
        let url = template("http://host/a/{{x}}").url(&with(text.clone())).unwrap();
        let component = url.strip_prefix("http://host/a/").unwrap();
        prop_assert!(!component.contains(['/', '?', '#', '&', '=', ' ']));
        prop_assert_eq!(percent_encoding::percent_decode_str(component).decode_utf8().unwrap(), text);
    }

    #[test]
    fn a_cast_keeps_every_digit(number in any::<i128>()) {
        let cast = template("{{x | int}}").value(&with(number.to_string())).unwrap();
        prop_assert_eq!(cast.to_string(), number.to_string());
    }
}

#[test]
fn a_value_stays_one_word_in_every_shell_context() {
    let awkward = r#"a  'b' "c" $HOME `id` * \"#;
    for context in ["{{x}}", r#""{{x}}""#, "'{{x}}'", r#""$(printf %s {{x}})""#] {
        let (script, words) = template(&format!("printf '[%s]' {context}")).shell(&with(awkward)).unwrap();
        let output = std::process::Command::new("sh").args(["-c", &script]).envs(words).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("[{awkward}]"), "{context}");
    }
}

#[test]
fn a_default_is_read_in_each_usual_spelling() {
    for (written, value) in [
        ("{{y | default: 5}}", json!(5)),
        ("{{y|default('a|b')}}", json!("a|b")),
        (r#"{{ y | default "}}" }}"#, json!("}}")),
        ("{{y | default: word | base64}}", json!("d29yZA==")),
        ("{{x | default: 5}}", json!(false)),
    ] {
        assert_eq!(template(written).value(&with(false)).unwrap(), value, "{written}");
    }
}

#[test]
fn filters_give_the_published_values() {
    let fox = json!("The quick brown fox jumps over the lazy dog");
    for (value, filters, expected) in [
        (json!("abc"), "sha256", json!("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")),
        (json!("abc"), "sha256 | base64", json!("ungWv48Bz+pBQUDeXa4iI7ADYaOWF3qctBD/YfIAFa0=")),
        (json!("abc"), "sha256 | base64url", json!("ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0")),
        (fox, "hmac_sha256: 'key'", json!("f7bc83f430538424b13298e6aa6fb143ef4d59a14946175997479dbc2d1a3cd8")),
        (json!({"a": [1, "é"]}), "json", json!(r#"{"a":[1,"é"]}"#)),
        (json!(5), "text", json!("5")),
        (json!("[5]"), "from_json", json!([5])),
        (json!("id=17;"), "regex: 'id=([0-9]+)'", json!("17")),
        // The digest of "abc" starts with 0xba7816bf8f01cfea.
        (json!("abc"), "pick: 16", json!(10)),
        (json!("abc"), r#"pick: ["a", "b", "c", "d"]"#, json!("c")),
        (json!("Zoë"), "upper", json!("ZOË")),
        (json!("Zoë"), "lower | len", json!(3)),
        (json!({"sub": "ann"}), "jwt: 'key' | jwt_claims", json!({"sub": "ann"})),
        (json!(0.1), "plus: 0.2", json!(0.3)),
        (json!("9007199254740993"), "minus: x | plus: -1", json!(-1)),
        (json!(1_700_000_000), "plus: 90m", json!(1_700_005_400)),
        (json!("2024-02-28"), "plus: 2d", json!("2024-03-01")),
        (json!("2024-02-28"), "minus: 1s", json!("2024-02-27T23:59:59Z")),
        (json!("2024-01-01T00:30:00+01:00"), "format: '%Y-%m-%d %H:%M'", json!("2023-12-31 23:30")),
        (json!(86_400), r#"format: "%F""#, json!("1970-01-02")),
    ] {
        assert_eq!(template(&format!("{{{{x | {filters}}}}}")).value(&with(value)).unwrap(), expected, "{filters}");
    }
}

#[test]
fn a_filter_says_what_it_cannot_take() {
    let huge: Value = serde_json::from_str("1e999999999").unwrap();
    for (value, filters, words) in [
        (json!(5), "len", "not a text, a list or an object"),
        (json!("{"), "from_json", "not JSON"),
        (json!("a"), "regex: 'b'", "not matched"),
        (json!("a"), "pick: 0", "cannot take"),
        (json!("soon"), "plus: 1h", "not a time"),
        (json!("2024-01-01"), "plus: 1", "needs a duration"),
        (json!(1), "plus: y", "the variable `y` is not defined"),
        (json!(1), "plus: 1 banana", "cannot take"),
        (json!(1), "format: %Y", "cannot take"),
        (json!(1), "format: '%!'", "cannot take"),
        (json!(250_000_000_000_i64), "plus: 9000y", "out of range"),
        (huge, "plus: 1", "at most 1,000 digits"),
        (json!("text"), "jwt: 'key'", "not an object of claims"),
        (json!({}), "jwt: '-----BEGIN PUBLIC KEY-----'", "no private key"),
        (json!("a.b"), "jwt_claims", "not a JWT"),
    ] {
        let text = format!("{{{{x | {filters}}}}}");
        let filled = Template::parse(&text, &Span::of_argument(&text)).and_then(|parsed| parsed.value(&with(value)));
        let message = filled.unwrap_err().message;
        assert!(message.contains(words), "{filters}: {message}");
    }
}
