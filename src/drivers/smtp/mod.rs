//! SMTP. Without a target it accepts every message itself.

mod conversation;
mod mail;
mod server;
mod wire;

use std::sync::Arc;

#[cfg(feature = "fuzz")]
pub use mail::Mail;
pub use mail::Smtp;
use tokio::net::TcpStream;

use super::backend::{Listener, WireError};
use crate::net::socket::Socket;

pub async fn serve(caller: TcpStream, listener: Arc<Listener>) -> std::io::Result<()> {
    match Box::pin(conversation::hold(Socket::plain(caller), &listener)).await {
        // Either side may leave at any time.
        Ok(()) | Err(WireError::Closed | WireError::Io(_)) => {}
        Err(cause) => listener.report(&cause),
    }
    Ok(())
}
