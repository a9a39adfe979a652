//! Sends a step's request.

use std::cell::Cell;
use std::time::{Duration, Instant};

use http::header::ACCEPT;
use http::{HeaderMap, HeaderValue};
use url::Url;

use super::request::{Request, Sender};
use crate::message::{Body, Headers, Response, Status};
use crate::net::grpc::Channel;
use crate::net::{CookieStore, Fetch, TransportError};
use crate::process::{self, Command};
use crate::{environment, schema};

pub struct Answered {
    pub response: Response,
    pub stderr: Body,
    pub was_redirected: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Unanswered {
    #[error("no answer within {0:?}")]
    TimedOut(Duration),
    #[error("the answer began with the status {status}, but its body had not ended within {limit:?}")]
    BodyTimedOut { status: u16, limit: Duration },
    #[error(transparent)]
    Transport(#[from] TransportError),
    #[error("cannot start `{program}`: {cause}")]
    CannotStart { program: String, cause: std::io::Error },
}

impl Answered {
    pub fn with(response: Response) -> Self {
        Self { response, stderr: Body::default(), was_redirected: false }
    }
}

impl Unanswered {
    pub fn is_timeout(&self) -> bool {
        matches!(self, Self::TimedOut(_) | Self::BodyTimedOut { .. })
    }
}

impl Sender<'_> {
    pub async fn send(
        &self,
        request: &Request,
        jar: &mut CookieStore,
        limit: Duration,
    ) -> Result<Answered, Unanswered> {
        let begun_with = Cell::new(None);
        let answered = tokio::time::timeout(limit, self.exchange(request, jar, limit, &begun_with)).await;
        let late = |status| Unanswered::BodyTimedOut { status, limit };
        answered.map_err(|_| begun_with.get().map_or(Unanswered::TimedOut(limit), late))?
    }

    /// `begun_with` gets the status of an HTTP answer while its body is being read.
    async fn exchange(
        &self,
        request: &Request,
        jar: &mut CookieStore,
        limit: Duration,
        begun_with: &Cell<Option<u16>>,
    ) -> Result<Answered, Unanswered> {
        let client = &self.resources.client;
        match request {
            Request::Http { outgoing, transport, max_redirects, keeps_cookies, breaks_contract } => {
                let hops = Cell::new(0);
                let per_hop = |url: &Url, headers: &mut HeaderMap| {
                    hops.set(hops.get() + 1);
                    begun_with.set(None);
                    headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
                    self.mark(url, headers, *breaks_contract);
                };
                let fetch = Fetch {
                    max_redirects: *max_redirects,
                    jar: keeps_cookies.then_some(jar),
                    per_hop: &per_hop,
                    on_head: &|status| begun_with.set(Some(status)),
                    ..Fetch::new(client, transport)
                };
                let response = fetch.send(outgoing).await?;
                Ok(Answered { was_redirected: hops.get() > 1, ..Answered::with(response) })
            }
            Request::Grpc { origin, trust, method, metadata, framed } => {
                let mut metadata = metadata.clone();
                self.mark(origin, &mut metadata, false);
                // The protocol allows eight digits.
                if let Ok(deadline) = HeaderValue::try_from(format!("{}m", limit.as_millis().clamp(1, 99_999_999))) {
                    metadata.entry("grpc-timeout").or_insert(deadline);
                }
                let channel = Channel { client, origin, trust };
                Ok(Answered::with(Box::pin(channel.call(&schema::path_of(method), metadata, framed.clone())).await?))
            }
            Request::Exec { command, stdin } => Box::pin(self.exec(command.clone(), stdin.clone())).await,
        }
    }

    async fn exec(&self, mut command: Command, stdin: Option<String>) -> Result<Answered, Unanswered> {
        let traceparent = environment::traceparent(self.tag, self.step);
        let tags = [("E2ENGINE_TEST_EXECUTION_ID", self.tag.to_owned()), ("TRACEPARENT", traceparent)];
        command.env.splice(..0, tags.map(|(name, value)| (name.to_owned(), value)));
        let started = Instant::now();
        let output =
            command.output(stdin).await.map_err(|cause| Unanswered::CannotStart { program: command.program, cause })?;
        let status = Status::Exit(process::exit_code(output.status));
        let response =
            Response { status, headers: Headers::default(), body: output.stdout, elapsed: started.elapsed() };
        Ok(Answered { stderr: output.stderr, ..Answered::with(response) })
    }
}
