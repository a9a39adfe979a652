use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;

use super::View;
use super::bind::milliseconds;
use super::query::Query;
use super::view::{REQUEST_FIELDS, RESPONSE_FIELDS};
use crate::markup::XPath;
use crate::message::{Gap, Unreadable, percent_decoded};
use crate::schema::Spelling;
use crate::source::Diagnostic;
use crate::value::{Path, Segment, Value};

/// A part of a message: what a check looks at, a capture keeps and a reply can echo.
#[derive(Clone, Debug)]
pub enum Subject {
    Status,
    Duration,
    Method,
    Host,
    /// The path and the query, as they were on the wire.
    Url,
    Path,
    Segment(String),
    Header(String),
    Query(String),
    /// Every parameter, each with the list of its values.
    WholeQuery,
    Form(String),
    /// The number of bytes in the body.
    Size,
    Text,
    /// The bytes of the body, in base64.
    Base64,
    Json(Path),
    JsonPath(Query),
    /// A place in the list of a gRPC stream's messages.
    Messages(Path),
    /// The rich details of a gRPC status.
    Details,
    XPath(Arc<XPath>),
    /// A place in the parts of a multipart body that have this name.
    Part(String, Path),
    /// A place in the list of server-sent events.
    Events(Path),
    /// A place in a GraphQL request's `operation`, `variables` and `query`.
    Graphql(Path),
    GraphqlErrors,
    /// A place in one of a message's [`super::Fields`].
    Field(&'static str, Path),
    /// Whether the body broke off.
    Broken,
    /// The first of these that has a value.
    FirstOf(Vec<Subject>),
}

impl Subject {
    pub fn whole_json() -> Self {
        Self::Json(Path::default())
    }

    pub fn json_path(text: &str) -> Result<Self, Diagnostic> {
        let query = Query::parse(text)?;
        Ok(query.as_path().map_or(Self::JsonPath(query), Self::Json))
    }

    pub fn xpath(text: &str) -> Result<Self, Diagnostic> {
        XPath::parse(text).map(Arc::new).map(Self::XPath)
    }

