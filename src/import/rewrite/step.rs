//! The one step of a test of E2Engine or Rumour.

use std::path::Path;

use serde_json::json;

use super::parts::Notation;
use crate::import::attachments::Attachments;
use crate::import::step::{add_named, has_header, request_step, todo_step};
use crate::model::{Action, ActionStep, CallCheck, Content, HttpAction, Interval};
use crate::pattern::{Check, Comparison, Operator, Rule};
use crate::source::Span;
use crate::value::Value;

pub struct StepRewriter<'a> {
    pub notation: &'a Notation,
    pub attachments: &'a mut Attachments,
    /// Where its test will be.
    pub test: &'a Path,
    /// The places of what has become a `todo`.
    pub gaps: Vec<Span>,
}

impl StepRewriter<'_> {
    /// The request, without its captures and its `proto`, and then the steps for what `expect` cannot state.
    pub fn steps(&mut self, original: &ActionStep) -> Vec<Value> {
        let Some(mut step) = self.request(&original.action) else { return vec![self.todo(&original.span)] };
        if let Some(Interval::Fixed(limit)) = original.timeout {
            step["timeout"] = format!("{}ms", limit.as_millis()).into();
        }
        let (mut expect, mut later) = (json!({}), Vec::new());
        for check in &original.expect {
            let mut with_check = expect.clone();
            match self.notation.add_check(&mut with_check, check) {
                Some(()) => expect = with_check,
                None => later.extend(
                    self.check_by_variable(check, &mut step).unwrap_or_else(|| vec![self.todo(check.pattern.span())]),
                ),
            }
        }
        for call in &original.calls.entries {
            match self.call(call) {
                Some(entry) => {
                    expect["calls"] = expect["calls"].as_array().into_iter().flatten().cloned().chain([entry]).collect()
                }
                None => later.push(self.todo(&call.request.span)),
            }
        }
        if expect != json!({}) {
            let after_request =
                step.as_object().map_or(0, |keys| keys.len() - usize::from(keys.contains_key("capture")));
            step.as_object_mut().map(|keys| keys.shift_insert(after_request, "expect".to_owned(), expect));
        }
        [vec![step], later].concat()
    }

    fn todo(&mut self, place: &Span) -> Value {
        self.gaps.push(place.clone());
        todo_step(place.location().text.trim())
    }

    fn request(&mut self, action: &Action) -> Option<Value> {
        match action {
            Action::Http(http) => self.http_request(http),
            Action::Grpc(grpc) => {
                let mut step = json!({"grpc": grpc.method.name, "target": self.notation.text(grpc.target.as_ref()?)});
                self.notation.add_pairs(&mut step, "headers", &grpc.metadata);
                self.notation.add_content(&mut step, &grpc.content).map(|()| step)
            }
            _ => None,
        }
    }

    fn http_request(&mut self, http: &HttpAction) -> Option<Value> {
        let url = self.notation.unescaped(&http.url.template);
        // A placeholder that comes first is never escaped.
        let url = if url.starts_with("{{") { url.replacen(" | raw}}", "}}", 1) } else { url };
        let mut query = http.query.clone();
        let written = url.split_once('?').map_or("", |(_, query)| query).replace(" | raw}}", "}}");
        let is_in_url = |name: &str, values: Value| {
            written
                .split('&')
                .any(|pair| pair.split_once('=').is_some_and(|(own, text)| own == name && values == json!([text])))
        };
        query.0.retain(|(name, values)| !http.url.skips_repeats || !is_in_url(name, self.notation.value(values)));
        let mut step = request_step(http.method.as_str(), url);
        self.notation.add_pairs(&mut step, "query", &query);
        self.notation.add_pairs(&mut step, "headers", &http.headers);
        if let Some(media_type) = http.media_type.filter(|_| !has_header(&step, "content-type")) {
            step["headers"]["Content-Type"] = media_type.into();
        }
        let Content::Multipart(parts) = &http.content else {
            return self.notation.add_content(&mut step, &http.content).map(|()| step);
        };
        for part in parts {
            let written = match &part.content {
                Content::Text(text) => self.notation.text(text).into(),
                Content::File(path) => {
                    json!({"file": self.attachments.add(path.0.span.source.folder(), path.0.as_literal()?, self.test).ok()?})
                }
                _ => return None,
            };
            add_named(&mut step["multipart"], &part.name, written);
        }
        Some(step)
    }

    fn call(&self, call: &CallCheck) -> Option<Value> {
        let mut entry = json!({"service": self.notation.name(&call.service.name)});
        entry.as_object_mut()?.extend(self.notation.request_pattern(&call.request)?.as_object()?.clone());
        if let Some(count) = &call.count {
            entry["count"] = self.notation.pattern(count, false)?;
        }
        Some(entry)
    }

    /// For a second check of one place, and for a comparison of texts whatever their types are.
    fn check_by_variable(&self, check: &Check, step: &mut Value) -> Option<Vec<Value>> {
        let name = format!(
            "checked_{}",
            step.get("capture").and_then(Value::as_object).map_or(0, |captures| captures.len()) + 1
        );
        let inner = if let Rule::Loose(inner) = check.pattern.rule() { inner } else { &check.pattern };
        let steps = match inner.rule() {
            Rule::Unbound(Operator::Compare(comparison), operand) => {
                let cast = if matches!(comparison, Comparison::Eq | Comparison::Ne) { "text" } else { "number" };
                let (operator, _) = Comparison::NAMED.into_iter().find(|(_, known)| known == comparison)?;
                vec![
                    json!({"set": {&name: format!("{{{{{name} | {cast}}}}}"), "wanted": self.notation.value(operand)}}),
                    json!({"check": {&name: {operator: format!("{{{{wanted | {cast}}}}}")}}}),
                ]
            }
            _ => vec![json!({"check": {&name: self.notation.pattern(&check.pattern, false)?}})],
        };
        step["capture"][name] = check.subject.most_likely().as_capture()?.into();
        Some(steps)
    }
}
