//! AMQP 0-9-1, as RabbitMQ speaks it.

mod channel;
mod confirms;
mod message;
mod session;
mod step;
mod table;
mod wire;

use std::sync::Arc;

pub use message::Amqp;
pub use session::AmqpSession;
pub use step::PublishToSend;
use tokio::net::TcpStream;

use super::backend::{Listener, relay};
use crate::net::socket::Socket;

pub async fn serve(caller: TcpStream, listener: Arc<Listener>) -> std::io::Result<()> {
    if let Some((caller, target)) = listener.open(Socket::plain(caller)).await? {
        relay(&listener, AmqpSession::new(&listener), caller, target).await;
    }
    Ok(())
}