    /// Reads `status`, `headers.NAME`, `json.PATH`, a JSONPath and the like.
    pub fn parse(text: &str, of_request: bool) -> Result<Self, Diagnostic> {
        let (root, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
        let name = rest.strip_prefix('.').filter(|name| !name.is_empty()).map(str::to_owned);
        let path = if rest.is_empty() { Some(Path::default()) } else { Path::dotted(name.as_deref().unwrap_or(rest)) };
        let fields: &[&'static str] = if of_request { &REQUEST_FIELDS } else { &RESPONSE_FIELDS };
        if let Some(header) = text.strip_prefix("mail.headers.").filter(|_| of_request) {
            return Ok(Self::Header(header.to_owned()));
        }
        if let Some(field) = fields.iter().find(|field| **field == root)
            && let Some(path) = &path
        {
            return Ok(Self::Field(field, path.clone()));
        }
        Ok(match (root, name, of_request) {
            ("$", ..) => return Self::json_path(text),
            ("status", None, false) | ("code", None, false) => Self::Status,
            ("duration", None, false) => Self::Duration,
            ("method", None, true) => Self::Method,
            ("host", None, true) => Self::Host,
            ("url", None, true) => Self::Url,
            ("path", None, true) => Self::Path,
            ("path", Some(name), true) => Self::Segment(name),
            ("query", Some(name), true) => Self::Query(name),
            ("form", Some(name), true) => Self::Form(name),
            ("headers", Some(name), _) => Self::Header(name),
            ("text", None, _) => Self::Text,
            ("json", ..) if let Some(path) = path => Self::Json(path),
            ("messages", ..) if let Some(path) = path => Self::Messages(path),
            ("events", ..) if let Some(path) = path => Self::Events(path),
            ("graphql", _, true) if let Some(path) = path => Self::Graphql(path),
            ("multipart", ..)
                if let Some(Path(segments)) = path
                    && let [Segment::Word(name) | Segment::Key(name), below @ ..] = &segments[..] =>
            {
                Self::Part(name.clone(), Path(below.to_vec()))
            }
            _ => {
                let own = if of_request {
                    "`method`, `host`, `url`, `path`, `path.NAME`, `query.NAME`, `form.NAME`"
                } else {
                    "`status`"
                };
                return Err(Diagnostic::error(format!("`{text}` is not a part of a message")).help(format!(
                    "use {own}, `headers.NAME`, `text`, `json.PATH` or a JSONPath that starts with `$`"
                )));
            }
        })
    }

    /// A query as [`Self::WholeQuery`] reads it.
    pub fn parameters(query: &str) -> Value {
        let mut parameters = BTreeMap::<_, Vec<_>>::new();
        for (key, value) in form_urlencoded::parse(query.as_bytes()) {
            parameters.entry(key).or_default().push(value);
        }
        parameters.into_iter().collect()
    }

    pub(super) fn choices(&self) -> &[Self] {
        if let Self::FirstOf(choices) = self { choices } else { std::slice::from_ref(self) }
    }

    /// Of several choices, the last, which reads a path as it is meant and not as it is spelt.
    pub fn most_likely(&self) -> &Self {
        self.choices().last().unwrap_or(self)
    }

    /// As [`Self::parse`] reads it, for a part of an HTTP answer.
    pub fn as_capture(&self) -> Option<String> {
        match self {
            Self::Status => Some("status".to_owned()),
            Self::Text => Some("text".to_owned()),
            Self::Header(name) => Some(format!("headers.{name}")),
            Self::Json(path) => Some(format!("json{path}")),
            other => other.json_path_text(),
        }
    }

    /// Its query, if that gives a list of hits.
    pub(super) fn selection(&self) -> Option<&Query> {
        if let Self::JsonPath(query) = self { Some(query).filter(|query| !query.is_singular()) } else { None }
    }

    pub fn needs_body(&self) -> bool {
        match self {
            Self::Form(_)
            | Self::Size
            | Self::Text
            | Self::Base64
            | Self::Json(_)
            | Self::JsonPath(_)
            | Self::Messages(_) => true,
            Self::FirstOf(choices) => choices.iter().any(Self::needs_body),
            other => other.needs_plain_body(),
        }
    }

    /// Whether it reads the body in a way of its own, which a message with a schema does not have.
    pub fn needs_plain_body(&self) -> bool {
        matches!(self, Self::XPath(_) | Self::Part(..) | Self::Events(_) | Self::Graphql(_) | Self::GraphqlErrors)
    }

    /// A header or parameter that came once is a text, unless `as_list`. One that came several times is a list.
    pub fn read<'v>(&self, view: &'v View, as_list: bool) -> Result<Option<Cow<'v, Value>>, Unreadable> {
        let values = |mut values: Vec<Value>| match values.len() {
            1 if !as_list => values.pop(),
            0 => None,
            _ => Some(values.into()),
        };
        let named = |pairs: form_urlencoded::Parse, name: &str| {
            values(pairs.filter(|(key, _)| key == name).map(|(_, value)| value.into()).collect())
        };
        let value = match self {
            Self::Status => view.response.map(|response| response.status.to_value()),
            Self::Duration => view.response.map(|response| milliseconds(response.elapsed)),
            Self::Method => view.request.map(|head| head.method.as_str().into()),
            Self::Host => view.request.and_then(|head| head.host()).map(Value::from),
            Self::Url => view.request.map(|head| head.target().into()),
            Self::Path => view.request.map(|head| head.path().into()),
            Self::Segment(place) if let Ok(place) = place.parse() => view
                .request
                .and_then(|head| head.raw_path().split('/').skip(1).nth(place))
                .map(|segment| percent_decoded(segment).into()),
            Self::Segment(name) => view.route.zip(view.request).and_then(|(route, head)| route.segment(name, head)),
            Self::Header(name) => values(view.headers_and_trailers().all(name).map(Value::from).collect()),
            Self::Query(name) => view.request.and_then(|head| named(head.query(), name)),
            Self::WholeQuery => view.request.map(|head| Self::parameters(head.raw_query())),
            Self::Form(_) if view.is_multipart() => {
                return Err(Unreadable::Malformed(
                    "the body is multipart, and not a form; `multipart` sees its parts".to_owned(),
                ));
            }
            Self::Form(name) => named(form_urlencoded::parse(view.bytes()?), name),
            Self::Size => Some(view.bytes()?.len().into()),
            Self::Base64 => Some(BASE64_STANDARD.encode(view.bytes()?).into()),
            Self::Text => Some(view.text()?.into()),
            Self::Json(path) if let Some(found) = view.large_json().and_then(|json| json.value_at(path)) => Some(found),
            Self::Json(path) => match path.find(view.json()?) {
                None if view.codec.has_schema() => path.find(&view.spelt(Spelling::FullCamel)?).map(Cow::into_owned),
                found => return Ok(found),
            },
            Self::JsonPath(query)
                if view.codec.has_schema() && query.names().any(|name| name.contains(char::is_uppercase)) =>
            {
                query.select(&view.spelt(Spelling::FullCamel)?)?
            }
            Self::JsonPath(query) => query.select(view.json()?)?,
            Self::Messages(path) => match path.find(&view.messages(Spelling::Full)?) {
                None => path.find(&view.messages(Spelling::FullCamel)?).map(Cow::into_owned),
                found => found.map(Cow::into_owned),
            },
            Self::Details => view.details(Spelling::Full),
            Self::XPath(query) => values(texts_of(query, view)?.into_iter().map(Value::from).collect()),
            Self::Part(name, path) => values(view.parts_named(name)?).and_then(|parts| part_of(&parts, path)),
            Self::Events(path) => part_of(&view.events()?.into(), path),
            Self::Graphql(path) => view.graphql()?.and_then(|request| part_of(&request, path)),
            Self::GraphqlErrors => view.graphql_errors()?,
            Self::Field(name, path) => {
                let whole = view.codec.fields().map(|fields| fields.get(name, view)).transpose()?.flatten();
                if path.0.is_empty() { whole } else { whole.and_then(|whole| part_of(&whole, path)) }
            }
            Self::Broken => Some((view.body.gap == Some(Gap::BrokenAsExpected)).into()),
            Self::FirstOf(choices) => {
                let readings = choices.iter().map(|choice| choice.read(view, as_list));
                return readings.find_or_last(|reading| matches!(reading, Ok(Some(_)))).unwrap_or(Ok(None));
            }
        };
        Ok(value.map(Cow::Owned))
    }

