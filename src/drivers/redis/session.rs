//! Follows one connection: which reply is whose.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::{Buf, Bytes, BytesMut};

use super::command::{CommandRole, RedisCommand};
use super::resp::{self, Framer, RespPiece};
use crate::drivers::backend::{Listener, Outbox, RelayEnd, Session, Treatment, WireError, finish};
use crate::message::Headers;
use crate::seam::OpenCall;

/// Redis takes a pipeline of any length before its caller reads a reply. Past this, replies are only counted.
const MOST_FOLLOWED: usize = 50_000;

/// It stands in for a command that a fixture refuses, so that the error comes in its turn and fails a MULTI.
const UNKNOWN_COMMAND: &[u8] = b"*1\r\n$16\r\nSEAMTEST.REFUSED\r\n";

pub struct RedisSession<'a> {
    listener: &'a Listener,
    commands: Framer,
    replies: Framer,
    awaited: VecDeque<Awaited>,
    /// The commands of a MULTI, which get their replies with its EXEC.
    queued: Vec<Option<OpenCall>>,
    /// From MULTI on, whether the reply to the EXEC is to be lost.
    loses_exec: Option<bool>,
    /// In RESP2, whether it has plain and sharded subscriptions. Their messages then look like replies.
    subscriptions: [bool; 2],
    follows_replies: bool,
}

struct Awaited {
    call: Option<OpenCall>,
    role: CommandRole,
    /// How many replies or confirmations are still to come for it.
    left: usize,
    treatment: Treatment,
}

pub struct HeldCommand {
    /// As they came.
    bytes: Bytes,
    /// `None` for one that cannot be read.
    command: Option<Arc<RedisCommand>>,
}

impl<'a> RedisSession<'a> {
    pub fn new(listener: &'a Listener) -> Self {
        Self {
            listener,
            commands: Framer::default(),
            replies: Framer::default(),
            awaited: VecDeque::new(),
            queued: Vec::new(),
            loses_exec: None,
            subscriptions: [false; 2],
            follows_replies: true,
        }
    }

    fn expect(&mut self, awaited: Awaited) {
        let is_plain = awaited.role == CommandRole::Plain && awaited.treatment == Treatment::Forward;
        let is_full = self.awaited.len() >= MOST_FOLLOWED;
        match self.awaited.back_mut() {
            _ if !self.follows_replies => end_unfollowed(awaited.call.as_ref()),
            Some(last @ Awaited { call: None, role: CommandRole::Plain, .. }) if is_full && is_plain => {
                last.left += 1;
                end_unfollowed(awaited.call.as_ref());
            }
            _ if is_full && is_plain => {
                end_unfollowed(awaited.call.as_ref());
                self.awaited.push_back(Awaited { call: None, ..awaited });
            }
            _ => self.awaited.push_back(awaited),
        }
    }

    /// Whether `reply` is a message or a confirmation, which it then deals with.
    fn takes_as_push(&mut self, reply: &[u8]) -> bool {
        let awaits_confirmation = self.awaited.front().is_some_and(|first| first.role == CommandRole::Subscription);
        let is_push = reply.starts_with(b">");
        if !is_push && !(reply.starts_with(b"*") && (awaits_confirmation || self.subscriptions.contains(&true))) {
            return false;
        }
        let kind = resp::items(reply).next().and_then(resp::bulk).unwrap_or_default();
        if !kind.ends_with(b"subscribe") {
            return is_push || kind.ends_with(b"message");
        }
        let is_sharded = matches!(kind, b"ssubscribe" | b"sunsubscribe");
        self.subscriptions[usize::from(is_sharded)] = !is_push && !reply.ends_with(b":0\r\n");
        !awaits_confirmation
    }

