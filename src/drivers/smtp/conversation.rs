//! One caller's commands, each with its reply.

use std::sync::Arc;

use bytes::BytesMut;

use super::mail::{Envelope, Mail};
use super::server::MailServer;
use super::wire::{SmtpReply, read_line, read_piece};
use crate::drivers::backend::{Handling, Listener, Treatment, WireError, finish};
use crate::limits;
use crate::net::dial;
use crate::net::socket::{ReadBuffer, Socket};
use crate::seam::OpenCall;

const END_OF_MESSAGE: &[u8] = b".\r\n";

struct Conversation<'a> {
    listener: &'a Listener,
    caller: ReadBuffer,
    server: MailServer,
    has_tls: bool,
    /// `None` before MAIL.
    envelope: Option<Envelope>,
    is_logging_in: bool,
}

/// The text of a message as it came, with its dots doubled.
#[derive(Default)]
struct Data {
    bytes: BytesMut,
    is_inside_a_line: bool,
    has_ended: bool,
}

pub async fn hold(caller: Socket, listener: &Listener) -> Result<(), WireError> {
    let mut caller = ReadBuffer::new(caller);
    let (server, greeting) = match MailServer::open(listener.dialer.as_ref()).await {
        Ok(opened) => opened,
        Err(cause) => {
            listener.report(&cause);
            return Ok(caller.send(b"421 The target is not available\r\n").await?);
        }
    };
    caller.send(greeting.0.as_bytes()).await?;
    let mut conversation =
        Conversation { listener, caller, server, has_tls: false, envelope: None, is_logging_in: false };
    loop {
        let line = read_line(&mut conversation.caller).await?;
        let first_word = String::from_utf8_lossy(&line).split_whitespace().next().map(str::to_ascii_uppercase);
        let verb = first_word.filter(|_| !conversation.is_logging_in).unwrap_or_default();
        if verb == "STARTTLS"
            && !conversation.has_tls
            && let Some(acceptor) = &listener.tls
        {
            conversation.caller.send(b"220 Go on\r\n").await?;
            conversation.caller = ReadBuffer::new(dial::accept_tls(conversation.caller.stream, acceptor).await?);
            conversation.has_tls = true;
            continue;
        }
        let Some(reply) = conversation.reply_to(&verb, &line).await? else { return Ok(()) };
        conversation.caller.send(reply.0.as_bytes()).await?;
        if reply.has_code("221") || reply.has_code("421") {
            return Ok(());
        }
    }
}

