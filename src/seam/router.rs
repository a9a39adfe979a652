//! Decides whose call it is.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::{CallLog, tag};
use crate::limits;
use crate::message::Headers;
use crate::model::{Call, Isolation, Strays, Tag};
use crate::template::ShortTag;

const RECENT_CALLS: usize = 256;
const LARGEST_RECENT_CALL: usize = 64 << 10;

pub struct CallRouter {
    isolation: Isolation,
    /// Whether one test runs at a time.
    is_alone: bool,
    /// Gets each call when it has ended.
    observer: Option<mpsc::Sender<Arc<Call>>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Those whose verdict is not final, by the start of their tag.
    logs: HashMap<Box<str>, Arc<CallLog>>,
    /// The same. While a test cleans up, it has the cleanup's log.
    by_short_tag: HashMap<ShortTag, Arc<CallLog>>,
    /// That of the test that runs or ran last. Outside the tests it is the run's own.
    current: Arc<CallLog>,
    are_tests_on: bool,
    strays: Strays,
    /// Until when an ended test has a `within` running, and the untagged calls that tests got in that time.
    watched_until: Option<Instant>,
    watched: Vec<(Arc<Call>, Arc<CallLog>)>,
    recent: VecDeque<(Arc<Call>, Owner)>,
    last_activity: Option<Instant>,
    /// How many callers wait for an answer to begin.
    waiting: usize,
    tagged: usize,
    untagged: usize,
}

#[derive(Clone)]
pub enum Owner {
    Log(Arc<CallLog>),
    /// Its content names each of these.
    Several(Vec<Arc<CallLog>>),
    /// It may be any test's.
    Unknown,
    /// It is nobody's, as in E2Engine.
    Nobody,
}

impl Owner {
    pub fn logs(&self) -> &[Arc<CallLog>] {
        match self {
            Self::Log(log) => std::slice::from_ref(log),
            Self::Several(logs) => logs,
            Self::Unknown | Self::Nobody => &[],
        }
    }
}

impl CallRouter {
    pub fn new(isolation: Isolation, is_alone: bool, observer: Option<mpsc::Sender<Arc<Call>>>) -> Self {
        Self { isolation, is_alone, observer, state: Mutex::default() }
    }

    /// From now on, calls with its tag go to `log`, and it is the current one.
    pub fn open(&self, log: &Arc<CallLog>) {
        let mut state = self.state.lock();
        state.logs.insert(tag::test_key(&log.tag).unwrap_or_default().into(), log.clone());
        state.by_short_tag.insert(log.short_tag, log.clone());
        state.current = log.clone();
    }

    /// From now on, its tag is a foreign one.
    pub fn close(&self, log: &CallLog) {
        let mut state = self.state.lock();
        state.logs.remove(tag::test_key(&log.tag).unwrap_or_default());
        state.by_short_tag.remove(&log.short_tag);
    }

    pub fn make_current(&self, log: &Arc<CallLog>) {
        let mut state = self.state.lock();
        if let Some(named) = state.by_short_tag.get_mut(&log.short_tag) {
            *named = log.clone();
        }
        state.current = log.clone();
    }

    pub fn current(&self) -> Arc<CallLog> {
        self.state.lock().current.clone()
    }

    /// Before and after the tests, an untagged call is no stray.
    pub fn set_tests_on(&self, are_on: bool) {
        self.state.lock().are_tests_on = are_on;
    }

    pub fn strays(&self) -> Strays {
        self.state.lock().strays.clone()
    }

    pub fn take_strays(&self) -> Strays {
        std::mem::take(&mut self.state.lock().strays)
    }

    /// Remembers the untagged calls that tests get until `deadline`, since they may be an ended test's.
    pub fn watch_untagged_until(&self, deadline: Option<Instant>) {
        let mut state = self.state.lock();
        state.watched_until = state.watched_until.max(deadline);
    }

    /// When the last `within` of an ended test runs out.
    pub fn watched_until(&self) -> Option<Instant> {
        self.state.lock().watched_until
    }

    /// Those that were remembered, and went to none of `logs`.
    pub fn watched_calls_outside(&self, logs: &[Arc<CallLog>]) -> Vec<Arc<Call>> {
        let state = self.state.lock();
        let others = state.watched.iter().filter(|(_, owner)| !logs.iter().any(|log| Arc::ptr_eq(log, owner)));
        others.map(|(call, _)| call.clone()).collect()
    }

