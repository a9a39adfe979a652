//! A file of curl commands.

use std::path::Path;

use serde_json::json;

use super::seen::{AROUND_VARIABLE, Requests, SeenRequest};
use super::shell::{self, ShellCommand};
use crate::limits;
use crate::message::FORM_TYPE;
use crate::source::{Diagnostic, Source, shown};

/// The long names of the short options. A `=` says that it takes a value.
const SHORT_OPTIONS: &str = "X:request= H:header= d:data= F:form= u:user= b:cookie= A:user-agent= e:referer= m:max-time= \
    o:output= w:write-out= D:dump-header= G:get I:head L:location k:insecure f:fail s:silent S:show-error v:verbose i:include \
    g:globoff N:no-buffer #:progress-bar";
const OTHERS_WITH_A_VALUE: &str =
    "url json data-raw data-binary data-ascii data-urlencode form-string oauth2-bearer connect-timeout";
/// They change only what curl prints, or what it can take.
const OF_NO_EFFECT: &str = "output write-out dump-header silent show-error verbose include no-buffer progress-bar \
    no-progress-meter compressed connect-timeout http1.1 http2 basic path-as-is";

#[derive(Default)]
struct CurlCommand {
    request: SeenRequest,
    data: Vec<String>,
    /// Those that apply unless a header says otherwise.
    implied_headers: Vec<(&'static str, &'static str)>,
    puts_data_in_query: bool,
    follows_redirects: bool,
    has_no_globs: bool,
    removes_content_type: bool,
}

pub fn read(path: &Path) -> Result<Requests, Diagnostic> {
    let commands = shell::commands_in(&Source::read(path, &limits::FILE_SIZE)?.text)
        .map_err(|line| Diagnostic::error(format!("{}:{line}: this quote is never closed", shown(path))))?;
    let has_curl = commands.iter().any(|command| arguments_of(command).is_some());
    let requests = commands.iter().filter(|command| has_curl && command.words[0] != "set").map(request_of).collect();
    Ok(Requests { requests, remarks: Vec::new() })
}

/// `None` for another program. A prompt may come first.
fn arguments_of(command: &ShellCommand) -> Option<&[String]> {
    let words = command.words.strip_prefix(&["$".to_owned()]).unwrap_or(&command.words);
    words.split_first().filter(|(program, _)| *program == "curl").map(|(_, arguments)| arguments)
}

/// A gap never repeats the command, which may hold credentials.
fn request_of(command: &ShellCommand) -> SeenRequest {
    let place = format!("line {}", command.line);
    let read = match arguments_of(command) {
        None => Err("this is no curl command".to_owned()),
        Some(_) if command.is_computed => Err("only a shell can work out its arguments".to_owned()),
        Some(arguments) => CurlCommand::read(arguments),
    };
    match read {
        Ok(request) => SeenRequest { place, ..request },
        Err(cause) => SeenRequest {
            gaps: vec![format!("convert the command in {place} by hand: {cause}")],
            place,
            ..SeenRequest::default()
        },
    }
}

fn is_among(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|known| known == name)
}

/// `None` for a URL with a set such as `{a,b}` or a range such as `[1-3]`. A backslash makes a bracket plain.
fn without_globs(url: &str) -> Option<String> {
    let insides = |opening: char, closing: char| {
        let starts = url.match_indices(opening).filter(|(at, _)| !url[..*at].ends_with('\\'));
        starts.filter_map(move |(at, _)| url[at + 1..].split([opening, closing]).next())
    };
    let is_a_bound = |text: &str| text.len() == 1 || text.starts_with(|letter: char| letter.is_ascii_digit());
    let is_a_range = |inside: &str| inside.split_once('-').is_some_and(|(from, to)| is_a_bound(from) && is_a_bound(to));
    let stands_for_several = insides('{', '}').any(|inside| inside.contains(',')) || insides('[', ']').any(is_a_range);
    let plain = ["[", "]", "{", "}"]
        .into_iter()
        .fold(url.to_owned(), |url, bracket| url.replace(&format!("\\{bracket}"), bracket));
    (!stands_for_several).then_some(plain)
}

impl CurlCommand {
    fn read(arguments: &[String]) -> Result<SeenRequest, String> {
        let mut command = Self::default();
        let mut words = arguments.iter().map(String::as_str);
        let short_options = || SHORT_OPTIONS.split_whitespace().filter_map(|option| option.split_once(':'));
        while let Some(word) = words.next() {
            if let Some(name) = word.strip_prefix("--") {
                let takes_a_value = is_among(OTHERS_WITH_A_VALUE, name)
                    || short_options().any(|(_, long)| long.strip_suffix('=') == Some(name));
                command.apply(name, if takes_a_value { words.next().unwrap_or_default() } else { "" })?;
            } else if let Some(mut letters) = word.strip_prefix('-') {
                while let Some(letter) = letters.chars().next() {
                    let (short, long) = short_options()
                        .find(|(short, _)| short.starts_with(letter))
                        .ok_or(format!("-{letter} has no counterpart"))?;
                    letters = &letters[short.len()..];
                    match long.strip_suffix('=') {
                        Some(name) if letters.is_empty() => command.apply(name, words.next().unwrap_or_default())?,
                        Some(name) => command.apply(name, std::mem::take(&mut letters))?,
                        None => command.apply(long, "")?,
                    }
                }
            } else {
                command.apply("url", word)?;
            }
        }
        command.finish()
    }

