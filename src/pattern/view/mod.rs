use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::LazyLock;

use bytes::Bytes;
use regex::{Captures, Regex};

use super::Route;
use crate::message::{
    Body, FORM_TYPE, Headers, RequestHead, Response, Unreadable, essence, grpc, parameter, percent_decoded,
};
use crate::schema::{self, MessageDescriptor, Spelling};
use crate::value::{self, Value};

pub(super) const FIXED_BOUNDARY: &str = "BOUNDARY";

/// How a body holds its value.
#[derive(Clone, Debug)]
pub enum Encoding {
    Plain,
    /// A gRPC message, of this type if the schema has its method.
    Grpc(Option<MessageDescriptor>),
}

/// A request or a response as patterns see it. Its body is decoded once, and only if one of them asks.
pub struct View<'a> {
    pub(super) request: Option<&'a RequestHead>,
    pub(super) response: Option<&'a Response>,
    /// Names the segments of the request's path.
    pub(super) route: Option<&'a Route>,
    pub(super) headers: &'a Headers,
    body: &'a Body,
    encoding: Encoding,
    bytes: OnceCell<Result<Bytes, Unreadable>>,
    json: OnceCell<Result<Value, Unreadable>>,
}

impl<'a> View<'a> {
    pub fn of_request(head: &'a RequestHead, body: &'a Body, encoding: Encoding) -> Self {
        Self { request: Some(head), ..Self::new(&head.headers, body, encoding) }
    }

    pub fn of_response(response: &'a Response, encoding: Encoding) -> Self {
        Self { response: Some(response), ..Self::new(&response.headers, &response.body, encoding) }
    }

    pub fn matched_by(self, route: &'a Route) -> Self {
        Self { route: Some(route), ..self }
    }

    /// Of a JSON object, it then builds only the members that `keys` names.
    pub fn narrowed_to(self, keys: &[&str]) -> Self {
        if !self.is_grpc()
            && !keys.is_empty()
            && let Some(members) = self.bytes().ok().and_then(|bytes| value::members_in(bytes, keys))
        {
            return Self { json: OnceCell::from(Ok(members)), ..self };
        }
        self
    }

    /// For a multipart request, the same with a boundary that is not random.
    pub fn with_fixed_boundary(&self) -> Option<Self> {
        let media_type = self.headers.first("content-type").filter(|stated| stated.starts_with("multipart/"))?;
        let mark =
            regex::bytes::Regex::new(&regex::escape(&format!("--{}", parameter(&media_type, "boundary")?))).ok()?;
        let bytes = mark.replace_all(self.bytes().ok()?, format!("--{FIXED_BOUNDARY}").as_bytes()).into_owned();
        Some(Self {
            bytes: OnceCell::from(Ok(bytes.into())),
            ..Self::of_request(self.request?, self.body, Encoding::Plain)
        })
    }

    fn new(headers: &'a Headers, body: &'a Body, encoding: Encoding) -> Self {
        Self {
            request: None,
            response: None,
            route: None,
            headers,
            body,
            encoding,
            bytes: OnceCell::new(),
            json: OnceCell::new(),
        }
    }

    pub fn is_on(&self, route: &Route) -> bool {
        self.request.is_some_and(|head| route.matches(head))
    }

    pub fn is_grpc(&self) -> bool {
        matches!(self.encoding, Encoding::Grpc(_))
    }

    /// The body without its compression, or the one gRPC message. A status that came with none has an empty one.
    pub fn bytes(&self) -> Result<&Bytes, Unreadable> {
        let decode = || match self.encoding {
            Encoding::Plain => self.body.decoded(self.headers),
            Encoding::Grpc(_) => match grpc::unframe(self.body, self.headers)?.as_slice() {
                [] => Ok(Bytes::new()),
                [only] => Ok(only.clone()),
                several => Err(Unreadable::Unknown(format!("there are {} messages; use `messages`", several.len()))),
            },
        };
        self.bytes.get_or_init(decode).as_ref().map_err(Clone::clone)
    }

    /// For gRPC, the text that came with the status.
    pub fn text(&self) -> Result<Cow<'_, str>, Unreadable> {
        Ok(match self.encoding {
            Encoding::Plain => self.headers.charset().decode(self.bytes()?).0,
            Encoding::Grpc(_) => grpc::status_text(self.headers).unwrap_or_default().into(),
        })
    }

    pub(super) fn has_empty_body(&self) -> bool {
        self.body.complete().is_ok_and(Bytes::is_empty)
    }

    /// The text of a JSON or form body with its escapes undone. `None` if it has none.
    pub(super) fn unescaped_text(&self) -> Option<String> {
        let text = self.text().ok()?;
        let is_form = self.headers.first("content-type").is_some_and(|stated| essence(&stated) == FORM_TYPE);
        if is_form {
            return Some(percent_decoded(&text.replace('+', " ")).into_owned()).filter(|plain| *plain != text);
        }
        let has_escapes = text.contains("\\u") || text.contains("\\/");
        has_escapes.then(|| self.whole_json())??.to_string().into()
    }

    /// The same as [`Self::json`], also where the view is narrowed.
    pub(super) fn whole_json(&self) -> Option<Value> {
        self.spelt(Spelling::Full).ok()
    }

    pub fn json(&self) -> Result<&Value, Unreadable> {
        self.json.get_or_init(|| self.spelt(Spelling::Full)).as_ref().map_err(Clone::clone)
    }

    /// `spelling` matters to gRPC messages only.
    pub fn spelt(&self, spelling: Spelling) -> Result<Value, Unreadable> {
        self.decode(self.bytes()?, spelling)
    }

    pub fn messages(&self, spelling: Spelling) -> Result<Value, Unreadable> {
        grpc::unframe(self.body, self.headers)?.iter().map(|message| self.decode(message, spelling)).collect()
    }

    pub fn details(&self, spelling: Spelling) -> Option<Value> {
        let Encoding::Grpc(Some(message)) = &self.encoding else { return None };
        schema::decode_details(&grpc::status_details(self.headers)?, message.parent_pool(), spelling)
    }

    fn decode(&self, bytes: &[u8], spelling: Spelling) -> Result<Value, Unreadable> {
        match &self.encoding {
            Encoding::Grpc(Some(message)) => {
                schema::decode(message, bytes, spelling).map_err(|cause| Unreadable::Malformed(cause.to_string()))
            }
            Encoding::Grpc(None) => Err(Unreadable::Unknown("the schema does not have this method".to_owned())),
            Encoding::Plain if bytes.is_empty() => Err(Unreadable::Malformed("the body is empty".to_owned())),
            // JSON is UTF-8 whatever its header says, unless it cannot be.
            Encoding::Plain => serde_json::from_slice(bytes)
                .or_else(|_| serde_json::from_str(&without_lone_surrogates(&self.headers.charset().decode(bytes).0)))
                .map_err(|cause| Unreadable::Malformed(format!("the body is not valid JSON: {cause}"))),
        }
    }
}

/// JSON's grammar allows half a character, as in a text that was cut inside an emoji. It becomes U+FFFD.
fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    #[expect(clippy::unwrap_used, reason = "the expression is a constant")]
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|(?<lone>\\u[dD][89a-fA-F][[:xdigit:]]{2})").unwrap()
    });
    ESCAPE.replace_all(json, |found: &Captures| found.name("lone").map_or(&found[0], |_| "\u{fffd}").to_owned())
}