    pub fn recent(&self) -> Vec<(Arc<Call>, Owner)> {
        self.state.lock().recent.iter().cloned().collect()
    }

    /// When the services were last busy. That is `now` while a caller waits for an answer, after which it may call again.
    pub fn last_activity(&self, now: Instant) -> Option<Instant> {
        let state = self.state.lock();
        if state.waiting == 0 { state.last_activity } else { Some(now) }
    }

    /// Whether the service made calls during the tests, and tagged all of them.
    pub fn were_all_tagged(&self) -> bool {
        matches!(*self.state.lock(), State { tagged: 1.., untagged: 0, .. })
    }

    pub fn runs_one_test_at_a_time(&self) -> bool {
        self.is_alone
    }

    /// Whether an untagged call goes to the test that happens to run.
    pub fn goes_by_time(&self) -> bool {
        self.goes_by_time_in(&self.state.lock())
    }

    fn goes_by_time_in(&self, state: &State) -> bool {
        !state.are_tests_on || matches!(self.isolation, Isolation::Serial | Isolation::Instance)
    }

    pub(super) fn attribute(&self, headers: &Headers, trusts_tags: bool) -> (Owner, Tag) {
        let state = self.state.lock();
        if let Some(log) =
            tag::ids_in(headers).filter(|_| trusts_tags).find_map(|id| state.logs.get(tag::test_key(&id)?))
        {
            return (Owner::Log(log.clone()), tag::step_in(headers, &log.tag).map_or(Tag::Test, Tag::Step));
        }
        let owner = match self.isolation {
            _ if self.goes_by_time_in(&state) => Owner::Log(state.current.clone()),
            _ if !trusts_tags && self.is_alone => Owner::Log(state.current.clone()),
            Isolation::Tagged if trusts_tags => Owner::Nobody,
            _ => Owner::Unknown,
        };
        (owner, Tag::None)
    }

    /// `None` if none of `tags` is an open test's.
    pub(super) fn owner_of(&self, tags: &[ShortTag]) -> Option<Owner> {
        let state = self.state.lock();
        let logs: Vec<_> = tags.iter().unique().filter_map(|tag| state.by_short_tag.get(tag).cloned()).collect();
        (!logs.is_empty()).then_some(Owner::Several(logs))
    }

    pub(super) fn record(&self, call: &Arc<Call>, owner: &Owner) {
        let mut state = self.state.lock();
        state.waiting += 1;
        if state.are_tests_on && !call.is_own {
            state.untagged += usize::from(call.tag == Tag::None);
            state.tagged += usize::from(call.tag != Tag::None);
        }
        let has_room = state.strays.suspects.len() + state.strays.ignored.len() < limits::KEPT_STRAYS.get();
        match owner {
            Owner::Log(log) => {
                log.add(call);
                if call.tag == Tag::None && Some(call.arrived) <= state.watched_until {
                    state.watched.push((call.clone(), log.clone()));
                }
            }
            Owner::Several(logs) => {
                for log in logs {
                    log.add(call);
                }
            }
            Owner::Unknown if has_room => state.strays.suspects.push(call.clone()),
            Owner::Unknown => state.strays.has_overflowed = true,
            Owner::Nobody if has_room => state.strays.ignored.push(call.clone()),
            Owner::Nobody => {}
        }
    }

    pub(super) fn released(&self) {
        let mut state = self.state.lock();
        state.waiting = state.waiting.saturating_sub(1);
        state.last_activity = Some(Instant::now());
    }

    pub(super) fn ended(&self, call: &Arc<Call>, owner: &Owner, elapsed: Duration) {
        if let Some(observer) = &self.observer {
            // A terminal that cannot keep up loses lines, and the services do not wait for it.
            let _ = observer.try_send(call.clone());
        }
        let mut state = self.state.lock();
        state.last_activity = state.last_activity.max(Some(call.arrived + elapsed));
        if call.size() <= LARGEST_RECENT_CALL {
            if state.recent.len() == RECENT_CALLS {
                state.recent.pop_front();
            }
            state.recent.push_back((call.clone(), owner.clone()));
        }
    }
}
