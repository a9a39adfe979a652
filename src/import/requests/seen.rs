//! A request as some tool has it, before it becomes a step.

use crate::value::Value;

/// In a text, it stands on both sides of the name of an environment variable.
pub const AROUND_VARIABLE: char = '\u{F8FF}';

pub type TextPairs = Vec<(String, String)>;

pub struct Requests {
    pub requests: Vec<SeenRequest>,
    pub remarks: Vec<String>,
}

#[derive(Default)]
pub struct SeenRequest {
    /// In its source, such as "line 3".
    pub place: String,
    pub method: String,
    /// Empty if nothing of it could be read.
    pub url: String,
    pub headers: TextPairs,
    /// `USER:PASSWORD`.
    pub login: Option<String>,
    pub body: Option<String>,
    /// Those of a multipart body.
    pub parts: TextPairs,
    /// Further keys of its step.
    pub settings: Vec<(&'static str, Value)>,
    /// A pattern. Without one, any status will do.
    pub status: Option<Value>,
    pub answer_headers: TextPairs,
    pub answer_body: String,
    /// What could not be converted. Each becomes a `todo`.
    pub gaps: Vec<String>,
}

impl SeenRequest {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }
}
