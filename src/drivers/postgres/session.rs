//! The caller's side of a connection: which statements it executes.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use bytes::{Buf, Bytes, BytesMut};

use super::answers::{Answers, News};
use super::awaited::{Awaited, SentStatement, Undecided};
use super::purpose::{Purpose, only_reads};
use super::sql::Sql;
use super::statement::{Params, Prepared, Statement};
use super::wire::{self, FROM_CALLER, HEAD_BYTES, Head, take_name};
use crate::drivers::backend::{Listener, Outbox, RelayEnd, Session, Treatment, WireError};
use crate::message::{Headers, TRACE_HEADER};
use crate::seam::{MockState, OpenCall};

/// Of a message that is too large to hold, this much has its names.
const START_BYTES: usize = 4 << 10;
/// No portal or cursor has this name. Using it makes the target fail, as a fixture's error would.
const REFUSED: &[u8] = b"seamtest_refused\0";

pub struct PostgresSession<'a> {
    listener: &'a Listener,
    answers: Answers,
    prepared: HashMap<Box<[u8]>, Arc<Prepared>>,
    portals: HashMap<Box<[u8]>, Portal>,
    /// A simple query, while its statements get their treatments one by one.
    query: Option<SimpleQuery>,
    /// The transaction block that the target will be in once it has caught up.
    block: Option<Block>,
    /// Of a message that goes by unread.
    bytes_to_pass: usize,
}

enum Portal {
    /// `None` if its statement was too large, or was not prepared by a message.
    Bound(Option<Arc<Prepared>>, Params),
    Running,
}

struct SimpleQuery {
    message: Bytes,
    statements: std::vec::IntoIter<(Range<usize>, Sql)>,
    executions: Vec<SentStatement>,
}

#[derive(Default)]
struct Block {
    /// That of the test of its last statement, whose fixtures its COMMIT meets.
    mock_state: Option<Arc<MockState>>,
    loses_commit: bool,
}

pub struct HeldStatement {
    statement: Undecided,
    form: Form,
}

enum Form {
    /// With where it starts in the query's text.
    InQuery(usize),
    Execute(Bytes),
    /// A message that the target answers as it does a query, with the bytes of it that have not come yet.
    Alone(Bytes, usize),
}

type NextCall = Option<(OpenCall, HeldStatement)>;

impl<'a> PostgresSession<'a> {
    pub fn new(listener: &'a Listener) -> Self {
        Self {
            listener,
            answers: Answers::new(),
            prepared: HashMap::new(),
            portals: HashMap::new(),
            query: None,
            block: None,
            bytes_to_pass: 0,
        }
    }

    fn admit(
        &mut self,
        prepared: Arc<Prepared>,
        params: Params,
        bytes: Bytes,
        form: Form,
    ) -> (OpenCall, HeldStatement) {
        let headers =
            Headers::new(|| prepared.sql.traceparent.iter().map(|parent| (TRACE_HEADER.as_str(), parent.as_bytes())));
        let statement = Arc::new(Statement::new(prepared, params));
        let mut call = self.listener.admit(statement.clone(), headers, bytes);
        match (statement.purpose(), &mut self.block) {
            (Purpose::Ordinary, Some(block)) => block.mock_state = Some(call.mock_state.clone()),
            (Purpose::Commit, Some(Block { mock_state: Some(own), .. })) => call.mock_state = own.clone(),
            _ => {}
        }
        (call, HeldStatement { statement: Undecided(Some(statement)), form })
    }

    fn admit_unreadable(&self, cause: &WireError, form: Form) -> NextCall {
        Some((self.listener.admit_unreadable(cause), HeldStatement { statement: Undecided(None), form }))
    }

    /// Sends the query when it has no more.
    fn next_in_query(&mut self, out: &mut Outbox) -> NextCall {
        let query = self.query.as_mut()?;
        let Some((place, sql)) = query.statements.next() else {
            out.send_to_target(&query.message);
            self.expect_query(None);
            return None;
        };
        let bytes = match query.statements.len() + query.executions.len() {
            0 => query.message.clone(),
            _ => Bytes::copy_from_slice(query.message[HEAD_BYTES..].get(place.clone()).unwrap_or_default()),
        };
        Some(self.admit(Prepared::new(sql, Vec::new()), Params::None, bytes, Form::InQuery(place.start)))
    }

    /// `refused` is a last statement for which the target got a stand-in.
    fn expect_query(&mut self, refused: Option<SentStatement>) {
        let sent = Instant::now();
        for execution in self.query.take().into_iter().flat_map(|query| query.executions) {
            self.answers.expect(Awaited::SentStatement(SentStatement { sent, ..execution }));
        }
        if let Some(refused) = refused {
            if *refused.statement.purpose() == Purpose::Commit {
                self.answers.expect(Awaited::Own);
            }
            self.answers.expect(Awaited::SentStatement(refused));
        }
        self.answers.expect(Awaited::Ready { sent, is_sync: false });
    }

