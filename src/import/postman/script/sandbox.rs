//! The names that Postman gives a script: `pm`, the older globals, and JavaScript's own.

use serde_json::json;
use tree_sitter::Node;

use super::Translator;
use super::term::{Computation, Term};
use crate::import::credentials::{is_name_of_secret, is_name_of_secret_member, telling_words};
use crate::import::postman::effects::{Claim, PlaceRoot, ScriptEffect, ValuePlace};
use crate::value::Value;

const SCOPES: [&str; 5] =
    ["pm.environment", "pm.variables", "pm.globals", "pm.collectionVariables", "pm.iterationData"];
const OLDER_SCOPES: [&str; 3] = ["environment", "globals", "data"];
const LIBRARIES: [&str; 6] = ["moment", "uuid", "tv4", "btoa", "lodash", "chai"];
/// Any other name throws, unless a script has declared it.
const GLOBALS: &str = "pm postman tests request environment globals data iteration responseBody responseCode \
    responseCookies responseHeaders responseTime console require _ tv4 cheerio CryptoJS crypto xml2Json atob btoa \
    Buffer URL URLSearchParams TextDecoder TextEncoder Array BigInt Boolean Date Error Infinity Intl JSON Map Math NaN \
    Number Object Promise RangeError RegExp Set String Symbol SyntaxError TypeError Uint8Array decodeURI \
    decodeURIComponent encodeURI encodeURIComponent escape unescape isFinite isNaN parseFloat parseInt";
/// What the function of a `pm.test` is given. No script can spell this name.
const DONE: &str = "done of pm.test";

impl<'a> Translator<'a> {
    /// The value of a name that this script has not declared.
    pub(super) fn undeclared(&mut self, name: &str) -> Option<Term> {
        if GLOBALS.split_whitespace().any(|known| known == name) {
            return self.global(name);
        }
        // As after `moment = require('moment')`.
        let value = if LIBRARIES.contains(&name) { Term::Global(name.to_owned()) } else { Term::Unknown };
        self.variables.assigned_by_scripts.contains(name).then_some(value)
    }

    /// The value of a name such as `pm.response.code`.
    pub(super) fn global(&mut self, path: &str) -> Option<Term> {
        Some(match path {
            "pm.response.code" | "responseCode.code" => Term::Place(self.of_answer(PlaceRoot::Status)?),
            "pm.response.responseTime" | "responseTime" => Term::Place(self.of_answer(PlaceRoot::Duration)?),
            "responseBody" => Term::Place(self.of_answer(PlaceRoot::Text)?),
            "pm.response.to" => Term::assertion(Term::Global("pm.response".to_owned())),
            "pm.request.method" | "request.method" => Term::constant(self.context.method.as_str()),
            "pm.info.requestName" | "request.name" => Term::constant(self.context.title.clone()?),
            "pm.request.body.raw" | "request.data" => self.with_variables(&self.context.raw_body.clone()?)?,
            _ if path.starts_with("tests.") => self.scopes.get(path).map(|_| Term::constant(true))?,
            _ => match path.split_once('.') {
                Some((scope, name)) if OLDER_SCOPES.contains(&scope) && name != "hasOwnProperty" => self.variable(name),
                _ => Term::Global(path.to_owned()),
            },
        })
    }

    /// For the objects that a careful script asks about.
    pub(super) fn is_there(&self, path: &str) -> Option<bool> {
        match path {
            "pm" | "pm.info" | "pm.request" => Some(true),
            "pm.response" | "pm.response.headers" => Some(self.context.has_answer),
            _ => None,
        }
    }

    pub(super) fn of_answer(&self, root: PlaceRoot) -> Option<ValuePlace> {
        self.context.has_answer.then(|| root.into())
    }

