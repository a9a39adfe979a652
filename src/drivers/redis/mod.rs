//! Redis, over RESP2 and RESP3.

mod command;
mod resp;
mod session;
mod step;

use std::sync::Arc;

pub use command::{Redis, only_reads};
pub use session::RedisSession;
pub use step::CommandToSend;
use tokio::net::TcpStream;

use super::backend::{Listener, relay};
use crate::net::socket::Socket;

pub async fn serve(caller: TcpStream, listener: Arc<Listener>) -> std::io::Result<()> {
    if let Some((caller, target)) = listener.open(Socket::plain(caller)).await? {
        relay(&listener, RedisSession::new(&listener), caller, target).await;
    }
    Ok(())
}
