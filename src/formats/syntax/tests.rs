//! What the YAML writer writes, the reader reads back.

use proptest::prelude::*;

use super::Syntax;
use crate::source::Source;
use crate::value::{Style, Value, to_yaml};

fn any_text() -> impl Strategy<Value = String> {
    prop_oneof![any::<String>(), "[a:# \\n\\t-]{0,12}", "[a-z ]{70,300}", "[0-9_.:exob+-]{0,5}"]
}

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
        let documents = Syntax::Yaml.parse(&Source::new("a.yaml", to_yaml(&vec![fixture.clone()].into(), Style::Compact))).unwrap();
        prop_assert_eq!(documents[0].items()[0].to_value(), fixture);
    }

    #[test]
    fn printed_texts_read_back(key in any_text(), text in any_text()) {
        let value = Value::from_iter([(key, vec![text])]);
        let documents = Syntax::Yaml.parse(&Source::new("a.yaml", to_yaml(&value, Style::Expanded))).unwrap();
        prop_assert_eq!(documents[0].to_value(), value);
    }
}
