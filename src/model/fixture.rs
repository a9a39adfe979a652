use std::sync::Arc;

use super::{Content, Interval, Pairs, Reached};
use crate::pattern::{Condition, Ignored, RequestSpec};
use crate::source::Span;
use crate::template::{Expr, Placeholder, Template};

/// How a reply's placeholder for the test's state starts.
pub const STATE_PREFIX: &str = "state.";

#[derive(Clone, Debug)]
pub struct Fixture {
    pub when: RequestSpec,
    /// What the test's state must be.
    pub when_state: Condition,
    /// A sequence whose last reply repeats. There is at least one.
    pub replies: Vec<Reply>,
    /// Whether its untagged calls stay out of every test.
    pub background: bool,
    /// The placeholders in its replies.
    pub uses: Vec<Placeholder>,
    pub when_uses: Vec<Placeholder>,
    /// With it, a request that has more than `when` lists and this ignores does not match.
    pub exact: Option<Arc<Ignored>>,
    /// Whether `--check-recordings` may send its request although the method is not safe.
    pub recheck: bool,
    pub breaks_contract: bool,
    pub used: Reached,
}

impl Fixture {
    pub fn new(when: RequestSpec, replies: Vec<Reply>) -> Self {
        Self {
            when,
            when_state: Condition::default(),
            replies,
            background: false,
            uses: Vec::new(),
            when_uses: Vec::new(),
            exact: None,
            recheck: false,
            breaks_contract: false,
            used: Reached::default(),
        }
    }

    /// The names in the test's state that its replies set.
    pub fn state_names(&self) -> impl Iterator<Item = &String> {
        self.replies.iter().flat_map(|reply| &reply.new_state).map(|(name, _)| name)
    }
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub status: Option<Template>,
    pub headers: Pairs,
    pub trailers: Pairs,
    /// With a gRPC error status, a text is the status's message.
    pub content: Content,
    /// The rich details of a gRPC status.
    pub details: Option<Expr>,
    /// An SQLSTATE, an error's text or the like, for a protocol that has no `status`.
    pub error: Option<Template>,
    pub delay: Option<Interval>,
    pub fault: Option<Fault>,
    pub forwards: bool,
    /// What it sets in the test's state.
    pub new_state: Vec<(String, Expr)>,
    pub span: Span,
}

impl Reply {
    pub fn empty(span: &Span) -> Self {
        Self {
            status: None,
            headers: Pairs::default(),
            trailers: Pairs::default(),
            content: Content::None,
            details: None,
            error: None,
            delay: None,
            fault: None,
            forwards: false,
            new_state: Vec::new(),
            span: span.clone(),
        }
    }

    /// Whether the call goes on to the next fixture that matches, or else to the target.
    pub fn passes_on(&self) -> bool {
        self.forwards || self.fault == Some(Fault::Lost)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Reset,
    Hang,
    Truncate,
    /// The call takes effect, and its answer is dropped with the connection.
    Lost,
}
