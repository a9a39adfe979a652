//! Makes the steps of one test, in order.

use std::collections::HashSet;

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::json;

use super::seen::{AROUND_VARIABLE, SeenRequest, TextPairs};
use super::values::{KnownValues, plain, with_filters};
use crate::import::credentials::EmbeddedSecrets;
use crate::import::raw_json::has_key_with;
use crate::import::step::{add_named, any_status, request_step, todo_step};
use crate::message::{FORM_TYPE, percent_decoded};
use crate::value::{Map, Value};

/// A shorter secret is not looked for inside other texts.
const SHORTEST_EMBEDDED: usize = 6;

#[derive(Default)]
pub struct TestBuilder {
    steps: Vec<Value>,
    values: KnownValues,
    /// By scheme and host, the names of their variables.
    origins: IndexMap<String, String>,
    /// The names of those that answers have set, which the test's jar will send.
    cookies_in_jar: HashSet<String>,
    /// The variable that stands for every origin, if there is one.
    base: Option<String>,
}

impl TestBuilder {
    pub fn with_base(variable: String) -> Self {
        Self { base: Some(variable), ..Self::default() }
    }

    /// By their values, the names of the secrets so far.
    pub fn secrets(&self) -> &IndexMap<String, String> {
        &self.values.secrets
    }

    pub fn captured_values(&self) -> Vec<(usize, String, Value)> {
        self.values.captured_values()
    }

    /// Puts a placeholder wherever the steps so far have this text.
    pub fn use_variable(&mut self, name: &str, text: &str) {
        let embedded = EmbeddedSecrets::new([(&text.to_owned(), &name.to_owned())].into_iter());
        self.steps.iter_mut().for_each(|step| embedded.replace_in(step));
    }

    pub fn add(&mut self, mut request: SeenRequest) {
        self.steps.extend(request.gaps.iter().map(|gap| todo_step(gap)));
        if request.url.is_empty() {
            return;
        }
        let mut step = self.address(&mut request);
        self.add_body(&mut request, &mut step);
        for (name, text) in &request.headers {
            if let Some(template) = self.header(name, text) {
                add_named(&mut step["headers"], name, template);
            }
        }
        if let Some(login) = &request.login {
            let (user, password) = login.split_once(':').unwrap_or((login, ""));
            // Some APIs take their key as the user, with no password.
            let user = self.values.template(if password.is_empty() { "api_key" } else { "user" }, user);
            step["auth"] = json!({"basic": {"user": user, "password": self.values.template("password", password)}});
        }
        for (key, setting) in std::mem::take(&mut request.settings) {
            step[key] = setting;
        }
        step["expect"]["status"] = request.status.take().unwrap_or_else(any_status);
        self.learn_from_answer(&request);
        self.steps.push(step);
    }

    /// Also gives the environment variables that its secrets come from.
    pub fn finish(mut self) -> (Value, Vec<String>) {
        for (place, name, capture) in self.values.captures {
            self.steps[place]["capture"][name] = capture;
        }
        let long_enough = self.values.secrets.iter().filter(|(secret, _)| secret.len() >= SHORTEST_EMBEDDED);
        let embedded = EmbeddedSecrets::new(long_enough);
        self.steps.iter_mut().for_each(|step| embedded.replace_in(step));
        let variables: Map = self.origins.into_iter().map(|(origin, name)| (name, plain(&origin).into())).collect();
        let secrets = self
            .values
            .secrets
            .values()
            .map(|name| (name.clone(), format!("{{{{env.{}}}}}", name.to_uppercase()).into()));
        let mut test = json!({"seamtest": 1});
        for (key, members) in [("variables", variables), ("secrets", secrets.collect())] {
            if !members.is_empty() {
                test[key] = members.into();
            }
        }
        test["steps"] = self.steps.into();
        (test, self.values.secrets.values().map(|name| name.to_uppercase()).collect())
    }

    /// The start of its step. A login in the URL moves to `request`.
    fn address(&mut self, request: &mut SeenRequest) -> Value {
        let whole = request.url.split('#').next().unwrap_or_default();
        let (place, query) = whole.split_once('?').unwrap_or((whole, ""));
        let (scheme, rest) = place.split_once("://").map_or(("", place), |(scheme, rest)| (scheme, rest));
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (login, host) = authority.rsplit_once('@').map_or((None, authority), |(login, host)| (Some(login), host));
        let origin = match scheme {
            "" if host.starts_with(&*AROUND_VARIABLE) => host.to_owned(),
            "" => format!("http://{host}"),
            _ => format!("{scheme}://{host}"),
        };
        let base = self
            .base
            .clone()
            .unwrap_or_else(|| self.origins.entry(origin).or_insert_with(|| self.values.new_name("base_url")).clone());
        // A shell variable can stand for several segments.
        let segment = |text: &str| {
            self.values
                .variable("id", &percent_decoded(text))
                .map_or_else(|| with_filters(text, " | raw"), |name| format!("{{{{{name}}}}}"))
        };
        let mut url = format!("{{{{{base}}}}}{}", path.split('/').map(segment).join("/"));
        let pairs = pairs_of(query);
        if pairs.is_none() {
            url += &format!("?{}", self.pairs_as_written(query));
        }
        let mut step = request_step(&request.method, url);
        self.add_pairs(&mut step, "query", &pairs.unwrap_or_default());
        request.login = request.login.take().or(login.map(|login| percent_decoded(login).into_owned()));
        step
    }

