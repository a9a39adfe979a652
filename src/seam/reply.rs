//! What a fixture answers.

use std::borrow::Cow;
use std::collections::HashMap;

use super::driver::{Endpoint, PreparedReply};
use crate::message::Unreadable;
use crate::model::{Fixture, Reply, STATE_PREFIX};
use crate::pattern::{Subject, View};
use crate::source::Diagnostic;
use crate::template::{Scope, Variables, built_in};
use crate::value::{Path, Value};

const ECHO: &str = "request.";

pub enum Replies {
    /// The same for every request.
    Fixed(Vec<PreparedReply>),
    /// With the values of the placeholders that do not depend on the request.
    Varying(Vec<Reply>, HashMap<String, Value>),
}

impl Replies {
    pub fn bind(fixture: &Fixture, scope: &Scope, endpoint: &dyn Endpoint) -> Result<Self, Diagnostic> {
        let mut constants = HashMap::new();
        let mut varies = !endpoint.is_known();
        for used in &fixture.uses {
            let is_fresh = || used.name.starts_with(STATE_PREFIX) || built_in(&used.name).is_some();
            if used.name.starts_with(ECHO) || scope.declared(&used.name).is_none() && is_fresh() {
                varies = true;
            } else if let Some(value) = scope.value(&used.name).map_err(|problem| problem.at(&used.span))? {
                constants.insert(used.name.clone(), value);
            } else if !used.has_default() {
                return Err(used.undefined(scope.names()));
            }
        }
        if varies {
            return Ok(Self::Varying(fixture.replies.clone(), constants));
        }
        fixture.replies.iter().map(|reply| endpoint.prepare(reply, scope)).collect::<Result<_, _>>().map(Self::Fixed)
    }

    pub fn count(&self) -> usize {
        match self {
            Self::Fixed(replies) => replies.len(),
            Self::Varying(replies, _) => replies.len(),
        }
    }

    /// Whether any does more than answer.
    pub fn has_fault_or_forward(&self) -> bool {
        match self {
            Self::Fixed(replies) => replies.iter().any(|reply| reply.fault.is_some() || reply.passes_on),
            Self::Varying(replies, _) => replies.iter().any(|reply| reply.fault.is_some() || reply.forwards),
        }
    }

    /// The last reply repeats.
    pub fn at(
        &self,
        place: usize,
        request: &View,
        state: &Value,
        endpoint: &dyn Endpoint,
    ) -> Result<Cow<'_, PreparedReply>, Diagnostic> {
        match self {
            Self::Fixed(replies) => Ok(Cow::Borrowed(&replies[place.min(replies.len() - 1)])),
            Self::Varying(replies, constants) => endpoint
                .prepare(&replies[place.min(replies.len() - 1)], &RequestVariables { request, state, constants })
                .map(Cow::Owned),
        }
    }
}

struct RequestVariables<'a> {
    request: &'a View<'a>,
    state: &'a Value,
    constants: &'a HashMap<String, Value>,
}

impl Variables for RequestVariables<'_> {
    fn value(&self, name: &str) -> Result<Option<Value>, Diagnostic> {
        let Some(part) = name.strip_prefix(ECHO) else {
            let in_state =
                || Path::dotted(name.strip_prefix(STATE_PREFIX)?)?.find(self.state).filter(|value| !value.is_null());
            return Ok(self
                .constants
                .get(name)
                .cloned()
                .or_else(|| in_state().map(Cow::into_owned))
                .or_else(|| built_in(name)));
        };
        match Subject::parse(part, true)?.read(self.request, false) {
            Ok(value) => Ok(value.map(Cow::into_owned)),
            Err(Unreadable::Malformed(_)) => Ok(None),
            Err(Unreadable::Unknown(cause)) => Err(Diagnostic::error(cause)),
        }
    }

    fn names(&self) -> Vec<String> {
        Vec::new()
    }
}
