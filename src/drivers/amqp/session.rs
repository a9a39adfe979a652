//! Follows one connection, and finds its publishes and its settlings.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use bytes::{Buf, BytesMut};

use super::channel::{AmqpChannel, MessageContent};
use super::confirms::{self, Confirms};
use super::message::{Act, QueueMessage};
use super::table;
use super::wire::{self, ACK, BODY, CLOSE, CLOSE_CHANNEL, CLOSE_CHANNEL_OK, Frame, HEADER, METHOD, MethodId, NACK};
use super::wire::{OPEN_OK, PROTOCOL_HEADER, PUBLISH, RECOVER, REJECT, SELECT_CONFIRMS, START_OK, TUNE, take_short};
use crate::drivers::backend::{Listener, Outbox, RelayEnd, Session, Treatment, WireError, finish};
use crate::model::MockError;
use crate::seam::OpenCall;
use crate::source::Diagnostic;
use crate::value::Map;

pub struct AmqpSession<'a> {
    listener: &'a Listener,
    stage: Stage,
    channels: HashMap<u16, AmqpChannel>,
    /// How many bytes of messages it holds.
    held: Arc<AtomicUsize>,
    settling: Option<Settling>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    BeforeHeader,
    Opening,
    /// The caller has sent its credentials.
    LoggingIn,
    Open,
}

/// One frame can settle many deliveries. It goes on once each has had its treatment.
struct Settling {
    frame: BytesMut,
    deliveries: VecDeque<(Act, Option<MessageContent>)>,
    is_lost: bool,
}

pub enum HeldMessage {
    Publish { channel: u16, frames: BytesMut },
    Settling,
}

type NextCall = Option<(OpenCall, HeldMessage)>;

impl<'a> AmqpSession<'a> {
    pub fn new(listener: &'a Listener) -> Self {
        Self { listener, stage: Stage::BeforeHeader, channels: HashMap::new(), held: Arc::default(), settling: None }
    }

    fn admit(&self, act: Act, content: Option<MessageContent>, is_confirmed: bool) -> OpenCall {
        let properties = match &content {
            None => Ok(Map::new()),
            Some(content) if content.is_too_large() => Err(WireError::TooLarge),
            Some(content) => table::properties(&content.header),
        };
        match properties.map(|properties| QueueMessage::new(act, properties)) {
            Ok((mut message, headers)) => {
                message.is_confirmed = is_confirmed;
                self.listener.admit(Arc::new(message), headers, content.unwrap_or_default().body.freeze())
            }
            Err(cause) => self.listener.admit_unreadable(&cause),
        }
    }

    fn next_settled(&mut self, out: &mut Outbox) -> NextCall {
        if let Some((act, content)) = self.settling.as_mut()?.deliveries.pop_front() {
            return Some((self.admit(act, content, false), HeldMessage::Settling));
        }
        let Settling { frame, is_lost, .. } = self.settling.take()?;
        out.send_to_target(&frame);
        if is_lost {
            out.reset_caller();
        }
        None
    }

    /// It is sent on here, unless it is a part of a call.
    fn take_from_caller(&mut self, frame: Frame, out: &mut Outbox) -> Result<NextCall, WireError> {
        let channel = self.channels.entry(frame.channel).or_default();
        match (frame.kind, &mut channel.outgoing) {
            (HEADER | BODY | METHOD, Some((_, content, frames))) => {
                content.add(frame, &self.held)?;
                frames.extend_from_slice(frame.bytes);
                let held = channel.outgoing.take_if(|(_, content, _)| content.is_whole() || content.is_too_large());
                let publish = |frames| HeldMessage::Publish { channel: frame.channel, frames };
                let is_confirmed = channel.confirms.is_some();
                return Ok(
                    held.map(|(act, content, frames)| (self.admit(act, Some(content), is_confirmed), publish(frames)))
                );
            }
            (BODY, None) if channel.drops_bodies => return Ok(None),
            (METHOD, None) => match frame.method()? {
                (PUBLISH, mut arguments) => {
                    arguments.try_get_u16()?;
                    let act = Act::Publish {
                        exchange: take_short(&mut arguments)?,
                        routing_key: take_short(&mut arguments)?,
                    };
                    channel.outgoing = Some((act, MessageContent::default(), frame.bytes.into()));
                    return Ok(None);
                }
                (method @ (ACK | REJECT | NACK), arguments) => {
                    let deliveries = settled_by(method, arguments, channel)?;
                    self.settling = Some(Settling { frame: frame.bytes.into(), deliveries, is_lost: false });
                    return Ok(None);
                }
                (SELECT_CONFIRMS, _) => _ = channel.confirms.get_or_insert_default(),
                (RECOVER, _) => channel.unsettled.clear(),
                (CLOSE_CHANNEL_OK, _) => _ = self.channels.remove(&frame.channel),
                (START_OK, _) => self.stage = Stage::LoggingIn,
                (method, arguments) => channel.note_request(method, arguments)?,
            },
            _ => {}
        }
        out.send_to_target(frame.bytes);
        Ok(None)
    }