impl Conversation<'_> {
    /// `None` if the connection ends without one.
    async fn reply_to(&mut self, verb: &str, line: &[u8]) -> Result<Option<SmtpReply>, WireError> {
        let recipients = self.envelope.as_ref().map(|envelope| envelope.to.len());
        let reply = match (verb, recipients) {
            ("DATA", Some(1..)) => return self.take_message().await,
            ("DATA", _) | ("RCPT", None) => SmtpReply::new("503 This comes too early"),
            ("RCPT", Some(count)) if count >= limits::CALLS.get() => {
                SmtpReply::new("452 There are too many recipients")
            }
            ("STARTTLS", _) => SmtpReply::new("502 There is no further TLS here"),
            ("BDAT", _) => return Err(WireError::Malformed("BDAT was not offered")),
            _ => self.server.ask(verb, line).await?,
        };
        self.is_logging_in = reply.has_code("334");
        match (verb, &mut self.envelope) {
            _ if reply.has_code("535") => self.listener.report(&WireError::Login(reply.0.trim_end().to_owned())),
            _ if !reply.is_success() => {}
            ("MAIL", _) => self.envelope = Some(Envelope { from: address_in(line), to: Vec::new() }),
            ("RCPT", Some(envelope)) => envelope.to.push(address_in(line)),
            ("RSET" | "HELO" | "EHLO", _) => self.envelope = None,
            _ => {}
        }
        let offers_tls = self.listener.tls.is_some() && !self.has_tls;
        Ok(Some(if verb == "EHLO" && reply.is_success() { reply.with_own_extensions(offers_tls) } else { reply }))
    }

    /// The target gets its DATA only once the fixtures have seen the message.
    async fn take_message(&mut self) -> Result<Option<SmtpReply>, WireError> {
        self.caller.send(b"354 Go on\r\n").await?;
        let mut data = Data::default();
        data.read_more(&mut self.caller).await?;
        let envelope = self.envelope.take().unwrap_or_default();
        let call = if data.has_ended {
            let (mail, headers, text) = Mail::read(envelope, &data.bytes);
            self.listener.admit(Arc::new(mail), headers, text)
        } else {
            self.listener.admit_unreadable(&WireError::TooLarge)
        };
        let Handling { delay, treatment } = self.listener.decide(&call);
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        let reply = self.carry_out(&call, treatment, data).await;
        if let Err(cause) = &reply {
            call.end(None, Some(format!("{cause} before there was an answer")));
        }
        reply
    }

    async fn carry_out(
        &mut self,
        call: &OpenCall,
        treatment: Option<Treatment>,
        mut data: Data,
    ) -> Result<Option<SmtpReply>, WireError> {
        let reply = match &treatment {
            None => {
                call.end(None, Some("the fixture reset the connection".to_owned()));
                self.caller.stream.reset_on_close();
                return Ok(None);
            }
            Some(Treatment::Hang) => {
                call.release();
                let until_it_leaves = async {
                    while self.caller.fill().await.unwrap_or_default() {
                        self.caller.unread.clear();
                    }
                };
                tokio::select! {
                    () = until_it_leaves => {}
                    () = call.end_of_hang() => self.caller.stream.reset_on_close(),
                }
                return Ok(None);
            }
            Some(Treatment::Refuse(error)) => {
                data.pass_on(&mut self.caller, &mut MailServer::Own(0)).await?;
                self.server.ask("RSET", b"RSET\r\n").await?;
                SmtpReply::new(&if error.len() == 3 {
                    format!("{error} A fixture refuses this message")
                } else {
                    error.clone()
                })
            }
            Some(Treatment::Forward | Treatment::Lose) => match self.server.ask("DATA", b"DATA\r\n").await? {
                go_on if go_on.has_code("354") => {
                    data.pass_on(&mut self.caller, &mut self.server).await?;
                    self.server.ask(".", END_OF_MESSAGE).await?
                }
                refusal => data.pass_on(&mut self.caller, &mut MailServer::Own(0)).await.map(|()| refusal)?,
            },
        };
        let is_lost = treatment == Some(Treatment::Lose);
        finish(call, reply.is_success(), reply.0.trim_end().to_owned(), is_lost);
        if is_lost {
            self.caller.stream.reset_on_close();
        }
        Ok((!is_lost).then_some(reply))
    }
}

impl Data {
    /// Up to its end, or to the most that is held at once.
    async fn read_more(&mut self, caller: &mut ReadBuffer) -> Result<(), WireError> {
        while !self.has_ended && self.bytes.len() <= limits::BODY_SIZE.get() {
            let piece = read_piece(caller).await?;
            self.has_ended = !self.is_inside_a_line && piece == END_OF_MESSAGE;
            self.is_inside_a_line = !piece.ends_with(b"\n");
            if !self.has_ended {
                self.bytes.extend_from_slice(&piece);
            }
        }
        Ok(())
    }

    /// All of it but its last line.
    async fn pass_on(&mut self, caller: &mut ReadBuffer, server: &mut MailServer) -> Result<(), WireError> {
        loop {
            server.send(&self.bytes).await?;
            if self.has_ended {
                return Ok(());
            }
            self.bytes.clear();
            self.read_more(caller).await?;
        }
    }
}

/// That of `MAIL FROM:<ann@example.test> SIZE=5`, or of a RCPT.
fn address_in(line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line);
    let rest = line.split_once(':').map_or("", |(_, rest)| rest.trim_start());
    let in_brackets = rest.strip_prefix('<').and_then(|rest| rest.split('>').next());
    in_brackets.or_else(|| rest.split_whitespace().next()).unwrap_or_default().to_owned()
}
