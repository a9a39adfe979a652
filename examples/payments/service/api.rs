//! The service under test: it asks the fraud check, debits the ledger, and sends a receipt in the background.

use std::collections::HashMap;
use std::env;
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::ledger::Entry;
use crate::wire::{self, Reply, Result};

#[derive(prost::Message)]
struct Receipt {
    #[prost(string, tag = "1")]
    account: String,
    #[prost(int64, tag = "2")]
    amount: i64,
    #[prost(string, tag = "3")]
    payment_id: String,
}

struct Api {
    http: Client<HttpConnector, Full<Bytes>>,
    grpc: Client<HttpConnector, Full<Bytes>>,
    fraud_url: String,
    ledger_url: String,
    notifier_url: String,
    /// A fault to plant, to see how its failure looks.
    bug: String,
    statuses: Mutex<HashMap<String, &'static str>>,
}

/// The handling of one request. Its `traceparent` goes into every call that it causes.
struct Handling {
    api: Arc<Api>,
    trace: Option<HeaderValue>,
}

pub async fn serve(port: u16) -> Result<()> {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    let api = Arc::new(Api {
        http: Client::builder(TokioExecutor::new()).build(connector.clone()),
        grpc: Client::builder(TokioExecutor::new()).http2_only(true).build(connector),
        fraud_url: env::var("FRAUD_URL")?,
        ledger_url: env::var("LEDGER_URL")?,
        notifier_url: env::var("NOTIFIER_URL")?,
        bug: env::var("BUG").unwrap_or_default(),
        statuses: Mutex::default(),
    });
    wire::serve(port, move |request| {
        Handling { api: api.clone(), trace: request.headers().get("traceparent").cloned() }.route(request)
    })
    .await
}

impl Handling {
    async fn route(self, request: Request<Bytes>) -> Result<Reply> {
        let (path, missing) = (request.uri().path(), (404, json!({"error": "not found"})));
        let (status, body) = match (request.method().as_str(), path.strip_prefix("/payments/")) {
            ("GET", None) if path == "/health" => (200, json!({})),
            ("POST", None) if path == "/payments" => {
                self.pay(serde_json::from_slice(request.body()).unwrap_or_default()).await?
            }
            ("GET", Some(id)) => {
                self.api.statuses.lock().await.get(id).map_or(missing, |it| (200, json!({"id": id, "status": it})))
            }
            ("DELETE", Some(id)) => self.api.statuses.lock().await.remove(id).map_or(missing, |_| (200, json!({}))),
            _ => missing,
        };
        println!("{} {path} {status}", request.method());
        let response = Response::builder().status(status).header("content-type", "application/json");
        Ok(response.body(Full::from(body.to_string()).boxed())?)
    }

    async fn pay(self, order: Value) -> Result<(u16, Value)> {
        let refusal = |status, error: &str| Ok((status, json!({"error": error})));
        let (Some(account), Some(amount @ 1..)) = (order["account"].as_str(), order["amount"].as_i64()) else {
            return refusal(400, "invalid payment");
        };
        if !self.is_approved(&order).await? {
            return refusal(402, "suspected fraud");
        }
        if self.api.bug != "skip-debit" {
            let entry = Entry { account: account.to_owned(), amount };
            match self.call(&self.api.ledger_url, "shop.Ledger/Debit", &entry).await? {
                wire::OK => {}
                wire::NOT_FOUND => return refusal(404, "unknown account"),
                wire::FAILED_PRECONDITION => return refusal(402, "insufficient funds"),
                _ => return refusal(502, "the ledger failed"),
            }
        }
        let id = format!("pay-{}", fastrand::u64(..));
        self.api.statuses.lock().await.insert(id.clone(), "completed");
        tokio::spawn(self.settle(Receipt { account: account.to_owned(), amount, payment_id: id.clone() }));
        Ok((201, json!({"id": id, "status": "completed"})))
    }

    /// Asks once more after an outage.
    async fn is_approved(&self, order: &Value) -> Result<bool> {
        for _ in 0..2 {
            let request = self.post(format!("{}/check", self.api.fraud_url), "application/json");
            let response = self.api.http.request(request.body(order.to_string().into())?).await?;
            if response.status() != StatusCode::SERVICE_UNAVAILABLE {
                return Ok(serde_json::from_slice::<Value>(&response.collect().await?.to_bytes())?["approved"] == true);
            }
        }
        Ok(false)
    }

    async fn settle(self, receipt: Receipt) -> Result<()> {
        for _ in 0..if self.api.bug == "notify-twice" { 2 } else { 1 } {
            self.call(&self.api.notifier_url, "shop.Notifier/Send", &receipt).await?;
        }
        self.api.statuses.lock().await.entry(receipt.payment_id).and_modify(|status| *status = "settled");
        Ok(())
    }

    /// Gives the gRPC status.
    async fn call(&self, server: &str, method: &str, message: &impl prost::Message) -> Result<u16> {
        let request = self.post(format!("{server}/{method}"), "application/grpc").header("te", "trailers");
        let (head, body) = self.api.grpc.request(request.body(wire::frame(message).into())?).await?.into_parts();
        let body = body.collect().await?;
        let status = body.trailers().unwrap_or(&head.headers).get("grpc-status").ok_or("there is no gRPC status")?;
        Ok(status.to_str()?.parse()?)
    }

    fn post(&self, url: String, content_type: &str) -> http::request::Builder {
        let request = Request::post(url).header("content-type", content_type);
        self.trace.iter().fold(request, |request, trace| request.header("traceparent", trace))
    }
}