    fn take_from_target(&mut self, frame: Frame, out: &mut Outbox) -> Result<(), WireError> {
        let channel = self.channels.entry(frame.channel).or_default();
        let mut is_relayed = true;
        match frame.kind {
            HEADER | BODY => channel.note_content(frame, &self.held)?,
            METHOD => match (frame.method()?, &mut channel.confirms) {
                ((method @ (ACK | NACK), mut arguments), Some(confirms)) => {
                    let number = arguments.try_get_u64()?;
                    is_relayed = confirms.take(frame.channel, method, number, arguments.try_get_u8()? & 1 != 0, out);
                }
                ((CLOSE_CHANNEL, arguments), Some(confirms)) => {
                    let (_, reason) = wire::reason_of_close(arguments)?;
                    for call in confirms.calls() {
                        finish(call, false, reason.clone(), false);
                    }
                }
                ((CLOSE_CHANNEL_OK, _), _) => *channel = AmqpChannel::default(),
                ((TUNE, _), _) => self.stage = Stage::Opening,
                ((OPEN_OK, _), _) => self.stage = Stage::Open,
                ((CLOSE, arguments), _) if self.stage != Stage::Open => {
                    self.stage = Stage::Open;
                    self.listener.report(&wire::refusal_of_connection(arguments));
                }
                ((method, arguments), _) => channel.note_reply(method, arguments)?,
            },
            _ => {}
        }
        if is_relayed {
            out.send_to_caller(frame.bytes);
        }
        send_own_frames(channel, out);
        Ok(())
    }

    fn publish(&mut self, call: OpenCall, number: u16, frames: &[u8], treatment: Treatment, out: &mut Outbox) {
        let channel = self.channels.entry(number).or_default();
        let is_lost = treatment == Treatment::Lose;
        channel.drops_bodies = !is_lost && treatment != Treatment::Forward;
        if !channel.drops_bodies {
            out.send_to_target(frames);
        }
        match (treatment, &mut channel.confirms) {
            (Treatment::Forward | Treatment::Lose, Some(confirms)) => confirms.forwarded(call, is_lost),
            (Treatment::Forward | Treatment::Lose, None) => {
                finish(&call, true, "sent", is_lost);
                if is_lost {
                    out.reset_caller();
                }
            }
            (Treatment::Hang, confirms) => {
                confirms.as_mut().map(Confirms::withheld);
                out.withhold(call);
            }
            (Treatment::Refuse(_), Some(confirms)) => {
                channel.own_frames.extend(confirms::confirm(number, NACK, confirms.withheld()));
                finish(&call, false, "nack", false);
                send_own_frames(channel, out);
            }
            (Treatment::Refuse(_), None) => cannot_refuse(&call, "its channel has not asked for confirms"),
        }
    }
}

