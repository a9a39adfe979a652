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
