//! Connects to the target, and logs in.

use bytes::{Buf, Bytes, BytesMut};
use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{ChannelBinding, SCRAM_SHA_256, ScramSha256};
use postgres_protocol::message::frontend;
use tokio::io::AsyncReadExt;

use super::wire::{self, FROM_TARGET, ServerError};
use crate::drivers::backend::{Dialer, WireError};
use crate::net::socket::ReadBuffer;

pub const ASKS_FOR_CLEARTEXT: u32 = 3;
const ASKS_FOR_MD5: u32 = 5;
pub const ASKS_FOR_SASL: u32 = 10;

/// With TLS begun, if the target is to have it.
pub async fn connect(dialer: &Dialer) -> Result<ReadBuffer, WireError> {
    let mut target = ReadBuffer::new(dialer.connect_plain().await?);
    if !dialer.upstream.wants_tls {
        return Ok(target);
    }
    let mut request = BytesMut::new();
    frontend::ssl_request(&mut request);
    target.send(&request).await?;
    if target.stream.read_u8().await? != b'S' {
        return Err(WireError::Refused("the target has no TLS".to_owned()));
    }
    Ok(ReadBuffer::new(dialer.begin_tls(target.stream).await?))
}

/// With the credentials of the URL. As in libpq, `PGUSER` and `PGPASSWORD` stand in for those that it lacks.
pub async fn open_session(dialer: &Dialer) -> Result<ReadBuffer, WireError> {
    let setting = |key| dialer.upstream.setting(key);
    let variable = |name: &str| std::env::var(name).ok();
    let user = dialer
        .user()
        .or_else(|| setting("user"))
        .or_else(|| variable("PGUSER"))
        .unwrap_or_else(|| "postgres".to_owned());
    let password = dialer.password().or_else(|| variable("PGPASSWORD"));
    let password =
        || password.as_deref().map(str::as_bytes).ok_or_else(|| WireError::Login("the URL has no password".to_owned()));
    let of_url = [("database", dialer.database()), ("options", setting("options"))];
    let fixed = [("user", &*user), ("application_name", "seamtest"), ("client_encoding", "UTF8"), ("DateStyle", "ISO")];

    let mut target = connect(dialer).await?;
    let mut startup = BytesMut::new();
    frontend::startup_message(
        of_url.iter().filter_map(|(key, text)| Some((*key, text.as_deref()?))).chain(fixed),
        &mut startup,
    )?;
    target.send(&startup).await?;
    loop {
        let (kind, mut body) = read_or_refusal(&mut target).await?;
        let answer = match kind {
            b'Z' => return Ok(target),
            b'R' => match body.try_get_u32()? {
                0 => continue,
                ASKS_FOR_CLEARTEXT => password()?.to_vec(),
                ASKS_FOR_MD5 => md5_hash(user.as_bytes(), password()?, body.try_get_u32()?.to_be_bytes()).into(),
                ASKS_FOR_SASL => {
                    prove_password(&mut target, password()?).await?;
                    continue;
                }
                _ => return Err(WireError::Login("it asks for more than a password".to_owned())),
            },
            _ => continue,
        };
        target.send(&wire::message(b'p', &[&answer, b"\0"])).await?;
    }
}

/// By SCRAM, once the target has asked for that.
pub async fn prove_password(target: &mut ReadBuffer, password: &[u8]) -> Result<(), WireError> {
    let mut scram = ScramSha256::new(password, ChannelBinding::unsupported());
    let mut first = BytesMut::new();
    frontend::sasl_initial_response(SCRAM_SHA_256, scram.message(), &mut first)?;
    target.send(&first).await?;
    scram.update(read_or_refusal(target).await?.1.get(4..).unwrap_or_default())?;
    target.send(&wire::message(b'p', &[scram.message()])).await?;
    Ok(scram.finish(read_or_refusal(target).await?.1.get(4..).unwrap_or_default())?)
}

async fn read_or_refusal(target: &mut ReadBuffer) -> Result<(u8, Bytes), WireError> {
    match wire::read(target, FROM_TARGET).await? {
        (b'E', body) => Err(ServerError::read(&body).into_refusal_of_session()),
        message => Ok(message),
    }
}
