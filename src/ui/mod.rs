//! The store in a browser: read-only, and for this machine alone.

mod execution;
mod frame;
mod listing;
mod runs;
mod tests_over_time;

use std::sync::Arc;

use http::header::{CACHE_CONTROL, CONTENT_TYPE, HOST, X_FRAME_OPTIONS};
use http::{Method, Request, Response, StatusCode, Uri};
use listing::ListQuery;
use url::Url;

use crate::message::percent_decoded;
use crate::net::{self, Abort, Connection, Handler, Stream, UnreadRequest};
use crate::source::Diagnostic;
use crate::store::{self, Store};

/// It opens the store for each page, since another file may have taken its place, or its server may have restarted.
pub struct Ui(Box<dyn Fn() -> Result<Store, Diagnostic> + Send + Sync>);

impl Handler for Ui {
    async fn handle(self: Arc<Self>, request: Request<Stream>, _: Connection) -> Result<Response<Stream>, Abort> {
        // PostgreSQL's client blocks, so the store is not used on the runtime's own thread.
        let page = tokio::task::spawn_blocking(move || self.page(&request)).await.map_err(|_| Abort)?;
        let (status, page) = page.map_or_else(|refusal| refusal, |page| (StatusCode::OK, page));
        let headers =
            [(CONTENT_TYPE, "text/html; charset=utf-8"), (CACHE_CONTROL, "no-store"), (X_FRAME_OPTIONS, "DENY")];
        let response = headers
            .into_iter()
            .fold(Response::builder().status(status), |response, (name, value)| response.header(name, value));
        response.body(net::whole(page)).map_err(|_| Abort)
    }

    /// The browser gets the refusal, and nothing is recorded here.
    fn unread_request(&self, _: Option<&Url>, _: UnreadRequest) {}
}

impl Ui {
    pub fn new(open_store: impl Fn() -> Result<Store, Diagnostic> + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self(Box::new(open_store)))
    }

    fn page(&self, request: &Request<Stream>) -> Result<String, (StatusCode, String)> {
        // Against DNS rebinding: another site can point its name at this machine, but `Host` still has that name.
        let host = request.headers().get(HOST).and_then(|host| http::uri::Authority::try_from(host.as_bytes()).ok());
        if !host.is_some_and(|host| matches!(host.host(), "127.0.0.1" | "localhost" | "[::1]")) {
            return Err((
                StatusCode::FORBIDDEN,
                frame::notice("This host name is refused", "Open the pages under 127.0.0.1 or localhost."),
            ));
        }
        if !matches!(*request.method(), Method::GET | Method::HEAD) {
            return Err((
                StatusCode::METHOD_NOT_ALLOWED,
                frame::notice("These pages are read-only", "Change the store with the commands."),
            ));
        }
        let unread =
            |cause: &str| (StatusCode::INTERNAL_SERVER_ERROR, frame::notice("The store cannot be read", cause));
        let store = self.0().map_err(|problem| unread(&problem.message))?;
        page_at(&store, request.uri()).map_err(|cause| match cause {
            store::Error::Refused(cause) => (StatusCode::NOT_FOUND, not_found(&cause)),
            other => unread(&other.to_string()),
        })
    }
}

fn page_at(store: &Store, uri: &Uri) -> Result<String, store::Error> {
    let listing = ListQuery::parse(uri.query().unwrap_or_default());
    // A `--run-id` and a test's name can have slashes of their own.
    let path = percent_decoded(uri.path());
    let path = path.trim_start_matches('/');
    match path.split_once('/').unwrap_or((path, "")) {
        ("" | "runs", "") => runs::list(store, &listing),
        ("runs", id) => runs::one(store, id),
        ("tests", "") => tests_over_time::list(store, &listing),
        ("tests", id) => tests_over_time::one(store, id, &listing),
        ("executions", id) => execution::one(store, id),
        _ => Err(store::Error::Refused(format!("there is no page `/{path}`"))),
    }
}

fn not_found(cause: &str) -> String {
    let advice = match cause.split_once(": ") {
        Some(("entity not found", what)) => {
            format!(
                "In this store, {what}. It may have been pruned, or be in another store. Runs lists all that this one has."
            )
        }
        Some(("entity prefix is ambiguous", what)) => {
            format!("In this store, {what}. Give more of its id or its name.")
        }
        _ => format!("Here, {cause}. Go on from Runs or Tests."),
    };
    frame::notice("Not found", &advice)
}
