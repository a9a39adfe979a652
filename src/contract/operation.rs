//! What a document says of one method on one path.

use std::fmt;
use std::sync::atomic::AtomicBool;

use super::path::PathTemplate;
use super::schemas::SchemaId;
use super::security::Security;
use super::style::ParameterStyle;
use crate::message::Method;

pub struct Operation {
    pub(super) method: Method,
    pub(super) path: PathTemplate,
    /// The paths of its servers, any of which can be a prefix of `path`. The last is empty.
    pub(super) bases: Vec<PathTemplate>,
    pub(super) pointer: String,
    pub(super) parameters: Vec<Parameter>,
    pub(super) body: Option<MediaContent>,
    pub(super) security: Security,
    /// By `200`, `2XX` or `DEFAULT`.
    pub(super) responses: Vec<(String, ResponseSpec)>,
    pub(super) is_reached: AtomicBool,
}

/// Also the header of a response or a part, and a field of Swagger's forms.
pub struct Parameter {
    pub name: String,
    pub place: ParameterPlace,
    pub is_required: bool,
    pub may_be_empty: bool,
    /// `None` if the document names an unknown one.
    pub style: Option<ParameterStyle>,
    pub schema: Option<SchemaId>,
    pub pointer: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ParameterPlace {
    Path,
    Query,
    Header,
    Cookie,
    Form,
}

pub struct MediaContent {
    pub is_required: bool,
    pub media: Vec<Media>,
    /// Swagger describes a form field by field, where OpenAPI has a schema.
    pub fields: Vec<Parameter>,
    pub pointer: String,
}

pub struct Media {
    /// A media type or a range, with its parameters.
    pub range: String,
    pub schema: Option<SchemaId>,
    pub encodings: Vec<Encoding>,
}

/// How one member of a form is sent.
pub struct Encoding {
    pub name: String,
    pub style: Option<ParameterStyle>,
    /// Media types or ranges. Empty allows any.
    pub ranges: Vec<String>,
    pub headers: Vec<Parameter>,
    pub pointer: String,
}

pub struct ResponseSpec {
    pub headers: Vec<Parameter>,
    pub body: Option<MediaContent>,
}

impl Operation {
    pub fn method(&self) -> &Method {
        &self.method
    }

    pub fn pointer(&self) -> &str {
        &self.pointer
    }

    /// Its path after that of its first server.
    pub fn whole_route(&self) -> String {
        self.bases.first().map(ToString::to_string).unwrap_or_default() + &self.path.to_string()
    }

    /// The path parameters, still percent-encoded, if `path` is this operation's.
    pub(super) fn fit(&self, path: &str) -> Option<Vec<(String, String)>> {
        self.bases.iter().find_map(|base| {
            let (start, rest) = base.split(path);
            base.parameters(start)?;
            self.path.parameters(rest)
        })
    }

    pub(super) fn overlaps(&self, route: &str) -> bool {
        self.bases.iter().any(|base| {
            let (start, rest) = base.split(route);
            base.overlaps(start) && self.path.overlaps(rest)
        })
    }
}

impl Parameter {
    pub fn is_same_as(&self, other: &Self) -> bool {
        let ignores_case = self.place == ParameterPlace::Header;
        self.place == other.place
            && (self.name == other.name || ignores_case && self.name.eq_ignore_ascii_case(&other.name))
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.place {
            ParameterPlace::Path => "path parameter",
            ParameterPlace::Query => "query parameter",
            ParameterPlace::Header => "header",
            ParameterPlace::Cookie => "cookie",
            ParameterPlace::Form => "form field",
        };
        write!(f, "the {kind} `{}`", self.name)
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}
