mod answers;
mod counts;
mod late_calls;
mod properties;
mod rounds;
mod strays;

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{CallWindow, ExpectedCalls, Judgement, Observations, StepSequence, WindowOf, judge};
use crate::message::{Body, Headers, Method, RequestHead};
use crate::model::{Call, CallOutcome, MockError, Protocol, ProtocolName, Strays, Tag, Verdict};
use crate::pattern::{Check, Comparison, Count, Pattern, RequestPattern, Route, Subject};
use crate::source::Span;

#[derive(Debug)]
struct PlainCalls;

impl Protocol for PlainCalls {
    fn name(&self) -> ProtocolName {
        ProtocolName::Http
    }
}

const SERVICE: &str = "bank";

fn span() -> Span {
    Span::of_argument("")
}

fn sequence(planned: usize, has_overall_calls: bool) -> StepSequence {
    let mut sequence = StepSequence::new(has_overall_calls);
    sequence.plan(planned);
    sequence
}

/// An entry of `calls`, for a path.
#[derive(Clone, Debug)]
struct Entry {
    path: &'static str,
    count: (Comparison, usize),
    within: Option<u64>,
    after: Option<usize>,
    /// Whether it asks for the body `5`.
    reads_body: bool,
}

fn exactly(count: usize, path: &'static str) -> Entry {
    Entry { path, count: (Comparison::Eq, count), within: None, after: None, reads_body: false }
}

fn at_least(count: usize, path: &'static str) -> Entry {
    Entry { count: (Comparison::Gte, count), ..exactly(0, path) }
}

fn at_most(count: usize, path: &'static str) -> Entry {
    Entry { count: (Comparison::Lte, count), ..exactly(0, path) }
}

impl Entry {
    fn within(self, seconds: u64) -> Self {
        Self { within: Some(seconds), ..self }
    }

    fn after(self, place: usize) -> Self {
        Self { after: Some(place), ..self }
    }

    fn reading_the_body(self) -> Self {
        Self { reads_body: true, ..self }
    }

    fn pattern(&self) -> RequestPattern {
        let check = Check::new("body", Subject::whole_json(), Pattern::equal_to(5, &span()));
        let checks = Vec::from_iter(self.reads_body.then_some(check));
        RequestPattern { route: Route::exact(None, self.path), checks, span: span() }
    }

    fn expected(&self, now: Instant) -> ExpectedCalls {
        let (comparison, count) = self.count;
        ExpectedCalls {
            loses_calls_to_cleanup: false,
            service: SERVICE.to_owned(),
            pattern: self.pattern(),
            count: Count::new(Pattern::compare(comparison, count, &span())).unwrap(),
            name: None,
            after: self.after.map(|place| (place, span())).into_iter().collect(),
            deadline: self.within.map(|seconds| now + Duration::from_secs(seconds)),
            goes_by_time: false,
        }
    }
}

/// Enters steps and calls as the engine does, by a clock of its own.
struct Attempt {
    seen: Observations,
    strays: Strays,
    now: Instant,
}

impl Attempt {
    fn of_steps(planned: usize) -> Self {
        Self::of(sequence(planned, false))
    }

    fn of(steps: StepSequence) -> Self {
        let now = Instant::now();
        Self { seen: Observations::new(steps, StepSequence::default(), now), strays: Strays::default(), now }
    }

    /// A test of one step, during which calls with its tag came to `paths`.
    fn of_one_step(entries: &[Entry], paths: &[&str]) -> Self {
        let mut attempt = Self::of_steps(1);
        attempt.step(entries, paths);
        attempt
    }

    fn step(&mut self, entries: &[Entry], paths: &[&str]) {
        let step = self.send();
        for path in paths {
            self.receive(self.call(path, Tag::Step(step)));
        }
        self.expect(entries, false);
        self.end_step();
    }

    fn send(&mut self) -> usize {
        self.wait(1);
        let step = self.seen.steps.begin_step(None);
        self.seen.steps.begin_send(step, self.now);
        step
    }

    fn window(&self, entries: &[Entry], only: bool) -> CallWindow {
        CallWindow::new(entries.iter().map(|entry| entry.expected(self.now)).collect(), only.then(span), self.now)
    }

    fn expect(&mut self, entries: &[Entry], only: bool) {
        self.seen.steps.calls.open_window(self.window(entries, only));
    }

    fn end_step(&mut self) {
        if let Some(window) = self.seen.steps.calls.window(WindowOf::Step) {
            window.close(true);
        }
        self.seen.steps.end_step(self.last_step(), Ok(()));
    }

    fn last_step(&self) -> usize {
        self.seen.steps.next_number() - 1
    }

    fn wait(&mut self, seconds: u64) {
        self.now += Duration::from_secs(seconds);
    }

    /// Only its head has come.
    fn open_call(&self, path: &str, tag: Tag) -> Call {
        let head = RequestHead::new(Method::POST, path, Headers::default());
        Call { arrived: self.now, ..Call::new(SERVICE.into(), head, Arc::new(PlainCalls), tag) }
    }

    fn call_with(&self, path: &str, tag: Tag, body: Body) -> Call {
        let outcome = CallOutcome { response: None, fault: None, elapsed: Duration::ZERO };
        Call { body: body.into(), outcome: outcome.into(), ..self.open_call(path, tag) }
    }

    fn call(&self, path: &str, tag: Tag) -> Call {
        self.call_with(path, tag, Body::whole("5"))
    }

    fn miss(&self, tag: Tag) -> Call {
        Call { mock_error: MockError::Miss(None, None).into(), ..self.call("/unknown", tag) }
    }

    fn receive(&mut self, call: impl Into<Arc<Call>>) {
        self.seen.steps.calls.add(vec![call.into()]);
    }

    fn stray(&mut self, call: Call) {
        self.strays.suspects.push(Arc::new(call));
    }

    fn judgement(&self) -> Judgement {
        judge(&self.seen, &self.strays)
    }

    fn verdict(&self) -> Verdict {
        self.judgement().verdict()
    }
}
