//! The words that Postman adds to chai, as in `pm.response.to.be.ok`.

use http::StatusCode;
use serde_json::json;

use super::Translator;
use super::term::Term;
use crate::import::postman::effects::{Claim, PlaceRoot};
use crate::value::Value;

impl Translator<'_> {
    pub(super) fn response_word(&mut self, word: &str) -> Option<Claim> {
        let between = |least: u16, end: u16| json!({"$gte": least, "$lt": end});
        let only = |status: u16| json!({"$eq": status});
        self.has_status(match word {
            "json" => return self.is_json(),
            "withBody" => return self.response_method("body", &[]),
            "info" => between(100, 200),
            "success" => between(200, 300),
            "redirection" => between(300, 400),
            "clientError" => between(400, 500),
            "serverError" => between(500, 600),
            "error" => between(400, 600),
            "ok" => only(200),
            "accepted" => only(202),
            "withoutContent" => only(204),
            "badRequest" => only(400),
            "unauthorized" | "unauthorised" => only(401),
            "forbidden" => only(403),
            "notFound" => only(404),
            "notAcceptable" => only(406),
            "rateLimited" => only(429),
            _ => return None,
        })
    }

    pub(super) fn response_method(&mut self, method: &str, arguments: &[Term]) -> Option<Claim> {
        let text = Term::Place(self.of_answer(PlaceRoot::Text)?);
        match (method, arguments) {
            ("status" | "statusReason", [Term::Constant(Value::String(phrase))]) => self.has_reason(phrase),
            ("status" | "statusCode", [status]) => self.equals(&Term::Place(PlaceRoot::Status.into()), status),
            ("header", [name]) => Some(Claim::present(&self.header(name)?)),
            ("header", [name, wanted]) => {
                self.header_text(name).and_then(|text| self.equals(&Term::Place(text), wanted))
            }
            ("body", []) => self.truthy(&text),
            ("body", [Term::Regex(expression)]) => self.matches(&text, expression),
            ("body", [wanted]) if wanted.is_text() => self.equals(&text, wanted),
            ("jsonBody", []) => self.is_json(),
            ("body" | "jsonBody", [wanted @ (Term::Record(..) | Term::List(_))]) => {
                self.json_body().and_then(|body| self.equals(&body, wanted))
            }
            ("jsonBody", [path, wanted @ ..]) => {
                let mut keys = path.as_str()?.split(['.', '[', ']']).filter(|key| !key.is_empty());
                let member = keys.try_fold(self.json_body()?, |object, key| self.member(object, key, true))?;
                match wanted.first() {
                    Some(wanted) => self.equals(&member, wanted),
                    None => self.equals(&member, &Term::Undefined).map(Claim::not),
                }
            }
            ("jsonSchema", [schema, ..]) => self.json_body().and_then(|body| self.fits_schema(&body, schema)),
            _ => None,
        }
    }

    pub(super) fn is_reason_phrase(&self, path: &str) -> bool {
        ["pm.response.status", "responseCode.name"].contains(&path)
    }

    /// The phrase stands for its status.
    pub(super) fn has_reason(&mut self, phrase: &str) -> Option<Claim> {
        let is_meant =
            |number: &u16| StatusCode::from_u16(*number).is_ok_and(|status| status.canonical_reason() == Some(phrase));
        self.has_status(json!({"$eq": (100..600).find(is_meant)?}))
    }

    fn has_status(&self, pattern: Value) -> Option<Claim> {
        Some(Claim::Fits(self.of_answer(PlaceRoot::Status)?, pattern))
    }

    fn is_json(&mut self) -> Option<Claim> {
        self.json_body().map(|_| Claim::Always(true))
    }
}
