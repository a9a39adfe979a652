//! What comes before the first message of a proxied session: TLS, and the logins that TLS keeps from being relayed.

use bytes::{Buf, Bytes};
use postgres_protocol::authentication::sasl::SCRAM_SHA_256;
use tokio::net::TcpStream;

use super::login::{self, ASKS_FOR_CLEARTEXT, ASKS_FOR_SASL};
use super::wire::{self, FROM_TARGET, HEAD_BYTES, ServerError};
use crate::drivers::backend::{Dialer, Listener, WireError};
use crate::net::dial;
use crate::net::socket::{ReadBuffer, Socket};

const ASKS_FOR_TLS: u32 = 80_877_103;
const ASKS_FOR_GSS: u32 = 80_877_104;
const CANCELS: u32 = 80_877_102;
const START_OF_TLS: u8 = 0x16;
/// PostgreSQL's own limit.
const LARGEST_PACKET: usize = 10_000;

/// Gives the caller and the target. `None` if there is no session.
pub async fn start(caller: TcpStream, listener: &Listener) -> std::io::Result<Option<(ReadBuffer, ReadBuffer)>> {
    let mut first_byte = [0];
    caller.peek(&mut first_byte).await?;
    let mut caller = ReadBuffer::new(Socket::plain(caller));
    let mut has_tls = false;
    let mut asks_for_tls = first_byte == [START_OF_TLS];
    let joined = loop {
        if let Some(acceptor) = listener.tls.as_ref().filter(|_| asks_for_tls) {
            caller = ReadBuffer::new(dial::accept_tls(caller.stream, acceptor).await?);
            has_tls = true;
        }
        let (packet, dialer) = match (read_packet(&mut caller).await, &listener.dialer) {
            (Ok(packet), Some(dialer)) => (packet, dialer),
            (Err(cause @ WireError::Malformed(_)), _) => break Err(cause),
            _ => return Ok(None),
        };
        let code = packet.slice(4..).get_u32();
        asks_for_tls = code == ASKS_FOR_TLS && listener.tls.is_some() && !has_tls;
        match code {
            ASKS_FOR_TLS | ASKS_FOR_GSS => caller.send(if asks_for_tls { b"S" } else { b"N" }).await?,
            _ => break join(&mut caller, has_tls, &packet, dialer).await,
        }
    };
    match joined {
        Ok(target) => Ok(target.map(|target| (caller, target))),
        Err(cause) => {
            listener.report(&cause);
            let code = if matches!(cause, WireError::Login(_)) { "28P01" } else { "08006" }.to_owned();
            caller.send(&ServerError { code, message: cause.to_string() }.encode("FATAL")).await.map(|()| None)
        }
    }
}

/// It has a length, and no type.
async fn read_packet(caller: &mut ReadBuffer) -> Result<Bytes, WireError> {
    loop {
        match caller.unread.first_chunk().map(|length| u32::from_be_bytes(*length) as usize) {
            Some(..8 | LARGEST_PACKET..) => return Err(WireError::Malformed("the caller does not speak PostgreSQL")),
            Some(length) if length <= caller.unread.len() => return Ok(caller.unread.copy_to_bytes(length)),
            _ if caller.fill().await? => {}
            _ => return Err(WireError::Closed),
        }
    }
}

/// Sends the first packet to the target.
async fn join(
    caller: &mut ReadBuffer,
    has_tls: bool,
    packet: &Bytes,
    dialer: &Dialer,
) -> Result<Option<ReadBuffer>, WireError> {
    let mut target = login::connect(dialer).await?;
    target.send(packet).await?;
    if packet.slice(4..).get_u32() == CANCELS {
        // The close tells the caller that the target has acted.
        let _ = target.fill().await;
        return Ok(None);
    }
    if !dialer.upstream.wants_tls {
        return Ok(Some(target));
    }
    let mut head = wire::peek(&mut target, FROM_TARGET).await?;
    // It can first name the version of the protocol that it speaks.
    if head.kind == b'v' {
        caller.send(&target.unread.split_to(head.length)).await?;
        head = wire::peek(&mut target, FROM_TARGET).await?;
    }
    if head.kind != b'R' || !target.unread[HEAD_BYTES..head.length].starts_with(&ASKS_FOR_SASL.to_be_bytes()) {
        return Ok(Some(target));
    }
    target.unread.advance(head.length);
    if !has_tls {
        // The target's offer to bind the login to its TLS is not for this caller.
        caller.send(&wire::message(b'R', &[&ASKS_FOR_SASL.to_be_bytes(), SCRAM_SHA_256.as_bytes(), b"\0\0"])).await?;
        return Ok(Some(target));
    }
    // SCRAM would tell both sides that they are not in one TLS session. So the caller gives the password, and we prove it.
    caller.send(&wire::message(b'R', &[&ASKS_FOR_CLEARTEXT.to_be_bytes()])).await?;
    let Ok((_, password)) = wire::read(caller, b"p").await else { return Ok(None) };
    login::prove_password(&mut target, wire::take_name(&mut &password[..])?).await?;
    Ok(Some(target))
}
