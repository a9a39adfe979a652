//! Turns what a file says into bytes, headers and commands, for steps and for replies alike.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue};
use url::Url;

use crate::limits;
use crate::message::essence;
use crate::message::events::ServerEvent;
use crate::model::{
    Auth, CommandLine, Content, EventToSend, FilePath, GraphqlRequest, Interval, Pairs, Part, Reply, TlsSpec,
};
use crate::net::{self, BodyToSend, LargeFile, Multipart, Trust};
use crate::process::Command;
use crate::seam::{Piece, PreparedReply};
use crate::source::{Diagnostic, Span, shown};
use crate::template::{Template, Variables};
use crate::value::{self, Map, Value};

pub fn headers(pairs: &Pairs, variables: &dyn Variables, span: &Span) -> Result<HeaderMap, Diagnostic> {
    net::header_map(pairs.fill(variables)?).map_err(|fault| span.error(fault))
}

/// An HTTP body. The content type that suits it is added to `headers`, unless they have their own.
pub fn body(
    content: &Content,
    headers: &mut HeaderMap,
    variables: &dyn Variables,
    span: &Span,
) -> Result<BodyToSend, Diagnostic> {
    let stated = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let of_parts =
        stated.filter(|stated| matches!(content, Content::Multipart(_)) && essence(stated).starts_with("multipart/"));
    let (bytes, media_type) = typed_bytes(content, of_parts, variables, span)?;
    if let Some(media_type) = media_type.and_then(|text| HeaderValue::try_from(text).ok())
        && (of_parts.is_some() || !headers.contains_key(CONTENT_TYPE))
    {
        headers.insert(CONTENT_TYPE, media_type);
    }
    Ok(bytes)
}

fn typed_bytes(
    content: &Content,
    type_of_parts: Option<&str>,
    variables: &dyn Variables,
    span: &Span,
) -> Result<(BodyToSend, Option<String>), Diagnostic> {
    let (bytes, media_type): (BodyToSend, String) = match content {
        Content::None => return Ok((BodyToSend::default(), None)),
        Content::Json(json) => (json.fill(variables)?.to_string().into(), "application/json".into()),
        Content::Text(text) => (text.text(variables)?.into(), "text/plain; charset=utf-8".into()),
        Content::Form(pairs) => {
            let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs.fill(variables)?).finish();
            (form.into(), "application/x-www-form-urlencoded".into())
        }
        Content::File(file) => {
            let path = file.fill(variables)?;
            let unread = |cause| file.0.span.error(format!("cannot read {}: {cause}", shown(&path)));
            (content_of(&path).map_err(unread)?, mime_guess::from_path(&path).first_or_octet_stream().to_string())
        }
        Content::Bytes(bytes) => return Ok((bytes.clone().into(), Some("application/octet-stream".to_owned()))),
        Content::Multipart(parts) => {
            let mut multipart = Multipart::new(type_of_parts);
            for part in parts {
                add_part(&mut multipart, part, variables, span)?;
            }
            let (media_type, bytes) = multipart.finish();
            (bytes, media_type)
        }
        Content::Graphql(request) => {
            (Value::from(graphql(request, variables)?).to_string().into(), "application/json".into())
        }
        Content::Events(_) => return Err(span.error("only an HTTP reply has `events`")),
        Content::Messages(_) => return Err(span.error("only gRPC has `messages`")),
    };
    Ok((bytes, Some(media_type)))
}

/// A message by itself, without a media type.
pub fn bytes(content: &Content, variables: &dyn Variables, span: &Span) -> Result<Bytes, Diagnostic> {
    in_memory(typed_bytes(content, None, variables, span)?.0, span)
}

pub fn in_memory(body: BodyToSend, span: &Span) -> Result<Bytes, Diagnostic> {
    body.read_whole().map_err(|cause| span.error(format!("cannot read the file to send: {cause}")))
}

/// A pipe or a device is read at once, since it has no length, and may have no end.
fn content_of(path: &Path) -> io::Result<BodyToSend> {
    let file = File::open(path)?;
    let about = file.metadata()?;
    if about.is_file() && about.len() > limits::BODY_SIZE.get() as u64 {
        return Ok(LargeFile { path: path.to_owned(), length: about.len() }.into());
    }
    let most = limits::DATA_SIZE.get().max(limits::BODY_SIZE.get());
    let mut bytes = Vec::with_capacity(about.len() as usize);
    if file.take(most as u64 + 1).read_to_end(&mut bytes)? > most {
        return Err(io::Error::other(format!("it is no regular file, and has not ended after {}", limits::DATA_SIZE)));
    }
    Ok(bytes.into())
}

/// The members of its body, or of its URL's query.
pub fn graphql(request: &GraphqlRequest, variables: &dyn Variables) -> Result<Map, Diagnostic> {
    let query = Some(request.query.graphql(variables)?.into());
    let values = request.variables.as_ref().map(|values| values.fill(variables)).transpose()?;
    let operation = text_if_set(&request.operation, variables)?.map(Value::from);
    let members = [("query", query), ("variables", values), ("operationName", operation)].into_iter();
    Ok(members.filter_map(|(key, member)| Some((key.to_owned(), member?))).collect())
}

/// One piece for each event.
pub fn event_stream(events: &[EventToSend], variables: &dyn Variables, span: &Span) -> Result<Vec<Piece>, Diagnostic> {
    let piece = |EventToSend { name, id, data, delay }: &EventToSend| {
        let data = String::from_utf8_lossy(&bytes(data, variables, span)?).into_owned();
        let event = ServerEvent { name: text_if_set(name, variables)?, id: text_if_set(id, variables)?, data };
        let text = event.encode().ok_or_else(|| span.error("the name or the id of an event holds a line break"))?;
        Ok(Piece { delay: Interval::fill_if_set(delay, variables)?.unwrap_or_default(), bytes: text.into() })
    };
    events.iter().map(piece).collect()
}

