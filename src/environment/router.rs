//! Decides whose call it is.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use http::HeaderMap;
use tokio::sync::mpsc;

use super::{CallLog, locked};
use crate::limits;
use crate::message::{EXECUTION_HEADER, TRACE_HEADER};
use crate::model::{Call, Isolation};

const RECENT_CALLS: usize = 256;
const LARGEST_RECENT_CALL: usize = 64 << 10;
/// A trace id is the first half of a tag.
const TRACE_ID_DIGITS: usize = 32;

pub struct CallRouter {
    isolation: Isolation,
    /// Whether one test runs at a time.
    is_alone: bool,
    /// Gets each call when it has ended.
    observer: Option<mpsc::Sender<Arc<Call>>>,
    state: Mutex<State>,
}

struct State {
    /// By trace id.
    logs: HashMap<Box<str>, Arc<CallLog>>,
    /// The test that runs or ran last. Outside the tests it is the run's own log.
    current: Arc<CallLog>,
    are_tests_on: bool,
    strays: Strays,
    recent: VecDeque<(Arc<Call>, Owner)>,
    last_activity: Instant,
    /// How many callers wait for an answer to begin.
    waiting: usize,
    tagged: usize,
    untagged: usize,
}

#[derive(Clone)]
pub enum Owner {
    CallLog(Arc<CallLog>),
    /// It may be any test's.
    Unknown,
    /// It is nobody's, as in E2Engine.
    Nobody,
}

#[derive(Clone, Default)]
pub struct Strays {
    /// Each with whether it can have failed a test.
    pub calls: Vec<(Arc<Call>, bool)>,
    /// Whether one that can was not kept.
    pub overflowed: bool,
}

/// The `traceparent` that stands for a tag of 64 hex digits.
pub fn traceparent(tag: &str) -> String {
    ["00-", &tag[..TRACE_ID_DIGITS], "-", &tag[TRACE_ID_DIGITS..TRACE_ID_DIGITS + 16], "-01"].concat()
}

impl CallRouter {
    pub fn new(isolation: Isolation, is_alone: bool, observer: Option<mpsc::Sender<Arc<Call>>>) -> Self {
        let (logs, current, are_tests_on, strays, recent, tagged, untagged) = Default::default();
        let state = State {
            logs,
            current,
            are_tests_on,
            strays,
            recent,
            last_activity: Instant::now(),
            waiting: 0,
            tagged,
            untagged,
        };
        Self { isolation, is_alone, observer, state: Mutex::new(state) }
    }

    /// From now on, calls with its tag go to `log`, and it is the current one.
    pub fn open(&self, log: &Arc<CallLog>) {
        let mut state = locked(&self.state);
        state.logs.insert(log.tag[..TRACE_ID_DIGITS].into(), log.clone());
        state.current = log.clone();
    }

    /// From now on, its tag is a foreign one.
    pub fn close(&self, log: &CallLog) {
        locked(&self.state).logs.remove(&log.tag[..TRACE_ID_DIGITS]);
    }

    pub fn make_current(&self, log: &Arc<CallLog>) {
        locked(&self.state).current = log.clone();
    }

    pub fn current(&self) -> Arc<CallLog> {
        locked(&self.state).current.clone()
    }

    /// Before and after the tests, every call is the run's.
    pub fn set_tests_on(&self, are_on: bool) {
        locked(&self.state).are_tests_on = are_on;
    }

    pub fn strays(&self) -> Strays {
        locked(&self.state).strays.clone()
    }

    pub fn take_strays(&self) -> Strays {
        std::mem::take(&mut locked(&self.state).strays)
    }

    pub fn recent(&self) -> Vec<(Arc<Call>, Owner)> {
        locked(&self.state).recent.iter().cloned().collect()
    }

    /// `None` while a caller waits for an answer, after which it may call again.
    pub fn silent_since(&self) -> Option<Instant> {
        let state = locked(&self.state);
        (state.waiting == 0).then_some(state.last_activity)
    }

    /// Whether the service made calls during the tests, and tagged all of them.
    pub fn were_all_tagged(&self) -> bool {
        matches!(*locked(&self.state), State { tagged: 1.., untagged: 0, .. })
    }

    /// Whether an untagged call goes to the test that happens to run.
    pub fn goes_by_time(&self) -> bool {
        matches!(self.isolation, Isolation::Serial | Isolation::Instance)
    }

    /// The owner, and whether a tag named it.
    pub(super) fn attribute(&self, headers: &HeaderMap, trusts_tags: bool) -> (Owner, bool) {
        let values = |name| headers.get_all(name).iter().flat_map(|value| value.to_str());
        let tags = values(&EXECUTION_HEADER).flat_map(|tag| tag.get(..TRACE_ID_DIGITS));
        let traces = values(&TRACE_HEADER).flat_map(|parent| parent.split('-').nth(1));
        let state = locked(&self.state);
        let tagged = tags.chain(traces).filter(|_| trusts_tags).find_map(|id| state.logs.get(id));
        // Once the verdicts are final, nobody reads a test's log any more.
        if let Some(log) = tagged.filter(|log| state.are_tests_on || Arc::ptr_eq(log, &state.current)) {
            return (Owner::CallLog(log.clone()), true);
        }
        let owner = match self.isolation {
            _ if !state.are_tests_on || self.goes_by_time() => Owner::CallLog(state.current.clone()),
            _ if !trusts_tags && self.is_alone => Owner::CallLog(state.current.clone()),
            Isolation::Tagged if trusts_tags => Owner::Nobody,
            _ => Owner::Unknown,
        };
        (owner, false)
    }

    pub(super) fn record(&self, call: &Arc<Call>, owner: &Owner) {
        let mut state = locked(&self.state);
        state.waiting += 1;
        if state.are_tests_on && !call.is_own {
            *(if call.is_tagged { &mut state.tagged } else { &mut state.untagged }) += 1;
        }
        let counts = matches!(owner, Owner::Unknown);
        match owner {
            Owner::CallLog(log) => log.add(call),
            _ if state.strays.calls.len() < limits::KEPT_STRAYS.get() => {
                state.strays.calls.push((call.clone(), counts))
            }
            _ => state.strays.overflowed |= counts,
        }
    }

    pub(super) fn released(&self) {
        let mut state = locked(&self.state);
        (state.waiting, state.last_activity) = (state.waiting.saturating_sub(1), Instant::now());
    }

    pub(super) fn ended(&self, call: &Arc<Call>, owner: &Owner, elapsed: Duration) {
        if let Some(observer) = &self.observer {
            // A terminal that cannot keep up loses lines, and the services do not wait for it.
            let _ = observer.try_send(call.clone());
        }
        let mut state = locked(&self.state);
        state.last_activity = state.last_activity.max(call.arrived + elapsed);
        if call.size() <= LARGEST_RECENT_CALL {
            if state.recent.len() == RECENT_CALLS {
                state.recent.pop_front();
            }
            state.recent.push_back((call.clone(), owner.clone()));
        }
    }
}