    /// `message` is whole, or the start of one that is too large. It is sent on here unless it is or holds a call.
    fn take_message(&mut self, head: Head, message: &[u8], out: &mut Outbox) -> Result<NextCall, WireError> {
        let mut body = &message[HEAD_BYTES..];
        let is_whole = message.len() == head.length;
        let copy = || Bytes::copy_from_slice(message);
        let awaited = match head.kind {
            b'Q' | b'F' if !is_whole => {
                return Ok(
                    self.admit_unreadable(&WireError::TooLarge, Form::Alone(copy(), head.length - message.len()))
                );
            }
            b'Q' => {
                let statements = Sql::split(&String::from_utf8_lossy(take_name(&mut body)?)).into_iter();
                self.query = Some(SimpleQuery { message: copy(), statements, executions: Vec::with_capacity(1) });
                return Ok(None);
            }
            b'F' => {
                let function = Prepared::new(Sql::of(&format!("CALL FUNCTION {}", body.try_get_u32()?)), Vec::new());
                return Ok(Some(self.admit(function, Params::None, Bytes::new(), Form::Alone(copy(), 0))));
            }
            b'E' if !is_whole => return Err(WireError::Malformed("a portal's name is too long")),
            b'E' => match self.portals.insert(take_name(&mut body)?.into(), Portal::Running) {
                Some(Portal::Bound(Some(prepared), params)) => {
                    let bytes = if let Params::Bound(bind) = &params { bind.clone() } else { Bytes::new() };
                    return Ok(Some(self.admit(prepared, params, bytes, Form::Execute(copy()))));
                }
                Some(Portal::Bound(None, _)) => {
                    let cause =
                        WireError::Refused("its statement is too large, or no Parse message made it".to_owned());
                    return Ok(self.admit_unreadable(&cause, Form::Execute(copy())));
                }
                // It fetches further rows of a statement, or of a cursor, that was a call already.
                Some(Portal::Running) | None => Awaited::SentStatement(SentStatement::plain(None, Undecided(None))),
            },
            b'P' => self.parse(body, is_whole)?,
            b'B' => {
                let portal = take_name(&mut body)?.into();
                let prepared = self.prepared.get(take_name(&mut body)?).cloned();
                let params = if is_whole { Params::Bound(copy()) } else { Params::TooLarge };
                self.portals.insert(portal, Portal::Bound(prepared, params));
                Awaited::BindOrClose
            }
            b'D' => match (body.try_get_u8()?, take_name(&mut body)?) {
                (b'S', name) => Awaited::Describe(self.prepared.get(name).cloned()),
                _ => Awaited::Describe(None),
            },
            b'C' => {
                match (body.try_get_u8()?, take_name(&mut body)?) {
                    (b'S', name) => _ = self.prepared.remove(name),
                    (_, name) => _ = self.portals.remove(name),
                }
                Awaited::BindOrClose
            }
            _ => Awaited::sync(),
        };
        out.send_to_target(message);
        self.bytes_to_pass = head.length - message.len();
        self.answers.expect(awaited);
        Ok(None)
    }

    fn parse(&mut self, mut body: &[u8], is_whole: bool) -> Result<Awaited, WireError> {
        let name: Box<[u8]> = take_name(&mut body)?.into();
        if !is_whole {
            return Ok(Awaited::Parse { replaced: self.prepared.remove(&name), name, prepared: None });
        }
        let sql = Sql::of(&String::from_utf8_lossy(take_name(&mut body)?));
        let prepared = Prepared::new(sql, wire::take_types(&mut body)?);
        Ok(Awaited::Parse {
            replaced: self.prepared.insert(name.clone(), prepared.clone()),
            name,
            prepared: Some(prepared),
        })
    }

    /// Follows what a statement that is sent does to the session. Inside a block, a change takes effect with the COMMIT.
    fn note_sent(&mut self, Undecided(statement): &Undecided, treatment: Treatment) -> Treatment {
        let Some(statement) = statement else { return treatment };
        match (statement.purpose(), &mut self.block) {
            (Purpose::Begin, None) => self.block = Some(Block::default()),
            (Purpose::Commit, Some(Block { loses_commit: true, .. })) if treatment == Treatment::Forward => {
                self.block = None;
                return Treatment::Lose;
            }
            (Purpose::Commit | Purpose::Rollback, _) => self.block = None,
            (Purpose::Deallocate(Some(name)), _) => _ = self.prepared.remove(name.as_bytes()),
            (Purpose::Deallocate(None), _) => self.prepared.retain(|name, _| name.is_empty()),
            (Purpose::Ordinary, Some(block))
                if treatment == Treatment::Lose && !only_reads(&statement.prepared.sql.text) =>
            {
                block.loses_commit = true;
                return Treatment::Forward;
            }
            _ => {}
        }
        treatment
    }

