//! A request as the step that sends it.

use std::path::Path;

use serde_json::json;

use super::export::{enabled, items_of, text_of};
use super::url;
use super::variables::{CollectionVariables, TextPiece, pieces};
use crate::import::attachments::Attachments;
use crate::import::credentials::{is_name_of_secret, is_name_of_secret_member};
use crate::import::raw_json::{self, WAS_BARE};
use crate::import::step::{add_named, has_header};
use crate::source::Diagnostic;
use crate::value::Value;

pub struct RequestConverter<'a> {
    pub variables: &'a mut CollectionVariables,
    pub attachments: &'a mut Attachments,
    /// The collection's.
    pub folder: &'a Path,
    /// Where its test will be.
    pub test: &'a Path,
    /// The parts that its step lacks.
    pub gaps: Vec<Diagnostic>,
}

pub fn method_of(request: &Value) -> String {
    request["method"].as_str().unwrap_or("GET").to_uppercase()
}

impl RequestConverter<'_> {
    /// `auth` and `settings` are the ones that hold for it, its own or inherited.
    pub fn step(&mut self, request: &Value, auth: &Value, settings: &Value) -> Result<Value, Diagnostic> {
        let method = method_of(request);
        let mut step =
            url::step_for(&method, if request.is_string() { request } else { &request["url"] }, self.variables)?;
        for (name, text) in headers_of(request) {
            let template = match text.split_once(' ').filter(|_| name.to_lowercase().ends_with("authorization")) {
                Some((scheme, token)) => {
                    format!("{} {}", self.variables.template(scheme)?, self.variables.credential("token", token)?)
                }
                None => self.named_value(&name, &text)?,
            };
            add_named(&mut step["headers"], name.trim(), template);
        }
        let of_auth = self.add_auth(&mut step, auth).err();
        self.gaps.extend(of_auth);
        let takes_a_body =
            !["GET", "HEAD", "COPY", "PURGE", "UNLOCK"].contains(&&*method) || settings["disableBodyPruning"] == true;
        if takes_a_body && request["body"]["disabled"] != true {
            let mut with_body = step.clone();
            match self.add_body(&mut with_body, &request["body"]) {
                Ok(()) => step = with_body,
                Err(cause) => self.gaps.push(cause),
            }
        }
        match (&settings["followRedirects"], &settings["maxRedirects"]) {
            (Value::Bool(false), _) => step["redirects"] = false.into(),
            (_, Value::Number(most)) => step["redirects"] = most.clone().into(),
            _ => {}
        }
        if settings["strictSSL"] == false {
            step["tls"] = json!({"insecure": true});
        }
        let unmatched = ["disableCookies", "followOriginalHttpMethod", "followAuthorizationHeader"];
        let used = unmatched.into_iter().filter(|setting| settings[setting] == true);
        self.gaps.extend(used.map(|setting| Diagnostic::error(format!("the setting `{setting}` has no counterpart"))));
        Ok(step)
    }

    fn named_value(&mut self, name: &str, text: &str) -> Result<String, Diagnostic> {
        if is_name_of_secret(name) { self.variables.credential(name, text) } else { self.variables.template(text) }
    }

    fn add_auth(&mut self, step: &mut Value, auth: &Value) -> Result<(), Diagnostic> {
        let kind = auth["type"].as_str().unwrap_or("noauth");
        // Format 2.0 has an object here, and 2.1 a list.
        let setting = |key: &str| {
            let listed =
                || enabled(items_of(&auth[kind])).find(|(name, _)| name == key).map(|(_, entry)| &entry["value"]);
            auth[kind].get(key).or_else(listed).map(text_of).filter(|text| !text.is_empty())
        };
        let text = |key| setting(key).unwrap_or_default();
        let (place, name, template) = match kind {
            "noauth" => return Ok(()),
            // Postman sends nothing for these.
            "bearer" | "oauth2" | "apikey" if ["token", "accessToken", "key"].map(setting) == [None, None, None] => {
                return Ok(());
            }
            "basic" => {
                // Some APIs take their key as the user, with no password.
                let user = self
                    .named_value(if setting("password").is_some() { "user" } else { "api_key" }, &text("username"))?;
                let password = self.variables.credential("password", &text("password"))?;
                remove_header(step, "authorization");
                step["auth"] = json!({"basic": {"user": user, "password": password}});
                return Ok(());
            }
            "bearer" => (
                "headers",
                "Authorization".to_owned(),
                format!("Bearer {}", self.variables.credential("token", &text("token"))?),
            ),
            "oauth2" => {
                let token = self.variables.credential("access_token", &text("accessToken"))?;
                let scheme = self.variables.template(setting("headerPrefix").as_deref().unwrap_or("Bearer").trim())?;
                match setting("addTokenTo").as_deref() {
                    Some("queryParams") => ("query", "access_token".to_owned(), token),
                    _ => ("headers", "Authorization".to_owned(), format!("{scheme} {token}")),
                }
            }
            "apikey" => {
                let place = if text("in") == "query" { "query" } else { "headers" };
                (place, text("key"), self.variables.credential("api_key", &text("value"))?)
            }
            other => return Err(Diagnostic::error(format!("the auth `{other}` has no counterpart"))),
        };
        if place == "headers" {
            remove_header(step, &name);
        }
        step[place][name] = template.into();
        Ok(())
    }

    fn add_body(&mut self, step: &mut Value, body: &Value) -> Result<(), Diagnostic> {
        match body["mode"].as_str().unwrap_or_default() {
            "" => {}
            "raw" => self.add_raw(step, &text_of(&body["raw"]), &body["options"]["raw"]["language"])?,
            "urlencoded" if body["urlencoded"].is_string() => return Err(Diagnostic::error("its form is one text")),
            "urlencoded" => {
                for (name, entry) in enabled(items_of(&body["urlencoded"])) {
                    add_named(&mut step["form"], &name, self.named_value(&name, &text_of(&entry["value"]))?);
                }
            }
            "formdata" => {
                for (name, entry) in enabled(items_of(&body["formdata"])) {
                    for part in self.parts(&name, entry)? {
                        add_named(&mut step["multipart"], &name, part);
                    }
                }
            }
            "file" if body["file"]["content"].is_string() => {
                step["text"] = self.variables.template(&text_of(&body["file"]["content"]))?.into()
            }
            "file" => step["file"] = self.file(&body["file"]["src"])?.into(),
            // The key `graphql` would also demand an answer without errors.
            "graphql" => {
                step["json"]["query"] = self.variables.template(&text_of(&body["graphql"]["query"]))?.into();
                let written = text_of(&body["graphql"]["variables"]);
                if !written.trim().is_empty() {
                    let unfit = || Diagnostic::error("its GraphQL variables are not JSON");
                    step["json"]["variables"] = self.json(&raw_json::parse(&written).ok_or_else(unfit)?)?;
                }
            }
            other => return Err(Diagnostic::error(format!("the body mode `{other}` has no counterpart"))),
        }
        Ok(())
    }

    fn add_raw(&mut self, step: &mut Value, text: &str, language: &Value) -> Result<(), Diagnostic> {
        if text.is_empty() {
            return Ok(());
        }
        let implied_type = match raw_json::parse(text) {
            Some(parsed) => {
                step["json"] = self.json(&parsed)?;
                "application/json"
            }
            None => {
                step["text"] = self.variables.template(text)?.into();
                "text/plain"
            }
        };
        let media_type = match language.as_str() {
            Some(language @ ("json" | "xml" | "javascript")) => format!("application/{language}"),
            Some("html") => "text/html".to_owned(),
            _ => "text/plain".to_owned(),
        };

        if media_type != implied_type && !has_header(step, "content-type") {
            step["headers"]["Content-Type"] = media_type.into();
        }
        Ok(())
    }

    /// In Postman the quotes decide a value's type, and here the variable would.
    fn json(&mut self, parsed: &Value) -> Result<Value, Diagnostic> {
        raw_json::map_texts("", parsed, &mut |key, text| {
            let (is_bare, text) = text.strip_prefix(WAS_BARE).map_or((false, text), |bare| (true, bare));
            // Postman puts a value between the quotes as it is, so that its escapes are read as JSON's.
            if !is_bare && !is_name_of_secret_member(key) && self.variables.brings_any(text, &['\\']) {
                return Err(Diagnostic::error(format!("`{text}` brings an escape into its JSON")));
            }
            let template = if is_name_of_secret_member(key) {
                self.variables.credential(key, text)?
            } else {
                self.variables.template(text)?
            };
            let is_a_text = match pieces(text)?[..] {
                [TextPiece::Variable(name)] if name.starts_with('$') => {
                    !["$timestamp", "$randomInt", "$randomBoolean", "$randomBankAccount"].contains(&name)
                }
                [TextPiece::Variable(name)] => {
                    !self.variables.is_written(name) && self.variables.fixed_text(name).is_some()
                }
                _ => true,
            };
            let only_placeholder = template.strip_suffix("}}").filter(|start| start.rfind("{{") == Some(0));
            match only_placeholder {
                Some(start) if is_bare => Ok(format!("{start} | from_json}}}}")),
                Some(start) if !is_a_text => Ok(format!("{start} | text}}}}")),
                None if is_bare => Err(Diagnostic::error(format!("`{text}` stands without quotes in its JSON"))),
                _ => Ok(template),
            }
        })
    }

    fn parts(&mut self, name: &str, entry: &Value) -> Result<Vec<Value>, Diagnostic> {
        let mut parts = match (entry["type"].as_str(), &entry["src"]) {
            (Some("file"), Value::Array(paths)) if !paths.is_empty() => {
                paths.iter().map(|path| Ok(json!({"file": self.file(path)?}))).collect::<Result<_, Diagnostic>>()?
            }
            (Some("file"), path) => vec![json!({"file": self.file(path)?})],
            _ => vec![json!({"text": self.named_value(name, &text_of(&entry["value"]))?})],
        };
        for part in &mut parts {
            match entry["contentType"].as_str().filter(|stated| !stated.is_empty()) {
                Some(stated) => part["type"] = self.variables.template(stated)?.into(),
                None if part["text"].is_string() => *part = part["text"].take(),
                None => {}
            }
        }
        Ok(parts)
    }

    fn file(&mut self, path: &Value) -> Result<String, Diagnostic> {
        let written = path
            .as_str()
            .filter(|path| !path.is_empty())
            .ok_or_else(|| Diagnostic::error("it names no file to send"))?;
        self.attachments.add(self.folder, written, self.test)
    }
}

/// Format 2.0 allows one text with a line for each.
fn headers_of(request: &Value) -> Vec<(String, String)> {
    let listed = enabled(items_of(&request["header"])).map(|(name, entry)| (name, text_of(&entry["value"])));
    let lines = request["header"].as_str().unwrap_or_default().lines().filter(|line| !line.starts_with("//"));
    let written =
        lines.filter_map(|line| line.split_once(':')).map(|(name, text)| (name.to_owned(), text.trim().to_owned()));
    listed.chain(written).collect()
}

fn remove_header(step: &mut Value, name: &str) {
    if let Some(headers) = step.get_mut("headers").and_then(Value::as_object_mut) {
        headers.retain(|other, _| !other.eq_ignore_ascii_case(name));
    }
}
