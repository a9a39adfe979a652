//! The real HTTP dependency, for recording.

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use serde_json::{Value, json};

use crate::wire::{self, Reply, Result};

const LARGEST_UNSUSPECT: i64 = 100_000;

pub async fn serve(port: u16) -> Result<()> {
    wire::serve(port, check).await
}

async fn check(request: Request<Bytes>) -> Result<Reply> {
    let order: Value = serde_json::from_slice(request.body())?;
    let verdict = json!({"approved": order["amount"].as_i64().is_some_and(|amount| amount <= LARGEST_UNSUSPECT)});
    Ok(Response::builder().header("content-type", "application/json").body(Full::from(verdict.to_string()).boxed())?)
}