    /// A COMMIT that fails ends its transaction, so its stand-in follows a ROLLBACK.
    fn refuse(&mut self, execution: SentStatement, form: Form, out: &mut Outbox) {
        let is_commit = *execution.statement.purpose() == Purpose::Commit;
        match (form, &self.query) {
            (Form::InQuery(start), Some(SimpleQuery { message, .. })) => {
                let text = String::from_utf8_lossy(&message[HEAD_BYTES..]);
                let rollback: &[u8] = if is_commit { b"ROLLBACK;" } else { b"" };
                out.send_to_target(&wire::message(b'Q', &[&text.as_bytes()[..start], rollback, b"FETCH ", REFUSED]));
                self.expect_query(Some(execution));
            }
            (Form::Execute(_), _) => {
                let rollback = [
                    wire::message(b'P', &[REFUSED, b"ROLLBACK\0\0\0"]),
                    wire::message(b'B', &[b"\0", REFUSED, &[0; 6]]),
                    wire::message(b'E', &[&[0; 5]]),
                    wire::message(b'C', &[b"S", REFUSED]),
                ];
                for message in rollback.iter().filter(|_| is_commit) {
                    out.send_to_target(message);
                    self.answers.expect(Awaited::Own);
                }
                out.send_to_target(&wire::message(b'E', &[REFUSED, &[0; 4]]));
                self.answers.expect(Awaited::SentStatement(execution));
            }
            _ => out.reset_caller(),
        }
    }

    fn take_news(&mut self) {
        while let Some(news) = self.answers.news.pop_front() {
            match news {
                News::NotParsed { name, replaced: Some(earlier) } => _ = self.prepared.insert(name, earlier),
                News::NotParsed { name, replaced: None } => _ = self.prepared.remove(&name),
                News::Refused(prepared, error) => {
                    let (call, HeldStatement { statement, .. }) =
                        self.admit(prepared, Params::None, Bytes::new(), Form::InQuery(0));
                    call.record();
                    SentStatement::plain(Some(call), statement).fail(&error);
                }
                News::Idle { is_in_block: true } => _ = self.block.get_or_insert_default(),
                // A query that waits for a delay may have begun a block that the target does not know of yet.
                News::Idle { .. } if self.query.is_some() => {}
                News::Idle { is_in_block: false } => {
                    self.block = None;
                    self.portals.clear();
                }
                News::NotStarted(cause) => self.listener.report(&cause),
            }
        }
    }
}

impl Session for PostgresSession<'_> {
    type Held = HeldStatement;

    fn next_call(&mut self, input: &mut BytesMut, out: &mut Outbox) -> Result<NextCall, WireError> {
        loop {
            if let Some(next) = self.next_in_query(out) {
                return Ok(Some(next));
            }
            let there = self.bytes_to_pass.min(input.len());
            out.send_to_target(&input[..there]);
            input.advance(there);
            self.bytes_to_pass -= there;
            let Some(head) = Head::at_start_of(input, FROM_CALLER)? else { return Ok(None) };
            if matches!(head.kind, b'H' | b'X' | b'c' | b'd' | b'f' | b'p') {
                self.bytes_to_pass = head.length;
                continue;
            }
            let length = if head.is_too_large() { START_BYTES.min(head.length) } else { head.length };
            let Some(message) = input.get(..length) else { return Ok(None) };
            let next = self.take_message(head, message, out)?;
            input.advance(length);
            if next.is_some() {
                return Ok(next);
            }
        }
    }

    fn carry_out(
        &mut self,
        call: OpenCall,
        HeldStatement { statement, form }: HeldStatement,
        treatment: Treatment,
        out: &mut Outbox,
    ) {
        if let Form::Alone(_, rest) = form {
            self.bytes_to_pass = rest;
        }
        if treatment == Treatment::Hang {
            self.query = None;
            return out.hang(call);
        }
        let treatment = self.note_sent(&statement, treatment);
        let sent = Instant::now();
        let execution = SentStatement {
            call: Some(call),
            statement,
            treatment,
            is_simple: !matches!(form, Form::Execute(_)),
            sent,
        };
        match form {
            _ if matches!(execution.treatment, Treatment::Refuse(_)) => self.refuse(execution, form, out),
            Form::InQuery(_) => {
                if let Some(query) = &mut self.query {
                    query.executions.push(execution);
                }
            }
            Form::Execute(message) => {
                out.send_to_target(&message);
                self.answers.expect(Awaited::SentStatement(execution));
            }
            Form::Alone(message, _) => {
                out.send_to_target(&message);
                self.answers.expect(Awaited::SentStatement(execution));
                self.answers.expect(Awaited::Ready { sent, is_sync: false });
            }
        }
    }

    fn take_answers(&mut self, input: &mut BytesMut, out: &mut Outbox) -> Result<(), WireError> {
        let taken = self.answers.take(input, out);
        self.take_news();
        taken
    }

    fn awaited(&self) -> impl Iterator<Item = &OpenCall> {
        self.answers.calls()
    }

    fn end(&mut self, ending: &RelayEnd) {
        self.answers.end(ending);
    }
}
