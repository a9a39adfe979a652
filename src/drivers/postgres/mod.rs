//! PostgreSQL, over simple and extended queries.

mod answers;
mod awaited;
mod login;
mod operation;
mod protocol;
mod purpose;
mod session;
mod sql;
mod startup;
mod statement;
mod step;
mod tokens;
mod transaction;
mod values;
mod wire;

use std::sync::Arc;

pub use protocol::Postgres;
pub use purpose::only_reads;
pub use session::PostgresSession;
pub use step::SqlToSend;
use tokio::net::TcpStream;

use super::backend::{Listener, relay};

pub async fn serve(caller: TcpStream, listener: Arc<Listener>) -> std::io::Result<()> {
    if let Some((caller, target)) = Box::pin(startup::start(caller, &listener)).await? {
        relay(&listener, PostgresSession::new(&listener), caller, target).await;
    }
    Ok(())
}