    fn add_body(&mut self, request: &mut SeenRequest, step: &mut Value) {
        self.add_pairs(step, "multipart", &request.parts);
        let media_type = request.header("content-type").unwrap_or_default().to_lowercase();
        let json = request.body.as_deref().and_then(|body| serde_json::from_str::<Value>(body).ok());
        let implied_type = match (request.body.as_deref(), json) {
            (None, _) if request.parts.is_empty() => return,
            (None, _) => &media_type,
            // curl calls any data a form. It is sent with that type, and its secrets are still found.
            (_, Some(json))
                if (json.is_object() || json.is_array()) && !has_key_with(&json, &["{{", &AROUND_VARIABLE]) =>
            {
                step["json"] = self.values.in_json("", &json);
                "application/json"
            }
            (Some(body), Some(json)) => {
                // This finds its secrets, which get their placeholders at the end.
                self.values.in_json("", &json);
                step["text"] = plain(body).into();
                return;
            }
            (Some(body), _) if media_type.starts_with(FORM_TYPE) => {
                let Some(pairs) = pairs_of(body).filter(|pairs| !pairs.is_empty()) else {
                    step["text"] = self.pairs_as_written(body).into();
                    return;
                };
                self.add_pairs(step, "form", &pairs);
                FORM_TYPE
            }
            (Some(body), _) => {
                step["text"] = plain(body).into();
                return;
            }
        };
        request.headers.retain(|(name, _)| !name.eq_ignore_ascii_case("content-type") || media_type != implied_type);
    }

    fn add_pairs(&mut self, step: &mut Value, key: &str, pairs: &TextPairs) {
        for (name, text) in pairs {
            add_named(&mut step[key], name, self.values.template(name, text));
        }
    }

    /// The template for a query or a form that no map can state.
    fn pairs_as_written(&mut self, text: &str) -> String {
        let template = |pair: &str| {
            let (name, text) = pair.split_once('=').unwrap_or((pair, ""));
            let variable = self.values.variable(name, &percent_decoded(&text.replace('+', " ")));
            variable.map_or_else(|| plain(pair), |variable| format!("{}={{{{{variable}}}}}", plain(name)))
        };
        text.split('&').map(template).join("&")
    }

    /// `None` if nothing is left of it.
    fn header(&mut self, name: &str, text: &str) -> Option<String> {
        if name.eq_ignore_ascii_case("cookie") {
            let cookies = text.split(';').map(|cookie| cookie.trim().split_once('=').unwrap_or((cookie, "")));
            let own = cookies
                .filter(|(name, _)| !self.cookies_in_jar.contains(*name))
                .map(|(name, text)| format!("{name}={text}"))
                .join("; ");
            return (!own.is_empty()).then(|| self.values.template(name, &own));
        }
        Some(match text.split_once(' ').filter(|_| name.to_lowercase().ends_with("authorization")) {
            Some((scheme, token)) => format!("{} {}", plain(scheme), self.values.template("token", token)),
            None => self.values.template(name, text),
        })
    }

    fn learn_from_answer(&mut self, request: &SeenRequest) {
        let place = self.steps.len();
        if let Ok(json) = serde_json::from_str(&request.answer_body) {
            self.values.learn(place, "$", "value", &json);
        }
        for (name, text) in &request.answer_headers {
            match name.to_lowercase().as_str() {
                "set-cookie" => {
                    self.cookies_in_jar.extend(text.lines().filter_map(|line| Some(line.split_once('=')?.0.to_owned())))
                }
                lower if lower.starts_with("x-") || ["etag", "location"].contains(&lower) => {
                    self.values.learn(place, &format!("headers.{name}"), name, &text.as_str().into());
                }
                _ => {}
            }
        }
    }
}

/// `None` if a map would not send the same: a name has no value or cannot be a key, or an escape is not UTF-8.
fn pairs_of(text: &str) -> Option<TextPairs> {
    let pairs: TextPairs = form_urlencoded::parse(text.as_bytes()).into_owned().collect();
    let is_a_key = |name: &str| !name.contains("{{") && !name.contains(&*AROUND_VARIABLE);
    let is_same = text.split('&').all(|pair| pair.is_empty() || pair.contains('='))
        && !percent_decoded(text).contains(char::REPLACEMENT_CHARACTER)
        && pairs.iter().all(|(name, _)| is_a_key(name));
    is_same.then_some(pairs)
}