    /// The JSONPath that it reads, if it reads JSON.
    pub fn json_path_text(&self) -> Option<String> {
        self.json_root().map(|(root, path)| format!("{root}{path}"))
    }

    /// Where in a JSON body this is.
    pub(super) fn json_root(&self) -> Option<(&str, Path)> {
        match self {
            Self::Json(path)
            | Self::Messages(path)
            | Self::Part(_, path)
            | Self::Events(path)
            | Self::Field(_, path)
            | Self::Graphql(path) => Some(("$", path.clone())),
            Self::Details => Some(("$", Path::default())),
            Self::JsonPath(query) => Some((&query.text, Path::default())),
            Self::FirstOf(choices) => choices.last()?.json_root(),
            _ => None,
        }
    }
}

fn part_of(whole: &Value, path: &Path) -> Option<Value> {
    path.find(whole).map(Cow::into_owned)
}

fn texts_of(query: &XPath, view: &View) -> Result<Vec<String>, Unreadable> {
    let document = view.document()?;
    // A count or a `not` always gives a value, so it cannot be doubted afterwards for having found nothing.
    if let Some(doubt) = query.doubt(document, false).filter(|_| !query.selects_nodes()) {
        return Err(Unreadable::Malformed(doubt));
    }
    query.texts(document).map_err(|cause| Unreadable::Unknown(cause.to_string()))
}
