//! The steps that send something and get an answer.

use std::fmt;

use itertools::Itertools;

use super::{
    CallChecks, Capture, CommandLine, Content, FilePath, Interval, Pairs, Proto, ProtocolName, Reference, TlsSpec,
};
use crate::message::Method;
use crate::pattern::Check;
use crate::source::Span;
use crate::template::{Expr, Placeholder, Template};

#[derive(Clone, Debug)]
pub struct ActionStep {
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

impl fmt::Display for ActionStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.name {
            Some(name) => f.write_str(name),
            None => self.action.fmt(f),
        }
    }
}

impl ActionStep {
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
        self.captures.iter().chain(self.calls.captures())
    }
}

#[derive(Clone, Debug)]
pub enum Action {
    Http(Box<HttpAction>),
    Grpc(Box<GrpcAction>),
    Exec(Box<ExecAction>),
    WebSocket(Box<SocketAction>),
    Direct(Box<DirectAction>),
}

/// It goes straight to the target of a service, and is no call.
#[derive(Clone, Debug)]
pub struct DirectAction {
    /// Without one, the only service of its protocol.
    pub service: Option<Reference>,
    pub order: DirectOrder,
    /// Whether `until` may send it again although it changes something.
    pub may_resend: bool,
}

#[derive(Clone, Debug)]
pub enum DirectOrder {
    /// `params` gives a list.
    Sql {
        text: String,
        params: Option<Expr>,
    },
    /// There is at least one word.
    Redis(Vec<Template>),
    Publish(MessageToPublish),
}

#[derive(Clone, Debug)]
pub struct MessageToPublish {
    pub exchange: Option<Template>,
    pub routing_key: Option<Template>,
    pub headers: Vec<(String, Expr)>,
    pub content: Content,
}

impl DirectOrder {
    pub fn protocol(&self) -> ProtocolName {
        match self {
            Self::Sql { .. } => ProtocolName::Postgres,
            Self::Redis(_) => ProtocolName::Redis,
            Self::Publish(_) => ProtocolName::Amqp,
        }
    }
}

#[derive(Clone, Debug)]
pub enum SocketAction {
    Open { handshake: Box<HttpAction>, socket: Reference },
    Send { socket: Reference, content: Content },
    Receive { socket: Reference },
}

impl SocketAction {
    pub fn socket(&self) -> &Reference {
        let (Self::Open { socket, .. } | Self::Send { socket, .. } | Self::Receive { socket }) = self;
        socket
    }
}

impl Action {
    pub fn is_direct(&self) -> bool {
        matches!(self, Self::Direct(_))
    }

    /// Whether its request is wrong on purpose.
    pub fn breaks_contract(&self) -> bool {
        matches!(self, Self::Http(http) if http.breaks_contract)
    }

    /// The HTTP request that it sends, if it sends one.
    pub fn http_mut(&mut self) -> Option<&mut HttpAction> {
        match self {
            Self::Http(http) => Some(http),
            Self::WebSocket(action) => {
                if let SocketAction::Open { handshake, .. } = &mut **action {
                    Some(handshake)
                } else {
                    None
                }
            }
            _ => None,
        }
    }

    pub fn on_socket(&self) -> Option<&SocketAction> {
        if let Self::WebSocket(action) = self { Some(action) } else { None }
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
            Self::WebSocket(action) => match &**action {
                SocketAction::Open { handshake, .. } => write!(f, "websocket {}", handshake.url.template),
                SocketAction::Send { socket, .. } => write!(f, "send {}", socket.name),
                SocketAction::Receive { socket } => write!(f, "receive {}", socket.name),
            },
            Self::Direct(direct) => match &direct.order {
                DirectOrder::Sql { text, .. } => write!(f, "sql {}", text.split_whitespace().format(" ")),
                DirectOrder::Redis(words) => write!(f, "redis {}", words.iter().format(" ")),
                DirectOrder::Publish(message) => {
                    write!(f, "publish {}", message.exchange.iter().chain(&message.routing_key).format(" "))
                }
            },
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
    /// Whether a body that breaks off is an answer, and not an error.
    pub may_break_off: bool,
    /// After this many server-sent events, the rest of the stream is left unread.
    pub events_to_take: Option<usize>,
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
            may_break_off: false,
            events_to_take: None,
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
