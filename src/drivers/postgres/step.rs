//! The `sql` step.

use bytes::{Buf, BufMut, BytesMut};
use itertools::Itertools;

use super::login;
use super::sql::Sql;
use super::values;
use super::wire::{self, FROM_TARGET, ServerError, take_list, take_name, take_value};
use crate::drivers::backend::{Dialer, Order, WireError};
use crate::drivers::request::{Sending, StepContext};
use crate::limits;
use crate::model::{MessageRecord, ProtocolName};
use crate::net::socket::ReadBuffer;
use crate::source::{Diagnostic, Span};
use crate::template::{Expr, Scope};
use crate::value::{self, Map, Value};

pub struct SqlToSend {
    text: String,
    params: Vec<Value>,
}

/// What the target has said up to its next "ready". Rows and a count are those of the last statement that had any.
#[derive(Default)]
struct Results {
    param_types: Vec<u32>,
    columns: Vec<(String, u32)>,
    rows: Option<Vec<Value>>,
    affected: Option<u64>,
}

impl SqlToSend {
    pub fn fill(text: &str, params: Option<&Expr>, scope: &Scope, span: &Span) -> Result<Self, Diagnostic> {
        let params = match params.map(|params| params.fill(scope)).transpose()? {
            None => Vec::new(),
            Some(Value::Array(params)) => params,
            Some(other) => return Err(span.error(format!("`params` must be a list, not {}", value::type_name(&other)))),
        };
        match Sql::split(text).len() {
            0 => Err(span.error("there is no statement here")),
            _ if text.contains('\0') => Err(span.error("a statement cannot hold a zero byte")),
            2.. if !params.is_empty() => Err(span.error("with `params`, there can be only one statement")),
            _ => Ok(Self { text: text.to_owned(), params }),
        }
    }

    /// The parameters go as text, in the form that their types need.
    async fn bind_and_execute(&self, target: &mut ReadBuffer) -> Result<BytesMut, WireError> {
        let parse = wire::message(b'P', &[b"\0", self.text.as_bytes(), &[0; 3]]);
        let types =
            ask(target, &[parse, wire::message(b'D', &[b"S\0"]), wire::message(b'S', &[])].concat()).await?.param_types;
        if types.len() != self.params.len() {
            return Err(WireError::Refused(format!(
                "the statement takes {} params, and has {}",
                types.len(),
                self.params.len()
            )));
        }
        let mut params = BytesMut::new();
        params.put_u16(types.len() as u16);
        for (type_id, param) in types.into_iter().zip(&self.params) {
            let text = values::to_text(type_id, param);
            params.put_i32(text.as_ref().map_or(-1, |text| text.len() as i32));
            params.put_slice(text.unwrap_or_default().as_bytes());
        }
        let messages: [(u8, &[&[u8]]); 4] =
            [(b'B', &[&[0; 4], &params, &[0; 2]]), (b'D', &[b"P\0"]), (b'E', &[&[0; 5]]), (b'S', &[])];
        Ok(messages.into_iter().flat_map(|(kind, parts)| wire::message(kind, parts)).collect())
    }
}

impl Order for SqlToSend {
    const PROTOCOL: ProtocolName = ProtocolName::Postgres;

    fn record(&self) -> MessageRecord {
        let params =
            (!self.params.is_empty()).then(|| Map::from_iter([("params".to_owned(), self.params.clone().into())]));
        MessageRecord { title: Sql::normalised(&self.text), fields: params.map(Box::new), ..MessageRecord::default() }
    }

    async fn carry_out(
        &self,
        dialer: &Dialer,
        _: &StepContext<'_>,
        mut sending: Sending<'_>,
    ) -> Result<Map, WireError> {
        let mut target = login::open_session(dialer).await?;
        let request = match self.params.is_empty() {
            true => wire::message(b'Q', &[self.text.as_bytes(), b"\0"]),
            false => self.bind_and_execute(&mut target).await?,
        };
        sending.pass_gate().await;
        let results = ask(&mut target, &request).await;
        let _ = target.send(&wire::message(b'X', &[])).await;
        let Results { rows, affected, .. } = results?;
        let fields = [("rows", rows.map(Value::from)), ("affected", affected.map(Value::from))];
        Ok(fields.into_iter().filter_map(|(name, field)| Some((name.to_owned(), field?))).collect())
    }
}

async fn ask(target: &mut ReadBuffer, request: &[u8]) -> Result<Results, WireError> {
    let refused = |text: &str| Err(WireError::Refused(text.to_owned()));
    target.send(request).await?;
    let mut results = Results::default();
    let mut bytes = 0;
    loop {
        let (kind, body) = wire::read(target, FROM_TARGET).await?;
        if kind == b'D' {
            bytes += body.len() + results.columns.iter().map(|(name, _)| name.len()).sum::<usize>();
        }
        match kind {
            _ if bytes > limits::BODY_SIZE.get() => return Err(WireError::TooLarge),
            b'Z' if body[..] == *b"I" => return Ok(results),
            b'Z' => return refused("the step leaves a transaction open, which is rolled back with its connection"),
            b'E' => return refused(&ServerError::read(&body).to_string()),
            b'G' | b'H' => {
                return refused("a step cannot COPY through its connection; use INSERT, or run psql in an `exec`");
            }
            _ => results.take(kind, &body)?,
        }
    }
}

impl Results {
    fn take(&mut self, kind: u8, mut body: &[u8]) -> Result<(), WireError> {
        match kind {
            b't' => self.param_types = wire::take_types(&mut body)?,
            b'T' => {
                self.columns = take_list(&mut body, take_column)?;
                self.rows = Some(Vec::new());
                if let Some(name) = self.columns.iter().map(|(name, _)| name).duplicates().next() {
                    return Err(WireError::Refused(format!(
                        "two columns have the name `{name}`; give one another with AS"
                    )));
                }
            }
            b'D' => {
                let cells = self.columns.iter().zip(take_list(&mut body, take_value)?);
                let row = cells.map(|((name, type_id), bytes)| {
                    (name.clone(), bytes.map(|bytes| values::from_text(*type_id, bytes)))
                });
                self.rows.get_or_insert_default().push(row.collect());
            }
            b'C' => {
                let tag = String::from_utf8_lossy(take_name(&mut body)?);
                self.affected = tag.rsplit(' ').next().and_then(|count| count.parse().ok()).or(self.affected);
            }
            _ => {}
        }
        Ok(())
    }
}

fn take_column(body: &mut &[u8]) -> Result<(String, u32), WireError> {
    let name = String::from_utf8_lossy(take_name(body)?).into_owned();
    let mut description = body.split_off(..18).ok_or(WireError::CUT_SHORT)?;
    // Its table, and its place there.
    description.advance(6);
    Ok((name, description.get_u32()))
}
