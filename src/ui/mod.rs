//! The store in a browser: read-only, and for this machine alone.

mod pages;

use std::sync::{Arc, Mutex, PoisonError};

use http::header::{CACHE_CONTROL, CONTENT_TYPE, HOST, X_FRAME_OPTIONS};
use http::{Method, Request, Response, StatusCode};

use crate::net::{self, Abort, Connection, Handler, Stream};
use crate::store::{self, Store};

/// PostgreSQL's client blocks, so the store is neither used nor dropped on the runtime's own thread.
pub struct Ui(Mutex<Store>);

impl Handler for Ui {
    async fn handle(self: Arc<Self>, request: Request<Stream>, _: Connection) -> Result<Response<Stream>, Abort> {
        let page = tokio::task::spawn_blocking(move || self.page(&request)).await.map_err(|_| Abort)?;
        let (status, page) = match page {
            Ok(page) => (StatusCode::OK, page),
            Err((status, cause)) => (status, pages::refusal(&cause)),
        };
        let headers =
            [(CONTENT_TYPE, "text/html; charset=utf-8"), (CACHE_CONTROL, "no-store"), (X_FRAME_OPTIONS, "DENY")];
        let response = headers
            .into_iter()
            .fold(Response::builder().status(status), |response, (name, value)| response.header(name, value));
        response.body(net::whole(page)).map_err(|_| Abort)
    }
}

impl Ui {
    pub fn new(store: Store) -> Arc<Self> {
        Arc::new(Self(Mutex::new(store)))
    }

    fn page(&self, request: &Request<Stream>) -> Result<String, (StatusCode, String)> {
        // Against DNS rebinding: another site can point its name at this machine, but `Host` still has that name.
        let host = request.headers().get(HOST).and_then(|host| http::uri::Authority::try_from(host.as_bytes()).ok());
        if !host.is_some_and(|host| matches!(host.host(), "127.0.0.1" | "localhost" | "[::1]")) {
            return Err((StatusCode::FORBIDDEN, "these pages answer only under 127.0.0.1 and localhost".to_owned()));
        }
        if !matches!(*request.method(), Method::GET | Method::HEAD) {
            return Err((StatusCode::METHOD_NOT_ALLOWED, "these pages are read-only".to_owned()));
        }
        let store = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        page_at(&store, request.uri().path()).map_err(|cause| match cause {
            store::Error::Refused(cause) => (StatusCode::NOT_FOUND, cause),
            other => (StatusCode::INTERNAL_SERVER_ERROR, other.to_string()),
        })
    }
}

fn page_at(store: &Store, path: &str) -> Result<String, store::Error> {
    store.end_dead_runs()?;
    match path.split('/').skip(1).collect::<Vec<_>>()[..] {
        [""] => pages::runs(store),
        ["runs", id] => pages::run(store, id),
        ["tests"] => pages::tests(store),
        ["tests", id] => pages::test(store, id),
        ["executions", id] => pages::execution(store, id),
        _ => Err(store::Error::Refused("there is no such page".to_owned())),
    }
}
