//! The target's side of a connection: which answer is whose, and what it means for the transaction.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use bytes::{Buf, Bytes, BytesMut};

use super::awaited::{Awaited, SentStatement};
use super::purpose::Purpose;
use super::statement::Prepared;
use super::transaction::{Fate, Transaction};
use super::wire::{self, FROM_TARGET, HEAD_BYTES, Head, ServerError};
use crate::drivers::backend::{Outbox, RelayEnd, Treatment, WireError, finish};
use crate::seam::OpenCall;

/// What the target says of the cursor that stands in for a refused statement.
const NO_SUCH_CURSOR: &str = "34000";

/// What the caller's side must know.
pub enum News {
    /// A Parse has failed, so its name means what it did before.
    NotParsed {
        name: Box<[u8]>,
        replaced: Option<Arc<Prepared>>,
    },
    /// The target has refused a statement that the caller had only prepared, and that so is no call yet.
    Refused(Arc<Prepared>, ServerError),
    /// The target has answered all, and is in a transaction block or not.
    Idle {
        is_in_block: bool,
    },
    NotStarted(WireError),
}

pub struct Answers {
    awaited: VecDeque<Awaited>,
    transaction: Transaction,
    is_in_block: bool,
    has_started: bool,
    /// After an error, the target passes over all up to the next Sync.
    is_skipping: bool,
    /// Whether the answer is being lost. The reset follows when the target is ready again.
    is_muted: bool,
    /// Of a message that goes by unread.
    bytes_to_pass: usize,
    pub news: VecDeque<News>,
}

impl Answers {
    pub fn new() -> Self {
        Self {
            awaited: [Awaited::sync()].into(),
            transaction: Transaction::default(),
            is_in_block: false,
            has_started: false,
            is_skipping: false,
            is_muted: false,
            bytes_to_pass: 0,
            news: VecDeque::new(),
        }
    }

    pub fn expect(&mut self, awaited: Awaited) {
        self.is_skipping &= !matches!(awaited, Awaited::Ready { is_sync: true, .. });
        if self.is_skipping { self.skip(awaited) } else { self.awaited.push_back(awaited) }
    }

    pub fn calls(&self) -> impl Iterator<Item = &OpenCall> {
        self.awaited.iter().filter_map(|awaited| awaited.execution()?.call.as_ref())
    }

    pub fn take(&mut self, input: &mut BytesMut, out: &mut Outbox) -> Result<(), WireError> {
        loop {
            let there = self.bytes_to_pass.min(input.len());
            if !self.is_muted {
                out.send_to_caller(&input[..there]);
            }
            input.advance(there);
            self.bytes_to_pass -= there;
            let Some(head) = Head::at_start_of(input, FROM_TARGET)? else { return Ok(()) };
            let body = match input.get(HEAD_BYTES..head.length) {
                _ if !matches!(head.kind, b'C' | b'E' | b'Z' | b't') => &[],
                _ if head.is_too_large() => return Err(WireError::TooLarge),
                Some(body) => body,
                None => return Ok(()),
            };
            if self.take_message(head.kind, body, out)? {
                self.bytes_to_pass = head.length;
            } else {
                input.advance(head.length.min(input.len()));
            }
        }
    }

    /// Gives whether the caller is to get it.
    fn take_message(&mut self, kind: u8, mut body: &[u8], out: &mut Outbox) -> Result<bool, WireError> {
        match (kind, self.awaited.front()) {
            (b'E', _) => return Ok(self.take_error(ServerError::read(body), out)),
            (b'Z', _) => self.take_ready(body != b"I", out),
            (b'1' | b'2' | b'3' | b'C', Some(Awaited::Own)) => {
                self.awaited.pop_front();
                if kind == b'C' {
                    self.end_block(&Fate::RolledBack("a fixture's error for the COMMIT".to_owned()));
                }
                return Ok(false);
            }
            (b'C' | b'I' | b's' | b'V', _) => self.take_completion(body.strip_suffix(b"\0").unwrap_or(b"OK"), out),
            (b't', Some(Awaited::Describe(Some(prepared)))) => {
                let types = wire::take_types(&mut body)?;
                prepared.described_types.get_or_init(|| types);
            }
            (b'1', Some(Awaited::Parse { .. })) | (b'2' | b'3', Some(Awaited::BindOrClose)) => {
                _ = self.awaited.pop_front()
            }
            (b'T' | b'n', Some(Awaited::Describe(_))) => _ = self.awaited.pop_front(),
            // While it takes the rows of a COPY, the target passes over the Sync that came with the statement.
            (b'G', _) if matches!(self.awaited.get(1), Some(Awaited::Ready { is_sync: true, .. })) => {
                _ = self.awaited.remove(1)
            }
            _ => {}
        }
        Ok(true)
    }

