//! What an entry expects of its answer, and captures from it.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::predicate;
use super::query::{self, HurlQuery, QuerySource};
use super::syntax::{HurlLine, HurlValue};
use super::variables::FileVariables;
use crate::import::attachments::file_inside;
use crate::import::credentials::is_name_of_secret;
use crate::import::expectations::{Expectations, both, in_milliseconds, shortest};
use crate::import::soundness;
use crate::import::step::names_read_by;
use crate::limits;
use crate::value::Value;

/// Each method gives `None` for a line that has no counterpart.
pub struct HurlResponse<'a> {
    pub variables: &'a mut FileVariables,
    /// That of the Hurl file.
    pub folder: &'a Path,
    pub expect: Expectations,
    pub captures: Value,
    /// The steps after the request, for what `expect` and `capture` cannot state.
    pub later: Vec<Value>,
    /// The variables that this entry captures, which `expect` cannot use yet.
    pub captured: Vec<String>,
    /// Those that its captures have read so far.
    pub copied: Vec<String>,
}

impl HurlResponse<'_> {
    pub fn add_line(&mut self, line: &HurlLine) -> Option<()> {
        match (line.section, &line.values[..]) {
            ("", [value]) => {
                let (name, wanted) = (line.key.as_plain()?, predicate::operand(value, self.variables)?);
                // Of several cookies, one must have the value.
                let pattern = if name.eq_ignore_ascii_case("set-cookie") {
                    json!({"$contains": {"$in": [wanted]}})
                } else {
                    json!({"$eq": wanted})
                };
                self.add_check(HurlQuery::of_header(&name), &[], pattern)
            }
            ("Captures", words) => {
                let name = line.key.as_plain()?;
                let added = self.add_capture(&name, words);
                // Later steps can name it also where its capture is a `todo`.
                if added.is_none() {
                    self.variables.note_question(&name);
                }
                self.variables.note_write(&name);
                added
            }
            ("Asserts", [HurlValue::Word(query), HurlValue::Word(sign), body]) if query == "bytes" && sign == "==" => {
                self.add_body(body)
            }
            (
                "Asserts",
                [HurlValue::Word(query), HurlValue::Word(count), HurlValue::Word(sign), HurlValue::Scalar(size)],
            ) if [query, count, sign] == ["bytes", "count", "=="] => {
                let (whole, rest) =
                    size.as_u64().filter(|size| *size < 1 << 16).map(|size| (size / 3 * 4, size as usize % 3))?;
                let ending = ["", "[^=]{2}==", "[^=]{3}="][rest];
                self.expect.add(&["base64".to_owned()], &json!({"$regex": format!("^[^=]{{{whole}}}{ending}$")}))
            }
            ("Asserts", words) => {
                let (start, pattern) = predicate::split(words, self.variables)?;
                let (query, filters) = query::read(start, self.variables)?;
                self.add_check(query, filters, pattern)
            }
            _ => None,
        }
    }

    pub fn add_body(&mut self, body: &HurlValue) -> Option<()> {
        let bytes = match body {
            HurlValue::File(path) => {
                let path = file_inside(self.folder, &path.as_plain()?).ok()?;
                let is_small = path.metadata().ok()?.len() <= limits::FILE_SIZE.get() as u64 / 4;
                HurlValue::Bytes(is_small.then(|| std::fs::read(path).ok())??)
            }
            other => other.clone(),
        };
        match (predicate::operand(&bytes, self.variables), bytes) {
            (Some(text), _) => self.add_check(HurlQuery::of_body(), &[], json!({"$eq": text})),
            (None, HurlValue::Bytes(bytes)) => {
                self.expect.add(&["base64".to_owned()], &json!({"$eq": BASE64_STANDARD.encode(bytes)}))
            }
            _ => None,
        }
    }

    fn add_capture(&mut self, theirs: &str, words: &[HurlValue]) -> Option<()> {
        let name = self.variables.name(theirs);
        let (words, is_redacted) =
            words.strip_suffix(&[HurlValue::Word("redact".to_owned())]).map_or((words, false), |start| (start, true));
        let (query, filters) = query::read(words, self.variables)?;
        let mut steps = self.filter_steps(&name, &query, filters)?;
        match query.source {
            QuerySource::Variable(other) => {
                self.variables.note_need(&other);
                steps.insert(0, copy_step(&other, &name));
                self.copied.push(other);
            }
            QuerySource::Capture(mut capture) => {
                if is_redacted || is_name_of_secret(theirs) {
                    capture["secret"] = true.into();
                }
                soundness::check_steps(&[json!({"GET": "{{url}}", "capture": {&name: capture}})]).ok()?;
                // Hurl makes its captures in order, and here all are made before the later steps.
                let is_in_use = self.captured.contains(&name) || self.copied.contains(&name);
                let target = if is_in_use { self.variables.new_name(&name) } else { name.clone() };
                self.later.extend(is_in_use.then(|| copy_step(&target, &name)));
                self.captures[&target] =
                    if capture == json!({"from": capture["from"]}) { capture["from"].take() } else { capture };
            }
        }
        self.later.extend(steps);
        self.captured.push(name);
        Some(())
    }

    /// The steps that change the variable `name` from the query's value into that of its filters.
    fn filter_steps(&self, name: &str, query: &HurlQuery, filters: &[HurlValue]) -> Option<Vec<Value>> {
        let takes_a_list = query::is_word(filters.first(), &query::LIST_FILTERS);
        let only_hit = json!({"if": {name: {"$len": 1}}, "then": [copy_step(&format!("{name}.0"), name)]});
        // One node is a text here, and a set of nodes in Hurl.
        let is_of_nodes = takes_a_list && query.way.first().is_some_and(|key| key == "xpath");
        let as_list = json!({"if": {name: {"$is": "string"}}, "then": [{"set": {name: [format!("{{{{{name}}}}}")]}}]});
        let first = if is_of_nodes { Some(as_list) } else { query.is_selection.then_some(only_hit) };
        let steps: Vec<_> = first.into_iter().chain(query::filtered(name, filters)?).collect();
        soundness::check_steps(&steps).ok().map(|()| steps)
    }

    fn add_check(&mut self, query: HurlQuery, filters: &[HurlValue], pattern: Value) -> Option<()> {
        if filters.is_empty() && query.is_of_other_type_than(&pattern) {
            return None;
        }
        let uses_own_capture = names_read_by(&pattern).iter().any(|name| self.captured.contains(name));
        let direct = direct_pattern(&query, filters, &pattern).filter(|_| !uses_own_capture);
        if direct.is_some_and(|direct| self.expect.add(&query.way, &direct).is_some()) {
            return Some(());
        }
        let is_plain_variable = matches!(query.source, QuerySource::Variable(_)) && filters.is_empty();
        let name = match &query.source {
            QuerySource::Variable(name) if is_plain_variable => name.clone(),
            _ => self.variables.new_name("value"),
        };
        let mut steps = self.filter_steps(&name, &query, filters)?;
        // Hurl has a number for an XPath count or a `Max-Age`, and a capture has a text.
        let has_a_number = pattern.as_object()?.values().any(Value::is_number) && pattern.get("$len").is_none();
        if has_a_number && filters.is_empty() && query.gives_text() {
            steps.push(json!({"set": {&name: format!("{{{{{name} | number}}}}")}}));
        }
        let asks_for_existence = pattern.get("$exists").and_then(Value::as_bool);
        let pattern = match (asks_for_existence, &query.source) {
            (Some(_), _) if !filters.is_empty() => return None,
            (Some(_), QuerySource::Variable(_)) if self.variables.is_written(&name) => pattern,
            (Some(exists), _) => json!({if exists { "$ne" } else { "$eq" }: query.stand_in()}),
            (None, QuerySource::Variable(other)) => {
                self.variables.note_need(other);
                pattern
            }
            (None, _) => pattern,
        };
        let stand_in = query.stand_in();
        steps.push(json!({"check": {&name: shortest(&pattern)}}));
        soundness::check_steps(&steps).ok()?;
        match query.source {
            QuerySource::Variable(_) if is_plain_variable => {}
            QuerySource::Variable(other) => steps.insert(0, copy_step(&other, &name)),
            QuerySource::Capture(mut capture) => {
                if asks_for_existence.is_some() {
                    capture["default"] = stand_in;
                }
                soundness::check_steps(&[json!({"GET": "{{url}}", "capture": {&name: capture}})]).ok()?;
                self.captures[&name] = capture;
            }
        }
        self.later.extend(steps);
        Some(())
    }
}

