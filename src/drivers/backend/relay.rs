//! Moves the bytes of one connection both ways, through a [`Session`] that reads them and does no I/O itself.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::{Buf, BytesMut};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::time::Sleep;
use tokio_util::sync::WaitForCancellationFutureOwned;

use super::error::WireError;
use super::listener::{Handling, Listener, Treatment};
use crate::net::socket::{ReadBuffer, Socket};
use crate::seam::OpenCall;

const READ_BYTES: u64 = 32 << 10;
/// While this much waits for one side, the other is not read.
const MOST_UNSENT: usize = 256 << 10;
/// Nothing holds back a caller that goes on sending behind a call that hangs.
const MOST_BEHIND_A_HANG: usize = 1 << 20;
/// How long one side gets to finish once the other has gone.
const LAST_WORDS: Duration = Duration::from_secs(10);

pub trait Session {
    /// What it needs to send a call on, once that has its treatment.
    type Held;

    /// Passes on what is no call, up to the next call. It leaves a message that is not whole in `input`.
    fn next_call(
        &mut self,
        input: &mut BytesMut,
        out: &mut Outbox,
    ) -> Result<Option<(OpenCall, Self::Held)>, WireError>;

    fn carry_out(&mut self, call: OpenCall, held: Self::Held, treatment: Treatment, out: &mut Outbox);

    fn take_answers(&mut self, input: &mut BytesMut, out: &mut Outbox) -> Result<(), WireError>;

    /// The calls that have no answer yet.
    fn awaited(&self) -> impl Iterator<Item = &OpenCall>;

    fn end(&mut self, _: &RelayEnd) {}
}

pub struct RelayEnd {
    pub has_caller_left: bool,
    pub cause: WireError,
}

/// What a session has for each side.
#[derive(Default)]
pub struct Outbox {
    for_target: BytesMut,
    for_caller: BytesMut,
    /// Whether the caller gets nothing more, and a reset.
    is_reset: bool,
    /// The call behind which nothing is forwarded, and how many bytes have come since.
    hung: Option<(OpenCall, usize)>,
    withheld: Option<OpenCall>,
    end_of_hang: Option<Pin<Box<WaitForCancellationFutureOwned>>>,
}

impl Outbox {
    pub fn send_to_target(&mut self, bytes: &[u8]) {
        match &mut self.hung {
            None => self.for_target.extend_from_slice(bytes),
            Some((_, dropped)) => {
                *dropped += bytes.len();
                self.is_reset |= *dropped > MOST_BEHIND_A_HANG;
            }
        }
    }

    pub fn send_to_caller(&mut self, bytes: &[u8]) {
        if !self.is_reset {
            self.for_caller.extend_from_slice(bytes);
        }
    }

    /// The target still gets what it is due, and its answers still end their calls.
    pub fn reset_caller(&mut self) {
        self.is_reset = true;
    }

    pub fn is_reset(&self) -> bool {
        self.is_reset
    }

    /// For a call that hangs while others pass it. A sweep must learn whether its caller gives up, so there it stays open.
    pub fn withhold(&mut self, call: OpenCall) {
        if call.watch().is_none() {
            return call.end(None, Some("the fixture kept it from the target".to_owned()));
        }
        call.release();
        self.end_of_hang = Some(Box::pin(call.end_of_hang()));
        self.withheld = Some(call);
    }

    /// Where answers come in order, nothing can pass a call that hangs.
    pub fn hang(&mut self, call: OpenCall) {
        call.release();
        self.end_of_hang = Some(Box::pin(call.end_of_hang()));
        self.hung = Some((call, 0));
    }
}

impl RelayEnd {
    pub fn in_words(&self) -> String {
        match &self.cause {
            WireError::Closed if self.has_caller_left => "the caller left".to_owned(),
            cause => cause.to_string(),
        }
    }
}

struct Delayed<H> {
    timer: Pin<Box<Sleep>>,
    call: OpenCall,
    held: H,
    treatment: Option<Treatment>,
}

