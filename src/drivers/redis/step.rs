//! The `redis` step.

use bytes::Buf;

use super::resp::{self, Framer};
use crate::drivers::backend::{Dialer, Order, WireError};
use crate::drivers::request::{Sending, StepContext};
use crate::model::{MessageRecord, ProtocolName};
use crate::net::socket::ReadBuffer;
use crate::source::Diagnostic;
use crate::template::{Scope, Template};
use crate::value::{Map, Value};

pub struct CommandToSend(Vec<String>);

impl CommandToSend {
    pub fn fill(words: &[Template], scope: &Scope) -> Result<Self, Diagnostic> {
        words.iter().map(|word| word.text(scope)).collect::<Result<_, _>>().map(Self)
    }
}

impl Order for CommandToSend {
    const PROTOCOL: ProtocolName = ProtocolName::Redis;

    fn record(&self) -> MessageRecord {
        MessageRecord { title: self.0.join(" "), ..MessageRecord::default() }
    }

    async fn carry_out(
        &self,
        dialer: &Dialer,
        _: &StepContext<'_>,
        mut sending: Sending<'_>,
    ) -> Result<Map, WireError> {
        let mut target = ReadBuffer::new(dialer.connect().await?);
        if let Some(password) = dialer.password() {
            let words: Vec<_> = ["AUTH".to_owned()].into_iter().chain(dialer.user()).chain([password]).collect();
            ask(&mut target, &words, WireError::Login).await?;
        }
        if let Some(database) = dialer.database().or_else(|| dialer.upstream.setting("db")) {
            ask(&mut target, &["SELECT".to_owned(), database], WireError::Refused).await?;
        }
        sending.pass_gate().await;
        Ok(Map::from_iter([("value".to_owned(), ask(&mut target, &self.0, WireError::Refused).await?)]))
    }
}

async fn ask(target: &mut ReadBuffer, words: &[String], refusal: fn(String) -> WireError) -> Result<Value, WireError> {
    target.send(&resp::encode(words.iter().map(String::as_bytes))).await?;
    let mut framer = Framer::default();
    let length = loop {
        match framer.next_piece(&target.unread)? {
            Some(piece) if piece.is_last => break piece.length,
            Some(_) => return Err(WireError::TooLarge),
            None if target.fill().await? => {}
            None => return Err(WireError::Closed),
        }
    };
    let reply = target.unread.copy_to_bytes(length);
    match resp::error_in(&reply) {
        Some(text) => Err(refusal(text)),
        None => resp::to_json(&reply).ok_or(WireError::Malformed("a reply is nested too deep")),
    }
}
