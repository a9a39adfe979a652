//! Hurl's files. Each becomes a test, with a step for each entry.

mod cursor;
mod predicate;
mod query;
mod request;
mod response;
mod syntax;
mod variables;

use std::path::Path;

use cursor::HurlText;
use request::{EntryOptions, HurlRequest};
use response::HurlResponse;
use serde_json::json;
pub use syntax::starts_request;
use syntax::{HurlEntry, HurlLine, HurlValue};
use variables::FileVariables;

use super::attachments::Attachments;
use super::credentials::{is_name_of_secret, without_credentials};
use super::expectations::Expectations;
use super::folder::{FileContent, Imported, SourceFile};
use super::soundness;
use super::step::{request_step, require_compared_secrets, todo_step};
use crate::limits;
use crate::message::percent_decoded;
use crate::source::{Diagnostic, Source, listing, shown};
use crate::value::{self, Map, Style, Value, to_yaml};

pub fn convert(sources: &[SourceFile]) -> Result<Imported, Diagnostic> {
    let (mut imported, mut attachments) = (Imported::of("request"), Attachments::default());
    for SourceFile { path, place } in sources {
        let source = Source::read(path, &limits::DATA_SIZE)?;
        let source =
            if source.text.contains('\n') { source } else { Source::new(path, source.text.replace('\r', "\n")) };
        let test = place.with_extension("yaml");
        let mut file = FileConverter {
            source: path,
            test: &test,
            imported: &mut imported,
            attachments: &mut attachments,
            variables: FileVariables::default(),
        };
        let steps: Vec<Value> = syntax::entries(&source)?.iter().flat_map(|entry| file.steps_of(entry)).collect();
        if steps.is_empty() {
            imported.left_out.push(format!("{}: it has no request to send", shown(path)));
            continue;
        }
        let text = to_yaml(&file.finish(steps), Style::Compact);
        imported.add_file(test, FileContent::Text(text))?;
    }
    if imported.files.is_empty() {
        return Err(Diagnostic::error(imported.left_out.join("; ")));
    }
    imported.files.extend(attachments.into_files());
    Ok(imported)
}

struct FileConverter<'a> {
    source: &'a Path,
    test: &'a Path,
    imported: &'a mut Imported,
    attachments: &'a mut Attachments,
    variables: FileVariables,
}

