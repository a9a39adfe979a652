//! Feeds the bytes of a caller and of a target through a session, with each treatment in turn.

use std::sync::{Arc, OnceLock};

use bytes::BytesMut;

use super::backend::{Backend, Listener, Outbox, RelayEnd, Session, Treatment, WireError};
use super::{amqp, postgres, redis, smtp};
use crate::model::{Attribution, Call, Isolation};
use crate::pattern::View;
use crate::seam::{CallRecorder, CallRouter, Seam};

/// It parts the pieces of an input. The first byte of each says whose it is, and what its calls get.
const SEPARATOR: &[u8] = b"\xFF\xFE";

pub fn feed(protocol: &str, input: &[u8]) {
    match protocol {
        "postgres" => run(postgres::PostgresSession::new(&listener(&postgres::Postgres)), input),
        "redis" => run(redis::RedisSession::new(&listener(&redis::Redis)), input),
        "amqp" => run(amqp::AmqpSession::new(&listener(&amqp::Amqp)), input),
        _ => {
            let (mail, headers, text) = smtp::Mail::read(Default::default(), input);
            read(&listener(&smtp::Smtp).admit(Arc::new(mail), headers, text).call);
        }
    }
}

fn listener(backend: &'static dyn Backend) -> Listener {
    let seam = Seam {
        id: "seam".into(),
        place: 0,
        attribution: Attribution::Content,
        upstream: None,
        recorder: CallRecorder::Off,
        remedy: None,
        contract: None,
        mock: OnceLock::new(),
        router: Arc::new(CallRouter::new(Isolation::Serial, true, None)),
        client: Arc::default(),
        common_mock_state: Arc::default(),
    };
    Listener { backend, seam: Arc::new(seam), tls: None, dialer: None }
}

fn run(mut session: impl Session, input: &[u8]) {
    let mut calls = Vec::new();
    let cause = talk(&mut session, input, &mut calls).err().unwrap_or(WireError::Closed);
    session.end(&RelayEnd { has_caller_left: false, cause });
    for call in calls {
        read(&call);
    }
}

fn talk(session: &mut impl Session, mut input: &[u8], calls: &mut Vec<Arc<Call>>) -> Result<(), WireError> {
    let mut of_caller = BytesMut::new();
    let mut of_target = BytesMut::new();
    let mut out = Outbox::default();
    while let Some((&mark, rest)) = input.split_first() {
        let (piece, after) = rest.split_at(memchr::memmem::find(rest, SEPARATOR).unwrap_or(rest.len()));
        input = after.get(SEPARATOR.len()..).unwrap_or_default();
        if mark == b'<' {
            of_target.extend_from_slice(piece);
            session.take_answers(&mut of_target, &mut out)?;
            continue;
        }
        of_caller.extend_from_slice(piece);
        while let Some((call, held)) = session.next_call(&mut of_caller, &mut out)? {
            let treatment = match mark {
                b'L' => Treatment::Lose,
                b'R' => Treatment::Refuse("40001".to_owned()),
                b'H' => Treatment::Hang,
                _ => Treatment::Forward,
            };
            calls.push(call.call.clone());
            session.carry_out(call, held, treatment, &mut out);
        }
    }
    Ok(())
}

fn read(call: &Call) {
    let answer = call.response().map(|answer| View::of_response(answer, call.protocol.of_response()));
    for view in answer.into_iter().chain([call.request()]) {
        view.field_values().for_each(drop);
        drop(
            view.codec
                .fields()
                .map(|fields| (fields.title(&view), fields.respellings("sql"), fields.untyped_items("params"))),
        );
    }
}
