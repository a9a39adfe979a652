//! A service that does what each request tells it to, so that tests can stage any behaviour without timing.
//!
//! - `POST /call` takes a list of `{url, method, headers, json, tag, hold}` and makes those calls in order. `tag` is `header`
//!   (the default), `trace`, `foreign` or `none`. A call with `hold: KEY` is only prepared. One with `retries: N` is sent
//!   again, that often at most, while it gets no answer or a 5xx.
//! - `/release/KEY` makes the prepared calls, with the tags that they had. `/release-behind/KEY` answers first.
//! - `/meet/KEY/N` answers once N requests wait there.
//! - `/socket` is a WebSocket that greets the `X-User` and then echoes. The text `close` makes it close.
//! - Any other path echoes the request.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde_json::{Map, Value, json};
use tokio::sync::Barrier;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::Role;

type Outgoing = Request<Full<Bytes>>;

#[derive(Clone)]
struct Retries(u64);

struct Puppet {
    client: Client<HttpConnector, Full<Bytes>>,
    held: Mutex<HashMap<String, Vec<Outgoing>>>,
    meetings: Mutex<HashMap<String, Arc<Barrier>>>,
}

/// Gives its URL. It lives as long as the test's process.
pub fn start() -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    listener.set_nonblocking(true).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    std::thread::spawn(move || runtime.block_on(serve(listener)));
    url
}

async fn serve(listener: std::net::TcpListener) {
    let listener = tokio::net::TcpListener::from_std(listener).unwrap();
    let client = Client::builder(TokioExecutor::new()).build_http();
    let puppet = Arc::new(Puppet { client, held: Mutex::default(), meetings: Mutex::default() });
    while let Ok((stream, _)) = listener.accept().await {
        let puppet = puppet.clone();
        let service = hyper::service::service_fn(move |request| puppet.clone().answer(request));
        let server = hyper_util::server::conn::auto::Builder::new(TokioExecutor::new());
        tokio::spawn(async move { server.serve_connection_with_upgrades(TokioIo::new(stream), service).await });
    }
}

fn echo_socket(request: Request<Incoming>) -> Response<Full<Bytes>> {
    let proof = derive_accept_key(request.headers()["sec-websocket-key"].as_bytes());
    let greeting = json!({"hello": request.headers().get("x-user").map(|user| user.to_str().unwrap())});
    tokio::spawn(async move {
        let connection = TokioIo::new(hyper::upgrade::on(request).await.unwrap());
        let mut socket = WebSocketStream::from_raw_socket(connection, Role::Server, None).await;
        let mut reply = Message::text(greeting.to_string());
        while socket.send(reply).await.is_ok()
            && let Some(Ok(message)) = socket.next().await
        {
            reply = if message == Message::text("close") { Message::Close(None) } else { message };
        }
    });
    let response = Response::builder().status(101).header("connection", "upgrade").header("upgrade", "websocket");
    response.header("sec-websocket-accept", proof).body(Full::default()).unwrap()
}

impl Puppet {
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Full<Bytes>>, Infallible> {
        if request.uri().path() == "/socket" {
            return Ok(echo_socket(request));
        }
        let (head, body) = request.into_parts();
        let body = body.collect().await.map(|body| body.to_bytes()).unwrap_or_default();
        let json: Value = serde_json::from_slice(&body).unwrap_or_default();
        let answer = match head.uri.path().split('/').skip(1).collect::<Vec<_>>()[..] {
            ["call"] => {
                self.send_all(
                    json.as_array().unwrap().iter().flat_map(|call| self.prepare(call, &head.headers)).collect(),
                )
                .await
            }
            ["release", key] => {
                let calls = self.held.lock().unwrap().remove(key).unwrap_or_default();
                self.send_all(calls).await
            }
            ["release-behind", key] => {
                let calls = self.held.lock().unwrap().remove(key).unwrap_or_default();
                tokio::spawn(async move { self.send_all(calls).await });
                json!({})
            }
            ["meet", key, number] => {
                let barrier = || Arc::new(Barrier::new(number.parse().unwrap()));
                let meeting = self.meetings.lock().unwrap().entry(key.to_owned()).or_insert_with(barrier).clone();
                meeting.wait().await;
                json!({})
            }
            _ => {
                let values = |name| {
                    Vec::from_iter(head.headers.get_all(name).iter().map(|it| String::from_utf8_lossy(it.as_bytes())))
                };
                let headers: Map<_, _> =
                    head.headers.keys().map(|name| (name.to_string(), values(name).join(" | ").into())).collect();
                let (target, version) = (head.uri.path_and_query().unwrap().as_str(), format!("{:?}", head.version));
                let text = String::from_utf8_lossy(&body);
                json!({"method": head.method.as_str(), "target": target, "version": version, "headers": headers, "text": text, "json": json})
            }
        };
        Ok(Response::builder().header("content-type", "application/json").body(answer.to_string().into()).unwrap())
    }

    /// `None` for a call that is held.
    fn prepare(&self, call: &Value, received: &HeaderMap) -> Option<Outgoing> {
        let request =
            Request::builder().method(call["method"].as_str().unwrap_or("GET")).uri(call["url"].as_str().unwrap());
        let request = match call["tag"].as_str().unwrap_or("header") {
            "header" => request.header("e2engine-test-execution-id", &received["e2engine-test-execution-id"]),
            "trace" => request.header("traceparent", &received["traceparent"]),
            "foreign" => request.header("traceparent", format!("00-{}-{}-01", "a".repeat(32), "b".repeat(16))),
            _ => request,
        };
        let request = request.extension(Retries(call["retries"].as_u64().unwrap_or_default()));
        let headers = call["headers"].as_object().into_iter().flatten();
        let request = headers.fold(request, |request, (name, value)| request.header(name, value.as_str().unwrap()));
        let request = request.body(call.get("json").map(Value::to_string).unwrap_or_default().into()).unwrap();
        let Some(key) = call["hold"].as_str() else { return Some(request) };
        self.held.lock().unwrap().entry(key.to_owned()).or_default().push(request);
        None
    }

    async fn send_all(&self, calls: Vec<Outgoing>) -> Value {
        let mut answers = Vec::new();
        for call in calls {
            let mut answer = self.send(call.clone()).await;
            for _ in 0..call.extensions().get::<Retries>().unwrap().0 {
                if answer.as_ref().is_none_or(|answer| answer["status"].as_u64() >= Some(500)) {
                    answer = self.send(call.clone()).await;
                }
            }
            answers.push(answer.unwrap_or_else(|| json!({"broken": true})));
        }
        answers.into()
    }

    async fn send(&self, call: Outgoing) -> Option<Value> {
        let (head, body) = self.client.request(call).await.ok()?.into_parts();
        let body = body.collect().await.ok()?.to_bytes();
        Some(
            json!({"status": head.status.as_u16(), "json": serde_json::from_slice::<Value>(&body).unwrap_or_default()}),
        )
    }
}