impl FileConverter<'_> {
    fn steps_of(&mut self, entry: &HurlEntry) -> Vec<Value> {
        // Each is a line's number and its text.
        let mut gaps: Vec<(usize, String)> = Vec::new();
        let is_variable =
            |line: &&HurlLine| line.section == "Options" && line.key.as_plain().as_deref() == Some("variable");
        let mut steps = Vec::new();
        for line in entry.request.lines.iter().filter(is_variable) {
            self.assignment(line)
                .map_or_else(|| gaps.push((line.number, line.written.to_owned())), |step| steps.push(step));
        }
        let (mut request, options) = self.request(entry, &mut gaps);
        if options.is_skipped || options.repeats == Some(0) {
            self.imported.notes.push(format!(
                "{}:{}: this entry is skipped, and is left out",
                shown(self.source),
                entry.line
            ));
            return steps;
        }
        let later = self.add_response(entry, &mut request, &mut gaps);
        if request.get("until").is_some() && later.iter().any(|step| step.get("check").is_some()) {
            gaps.push((entry.line, "repeat this request until the checks after it hold".to_owned()));
        }
        let mut own = [vec![request], later].concat();
        if let Err(cause) = soundness::check_steps(&own) {
            gaps.push((entry.line, format!("write this request by hand, since {}", cause.message)));
            own.clear();
        }
        if options.delay_ms > 0 && !own.is_empty() {
            self.imported.notes.push(format!(
                "{}:{}: its `delay` is a `sleep`, and `until` would serve better",
                shown(self.source),
                entry.line
            ));
            own.insert(0, json!({"exec": format!("sleep {}", options.delay_ms as f64 / 1000.0)}));
        }
        if let Some(count) = options.repeats.filter(|count| *count > 1 && !own.is_empty()) {
            own = vec![json!({"each": Vec::from_iter(1..=count), "as": self.variables.new_name("round"), "do": own})];
        }
        self.imported.converted += usize::from(gaps.is_empty());
        for (line, written) in gaps {
            let step = todo_step(written.trim());
            self.imported.left_out.push(format!("{}:{line}: {}", shown(self.source), value::text(&step["todo"])));
            steps.push(step);
        }
        [steps, own].concat()
    }

    /// For the option `variable: NAME=VALUE`.
    fn assignment(&mut self, line: &HurlLine) -> Option<Value> {
        let [HurlValue::Text(text)] = &line.values[..] else { return None };
        let (name, text) = text.split_once('=')?;
        let (name, plain) = (name.as_plain()?.trim().to_owned(), text.as_plain().unwrap_or_default());
        let value = match serde_json::from_str::<Value>(&plain) {
            Ok(Value::String(quoted)) => self.variables.named_value(&name, &HurlText::plain(&quoted)).into(),
            Ok(scalar) if !scalar.is_array() && !scalar.is_object() && !is_name_of_secret(&name) => scalar,
            _ => self.variables.named_value(&name, &text).trim_matches('"').into(),
        };
        let ours = self.variables.note_write(&name);
        let constant = Some(value::text(&value).into_owned()).filter(|text| !text.contains("{{"));
        self.variables.constants.extend(constant.map(|text| (name, text)));
        Some(json!({"set": {ours: value}}))
    }

    fn request(&mut self, entry: &HurlEntry, gaps: &mut Vec<(usize, String)>) -> (Value, EntryOptions) {
        let step = request_step(entry.method, self.url(&entry.url));
        let (folder, options) = (self.source.parent().unwrap_or(Path::new(".")), EntryOptions::default());
        let mut request = HurlRequest {
            variables: &mut self.variables,
            attachments: self.attachments,
            folder,
            test: self.test,
            step,
            options,
        };
        gaps.extend(
            entry
                .request
                .lines
                .iter()
                .filter(|line| request.add_line(line).is_none())
                .map(|line| (line.number, line.written.to_owned())),
        );
        if entry.request.body.as_ref().is_some_and(|body| request.add_body(body).is_none()) {
            gaps.push((entry.line, "give the next request its body".to_owned()));
        }
        request.add_settings(entry.method);
        (request.step, request.options)
    }

    /// A password or a key in it becomes a secret.
    fn url(&mut self, url: &HurlText) -> String {
        let template = self.variables.url(url);
        without_credentials(&template, |name, text| self.variables.secret(name, &percent_decoded(text)))
    }

    /// Gives the steps that follow the request.
    fn add_response(&mut self, entry: &HurlEntry, request: &mut Value, gaps: &mut Vec<(usize, String)>) -> Vec<Value> {
        let folder = self.source.parent().unwrap_or(Path::new("."));
        let mut response = HurlResponse {
            variables: &mut self.variables,
            folder,
            expect: Expectations::default(),
            captures: json!({}),
            later: Vec::new(),
            captured: Vec::new(),
            copied: Vec::new(),
        };
        if let Some((version, status, message)) = &entry.response {
            let is_expected = |status: u16| response.expect.add(&["status".to_owned()], &json!({"$eq": status}));
            let has_status = *status == "*" || status.parse().ok().and_then(is_expected).is_some();
            if !has_status || !["HTTP", "HTTP/*"].contains(version) {
                gaps.push((entry.line, format!("{version} {status}")));
            }
            // Hurl makes the captures first, so a header's check can use one.
            let (captures, checks): (Vec<_>, Vec<_>) =
                message.lines.iter().partition(|line| line.section == "Captures");
            let unconverted = captures.into_iter().chain(checks).filter(|line| response.add_line(line).is_none());
            gaps.extend(unconverted.map(|line| (line.number, line.written.to_owned())));
            if message.body.as_ref().is_some_and(|body| response.add_body(body).is_none()) {
                gaps.push((entry.line, "check the body of the next request's answer".to_owned()));
            }
        }
        request["expect"] = response.expect.written();
        if response.captures != json!({}) {
            request["capture"] = response.captures;
        }
        response.later
    }

    fn finish(self, mut steps: Vec<Value>) -> Value {
        let FileVariables { inputs, optional, secrets, .. } = &self.variables;
        let (mut declared_secrets, mut plain) = (secrets.declarations(), Map::new());
        for name in inputs.iter().chain(optional) {
            if is_name_of_secret(name) { &mut declared_secrets } else { &mut plain }.insert(name.clone(), Value::Null);
        }
        let of_inputs = (!inputs.is_empty())
            .then(|| format!("these variables have no value, so give them with -V: {}", listing(inputs)));
        self.imported.notes.extend(
            [secrets.note(), of_inputs].into_iter().flatten().map(|note| format!("{}: {note}", shown(self.source))),
        );
        if !inputs.is_empty() {
            let are_given: Map = inputs.iter().map(|name| (name.clone(), json!({"$ne": null}))).collect();
            steps.insert(0, json!({"name": "these come from -V", "check": are_given}));
        }
        let mut test = json!({"seamtest": 1});
        for (key, declared) in [("variables", plain), ("secrets", declared_secrets)]
            .into_iter()
            .filter(|(_, declared)| !declared.is_empty())
        {
            test[key] = declared.into();
        }
        test["steps"] = steps.into();
        secrets.embedded().replace_in(&mut test["steps"]);
        require_compared_secrets(&mut test["steps"], |name| secrets.has(name));
        test
    }
}