    fn take_completion(&mut self, tag: &[u8], out: &mut Outbox) {
        let execution = self.awaited.pop_front_if(|first| first.execution().is_some());
        let execution = execution.as_ref().and_then(Awaited::execution);
        match (tag, execution.map(|execution| execution.statement.purpose())) {
            (_, Some(Purpose::Savepoint(name))) => self.transaction.savepoint(name),
            (_, Some(Purpose::Release(name))) => self.transaction.release(name),
            (_, Some(Purpose::RollbackTo(name))) => self.transaction.roll_back_to(name),
            (b"BEGIN" | b"START TRANSACTION", _) => self.is_in_block = true,
            (b"COMMIT", _) => {
                self.end_block(&Fate::Committed(execution.map_or_else(Instant::now, |commit| commit.sent)))
            }
            (b"ROLLBACK", Some(Purpose::Commit)) => {
                self.end_block(&Fate::RolledBack("an error before the COMMIT".to_owned()))
            }
            (b"ROLLBACK", _) => self.end_block(&Fate::RolledBack("ROLLBACK".to_owned())),
            (b"PREPARE TRANSACTION", _) => {
                self.end_block(&Fate::Unknown("its transaction commits in two phases".to_owned()))
            }
            _ => {}
        }
        let Some(SentStatement { call, statement, treatment, .. }) = execution else { return };
        if let Some(call) = call {
            if let Some(statement) = &statement.0 {
                statement.succeeded(self.transaction.add(call));
            }
            finish(call, true, Bytes::copy_from_slice(tag), *treatment == Treatment::Lose);
        }
        if *treatment == Treatment::Lose {
            self.lose_the_answer(out);
        }
    }

    fn end_block(&mut self, fate: &Fate) {
        self.is_in_block = false;
        self.transaction.end(fate);
    }

    /// A caller that sends the statement again must find it committed, so the reset waits for that.
    fn lose_the_answer(&mut self, out: &mut Outbox) {
        self.is_muted = true;
        if !self.awaited.iter().any(|awaited| matches!(awaited, Awaited::Ready { .. })) {
            out.send_to_target(&wire::message(b'S', &[]));
            self.expect(Awaited::sync());
        }
    }

    /// Gives whether the caller is to get it as it is.
    fn take_error(&mut self, mut error: ServerError, out: &mut Outbox) -> bool {
        if !self.has_started {
            self.news.push_back(News::NotStarted(error.into_refusal_of_session()));
            return true;
        }
        self.transaction.has_failed = true;
        let is_simple = match self.awaited.front() {
            None | Some(Awaited::Ready { .. }) => return true,
            Some(first) => first.execution().is_some_and(|execution| execution.is_simple),
        };
        let is_end = |awaited: &Awaited| matches!(awaited, Awaited::Ready { is_sync, .. } if *is_sync || is_simple);
        let end = self.awaited.iter().position(is_end);
        self.is_skipping = end.is_none();
        let mut failed: Vec<Awaited> = self.awaited.drain(..end.unwrap_or(self.awaited.len())).collect();

        // An error of a Parse or a Bind is that of the statement which they were for.
        let culprit = failed.iter().find_map(Awaited::execution);
        let fixture_code = culprit.and_then(|culprit| match &culprit.treatment {
            Treatment::Refuse(code) if error.code == NO_SUCH_CURSOR => Some(code.clone()),
            _ => None,
        });
        if let Some(code) = &fixture_code {
            error = ServerError { code: code.clone(), message: "a fixture refuses this statement".to_owned() };
            out.send_to_caller(&error.encode("ERROR"));
        }
        match (culprit, &failed[0]) {
            (Some(culprit), _) => culprit.fail(&error),
            (None, Awaited::Parse { prepared: Some(prepared), .. }) => {
                self.news.push_back(News::Refused(prepared.clone(), error))
            }
            (None, _) => {}
        }
        if culprit.is_some_and(|culprit| culprit.treatment == Treatment::Lose) {
            self.lose_the_answer(out);
        }
        while let Some(awaited) = failed.pop() {
            self.skip(awaited);
        }
        fixture_code.is_none()
    }

    fn skip(&mut self, awaited: Awaited) {
        match awaited {
            Awaited::SentStatement(execution) => execution.skip(),
            // The unnamed one is gone either way, and the caller may have made another since.
            Awaited::Parse { name, replaced, .. } if !name.is_empty() => {
                self.news.push_back(News::NotParsed { name, replaced })
            }
            _ => {}
        }
    }

    fn take_ready(&mut self, is_in_block: bool, out: &mut Outbox) {
        self.has_started = true;
        self.is_in_block = is_in_block;
        let sent = loop {
            match self.awaited.pop_front() {
                None => break Instant::now(),
                Some(Awaited::Ready { sent, .. }) => break sent,
                Some(Awaited::SentStatement(execution)) => {
                    execution
                        .statement
                        .fail(None, || Fate::Unknown("its answer could not be told from others".to_owned()));
                }
                Some(_) => {}
            }
        };
        match (is_in_block, self.transaction.has_failed) {
            (true, _) => {}
            (false, true) => self.transaction.end(&Fate::RolledBack("a later error in its transaction".to_owned())),
            (false, false) => self.transaction.end(&Fate::Committed(sent)),
        }
        if self.awaited.is_empty() {
            self.news.push_back(News::Idle { is_in_block });
        }
        if self.is_muted {
            out.reset_caller();
        }
    }

    pub fn end(&mut self, ending: &RelayEnd) {
        let executions = || self.awaited.iter().filter_map(Awaited::execution);
        let is_awaited = |purpose: Purpose| executions().any(|execution| *execution.statement.purpose() == purpose);
        let commits_by_itself = !self.is_in_block && !is_awaited(Purpose::Begin) && !self.awaited.is_empty();
        let fate = match is_awaited(Purpose::Commit) || commits_by_itself {
            true => Fate::Unknown(format!("{} before the commit had an answer", ending.in_words())),
            false => Fate::RolledBack(format!("{} in the middle of the transaction", ending.in_words())),
        };
        for execution in executions() {
            execution.statement.fail(None, || fate.clone());
        }
        self.transaction.end(&fate);
    }
}