    /// `is_whole` is false for the start of one that is too large. Gives whether the caller gets it as it is.
    fn take_reply(&mut self, reply: &[u8], is_whole: bool, out: &mut Outbox) -> bool {
        if self.takes_as_push(reply) {
            return true;
        }
        let is_final = |first: &mut Awaited| {
            first.left -= 1;
            first.left == 0 || first.role == CommandRole::Subscription && !matches!(reply.first(), Some(b'*' | b'>'))
        };
        let Some(Awaited { call, role, treatment, .. }) = self.awaited.pop_front_if(is_final) else { return true };
        let kept = if is_whole { reply } else { b"+(too large to keep)\r\n" };
        let error = resp::error_in(kept);
        if let Treatment::Refuse(text) = &treatment {
            let own = format!("-{text}\r\n");
            out.send_to_caller(own.as_bytes());
            end_with(call.as_ref(), own.as_bytes(), false);
            return false;
        }
        let is_lost = treatment == Treatment::Lose;
        match (role, error) {
            (CommandRole::Login, Some(cause)) if is_about_password(&cause) => {
                self.listener.report(&WireError::Login(cause))
            }
            (CommandRole::Exec, _) if kept.starts_with(b"*") && kept != b"*-1\r\n" => {
                for (queued, own) in std::mem::take(&mut self.queued).iter().zip(resp::items(kept)) {
                    end_with(queued.as_ref(), own, is_lost);
                }
            }
            (CommandRole::Exec, _) if !is_whole => self.end_queued("its reply is too large to keep"),
            (CommandRole::Exec | CommandRole::Discard, _) => self.end_queued("its MULTI was not carried out"),
            (CommandRole::Reset, None) => {
                self.end_queued("its MULTI was not carried out");
                self.subscriptions = [false; 2];
            }
            _ if kept == b"+QUEUED\r\n" && self.queued.len() < MOST_FOLLOWED => {
                call.iter().for_each(OpenCall::release);
                self.queued.push(call);
                return true;
            }
            _ => {}
        }
        end_with(call.as_ref(), kept, is_lost);
        if is_lost {
            out.reset_caller();
        }
        true
    }

    fn end_queued(&mut self, cause: &str) {
        for call in self.queued.drain(..).flatten() {
            call.end(None, Some(cause.to_owned()));
        }
    }

    fn stop_following(&mut self) {
        self.follows_replies = false;
        for awaited in self.awaited.drain(..) {
            end_unfollowed(awaited.call.as_ref());
        }
    }

    fn admit(&self, bytes: Bytes, command: Result<RedisCommand, WireError>) -> (OpenCall, HeldCommand) {
        match command.map(Arc::new) {
            Ok(command) => {
                let call = self.listener.admit(command.clone(), Headers::default(), command.bytes.clone());
                (call, HeldCommand { bytes, command: Some(command) })
            }
            Err(cause) => (self.listener.admit_unreadable(&cause), HeldCommand { bytes, command: None }),
        }
    }
}

