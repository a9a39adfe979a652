//! Pieces that tests and environments share.

use std::path::PathBuf;
use std::time::Duration;

use crate::schema::ServiceSpec;
use crate::source::{Diagnostic, Span};
use crate::template::{Expr, Placeholder, Template, Variables};
use crate::value;

/// Headers, a query or a form. A value that is a list repeats its name.
#[derive(Clone, Debug, Default)]
pub struct Pairs(pub Vec<(String, Expr)>);

impl Pairs {
    pub fn fill(&self, variables: &dyn Variables) -> Result<Vec<(String, String)>, Diagnostic> {
        let mut filled = Vec::new();
        for (name, value) in &self.0 {
            filled.extend(value.texts(variables)?.into_iter().map(|text| (name.clone(), text)));
        }
        Ok(filled)
    }

    pub fn has(&self, header: &str) -> bool {
        self.0.iter().any(|(name, _)| name.eq_ignore_ascii_case(header))
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &Placeholder> {
        self.0.iter().flat_map(|(_, value)| value.placeholders())
    }

    /// Adds those of `defaults` whose names are not there.
    pub fn fall_back_on(&mut self, defaults: &Self) {
        let missing: Vec<_> = defaults.0.iter().filter(|(name, _)| !self.has(name)).cloned().collect();
        self.0.extend(missing);
    }

    /// Adds a header unless one of that name is there.
    pub fn default_to(&mut self, header: &str, value: &str) {
        if !self.has(header) {
            self.0.push((header.to_owned(), Expr::constant(value)));
        }
    }
}

#[derive(Clone, Debug, Default)]
pub enum Content {
    #[default]
    None,
    Json(Expr),
    Text(Template),
    Form(Pairs),
    Multipart(Vec<Part>),
    File(FilePath),
    Bytes(bytes::Bytes),
    /// A gRPC stream. The expression gives a list.
    Messages(Expr),
    Graphql(Box<GraphqlRequest>),
    Events(Vec<EventToSend>),
}

#[derive(Clone, Debug)]
pub struct GraphqlRequest {
    pub query: Template,
    pub variables: Option<Expr>,
    pub operation: Option<Template>,
}

/// A server-sent event of a reply.
#[derive(Clone, Debug)]
pub struct EventToSend {
    pub name: Option<Template>,
    pub id: Option<Template>,
    pub data: Content,
    pub delay: Option<Interval>,
}

#[derive(Clone, Debug)]
pub struct Part {
    pub name: String,
    pub content: Content,
    pub filename: Option<Template>,
    pub content_type: Option<Template>,
}

/// A path that is relative to the file in which it is written.
#[derive(Clone, Debug)]
pub struct FilePath(pub Template);

impl FilePath {
    pub fn fill(&self, variables: &dyn Variables) -> Result<PathBuf, Diagnostic> {
        Ok(self.0.span.source.folder().join(self.0.text(variables)?))
    }
}

#[derive(Clone, Debug)]
pub enum Interval {
    Fixed(Duration),
    Varying(Template),
}

impl Interval {
    pub fn fill(&self, variables: &dyn Variables) -> Result<Duration, Diagnostic> {
        match self {
            Self::Fixed(duration) => Ok(*duration),
            Self::Varying(text) => value::duration_in(&text.text(variables)?).map_err(|cause| text.span.error(cause)),
        }
    }

    pub fn fill_if_set(interval: &Option<Self>, variables: &dyn Variables) -> Result<Option<Duration>, Diagnostic> {
        interval.as_ref().map(|interval| interval.fill(variables)).transpose()
    }
}

#[derive(Clone, Debug)]
pub enum CommandLine {
    Shell(Template),
    /// A program and its arguments, which no shell sees. There is at least one word.
    Words(Vec<Template>, Span),
}

impl CommandLine {
    pub fn span(&self) -> &Span {
        match self {
            Self::Shell(script) => &script.span,
            Self::Words(_, span) => span,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct TlsSpec {
    pub ca: Option<FilePath>,
    /// A certificate and its key.
    pub identity: Option<(FilePath, FilePath)>,
    pub insecure: bool,
}

#[derive(Clone, Debug)]
pub struct Proto {
    pub source: ProtoSource,
    /// The full name of the one service that counts, if not all do.
    pub service: Option<String>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ProtoSource {
    Files {
        files: Vec<PathBuf>,
        import_paths: Vec<PathBuf>,
    },
    DescriptorSet(PathBuf),
    Inline(ServiceSpec),
    /// `OWNER/MODULE` in the Buf registry.
    Buf(String),
    Reflection,
}

impl ProtoSource {
    pub fn is_fetched(&self) -> bool {
        matches!(self, Self::Buf(_) | Self::Reflection)
    }
}
