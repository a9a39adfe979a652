//! The ways in which a test fails, and their words.

use std::sync::Arc;

use crate::contract::{Breach, Side};
use crate::message::Status;
use crate::model::{Call, DeviationKind, DeviationRecord, DifferenceRecord, MockError, Nesting, Tag};
use crate::pattern::{Finding, Pattern};
use crate::source::Span;
use crate::value::Value;

/// A service that retries can go wrong in the same way thousands of times.
const MOST_OF_A_KIND: usize = 100;

#[derive(Clone, Debug)]
pub enum Deviation {
    /// The status is not a successful one, and the step says nothing of it.
    Unsuccessful {
        status: Status,
        step: Span,
        is_after_redirect: bool,
    },
    Mismatch(Mismatched),
    Capture {
        name: String,
        span: Span,
        cause: CaptureMiss,
    },
    /// An `each` without `allow_empty` had no item.
    EmptyLoop(Span),
    /// A `while` wants to go on after its `max`. `values` are those of its condition's variables, in words.
    EndlessLoop {
        max: usize,
        span: Span,
        values: Vec<String>,
    },
    Count(CountMiss),
    Order {
        service: String,
        earlier: String,
        span: Span,
        has_untagged: bool,
    },
    /// The `only` at `span` forbids it.
    Unexpected {
        call: Arc<Call>,
        span: Span,
    },
    NoFixture(Arc<Call>),
    /// In a call to a service.
    CallBreach(Arc<Call>, Breach),
    /// In a step's exchange with a process.
    StepBreach(ContractBreach),
    /// It happened in a loop or in a group.
    Nested(Arc<Nesting>, Box<Deviation>),
}

#[derive(Clone, Debug)]
pub struct Mismatched {
    pub finding: Finding,
    pub is_of_status: bool,
    pub is_after_redirect: bool,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum CaptureMiss {
    #[error("there is no such call, or it got no answer")]
    NoMessage,
    #[error("there is no such value")]
    NoValue,
    #[error("the query selects nothing")]
    NoHit,
    #[error("{0}")]
    Malformed(String),
    #[error("{value} does not match `{regex}`")]
    NoMatch { value: String, regex: String },
}

#[derive(Clone, Debug)]
pub struct CountMiss {
    pub service: String,
    pub expected: Pattern,
    pub actual: usize,
    /// Whether there are too many, and one of them had no tag.
    pub has_untagged_excess: bool,
    pub hints: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct ContractBreach {
    pub breach: Breach,
    pub process: String,
    /// The method and the path.
    pub request: String,
}

/// Misses, by service, and then breaches.
pub(super) fn of_calls<'a>(calls: impl Iterator<Item = &'a Arc<Call>> + Clone) -> Vec<Deviation> {
    if calls.clone().next().is_none() {
        return Vec::new();
    }
    let mut misses: Vec<_> = calls.clone().filter(|call| call.is_miss()).collect();
    misses.sort_by_key(|call| call.service_place);
    let misses = misses.into_iter().take(MOST_OF_A_KIND).cloned().map(Deviation::NoFixture);
    misses.chain(breaches_of(calls)).collect()
}

pub(super) fn breaches_of<'a>(calls: impl Iterator<Item = &'a Arc<Call>>) -> Vec<Deviation> {
    let of_call =
        |call: &'a Arc<Call>| call.breaches().into_iter().map(|breach| Deviation::CallBreach(call.clone(), breach));
    calls.flat_map(of_call).take(MOST_OF_A_KIND).collect()
}

impl From<Finding> for Deviation {
    fn from(finding: Finding) -> Self {
        Self::Mismatch(Mismatched { finding, is_of_status: false, is_after_redirect: false })
    }
}

impl Deviation {
    pub(super) fn inside(self, nesting: Option<&Arc<Nesting>>) -> Self {
        match nesting {
            Some(nesting) => Self::Nested(nesting.clone(), Box::new(self)),
            None => self,
        }
    }

    pub(super) fn nesting(&self) -> Option<&Arc<Nesting>> {
        if let Self::Nested(nesting, _) = self { Some(nesting) } else { None }
    }

    /// For one that is about a single call.
    pub(super) fn call(&self) -> Option<&Arc<Call>> {
        let (Self::Unexpected { call, .. } | Self::NoFixture(call) | Self::CallBreach(call, _)) = self else {
            return None;
        };
        Some(call)
    }

    /// The rule of a contract that could not be checked, if that is what this is.
    pub(super) fn undecided(&self) -> Option<&Breach> {
        match self {
            Self::CallBreach(_, breach) | Self::StepBreach(ContractBreach { breach, .. }) => {
                breach.is_undecided.then_some(breach)
            }
            Self::Nested(_, inner) => inner.undecided(),
            _ => None,
        }
    }

    /// Whether it rests on a call that is this test's only because it came while this test ran.
    pub fn rests_on_untagged_call(&self) -> bool {
        match self {
            Self::Count(miss) => miss.has_untagged_excess,
            Self::Order { has_untagged, .. } => *has_untagged,
            Self::Nested(_, inner) => inner.rests_on_untagged_call(),
            _ => self.call().is_some_and(|call| call.tag == Tag::None),
        }
    }