struct Relay<'a, S: Session> {
    listener: &'a Listener,
    session: S,
    /// `None` once it is reset.
    caller: Option<ReadBuffer>,
    target: ReadBuffer,
    out: Outbox,
    delayed: Option<Delayed<S::Held>>,
    /// Set once the caller has no more to say, to the time that the target has left.
    last_words: Option<Pin<Box<Sleep>>>,
    is_target_shut: bool,
}

/// Ends when the target has closed the connection. What either buffer has unread comes first.
pub async fn relay<S: Session>(listener: &Listener, session: S, caller: ReadBuffer, target: ReadBuffer) {
    let mut relay = Relay {
        listener,
        session,
        caller: Some(caller),
        target,
        out: Outbox::default(),
        delayed: None,
        last_words: None,
        is_target_shut: false,
    };
    let cause = match relay.session.take_answers(&mut relay.target.unread, &mut relay.out) {
        Err(cause) => cause,
        Ok(()) => {
            relay.take_calls();
            std::future::poll_fn(|context| relay.poll(context)).await
        }
    };
    relay.end(cause).await;
}

impl<S: Session> Relay<'_, S> {
    fn poll(&mut self, context: &mut Context) -> Poll<WireError> {
        loop {
            let mut has_moved = self.poll_delay(context);
            has_moved |= self.poll_caller(context);
            has_moved |= send(&mut self.out.for_target, &mut self.target.stream, context);
            match self.poll_target(context) {
                Ok(has_read) => has_moved |= has_read,
                Err(cause) => return Poll::Ready(cause),
            }
            if let Some(caller) = &mut self.caller {
                has_moved |= send(&mut self.out.for_caller, &mut caller.stream, context);
            }
            self.out.is_reset |= self.out.end_of_hang.take_if(|end| end.as_mut().poll(context).is_ready()).is_some();
            if self.out.is_reset
                && let Some(caller) = self.caller.take()
            {
                caller.stream.reset_on_close();
                self.out.for_caller.clear();
                self.stop_reading_caller();
                has_moved = true;
            }
            if self.poll_last_words(context) {
                return Poll::Ready(WireError::Closed);
            }
            if !has_moved {
                return Poll::Pending;
            }
        }
    }

    fn poll_delay(&mut self, context: &mut Context) -> bool {
        let is_over = |delayed: &mut Delayed<_>| delayed.timer.as_mut().poll(context).is_ready();
        let Some(Delayed { call, held, treatment, .. }) = self.delayed.take_if(is_over) else { return false };
        self.carry_out(call, held, treatment);
        self.take_calls();
        true
    }

    fn poll_caller(&mut self, context: &mut Context) -> bool {
        let may_read = self.delayed.is_none() && self.last_words.is_none() && self.out.for_target.len() < MOST_UNSENT;
        let Some(caller) = self.caller.as_mut().filter(|_| may_read) else { return false };
        match fill(caller, context) {
            Poll::Pending => return false,
            Poll::Ready(Ok(true)) => self.take_calls(),
            Poll::Ready(_) => self.stop_reading_caller(),
        }
        true
    }

    fn poll_target(&mut self, context: &mut Context) -> Result<bool, WireError> {
        if self.out.for_caller.len() >= MOST_UNSENT {
            return Ok(false);
        }
        match fill(&mut self.target, context) {
            Poll::Pending => Ok(false),
            Poll::Ready(Ok(true)) => self.session.take_answers(&mut self.target.unread, &mut self.out).map(|()| true),
            Poll::Ready(_) => Err(WireError::Closed),
        }
    }

    /// Tells the target that the caller has ended, and gives whether it has had its time since.
    fn poll_last_words(&mut self, context: &mut Context) -> bool {
        let Some(timer) = &mut self.last_words else { return false };
        if !self.is_target_shut && self.out.for_target.is_empty() {
            self.is_target_shut = Pin::new(&mut self.target.stream).poll_shutdown(context).is_ready();
        }
        timer.as_mut().poll(context).is_ready()
    }

    fn take_calls(&mut self) {
        while self.delayed.is_none()
            && !self.out.is_reset
            && let Some(caller) = &mut self.caller
        {
            let (call, held) = match self.session.next_call(&mut caller.unread, &mut self.out) {
                Ok(Some(next)) => next,
                Ok(None) => return,
                Err(cause) => {
                    // The target has its own words for this. Nothing later could be read, so nothing later is relayed.
                    self.out.send_to_target(&std::mem::take(&mut caller.unread));
                    end_unanswered(&self.listener.admit_unreadable(&cause), cause.to_string());
                    return self.stop_reading_caller();
                }
            };
            if let Some((_, dropped)) = &mut self.out.hung {
                *dropped += call.call.size();
                call.call.is_withheld.get_or_init(|| ());
                end_unanswered(&call, "an earlier call on its connection hangs".to_owned());
                continue;
            }
            match self.listener.decide(&call) {
                Handling { delay, treatment } if delay.is_zero() => self.carry_out(call, held, treatment),
                Handling { delay, treatment } => {
                    self.delayed = Some(Delayed { timer: Box::pin(tokio::time::sleep(delay)), call, held, treatment });
                }
            }
        }
    }

    fn carry_out(&mut self, call: OpenCall, held: S::Held, treatment: Option<Treatment>) {
        match treatment {
            Some(treatment) => self.session.carry_out(call, held, treatment, &mut self.out),
            None => {
                end_unanswered(&call, "the fixture reset the connection".to_owned());
                self.out.reset_caller();
            }
        }
    }

    fn stop_reading_caller(&mut self) {
        self.last_words.get_or_insert_with(|| Box::pin(tokio::time::sleep(LAST_WORDS)));
        self.session.awaited().for_each(OpenCall::release);
    }

    async fn end(mut self, cause: WireError) {
        if matches!(cause, WireError::Malformed(_)) {
            self.listener.report(&cause);
        }
        let ending = RelayEnd { has_caller_left: self.last_words.is_some(), cause };
        for call in self.session.awaited().chain(self.delayed.as_ref().map(|delayed| &delayed.call)) {
            end_unanswered(call, format!("{} before there was an answer", ending.in_words()));
        }
        self.session.end(&ending);
        self.out.hung = None;
        self.out.withheld = None;
        if let Some(caller) = &mut self.caller {
            let last_bytes =
                async { caller.stream.write_all(&self.out.for_caller).await.and(caller.stream.shutdown().await) };
            let _ = tokio::time::timeout(LAST_WORDS, last_bytes).await;
        }
    }
}

fn end_unanswered(call: &OpenCall, cause: String) {
    call.record();
    call.release();
    call.end(None, Some(cause));
}

fn fill(side: &mut ReadBuffer, context: &mut Context) -> Poll<std::io::Result<bool>> {
    shrink(&mut side.unread);
    side.poll_fill(context, READ_BYTES)
}

/// Gives whether any bytes went out. Those for a side that has gone are dropped.
fn send(unsent: &mut BytesMut, socket: &mut Socket, context: &mut Context) -> bool {
    let before = unsent.len();
    while !unsent.is_empty() {
        match Pin::new(&mut *socket).poll_write(context, unsent) {
            Poll::Pending => break,
            Poll::Ready(Ok(length @ 1..)) if length < unsent.len() => unsent.advance(length),
            Poll::Ready(_) => unsent.clear(),
        }
    }
    // TLS holds bytes back until this.
    let _ = Pin::new(socket).poll_flush(context);
    shrink(unsent);
    unsent.len() < before
}

/// One large message must not hold its room for as long as the connection lasts.
fn shrink(buffer: &mut BytesMut) {
    if buffer.is_empty() && buffer.capacity() > 4 * MOST_UNSENT {
        *buffer = BytesMut::new();
    }
}
