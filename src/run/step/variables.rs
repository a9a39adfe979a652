//! How steps set variables.

use super::StepRunner;
use crate::judge::Deviation;
use crate::judge::answer::{self, Captured};
use crate::limits;
use crate::model::Capture;
use crate::pattern::View;
use crate::source::{Diagnostic, Span};
use crate::template::{MAX_FILLED_BYTES, Variable};
use crate::value::Value;

/// How long each list was that a step appends to, so that only its last send adds to them.
pub struct ListLengths<'a>(Vec<(&'a Capture, usize)>);

impl StepRunner<'_> {
    /// Sets the variable. A required one that finds nothing gives a deviation.
    pub(super) fn capture(
        &mut self,
        capture: &Capture,
        message: Option<&View>,
    ) -> Result<Option<Deviation>, Diagnostic> {
        let value = match (answer::capture(capture, message)?, &capture.default) {
            (Captured::Value(value), _) => value,
            (Captured::Absent, Some(default)) => default.fill(&self.scope)?,
            (Captured::Absent, None) => Value::Array(Vec::new()),
            (Captured::Nothing, _) => return Ok(None),
            (Captured::Missed(deviation), _) => return Ok(Some(*deviation)),
        };
        if capture.appends {
            self.list_of(capture)?.extend(if let Value::Array(items) = value { items } else { vec![value] });
        } else {
            let variable = Variable { secret: capture.secret, ..Variable::constant(value) };
            for name in capture.names() {
                self.scope.capture(name, variable.clone());
            }
        }
        self.has_new_variables = true;
        if capture.secret {
            self.engine.hide(&self.scope.secrets_so_far());
        }
        Ok(None)
    }

    /// A secret stays one. A loop can put a variable into itself again and again, so the value's size is bounded.
    pub fn assign(&mut self, name: &str, value: Value, span: &Span) -> Result<(), Diagnostic> {
        match size_within(&value, limits::DEPTH.get()) {
            None => return Err(span.error(format!("`{name}` is nested deeper than {}", limits::DEPTH))),
            Some(bytes) if bytes > MAX_FILLED_BYTES => {
                return Err(span.error(format!("`{name}` grows past {} MiB", MAX_FILLED_BYTES >> 20)));
            }
            Some(_) => {}
        }
        let secret = self.scope.declared(name).is_some_and(|variable| variable.secret);
        self.scope.capture(name, Variable { secret, ..Variable::constant(value) });
        if secret {
            self.engine.hide(&self.scope.secrets_so_far());
        }
        self.scope.forget_those_that_read(name);
        self.has_new_variables = true;
        Ok(())
    }

    pub(super) fn list_lengths<'c>(
        &mut self,
        captures: impl Iterator<Item = &'c Capture>,
    ) -> Result<ListLengths<'c>, Diagnostic> {
        let mut lengths = Vec::new();
        for capture in captures.filter(|capture| capture.appends) {
            lengths.push((capture, self.list_of(capture)?.len()));
        }
        Ok(ListLengths(lengths))
    }

    pub(super) fn take_back_appends(&mut self, ListLengths(lengths): &ListLengths) -> Result<(), Diagnostic> {
        for (capture, length) in lengths {
            self.list_of(capture)?.truncate(*length);
        }
        Ok(())
    }

    fn list_of(&mut self, capture: &Capture) -> Result<&mut Vec<Value>, Diagnostic> {
        self.scope.list_mut(&capture.name, capture.secret).map_err(|problem| problem.at(&capture.span))
    }
}

/// About the bytes that it takes in memory. `None` if it is nested deeper than `depth`.
fn size_within(value: &Value, depth: usize) -> Option<usize> {
    let below = |part: &Value| size_within(part, depth.checked_sub(1)?);
    let own = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(below).sum::<Option<_>>()?,
        Value::Object(members) => {
            members.iter().map(|(key, member)| Some(key.len() + below(member)?)).sum::<Option<_>>()?
        }
        _ => 0,
    };
    Some(own + size_of::<Value>())
}