    /// It is not masked.
    pub fn to_record(&self) -> DeviationRecord {
        match self {
            Self::Unsuccessful { status, step, is_after_redirect } => {
                DeviationRecord { hints: redirect_hint(*is_after_redirect), ..unsuccessful(*status, step) }
            }
            Self::Nested(nesting, inner) => DeviationRecord { during: nesting.trail(), ..inner.to_record() },
            Self::Mismatch(mismatched) => mismatch(mismatched.clone()),
            Self::Capture { name, span, cause } => DeviationRecord {
                message: cause.to_string(),
                ..DeviationRecord::at(DeviationKind::Capture, format!("capture.{name}"), span)
            },
            Self::EmptyLoop(span) => DeviationRecord {
                message: "the list is empty, so no round ran".to_owned(),
                hints: vec!["add `allow_empty: true` if it may be".to_owned()],
                ..DeviationRecord::at(DeviationKind::Loop, "each", span)
            },
            Self::EndlessLoop { max, span, values } => DeviationRecord {
                message: format!("the condition still holds after round {max}, which is its `max`"),
                hints: values.clone(),
                ..DeviationRecord::at(DeviationKind::Loop, "while", span)
            },
            Self::Count(CountMiss { service, expected, actual, hints, .. }) => DeviationRecord {
                expected: format!("{expected:#}"),
                actual: actual.to_string(),
                hints: hints.clone(),
                ..of_service(DeviationKind::Count, service, ".count", Some(expected.span()))
            },
            Self::Order { service, earlier, span, .. } => DeviationRecord {
                expected: format!("after `{earlier}`"),
                actual: "before it".to_owned(),
                ..of_service(DeviationKind::Order, service, ".after", Some(span))
            },
            Self::Unexpected { call, span } => DeviationRecord {
                actual: call.headline(),
                message: "no entry of `calls` mentions this call".to_owned(),
                ..of_service(DeviationKind::Unexpected, &call.service, "", Some(span))
            },
            Self::NoFixture(call) => miss(call),
            Self::CallBreach(call, breach) => {
                let record = of_service(DeviationKind::Contract, &call.service, ".contract", Some(&breach.span));
                with_breach(record, breach, &call.headline(), call.is_own, &call.service)
            }
            Self::StepBreach(ContractBreach { breach, process, request }) => {
                let record = DeviationRecord::at(DeviationKind::Contract, format!("{process}.contract"), &breach.span);
                with_breach(record, breach, request, true, process)
            }
        }
    }
}

fn of_service(kind: DeviationKind, service: &str, ending: &str, span: Option<&Span>) -> DeviationRecord {
    DeviationRecord {
        kind,
        field: format!("calls.{service}{ending}"),
        service_id: Some(service.to_owned()),
        source: span.map(Span::location),
        ..DeviationRecord::default()
    }
}

fn unsuccessful(status: Status, step: &Span) -> DeviationRecord {
    let (field, expected) = status.field_and_default();
    let record = DeviationRecord::at(DeviationKind::Status, field, step);
    DeviationRecord { expected: expected.to_owned(), actual: status.to_string(), ..record }
}

fn mismatch(Mismatched { finding, is_of_status, is_after_redirect }: Mismatched) -> DeviationRecord {
    let text = |value: Option<Value>| value.map(|value| value.to_string()).unwrap_or_default();
    let difference =
        |(path, expected, actual)| DifferenceRecord { path, expected: text(expected), actual: text(actual) };
    let kind = if is_of_status { DeviationKind::Status } else { DeviationKind::Value };
    DeviationRecord {
        message: finding
            .note
            .or(finding.actual.is_none().then(|| CaptureMiss::NoValue.to_string()))
            .unwrap_or_default(),
        expected: finding.expected,
        actual: finding.actual.unwrap_or_default(),
        path: finding.path,
        differences: finding.differences.into_iter().map(difference).collect(),
        hints: redirect_hint(is_after_redirect),
        ..DeviationRecord::at(kind, finding.field, &finding.span)
    }
}

fn redirect_hint(is_after_redirect: bool) -> Vec<String> {
    Vec::from_iter(
        is_after_redirect.then(|| "this is the answer after a redirect; `redirects: false` stops before it".to_owned()),
    )
}

fn miss(call: &Call) -> DeviationRecord {
    let (nearest, remedy) = match call.mock_error.get() {
        Some(MockError::Miss(nearest, remedy)) => (nearest.as_ref(), remedy.as_deref()),
        _ => (None, None),
    };
    let mut hints = match nearest {
        None if remedy.is_some() => Vec::new(),
        None => vec![format!("`{}` has no fixture and no target", call.service)],
        Some(near) => {
            [&[format!("the nearest fixture is {} ({})", near.route, near.fixture)], &near.differences[..]].concat()
        }
    };
    hints.extend(remedy.map(str::to_owned));
    DeviationRecord {
        actual: call.headline(),
        message: "mocked service received a request that did not match any fixture".to_owned(),
        hints,
        ..of_service(DeviationKind::NoFixture, &call.service, "", nearest.map(|near| &near.fixture))
    }
}

fn with_breach(record: DeviationRecord, breach: &Breach, request: &str, is_own: bool, server: &str) -> DeviationRecord {
    const REMEDY: &str = "if it is wrong on purpose, give the step `breaks_contract: true`";
    let (culprit, hint) = match breach.side {
        Side::Request if is_own => (format!("the test's request {request}"), Some(REMEDY.to_owned())),
        Side::Request => (format!("the caller's request {request}"), None),
        Side::Response => (format!("the answer of `{server}` to {request}"), None),
    };
    let verb = if breach.is_undecided { "cannot be held to" } else { "breaks" };
    DeviationRecord { message: format!("{culprit} {verb} {breach}"), hints: Vec::from_iter(hint), ..record }
}