impl Session for RedisSession<'_> {
    type Held = HeldCommand;

    fn next_call(
        &mut self,
        input: &mut BytesMut,
        out: &mut Outbox,
    ) -> Result<Option<(OpenCall, HeldCommand)>, WireError> {
        loop {
            let is_inline = self.commands.is_between_values() && !input.starts_with(b"*");
            let piece = match is_inline {
                true => resp::line_at(input)?.map(|(_, length)| RespPiece { length, is_first: true, is_last: true }),
                false => self.commands.next_piece(input)?,
            };
            let Some(RespPiece { length, is_first, is_last }) = piece else { return Ok(None) };
            // A slice would keep the whole buffer alive for as long as the call.
            let bytes = Bytes::copy_from_slice(&input[..length]);
            input.advance(length);
            if !is_first || matches!(bytes.trim_ascii(), b"" | b"*0" | b"*-1") {
                out.send_to_target(&bytes);
                continue;
            }
            let array = if is_inline { inline_as_array(&bytes) } else { Some(bytes.clone()) };
            let command = match array.and_then(RedisCommand::read) {
                _ if !is_last => Err(WireError::TooLarge),
                command => command.ok_or(WireError::Malformed("a command is not a list of plain words")),
            };
            if !matches!(command, Ok(RedisCommand { role: CommandRole::Login, .. })) {
                return Ok(Some(self.admit(bytes, command)));
            }
            out.send_to_target(&bytes);
            self.expect(Awaited { call: None, role: CommandRole::Login, left: 1, treatment: Treatment::Forward });
        }
    }

    fn carry_out(
        &mut self,
        call: OpenCall,
        HeldCommand { bytes, command }: HeldCommand,
        mut treatment: Treatment,
        out: &mut Outbox,
    ) {
        let role = command.as_ref().map_or(CommandRole::Plain, |command| command.role);
        match &treatment {
            Treatment::Hang => return out.hang(call),
            // The rest of a command that is too large would follow, and an unfollowed reply cannot be replaced.
            Treatment::Refuse(_) if command.is_none() || !self.follows_replies => return out.reset_caller(),
            Treatment::Refuse(_) => {
                // As when Redis itself refuses an EXEC, its MULTI ends.
                if role == CommandRole::Exec && self.loses_exec.take().is_some() {
                    out.send_to_target(b"*1\r\n$7\r\nDISCARD\r\n");
                    self.end_queued("its MULTI was not carried out");
                } else {
                    out.send_to_target(UNKNOWN_COMMAND);
                }
                return self.expect(Awaited { call: Some(call), role: CommandRole::Routine, left: 1, treatment });
            }
            Treatment::Lose if !self.follows_replies => out.reset_caller(),
            Treatment::Lose | Treatment::Forward => {}
        }
        out.send_to_target(&bytes);
        match (role, &mut self.loses_exec) {
            (CommandRole::Multi, None) => self.loses_exec = Some(false),
            (CommandRole::Exec, Some(true)) => treatment = Treatment::Lose,
            (CommandRole::Exec | CommandRole::Discard | CommandRole::Reset, _) | (_, None) => {}
            (_, Some(loses_exec)) => {
                *loses_exec |= std::mem::replace(&mut treatment, Treatment::Forward) == Treatment::Lose
            }
        }
        if matches!(role, CommandRole::Exec | CommandRole::Discard | CommandRole::Reset) {
            self.loses_exec = None;
        }
        if role == CommandRole::Blocking {
            call.release();
        }
        let channels =
            command.as_ref().filter(|_| role == CommandRole::Subscription).map(|command| command.words().count() - 1);
        self.expect(Awaited { call: Some(call), role, left: channels.unwrap_or_default().max(1), treatment });
        // A replica's copy has no line break at its end, and `CLIENT REPLY` leaves replies out.
        if command.is_some_and(|command| command.turns_replies_off()) || role == CommandRole::Streaming {
            self.stop_following();
        }
    }

    fn take_answers(&mut self, input: &mut BytesMut, out: &mut Outbox) -> Result<(), WireError> {
        while self.follows_replies {
            let Some(RespPiece { length, is_first, is_last }) = self.replies.next_piece(input)? else { return Ok(()) };
            if !is_first || self.take_reply(&input[..length], is_last, out) {
                out.send_to_caller(&input[..length]);
            }
            input.advance(length);
        }
        out.send_to_caller(input);
        input.clear();
        Ok(())
    }

    fn awaited(&self) -> impl Iterator<Item = &OpenCall> {
        self.awaited.iter().flat_map(|awaited| &awaited.call)
    }

    fn end(&mut self, ending: &RelayEnd) {
        self.end_queued(&format!("{} before its MULTI had a reply", ending.in_words()));
    }
}

fn end_with(call: Option<&OpenCall>, reply: &[u8], is_lost: bool) {
    if let Some(call) = call {
        finish(call, !matches!(reply.first(), Some(b'-' | b'!')), Bytes::copy_from_slice(reply), is_lost);
    }
}

fn end_unfollowed(call: Option<&OpenCall>) {
    end_with(call, b"+(the reply was not followed)\r\n", false);
}

/// A server that lacks HELLO, or a client that tries it before AUTH, gives other errors.
fn is_about_password(error: &str) -> bool {
    error.starts_with("WRONGPASS") || error.starts_with("ERR invalid password")
}

/// For a command as a person types it. `None` if it has quotes.
fn inline_as_array(line: &[u8]) -> Option<Bytes> {
    let words: Vec<&[u8]> = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect();
    (!line.contains(&b'"') && !line.contains(&b'\'')).then(|| resp::encode(words.into_iter()).freeze())
}
