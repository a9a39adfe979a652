//! The messages that the target has yet to answer.

use std::sync::Arc;
use std::time::Instant;

use super::purpose::Purpose;
use super::statement::{Prepared, Statement};
use super::transaction::Fate;
use super::wire::ServerError;
use crate::drivers::backend::{Treatment, finish};
use crate::seam::OpenCall;

const IN_FAILED_TRANSACTION: &str = "25P02";

pub enum Awaited {
    Parse {
        name: Box<[u8]>,
        prepared: Option<Arc<Prepared>>,
        replaced: Option<Arc<Prepared>>,
    },
    /// Of a statement, it gives the types of the parameters.
    Describe(Option<Arc<Prepared>>),
    BindOrClose,
    /// One of ours, whose answer the caller does not get.
    Own,
    SentStatement(SentStatement),
    /// The end of a simple query, or a Sync.
    Ready {
        sent: Instant,
        is_sync: bool,
    },
}

pub struct SentStatement {
    /// `None` where a portal goes on with its rows.
    pub call: Option<OpenCall>,
    pub statement: Undecided,
    pub treatment: Treatment,
    pub is_simple: bool,
    pub sent: Instant,
}

/// If it is dropped before the statement has an outcome, the statement never reached the target.
pub struct Undecided(pub Option<Arc<Statement>>);

impl Drop for Undecided {
    fn drop(&mut self) {
        self.fail(None, || Fate::RolledBack("it never reached the target".to_owned()));
    }
}

impl Undecided {
    pub fn purpose(&self) -> &Purpose {
        self.0.as_ref().map_or(&Purpose::Ordinary, |statement| statement.purpose())
    }

    pub fn fail(&self, code: Option<&str>, fate: impl FnOnce() -> Fate) {
        if let Some(statement) = &self.0 {
            statement.did_not_succeed(code, fate);
        }
    }
}

impl SentStatement {
    /// Of an Execute message that no fixture has met.
    pub fn plain(call: Option<OpenCall>, statement: Undecided) -> Self {
        Self { call, statement, treatment: Treatment::Forward, is_simple: false, sent: Instant::now() }
    }

    pub fn fail(&self, error: &ServerError) {
        self.statement.fail(Some(&error.code), || Fate::RolledBack(error.to_string()));
        if let Some(call) = &self.call {
            finish(call, false, error.to_string(), self.treatment == Treatment::Lose);
        }
    }

    pub fn skip(&self) {
        let message = "not executed, since an earlier statement had failed".to_owned();
        self.fail(&ServerError { code: IN_FAILED_TRANSACTION.to_owned(), message });
    }
}

impl Awaited {
    pub fn sync() -> Self {
        Self::Ready { sent: Instant::now(), is_sync: true }
    }

    pub fn execution(&self) -> Option<&SentStatement> {
        if let Self::SentStatement(execution) = self { Some(execution) } else { None }
    }
}
