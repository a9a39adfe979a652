//! A statement as a call.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use bytes::{Buf, Bytes};

use super::operation;
use super::protocol::Postgres;
use super::purpose::{Purpose, only_reads};
use super::sql::Sql;
use super::transaction::{Fate, SharedFate};
use super::values::{self, SqlType};
use super::wire::{HEAD_BYTES, take_list, take_name, take_value};
use crate::drivers::backend::{Backend, Decoded, WireError};
use crate::message::{Response, Unreadable};
use crate::model::{CallOperation, Effect, SweepFault};
use crate::pattern::{Fields, RequestPattern, View};
use crate::value::Value;

/// What a Parse message has made, or one statement of a simple query.
#[derive(Debug)]
pub struct Prepared {
    pub sql: Sql,
    /// Of its parameters, as the caller gave them.
    stated_types: Vec<u32>,
    /// The same, if the caller has asked the target.
    pub described_types: OnceLock<Vec<u32>>,
}

#[derive(Clone, Debug)]
pub enum Params {
    None,
    /// The whole Bind message.
    Bound(Bytes),
    TooLarge,
}

#[derive(Debug)]
pub struct Statement {
    pub prepared: Arc<Prepared>,
    params: Params,
    /// Its SQLSTATE if it has failed, and what becomes of its transaction.
    outcome: OnceLock<(Option<String>, SharedFate)>,
}

impl Prepared {
    pub fn new(sql: Sql, stated_types: Vec<u32>) -> Arc<Self> {
        Arc::new(Self { sql, stated_types, described_types: OnceLock::new() })
    }

    fn type_at(&self, place: usize) -> u32 {
        self.described_types.get().unwrap_or(&self.stated_types).get(place).copied().unwrap_or_default()
    }
}

impl Statement {
    pub fn new(prepared: Arc<Prepared>, params: Params) -> Self {
        Self { prepared, params, outcome: OnceLock::new() }
    }

    pub fn purpose(&self) -> &Purpose {
        &self.prepared.sql.purpose
    }

    pub fn succeeded(&self, fate: SharedFate) {
        self.outcome.get_or_init(|| (None, fate));
    }

    /// Only the first outcome counts.
    pub fn did_not_succeed(&self, code: Option<&str>, fate: impl FnOnce() -> Fate) {
        self.outcome.get_or_init(|| (code.map(str::to_owned), Arc::new(fate().into())));
    }

    fn fate(&self) -> Option<&Fate> {
        self.outcome.get()?.1.get()
    }

    fn params(&self) -> Result<Vec<Value>, WireError> {
        let (formats, values) = match &self.params {
            Params::None => return Ok(Vec::new()),
            Params::TooLarge => return Err(WireError::TooLarge),
            Params::Bound(bind) => read_bind(&bind[HEAD_BYTES..])?,
        };
        let value = |(place, bytes): (usize, Option<&[u8]>)| {
            let type_id = self.prepared.type_at(place);
            let is_binary = formats.get(place).or(formats.first()) == Some(&1);
            let unknown =
                || format!("${} came in the binary form of the type {type_id}, which is not known", place + 1);
            match bytes {
                None => Ok(Value::Null),
                Some(bytes) if !is_binary => Ok(values::from_text(type_id, bytes)),
                Some(bytes) => values::from_binary(type_id, bytes).ok_or_else(|| WireError::Refused(unknown())),
            }
        };
        values.into_iter().enumerate().map(value).collect()
    }
}

type FormatsAndValues<'a> = (Vec<u16>, Vec<Option<&'a [u8]>>);

fn read_bind(mut body: &[u8]) -> Result<FormatsAndValues<'_>, WireError> {
    take_name(&mut body)?;
    take_name(&mut body)?;
    Ok((take_list(&mut body, |body| Ok(body.try_get_u16()?))?, take_list(&mut body, take_value)?))
}

impl Fields for Statement {
    fn names(&self) -> &'static [&'static str] {
        &["sql", "params", "committed", "rolled_back_by", "error"]
    }

    fn get(&self, name: &str, _: &View) -> Result<Option<Value>, Unreadable> {
        let unknown = |cause: &str| Err(Unreadable::Unknown(format!("{}: {cause}", self.prepared.sql.text)));
        Ok(Some(match (name, self.outcome.get(), self.fate()) {
            ("sql", ..) => self.prepared.sql.text.as_str().into(),
            ("params", ..) => match self.params() {
                Ok(params) => params.into(),
                Err(cause) => return unknown(&cause.to_string()),
            },
            ("committed" | "error", None, _) => return unknown("it has no answer yet"),
            ("committed", _, None) => return unknown("its transaction is still open"),
            ("committed", _, Some(Fate::Unknown(cause))) => return unknown(cause),
            ("committed", _, Some(fate)) => matches!(fate, Fate::Committed(_)).into(),
            ("rolled_back_by", Some((None, _)), Some(Fate::RolledBack(cause))) => cause.as_str().into(),
            ("error", Some((code, _)), _) => code.clone().into(),
            _ => return Ok(None),
        }))
    }

    fn title(&self, _: &View) -> String {
        self.prepared.sql.text.clone()
    }

    fn respellings(&self, name: &str) -> &[Value] {
        if name == "sql" { self.prepared.sql.respellings() } else { &[] }
    }

    fn untyped_items(&self, name: &str) -> Vec<usize> {
        let count = match (name, &self.params) {
            ("params", Params::Bound(bind)) => read_bind(&bind[HEAD_BYTES..]).map_or(0, |(_, values)| values.len()),
            _ => 0,
        };
        (0..count).filter(|place| SqlType::of(self.prepared.type_at(*place)).0.is_unknown()).collect()
    }
}

impl Decoded for Statement {
    fn backend(&self) -> &'static dyn Backend {
        &Postgres
    }

    fn is_background(&self) -> bool {
        *self.purpose() != Purpose::Ordinary
    }

    fn has_open_fields(&self) -> bool {
        self.fate().is_none()
    }

    fn happens_at(&self, pattern: &RequestPattern) -> Option<Instant> {
        let Some(Fate::Committed(moment)) = self.fate() else { return None };
        pattern.checks.iter().any(|check| check.is_of_field("committed")).then_some(*moment)
    }

    fn as_operation(&self) -> CallOperation {
        operation::of(&self.prepared.sql.text)
    }

    fn effect_of_success(&self) -> Effect {
        match self.fate() {
            _ if only_reads(&self.prepared.sql.text) => Effect::Taken,
            Some(Fate::Committed(_)) => Effect::Taken,
            Some(Fate::RolledBack(_)) => Effect::None,
            Some(Fate::Unknown(cause)) => Effect::Unknown(cause.clone()),
            None => Effect::Unknown("its transaction is still open".to_owned()),
        }
    }

    fn adds_each_time(&self, answer: &Response) -> bool {
        operation::has_added_rows(&self.prepared.sql.text, &answer.body.bytes)
    }

    /// A change that was rolled back has no COMMIT whose reply could be lost.
    fn possible_faults(&self) -> &'static [SweepFault] {
        use SweepFault::{Hang, Outage, Reset, Unavailable};
        if self.effect_of_success() == Effect::Taken { &SweepFault::ALL } else { &[Unavailable, Outage, Reset, Hang] }
    }
}