    fn apply(&mut self, option: &str, value: &str) -> Result<(), String> {
        let request = &mut self.request;
        let mut add_header = |name: &str, value: &str| request.headers.push((name.to_owned(), value.trim().to_owned()));
        let reads_a_file = value.starts_with('@') || option == "form" && (value.contains("=@") || value.contains("=<"));
        match (option, value.split_once(if option == "header" { ':' } else { '=' })) {
            ("data" | "data-binary" | "data-ascii" | "data-urlencode" | "json" | "header" | "form", _)
                if reads_a_file =>
            {
                return Err(format!("--{option} reads a file"));
            }
            ("header", Some((name, ""))) => self.removes_content_type |= name.eq_ignore_ascii_case("content-type"),
            ("header", Some((name, value))) => add_header(name, value),
            ("cookie", Some(_)) => add_header("Cookie", value),
            ("user-agent" | "referer", _) => add_header(option, value),
            ("oauth2-bearer", _) => add_header("Authorization", &format!("Bearer {value}")),
            ("url", _) if request.url.is_empty() => request.url = value.to_owned(),
            ("url", _) => return Err("it has several URLs, or a redirection".to_owned()),
            ("request", _) => request.method = value.to_owned(),
            ("head", _) => request.method = "HEAD".to_owned(),
            ("user", _) => request.login = Some(value.to_owned()),
            ("form", Some((_, text)))
                if [";type=", ";filename=", ";headers=", ";encoder="].iter().any(|setting| text.contains(setting)) =>
            {
                return Err("a part of its form has settings".to_owned());
            }
            ("form" | "form-string", Some((name, text))) => {
                request.parts.push((name.to_owned(), text.trim_matches('"').to_owned()))
            }
            ("data" | "data-raw" | "data-binary" | "data-ascii", _) => self.data.push(value.to_owned()),
            ("data-urlencode", Some((name, text))) => self
                .data
                .push(format!("{name}={}", form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>())),
            ("json", _) => {
                // Its pieces are joined with nothing between them.
                let earlier = self.data.pop().unwrap_or_default();
                self.data.push(earlier + value);
                self.implied_headers.extend([("Content-Type", "application/json"), ("Accept", "application/json")]);
            }
            ("globoff", _) => self.has_no_globs = true,
            ("get", _) => self.puts_data_in_query = true,
            ("location", _) => self.follows_redirects = true,
            ("insecure", _) => request.settings.push(("tls", json!({"insecure": true}))),
            ("max-time", _) if value.parse().is_ok_and(|seconds: f64| seconds > 0.0) => {
                request.settings.push(("timeout", format!("{value}s").into()))
            }
            ("fail" | "fail-with-body", _) => request.status = Some(json!({"$lt": 400})),
            _ if is_among(OF_NO_EFFECT, option) => {}
            _ => {
                return Err(format!(
                    "--{} has no counterpart in this form",
                    option.split('=').next().unwrap_or_default()
                ));
            }
        }
        Ok(())
    }

    fn finish(mut self) -> Result<SeenRequest, String> {
        let request = &mut self.request;
        if !self.has_no_globs {
            request.url = without_globs(&request.url).ok_or("its URL stands for several")?;
        }
        let names = request.headers.iter().chain(&request.parts).map(|(name, _)| name);
        if names.chain([&request.method]).any(|name| name.contains(&*AROUND_VARIABLE) || name.contains("{{")) {
            return Err("a variable stands for a name or the method".to_owned());
        }
        let data = Some(self.data.join("&")).filter(|_| !self.data.is_empty());
        match data {
            _ if request.url.is_empty() => return Err("it has no URL".to_owned()),
            Some(data) if self.puts_data_in_query => {
                request.url += &format!("{}{data}", if request.url.contains('?') { '&' } else { '?' })
            }
            Some(_) if self.removes_content_type => return Err("it sends a body without a type".to_owned()),
            Some(data) => {
                request.body = Some(data);
                self.implied_headers.push(("Content-Type", FORM_TYPE));
            }
            None => {}
        }
        for (name, value) in self.implied_headers {
            if request.header(name).is_none() {
                request.headers.push((name.to_owned(), value.to_owned()));
            }
        }
        if request.method.is_empty() {
            request.method =
                if request.body.is_some() || !request.parts.is_empty() { "POST" } else { "GET" }.to_owned();
        }
        request.settings.extend((!self.follows_redirects).then_some(("redirects", false.into())));
        Ok(self.request)
    }
}
