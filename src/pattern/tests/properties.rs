use std::borrow::Cow;

use proptest::prelude::*;

use super::span;
use crate::pattern::lookup::Lookup;
use crate::pattern::truth::Truth;
use crate::pattern::{Comparison, Mismatch, Pattern, Rule, TYPES, differences};
use crate::value::{Path, UnparsedJson, Value};

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (0..3).prop_map(Value::from),
        "[ab1]{0,2}".prop_map(Value::from),
        prop::sample::select(&["1m", "60s", "2026-01-01", "2026-01-01T00:00:00Z", "\u{fffd}"][..])
            .prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec(("[ab]", inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

fn any_pattern() -> impl Strategy<Value = Pattern> {
    let leaf = prop_oneof![
        (prop::sample::select(&Comparison::NAMED[..6]), any_json())
            .prop_map(|((_, comparison), value)| Rule::Compare(comparison, value)),
        any::<bool>().prop_map(Rule::Exists),
        prop::sample::select(&TYPES[..]).prop_map(Rule::Is),
    ];
    let built = |rule| Pattern::new(rule, &span());
    leaf.prop_map(built).prop_recursive(3, 12, 3, move |inner| {
        let several = || prop::collection::vec(inner.clone(), 0..3);
        prop_oneof![
            several().prop_map(Rule::Items),
            several().prop_map(Rule::Unordered),
            several().prop_map(Rule::All),
            prop::collection::vec(("[ab]", inner.clone()), 0..3).prop_map(Rule::Fields),
            inner.clone().prop_map(Rule::Not),
            inner.clone().prop_map(Rule::Len),
            inner.clone().prop_map(Rule::Loose),
            inner.clone().prop_map(Rule::Contains),
            inner.clone().prop_map(|item| Rule::Each { item, may_be_empty: false }),
        ]
        .prop_map(built)
    })
}

/// Tries every way of giving each pattern an item of its own.
fn can_pair(patterns: &[Pattern], items: &[Value]) -> bool {
    let Some((first, rest)) = patterns.split_first() else { return items.is_empty() };
    (0..items.len())
        .any(|at| first.matches(Some(&items[at])) && can_pair(rest, &[&items[..at], &items[at + 1..]].concat()))
}

/// JSON in which space makes every array and object large.
fn padded(value: &Value) -> String {
    value
        .to_string()
        .replace(']', &format!("{}]", " ".repeat(1 << 16)))
        .replace('}', &format!("{}}}", " ".repeat(1 << 16)))
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn json_that_is_not_built_gets_the_same_answer(pattern in any_pattern(), actual in any_json()) {
        let text = padded(&actual);
        let unparsed = UnparsedJson::if_large(text.as_bytes());
        if let Some((truth, mismatches)) = unparsed.and_then(|json| pattern.of_unparsed(json, &Path::default())) {
            prop_assert_eq!(truth, pattern.truth(Some(&actual)));
            let places = |mismatches: Vec<Mismatch>| Vec::from_iter(mismatches.into_iter().map(|one| one.path));
            prop_assert_eq!(places(mismatches), places(pattern.mismatches(Some(&actual), Path::default())));
        }
    }

    #[test]
    fn a_lookup_finds_every_pattern_that_holds(pattern in any_pattern(), actual in any_json()) {
        for pattern in [Pattern::equal_to(actual.clone(), &span()), pattern] {
            let mut lookup = Lookup::default();
            lookup.add(0, [(0, &pattern)]);
            prop_assert!(!pattern.matches(Some(&actual)) || lookup.take(&actual, |_| true).is_some());
        }
    }

    #[test]
    fn a_failure_always_comes_with_a_reason(pattern in any_pattern(), actual in prop::option::of(any_json())) {
        let mismatches = pattern.mismatches(actual.as_ref(), Path::default());
        prop_assert_eq!(pattern.matches(actual.as_ref()), mismatches.is_empty());
    }

    #[test]
    fn a_pattern_and_its_negation_never_both_hold(pattern in any_pattern(), actual in prop::option::of(any_json())) {
        let negation = Pattern::new(Rule::Not(pattern.clone()), &span());
        prop_assert!(!(pattern.matches(actual.as_ref()) && negation.matches(actual.as_ref())));
    }

    #[test]
    fn opposite_comparisons_never_both_hold(bound in any_json(), actual in any_json()) {
        use Comparison::{Eq, Gt, Gte, Lt, Lte, Ne};
        for pair in [[Eq, Ne], [Gt, Lte], [Lt, Gte]] {
            let holds = |comparison| Pattern::compare(comparison, bound.clone(), &span()).matches(Some(&actual));
            prop_assert!(!pair.into_iter().all(holds));
        }
    }

    #[test]
    fn a_comparison_with_null_is_decided(value in any_json()) {
        for (expected, actual) in [(&Value::Null, &value), (&value, &Value::Null)] {
            let truth = Pattern::compare(Comparison::Ne, expected.clone(), &span()).truth(Some(actual));
            prop_assert_eq!(truth, Truth::from(!value.is_null()));
        }
    }

    #[test]
    fn a_number_in_quotes_is_neither_equal_nor_different(number in 0..1000, other in 0..1000_u32) {
        for (_, comparison) in &Comparison::NAMED[..6] {
            let truth = Pattern::compare(*comparison, number, &span()).truth(Some(&other.to_string().into()));
            prop_assert!(matches!(truth, Truth::Undecided(_)));
        }
    }

    #[test]
    fn every_difference_between_documents_is_real(expected in any_json(), actual in any_json()) {
        for difference in differences(&expected, &actual, &Path::default()) {
            prop_assert_ne!(&difference.expected, &difference.actual);
            prop_assert_eq!(difference.path.find(&expected).map(Cow::into_owned), difference.expected);
            prop_assert_eq!(difference.path.find(&actual).map(Cow::into_owned), difference.actual);
        }
    }

    #[test]
    fn any_order_means_that_some_order_matches(
        pairs in prop::collection::vec((prop::collection::vec(0..5_u8, 1..4), 0..5_u8), 0..6)
    ) {
        let patterns: Vec<_> = pairs.iter().map(|(among, _)| Pattern::compare(Comparison::In, among.clone(), &span())).collect();
        let items: Vec<Value> = pairs.iter().map(|(_, item)| (*item).into()).collect();
        let unordered = Pattern::new(Rule::Unordered(patterns.clone()), &span());
        prop_assert_eq!(unordered.matches(Some(&items.clone().into())), can_pair(&patterns, &items));
    }

    #[test]
    fn a_missing_value_satisfies_no_comparison((_, comparison) in prop::sample::select(&Comparison::NAMED[..]), value in any_json()) {
        let pattern = Pattern::compare(comparison, value, &span());
        prop_assert!(!pattern.matches(None));
        prop_assert!(!Pattern::new(Rule::Not(pattern), &span()).matches(None));
    }
}
