//! Generated tests, run as the engine runs them: a step that does not pass is the last.

use proptest::prelude::*;
use proptest::sample::select;

use super::{Attempt, Entry};
use crate::message::{Body, Gap};
use crate::model::{Call, Tag, Verdict};
use crate::pattern::Comparison;

const PATHS: [&str; 2] = ["/a", "/b"];

#[derive(Clone, Debug)]
struct Arrival {
    path: &'static str,
    tag: Tag,
    body: &'static str,
    seconds_later: u64,
}

#[derive(Clone, Debug)]
struct Step {
    entries: Vec<Entry>,
    only: bool,
    before_answer: Vec<Arrival>,
    after_answer: Vec<Arrival>,
}

fn any_arrivals(most: usize) -> impl Strategy<Value = Vec<Arrival>> {
    let tag = select(vec![Tag::None, Tag::Test, Tag::Step(0), Tag::Step(1)]);
    let arrival = (select(&PATHS[..]), tag, select(&["5", "5", "6", r#""5""#][..]), 0..3_u64);
    let arrival = arrival.prop_map(|(path, tag, body, seconds_later)| Arrival { path, tag, body, seconds_later });
    prop::collection::vec(arrival, 0..=most)
}

fn any_steps() -> impl Strategy<Value = Vec<Step>> {
    let count = (select(vec![Comparison::Eq, Comparison::Ne, Comparison::Gte, Comparison::Lte]), 0..3_usize);
    let entry = (select(&PATHS[..]), count, prop::option::of(1..4_u64), any::<bool>())
        .prop_map(|(path, count, within, reads_body)| Entry { path, count, within, after: None, reads_body });
    let parts = (prop::collection::vec(entry, 0..3), any::<[bool; 2]>(), any_arrivals(2), any_arrivals(1));
    let step = parts.prop_map(|(mut entries, [only, is_ordered], before_answer, after_answer)| {
        if let Some(second) = entries.get_mut(1) {
            second.after = is_ordered.then_some(0);
        }
        Step { entries, only, before_answer, after_answer }
    });
    prop::collection::vec(step, 1..4)
}

fn arrive(attempt: &mut Attempt, arrival: &Arrival, gap: Option<Gap>) -> Call {
    attempt.wait(arrival.seconds_later);
    attempt.call_with(arrival.path, arrival.tag, Body { bytes: arrival.body.into(), gap })
}

/// The call whose number is `unreadable` has a body that cannot be seen.
fn run(steps: &[Step], unreadable: Option<usize>) -> Attempt {
    let mut attempt = Attempt::of_steps(steps.len());
    let mut numbers = 0..;
    let mut receive_all = |attempt: &mut Attempt, arrivals: &[Arrival]| {
        for arrival in arrivals {
            let call = arrive(attempt, arrival, (numbers.next() == unreadable).then_some(Gap::TooLarge));
            attempt.receive(call);
        }
    };
    for step in steps {
        attempt.send();
        receive_all(&mut attempt, &step.before_answer);
        attempt.expect(&step.entries, step.only);
        receive_all(&mut attempt, &step.after_answer);
        attempt.end_step();
        if !attempt.seen.steps.may_go_on() {
            break;
        }
    }
    attempt
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_late_call_never_turns_a_failure_into_a_pass(steps in any_steps(), late in any_arrivals(4)) {
        let mut attempt = run(&steps, None);
        attempt.seen.steps.calls.take_calls();
        for arrival in &late {
            let before = attempt.verdict();
            let call = arrive(&mut attempt, arrival, None);
            attempt.receive(call);
            prop_assert!(before == Verdict::Passed || attempt.verdict() != Verdict::Passed);
        }
    }

    #[test]
    fn a_stray_never_turns_a_failure_into_a_pass(steps in any_steps(), strays in any_arrivals(4)) {
        let mut attempt = run(&steps, None);
        attempt.now = attempt.seen.started;
        for arrival in &strays {
            let before = attempt.verdict();
            let call = arrive(&mut attempt, arrival, None);
            attempt.stray(call);
            prop_assert!(before == Verdict::Passed || attempt.verdict() != Verdict::Passed);
        }
    }

    #[test]
    fn a_test_passes_beside_a_stray_only_if_it_would_pass_with_it(steps in any_steps(), strays in any_arrivals(2)) {
        let mut beside = run(&steps, None);
        for arrival in &strays {
            let call = arrive(&mut beside, arrival, None);
            beside.stray(call);
        }
        for cause in 0..steps.len() {
            let mut with = run(&steps, None);
            for arrival in &strays {
                let call = arrive(&mut with, &Arrival { tag: Tag::Step(cause), ..arrival.clone() }, None);
                with.receive(call);
            }
            prop_assert!(beside.verdict() != Verdict::Passed || with.verdict() == Verdict::Passed);
        }
    }

    #[test]
    fn an_unreadable_body_never_turns_a_failure_into_a_pass(steps in any_steps(), unreadable in 0..4_usize) {
        let passes = |unreadable| run(&steps, unreadable).verdict() == Verdict::Passed;
        prop_assert!(passes(None) || !passes(Some(unreadable)));
    }
}