impl Session for AmqpSession<'_> {
    type Held = HeldMessage;

    fn next_call(&mut self, input: &mut BytesMut, out: &mut Outbox) -> Result<NextCall, WireError> {
        if self.stage == Stage::BeforeHeader {
            if !PROTOCOL_HEADER.starts_with(&input[..input.len().min(PROTOCOL_HEADER.len())]) {
                return Err(WireError::Malformed("the caller does not speak AMQP 0-9-1"));
            }
            if input.len() < PROTOCOL_HEADER.len() {
                return Ok(None);
            }
            out.send_to_target(&input.split_to(PROTOCOL_HEADER.len()));
            self.stage = Stage::Opening;
        }
        loop {
            if let Some(next) = self.next_settled(out) {
                return Ok(Some(next));
            }
            let Some(frame) = Frame::at_start_of(input)?.filter(|_| !out.is_reset()) else { return Ok(None) };
            let next = self.take_from_caller(frame, out)?;
            input.advance(frame.bytes.len());
            if next.is_some() {
                return Ok(next);
            }
        }
    }

    fn carry_out(&mut self, call: OpenCall, held: HeldMessage, treatment: Treatment, out: &mut Outbox) {
        match (held, treatment, &mut self.settling) {
            (HeldMessage::Publish { channel, frames }, treatment, _) => {
                self.publish(call, channel, &frames, treatment, out)
            }
            (_, Treatment::Hang, Some(settling)) => {
                settling.frame.clear();
                end_as_hung(&call);
            }
            (_, Treatment::Lose, Some(settling)) => {
                settling.is_lost = true;
                finish(&call, true, "sent", true);
            }
            (_, Treatment::Refuse(_), _) => cannot_refuse(&call, "only a publish has a confirm"),
            _ => finish(&call, true, "sent", false),
        }
    }

    fn take_answers(&mut self, input: &mut BytesMut, out: &mut Outbox) -> Result<(), WireError> {
        while let Some(frame) = Frame::at_start_of(input)? {
            self.take_from_target(frame, out)?;
            input.advance(frame.bytes.len());
        }
        Ok(())
    }

    fn awaited(&self) -> impl Iterator<Item = &OpenCall> {
        self.channels.values().flat_map(|channel| &channel.confirms).flat_map(Confirms::calls)
    }

    /// RabbitMQ gives its reason only to a client that has asked for it.
    fn end(&mut self, ending: &RelayEnd) {
        if self.stage == Stage::LoggingIn && !ending.has_caller_left {
            self.listener.report(&WireError::Login("it closed the connection".to_owned()));
        }
    }
}

fn settled_by(
    method: MethodId,
    mut arguments: &[u8],
    channel: &mut AmqpChannel,
) -> Result<VecDeque<(Act, Option<MessageContent>)>, WireError> {
    let number = arguments.try_get_u64()?;
    let flags = arguments.try_get_u8()?;
    let (is_multiple, requeues) =
        if method == REJECT { (false, flags & 1 != 0) } else { (flags & 1 != 0, flags & 2 != 0) };
    let how = match (method, requeues) {
        (ACK, _) => "ack",
        (_, true) => "requeue",
        (_, false) => "reject",
    };
    let settled = channel.unsettled.extract_if(confirms::numbers_up_to(number, is_multiple), |_, _| true);
    let mut acts: VecDeque<_> =
        settled.map(|(_, (queue, content))| (Act::Settle { queue: Some(queue), how }, Some(content))).collect();
    if acts.is_empty() && !is_multiple {
        acts.push_back((Act::Settle { queue: None, how }, None));
    }
    Ok(acts)
}

fn send_own_frames(channel: &mut AmqpChannel, out: &mut Outbox) {
    if channel.is_between_deliveries() {
        out.send_to_caller(&std::mem::take(&mut channel.own_frames));
    }
}

/// Other messages pass it, since a connection is often shared.
fn end_as_hung(call: &OpenCall) {
    call.end(None, Some("the fixture kept it from the target".to_owned()));
}

fn cannot_refuse(call: &OpenCall, why: &str) {
    let problem = Diagnostic::error(format!("`error` is a negative confirm, but {why}")).help("use `fault: reset`");
    call.call.mock_error.get_or_init(|| MockError::Broken(problem));
    end_as_hung(call);
}
