//! The real gRPC dependency. An account whose name starts with `acc-` opens with 50,000.

use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use http::Request;
use tokio::sync::Mutex;

use crate::wire::{self, FAILED_PRECONDITION, NOT_FOUND, OK, Reply, Result, UNIMPLEMENTED};

const OPENING_BALANCE: i64 = 50_000;

#[derive(prost::Message)]
pub struct Entry {
    #[prost(string, tag = "1")]
    pub account: String,
    #[prost(int64, tag = "2")]
    pub amount: i64,
}

#[derive(prost::Message)]
struct Balance {
    #[prost(int64, tag = "1")]
    amount: i64,
}

pub async fn serve(port: u16) -> Result<()> {
    let balances = Arc::default();
    wire::serve(port, move |request| handle(Arc::clone(&balances), request)).await
}

async fn handle(balances: Arc<Mutex<HashMap<String, i64>>>, request: Request<Bytes>) -> Result<Reply> {
    let Entry { account, amount } = wire::unframe(request.body())?;
    if !account.starts_with("acc-") {
        return wire::grpc_reply(NOT_FOUND, Bytes::new());
    }
    let mut balances = balances.lock().await;
    let balance = balances.entry(account).or_insert(OPENING_BALANCE);
    match request.uri().path() {
        "/shop.Ledger/Debit" if amount > *balance => return wire::grpc_reply(FAILED_PRECONDITION, Bytes::new()),
        "/shop.Ledger/Debit" => *balance -= amount,
        "/shop.Ledger/GetBalance" => {}
        _ => return wire::grpc_reply(UNIMPLEMENTED, Bytes::new()),
    }
    wire::grpc_reply(OK, wire::frame(&Balance { amount: *balance }))
}
