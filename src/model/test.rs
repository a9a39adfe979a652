use std::fmt;
use std::time::Duration;

use itertools::Itertools;

use super::{CommandLine, Content, FilePath, Fixture, Identity, Interval, Pairs, Proto, Reference, TlsSpec};
use crate::message::Method;
use crate::pattern::{Check, Pattern, RequestSpec, Subject};
use crate::source::Span;
use crate::template::{Layer, Placeholder, Template};

#[derive(Clone, Debug)]
pub struct Test {
    pub identity: Identity,
    pub span: Span,
    pub tags: Vec<String>,
    pub variables: Layer,
    /// The test runs once for each. Empty when it has no `data`.
    pub rows: Vec<Layer>,
    /// Its own, by service. They are tried before the environment's.
    pub fixtures: Vec<(Reference, Vec<Fixture>)>,
    pub steps: Vec<Step>,
    pub cleanup: Vec<Step>,
    /// Counted over all steps.
    pub calls: CallChecks,
    pub timeout: Option<Duration>,
    pub retries: Option<u32>,
    /// The placeholders in its fixtures and in `calls`. Steps and variables know their own.
    pub uses: Vec<Placeholder>,
}

impl Test {
    pub fn of_one_step(identity: Identity, span: &Span, step: Step) -> Self {
        Self { steps: vec![step], ..Self::empty(identity, span) }
    }

    pub fn empty(identity: Identity, span: &Span) -> Self {
        Self {
            identity,
            span: span.clone(),
            tags: Vec::new(),
            variables: Layer::default(),
            rows: Vec::new(),
            fixtures: Vec::new(),
            steps: Vec::new(),
            cleanup: Vec::new(),
            calls: CallChecks::default(),
            timeout: None,
            retries: None,
            uses: Vec::new(),
        }
    }

    /// With those of its cleanup.
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> + Clone {
        self.steps.iter().chain(&self.cleanup)
    }

    pub fn all_call_checks(&self) -> impl Iterator<Item = &CallChecks> {
        self.all_steps().map(|step| &step.calls).chain([&self.calls])
    }

    pub fn placeholders(&self) -> impl Iterator<Item = &Placeholder> {
        self.all_steps().flat_map(|step| &step.uses).chain(&self.uses)
    }

    /// The variables that later tests of its session can count on.
    pub fn produces(&self) -> impl Iterator<Item = &String> {
        let captures = self.steps.iter().flat_map(Step::all_captures);
        captures.filter(|capture| capture.certainty != Certainty::Incidental).flat_map(Capture::names)
    }
}

#[derive(Clone, Debug)]
pub struct Step {
    pub name: Option<String>,
    pub span: Span,
    pub action: Action,
    /// Without a check of the status, it must be a successful one.
    pub expect: Vec<Check>,
    pub calls: CallChecks,
    pub captures: Vec<Capture>,
    pub timeout: Option<Interval>,
    pub until: Option<Interval>,
    pub quiet: Option<Interval>,
    pub uses: Vec<Placeholder>,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => f.write_str(name),
            None => self.action.fmt(f),
        }
    }
}

impl Step {
    pub fn new(action: Action, expect: Vec<Check>, span: &Span) -> Self {
        Self {
            name: None,
            span: span.clone(),
            action,
            expect,
            calls: CallChecks::default(),
            captures: Vec::new(),
            timeout: None,
            until: None,
            quiet: None,
            uses: Vec::new(),
        }
    }

    pub fn all_captures(&self) -> impl Iterator<Item = &Capture> {
        self.captures.iter().chain(self.calls.entries.iter().flat_map(|entry| &entry.captures))
    }
}

#[derive(Clone, Debug)]
pub enum Action {
    Http(Box<HttpAction>),
    Grpc(Box<GrpcAction>),
    Exec(Box<ExecAction>),
}

impl Action {
    /// Whether its request is wrong on purpose.
    pub fn breaks_contract(&self) -> bool {
        matches!(self, Self::Http(http) if http.breaks_contract)
    }

