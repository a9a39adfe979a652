mod codec;
mod fields;
mod graphql;
mod plain;
mod records;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;

use bytes::Bytes;
pub use codec::{Codec, Spelt};
pub use fields::{Fields, REQUEST_FIELDS, RESPONSE_FIELDS};
pub use graphql::GRAPHQL_KEYS;
pub use plain::Plain;
pub use records::{EVENT_KEYS, PART_KEYS};

use super::Route;
use crate::markup::{self, MarkupError, MarkupTree};
use crate::message::{
    Body, FORM_TYPE, Headers, RequestHead, Response, Unreadable, essence, parameter, percent_decoded,
};
use crate::schema::Spelling;
use crate::value::{self, UnparsedJson, Value};

pub const FIXED_BOUNDARY: &str = "BOUNDARY";

/// A request or a response as patterns see it. Its body is decoded once, and only if one of them asks.
pub struct View<'a> {
    pub request: Option<&'a RequestHead>,
    pub response: Option<&'a Response>,
    /// Names the segments of the request's path.
    pub(super) route: Option<&'a Route>,
    pub headers: &'a Headers,
    pub body: &'a Body,
    pub codec: &'a dyn Codec,
    bytes: OnceCell<Result<Bytes, Unreadable>>,
    json: OnceCell<Result<Value, Unreadable>>,
    document: OnceCell<Box<Result<MarkupTree, Unreadable>>>,
}

impl<'a> View<'a> {
    pub fn of_request(head: &'a RequestHead, body: &'a Body, codec: &'a dyn Codec) -> Self {
        Self { request: Some(head), ..Self::new(&head.headers, body, codec) }
    }

    pub fn of_response(response: &'a Response, codec: &'a dyn Codec) -> Self {
        Self { response: Some(response), ..Self::new(&response.headers, &response.body, codec) }
    }

    pub fn matched_by(self, route: &'a Route) -> Self {
        Self { route: Some(route), ..self }
    }

    /// Of a JSON object, it then builds only the members that `keys` names.
    pub fn narrowed_to(self, keys: &[&str]) -> Self {
        if !self.codec.has_schema()
            && !keys.is_empty()
            && self.large_json().is_none()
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
        Some(Self { bytes: OnceCell::from(Ok(bytes.into())), ..Self::of_request(self.request?, self.body, &Plain) })
    }

    fn new(headers: &'a Headers, body: &'a Body, codec: &'a dyn Codec) -> Self {
        Self {
            request: None,
            response: None,
            route: None,
            headers,
            body,
            codec,
            bytes: OnceCell::new(),
            json: OnceCell::new(),
            document: OnceCell::new(),
        }
    }

    /// Those of a response are in `headers` already.
    pub fn headers_and_trailers(&self) -> Cow<'a, Headers> {
        let mut all = Cow::Borrowed(self.headers);
        if let Some(trailers) = self.request.and_then(RequestHead::trailers) {
            all.to_mut().add_trailers(trailers.clone());
        }
        all
    }

    pub fn is_on(&self, route: &Route) -> bool {
        self.request.is_some_and(|head| route.matches(head))
    }

    pub fn bytes(&self) -> Result<&Bytes, Unreadable> {
        self.bytes.get_or_init(|| self.codec.bytes(self)).as_ref().map_err(Clone::clone)
    }

    pub fn text(&self) -> Result<Cow<'_, str>, Unreadable> {
        self.codec.text(self)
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

    /// A body that is too large to build for a check that can do without. `None` once it is built.
    pub(super) fn large_json(&self) -> Option<UnparsedJson<'_>> {
        if self.codec.has_schema() || self.json.get().is_some() {
            return None;
        }
        UnparsedJson::if_large(self.bytes().ok()?)
    }

    /// The body as XML or HTML.
    pub(super) fn document(&self) -> Result<&MarkupTree, Unreadable> {
        let unreadable = |cause: MarkupError| match cause {
            MarkupError::Malformed(_) | MarkupError::NoElement => Unreadable::Malformed(cause.to_string()),
            _ => Unreadable::Unknown(cause.to_string()),
        };
        let parse = || markup::parse(self.bytes()?, self.headers).map_err(unreadable);
        (**self.document.get_or_init(|| Box::new(parse()))).as_ref().map_err(Clone::clone)
    }

    /// `spelling` matters only where there is a schema.
    pub fn spelt(&self, spelling: Spelling) -> Result<Value, Unreadable> {
        self.codec.value(self, spelling)
    }

    pub fn messages(&self, spelling: Spelling) -> Result<Value, Unreadable> {
        self.codec.messages(self, spelling)
    }

    pub fn details(&self, spelling: Spelling) -> Option<Value> {
        self.codec.details(self, spelling)
    }
}

/// Sorted by name. A name that came more than once has a list.
pub(super) fn by_name(pairs: impl Iterator<Item = (impl Into<String>, impl Into<Value>)>) -> Value {
    let mut grouped = BTreeMap::<String, Vec<Value>>::new();
    for (name, value) in pairs {
        grouped.entry(name.into()).or_default().push(value.into());
    }
    grouped
        .into_iter()
        .map(|(name, mut values)| (name, if values.len() == 1 { values.remove(0) } else { values.into() }))
        .collect()
}
