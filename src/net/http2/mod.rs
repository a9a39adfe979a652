//! HTTP/2 for listeners. hyper speaks it, and this sees to it that no request goes unnoticed.
//!
//! hyper refuses a malformed request without telling its service, and drops the requests that it has not handed on
//! when their caller hangs up.

mod caller;
mod heads;

use std::pin::pin;
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::poll_fn;
use http::Request;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::sync::watch;

use self::caller::Caller;
use super::handler::{Abort, CLOSED_AT_ONCE, Connection, Handler, UnreadRequest};
use super::http1::MAX_HEADER_BYTES;
use super::socket::ReadBuffer;

pub(super) async fn serve(reader: ReadBuffer, connection: Connection, handler: Arc<impl Handler>) {
    let caller = Arc::new(Caller::default());
    // Each request that has no answer yet holds a receiver.
    let unanswered = watch::Sender::new(());
    let service = service_fn(|request: Request<Incoming>| {
        connection.note_request();
        caller.note_handed_on();
        let request = request.map(|body| caller.clone().body_until_close(body).boxed_unsync());
        // Boxed, since a future is copied several times on its way to a task, and this one is large.
        let answer = Box::pin(handler.clone().handle(request, connection.clone()));
        unless_given_up(answer, caller.clone(), unanswered.subscribe())
    });
    let mut serving = pin!(
        http2::Builder::new(TokioExecutor::new())
            .auto_date_header(false)
            .max_concurrent_streams(None)
            .max_pending_accept_reset_streams(usize::MAX)
            .max_local_error_reset_streams(None)
            .max_header_list_size(MAX_HEADER_BYTES)
            .serve_connection(TokioIo::new(caller.clone().watching(reader.into_io())), service)
    );
    let served = poll_fn(|context| {
        let progress = serving.as_mut().poll(context);
        for _ in 0..caller.take_refused(progress.is_ready()) {
            handler.unread_request(None, UnreadRequest::MalformedHttp2);
        }
        progress
    });
    let answered_after_close = async {
        caller.closed().await;
        connection.note_close();
        if unanswered.receiver_count() > 0 {
            unanswered.closed().await;
            // Time for the bodies to go out. One may have no end, or wait for a window that nobody opens.
            tokio::time::sleep(CLOSED_AT_ONCE).await;
        }
    };
    tokio::select! {
        biased;
        _ = served => {}
        () = answered_after_close => {}
    }
}

async fn unless_given_up<T>(
    answer: impl Future<Output = Result<T, Abort>>,
    caller: Arc<Caller>,
    _unanswered: watch::Receiver<()>,
) -> Result<T, Abort> {
    let caller_gives_up = async {
        let arrived = Instant::now();
        caller.closed().await;
        if arrived.elapsed() < CLOSED_AT_ONCE {
            std::future::pending::<()>().await;
        }
    };
    tokio::select! {
        biased;
        answer = answer => answer,
        () = caller_gives_up => Err(Abort),
    }
}
