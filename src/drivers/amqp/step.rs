//! The `publish` step.

use bytes::{Buf, Bytes, BytesMut};
use http::HeaderMap;
use serde_json::json;

use super::message::Act;
use super::table;
use super::wire::{
    self, ACK, BODY, CLOSE, CLOSE_CHANNEL, CLOSE_OK, FRAME_OVERHEAD, Frame, HEADER, METHOD, MethodId, NACK, OPEN,
};
use super::wire::{
    OPEN_CHANNEL, OPEN_OK, PROTOCOL_HEADER, PUBLISH, RETURN, SELECT_CONFIRMS, SELECT_CONFIRMS_OK, START,
};
use super::wire::{START_OK, TUNE, TUNE_OK, long, short};
use crate::drivers::backend::{Dialer, Order, WireError};
use crate::drivers::payload;
use crate::drivers::request::{Sending, StepContext};
use crate::message::{EXECUTION_HEADER, TRACE_HEADER};
use crate::model::{Content, MessageRecord, MessageToPublish, ProtocolName};
use crate::net::socket::ReadBuffer;
use crate::source::{Diagnostic, Span};
use crate::template::{Scope, Template};
use crate::value::{self, Map};

const CHANNEL: u16 = 1;
/// Every server takes frames of this size.
const SMALL_FRAME: usize = 4096;

pub struct PublishToSend {
    exchange: String,
    routing_key: String,
    headers: Map,
    /// Those of them that HTTP could carry too, for the evidence.
    shown_headers: HeaderMap,
    media_type: &'static str,
    body: Bytes,
}

impl PublishToSend {
    pub fn fill(message: &MessageToPublish, scope: &Scope, span: &Span) -> Result<Self, Diagnostic> {
        let text =
            |template: &Option<Template>| template.as_ref().map_or(Ok(String::new()), |template| template.text(scope));
        let headers = message.headers.iter().map(|(name, field)| Ok((name.clone(), field.fill(scope)?)));
        let headers: Map = headers.collect::<Result<_, Diagnostic>>()?;
        let shown = |(name, field): (&String, _)| Some((name.parse().ok()?, value::text(field).parse().ok()?));
        Ok(Self {
            exchange: text(&message.exchange)?,
            routing_key: text(&message.routing_key)?,
            shown_headers: headers.iter().filter_map(shown).take(1000).collect(),
            headers,
            media_type: if matches!(message.content, Content::Json(_)) { "application/json" } else { "text/plain" },
            body: payload::bytes(&message.content, scope, span)?,
        })
    }

    /// It is mandatory, so that the target gives it back if no queue takes it.
    fn frames(&self, context: &StepContext) -> Result<BytesMut, WireError> {
        const HAS_TYPE_AND_HEADERS: u16 = 0xA000;
        let mut headers = self.headers.clone();
        headers.insert(EXECUTION_HEADER.to_string(), context.tag.into());
        headers.entry(TRACE_HEADER.as_str()).or_insert_with(|| context.traceparent().into());
        let mut frames =
            wire::method(CHANNEL, PUBLISH, &[&[0; 2], &short(&self.exchange)?, &short(&self.routing_key)?, &[1]]);
        let start = [&PUBLISH.0.to_be_bytes()[..], &[0; 2], &(self.body.len() as u64).to_be_bytes()].concat();
        let properties =
            [&HAS_TYPE_AND_HEADERS.to_be_bytes()[..], &short(self.media_type)?, &table::encode(&headers)?].concat();
        frames.extend(wire::frame(HEADER, CHANNEL, &[&start, &properties]));
        for piece in self.body.chunks(SMALL_FRAME - FRAME_OVERHEAD) {
            frames.extend(wire::frame(BODY, CHANNEL, &[piece]));
        }
        Ok(frames)
    }
}

impl Order for PublishToSend {
    const PROTOCOL: ProtocolName = ProtocolName::Amqp;

    fn record(&self) -> MessageRecord {
        let act = Act::Publish { exchange: self.exchange.clone(), routing_key: self.routing_key.clone() };
        MessageRecord { title: act.title(), ..MessageRecord::default() }
    }

    fn headers_and_body(&self) -> Option<(&HeaderMap, &Bytes)> {
        Some((&self.shown_headers, &self.body))
    }

    async fn carry_out(
        &self,
        dialer: &Dialer,
        context: &StepContext<'_>,
        mut sending: Sending<'_>,
    ) -> Result<Map, WireError> {
        let frames = self.frames(context)?;
        let mut target = open_channel(dialer).await?;
        sending.pass_gate().await;
        let (first, _) = ask(&mut target, &frames, &[RETURN, ACK, NACK]).await?;
        if first == NACK {
            return Err(WireError::Refused("the target answers with a negative confirm".to_owned()));
        }
        // The message has its confirm, whatever comes of this.
        let _ = ask(&mut target, &wire::method(0, CLOSE, &[&200_u16.to_be_bytes(), &[0; 5]]), &[CLOSE_OK]).await;
        Ok(Map::from_iter([("routed".to_owned(), (first == ACK).into())]))
    }
}

/// With confirms. Without credentials in the URL, it takes RabbitMQ's usual ones.
async fn open_channel(dialer: &Dialer) -> Result<ReadBuffer, WireError> {
    let mut target = ReadBuffer::new(dialer.connect().await?);
    ask(&mut target, PROTOCOL_HEADER, &[START]).await?;
    let [user, password] = [dialer.user(), dialer.password()].map(|given| given.unwrap_or_else(|| "guest".to_owned()));
    let client =
        table::encode(&Map::from_iter([("capabilities".to_owned(), json!({"authentication_failure_close": true}))]))?;
    let login = long(format!("\0{user}\0{password}").as_bytes());
    let start_ok = wire::method(0, START_OK, &[&client, &short("PLAIN")?, &login, &short("en_US")?]);
    let (_, offer) = ask(&mut target, &start_ok, &[TUNE]).await?;
    // Its limits for channels and frames, and no heartbeats.
    let mut open = wire::method(0, TUNE_OK, &[offer.get(..6).ok_or(WireError::CUT_SHORT)?, &[0; 2]]);
    open.extend(wire::method(0, OPEN, &[&short(&dialer.database().unwrap_or_else(|| "/".to_owned()))?, &[0; 2]]));
    ask(&mut target, &open, &[OPEN_OK]).await?;
    let channel = [OPEN_CHANNEL, SELECT_CONFIRMS].map(|method| wire::method(CHANNEL, method, &[&[0]])).concat();
    ask(&mut target, &channel, &[SELECT_CONFIRMS_OK]).await?;
    Ok(target)
}

/// Gives the first of `awaited` that comes, with its arguments.
async fn ask(target: &mut ReadBuffer, frames: &[u8], awaited: &[MethodId]) -> Result<(MethodId, Vec<u8>), WireError> {
    target.send(frames).await?;
    loop {
        let Some(frame) = Frame::at_start_of(&target.unread)? else {
            if target.fill().await? { continue } else { return Err(WireError::Closed) }
        };
        let answer = match (frame.kind == METHOD).then(|| frame.method()).transpose()? {
            Some((CLOSE, arguments)) => return Err(wire::refusal_of_connection(arguments)),
            Some((CLOSE_CHANNEL, arguments)) => return Err(WireError::Refused(wire::reason_of_close(arguments)?.1)),
            Some((method, arguments)) if awaited.contains(&method) => Some((method, arguments.to_vec())),
            _ => None,
        };
        target.unread.advance(frame.bytes.len());
        if let Some(answer) = answer {
            return Ok(answer);
        }
    }
}