    pub(super) fn header(&self, name: &Term) -> Option<ValuePlace> {
        let name = name
            .as_str()
            .filter(|name| name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter)))?;
        self.of_answer(PlaceRoot::Header(name.to_lowercase()))
    }

    /// Of a header that came several times, Postman gives the last.
    /// That takes two steps, so it is done for `Set-Cookie` alone.
    pub(super) fn header_text(&mut self, name: &Term) -> Option<ValuePlace> {
        let header = self.header(name)?;
        if header.root != PlaceRoot::Header("set-cookie".to_owned()) {
            return Some(header);
        }
        let text = self.stored("cookie", &Term::Place(header))?;
        let last = ScriptEffect::Set {
            name: text.name(),
            value: format!("{{{{{}.[-1]}}}}", text.name()).into(),
            source: None,
        };
        let is_list = [Claim::present(&text), Claim::Fits(text.clone(), json!({"$is": "array"}))];
        self.branch(Claim::all(is_list), vec![last], Vec::new());
        Some(text)
    }

    pub(super) fn json_body(&mut self) -> Option<Term> {
        let body = self.of_answer(PlaceRoot::Json)?;
        self.effects.push(ScriptEffect::Parse);
        Some(Term::Place(body))
    }

    fn variable(&mut self, theirs: &str) -> Term {
        Term::Place(ValuePlace::variable(&self.variables.note_read_by_script(theirs)))
    }

    /// A text in which Postman's placeholders are filled.
    fn with_variables(&mut self, text: &str) -> Option<Term> {
        let template = self.variables.template(text).ok()?;
        let name = self.new_local("text");
        self.set_to(&name, template.into(), None);
        Some(Term::Computed(format!("{name} | text"), Computation::Text))
    }

    /// For a value that a script keeps under `name`.
    pub(super) fn note_if_credential(&mut self, name: &str, term: &Term) {
        let texts: Vec<&str> = match term {
            Term::Text(pieces) => pieces.iter().filter_map(Term::as_str).flat_map(telling_words).collect(),
            other => other.as_str().into_iter().flat_map(str::split_whitespace).collect(),
        };
        for text in texts.into_iter().filter(|text| is_name_of_secret_member(name) && !text.contains("{{")) {
            self.variables.note_credential(name, text);
        }
    }

    fn write(&mut self, theirs: &str, term: &Term) -> Option<Term> {
        let name = self.variables.name(theirs);
        match term.as_str() {
            // Postman fills the placeholders in a value when it is used.
            Some(text) => {
                self.variables.note_given_text(theirs, text);
                let template = if is_name_of_secret(theirs) {
                    self.variables.credential(theirs, text)
                } else {
                    self.variables.template(text)
                };
                self.set_to(&name, template.ok()?.into(), None);
            }
            None => {
                self.note_if_credential(theirs, term);
                self.set(&name, term)?;
            }
        }
        self.variables.note_write(theirs);
        Some(Term::Undefined)
    }

    pub(super) fn call_global(&mut self, path: &str, written: &[Node<'a>]) -> Option<Term> {
        let only_shows = |place: usize| match path {
            "pm.test" | "pm.expect.fail" | "Error" => place == 0,
            "pm.expect" | "chai.expect" => place == 1,
            _ => path.starts_with("console.") || ["pm.visualizer.set", "pm.test.skip"].contains(&path),
        };
        let read = |(place, node): (usize, &Node<'a>)| {
            if only_shows(place) { self.for_display(*node) } else { self.expression(*node) }
        };
        let arguments: Vec<Term> = written.iter().enumerate().map(read).collect::<Option<_>>()?;
        match (path, &arguments[..]) {
            ("pm.test", [title, callback]) => {
                self.under_title(title, |own| own.call_function(callback, vec![Term::Global(DONE.to_owned())]))?;
            }
            ("pm.expect" | "chai.expect", [subject, ..]) => return Some(Term::assertion(subject.clone())),
            ("pm.expect.fail", [] | [_]) => self.fail(arguments.first().unwrap_or(&Term::Unknown)),
            ("Error", [message]) => return Some(Term::record([("message".to_owned(), message.clone())].into())),
            (DONE, []) => {}
            (DONE, [error]) => {
                let has_failed = self.truthy(error)?;
                self.choose(
                    has_failed,
                    |own| {
                        own.fail(error);
                        Some(Term::Undefined)
                    },
                    |_| Some(Term::Undefined),
                )?;
            }
            // The next request runs in any case, and after the last one the run ends.
            ("postman.setNextRequest" | "pm.execution.setNextRequest", [Term::Constant(next)]) => {
                (next.as_str() == self.context.next_title.as_deref()).then_some(())?;
            }
            ("pm.test", [_]) => {}
            _ if only_shows(usize::MAX) => {}
            _ => {
                return self
                    .call_on_variables(path, &arguments)
                    .or_else(|| self.call_on_answer(path, &arguments))
                    .or_else(|| self.call_built_in(path, &arguments));
            }
        }
        Some(Term::Undefined)
    }

    fn call_on_variables(&mut self, path: &str, arguments: &[Term]) -> Option<Term> {
        let (scope, method) = path.rsplit_once('.')?;
        let verb = match scope {
            "postman" => method.strip_suffix("EnvironmentVariable").or(method.strip_suffix("GlobalVariable"))?,
            _ => Some(method).filter(|_| SCOPES.contains(&scope) || OLDER_SCOPES.contains(&scope))?,
        };
        match (verb, arguments.first()?.as_str()?, &arguments[1..]) {
            ("get", name, []) => Some(self.variable(name)),
            ("has" | "hasOwnProperty", name, []) => {
                let value = self.variable(name);
                self.equals(&value, &Term::Undefined).map(Claim::not).map(Term::of_claim)
            }
            ("set", name, [value]) => self.write(name, value),
            ("unset" | "clear", name, []) => self.write(name, &Term::Undefined),
            ("replaceIn", text, []) => self.with_variables(text),
            _ => None,
        }
    }

    fn call_on_answer(&mut self, path: &str, arguments: &[Term]) -> Option<Term> {
        match (path, arguments) {
            ("pm.response.json", []) => self.json_body(),
            ("JSON.parse", [Term::Place(text)]) if text.root == PlaceRoot::Text => self.json_body(),
            ("pm.response.text", []) => self.global("responseBody"),
            ("pm.response.headers.get" | "postman.getResponseHeader", [name]) => {
                self.header_text(name).map(Term::Place)
            }
            ("pm.response.headers.has" | "responseHeaders.hasOwnProperty", [name]) => {
                Some(Term::of_claim(Claim::present(&self.header(name)?)))
            }
            _ => None,
        }
    }

    fn call_built_in(&mut self, path: &str, arguments: &[Term]) -> Option<Term> {
        let computed = |expression: &str, kind| Some(Term::Computed(expression.to_owned(), kind));
        match (
            path.strip_prefix("lodash.")
                .or(path.strip_prefix("_."))
                .map_or(path.to_owned(), |name| format!("_.{name}"))
                .as_str(),
            arguments,
        ) {
            ("require", [name]) => {
                name.as_str().filter(|name| LIBRARIES.contains(name)).map(|name| Term::Global(name.to_owned()))
            }
            ("JSON.parse", [Term::Constant(Value::String(text))]) => {
                serde_json::from_str(text).ok().map(Term::of_value)
            }
            ("JSON.parse", [text]) => {
                let parsed = self.filtered(text, "from_json", Computation::Json)?;
                self.place_of(&parsed).map(Term::Place)
            }
            ("JSON.stringify", [value]) => self.filtered(value, "json", Computation::Text),
            ("String", [value]) => Some(Term::joined([Term::constant(""), value.clone()])),
            ("Boolean", [value]) => self.truthy(value).map(Term::of_claim),
            ("btoa", [text]) => self.filtered(text, "base64", Computation::Text),
            ("Math.floor" | "Math.round" | "Math.trunc" | "parseInt", [Term::Random { span, start }]) => {
                Some(random(*span, *start))
            }
            // Of the numbers that are computed here, none has a fraction.
            ("Math.floor" | "Math.round", [whole @ Term::Computed(expression, _)]) if expression.ends_with("| int") => {
                Some(whole.clone())
            }
            ("parseInt", [text] | [text, Term::Constant(_)])
                if arguments.get(1).is_none_or(|base| base.as_whole_number() == Some(10)) =>
            {
                self.as_number(text, "int")
            }
            ("Number" | "parseFloat", [text]) => self.as_number(text, "number"),
            ("Math.random", []) => Some(Term::Random { span: 1, start: 0 }),
            ("_.random", [least, most]) => {
                let (least, most) = (least.as_whole_number()?, most.as_whole_number()?);
                (least <= most).then(|| random(most - least + 1, least))
            }
            ("uuid" | "uuid.v4" | "crypto.randomUUID", []) => computed("uuid", Computation::Text),
            ("Date.now", []) => computed("now", Computation::Milliseconds),
            ("Date", _) => self.new_date(Computation::Date, arguments),
            ("moment" | "moment.utc", _) => self.new_date(Computation::Moment, arguments),
            ("RegExp", [pattern, flags @ ..]) => {
                super::syntax::regex(pattern.as_str()?, flags.first().map_or(Some(""), Term::as_str)?).map(Term::Regex)
            }
            ("_.each" | "_.forEach", [list, callback]) => self.search(list, "forEach", callback),
            ("Array.isArray" | "_.isArray", [value]) => self.fits(value, json!({"$is": "array"})).map(Term::of_claim),
            ("Number.isInteger", [value]) => self.fits(value, json!({"$is": "integer"})).map(Term::of_claim),
            ("tv4.validate", [value, schema]) => self.fits_schema(value, schema).map(Term::of_claim),
            _ => None,
        }
    }
}

/// One of `count` whole numbers.
fn random(count: i64, least: i64) -> Term {
    let shift = if least == 0 { String::new() } else { format!(" | plus: {least}") };
    Term::Computed(format!("random | pick: {count}{shift}"), Computation::Number)
}