fn copy_step(from: &str, to: &str) -> Value {
    json!({"set": {to: format!("{{{{{from}}}}}")}})
}

/// The pattern for `expect`, if that can state it.
fn direct_pattern(query: &HurlQuery, filters: &[HurlValue], pattern: &Value) -> Option<Value> {
    let asks_for_existence = pattern.get("$exists").is_some();
    match (query.way.first()?.as_str(), filters) {
        ("duration", []) => in_milliseconds(pattern),
        (_, []) if !query.is_selection || asks_for_existence => Some(pattern.clone()),
        (_, []) if pattern.get("$contains").is_some() => Some(pattern.clone()),
        (_, []) => pattern.get("$eq").map(|only_hit| json!({"$eq": [only_hit]})),
        // Hurl gives no list for fewer than two hits. A single hit that is itself a list needs the later steps.
        ("paths", [HurlValue::Word(count)]) if count == "count" && query.is_selection => {
            let is_several = pattern["$eq"].as_u64().is_some_and(|wanted| wanted > 1);
            let several = both(pattern, &json!({"$gt": 1})).or_else(|| both(pattern, &json!({"$gte": 2})))?;
            let selects_items = query.way.last()?.ends_with(']') && !asks_for_existence;
            selects_items.then(|| json!({"$len": if is_several { shortest(pattern) } else { several }}))
        }
        ("paths" | "xpath", [HurlValue::Word(count)]) if count == "count" && !asks_for_existence => {
            let is_none = *pattern == json!({"$eq": 0}) && query.way[0] == "xpath";
            let mut of_length = json!({"$len": shortest(pattern)});
            // `$len` also counts the characters of a text, which Hurl refuses to.
            if query.way[0] == "paths" {
                of_length["$is"] = "array".into();
            }
            Some(if is_none { json!({"$exists": false}) } else { of_length })
        }
        _ => None,
    }
}
