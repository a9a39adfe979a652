//! Why a test could not be run or judged.

use std::sync::Arc;

use crate::limits;
use crate::model::{Call, LogExcerpt, MockError, Nesting};
use crate::source::{Diagnostic, Span};

const STRAY_HELP: &str =
    "make the service pass `traceparent` on, or use `background`, `attribution: content` or another isolation";

#[derive(Clone, Debug)]
pub enum RunError {
    /// A step could not be sent or got no answer, or the test was stopped.
    Stopped(Diagnostic),
    /// The environment did not start, or one of its processes ended.
    Environment(Diagnostic, Vec<LogExcerpt>),
    StepsNotRun,
    /// None of the own steps of the test at this place has checked anything.
    NothingChecked(Span),
    TooManyCalls,
    BrokenFixture(Arc<Call>, Diagnostic),
    /// It is not known whether a call matches the pattern at `span`.
    UnreadableCall {
        span: Span,
        cause: String,
    },
    /// A call without a tag would change the check at `span`, or met a fixture in a way that matters.
    AmbiguousStray {
        call: Arc<Call>,
        span: Option<Span>,
    },
    /// The same under load, where its iteration may be forgotten already.
    StrayUnderLoad {
        call: Arc<Call>,
        span: Option<Span>,
    },
    TooManyStrays,
    WindowLeftOpen(Span),
    /// It happened in a loop or in a group.
    Nested(Arc<Nesting>, Box<RunError>),
}

/// For a call that a mock could not deal with.
pub(super) fn of_call(call: &Arc<Call>) -> Option<RunError> {
    match call.mock_error.get()? {
        MockError::Broken(problem) => Some(RunError::BrokenFixture(call.clone(), problem.clone())),
        MockError::Miss(..) => None,
    }
}

impl RunError {
    pub(super) fn inside(self, nesting: Option<&Arc<Nesting>>) -> Self {
        match nesting {
            Some(nesting) => Self::Nested(nesting.clone(), Box::new(self)),
            None => self,
        }
    }

    /// The rounds and uses that led to it. They are not masked.
    pub fn trail(&self) -> Vec<String> {
        if let Self::Nested(nesting, _) = self { nesting.trail() } else { Vec::new() }
    }

    pub fn logs(&self) -> &[LogExcerpt] {
        match self {
            Self::Environment(_, logs) => logs,
            Self::Nested(_, inner) => inner.logs(),
            _ => &[],
        }
    }

    /// It is not masked.
    pub fn to_diagnostic(&self) -> Diagnostic {
        let about = |call: &Call, rest: &str, span: &Option<Span>| Diagnostic {
            span: span.clone(),
            ..Diagnostic::error(format!("{} reached `{}` {rest}", call.headline(), call.service))
        };
        match self {
            Self::Stopped(problem) | Self::Environment(problem, _) => problem.clone(),
            Self::Nested(_, inner) => inner.to_diagnostic(),
            Self::NothingChecked(test) => test
                .error("no request, command or `check` ran in this test's own steps")
                .help("a branch that was not taken, or a loop without rounds, tests nothing"),
            Self::StepsNotRun => Diagnostic::error("not every step ran"),
            Self::TooManyCalls => Diagnostic::error(format!(
                "the test caused more calls than can be kept: {} or {}",
                limits::CALLS,
                limits::CALLS_SIZE
            )),
            Self::BrokenFixture(call, problem) => Diagnostic {
                message: format!("`{}` could not answer {}: {}", call.service, call.headline(), problem.message),
                ..problem.clone()
            },
            Self::UnreadableCall { span, cause } => span.error(format!("this cannot be checked: {cause}")),
            Self::AmbiguousStray { call, span } => {
                let how = if call.is_miss() { " and matched no fixture" } else { "" };
                about(call, &format!("without a tag{how}, and may be this test's"), span).help(STRAY_HELP)
            }
            Self::StrayUnderLoad { call, span } => {
                let how = if call.is_miss() { "matched no fixture" } else { "may have changed a verdict" };
                about(call, &format!("without the tag of an open iteration, and {how}"), span)
                    .help(format!("{STRAY_HELP}; for a late call, raise `within` or `settle`"))
            }
            Self::TooManyStrays => {
                let message =
                    format!("more calls came without a tag than {}, so any may be this test's", limits::KEPT_STRAYS);
                Diagnostic::error(message).help(STRAY_HELP)
            }
            Self::WindowLeftOpen(span) => {
                span.error("the run stopped watching for calls before this `within` had run out")
            }
        }
    }
}