fn text_if_set(template: &Option<Template>, variables: &dyn Variables) -> Result<Option<String>, Diagnostic> {
    template.as_ref().map(|template| template.text(variables)).transpose()
}

fn add_part(multipart: &mut Multipart, part: &Part, variables: &dyn Variables, span: &Span) -> Result<(), Diagnostic> {
    let (bytes, implied_type) = typed_bytes(&part.content, None, variables, span)?;
    let filename = match (&part.filename, &part.content) {
        (Some(name), _) => Some(name.text(variables)?),
        (None, Content::File(file)) => {
            file.fill(variables)?.file_name().map(|name| name.to_string_lossy().into_owned())
        }
        _ => None,
    };
    let media_type = match &part.content_type {
        Some(stated) => Some(stated.text(variables)?),
        None => implied_type.filter(|_| !matches!(part.content, Content::Text(_))),
    };
    multipart.add(&part.name, filename.as_deref(), media_type.as_deref(), bytes);
    Ok(())
}

pub fn trust(spec: &TlsSpec, run_authority: Option<&Path>, variables: &dyn Variables) -> Result<Trust, Diagnostic> {
    let pair = |(certificate, key): &(FilePath, FilePath)| {
        Ok::<_, Diagnostic>((certificate.fill(variables)?, key.fill(variables)?))
    };
    Ok(Trust {
        ca: spec.ca.as_ref().map(|file| file.fill(variables)).transpose()?,
        also: run_authority.map(Path::to_owned),
        identity: spec.identity.as_ref().map(pair).transpose()?,
        insecure: spec.insecure,
    })
}

/// It runs in the folder of the file that it is written in, unless there is a `cwd`.
pub fn command(
    line: &CommandLine,
    env: &Pairs,
    cwd: Option<&FilePath>,
    variables: &dyn Variables,
) -> Result<Command, Diagnostic> {
    let cwd = cwd.map_or_else(|| Ok(line.span().source.folder().to_owned()), |cwd| cwd.fill(variables))?;
    let mut env = env.fill(variables)?;
    let (mut words, shown) = match line {
        CommandLine::Shell(template) => {
            let (script, values) = template.shell(variables)?;
            env.extend(values);
            (vec!["sh".to_owned(), "-c".to_owned(), script], template.text(variables)?)
        }
        CommandLine::Words(words, _) => {
            let words: Vec<String> = words.iter().map(|word| word.text(variables)).collect::<Result<_, _>>()?;
            let shown = words.join(" ");
            (words, shown)
        }
    };
    Ok(Command { program: words.remove(0), arguments: words, env, cwd, shown })
}

/// `auth` gives way to an `Authorization` among `pairs`.
pub fn headers_with_auth(
    pairs: &Pairs,
    auth: &Option<Auth>,
    variables: &dyn Variables,
    span: &Span,
) -> Result<HeaderMap, Diagnostic> {
    let credentials = match auth {
        None => None,
        Some(Auth::Bearer(token)) => Some(format!("Bearer {}", token.text(variables)?)),
        Some(Auth::Basic { user, password }) => {
            let pair = format!("{}:{}", user.text(variables)?, password.text(variables)?);
            Some(format!("Basic {}", BASE64_STANDARD.encode(pair)))
        }
    };
    let mut filled = pairs.fill(variables)?;
    filled.extend(
        credentials.filter(|_| !pairs.has(AUTHORIZATION.as_str())).map(|value| (AUTHORIZATION.to_string(), value)),
    );
    net::header_map(filled).map_err(|fault| span.error(fault))
}

/// For a protocol that has a status.
pub fn reply_head_without_error(reply: &Reply, variables: &dyn Variables) -> Result<PreparedReply, Diagnostic> {
    match &reply.error {
        Some(error) => Err(error.span.error("HTTP and gRPC have no `error`").help("use `status`")),
        None => reply_head(reply, variables),
    }
}

/// All of a reply but its status, its error and its body.
pub fn reply_head(reply: &Reply, variables: &dyn Variables) -> Result<PreparedReply, Diagnostic> {
    Ok(PreparedReply {
        headers: headers(&reply.headers, variables, &reply.span)?,
        trailers: headers(&reply.trailers, variables, &reply.span)?,
        delay: Interval::fill_if_set(&reply.delay, variables)?,
        fault: reply.fault,
        passes_on: reply.passes_on(),
        new_state: reply
            .new_state
            .iter()
            .map(|(name, value)| Ok((name.clone(), value.fill(variables)?)))
            .collect::<Result<_, Diagnostic>>()?,
        ..PreparedReply::default()
    })
}

pub fn url_in(template: &Template, secure: bool, variables: &dyn Variables) -> Result<Url, Diagnostic> {
    parse_url(&template.url(variables)?, secure, &template.span)
}

pub fn parse_url(text: &str, secure: bool, span: &Span) -> Result<Url, Diagnostic> {
    let whole =
        if text.contains("://") { text.to_owned() } else { format!("http{}://{text}", if secure { "s" } else { "" }) };
    let url = Url::parse(&whole).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.has_host());
    url.ok_or_else(|| span.error(format!("`{text}` is neither an HTTP URL nor a host and a port")))
}

pub fn address_of(url: &Url) -> String {
    format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())
}

/// One for a value, and one an item for a list.
pub fn pairs_of(name: &str, value: &Value) -> Vec<(String, String)> {
    let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    values.iter().map(|one| (name.to_owned(), value::text(one).into_owned())).collect()
}