    pub fn command_line(&self) -> Option<&CommandLine> {
        if let Self::Exec(exec) = self { Some(&exec.command) } else { None }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Http(http) => write!(f, "{} {}", http.method, http.url.template),
            Self::Grpc(grpc) => write!(f, "grpc {}", grpc.method.name),
            Self::Exec(exec) => match &exec.command {
                CommandLine::Shell(script) => write!(f, "$ {script}"),
                CommandLine::Words(words, _) => write!(f, "$ {}", words.iter().format(" ")),
            },
        }
    }
}

#[derive(Clone, Debug)]
pub struct HttpAction {
    pub method: Method,
    pub url: Url,
    pub query: Pairs,
    pub headers: Pairs,
    pub auth: Option<Auth>,
    pub content: Content,
    /// For when no header says. The default suits the content.
    pub media_type: Option<&'static str>,
    pub max_redirects: usize,
    /// Whether 301 and 302 turn every method into GET, and not only POST.
    pub redirects_as_get: bool,
    pub keeps_cookies: bool,
    /// HTTP/2 by prior knowledge. Over TLS it is negotiated anyway.
    pub http2: bool,
    /// Whether the request is wrong on purpose.
    pub breaks_contract: bool,
    pub tls: TlsSpec,
}

impl HttpAction {
    pub const USUAL_REDIRECTS: usize = 10;

    pub fn new(method: Method, url: Url) -> Self {
        Self {
            method,
            url,
            query: Pairs::default(),
            headers: Pairs::default(),
            auth: None,
            content: Content::None,
            media_type: None,
            max_redirects: Self::USUAL_REDIRECTS,
            redirects_as_get: false,
            keeps_cookies: false,
            http2: false,
            breaks_contract: false,
            tls: TlsSpec::default(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Url {
    pub template: Template,
    /// Whether a pair of `query` that the URL already has is left out.
    pub skips_repeats: bool,
}

#[derive(Clone, Debug)]
pub enum Auth {
    Basic { user: Template, password: Template },
    Bearer(Template),
}

#[derive(Clone, Debug)]
pub struct GrpcAction {
    /// `Method`, `Service/Method` or `package.Service/Method`.
    pub method: Reference,
    /// Without one, the environment's service that has the method.
    pub target: Option<Template>,
    pub proto: Option<Proto>,
    pub metadata: Pairs,
    pub auth: Option<Auth>,
    pub content: Content,
    pub gzip: bool,
    pub tls: Option<TlsSpec>,
    /// Whether a server that cannot be reached always counts as the status `Unavailable`, and not as an error.
    pub unreachable_is_status: bool,
    /// Whether the server may be asked for a schema that nothing else has.
    pub may_reflect: bool,
}

#[derive(Clone, Debug)]
pub struct ExecAction {
    pub command: CommandLine,
    pub stdin: Option<Template>,
    pub env: Pairs,
    pub cwd: Option<FilePath>,
}

#[derive(Clone, Debug, Default)]
pub struct CallChecks {
    pub entries: Vec<CallCheck>,
    /// Where `only: true` forbids the calls that no entry mentions.
    pub only: Option<Span>,
}

impl CallChecks {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.only.is_none()
    }
}

#[derive(Clone, Debug)]
pub struct CallCheck {
    pub name: Option<String>,
    pub service: Reference,
    pub request: RequestSpec,
    /// `None` means at least one.
    pub count: Option<Pattern>,
    pub within: Option<Interval>,
    /// The entries whose calls must have arrived first.
    pub after: Vec<Reference>,
    pub captures: Vec<Capture>,
}

#[derive(Clone, Debug)]
pub struct Capture {
    pub name: String,
    /// Other names for the same value.
    pub aliases: Vec<String>,
    pub subject: Subject,
    /// For a capture from a call: whether it reads the request and not the response.
    pub from_request: bool,
    pub regex: Option<regex::Regex>,
    pub secret: bool,
    pub certainty: Certainty,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Certainty {
    /// Finding nothing fails the test.
    Required,
    /// Finding nothing leaves the variable unset.
    Expected,
    /// The same, and no other test counts on it.
    Incidental,
}

impl Capture {
    pub fn new(name: impl Into<String>, subject: Subject, span: &Span) -> Self {
        Self {
            name: name.into(),
            aliases: Vec::new(),
            subject,
            from_request: false,
            regex: None,
            secret: false,
            certainty: Certainty::Required,
            span: span.clone(),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.name).chain(&self.aliases)
    }
}
